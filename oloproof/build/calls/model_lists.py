"""The lists of models that an application asks its servers for.

A server's list can change at any time, so it is asked for on every run. It is stored only for
--replay-only, whose placeholder for a key would be refused.
"""

from oloproof.build.calls.entries import Entry
from oloproof.core.calls import Reply
from oloproof.store.calls import Calls

_RECENT_CALLS = 50


class ModelLists:
    """The lists that one build has seen."""

    def __init__(self, store: Calls, next_result: int) -> None:
        self._store, self._next_result = store, next_result
        self._texts: dict[str, str] = {}  # By signature.
        self._checked_at = 0
        self._offers_a_known_model = False
        self.ids: set[int] = set()

    def keep(self, entry: Entry, reply: Reply) -> None:
        if reply.status != 200 or reply.why_live:
            return
        if (key := entry.signature) not in self._texts:
            found = self._store.find(key, 0)
            if found and found[1].body == reply.body:
                self.ids.add(found[0])
            else:
                add, request = self._store.add, entry.request
                self.ids.add(add(key, None, request, entry.body, reply, self._next_result))
            self._texts[key], self._checked_at = reply.body, 0

    def stored(self, entry: Entry) -> Reply | None:
        found = self._store.find(entry.signature, 0)
        if found is None:
            return None
        self.ids.add(found[0])
        return found[1]

    def may_lack_the_model(self) -> bool:
        """Whether there are lists, and none has a model that this project has lately used."""
        if not self._texts or self._offers_a_known_model:
            return False
        if self._checked_at != self._store.next_id():
            self._checked_at, listed = self._store.next_id(), " ".join(self._texts.values())
            used = (each.model for each in self._store.newest(_RECENT_CALLS) if each.is_chat)
            self._offers_a_known_model = any(model and model in listed for model in used)
        return not self._offers_a_known_model
