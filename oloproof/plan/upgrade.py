"""Reuses results that were stored in format 1, whose keys lacked some of today's parts.

Such a result is found under its old key. When it is first reused, it is stamped: it moves to
today's key, and so takes the present value of each part that it lacked.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from oloproof.core.canonical import compact, digest_bytes, order_of
from oloproof.core.records import Prefix, Read, Result
from oloproof.core.runs import SYSTEM
from oloproof.errors import ConfigError
from oloproof.plan.declared import Declared
from oloproof.plan.keys import key_of, own_parts, without_order
from oloproof.plan.old_logs import as_in_format_1
from oloproof.plan.targets import Target
from oloproof.store.database import token
from oloproof.store.results import Stamp
from oloproof.systems import load_system
from oloproof.systems.base import CREDENTIALS, KEY_ORDER
from oloproof.systems.command import CommandSystem

if TYPE_CHECKING:
    from oloproof.plan.plan import Plan


class Upgrade:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._system = plan.suite.system

    def stamp(self, targets: Sequence[Target]) -> bool:
        """Move each target's old result, if it is fresh, to today's key. False if none moved."""
        results = self._plan.evidence.results
        by_key = {key: target for target in targets if (key := self._old_key(target))}
        stamps = []
        for key, found in results.find([*by_key]).items():
            target = by_key[key]
            traces = self._plan.traces[target.step.name]
            old = (r for r in found if r.format == 1 and traces.verifies(r.prefix))
            if result := next(old, None):
                stamps.append(self._stamp(target, result))
        results.stamp(stamps)
        return bool(stamps)

    def _old_key(self, target: Target) -> str | None:
        identity = self._old_identity if target.step.name == SYSTEM else target.step.identity
        if target.origin is None or identity is None:
            return None
        parts = own_parts(target.origin.parts)
        return key_of(identity, {n: p if n == "id" else without_order(p) for n, p in parts.items()})

    def _stamp(self, target: Target, result: Result) -> Stamp:
        assert target.origin is not None
        if result.prefix is not None:
            self._plan.traces[target.step.name].stamp(result.prefix.trace)
        if target.step.name != SYSTEM:
            return Stamp(target.origin, result, None)
        payload = self._plan.evidence.results.payload(result.id)
        result = result._replace(
            prefix=result.prefix or self._program_log,
            output_digest=result.output_digest + order_of(payload.output),
            artifacts_digest=result.artifacts_digest + order_of(payload.artifacts or None),
        )
        if not payload.masked:
            return Stamp(target.origin, result, None)
        checksums = self._system.workspace.secrets.checksums(compact(payload[:2]))
        return Stamp(target.origin, result, payload._replace(checksums=checksums))

    @cached_property
    def _program_log(self) -> Prefix | None:
        """A command's results had no log, so they get one that says what is assumed today."""
        if not isinstance(self._system, CommandSystem):
            return None
        entry = Read("program", self._system.program, "")
        prefix = self._plan.traces[SYSTEM].record(Prefix(token(), 0), [entry])
        self._plan.evidence.results.commit()
        return prefix

    @cached_property
    def _old_identity(self) -> str | None:
        """None if no old result of this system can be trusted."""
        system, is_program = self._system, isinstance(self._system, CommandSystem)
        if system.fingerprint or (is_program and not self._plan.declared.narrows):
            return None
        if self._variants_differ_in_credentials_alone():
            return None
        workspace = as_in_format_1(system.workspace)
        try:
            old = load_system(system.section, workspace)
        except ConfigError:
            return None
        old.user = system.user
        variables = old.variables()
        if is_program:
            variables += [
                n for n in workspace.dotenv_variables() if not workspace.secrets.covers(n)
            ]
        declared = Declared(workspace, old.declared_inputs(), variables, old.named_files())
        parts = workspace.secrets.mask(old.identity() | declared.parts)
        kept = {name: parts[name] for name in sorted(parts) if name not in (KEY_ORDER, CREDENTIALS)}
        return digest_bytes(compact(kept).encode())

    def _variants_differ_in_credentials_alone(self) -> bool:
        """Such variants shared one call, and nothing says whose answer it was."""
        ours = self._system.identity()
        others = (variant.identity() for variant in self._plan.suite.variants.values())
        return any({n for n, _ in ours.items() ^ each.items()} == {CREDENTIALS} for each in others)
