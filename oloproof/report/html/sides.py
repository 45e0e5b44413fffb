"""What the page needs from the stored runs that it shows. jobs/side_by_side.py provides it."""

from collections.abc import Iterator, Mapping
from typing import Protocol

from oloproof.core.details import CaseCalls, CaseDetail, SideBySide
from oloproof.core.runs import Run
from oloproof.policy.observations import Observation, Records

Found = dict[str, Observation]
"""One case, as each side has it."""


class Sides(Protocol):
    """The runs that a page shows side by side."""

    runs: Mapping[str, Run]
    baseline: str | None
    tested: list[str]  # The sides whose failures count. A baseline that is only a reference is not.
    lower_is_better: set[str]

    @property
    def evidence(self) -> Records: ...

    @property
    def total(self) -> int: ...

    def ranked(self) -> Iterator[Found]: ...

    def newest(self, found: Found) -> Observation: ...

    def regressed(self, found: Found) -> dict[str, list[str]]: ...

    def side_by_side(self, found: Found) -> SideBySide: ...

    def calls(self, detail: CaseDetail) -> CaseCalls: ...
