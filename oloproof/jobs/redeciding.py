"""Deciding a stored run or comparison again, by the policy files and the baseline that it had.

The files are read as they are today, and so are the labels.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from oloproof.core.rules import Policy
from oloproof.core.runs import Run
from oloproof.errors import ConfigError, UsageError
from oloproof.jobs.assessing import assess, require_rules
from oloproof.jobs.loading import load, policies_for
from oloproof.jobs.project import Project, is_inline
from oloproof.policy.assessment import Assessment
from oloproof.store.comparisons import StoredComparison


class Gate(NamedTuple):
    """What a stored record is decided by."""

    run: Run
    paths: Sequence[Path]
    baseline: str | None
    comparison: StoredComparison | None
    on_runs: bool = True  # False where only the rules that compare are decided.


def gate_of_run(project: Project, run: Run) -> Gate:
    """The gate that `run` had. One that had no policy gets today's default files."""
    stored = project.evidence.comparisons.newest_first()
    joint = next((c for c in stored if is_joint(c, run)), None)
    baseline = joint.baseline if joint else run.baseline
    paths: list[Path | None] = [project.root / name for name in run.policies]
    if not paths and not is_inline(run.config):
        paths.append(project.beside("release.yaml"))
        if joint and joint.policy:  # An older store names the policy only on the comparison.
            paths.append(project.root / joint.policy)
        elif baseline:
            paths.append(project.beside("compare.yaml"))
    return Gate(run, [*dict.fromkeys(filter(None, paths))], baseline, joint)


def gate_of_comparison(project: Project, stored: StoredComparison) -> Gate:
    """The part of a gate that compares. After `run --baseline`, that may span both its files."""
    run = project.run(stored.candidate)
    names = [stored.policy] if stored.policy else []
    if names and run.policies and is_joint(stored, run):
        names = [*run.policies]
    return Gate(run, [project.root / name for name in names], stored.baseline, stored, False)


def is_joint(stored: StoredComparison, run: Run) -> bool:
    """Whether one `run --baseline` made both the run and the comparison."""
    return (stored.candidate, stored.created_at) == (run.id, run.started_at)


def gate_run(project: Project, name: str, policy: Path | None) -> Assessment:
    """Decide a run again. A `policy` takes the place of all the files that it had."""
    gate = gate_of_run(project, project.run(name))
    if policy is not None:
        [chosen] = policies_for(project, gate.run, [policy])
        gate = gate._replace(paths=[policy], baseline=gate.baseline if _compares(chosen) else None)
    if not gate.paths:
        raise UsageError("there is no release.yaml beside the config. Write one, or use --policy.")
    assessment = decide_again(project, gate)
    decided = assessment.comparison.baseline.id if assessment.comparison else None
    compared = [
        c for c in project.evidence.comparisons.newest_first() if c.candidate == gate.run.id
    ]
    notes = (
        f"Its comparison ({c.release_action}) is not decided here: `oloproof compare "
        f"{c.candidate} {c.baseline}` does that."
        for c in compared[:1]
        if c.release_action and c.baseline != decided
    )
    return replace(assessment, notes=(*assessment.notes, *notes))


def reopen(project: Project, stored: StoredComparison, policy: Path | None = None) -> Assessment:
    """Decide a comparison again, by `policy` or else by the files that it had."""
    gate = gate_of_comparison(project, stored)
    if policy is None:
        return decide_to_show(project, gate)
    return decide_again(project, gate._replace(paths=[policy]))


def decide_again(project: Project, gate: Gate) -> Assessment:
    """Decide a gate, with a note that names its files and its baseline."""
    for path in gate.paths:
        if not path.is_file():
            raise UsageError(
                f"{gate.run.id} was decided by {path.name}, which is no longer at {path}. "
                "Restore it, or name another file with --policy."
            )
    if gate.baseline is not None and gate.baseline not in project.evidence.runs.ids():
        raise UsageError(
            f"{gate.run.id} was compared with {gate.baseline}, which is no longer stored. "
            "Run again, or decide it alone with --policy."
        )
    policies = policies_for(project, gate.run, gate.paths)
    if not gate.on_runs:
        policies = [*filter(_compares, policies)] or policies
    require_rules(policies, on_runs=gate.on_runs, on_pairs=gate.baseline is not None)
    assessment = _assess(project, gate, policies)
    if not policies:
        return assessment
    basis = f"Decided by {' and '.join(policy.name for policy in policies)}"
    if gate.baseline is not None:
        basis += f", against the baseline {gate.baseline}"
    return replace(assessment, notes=(f"{basis}.", *assessment.notes))


def decide_to_show(project: Project, gate: Gate) -> Assessment:
    """As `decide_again`, for a view of the evidence.

    A record that the policy has outgrown is still shown, marked as not decided. A mistake in a
    policy file is an error here too.
    """
    try:
        return decide_again(project, gate)
    except UsageError as error:
        if isinstance(error, ConfigError) and not _fit_todays_suite(project, gate.paths):
            raise
        if gate.baseline not in project.evidence.runs.ids():
            gate = gate._replace(baseline=None)
        assessment = _assess(project, gate, [])
        reason = " ".join(str(error).split())
        return replace(assessment, undecidable=True, notes=(reason, *assessment.notes))


def with_first_decision(assessment: Assessment, first: str | None) -> Assessment:
    """Add a note if the gate's action is no longer the one that was stored."""
    decision = assessment.decision
    if first is None or (decision is not None and decision.action == first):
        return assessment
    note = f"Today's rules and labels apply. When first decided, the gate was {first}."
    return replace(assessment, notes=(*assessment.notes, note))


def _assess(project: Project, gate: Gate, policies: Sequence[Policy]) -> Assessment:
    baseline = project.run(gate.baseline) if gate.baseline else None
    assessment = assess(project, gate.run, policies, baseline, on_runs=gate.on_runs)
    if assessment.comparison is None or gate.comparison is None:
        return assessment
    return replace(assessment, comparison=assessment.comparison._replace(id=gate.comparison.id))


def _compares(policy: Policy) -> bool:
    return any(rule.kind.compares for rule in policy.rules)


def _fit_todays_suite(project: Project, paths: Sequence[Path]) -> bool:
    try:
        load(project, paths)
    except UsageError:
        return False
    return True
