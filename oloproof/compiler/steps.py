"""Makes the steps of the graph. Only here is it known which step is the system."""

from collections.abc import Callable, Iterator, Sequence

from oloproof.compiler.inputs import declared_inputs
from oloproof.core.runs import SYSTEM
from oloproof.evaluators.base import AsyncEvaluator, Evaluator
from oloproof.graph.steps import Need, Outputs, Pool, Product, Step, Use
from oloproof.systems.base import System
from oloproof.systems.prepare import Prepare


def prepare_steps(system: System) -> Iterator[Step]:
    """A step for each item of `prepare`.

    Each runs after all those before it, and its read log shows which of them it uses.
    """
    for position, action in enumerate(system.prepare):
        needs = (
            Need(_name(each), Use.IDENTITY if each.name in action.needs else Use.ORDER)
            for each in system.prepare[:position]
        )
        yield Step(
            _name(action),
            action,
            Product.OUTPUTS,
            f"prepare:{action.name}",
            f"The prepare step `{action.name}`",
            needs=tuple(needs),
            inputs=declared_inputs(action),
            outputs=Outputs(action.outputs, action.variable, action.options.incremental),
            under_test=True,
        )


def system_step(
    system: System, pool: Pool, watched: frozenset[str], format_1_identity: Callable[[], str | None]
) -> Step:
    return Step(
        SYSTEM,
        system,
        Product.ANSWER,
        "case:",
        "The system",
        reads=("id", "input", "replicate"),
        needs=tuple(Need(_name(each), Use.IDENTITY) for each in system.prepare),
        inputs=declared_inputs(system),
        pool=pool if system.is_live else None,
        under_test=True,
        watched=watched,
        format_1_identity=format_1_identity,
    )


def judge_step(evaluator: Evaluator, criteria: Sequence[Need], system: System, pool: Pool) -> Step:
    """The step of one evaluator.

    `criteria` is what it needs of other evaluators. Its parts need the same.
    """
    answer = Need(SYSTEM, Use.ANSWER, evaluator.worst if evaluator.errors_fail else None)
    prepared = system.prepare if evaluator.runs_code else ()
    findings = [Need(part.criterion, Use.FINDING) for part in evaluator.parts]
    rival = [Need(SYSTEM, Use.BASELINE)] if evaluator.compares else []
    return Step(
        evaluator.criterion,
        evaluator,
        Product.VERDICT,
        f"judge:{evaluator.criterion}/",
        f"The evaluator `{evaluator.criterion}`",
        reads=evaluator.reads,
        needs=(
            answer,
            *rival,
            *criteria,
            *findings,
            *(Need(_name(each), Use.ORDER) for each in prepared),
        ),
        inputs=declared_inputs(evaluator),
        pool=pool if isinstance(evaluator, AsyncEvaluator) else None,
        threshold=evaluator.threshold,
        part_of=evaluator.part_of,
    )


def _name(action: Prepare) -> str:
    """A step's name. It is in parentheses, so that no criterion can have it."""
    return f"(prepare:{action.name})"
