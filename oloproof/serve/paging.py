"""Query strings: which items of a list, and how many."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from oloproof.core.live import Kind, Phase
from oloproof.errors import suggest
from oloproof.serve.messages import invalid
from oloproof.serve.registry import Live, Registry

FILTERS = ("type", "status", "from", "to")
_USUAL, _MOST = 50, 200


class Paging:
    """One page of a list.

    Lists run from the newest. A cursor is an item's position, which later items do not move.
    """

    def __init__(self, query: Mapping[str, str], filters: Collection[str] = ()) -> None:
        for name in query.keys() - (known := {"limit", "cursor", *filters}):
            raise invalid(f"There is no parameter '{name[:80]}'. {suggest(name, sorted(known))}")
        limit, cursor = query.get("limit") or str(_USUAL), query.get("cursor")
        if not _is_count(limit) or not 1 <= int(limit) <= _MOST:
            raise invalid(f"limit must be a whole number from 1 to {_MOST}.")
        if cursor and not _is_count(cursor):
            raise invalid("cursor must be the next_cursor of an earlier page.")
        self.limit, self.before = int(limit), int(cursor) if cursor else None

    def page(self, found: list[tuple[int, Any]]) -> dict[str, Any]:
        """`found` has positions and items: one more than `limit`, if there are more."""
        more = len(found) > self.limit
        return {
            "items": [item for _, item in found[: self.limit]],
            "next_cursor": str(found[self.limit - 1][0]) if more else None,
            "has_more": more,
        }


def list_experiments(registry: Registry, query: Mapping[str, str]) -> dict[str, Any]:
    paging = Paging(query, FILTERS)
    for name, choices in (("type", Kind), ("status", Phase)):
        if query.get(name) and query[name] not in [*choices]:
            raise invalid(f"{name} must be one of {', '.join(choices)}.")
    start, end = _moment(query, "from"), _moment(query, "to")

    def wanted(live: Live) -> bool:
        made = datetime.fromisoformat(live.record.created_at)
        alike = all(query.get(n) in (None, "", getattr(live.record, n)) for n in ("type", "status"))
        return alike and (start or made) <= made <= (end or made)

    older = [*enumerate(registry.all.values())][: paging.before]
    return paging.page([(position, live) for position, live in reversed(older) if wanted(live)])


def _moment(query: Mapping[str, str], name: str) -> datetime | None:
    if not (text := query.get(name)):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        example = "2026-01-31 or 2026-01-31T09:00:00Z, with any + written as %2B"
        raise invalid(f"{name} must be a date or a time, such as {example}.") from None
    if name == "to" and len(text) <= len("2026-01-31"):
        moment += timedelta(days=1, microseconds=-1)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _is_count(text: str) -> bool:
    return text.isascii() and text.isdecimal() and len(text) < 16
