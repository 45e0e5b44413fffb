"""Keeps the credentials that were typed into a promptfoo config out of the new files."""

import re
from typing import Any

from oloproof.promptfoo.nodes import Node, Omissions
from oloproof.promptfoo.templates import with_variables

_SECRET_NAME = r"[\w-]*(?:authorization|key|token|secret|password|cookie)"
_IN_TEXT = re.compile(
    rf"(?i)([?&]({_SECRET_NAME})=|\"({_SECRET_NAME})\"\s*:\s*\"|://[^/:@\s]*:(?=[^/@\s]*@))"
    r"[^&\"@\s${]+"
)


def without_secrets(node: Node, omissions: Omissions, name: str = "") -> Any:
    """The same value, with a variable in place of each credential."""

    def variable(key: str) -> str:
        chosen = re.sub(r"\W", "_", key).upper()
        omissions.add(node, f"a credential is not copied. Set it in the variable {chosen}")
        return f"${{{chosen}}}"

    if isinstance(node.value, dict):
        return {key: without_secrets(node[key], omissions, key) for key in node.value}
    if isinstance(node.value, list):
        return [without_secrets(each, omissions, name) for each in node.each()]
    if not isinstance(node.value, str):
        return node.value
    text = with_variables(node.value)
    if re.fullmatch(f"(?i){_SECRET_NAME}", name) and text and "${" not in text and "{{" not in text:
        scheme = re.match(r"(?i)(bearer|basic) ", text)
        return f"{scheme[0]}{variable('API_TOKEN')}" if scheme else variable(name)
    return _IN_TEXT.sub(lambda m: m[1] + variable(m[2] or m[3] or "API_PASSWORD"), text)
