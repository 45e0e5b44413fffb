"""The live experiments: their states, the rules for changing one, and the audit of each change."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import trio

from oloproof.core.live import SERVER, Actor, Constraints, Kind, LiveExperiment, Phase, Route
from oloproof.core.runs import timestamp
from oloproof.core.values import count
from oloproof.errors import StoreWriteError, suggest
from oloproof.live import verdicts
from oloproof.live.tally import Tally
from oloproof.serve.messages import Refusal, invalid
from oloproof.serve.settings import Settings
from oloproof.store.live import LiveStore


@dataclass(eq=False)
class Live:
    """A live experiment with its counts, as it is held in memory."""

    record: LiveExperiment
    tally: Tally
    copies: set[trio.CancelScope] = field(default_factory=set)  # A shadow's calls that are out.
    judging: int = 0  # Requests that the judge has taken and not yet scored.
    lost: int = 0  # Of the units that the tally awaits, those that a restart cut off.
    rolled_back_at: str | None = None

    @property
    def unanswered(self) -> int:
        return self.tally.baseline.awaited + self.tally.candidate.awaited - self.lost


class Registry:
    """Holds the live experiments, and makes every change to one.

    No method waits, so each change is whole before the next request is routed.
    """

    def __init__(
        self, store: LiveStore, settings: Settings, announce: Callable[[dict[str, Any]], None]
    ) -> None:
        self._store = store
        self._settings = settings
        self._announce = announce
        self.constraints = store.constraints()
        self.all = {e.id: Live(e, Tally.from_json(tally)) for e, tally in store.experiments()}
        self._active: dict[tuple[str, Route], Live] = {}
        self._changed: set[Live] = set()
        self.judge_failure = ""  # Why the judge is down, while it is.
        rollbacks = store.rollback_times()
        for live in self.all.values():
            live.lost, live.rolled_back_at = live.unanswered, rollbacks.get(live.record.id)
            if live.record.status == Phase.ACTIVE:
                self._resume(live)
        self.commit()

    def active(self, kind: Kind, baseline: Route) -> Live | None:
        return self._active.get((kind, baseline))

    def create(self, body: dict[str, Any], actor: Actor) -> Live:
        baseline, candidate = Route(**body["baseline"]), Route(**body["candidate"])
        canary, share = body["type"] == Kind.CANARY, body.get("traffic_pct")
        if baseline == candidate:
            raise invalid("The candidate is the same as the baseline. Name another model.")
        if canary and share is None:
            raise invalid("A canary needs traffic_pct, from 0 to 100.")
        if not canary and share not in (None, 0, 100):
            raise invalid("traffic_pct is for a canary. A shadow copies every request.")
        record = LiveExperiment(
            str(uuid4()),
            body["type"],
            Phase.DRAFT,
            body.get("name") or f"{baseline} → {candidate}",
            body.get("description"),
            baseline,
            candidate,
            share if canary else None,
            timestamp(),
        )
        self._check_providers(record)
        if body.get("status", Phase.ACTIVE) == Phase.ACTIVE:
            record = self._started(record)
        live = self.all[record.id] = Live(record, Tally())
        self._change(live, record, "create", actor, f"{record.type}, {record.status}")
        return live

    def activate(self, live: Live, actor: Actor) -> None:
        if live.record.status != Phase.ACTIVE:
            _require(live, Phase.DRAFT, "activated")
            self._check_providers(live.record)
            self._change(live, self._started(live.record), "activate", actor)

    def complete(self, live: Live, actor: Actor) -> None:
        if live.record.status != Phase.COMPLETED:
            _require(live, Phase.ACTIVE, "completed")
            ended = live.record._replace(status=Phase.COMPLETED, ended_at=timestamp())
            self._change(live, ended, "complete", actor)

    def rollback(self, live: Live, actor: Actor, reason: str = "") -> None:
        if live.record.status == Phase.ROLLED_BACK:
            return self.commit(durably=True)  # An earlier try may have met a full disk.
        # A draft has seen no traffic, so discarding it says nothing about its pair.
        for each in self.all.values() if live.record.started_at else ():
            record = each.record
            if (record.type, record.pair) == (Kind.SHADOW, live.record.pair) and record.started_at:
                each.record = record._replace(cleared=True)
                self._changed.add(each)
        for copy in live.copies:
            copy.cancel()
        if going_on := ", ".join(canary.name for canary in self.canaries_after(live)):
            reason = reason or f"the canary {going_on} goes on"
        live.rolled_back_at = timestamp()
        ended_at = live.record.ended_at or live.rolled_back_at
        ended = live.record._replace(status=Phase.ROLLED_BACK, ended_at=ended_at)
        return self._change(live, ended, "rollback", actor, reason)

    def canaries_after(self, shadow: Live) -> list[LiveExperiment]:
        """The active canary of a shadow's pair, if there is one. It outlasts the shadow."""
        record, canary = shadow.record, self.active(Kind.CANARY, shadow.record.baseline)
        is_related = record.type == Kind.SHADOW and canary and canary.record.pair == record.pair
        return [canary.record] if canary and is_related and record.started_at else []

    def constrain(self, constraints: Constraints, actor: Actor) -> None:
        changes = zip(Constraints._fields, self.constraints, constraints, strict=True)
        detail = ", ".join(f"{name}: {old} → {new}" for name, old, new in changes if old != new)
        if not detail:
            return self.commit(durably=True)  # An earlier try may have met a full disk.
        self.constraints = constraints
        self._store.put_constraints(constraints)
        return self.audit("constraints.update", actor, None, detail.lower())

    def audit(self, action: str, actor: Actor, experiment: str | None, detail: str = "") -> None:
        entry = {"at": timestamp(), "action": action, "experiment_id": experiment}
        self._store.append("audit", entry | {"detail": detail} | actor._asdict())
        self.commit(durably=True)

    def lacking(self, shadow: Live) -> str:
        """Why it does not validate its pair. An active one is judged as if it were completed."""
        record = shadow.record
        if self._settings.judge is None:
            return "nothing scores its quality; add scoring.judge to oloproof.yaml"
        if record.status == Phase.COMPLETED and self._completed_shadows(record)[-1] is not shadow:
            return "a later shadow of the same models counts instead"
        setup = self._settings.setup(*record.pair)
        return verdicts.lacking(record, shadow.tally, self.constraints, setup)

    def unguarded(self, canary: Live) -> str:
        """Why a bad candidate would not be rolled back by itself now. Empty if it would."""
        if not self._settings.gateway.auto_rollback:
            return "There is no automatic rollback, only an alert: gateway.auto_rollback is off."
        if self._settings.judge is None:
            blind = "nothing scores it; see scoring.judge"
        else:
            blind = self.judge_failure and f"the judge is down: {self.judge_failure}"
        return verdicts.unguarded(canary.record, canary.tally, self.constraints, blind)

    def counted(self, live: Live) -> None:
        """Check an experiment for a regression, now that its tally has grown."""
        self._changed.add(live)
        record, automatic = live.record, self._settings.gateway.auto_rollback
        rolls_back = automatic and (record.type, record.status) == (Kind.CANARY, Phase.ACTIVE)
        if record.status == Phase.ROLLED_BACK or (record.regression and not rolls_back):
            return
        found = verdicts.regression(record.type, live.tally, self.constraints.max_regression)
        if found is None:
            return
        reason = (
            f"the candidate's {found.metric.replace('_', ' ')} is {found.drop:.1f} points worse. "
            f"Its interval shows a drop of at least {int(found.at_least * 10) / 10:.1f}, and "
            f"{100 * self.constraints.max_regression:g} was tolerated"
        )
        sentences = [f"{record.name}: {reason}."]
        if rolls_back:
            sentences.append("It has been rolled back.")
        elif record.status == Phase.COMPLETED:
            sentences.append("This was found after it had been completed.")
        for cause, times in live.tally.candidate.causes.most_common(1):
            sentences.append(f'Its commonest error, {count(times, "time")}: "{cause}"')
        live.record = record._replace(regression=reason)
        self.alert(live, " ".join(sentences), rolls_back)
        if rolls_back:
            with suppress(StoreWriteError):  # The next commit both retries and reports.
                self.rollback(live, SERVER, reason)

    def alert(self, live: Live, text: str, rolled_back: bool = False) -> None:
        about = {"at": timestamp(), "experiment_id": live.record.id, "type": live.record.type}
        self._store.append("alerts", alert := about | {"text": text, "rolled_back": rolled_back})
        self._announce(alert)
        if not rolled_back:  # Otherwise it is committed with the rollback.
            with suppress(StoreWriteError):
                self.commit()

    def commit(self, *, durably: bool = False) -> None:
        for live in self._changed:
            self._store.put(live.record, live.tally.to_json())
        self._changed.clear()
        try:
            self._store.commit(durably=durably)
        except StoreWriteError as error:
            raise StoreWriteError(f"In effect, but lost if the server stops: {error}") from None

    def _change(
        self, live: Live, record: LiveExperiment, action: str, actor: Actor, detail: str = ""
    ) -> None:
        live.record, slot = record, (record.type, record.baseline)
        if record.status == Phase.ACTIVE:
            self._active[slot] = live
        elif self._active.get(slot) is live:
            del self._active[slot]
            self._store.forget_users(record.id)
        self._changed.add(live)
        self.audit(f"experiment.{action}", actor, record.id, detail)

    def _resume(self, live: Live) -> None:
        record = live.record
        self._active[record.type, record.baseline] = live
        if any(route.provider not in self._settings.providers for route in record.pair):
            self.rollback(live, SERVER, "one of its providers is no longer declared")
        elif record.setup != self._settings.setup(*record.pair):
            live.record = record._replace(setup="mixed")
            self._changed.add(live)

    def _started(self, record: LiveExperiment) -> LiveExperiment:
        if rival := self._active.get((record.type, record.baseline)):
            message = (
                f"The baseline {record.baseline} already has an active {record.type}, "
                f'"{rival.record.name}" ({rival.record.id}). Complete it or roll it back first.'
            )
            raise Refusal(400, "already_active", message)
        prices = [self._settings.price(route) for route in record.pair]
        if record.type == Kind.CANARY and (
            why := verdicts.needs_validation(self.constraints, prices)
        ):
            shadows = self._completed_shadows(record)
            if not shadows or (lack := self.lacking(shadows[-1])):
                advice = (
                    f"The last one does not: {lack}." if shadows else "Run one, and complete it."
                )
                message = f"A shadow must validate this candidate first, since {why}. {advice}"
                raise Refusal(400, "constraint_violated", message)
        setup = self._settings.setup(*record.pair)
        return record._replace(status=Phase.ACTIVE, started_at=timestamp(), setup=setup)

    def _completed_shadows(self, of: LiveExperiment) -> list[Live]:
        """The one that ended last comes last."""
        wanted = (Kind.SHADOW, Phase.COMPLETED, of.pair)
        found = (
            e
            for e in self.all.values()
            if (e.record.type, e.record.status, e.record.pair) == wanted
        )
        return sorted(found, key=lambda live: live.record.ended_at or "")

    def _check_providers(self, record: LiveExperiment) -> None:
        for side, route in zip(("baseline", "candidate"), record.pair, strict=True):
            check_provider(self._settings, route, side)


def check_provider(settings: Settings, route: Route, field: str) -> None:
    if route.provider not in settings.providers:
        hint = suggest(route.provider, settings.providers) or "Declare it in gateway.providers."
        message = f"{field} names the provider '{route.provider[:80]}', which is not declared."
        raise Refusal(400, "unknown_provider", f"{message} {hint}")


def _require(live: Live, phase: Phase, verb: str) -> None:
    if live.record.status != phase:
        message = f"Its status is {live.record.status}, and must be {phase} for it to be {verb}."
        raise Refusal(400, "wrong_status", message)
