"""An experiment's table and alerts, as text that any view can lay out."""

from collections.abc import Iterator
from html import escape
from typing import Any

from oloproof.core.experiments import OVERALL, Alert
from oloproof.core.metrics import Metric, MetricKind
from oloproof.core.values import count
from oloproof.errors import Exit
from oloproof.experiments.ranking import FACTS, FLOOR, Entry, Ranking
from oloproof.report import figures, sentences
from oloproof.report.rows import Grid
from oloproof.report.screen import Screen, one_line

SCORE = Metric("", MetricKind.MEAN, 0, 100)


def headline(ranking: Ranking) -> str:
    leader, alike = ranking.entries[0], [e.variant for e in ranking.entries if e.like_the_leader]
    if not ranking.finished:
        return "Not finished, so nothing is ranked"
    if not ranking.scored:
        return "No leader: nothing that has a weight was scored"
    if ranking.could_lead:
        return (
            f"No leader: {sentences.listed(ranking.could_lead)} could lead, but for missing scores"
        )
    if leader.below_floor:
        return f"No winner: every variant is under {FLOOR} in a judged dimension"
    if ranking.leader is None:
        return "No leader: every variant scored 0"
    if alike:
        return f"{leader.variant} leads, but {sentences.listed(alike)} cannot be told from it"
    return (
        f"{leader.variant} leads, clear of the rest"
        if ranking.entries[1:]
        else f"{leader.variant} leads"
    )


def in_order(ranking: Ranking, column: str | None) -> list[tuple[int, Entry]]:
    """Each entry with its rank, the best in `column` first."""
    ranked = list(enumerate(ranking.entries, 1))
    if column == "variant":
        return sorted(ranked, key=lambda pair: pair[1].variant)
    if column is None:
        return ranked
    sign = 1 if column in FACTS else -1
    return sorted(
        ranked, key=lambda p: (p[1].figure(column) is None, sign * (p[1].figure(column) or 0))
    )


def ranking_grid(ranking: Ranking, sort: str | None = None) -> Grid:
    experiment, columns = ranking.experiment, [OVERALL, *ranking.columns]
    headers = [column + ("*" if column in ranking.unvalidated else "") for column in columns]
    rows = []
    for number, entry in in_order(ranking, sort):
        cost, change = entry.figure("cost"), entry.against_baseline
        unknown = f"{entry.spend.tokens:,} tokens" if entry.spend.tokens else "unknown"
        rows.append(
            [
                str(number),
                one_line(entry.variant),
                *("unavailable" if (s := entry.scores[c]) is None else f"{s:.1f}" for c in columns),
                unknown if cost is None else figures.dollars(cost),
                "" if entry.latency_ms is None else f"{entry.latency_ms:,.0f} ms",
                str(entry.errors),
                figures.difference(SCORE, change)
                if change
                else ("baseline" if entry.variant == experiment.baseline else ""),
            ]
        )
    return Grid(
        [
            "#",
            "variant",
            *headers,
            "cost",
            "p50 latency",
            "errors",
            f"against {one_line(experiment.baseline)}",
        ],
        rows,
    )


def weights_line(ranking: Ranking) -> str:
    preset, weights = ranking.experiment.weighting
    shares = ", ".join(
        f"{name} {weight / sum(weights.values()):.0%}" for name, weight in weights.items()
    )
    return f"Weights{f' ({preset})' if preset else ''}: {shares}"


def ranking_notes(ranking: Ranking) -> Iterator[str]:
    first = ranking.entries[0].run
    yield weights_line(ranking)
    if ranking.unvalidated:
        how = " and ".join(
            f"`oloproof review {first.id} --criterion {c}`" for c in ranking.to_label
        )
        yield f"* Depends on a model that people have not validated. Label a sample with {how}."
    if barred := [entry.variant for entry in ranking.entries if entry.below_floor]:
        yield (
            f"Under {FLOOR} in a judged dimension, and so unable to win: "
            f"{sentences.listed(barred)}."
        )
    if any(entry.errors for entry in ranking.entries):
        yield "A case in error scores 0."
    yield from ranking.notes
    for entry in ranking.entries:
        yield from (
            f"{one_line(entry.variant)}, {sentences.error_line(g)}" for g in entry.run.errors[:3]
        )
    yield from dict.fromkeys(warning for entry in ranking.entries for warning in entry.run.warnings)


