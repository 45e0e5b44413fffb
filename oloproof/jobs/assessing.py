"""Decides stored runs by their policies. A decision is never memoised."""

from collections.abc import Iterator, Sequence

from oloproof.config.rule_fit import require_plain_cases
from oloproof.core.labels import Labels
from oloproof.core.metrics import Family
from oloproof.core.rules import Policy, Rule, RuleKind
from oloproof.core.runs import Run, new_id
from oloproof.core.values import count
from oloproof.errors import ConfigError, Exit, Problem, UsageError
from oloproof.jobs.changes import NOT_JUDGED_IN_PAIRS, incomparable, system_changes
from oloproof.jobs.inspection import count_built
from oloproof.jobs.measuring import corrected_rate, measured, paired, query_of
from oloproof.jobs.project import Project
from oloproof.labels.file import read_labels
from oloproof.policy import validation
from oloproof.policy.assessment import Assessment, Comparison
from oloproof.policy.decision import (
    UNFINISHED,
    Action,
    Ruling,
    decide,
    methods_of,
    not_isolated,
    rule_on,
)
from oloproof.policy.forecast import PREDICTED, UNSETTLED, forecast
from oloproof.policy.leniency import guarding_judge, validated_judges
from oloproof.policy.losses import with_losses
from oloproof.policy.measurement import Measurement
from oloproof.policy.metrics import Measured
from oloproof.policy.observations import Records
from oloproof.policy.pairing import Paired
from oloproof.stats.methods import Methods

_REJUDGE = (
    "To judge the baseline's answers with today's evaluators, use `oloproof run --baseline "
    "git:REF`, or check its code out and run again: the system's answers are cached."
)
_ON_OWN_FIGURES = (RuleKind.OBSERVED_THRESHOLD, RuleKind.OBSERVED_CHANGE)
_JUDGE_PAIRS = "Use `oloproof run --baseline RUN`: the system's answers are cached."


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
    """Measure a run, and decide its rules.

    Without `on_runs`, only the rules that compare are decided.
    """
    methods = methods_of(policies[0]) if policies else Methods()
    confidence = methods.confidence
    own = [(p, [r for r in p.rules if on_runs and not r.kind.compares]) for p in policies]
    shown = measured(project, run, own[0][1] if own else (), methods)
    if baseline is not None and baseline.stopped_early and run.baseline != baseline.id:
        raise UsageError(no_baseline(baseline))
    if not run.is_decidable or (baseline and not (baseline.is_decidable or baseline.borrowed)):
        notes: tuple[str, ...] = ()
        if baseline and run.is_decidable:
            why = f": {baseline.stopped_by}" if baseline.stopped_by else ""
            notes = (f"The baseline {baseline.id} did not finish{why}.",)
        return Assessment(run, shown, confidence, UNFINISHED, notes=notes)
    require_plain_cases(policies if on_runs else (), run.replicates, run.grouped)
    # Labels are read afresh, since they can change a decision at any time.
    needs_labels = any(
        policy.require_validated_evaluators or any(rule.corrected for rule in policy.rules)
        for policy in policies
    )
    labels = read_labels(project.root) if needs_labels else Labels([], [])
    rulings: list[Ruling] = []
    for policy, rules in own:
        found = shown
        if rules and policy is not policies[0]:
            found = measured(project, run, rules, methods_of(policy))
        rulings += _rule_on_run(project, run, policy._replace(rules=tuple(rules)), found, labels)
    comparison = None
    if baseline is not None and baseline.borrowed:
        comparison, compared = _hold(project, run, baseline, policies)
        rulings += compared
    elif baseline is not None:
        comparison, compared = _compare(project, run, baseline, policies, labels)
        rulings += compared
    notes = (
        *_on_early_stop(project, run, rulings),
        *(_on_what_is_compared(comparison) if comparison else ()),
        *_notes(run, baseline, policies, rulings, on_runs),
        *_untested_judges(run, policies, labels),
    )
    return Assessment(
        run, shown, confidence, decide(rulings) if policies else None, comparison, notes
    )


def ruling_on(
    rule: Rule,
    policy: Policy,
    found: Measurement,
    runs: Sequence[Run],
    records: Records,
    labels: Labels,
    unchanged: str = "",
) -> Ruling:
    """Decide one rule, heeding people's labels of its judges. `runs` ends with any baseline."""
    run = runs[0]
    judges = validated_judges(run, policy, labels)
    if rule.corrected:
        judges.pop(rule.metric, None)
    judge, predicted = guarding_judge(run, rule.metric, judges), None
    if any(each.stopped_early for each in runs):
        predicted = forecast(rule, found, runs, records, methods_of(policy), judge)
    holds = _hold_reasons(labels, policy, rule, *runs)
    return rule_on(rule, policy, found, holds, unchanged, judge, predicted)


def _rule_on_run(
    project: Project, run: Run, policy: Policy, found: Measured, labels: Labels
) -> Iterator[Ruling]:
    for rule in policy.rules:
        measurement = found.queries[query_of(rule)]
        if rule.corrected and run.complete:
            level = policy.confidence_level
            measurement = corrected_rate(project, run, rule, measurement, labels, level)
        yield ruling_on(rule, policy, measurement, [run], project.evidence, labels)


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
        yield "The baseline was itself blocked, so a candidate that matches it may still be bad."
    if own := [rule.id for rule in decided if rule.kind in _ON_OWN_FIGURES]:
        yield f"Decided on this dataset alone, with no promise about other cases: {', '.join(own)}."
    errors = {metric.name for metric in run.metrics if metric.lower_is_better}
    for rule in decided:
        one_sided = rule.kind in (RuleKind.SUPERIORITY, RuleKind.NON_INFERIORITY)
        if one_sided and rule.metric in errors and rule.direction == "min":
            yield (
                f"{rule.metric} measures error, but {rule.id} treats higher as better. "
                "Give that rule `direction: max`."
            )


