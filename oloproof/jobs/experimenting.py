"""`experiment`: build every variant, rank them, and raise alerts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from oloproof.build.events import Listener
from oloproof.config.scoring import load_weighting
from oloproof.config.settings import AlertSettings
from oloproof.core.experiments import COST, JUDGED, OVERALL, SCORING_JUDGE, Experiment, Weighting
from oloproof.core.labels import REALISTIC
from oloproof.core.records import Case
from oloproof.core.runs import Run, new_id, timestamp
from oloproof.core.values import count
from oloproof.errors import UsageError, suggest
from oloproof.experiments.alerts import find_alerts, partners
from oloproof.experiments.ranking import FACTS, Ranking, columns_of, rank, verdict_columns
from oloproof.experiments.scores import Sheet, read_sheet
from oloproof.jobs.baseline import finished_baseline
from oloproof.jobs.building import build, new_run
from oloproof.jobs.changes import incomparable
from oloproof.jobs.lanes import Lanes, LaneSpec, Planned, Request, variant_lanes
from oloproof.jobs.latest import resolve_baseline
from oloproof.jobs.loading import Loaded, Overrides, load
from oloproof.jobs.project import Project
from oloproof.jobs.trust import thresholds
from oloproof.jobs.webhook import post
from oloproof.labels.file import read_labels
from oloproof.policy.alignment import align, is_pair, too_few_pairs
from oloproof.policy.validation import unvalidated


class ExperimentOptions(NamedTuple):
    """The options of `oloproof experiment`."""

    baseline: str | None = None
    preset: str | None = None
    sort: str | None = None
    force: bool = False
    jobs: int | None = None
    dataset: str | None = None
    variants: Sequence[str] = ()  # With none, all.
    weights: Mapping[str, float] | None = None
    alerts: bool | None = None  # By default, if the config or `baseline` asks for them.
    min_drop: float | None = None
    cluster: str | None = None
    cluster_wait: float = 0
    retry_errors: bool = False
    recheck: bool = False
    replay_only: bool = False


class _Unbuilt(NamedTuple):
    """A case that is paired before it has any result."""

    case: Case


def run_experiment(
    project: Project,
    options: ExperimentOptions,
    listener: Listener,
    message: Callable[[Ranking], object],
) -> Ranking:
    """Build and rank the variants, and send any alerts. `message` makes the webhook's body."""
    with project.locked(listener.notice):
        overrides = Overrides(
            options.jobs,
            options.dataset,
            None,
            False,
            options.cluster,
            options.cluster_wait,
            options.retry_errors,
            options.replay_only,
        )
        loaded = load(project, [], overrides)
        suite, alerts = loaded.suite, loaded.suite.top.child("alerts")
        if not suite.variants:
            raise suite.top.error(
                None,
                "an experiment needs `variants` or a `matrix`",
                "See `oloproof init --example experiment`.",
            )
        if options.variants:
            chosen = {name: suite.as_variant(name).system for name in options.variants}
            loaded = loaded._replace(suite=replace(suite, variants=chosen))
        criteria = [metric.name for metric in suite.metrics if metric.is_average]
        weighting = load_weighting(suite.top, criteria, options.preset, options.weights)
        if not weighting.weights:
            raise suite.top.error(
                None,
                "there is nothing to rank by",
                "Add an evaluator that scores each case, or a judge under `scoring`.",
            )
        baseline = _baseline(project, loaded, options.baseline, listener)
        request = Request(force=options.force, recheck=options.recheck)
        lanes = variant_lanes(project, LaneSpec(loaded, request, listener))
        planned = lanes.plan()
        draft = new_run(project, planned[0].suite, planned[0].plan)
        _check_before_calls(project, draft, baseline, weighting, options.sort)
        usual = options.baseline is not None or "alerts" in suite.top
        wanted = usual if options.alerts is None else options.alerts
        min_drop = AlertSettings(alerts).min_drop if options.min_drop is None else options.min_drop
        experiment = Experiment(
            new_id("exp"),
            timestamp(),
            {},
            weighting,
            baseline.id if isinstance(baseline, Run) else baseline,
            min_drop if wanted else None,
            dataset=suite.dataset or suite.source.name,
        )
        ranking = _build_and_rank(project, experiment, loaded, lanes, lanes.prepare(planned))
        experiment = ranking.experiment
    if experiment.alerts and (variable := AlertSettings(alerts).webhook_env):
        import trio

        outcome = trio.run(post, variable, suite.workspace, message(ranking))
        project.evidence.experiments.save(experiment := experiment._replace(webhook=outcome))
    return ranking._replace(experiment=experiment)


def _build_and_rank(
    project: Project, draft: Experiment, loaded: Loaded, lanes: Lanes, planned: Sequence[Planned]
) -> Ranking:
    """It is stored before the first call too, so that one which is cut off is still listed."""
    save = project.evidence.experiments.save

    def of(runs: list[Run]) -> Experiment:
        ids = {name: run.id for name, run in zip(loaded.suite.variants, runs, strict=True)}
        return draft._replace(runs=ids)

    runs = build(
        project, lanes, planned, on_start=lambda runs: save(of(runs)._replace(is_decided=False))
    )
    ranking = ranking_of(project, of(runs), with_alerts=True)
    save(experiment := ranking.experiment._replace(leader=ranking.leader or ""))
    return ranking._replace(experiment=experiment)


