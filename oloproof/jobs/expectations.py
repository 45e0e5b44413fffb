"""Whether the dataset holds what the evaluators and rules read. Checked before any call."""

import re
from collections.abc import Iterator, Sequence

from oloproof.compiler.suite import Suite
from oloproof.config.dataset.blocks import Dataset
from oloproof.config.dataset.near_misses import NearMiss, Need, find_near_misses
from oloproof.core.metrics import Family
from oloproof.core.rules import Rule
from oloproof.core.values import count
from oloproof.errors import ConfigError
from oloproof.evaluators.base import Evaluator
from oloproof.expr import Expression
from oloproof.jobs.project import Project
from oloproof.policy.observations import ANY_CASE

_SPEAKS_OF_A_REFERENCE = re.compile(
    r"(?i)\b(the|a) (reference|gold|ground.truth)\b|\bexpected[ _](answer|output|response)\b"
)


def check_expectations(
    project: Project, suite: Suite, dataset: Dataset, rules: Sequence[Rule]
) -> None:
    """Refuse answers under a wrong name. Their cases would be excluded, or judged without them."""
    if not dataset.has_expected and dataset.unused_fields:
        _refuse_unmapped(project, suite, dataset)
    for field, line in dataset.stray_answers.items():
        for evaluator in suite.evaluators:
            if _needs_expected(evaluator):
                raise suite.source.error(
                    line,
                    f"the case has no 'expected', which `{evaluator.criterion}` needs, and its "
                    f"field '{field}' is unused",
                    f"Rename the field, or map it in the config: {mapping_advice(field)}. If it is "
                    "no answer, move it into `metadata`.",
                )
    if dataset.inner_keys != []:
        _refuse_near_misses(project, suite, dataset, rules)


def mapping_advice(field: str) -> str:
    return f"dataset: {{path: …, expected: {field}}}"


def judges_shown_expected(suite: Suite) -> Iterator[Evaluator]:
    """The model judges that would see a case's `expected`, if it had one."""
    return (e for e in suite.evaluators if e.model_judged and "expected" in e.reads)


def _needs_expected(evaluator: Evaluator) -> bool:
    if evaluator.where is not None:  # It may leave the rows without `expected` out on purpose.
        return False
    if "expected" in evaluator.reads and _SPEAKS_OF_A_REFERENCE.search(evaluator.rubric):
        return True
    reads_expected = any(path[0] == "expected" for path in evaluator.case_paths())
    return reads_expected and not evaluator.applies(ANY_CASE)


def _refuse_unmapped(project: Project, suite: Suite, dataset: Dataset) -> None:
    case = next(project.evidence.cases(dataset.digests))
    for evaluator in suite.evaluators:
        if not (evaluator.applies(case) or evaluator.family == Family.ASSERTIONS):
            raise suite.source.error(
                1,
                f"no case has 'expected', which `{evaluator.criterion}` needs",
                f"Unused fields: {', '.join(dataset.unused_fields)}. Rename one, or map it in "
                f"the config: {mapping_advice('FIELD')}.",
            )


def _refuse_near_misses(
    project: Project, suite: Suite, dataset: Dataset, rules: Sequence[Rule]
) -> None:
    def search() -> list[NearMiss]:
        needs = [need for need in _needs(suite, rules) if need.path[0] in ("expected", "metadata")]
        return find_near_misses(needs, dataset.inner_keys, project.evidence.cases(dataset.digests))

    readers = [[e.section.written for e in suite.evaluators], [[r.id, r.where] for r in rules]]
    stored = project.cache.remember(["near misses", readers, dataset.blocks], search)
    if not (misses := [NearMiss(*each) for each in stored]):
        return
    from oloproof.config.dataset.cases import CaseReader

    # Stored cases have no lines, so the file is read again for the message.
    reader = CaseReader(suite.source)
    wanted = {miss.case_id for miss in misses}
    lines = {case.id: reader.line_of(case.id) for case, _ in reader if case.id in wanted}
    errors = (
        suite.source.error(
            lines.get(miss.case_id, 1),
            f"'{miss.written}' is found where {miss.reader} reads '{miss.meant}', "
            f"in {count(miss.cases, 'case')}",
            f"Did you mean '{miss.meant}'? If not, give the key a name that is less alike.",
        )
        for miss in misses
    )
    raise ConfigError(*(problem for error in errors for problem in error.problems))


def _needs(suite: Suite, rules: Sequence[Rule]) -> Iterator[Need]:
    for evaluator in suite.evaluators:
        name = f"`{evaluator.criterion}`"
        for path in evaluator.case_paths():
            yield Need(name, path, evaluator.selects)
        for path in evaluator.where.paths if evaluator.where else ():
            yield Need(f"the `where` of {name}", path, lambda _: True)
    for rule in rules:
        for path in Expression(rule.where).paths if rule.where else ():
            yield Need(f"the rule `{rule.id}`", path, lambda _: True)
