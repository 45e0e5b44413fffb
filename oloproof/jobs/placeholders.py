"""Chooses the key variables that --replay-only fills in."""

from oloproof.config.environment import MODEL_KEYS
from oloproof.core.file_state import ABSENT
from oloproof.jobs.project import Project

_RUNS_CONSULTED = 5
_CALLS_CONSULTED = 200


def key_names(project: Project) -> list[str]:
    """The secrets that recent runs found set, and the usual ones that none of them found unset.

    An application may choose its provider by which key is set, and must choose as it did then.
    Recent calls show the keys of code whose reads are not seen, such as a program.
    """
    from oloproof.worker.calls.requirements import key_variables

    requests = project.evidence.calls.newest(_CALLS_CONSULTED)
    sent = [name for each in requests for name in key_variables(each.requirements)]
    runs = [run for run in project.history(any_variant=True) if not run.throwaway]
    was_set: dict[str, bool] = {}
    for run in reversed(runs[:_RUNS_CONSULTED]):
        for prefix in (prefix for lengths in run.traces.values() for prefix in lengths.items()):
            reads = project.evidence.logs.prefix(*prefix)
            was_set |= {name: found != ABSENT for kind, name, found in reads if kind == "secret"}
    usual = dict.fromkeys([*MODEL_KEYS, *sent], True)
    return [name for name, is_set in (usual | was_set).items() if is_set]
