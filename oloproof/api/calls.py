"""The four functions of the Python API."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from oloproof.api import inline, process
from oloproof.api.result import Result
from oloproof.core.experiments import Experiment
from oloproof.core.runs import Run
from oloproof.errors import ConfigError, Problem, UsageError
from oloproof.jobs.deciding import RunOptions
from oloproof.jobs.lanes import Request
from oloproof.jobs.loading import Overrides
from oloproof.jobs.project import Project
from oloproof.jobs.redeciding import decide_to_show, gate_of_run, reopen, with_first_decision
from oloproof.jobs.staleness import staleness_notes
from oloproof.store.runs import steps_back

PathLike: TypeAlias = str | os.PathLike[str]
Block: TypeAlias = Callable[..., Any] | Mapping[str, Any]


def run(
    config: PathLike | None = None,
    *,
    policy: PathLike | Mapping[str, Any] | None = None,
    baseline: str | Result | None = None,
    variant: str | None = None,
    dataset: str | None = None,
    force: bool = False,
    recheck: bool = False,
    fresh: bool = False,
    replay_only: bool = False,
    retry_errors: bool = False,
    stop_early: bool = False,
    jobs: int | None = None,
) -> Result:
    """Build what is stale in a suite and decide its gate, as `oloproof run` does.

    `config` is an oloproof.yaml or its folder, by default the one here or in a parent folder. The
    keywords are the command's options. A blocked gate is returned, not raised: see `assert_gate`.
    """
    with _as_config_errors(), Project(_path(config, "config")) as project:
        request = Request(force=force, recheck=recheck, fresh=fresh)
        overrides = Overrides(
            jobs, dataset, variant, retry_errors=retry_errors, replay_only=replay_only
        )
        return _build(
            project, policy, baseline, RunOptions(None, None, request, overrides, stop_early)
        )


def evaluate(
    system: Block,
    dataset: Any,
    evaluators: Sequence[Block] = (),
    policy: PathLike | Mapping[str, Any] | None = None,
    *,
    baseline: str | Result | None = None,
    variant: str | None = None,
    force: bool = False,
    recheck: bool = False,
    fresh: bool = False,
    replay_only: bool = False,
    retry_errors: bool = False,
    stop_early: bool = False,
    jobs: int | None = None,
    **settings: Any,
) -> Result:
    """Run a suite that is given as Python values, and store it under the current folder.

    `system` is a function or a `system` block. `dataset` is a list of cases, a DataFrame, a path or
    a `dataset` block. Each evaluator is a block, or a function whose name is its criterion. Any
    other key of oloproof.yaml may be given as a keyword.
    """
    root = Path.cwd()
    with _as_config_errors(), inline.dataset_block(root, dataset) as cases:
        name, config = inline.config_of(root, system, cases, evaluators, settings)
        with Project(root / name, config) as project:
            request = Request(force=force, recheck=recheck, fresh=fresh)
            overrides = Overrides(
                jobs, None, variant, retry_errors=retry_errors, replay_only=replay_only
            )
            return _build(
                project, policy, baseline, RunOptions(None, None, request, overrides, stop_early)
            )


def load(id: str, config: PathLike | None = None) -> Result:
    """Read a stored run or comparison, and decide it by today's rules. Nothing is called.

    `id` is an id, a unique start or end of one, `latest` or `latest~N`.
    """
    with _as_config_errors(), Project(_path(config, "config")) as project:
        record = project.record(id) if steps_back(id) is None else project.run(id)
        if isinstance(record, Experiment):
            runs = ", ".join(f"{name} is {each}" for name, each in record.runs.items())
            raise UsageError(f"{record.id} is an experiment. Load one of its runs: {runs}.")
        if isinstance(record, Run):
            found = decide_to_show(project, gate_of_run(project, record))
            found = with_first_decision(found, record.release_action)
        else:
            found = reopen(project, record)
        notes = (*found.notes, *staleness_notes(project, found.run))
        return Result(replace(found, notes=notes), project.root)


def assert_gate(result: Result) -> None:
    """Raise an AssertionError that says which rules blocked and why, unless the gate allows.

    A result with no policy raises too, because nothing was checked.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line, and not this one.
    if not result:
        raise AssertionError(result.explain())


def _build(
    project: Project,
    policy: PathLike | Mapping[str, Any] | None,
    baseline: str | Result | None,
    options: RunOptions,
) -> Result:
    request, overrides = options.request, options.overrides
    if "oloproof.worker.child.server" in sys.modules:
        raise UsageError(
            "the code under test called oloproof, which would wait for its own build. Put that "
            'call in a function, or under `if __name__ == "__main__":`.'
        )
    if request.force and request.fresh:
        raise UsageError("force replaces what is stored, and fresh does not. Keep one.")
    if overrides.jobs is not None and overrides.jobs not in range(1, 1025):
        raise UsageError("jobs must be a whole number from 1 to 1024.")
    if not isinstance(baseline, str | Result | None):
        raise UsageError("baseline must be an earlier result, a run's id, 'latest' or 'git:REF'.")
    path: Path | None
    if isinstance(policy, Mapping):
        path = inline.policy_file(project.folder, policy)
    elif (path := _path(policy, "policy")) is not None and not path.is_file():
        raise UsageError(f"there is no policy file {path}.")
    name = baseline.id if isinstance(baseline, Result) else baseline
    order = process.Order(
        project.config, project.inline, options._replace(policy=path, baseline=name)
    )
    return Result(process.build(order), project.root)


def _path(given: object, name: str) -> Path | None:
    if not isinstance(given, str | os.PathLike | None):
        raise UsageError(f"{name} must be a path, not {type(given).__name__}.")
    return None if given is None else Path(given)


@contextmanager
def _as_config_errors() -> Iterator[None]:
    """Callers catch one kind of error for all bad input, and see none of oloproof's own frames."""
    try:
        yield
    except ConfigError as error:
        raise ConfigError(*map(inline.as_the_caller_wrote_it, error.problems)) from None
    except UsageError as error:
        raise ConfigError(Problem("", 0, str(error))) from None
