"""Notes about a suite's set-up that `check` and every `run` print."""

from collections.abc import Iterator

from oloproof.config.dataset.source import ASSERT, fold
from oloproof.config.interpreters import find_interpreter
from oloproof.config.workspace import all_outputs
from oloproof.core.runs import Run
from oloproof.jobs.expectations import judges_shown_expected, mapping_advice
from oloproof.jobs.loading import Loaded
from oloproof.jobs.project import Project
from oloproof.plan.plan import Plan
from oloproof.systems.answers import AnswersSystem
from oloproof.worker.interpreter import probe


def unvalidated_code(loaded: Loaded, run: Run) -> Iterator[str]:
    """A note for each user's evaluator that calls a model but is not marked as a model judge."""
    for each in loaded.suite.evaluators:
        used = run.spent_on([each.criterion], with_saved=True)
        if each.runs_code and not each.model_judged and used.output_tokens:
            yield (
                f"`{each.criterion}` calls a model. If that gives its verdicts, set `model_judge: "
                "true`, so that people check it before it passes a gate."
            )


def suite_notes(project: Project, loaded: Loaded) -> Iterator[str]:
    """What is allowed, but may make a result say less than it seems to."""
    suite, dataset = loaded.suite, loaded.dataset
    if dataset.copies:
        yield (
            f"{dataset.copies:,} of {dataset.cases:,} cases are copies of another, with the same "
            "input and `expected`. Each counts as new evidence, so the intervals are too narrow. "
            "Remove the copies, or give each set of them one `group_id`."
        )
    for judge in judges_shown_expected(suite):
        for field in dataset.stray_answers:
            yield (
                f"The field '{field}' is unused, so `{judge.criterion}` sees no reference in the "
                f"rows that have it. If it is one, map it in the config: {mapping_advice(field)}."
            )
    if ASSERT in map(fold, dataset.unused_fields):
        yield (
            f"The cases' `{ASSERT}` lists are not run. To run them, add the evaluator "
            "`{type: assertions}`."
        )
    if isinstance(system := suite.system, AnswersSystem):
        ids = (case.id for case in project.evidence.cases(dataset.digests))
        key = ["unused answers", system.content, dataset.blocks, suite.replicates]
        yield from project.cache.remember(key, lambda: [*system.unused_rows(ids, suite.replicates)])
    for evaluator in suite.evaluators:
        yield from evaluator.notes()


def python_of(plan: Plan) -> tuple[str, str] | None:
    """The interpreter that will run the suite's functions and why, or None if it has none."""
    steps = [step for step in plan.every_step.values() if "callable" in step.action.section]
    if not steps:
        return None
    workspace = next((s for s in steps if s.gives_answer), steps[-1]).action.workspace
    if (maker := workspace.prepared_python) is not None:
        return workspace.python, f"which {maker.target} makes"
    top = steps[0].action.section.document.top
    _, why = find_interpreter(top, workspace.repository, all_outputs(top))
    return workspace.python, f"{why} (Python {probe(workspace).version})"
