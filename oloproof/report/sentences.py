"""Why a gate decided as it did, and what to do next, in plain words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from oloproof.core.metrics import Metric, MetricKind
from oloproof.core.records import PART
from oloproof.core.rules import Rule, RuleKind, State
from oloproof.core.runs import SYSTEM, CallCounts, ErrorGroup, Run, RunStatus, Spend
from oloproof.core.values import count
from oloproof.policy.assessment import Assessment
from oloproof.policy.decision import Action, Ruling
from oloproof.policy.forecast import PREDICTED, UNSETTLED
from oloproof.policy.leniency import Confusion, tightened
from oloproof.policy.measurement import Measurement
from oloproof.policy.rules import counted
from oloproof.report import figures
from oloproof.report.screen import clipped, one_line

WHY_EXCLUDED = (
    "A case is excluded by a `where` (in which a CSV cell is text), or if its `expected` lacks the "
    "evaluator's `expected_field`, which for most defaults to `field`; null there means all of "
    "`expected`."
)
_NO_MATTER_OF_SIZE = {
    "no_observations",
    "too_few_pairs",
    "missingness_exceeds_policy",
    "baseline_not_isolated",
}
_HOLDS = {
    "evaluator_not_validated": (
        "It depends on a model judge that people have not validated. Label a sample with "
        "`oloproof review {run} --criterion {metric}`, or trust the judge with "
        "`require_validated_evaluators: false` in this rule's own file."
    ),
    "simulated_user_not_validated": (
        "It depends on a simulated user that people have not found realistic. Label a sample with "
        "`oloproof review {run} --criterion simulated_user_realistic`, or trust it with "
        "`require_validated_evaluators: false` in this rule's own file."
    ),
}


def why(assessment: Assessment, ruling: Ruling) -> str:
    rule, found = ruling.rule, ruling.measurement
    words = [
        _HOLDS[r].format(run=assessment.run.id, metric=_judge_behind(assessment, rule.metric))
        for r in ruling.reasons
        if r in _HOLDS and ruling.reasons[0] not in ("no_observations", "too_few_pairs")
    ]
    if ruling.judge is not None and "judge_too_lenient" in ruling.reasons:
        words.append(_on_leniency(assessment, ruling, ruling.judge))
    if words:
        words.append(f"On the evidence alone it would be {ruling.statistical_state}.")
    elif PREDICTED in ruling.reasons:
        verb = "fail" if ruling.statistical_state == State.FAIL else "pass"
        words.append(f"The cases built so far show that the whole suite would {verb} it.")
    elif UNSETTLED in ruling.reasons:
        words.append(
            "The run stopped before this rule was decided. Run without --stop-early for it."
        )
    elif "baseline_not_isolated" in ruling.reasons:
        words.append("It was not compared, since the baseline is not isolated from the branch.")
    elif "too_few_pairs" in ruling.reasons:
        words.append(
            f"Only {found.pairs:,} of {count(found.possible_pairs, 'case')} could be paired with "
            "the baseline's by input and `expected`, and at least half must be. Build the baseline "
            "on today's dataset, as `--baseline git:REF` does."
        )
    elif "no_observations" in ruling.reasons and rule.corrected and found.observed:
        words.append(
            "It is corrected by people's labels, and none is of this run's answers. Label a sample "
            f"with `oloproof review {assessment.run.id} --criterion {rule.metric}`."
        )
    elif "no_observations" in ruling.reasons and found.observed:
        metric = assessment.metric(rule.metric)
        how = "predicted to be" if metric.kind == MetricKind.PRECISION else "of"
        words.append(f"It is undefined, because no case was {how} the class '{metric.positive}'.")
    elif "no_observations" in ruling.reasons:
        words.append(f"Nothing was measured: {found.missing} missing, {found.excluded} excluded.")
        if not found.missing:
            words.append(WHY_EXCLUDED)
    elif "missingness_exceeds_policy" in ruling.reasons:
        words.append(_on_missing(found))
    elif rule.kind.counts:
        words.append(on_count(assessment, ruling))
    elif rule.kind.is_observed:
        words.append(on_own_figure(assessment, ruling))
    else:
        words.append(_on_interval(assessment, ruling))
    if ruling.state == State.MANUAL_REVIEW:
        words.append("The policy asks a person to review it.")
    if ruling.action == Action.WARN:
        words.append("This only warns.")
    return " ".join(words)


def on_count(assessment: Assessment, ruling: Ruling) -> str:
    """What a counting rule counted, and its limit."""
    noun, limit, certain, possible = counted(ruling.rule, ruling.measurement)
    comparison, is_gain = assessment.comparison, ruling.rule.direction == "max"
    verb, might = "failed", "could have"
    if noun == "losses" and comparison is not None:
        if assessment.metric(ruling.rule.metric).kind != MetricKind.RATE:
            by = f" by more than {ruling.rule.tolerance:g}" if ruling.rule.tolerance else ""
            verb = f"scored worse{by}"
        elif assessment.run.replicates > 1 or comparison.baseline.replicates > 1:
            verb = f"{'was' if certain == 1 else 'were'} {'gained' if is_gain else 'lost'}"
            might = "could have been"
        elif is_gain:
            verb = "failed in the baseline and passed now"
        else:
            verb = "passed in the baseline and failed now"
    others = "other" if ruling.rule.confirm else "missing case"
    more = f", and {count(possible, others)} {might}" if possible else ""
    words = f"{count(certain, 'case')} {verb}{more}; the limit is {limit}."
    if possible and not certain and noun == "losses":
        could = f"{count(possible, others)} could be"
        words = f"No case is known to be lost, but {could}; the limit is {limit}."
    return " ".join([words, *_on_confirmation(assessment, ruling)])


def _on_confirmation(assessment: Assessment, ruling: Ruling) -> Iterator[str]:
    rule, comparison = ruling.rule, assessment.comparison
    losses = comparison.paired.losses.get(rule.id) if comparison and rule.confirm else None
    if losses is None or ruling.state == State.PASS:
        return
    if losses.unsampled:
        times = count(rule.confirm, "more time")
        yield f"They were not sampled {times}, which takes `run --baseline` and a live system."
        return
    if losses.lost:
        yield f"{count(rule.confirm, 'more sample')} confirmed: {listed(losses.lost)}."
    if losses.unsettled:
        yield (
            f"More samples could not clear {listed(losses.unsettled)}: some are missing, or the "
            "baseline now fails there every time too. --force samples both sides afresh."
        )
    if losses.lost and not assessment.run.samples.baseline_chunks:
        yield "Only the candidate was sampled. `--baseline git:REF` samples both, unless --fresh."


def on_own_figure(assessment: Assessment, ruling: Ruling) -> str:
    """What a rule on this dataset's own figure found, and its limit."""
    rule, found = ruling.rule, ruling.measurement
    metric, estimate = assessment.metric(rule.metric), found.interval.estimate
    if rule.kind.compares:
        words = f"{rule.metric} changed by {figures.growth(estimate)}"
        aim = f"at most {figures.growth(rule.max_increase)}"
    else:
        words, aim = f"{rule.metric} is {figures.value(metric, estimate)} here", _aim(metric, rule)
    missing = f", with {count(found.missing, 'missing case')} left out" if found.missing else ""
    return f"{words}{missing}; it must be {aim}."


