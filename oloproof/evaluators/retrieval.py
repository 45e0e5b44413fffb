"""How well a ranking finds the relevant documents. Each measure is as trec_eval defines it."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from oloproof.config.document import Section
from oloproof.config.settings import RetrievalSettings, typed
from oloproof.config.workspace import Workspace
from oloproof.core.metrics import Family
from oloproof.core.records import Case, Outcome
from oloproof.evaluators.base import Check, Unjudgeable
from oloproof.evaluators.documents import found_by, grades_in, ids_in, listed
from oloproof.expr import Expression, ExpressionError
from oloproof.graph.actions import Answer

_RELEVANT = 1  # The lowest grade that counts as relevant.


class Ranking(NamedTuple):
    """The relevance of each retrieved document, in order."""

    grades: list[float]  # Of the top k documents, in order.
    judged: list[float]  # Of all the case's judged documents.
    k: int | None

    @property
    def ranks(self) -> list[int]:
        """Those at which a relevant document stands."""
        return [rank for rank, grade in enumerate(self.grades, 1) if grade >= _RELEVANT]

    @property
    def relevant(self) -> int:
        return sum(grade >= _RELEVANT for grade in self.judged)


def _average_precision(ranking: Ranking) -> float:
    return sum(found / rank for found, rank in enumerate(ranking.ranks, 1)) / ranking.relevant


def _ndcg(ranking: Ranking) -> float:
    def gain(grades: Iterable[float]) -> float:
        return sum(max(0, grade) / math.log2(rank + 1) for rank, grade in enumerate(grades, 1))

    return min(1, gain(ranking.grades) / gain(sorted(ranking.judged, reverse=True)[: ranking.k]))


MEASURES: dict[str, Callable[[Ranking], bool | float]] = {
    "average_precision": _average_precision,
    "hit_rate": lambda ranking: bool(ranking.ranks),
    "mrr": lambda ranking: 1 / ranking.ranks[0] if ranking.ranks else 0,
    "ndcg": _ndcg,
    "precision": lambda ranking: len(ranking.ranks) / (ranking.k or len(ranking.grades) or 1),
    "recall": lambda ranking: len(ranking.ranks) / ranking.relevant,
}


class Retrieval(Check):
    """The evaluators of a ranking, such as `recall` and `ndcg`."""

    options = typed(RetrievalSettings)

    family = Family.RETRIEVAL

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        kind, k = self.options.type, self.options.k
        self.criterion = self.options.criterion or (f"{kind}_at_{k}" if k else kind)
        self.range = None if kind == "hit_rate" else (0, 1)
        self._retrieved = self.expression(self.options.retrieved)
        self._relevant = Expression(self.options.relevant)

    def case_paths(self) -> list[tuple[str, ...]]:
        return [*self._relevant.paths]

    def applies(self, case: Case) -> bool:
        """A case whose labels cannot be read is missing, since it may have had relevant ones."""
        if self._relevant.lacks_expectation(scope := case.scope()):
            return False
        try:
            labels = self._relevant.evaluate(scope)
            return labels is not None and max(grades_in(labels).values(), default=0) >= _RELEVANT
        except (ExpressionError, Unjudgeable):
            return True

    def why_excluded(self, case: Case) -> str:
        why = super().why_excluded(case)
        if self.applies(case):
            return why
        return (
            f"{why} It looks for relevant ids at {self._relevant.text}; set `relevant` to look "
            "elsewhere."
        )

    def check(self, answer: Answer) -> Outcome:
        self.require_observed(scope := answer.scope())
        grades, k = grades_in(self._relevant.evaluate(scope)), self.options.k
        ids = ids_in(found_by(self._retrieved, scope, "retrieved"), "retrieved")
        ranking = Ranking([grades.get(name, 0) for name in ids[:k]], [*grades.values()], k)
        return Outcome(MEASURES[self.options.type](ranking), note=_account(ids, grades, k))


def _account(ids: list[str], grades: dict[str, float], k: int | None) -> str:
    """Which relevant documents were missed, and where the others stand."""
    ranks = {name: rank for rank, name in enumerate(ids, 1)}
    relevant = [name for name, grade in grades.items() if grade >= _RELEVANT]
    words = []
    if missed := [name for name in relevant if name not in ids[:k]]:
        words.append(f"missed {listed(missed)}")
    if found := sorted(ranks[name] for name in relevant if name in ranks):
        words.append(f"relevant at rank {', '.join(map(str, found[:10]))}")
    else:
        words.append(f"retrieved {listed(ids)}")
    return "; ".join(words)
