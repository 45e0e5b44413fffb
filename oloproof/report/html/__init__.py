"""One offline page. Its data is JSON, and its script only ever sets text.

The dashboard shows a record with the same markup, style and script.
"""

from base64 import b64encode
from hashlib import sha256
from html import escape
from pathlib import Path
from typing import Any

from oloproof.core.canonical import compact
from oloproof.experiments.ranking import Ranking
from oloproof.policy.assessment import Assessment
from oloproof.report.html.cases import cases_data
from oloproof.report.html.groups import groups_data
from oloproof.report.html.sides import Sides
from oloproof.report.html.summary import of_assessment, of_ranking
from oloproof.report.screen import one_line

FOLDER = Path(__file__).parent
_SCRIPTS = ("address", "plot", "tables", "words", "case", "filters", "page")


def page_data(result: Assessment | Ranking, sides: Sides) -> dict[str, Any]:
    if isinstance(result, Ranking):
        return of_ranking(result) | cases_data(sides, result.experiment.id) | {"groups": {}}
    cases = cases_data(sides, (result.comparison or result.run).id)
    own = [*sides.runs].index(sides.tested[0])
    places = {row[0]: place for place, row in enumerate(cases["cases"]) if row[1][own] is not None}
    return of_assessment(result) | cases | {"groups": groups_data(result, sides.evidence, places)}


def record_script() -> str:
    """All that draws a record, but for widgets.js, which the dashboard's other pages share."""
    return "".join(part(f"{name}.js") for name in _SCRIPTS)


def page(data: dict[str, Any]) -> str:
    style, script = part("page.css"), part("widgets.js") + record_script()
    return part("page.html").format(
        policy=content_policy(style, script),
        title=escape(one_line(f"{data['headline']} · {data['project']}")),
        record=part("record.html"),
        style=style,
        script=script,
        data=in_script(compact(data)),
    )


def part(name: str, folder: Path = FOLDER) -> str:
    return (folder / name).read_text(encoding="utf-8")


def in_script(json: str) -> str:
    return json.replace("<", "\\u003c")


def content_policy(style: str, *scripts: str) -> str:
    """Allows these very texts, and nothing from anywhere else."""
    first, *rest = (
        f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
        for text in (style, *scripts)
    )
    return f"default-src 'none'; img-src data:; style-src {first}; script-src {' '.join(rest)}"