def _aim(metric: Metric, rule: Rule) -> str:
    limits = (("at least", rule.min), ("at most", rule.max))
    return " and ".join(f"{w} {figures.threshold(metric, n)}" for w, n in limits if n is not None)


def _on_missing(found: Measurement) -> str:
    absent = found.missing + found.unpaired
    words = f"{absent} of {found.observed + absent} cases are missing"
    if found.unpaired:
        words += f", counting {found.unpaired} of the baseline's that have no partner"
    return f"{words}, over its max_missing_fraction."


def _on_leniency(assessment: Assessment, ruling: Ruling, judge: Confusion) -> str:
    rule, metric = tightened(ruling.rule, judge), assessment.metric(ruling.rule.metric)
    if metric.kind == MetricKind.PREFERENCE and not judge.people_passed:
        return (
            "People called every labelled pair a tie, so nobody has seen the judge pick the better "
            f"answer. Label pairs that differ with `oloproof review RUN --criterion {metric.name}`."
        )
    if metric.kind == MetricKind.PREFERENCE:
        return (
            f"Of the {count(judge.people_passed, 'pair')} in which people preferred one answer, "
            f"the judge agreed on {judge.true_positives} and chose the other on "
            f"{judge.false_positives}. Allowing for that, the margin is {rule.margin:.3g}. Improve "
            "its rubric, or use a stronger model."
        )
    if judge.separation == 0:
        effect = "So it does not tell good answers from bad ones."
    elif rule.kind.compares:
        effect = f"Allowing for that, the margin is {100 * rule.margin:.1f} points."
    else:
        limits = (("at least", rule.min), ("at most", rule.max))
        aim = " and ".join(f"{word} {n:.1%}" for word, n in limits if n is not None)
        effect = f"Allowing for that, the judge's pass rate must be shown to be {aim}."
    return (
        f"The judge passed {judge.false_positives} of the {count(judge.people_failed, 'answer')} "
        f"that people failed, and {judge.true_positives} of the {judge.people_passed:,} that they "
        f"passed. {effect} Improve its rubric, or label a run that has more failures with "
        f"`oloproof review RUN --criterion {_judge_behind(assessment, metric.name)}`."
    )


def _judge_behind(assessment: Assessment, name: str) -> str:
    """The criterion to label. With several model judges behind a metric, it lists them all."""
    resting = (name, *assessment.metric(name).needs)
    judges = [each for each in resting if assessment.metric(each).model_judged]
    return "|".join(judges) or name


