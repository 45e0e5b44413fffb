"""One offline page. Its data is JSON, and its script only ever sets text."""

import json
from base64 import b64encode
from hashlib import sha256
from html import escape
from pathlib import Path
from typing import Any

from oloproof.report.screen import one_line


def page(data: dict[str, Any]) -> str:
    shell, style, script = (
        Path(__file__).with_name(f"page.{kind}").read_text(encoding="utf-8")
        for kind in ("html", "css", "js")
    )
    hashes = [
        f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'" for text in (style, script)
    ]
    return shell.format(
        policy="default-src 'none'; img-src data:; style-src {}; script-src {}".format(*hashes),
        title=escape(one_line(f"{data['headline']} · {data['project']}")),
        style=style,
        script=script,
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )
