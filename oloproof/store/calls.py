"""Model calls by key. They are buffered as they finish, and committed with the results.

Each request of an agent repeats the whole conversation so far, so a message is stored once, as a
part, and a request is stored as an outline that names its parts.
"""

import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from oloproof.core.calls import Call, Reply, Request
from oloproof.core.canonical import compact, digest_bytes, quoted
from oloproof.core.records import Usage
from oloproof.store.database import Database

_CONVERSATIONS = ("messages", "input", "contents")
_PROMPTS = ("system", "instructions", "systemInstruction")
_SHORTEST_PART = 100
_MOST_REMEMBERED = 100_000
_KEYS_FOR_A_QUERY = 20  # About so many keys can be read in the time of one look-up.
_PART = "#"  # No JSON text starts with it.
_HAS_CALLS = "observed GLOB '[[][[][0-9]*'"  # A result's `observed` starts with a list of ids.


class Split(NamedTuple):
    """A request's body, with each long value replaced by its digest."""

    outline: Any
    parts: dict[str, str]

    @property
    def conversation(self) -> list[Any]:
        """Equal for two requests with the same messages and system prompt. Empty if it has none."""
        outline = self.outline if isinstance(self.outline, dict) else {}
        return [outline[name] for name in (*_CONVERSATIONS, *_PROMPTS) if name in outline]


def split(body: Any) -> Split:
    parts = {}

    def piece(value: Any) -> str:
        if len(text := quoted(value) if type(value) is str else compact(value)) < _SHORTEST_PART:
            return text
        parts[digest := digest_bytes(text.encode())] = text
        return _PART + digest

    if not isinstance(body, dict):
        return Split(piece(body), parts)
    outline = {
        name: [*map(piece, value)]
        if name in _CONVERSATIONS and type(value) is list
        else piece(value)
        for name, value in body.items()
    }
    return Split(outline, parts)


class _Unsaved(NamedTuple):
    """A call that waits for the next commit. Packing them all together then takes less time."""

    key: str | None
    place: str | None
    next_result: int
    request: Request
    outline: Any
    reply: Reply

    def packed(self) -> bytes:
        return _packed(compact([self.request._replace(body=self.outline), self.reply]))


