"""A live experiment and its results, as the API gives them."""

from typing import Any

from oloproof.core.live import Kind, Phase
from oloproof.core.runs import timestamp
from oloproof.core.values import count
from oloproof.live.tally import Arm
from oloproof.live.verdicts import quality_interval
from oloproof.serve import floopy
from oloproof.serve.registry import Live, Registry
from oloproof.stats.interval import mean_of

Document = dict[str, Any]
_AS_STORED = ("id", "type", "status", "name", "description", "traffic_pct")
_TIMES = ("created_at", "started_at", "ended_at")


def experiment_document(live: Live, registry: Registry) -> Document:
    record = live.record
    return {
        **{name: getattr(record, name) for name in (*_AS_STORED, *_TIMES)},
        "baseline": record.baseline._asdict(),
        "candidate": record.candidate._asdict(),
        "summary": _summary(live, registry),
        **floopy.experiment_keys(record, live.rolled_back_at),
    }


def _summary(live: Live, registry: Registry) -> Document:
    record, sentences, ready = live.record, [], False
    if record.regression:
        sentences.append(f"A regression: {record.regression}.")
    is_watched = (record.type, record.status) == (Kind.CANARY, Phase.ACTIVE)
    if unguarded := registry.unguarded(live) if is_watched else "":
        sentences.append(unguarded)
        sentences += _failures("candidate", live.tally.candidate)
    if record.type == Kind.SHADOW and record.started_at:
        ready = not (lack := registry.lacking(live))
        good = "It validates its pair." if record.ended_at else "Complete it to validate its pair."
        waiting = 0 if record.status == Phase.ROLLED_BACK else live.judging
        yet = " yet" if waiting or not record.ended_at else ""
        sentences.append(good if ready else f"It does not validate its pair{yet}: {lack}.")
        if not ready:
            sentences += _failures("baseline", live.tally.baseline)
        if waiting and record.ended_at:
            sentences.append(f"The judge has {count(waiting, 'request')} left to score.")
        if registry.judge_failure and not record.ended_at:
            sentences.append(f"The judge is down: {registry.judge_failure}.")
    return {
        "baseline_samples": live.tally.baseline.samples,
        "candidate_samples": live.tally.candidate.samples,
        "regressed": bool(record.regression),
        "would_validate": ready,
        "validated": ready and record.status == Phase.COMPLETED,
        "guarded": is_watched and not unguarded,
        "text": " ".join(sentences),
    }


def _failures(side: str, arm: Arm) -> list[str]:
    failed = f"The {side} has failed {arm.errors:,} of {count(arm.samples, 'request')}."
    return [failed] if arm.errors else []


def state_document(live: Live, registry: Registry) -> Document:
    """All that the experiment's page shows, taken at one moment so that the figures agree."""
    margin = registry.constraints.max_regression
    return {
        "experiment": experiment_document(live, registry),
        "results": results_document(live, margin),
        "margin": 100 * margin,
    }


def results_document(live: Live, margin: float) -> Document:
    record, tally = live.record, live.tally
    old, new = _arm(tally.baseline), _arm(tally.candidate)
    estimate, lower, upper, method = quality_interval(record.type, tally)
    interval, better = None, None
    if estimate is not None and lower is not None and upper is not None:
        interval = {"lower": 100 * lower, "upper": 100 * upper, "method": method}
        if lower > 0 or upper < 0:
            better = "candidate" if lower > 0 else "baseline"
        elif -margin < lower and upper < margin:
            better = "neither"
    cost = _change(old, new, "avg_cost_micro_usd")
    units = [tally.baseline.unit_qualities, tally.candidate.unit_qualities, tally.pairs]
    results = {
        "experiment_id": record.id,
        "computed_at": timestamp(),
        "baseline": old,
        "candidate": new,
        "delta": {
            "cost_pct": 100 * cost / base
            if cost is not None and (base := old["avg_cost_micro_usd"])
            else None,
            "quality": None if estimate is None else round(100 * estimate, 6) + 0.0,
            "latency_ms": _change(old, new, "p50_latency_ms"),
            "quality_interval": interval,
        },
        "better": better,
        "units": sum(each.seen.total() for each in units),
        "missing": sum(each.missing for each in units),
        "awaited": tally.baseline.awaited + tally.candidate.awaited,
        "lost": live.lost,
        "judging": live.judging,
        "dropped": tally.dropped,
        "unjudged": tally.unjudged,
    }
    return results | floopy.result_keys(record, results)


def _arm(arm: Arm) -> Document:
    quality, of_units = mean_of(arm.qualities.seen), mean_of(arm.unit_qualities.seen)
    return {
        "samples": arm.samples,
        "judged": arm.qualities.seen.total(),
        "avg_cost_micro_usd": round(1e6 * arm.cost_usd / arm.priced, 6) if arm.priced else None,
        "composite_quality": None if quality is None else round(100 * quality, 6),
        "users": arm.unit_qualities.seen.total(),
        "quality_by_user": None if of_units is None else round(100 * of_units, 6),
        "p50_latency_ms": arm.latencies.median(),
        "avg_latency_ms": mean_of(arm.latencies.seen),
        "error_rate": arm.errors / arm.samples if arm.samples else None,
    }


def _change(old: Document, new: Document, name: str) -> float | None:
    return None if old[name] is None or new[name] is None else round(new[name] - old[name], 6)