def ranking_of(project: Project, experiment: Experiment, with_alerts: bool = False) -> Ranking:
    """A stored experiment keeps the alerts that it raised."""
    runs = {name: project.run(run_id) for name, run_id in experiment.runs.items()}
    first, weights = next(iter(runs.values())), experiment.weighting.weights
    sheets = {name: _sheet(project, run) for name, run in runs.items()}
    columns, notes, earlier = columns_of(first, weights), [], None
    compared, errors = columns, sum(g.cases for run in runs.values() for g in run.errors)
    if experiment.baseline not in runs:
        run = project.run(experiment.baseline)
        earlier, compared = _sheet(project, run), _comparable(project, first, run, weights)
        if broken := sum(group.cases for group in run.errors):
            errors += broken
            notes.append(f"The baseline has {count(broken, 'error')}, which can hide a regression.")
        if unlike := [column for column in columns if column not in compared]:
            notes.append(
                f"Not compared, since the baseline has other evaluators: {', '.join(unlike)}."
            )
        if (paired := len(partners(next(iter(sheets.values())), earlier))) < first.cases:
            notes.append(f"{paired:,} of {first.cases:,} cases pair with the baseline's.")
    if (
        with_alerts
        and experiment.min_drop is not None
        and all(run.complete for run in runs.values())
    ):
        others = {name: sheet for name, sheet in sheets.items() if name != experiment.baseline}
        baseline = sheets[experiment.baseline] if earlier is None else earlier
        found = find_alerts(
            others, baseline, compared, verdict_columns(first), weights, experiment.min_drop
        )
        experiment = experiment._replace(alerts=tuple(found))
    entries = rank(
        experiment,
        runs,
        sheets,
        earlier if set(weights) <= set(compared) else None,
        project.evidence,
    )
    if (
        COST in columns
        and entries[0].scores[COST] is None
        and entries[0].scores[OVERALL] is not None
    ):
        silent = [e.variant for e in entries if not e.spend.priced and not e.spend.tokens]
        why = f"no cost or tokens from {', '.join(silent)}" if silent else "no unit that all report"
        notes.append(f"{COST} is unavailable, with {why}, so the other weights are rescaled.")
    in_doubt, to_label = _in_doubt(project, first, weights)
    return Ranking(experiment, entries, columns, in_doubt, to_label, notes, errors)


def _sheet(project: Project, run: Run) -> Sheet:
    return read_sheet(run, project.evidence, project.evidence.results.payload)


def _baseline(project: Project, loaded: Loaded, flag: str | None, listener: Listener) -> str | Run:
    variants, alerts = loaded.suite.variants, loaded.suite.top.child("alerts")
    name: str = flag or AlertSettings(alerts).baseline or next(iter(variants))
    if name in variants:
        return name
    resolved = resolve_baseline(project, name, loaded.suite.dataset, listener.notice)
    try:
        run = project.run(resolved)
    except UsageError:
        message = f"the baseline '{name}' is neither a variant nor a stored run"
        hint = suggest(name, variants)
        raise (
            UsageError(f"{message}. {hint}") if flag else alerts.error("baseline", message, hint)
        ) from None
    return finished_baseline(run)


def _check_before_calls(
    project: Project, draft: Run, baseline: str | Run, weighting: Weighting, sort: str | None
) -> None:
    scored = columns_of(draft, weighting.weights)
    columns = [OVERALL, *scored, *FACTS, "variant"]
    for name in {*FACTS, "variant"}.intersection(scored):
        raise UsageError(f"'{name}' is one of an experiment's own columns. Rename that criterion.")
    if sort is not None and sort not in columns:
        raise UsageError(f"there is no column '{sort}' to sort by. {suggest(sort, columns)}")
    if isinstance(baseline, Run):
        rows = align([map(_Unbuilt, project.evidence.cases(r.blocks)) for r in (draft, baseline)])
        pairs = sum(1 for new, old in rows if new and old and is_pair(new, old))
        if too_few_pairs(pairs, min(draft.cases, baseline.cases)):
            shared = f"only {pairs:,}" if pairs else "none"
            raise UsageError(
                f"{baseline.id} has {shared} of these cases, so it cannot be a baseline. Name a "
                "run "
                "of this dataset."
            )
        if not _comparable(project, replace(draft, traces={}), baseline, weighting.weights):
            raise UsageError(
                f"{baseline.id} has different evaluators, so nothing can be compared. "
                "Name a variant, or a later run."
            )


def _sources(run: Run, column: str, weights: Mapping[str, float]) -> set[str]:
    """The metrics that a column is worked out from."""
    names = {metric.name for metric in run.metrics}
    if SCORING_JUDGE in names and column in (*JUDGED, COST):
        return {SCORING_JUDGE}
    if column in (COST, OVERALL):
        return {name for each in weights if each != column for name in _sources(run, each, weights)}
    return {column}.union(*(metric.needs for metric in run.metrics if metric.name == column))


def _comparable(
    project: Project, run: Run, baseline: Run, weights: Mapping[str, float]
) -> list[str]:
    refused = incomparable(project.evidence, run, baseline)
    return [c for c in columns_of(run, weights) if not _sources(run, c, weights) & refused.keys()]


def _in_doubt(
    project: Project, run: Run, weights: Mapping[str, float]
) -> tuple[list[str], list[str]]:
    """The columns in doubt, and the criteria that people would have to label."""
    doubted = unvalidated(run, read_labels(project.root), thresholds(project))
    columns = [OVERALL, *columns_of(run, weights)]
    if REALISTIC in doubted:
        return columns, doubted
    return [c for c in columns if _sources(run, c, weights).intersection(doubted)], doubted
