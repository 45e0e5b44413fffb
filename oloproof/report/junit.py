"""An assessment as JUnit XML. Each rule is a test, and it fails just when it blocks the gate."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from oloproof.core.rules import State
from oloproof.errors import Exit
from oloproof.experiments.ranking import Ranking
from oloproof.policy.assessment import Assessment
from oloproof.policy.decision import Action
from oloproof.report import borrowing, rows, sentences
from oloproof.report import ranking as ranked
from oloproof.report.screen import printable
from oloproof.report.suites import SuiteOutcome, worst_first


def junit(assessment: Assessment) -> str:
    return _document([_suite(assessment, printable(assessment.run.project))])


def suites_junit(outcomes: Sequence[SuiteOutcome]) -> str:
    """A suite that could not be run is one test, in error."""
    elements = []
    for each in worst_first(outcomes):
        name = printable(each.label)
        if each.assessment is not None:
            elements.append(_suite(each.assessment, name))
            continue
        suite = Element("testsuite", name=name)
        case = SubElement(suite, "testcase", classname=name, name="build")
        SubElement(case, "error" if each.exit_code else "skipped", message=printable(each.error))
        elements.append(_counted(suite, []))
    return _document(elements)


def _suite(assessment: Assessment, name: str) -> Element:
    run, decision = assessment.run, assessment.decision
    suite = Element(
        "testsuite", name=name, id=run.id, time=str(run.seconds), timestamp=run.started_at[:19]
    )
    for ruling in decision.rulings if decision else ():
        case = SubElement(
            suite, "testcase", classname=f"{name}.{ruling.rule.metric}", name=ruling.rule.id
        )
        message = f"{ruling.state} ({', '.join(ruling.reasons)})"
        if ruling.state != State.PASS:
            tag = "failure" if ruling.action == Action.BLOCK else "skipped"
            SubElement(case, tag, message=message).text = printable(
                sentences.why(assessment, ruling)
            )
    if not len(suite):
        case = SubElement(suite, "testcase", classname=name, name="build")
        if assessment.exit_code != Exit.OK:
            message = "Some targets are in error." if run.complete else sentences.unfinished(run)
            SubElement(case, "error", message=printable(" ".join([message, *assessment.notes])))
    lines = [rows.gate_line(assessment), *map(" ".join, rows.metrics_grid(assessment).rows)]
    if assessment.comparison is not None:
        for line, under in rows.difference_lines(assessment, assessment.comparison):
            lines += [line, *under]
    if assessment.borrowed:
        lines.append(borrowing.in_one_line(assessment.borrowed))
    lines += map(sentences.error_line, run.errors)
    return _counted(suite, lines)


def ranking_junit(ranking: Ranking) -> str:
    """Each variant is a test, which fails if it raised an alert."""
    experiment, name = ranking.experiment, printable(ranking.entries[0].run.project)
    suite = Element("testsuite", name=name, id=experiment.id, timestamp=experiment.created_at[:19])
    for entry in ranking.entries:
        case = SubElement(suite, "testcase", classname=name, name=printable(entry.variant))
        alerts = [
            ranked.alert_line(a, experiment.baseline)
            for a in experiment.alerts
            if a.variant == entry.variant
        ]
        errors = (
            [*map(sentences.error_line, entry.run.errors)]
            if entry.run.complete
            else [sentences.unfinished(entry.run)]
        )
        if alerts or errors:
            SubElement(
                case,
                "failure" if alerts else "error",
                message=printable("; ".join(alerts or errors)),
            )
    if ranking.exit_code == Exit.UNFINISHED and suite.find("*/error") is None:
        case = SubElement(suite, "testcase", classname=name, name="experiment")
        SubElement(case, "error", message=printable(ranked.alerts_line(ranking)))
    grid = ranked.ranking_grid(ranking)
    table = [grid.headers, *grid.rows] if ranking.finished else []
    return _document([_counted(suite, [ranked.headline(ranking), *map("  ".join, table)])])


def _counted(suite: Element, lines: list[str]) -> Element:
    suite.set("tests", str(len(suite)))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"*/{tag}"))))
    SubElement(suite, "system-out").text = printable("\n".join(lines))
    return suite


def _document(suites: list[Element]) -> str:
    root = Element("testsuites")
    for key in ("tests", "failures", "errors"):
        root.set(key, str(sum(int(suite.attrib[key]) for suite in suites)))
    root.extend(suites)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'