def _on_interval(assessment: Assessment, ruling: Ruling) -> str:
    rule, found = ruling.rule, ruling.measurement
    metric = assessment.metric(rule.metric)
    subject = f"{rule.metric} where {rule.where}" if rule.where else rule.metric
    if rule.kind.compares:
        subject = f"The change in {subject} is {figures.difference(metric, found.interval)}"
        margin = figures.threshold(metric, rule.margin, difference=True)
        aim = {
            RuleKind.SUPERIORITY: "better than the baseline",
            RuleKind.NON_INFERIORITY: f"within {margin} of the baseline, or better",
            RuleKind.EQUIVALENCE: f"within {margin} of the baseline",
        }[rule.kind]
    else:
        estimate = figures.value(metric, found.interval.estimate)
        if rule.corrected:
            subject = f"Corrected by {count(found.labelled, 'label')}, {subject}"
        subject = f"{subject} is {estimate} {figures.bounds(metric, found.interval)}"
        aim = _aim(metric, rule)
    if ruling.statistical_state != State.INSUFFICIENT_EVIDENCE:
        verb = "is not" if ruling.statistical_state == State.FAIL else "is"
        return f"{subject}, so it {verb} {aim}."
    missing = f", with {found.missing} missing" if found.missing else ""
    if metric.positive:
        missing += ", of which only those in or predicted in its class count"
    return (
        f"{subject}. From {count(found.observed, 'case')}{missing}, that cannot show whether "
        f"it is {aim}."
    )


def next_step(assessment: Assessment) -> str:
    run, decision, comparison = assessment.run, assessment.decision, assessment.comparison
    if not run.is_decidable:
        return "Run again to go on from here: all that finished is kept."
    open_rulings = [r for r in decision.rulings if r.action != Action.ALLOW] if decision else []
    steps = []
    for compares in (True, False):
        name = comparison.id if compares and comparison else run.id
        own = [ruling for ruling in open_rulings if ruling.rule.kind.compares == compares]
        if any(r.statistical_state == State.FAIL or r.measurement.missing for r in own) or (
            run.errors and not compares
        ):
            steps.append(f"`oloproof inspect {name} --failures` shows what went wrong.")
        if any(
            r.state == r.statistical_state == State.INSUFFICIENT_EVIDENCE
            and not (r.measurement.missing or r.rule.corrected)
            and not _NO_MATTER_OF_SIZE.intersection(r.reasons)
            for r in own
        ):
            steps.append(f"`oloproof plan {name}` says how many more cases would decide.")
    return "Next: " + " ".join(steps) if steps else ""


def unfinished(run: Run) -> str:
    if run.status == RunStatus.RUNNING:
        return "This run is still building, so nothing can be decided."
    if run.stopped_early:
        return "This run stopped early, so it has only some of its cases."
    if not run.stopped_by:
        return "This run built only some of its targets, so nothing can be decided."
    return f"The run did not finish: {run.stopped_by}."


def error_line(group: ErrorGroup) -> str:
    where = "" if group.step == SYSTEM else f"judge `{group.step}`, "
    return f"{where}{count(group.cases, 'case')}: {one_line(group.cause)}"


def cache_line(run: Run) -> str:
    def tally(spends: dict[str, Spend], system: bool) -> int:
        return sum(
            s.targets
            for step, s in spends.items()
            if (step == SYSTEM if system else step in run.criteria or PART in step)
        )

    return "Cache: " + "; ".join(
        f"{name} {tally(run.saved, system)} hit/{tally(run.spent, system)} miss"
        for name, system in (("execution", True), ("judgment", False))
    )


def together(runs: Sequence[Run]) -> Run:
    """The first of several runs, with what they all spent and saved."""
    sums = {
        key: {
            step: sum((getattr(r, key).get(step, Spend()) for r in runs), Spend())
            for run in runs
            for step in getattr(run, key)
        }
        for key in ("spent", "saved")
    }
    calls = CallCounts(*map(sum, zip(*(run.calls for run in runs), strict=True)))
    return replace(runs[0], spent=sums["spent"], saved=sums["saved"], calls=calls)


def call_lines(run: Run, whose: str = "") -> Iterator[str]:
    replayed, paid, other_replayed, other_made = run.calls
    if replayed or paid:
        yield f"Model calls{whose}: {replayed:,} replayed, {paid:,} paid"
    if other_replayed or other_made:
        yield f"Other requests{whose}: {other_replayed:,} replayed, {other_made:,} made"


def spend_lines(run: Run) -> Iterator[str]:
    yield from call_lines(run)
    for label, spends in (("Spent", run.spent), ("Saved by the cache", run.saved)):
        used = {step: text for step, spend in spends.items() if (text := figures.usage(spend))}
        if used:
            yield f"{label}: {figures.usage(sum(spends.values(), Spend()))}"
        if len(used) > 1 and spends is run.spent:
            yield from (f"  {step.strip('()')}: {text}" for step, text in used.items())


def listed(ids: Sequence[str], total: int | None = None, most: int = 10) -> str:
    rest = (len(ids) if total is None else total) - len(ids[:most])
    named = ", ".join(clipped(one_line(each), 80) for each in ids[:most])
    return f"{named} and {rest:,} more" if rest > 0 else named
