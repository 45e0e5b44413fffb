"""How far each judge, and the simulated user, has been validated."""

from collections.abc import Iterator

from oloproof.config.policy import load_policy
from oloproof.config.schemas import schema
from oloproof.core.conversation import Conversation
from oloproof.core.labels import REALISTIC, Draw
from oloproof.core.records import Status
from oloproof.core.runs import Run
from oloproof.errors import Problems, UsageError, suggest
from oloproof.jobs.building import user_subject
from oloproof.jobs.inspection import all_cases
from oloproof.jobs.lanes import quiet_plan
from oloproof.jobs.loading import load
from oloproof.jobs.populations import is_pairwise, population
from oloproof.jobs.project import Project
from oloproof.jobs.subjects import is_code_judge, subject_of
from oloproof.labels.file import read_labels
from oloproof.plan.targets import PlannedStep
from oloproof.policy.shapes import Shape, shape_of
from oloproof.policy.validation import Checked, Standing, Thresholds, Validation, check, validate
from oloproof.sdk import CONVERSATION


def thresholds(project: Project) -> Thresholds:
    """release.yaml's, or the defaults."""
    problems, path = Problems(), project.beside("release.yaml")
    policy = load_policy(path, None, project.cache, problems) if path else None
    problems.raise_any()
    defaults = schema("release")["properties"]
    return (
        Thresholds.of(policy)
        if policy
        else Thresholds(*(defaults[n]["default"] for n in Thresholds._fields))
    )


def standings(project: Project) -> list[Standing]:
    """How far each of today's judges is validated. It needs no stored run."""
    loaded, labels = load(project, []), read_labels(project.root)
    level, agreement, realism = thresholds(project)
    suite, found = loaded.suite.scored(), []
    plan = quiet_plan(project, loaded._replace(suite=suite))
    for evaluator in suite.evaluators:
        step = plan.steps[evaluator.criterion]
        subject = _subject_today(project, step)
        validation = validate(labels, subject, evaluator.tolerance, level, agreement)
        kind = evaluator.options.type or "scoring.judge"
        found.append(
            Standing(
                step.name,
                kind,
                evaluator.model_judged,
                subject,
                evaluator.tolerance,
                validation,
            )
        )
    if user := user_subject(project, suite, loaded.dataset):
        found.append(
            Standing(
                REALISTIC,
                "simulated_user",
                True,
                user,
                0,
                validate(labels, user, 0, level, realism),
            )
        )
    return found


def _subject_today(project: Project, step: PlannedStep) -> str:
    """Only a run shows what a judge's code reads, so the newest that is still fresh is asked."""
    for run in project.runs() if is_code_judge(step) else ():
        is_same = run.complete and run.identities.get(step.name) == step.identity
        if is_same and step.logs.cover(run.traces[step.name]):
            return subject_of(step, run.traces[step.name])
    return subject_of(step, {})


def standing_of(project: Project, criterion: str) -> tuple[Standing, list[Checked]]:
    """With it, how the judge of today does on labels from before it was edited."""
    found = {standing.criterion: standing for standing in standings(project)}
    if criterion not in found:
        raise UsageError(f"there is no criterion '{criterion}'. {suggest(criterion, found)}")
    standing, labels = found[criterion], read_labels(project.root)
    older = [d for d in labels.draws if d.criterion == criterion and d.subject != standing.subject]
    runs = (
        run
        for run in project.evidence.runs.newest_first()
        if run.complete and criterion in run.criteria and run.subject(criterion) == standing.subject
        if run.baseline is not None or not is_pairwise(run, criterion)
    )
    run = next(runs, None) if older else None
    if run is None:
        return standing, []
    rows = check(population(project, run, criterion), labels.verdicts(older), standing.tolerance)
    return standing, [row for row in rows if row.people]


def validation_after(project: Project, draw: Draw) -> Validation:
    level, agreement, realism = thresholds(project)
    tolerances = (
        metric.tolerance
        for run in project.evidence.runs.newest_first()
        for metric in run.metrics
        if metric.is_criterion and run.subject(metric.name) == draw.subject
    )
    tolerance = 0.0
    if draw.range and not draw.pairs:
        tolerance = next(tolerances, (draw.range[1] - draw.range[0]) / 10)
    bar = realism if draw.criterion == REALISTIC else agreement
    return validate(read_labels(project.root), draw.subject, tolerance, level, bar)


def simulated_users(
    project: Project, run: Run, real: Run | None
) -> tuple[Validation, Shape, Shape | None]:
    if run.user is None:
        raise UsageError(
            f"no simulated user played in {run.id}. Name a run in which one did; logged "
            "chats go after --real."
        )
    level, _, realism = thresholds(project)
    logged = shape_of(_conversations(project, real)) if real else None
    if real and logged and not logged.conversations:
        raise UsageError(
            f"{real.id} has no {CONVERSATION} artifact. Have its system record one for each chat."
        )
    validation = validate(read_labels(project.root), run.user, 0, level, realism)
    return validation, shape_of(_conversations(project, run)), logged


def _conversations(project: Project, run: Run) -> Iterator[Conversation]:
    for detail in all_cases(project.evidence, run):
        cell, payload, _ = detail.execution
        if (
            cell.status == Status.OK
            and (found := Conversation.among(payload.artifacts)) is not None
        ):
            yield found
