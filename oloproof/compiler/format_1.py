"""Works out the identity that a system had in a store of format 1."""

from collections.abc import Iterable

from oloproof.compiler.inputs import declared_inputs
from oloproof.core.canonical import compact, digest_bytes
from oloproof.core.identity import KEY_ORDER
from oloproof.errors import ConfigError
from oloproof.plan.declared import Declared
from oloproof.plan.old_logs import as_in_format_1
from oloproof.systems import load_system
from oloproof.systems.base import CREDENTIALS, System


def old_identity(system: System, variants: Iterable[System]) -> str | None:
    """The system's identity in format 1, or None if none of its old results can be trusted."""
    if system.fingerprint or system.prepare or _shared_a_call(system, variants):
        return None
    if system.command and not Declared(system.workspace, declared_inputs(system)).narrows:
        return None
    workspace = as_in_format_1(system.workspace)
    try:
        old = load_system(system.section, workspace)
    except ConfigError:
        return None
    old.user = system.user
    inputs = declared_inputs(old)
    if system.command:
        plain = (
            name for name in workspace.dotenv_variables() if not workspace.secrets.covers(name)
        )
        inputs = inputs._replace(variables=(*inputs.variables, *plain))
    parts = workspace.secrets.mask(old.identity() | Declared(workspace, inputs).parts)
    kept = {name: parts[name] for name in sorted(parts) if name not in (KEY_ORDER, CREDENTIALS)}
    return digest_bytes(compact(kept).encode())


def _shared_a_call(system: System, variants: Iterable[System]) -> bool:
    """Whether two variants shared results in format 1.

    Those that differ only in credentials did.
    """
    ours = system.identity()
    others = (variant.identity() for variant in variants)
    return any({n for n, _ in ours.items() ^ each.items()} == {CREDENTIALS} for each in others)