def _on_what_is_compared(comparison: Comparison) -> Iterator[str]:
    baseline = comparison.baseline
    edits = {"removes": baseline.removed_cases, "changes": baseline.changed_cases}
    if said := [f"{verb} {count(number, 'case')}" for verb, number in edits.items() if number]:
        yield (
            f"This branch {' and '.join(said)} of the dataset at {baseline.baseline_ref}. Both "
            "sides "
            "ran on today's dataset, so a loss in the old cases would not show. To block a branch "
            "that removes cases, give a rule in compare.yaml a `max_missing_fraction`."
        )
    if not (baseline.baseline_ref or baseline.remote or comparison.changes):
        yield "The system has not changed since the baseline run, so it is compared with itself."


def _on_early_stop(project: Project, run: Run, rulings: Sequence[Ruling]) -> Iterator[str]:
    if not run.stopped_early:
        return
    built, _ = count_built(project.evidence, run)
    reasons = {reason for ruling in rulings for reason in ruling.reasons}
    has_failed = any(ruling.exit_code == Exit.FAIL for ruling in rulings)
    if UNSETTLED in reasons and not has_failed:
        what = "Those are too few for these rules, so run it again without --stop-early"
    elif PREDICTED in reasons:
        what = "The decision predicts the whole suite's, with a chance of error of at most 0.2%"
    else:
        what = (
            "The decision is the one that the whole suite would get, whatever the rest would show"
        )
    yield (
        f"It stopped early, with {built:,} of {run.cases * run.replicates:,} cases built. {what}. "
        "The figures count the unbuilt cases as missing."
    )


def no_baseline(run: Run) -> str:
    why = "stopped early" if run.stopped_early else "did not finish"
    return f"{run.id} {why}, so it cannot be a baseline. `oloproof runs` lists others."


def _untested_judges(run: Run, policies: Sequence[Policy], labels: Labels) -> Iterator[str]:
    """A note for each judge that is validated, although its labels show no failure caught."""
    judges = {n: j for p in policies for n, j in validated_judges(run, p, labels).items()}
    for name, judge in judges.items():
        if not judge.true_negatives and run.metric(name).family != Family.PAIRWISE:
            yield (
                f"The judge `{name}` is validated, but nobody has seen it catch a failure. Label "
                f"a run that has failures with `oloproof review RUN --criterion {name}`."
            )


def refuse_rules_on(refused: dict[str, str], policies: Sequence[Policy]) -> None:
    for rule in (rule for policy in policies for rule in policy.rules):
        if rule.kind.compares and rule.metric in refused:
            raise UsageError(
                f"the rule '{rule.id}' cannot compare '{rule.metric}': "
                f"{_with_remedy(refused[rule.metric])}"
            )


def _with_remedy(reason: str) -> str:
    return f"{reason}. {_JUDGE_PAIRS if reason == NOT_JUDGED_IN_PAIRS else _REJUDGE}"


def _compare(
    project: Project, run: Run, baseline: Run, policies: Sequence[Policy], labels: Labels
) -> tuple[Comparison, list[Ruling]]:
    refused = incomparable(project.evidence, run, baseline)
    refuse_rules_on(refused, policies)
    names = [m.name for m in run.metrics if m.has_paired_method and m.name not in refused]
    rulings, shown, methods = [], None, Methods()
    for policy in policies:
        if rules := [rule for rule in policy.rules if rule.kind.compares]:
            methods = methods_of(policy)
            shown = paired(project, run, baseline, names, rules, methods)
            for rule in rules:
                difference = shown.differences[query_of(rule)]
                found = with_losses(difference.measurement, shown.losses.get(rule.id))
                runs, unchanged = [run, baseline], difference.unchanged
                rulings.append(
                    ruling_on(rule, policy, found, runs, project.evidence, labels, unchanged)
                )
    comparison = Comparison(
        new_id("cmp"),
        baseline,
        shown or paired(project, run, baseline, names, (), methods),
        {name: _with_remedy(reason) for name, reason in refused.items()},
        methods.confidence,
        system_changes(project.evidence, run, baseline),
        measured(project, baseline, (), methods),
    )
    return comparison, rulings


def _hold(
    project: Project, run: Run, baseline: Run, policies: Sequence[Policy]
) -> tuple[Comparison, list[Ruling]]:
    """The comparison with a baseline that borrowed. It pairs nothing, and passes no rule."""
    refused = {
        metric.name: "the baseline is not isolated from the working tree."
        for metric in run.metrics
        if metric.has_paired_method
    }
    before = measured(project, baseline, (), methods := Methods())
    comparison = Comparison(
        new_id("cmp"), baseline, Paired({}, {}), refused, methods.confidence, [], before
    )
    rules = [(rule, policy) for policy in policies for rule in policy.rules if rule.kind.compares]
    return comparison, [not_isolated(rule, policy) for rule, policy in rules]


def _hold_reasons(labels: Labels, policy: Policy, rule: Rule, *runs: Run) -> list[str]:
    if not policy.require_validated_evaluators:
        return []
    reasons = (
        each for run in runs for each in validation.unvalidated_reasons(run, rule, policy, labels)
    )
    return [*dict.fromkeys(reasons)]
