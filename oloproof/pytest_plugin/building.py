"""Builds a suite once for a pytest session, however many xdist workers have its tests."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from oloproof import api
from oloproof.core.canonical import digest
from oloproof.core.posix import exclusive
from oloproof.errors import OloproofError
from oloproof.jobs.suites import baseline_for
from oloproof.store.folder import Folder


class Outcome(NamedTuple):
    """All that the tests need of a build. It is plain data, so that workers can share it."""

    verdicts: dict[str, tuple[str, str]]  # By rule: pass, fail or xfail, and a message.
    error: str = ""  # Set if every test must fail.
    undecided: str = ""  # Why a rule may have no verdict.


def built_once(config: Path, baseline: str | None, session: str | None) -> Outcome:
    """`session` is xdist's id for this pytest run. The first worker builds, and the rest wait."""
    if session is None:
        return _build(config, baseline)
    (folder := Folder(config.parent)).create()
    name = f"pytest-{digest(config.name)[:8]}"
    folder.write(f"{name}.lock", b"")
    with exclusive(folder.path / f"{name}.lock", lambda: None):
        with suppress(OSError, ValueError):
            stored_for, stored = json.loads((folder.path / f"{name}.json").read_bytes())
            if stored_for == session:
                return Outcome(*stored)
        outcome = _build(config, baseline)
        folder.write(f"{name}.json", json.dumps([session, outcome]).encode())
    return outcome


def _build(config: Path, baseline: str | None) -> Outcome:
    try:
        baseline, note = baseline_for(config, baseline)
        result = api.run(config, baseline=baseline)
    except OloproofError as error:
        return Outcome({}, str(error))
    if result.exit_code and not any(each.action == "BLOCK" for each in result.decisions):
        return Outcome({}, result.explain())
    if baseline is not None and not any(each.compares for each in result.decisions):
        why = "--oloproof-baseline was given, but no rule compares. Add one to compare.yaml."
        return Outcome({}, why)
    verdicts: dict[str, tuple[str, str]] = {}
    # release.yaml and compare.yaml may each have a rule of one id, and the worse one stands.
    for each in sorted(result.decisions, key=lambda d: (d.action == "BLOCK", d.state != "PASS")):
        if each.action == "BLOCK":
            verdicts[each.id] = ("fail", result.explain(each.id))
        elif each.state != "PASS":
            verdicts[each.id] = ("xfail", f"{each.state}, which does not block. {each.message}")
        else:
            verdicts[each.id] = ("pass", "")
    lacks = "has no release.yaml" if result.action is None else "needs --oloproof-baseline"
    return Outcome(verdicts, undecided=note or f"It {lacks}, so nothing was decided.")