def alert_line(alert: Alert, baseline: str) -> str:
    chance = "p < 0.0001" if alert.p_value < 0.0001 else f"p = {alert.p_value:.2g}"
    return one_line(
        f"{alert.variant}: {alert.column} is {alert.drop:.1f} points below {baseline} ({chance})"
    )


def alerts_line(ranking: Ranking) -> str:
    experiment, code = ranking.experiment, ranking.exit_code
    if not ranking.finished:
        stopped = [sentences.unfinished(e.run) for e in ranking.entries if not e.run.complete]
        why = stopped[0] if stopped else "It was cut off before it looked for regressions."
        return f"{why} (exit {code})"
    if code == Exit.UNFINISHED:
        gap = count(ranking.errors, "error") if ranking.errors else "nothing scored"
        return f"No alert, but with {gap} a regression cannot be ruled out (exit {code})"
    if experiment.min_drop is None:
        return f"No alerts were asked for (exit {code})"
    found = (
        count(len(experiment.alerts), "regression alert") if experiment.alerts else "No regression"
    )
    return f"{found} against {one_line(experiment.baseline)} (exit {code})"


def show_ranking(screen: Screen, ranking: Ranking, sort: str | None = None) -> None:
    experiment, runs = ranking.experiment, [entry.run for entry in ranking.entries]
    screen.line(f"Experiment {experiment.id}", "bold")
    screen.line(
        one_line(
            f"{runs[0].project} · {count(len(runs), 'variant')} · {count(runs[0].cases, 'case')}"
        ),
        "dim",
    )
    if ranking.finished:
        screen.wide_table(*ranking_grid(ranking, sort), repeated=2)
        for note in ranking_notes(ranking):
            screen.line(note)
    total = sentences.together(runs)
    for line in (sentences.cache_line(total), *sentences.spend_lines(total)):
        screen.line(line)
    screen.line(one_line(headline(ranking)) + ".", "bold")
    screen.line(alerts_line(ranking), "bold red" if ranking.exit_code else "bold green")
    for alert in experiment.alerts:
        screen.line(f"Alert: {alert_line(alert, experiment.baseline)}", "red", 2)
    if experiment.webhook:
        screen.line(
            f"Webhook: {experiment.webhook}.", "" if experiment.webhook == "posted" else "yellow"
        )
    more = f"Next: `oloproof report {experiment.id} --html report.html` makes a page to share."
    screen.line(
        more if ranking.finished else "Run again to go on from here: all that finished is kept."
    )


def for_slack(text: str) -> str:
    """Slack reads <…> as a link or a mention."""
    return escape(text, quote=False)


def webhook_body(ranking: Ranking) -> dict[str, Any]:
    experiment = ranking.experiment
    lines = [
        f"{ranking.entries[0].run.project}: {alerts_line(ranking).rpartition(' (')[0]} in "
        f"{experiment.id}"
    ]
    lines += [f"• {alert_line(alert, experiment.baseline)}" for alert in experiment.alerts]
    alerts = [alert._asdict() for alert in experiment.alerts]
    return {
        "text": for_slack("\n".join(lines)),
        "experiment_id": experiment.id,
        "baseline": experiment.baseline,
        "alerts": alerts,
    }


def ranking_document(ranking: Ranking, sort: str | None = None) -> dict[str, Any]:
    experiment = ranking.experiment
    return {
        "experiment_id": experiment.id,
        "exit_code": ranking.exit_code,
        "completeness": "COMPLETE" if ranking.finished else "PARTIAL",
        "baseline": experiment.baseline,
        **experiment.weighting._asdict(),
        "unvalidated": ranking.unvalidated,
        "variants": [
            {
                "rank": number,
                "variant": entry.variant,
                "run_id": entry.run.id,
                "scores": entry.scores,
                "cost_usd": entry.figure("cost"),
                "tokens": entry.spend.tokens or None,
                "p50_latency_ms": entry.latency_ms,
                "errors": entry.errors,
                "against_baseline": entry.against_baseline and entry.against_baseline._asdict(),
                "like_the_leader": entry.like_the_leader,
                "can_win": not entry.below_floor,
            }
            for number, entry in (in_order(ranking, sort) if ranking.finished else ())
        ],
        "alerts": [alert._asdict() for alert in experiment.alerts],
        "webhook": experiment.webhook or None,
        "notes": ranking.notes,
    }
