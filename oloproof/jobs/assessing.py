"""Measuring stored runs and deciding them. Measurements are memoised; a decision never is."""

from collections.abc import Iterator, Sequence

from oloproof.core.labels import Labels
from oloproof.core.rules import Policy, Rule, RuleKind
from oloproof.core.runs import MetricKind, Run, new_id
from oloproof.errors import ConfigError, Problem, UsageError
from oloproof.jobs.changes import incomparable, system_changes
from oloproof.jobs.project import Project
from oloproof.labels.file import read_labels
from oloproof.policy import validation
from oloproof.policy.assessment import Assessment, Comparison
from oloproof.policy.decision import UNFINISHED, Action, Ruling, decide, not_isolated, rule_on
from oloproof.policy.leniency import guarding_judge, validated_judges
from oloproof.policy.measurement import Query
from oloproof.policy.metrics import Measured, measure
from oloproof.policy.pairing import Paired, pair
from oloproof.stats.paired import DIRICHLET

_CONFIDENCE = 0.95
_REJUDGE = (
    "To judge the baseline's answers with today's evaluators, use `oloproof run --baseline "
    "git:REF`, or check its code out and run again: the system's answers are cached."
)


def require_rules(policies: Sequence[Policy], *, on_runs: bool, on_pairs: bool) -> None:
    for policy in policies:
        if not any(on_pairs if rule.kind.compares else on_runs for rule in policy.rules):
            if on_runs:
                kind, advice = "compares two runs", "Use `oloproof compare`, or add --baseline."
            else:
                kind, advice = (
                    "is about one run",
                    "Use `oloproof gate`, or add a rule that compares.",
                )
            raise ConfigError(
                Problem(
                    policy.name, 1, f"every rule here {kind}, so there is nothing to decide", advice
                )
            )


def assess(
    project: Project,
    run: Run,
    policies: Sequence[Policy],
    baseline: Run | None = None,
    *,
    on_runs: bool = True,
) -> Assessment:
    """Without `on_runs`, only the rules that compare are decided."""
    confidence = policies[0].confidence_level if policies else _CONFIDENCE
    own = [(p, [r for r in p.rules if on_runs and not r.kind.compares]) for p in policies]
    measured = _measured(project, run, own[0][1] if own else (), confidence)
    if not run.complete or (baseline is not None and not (baseline.complete or baseline.borrowed)):
        notes: tuple[str, ...] = ()
        if baseline and run.complete:
            why = f": {baseline.stopped_by}" if baseline.stopped_by else ""
            notes = (f"The baseline {baseline.id} did not finish{why}.",)
        return Assessment(run, measured, confidence, UNFINISHED, notes=notes)
    # Labels are read afresh, since they can change a decision at any time.
    held = any(policy.require_validated_evaluators for policy in policies)
    labels = read_labels(project.root) if held else Labels([], [])
    rulings: list[Ruling] = []
    for policy, rules in own:
        found = measured
        if rules and policy is not policies[0]:
            found = _measured(project, run, rules, policy.confidence_level)
        judges = validated_judges(run, policy, labels)
        for rule in rules:
            measurement, hold_reasons = (
                found.queries[_query(rule)],
                _hold_reasons(labels, policy, rule, run),
            )
            rulings.append(
                rule_on(
                    rule,
                    policy,
                    measurement,
                    hold_reasons,
                    judge=guarding_judge(run, rule.metric, judges),
                )
            )
    comparison = None
    if baseline is not None and baseline.borrowed:
        comparison, compared = _hold(project, run, baseline, policies)
        rulings += compared
    elif baseline is not None:
        comparison, compared = _compare(project, run, baseline, policies, labels)
        rulings += compared
    notes = (
        *_notes(run, baseline, policies, rulings, on_runs),
        *_untested_judges(run, policies, labels),
    )
    return Assessment(
        run, measured, confidence, decide(rulings) if policies else None, comparison, notes
    )


def _notes(
    run: Run,
    baseline: Run | None,
    policies: Sequence[Policy],
    rulings: Sequence[Ruling],
    on_runs: bool,
) -> Iterator[str]:
    """Why the decision may say less than it seems to."""
    decided = [ruling.rule for ruling in rulings]
    if skipped := [rule.id for policy in policies for rule in policy.rules if rule not in decided]:
        command = "--baseline or `oloproof compare`" if on_runs else "`oloproof gate`"
        yield f"Not decided here, since they need {command}: {', '.join(skipped)}."
    if baseline is not None and baseline.release_action == Action.BLOCK:
        yield "The baseline was itself blocked, so being no worse than it shows little."
    errors = {metric.name for metric in run.metrics if metric.lower_is_better}
    for rule in decided:
        one_sided = rule.kind in (RuleKind.SUPERIORITY, RuleKind.NON_INFERIORITY)
        if one_sided and rule.metric in errors and rule.direction == "min":
            yield (
                f"{rule.metric} is an error, and {rule.id} takes a higher one as better. "
                "Give that rule `direction: max`."
            )


