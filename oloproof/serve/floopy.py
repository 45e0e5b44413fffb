"""All that the experiments client of floopy-sdk 1.0.0 needs, beyond the API's own names."""

from typing import Any

from oloproof.core.live import Kind, LiveExperiment, Route

HEADER_PREFIX = "X-Floopy-"
_RULES = {"baseline": "variant_a_routing_rule_id", "candidate": "variant_b_routing_rule_id"}
_WINNERS = {"baseline": "A", "candidate": "B", "neither": "tie"}


def is_its_body(body: dict[str, Any]) -> bool:
    return any(name in body for name in _RULES.values())


def as_our_body(body: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": Kind.CANARY,
        "name": body.get("name"),
        "description": body.get("description"),
        "traffic_pct": body.get("split_percentage", 50),
        **{side: Route.named(body[name])._asdict() for side, name in _RULES.items()},
    }


def experiment_keys(experiment: LiveExperiment, rolled_back_at: str | None) -> dict[str, Any]:
    return {
        **{name: str(getattr(experiment, side)) for side, name in _RULES.items()},
        "split_percentage": experiment.traffic_pct,
        "rolled_back_at": rolled_back_at,
    }


def result_keys(experiment: LiveExperiment, results: dict[str, Any]) -> dict[str, Any]:
    def variant(side: str) -> dict[str, Any]:
        arm = results[side]
        return {
            "routing_rule_id": str(getattr(experiment, side)),
            "sample_size": arm["samples"],
            "success_rate": None if arm["error_rate"] is None else 1 - arm["error_rate"],
            "average_latency_ms": arm["avg_latency_ms"],
            "average_cost_micro_usd": arm["avg_cost_micro_usd"],
        }

    return {
        "winner": _WINNERS.get(results["better"]),
        "variant_a": variant("baseline"),
        "variant_b": variant("candidate"),
    }