class Calls:
    """Stores and finds model calls.

    Only the holder of the build lock adds calls, so it can number them itself.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._last_id = 0
        self._rows: dict[int, _Unsaved] = {}
        self._by_key: dict[str, int] = {}  # Of those rows.
        self._parts: dict[str, str] = {}
        self._stored_parts: set[str] = set()
        self._misses = 0
        self._keys: set[str | None] | None = None  # Every stored key, once misses are many.

    def begin_build(self) -> int:
        """Gives the id of the build's first call. `clean` may have run since the last build."""
        self.commit()
        self._stored_parts.clear()
        self._misses, self._keys = 0, None
        self._last_id = self._database.query("SELECT max(id) FROM calls")[0][0] or 0
        return self.next_id()

    def next_id(self) -> int:
        return self._last_id + 1

    def add(
        self,
        key: str | None,
        place: str | None,
        request: Request,
        body: Split,
        reply: Reply,
        next_result: int,
    ) -> int:
        """Buffer a call, and give its id.

        A call with no `key` is never replayed. Its `place` finds it for an explanation.
        """
        for digest in body.parts.keys() - self._stored_parts:
            self._parts[digest] = body.parts[digest]
            self._stored_parts.add(digest)
        self._last_id = call_id = self.next_id()
        self._rows[call_id] = _Unsaved(key, place, next_result, request, body.outline, reply)
        if key is not None:
            self._by_key[key] = call_id
        return call_id

    def commit(self) -> None:
        if not self._rows:
            return
        parts = [(digest, _packed(text)) for digest, text in self._parts.items()]
        rows = [
            (call_id, row.key, row.place, row.next_result, row.packed())
            for call_id, row in self._rows.items()
        ]
        with self._database.transaction() as connection:
            connection.executemany("INSERT OR IGNORE INTO call_parts VALUES (?, ?)", parts)
            connection.executemany("INSERT INTO calls VALUES (?, ?, ?, ?, ?, NULL)", rows)
        if self._keys is not None:
            self._keys.update(self._by_key)
        for buffer in (self._rows, self._by_key, self._parts):
            buffer.clear()
        if len(self._stored_parts) > _MOST_REMEMBERED:
            self._stored_parts.clear()

    def find(self, key: str, since: int) -> tuple[int, Reply] | None:
        """The newest call with this key, unless it is older than the id `since`."""
        if call_id := self._by_key.get(key):
            return (call_id, self._rows[call_id].reply) if call_id >= since else None
        if self._keys is not None and key not in self._keys:
            return None
        sql = "SELECT id, body FROM calls WHERE key = ? ORDER BY id DESC LIMIT 1"
        [(call_id, body)] = self._database.query(sql, key) or [(None, b"")]
        if call_id is None:
            self._count_miss()
        return (call_id, _reply(self._opened(body)[1])) if call_id and call_id >= since else None

    def find_all(self, key: str, since: int) -> list[tuple[int, Reply]]:
        """The calls with this key, from the newest back to the id `since`."""
        if key in self._by_key:
            self.commit()
        sql = "SELECT id, body FROM calls WHERE key = ? AND id >= ? ORDER BY id DESC"
        rows = self._database.query(sql, key, since)
        return [(call_id, _reply(self._opened(body)[1])) for call_id, body in rows]

    def last_at(self, place: str, before: int) -> Call | None:
        sql = "SELECT max(id) FROM calls WHERE place = ? AND id < ?"
        [(call_id,)] = self._database.query(sql, place, before)
        return self.get(call_id) if call_id else None

    def newest(self, number: int) -> list[Request]:
        """The requests of the last calls, with their bodies as outlines."""
        self.commit()
        rows = self._database.query("SELECT body FROM calls ORDER BY id DESC LIMIT ?", number)
        return [Request(*self._opened(body)[0]) for (body,) in rows]

    def is_empty(self) -> bool:
        return not self._database.query("SELECT 1 FROM calls LIMIT 1")

    def last_used_by(self, targets: Sequence[str]) -> dict[str, list[tuple[int, str]]]:
        """By target, the id and the place of each call in its last result that had any."""
        sql = f"""
            SELECT target, calls.id, place FROM (
                SELECT target, observed, max(id) FROM by_target JOIN results USING (target, id)
                WHERE target IN ({{}}) AND {_HAS_CALLS} GROUP BY target
            ), json_each(observed, '$[0]') AS each JOIN calls ON calls.id = each.value
            WHERE place NOTNULL
        """
        found: dict[str, list[tuple[int, str]]] = {}
        for target, call_id, place in self._database.query_among(sql, targets):
            found.setdefault(target, []).append((call_id, place))
        return found

    def get(self, call_id: int) -> Call:
        request, reply = self._opened(self._body_of(call_id))
        request = Request(*request)
        return Call(call_id, request._replace(body=self._joined(request.body)), _reply(reply))

    def parts_in(self, body: bytes) -> list[str]:
        """The digests of the parts that a stored call names."""
        pieces = _pieces(Request(*self._opened(body)[0]).body)
        return [piece[1:] for piece in pieces if piece[0] == _PART]

    def retire(self, ids: Iterable[int]) -> None:
        """Never replay these calls."""
        self.commit()
        with self._database.transaction() as connection:
            connection.executemany("UPDATE calls SET key = NULL WHERE id = ?", [[n] for n in ids])

    def rekey(self, call_id: int, key: str) -> None:
        if self._keys is not None:
            self._keys.add(key)
        with self._database.transaction() as connection:
            connection.execute("UPDATE calls SET key = ? WHERE id = ?", [key, call_id])

    def retire_users(self, keys: Collection[str], before: int) -> int:
        """Never reuse a result that used a call with one of these keys, older than `before`."""
        with self._database.transaction() as connection:
            cursor = connection.execute(
                """
                UPDATE results SET reusable = 0 WHERE reusable AND EXISTS (
                    SELECT 1 FROM json_each(observed, '$[0]') AS each WHERE each.value IN (
                        SELECT id FROM calls
                        WHERE id < ? AND key IN (SELECT value FROM json_each(?))
                    )
                )
                """,
                [before, compact([*keys])],
            )
        return int(cursor.rowcount)

    def retire_results_of(self, targets: Collection[str]) -> int:
        """Never reuse those results of these targets that had calls."""
        with self._database.transaction() as connection:
            cursor = connection.execute(
                f"""
                UPDATE results SET reusable = 0 WHERE reusable AND {_HAS_CALLS} AND id IN (
                    SELECT id FROM by_target WHERE target IN (SELECT value FROM json_each(?))
                )
                """,
                [compact([*targets])],
            )
        return int(cursor.rowcount)

    def note_at_import(self, traces: Collection[str], ids: Sequence[int]) -> None:
        """Keep these calls, which belong to no case, for as long as those read logs are kept."""
        self.commit()
        with self._database.transaction() as connection:
            rows = [(trace, compact(ids)) for trace in traces]
            connection.executemany("INSERT OR REPLACE INTO calls_at_import VALUES (?, ?)", rows)

    def prune(self, recent: int) -> int:
        """Drop the calls that no stored result used, unless made since the result `recent`."""
        with self._database.transaction() as connection:
            connection.execute(
                "DELETE FROM calls_at_import "
                "WHERE trace NOT IN (SELECT trace FROM results WHERE trace NOTNULL)"
            )
            dropped = connection.execute(
                """
                DELETE FROM calls WHERE next_result < ? AND id NOT IN (
                    SELECT each.value FROM results, json_each(observed, '$[0]') AS each
                    UNION SELECT each.value FROM results, json_each(observed, '$[1]') AS each
                    UNION SELECT each.value FROM calls_at_import, json_each(calls) AS each
                )
                """,
                [recent],
            ).rowcount
            if dropped:
                bodies = connection.execute("SELECT body FROM calls")
                used = {digest for (body,) in bodies for digest in self.parts_in(body)}
                connection.execute(
                    "DELETE FROM call_parts WHERE digest NOT IN (SELECT value FROM json_each(?))",
                    [compact([*used])],
                )
        return int(dropped)

    def _count_miss(self) -> None:
        """Read every key once the misses have cost as much, so that later ones need no query."""
        self._misses += 1
        if self._keys is None and self._misses * _KEYS_FOR_A_QUERY > self._last_id:
            self._keys = {key for (key,) in self._database.query("SELECT key FROM calls")}

    def _body_of(self, call_id: int) -> Any:
        if call_id in self._rows:
            return self._rows[call_id].packed()
        rows = self._database.query("SELECT body FROM calls WHERE id = ?", call_id)
        return rows[0][0] if rows else None

    def _joined(self, outline: Any) -> Any:
        """The inverse of `split`."""
        digests = {piece[1:] for piece in _pieces(outline) if piece[0] == _PART}
        sql = "SELECT digest, body FROM call_parts WHERE digest IN ({})"
        parts = dict(self._database.query_among(sql, [*digests]))

        def value(piece: Any) -> Any:
            if isinstance(piece, list):
                return [*map(value, piece)]
            if piece[0] != _PART:
                return self._database.decode(piece)
            if piece[1:] in self._parts:
                return self._database.decode(self._parts[piece[1:]])
            return self._opened(parts.get(piece[1:]))

        if isinstance(outline, dict):
            return {name: value(piece) for name, piece in outline.items()}
        return value(outline)

    def _opened(self, body: Any) -> Any:
        try:
            return self._database.decode(zlib.decompress(body).decode())
        except (TypeError, ValueError, zlib.error):
            raise self._database.damaged("a model call is lost or altered") from None


def _packed(text: str) -> bytes:
    """Compress a text.

    The table is small, since clearing zlib's usual one takes longer than the text.
    """
    packer = zlib.compressobj(1, zlib.DEFLATED, 13, 4)
    return packer.compress(text.encode()) + packer.flush()


def _reply(row: list[Any]) -> Reply:
    reply = Reply(*row)
    return reply._replace(usage=Usage(*reply.usage))


def _pieces(outline: Any) -> Iterator[str]:
    for piece in outline.values() if isinstance(outline, dict) else [outline]:
        yield from piece if isinstance(piece, list) else [piece]