def _untested_judges(run: Run, policies: Sequence[Policy], labels: Labels) -> Iterator[str]:
    """A note for each judge that is validated, although its labels show no failure caught."""
    judges = {n: j for p in policies for n, j in validated_judges(run, p, labels).items()}
    for name, judge in judges.items():
        if not judge.true_negatives:
            yield (
                f"The judge `{name}` is validated, but nobody has seen it catch a failure. Label "
                f"a run that has failures with `oloproof review RUN --criterion {name}`."
            )


def refuse_rules_on(refused: dict[str, str], policies: Sequence[Policy]) -> None:
    for rule in (rule for policy in policies for rule in policy.rules):
        if rule.kind.compares and rule.metric in refused:
            raise UsageError(
                f"the rule '{rule.id}' cannot compare '{rule.metric}': "
                f"{refused[rule.metric]}. {_REJUDGE}"
            )


def _compare(
    project: Project, run: Run, baseline: Run, policies: Sequence[Policy], labels: Labels
) -> tuple[Comparison, list[Ruling]]:
    refused = incomparable(project.evidence, run, baseline)
    refuse_rules_on(refused, policies)
    names = [m.name for m in run.metrics if m.kind != MetricKind.QUANTILE and m.name not in refused]

    def paired(rules: Sequence[Rule], confidence: float, method: str) -> Paired:
        queries = [*dict.fromkeys([*map(Query, names), *map(_query, rules)])]
        key = ["pairs", _content(run), _content(baseline), queries, confidence, method]
        return Paired.from_json(
            project.cache.remember(
                key,
                lambda: pair(
                    run, baseline, project.evidence, queries, confidence, method
                ).to_json(),
            )
        )

    rulings, shown, confidence = [], None, _CONFIDENCE
    for policy in policies:
        if rules := [rule for rule in policy.rules if rule.kind.compares]:
            confidence = policy.confidence_level
            shown = paired(rules, confidence, policy.difference_method)
            judges = validated_judges(run, policy, labels)
            for rule in rules:
                difference = shown.differences[_query(rule)]
                hold_reasons = _hold_reasons(labels, policy, rule, run, baseline)
                found, judge = difference.measurement, guarding_judge(run, rule.metric, judges)
                rulings.append(
                    rule_on(rule, policy, found, hold_reasons, difference.unchanged, judge)
                )
    shown = shown or paired((), confidence, DIRICHLET)
    reasons = {name: f"{reason}. {_REJUDGE}" for name, reason in refused.items()}
    changes = system_changes(project.evidence, run, baseline)
    before = _measured(project, baseline, (), confidence)
    return Comparison(new_id("cmp"), baseline, shown, reasons, confidence, changes, before), rulings


def _hold(
    project: Project, run: Run, baseline: Run, policies: Sequence[Policy]
) -> tuple[Comparison, list[Ruling]]:
    """The comparison with a baseline that borrowed. It pairs nothing, and passes no rule."""
    refused = {
        metric.name: "the baseline is not isolated from the working tree."
        for metric in run.metrics
        if metric.kind != MetricKind.QUANTILE
    }
    before = _measured(project, baseline, (), _CONFIDENCE)
    comparison = Comparison(
        new_id("cmp"), baseline, Paired({}, {}), refused, _CONFIDENCE, [], before
    )
    rules = [(rule, policy) for policy in policies for rule in policy.rules if rule.kind.compares]
    return comparison, [not_isolated(rule, policy) for rule, policy in rules]


def _measured(project: Project, run: Run, rules: Sequence[Rule], confidence: float) -> Measured:
    queries = [*dict.fromkeys([*(Query(m.name) for m in run.metrics), *map(_query, rules)])]
    return Measured.from_json(
        project.cache.remember(
            ["measured", _content(run), run.slices, queries, confidence],
            lambda: measure(run, project.evidence, queries, confidence).to_json(),
        )
    )


def _hold_reasons(labels: Labels, policy: Policy, rule: Rule, *runs: Run) -> list[str]:
    if not policy.require_validated_evaluators:
        return []
    reasons = (
        each
        for run in runs
        for each in validation.unvalidated_reasons(run, rule.metric, policy, labels)
    )
    return [*dict.fromkeys(reasons)]


def _content(run: Run) -> object:
    return [run.chunks, run.metrics, run.cases, run.replicates, run.grouped, run.remote]


def _query(rule: Rule) -> Query:
    return Query(rule.metric, rule.where)
