"""Finds the fresh stored result of each target that has a key."""

from collections.abc import Sequence

from oloproof.core.records import Result, Status
from oloproof.plan.observed import what_it_lacks
from oloproof.plan.targets import Target
from oloproof.plan.upgrade import Upgrade
from oloproof.store.evidence import Evidence


class Finder:
    """Looks up targets in the store."""

    def __init__(self, evidence: Evidence, retry_errors: bool, fresh: bool = False) -> None:
        """For a `fresh` run, it finds nothing."""
        self._fresh = fresh
        self._results = evidence.results
        self._retry_errors = retry_errors
        self._upgrade = Upgrade(evidence) if evidence.results.has_format_1() else None
        self.first_result = evidence.results.next_id()  # This build's own results start here.

    def look_up(self, targets: Sequence[Target]) -> None:
        """Give each target its fresh result, if it has one. It takes one query for them all."""
        if self._results.empty or self._fresh:
            return
        self._find(targets)
        if self._upgrade is not None:
            lacking = [target for target in targets if not (target.result or target.replaces)]
            if self._upgrade.stamp(lacking):
                self._find(lacking)

    def _find(self, targets: Sequence[Target]) -> None:
        found = self._results.find([target.key.key for target in targets if target.key])
        for target in targets if found else ():
            if target.key and target.key.key in found:
                self._choose(target, found[target.key.key])

    def _choose(self, target: Target, results: list[Result]) -> None:
        """Give the target its newest fresh result, unless that is to be built again."""
        for result in results:
            crashed = result.status != Status.OK
            if result.format == 1 or not target.step.logs.verifies(result.prefix, crashed):
                continue
            if not crashed and (result.latency_ms or 0) > target.step.time_limit_ms:
                target.lacks = "it took longer than `timeout_s` now allows"
                continue
            if target.step.spec.watched and (lacks := what_it_lacks(target.step.spec, result)):
                target.lacks = lacks
                continue
            unwanted = target.forced or (crashed and self._retry_errors and target.wanted)
            if not unwanted or result.id >= self.first_result:
                target.result = result
                return
            target.replaces += (result.id,)
