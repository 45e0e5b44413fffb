"""`scoring`: the weights that make a variant's overall score."""

from collections.abc import Collection

from oloproof.config.document import Section
from oloproof.core.experiments import COST, DIMENSIONS, JUDGED, PRESETS, Weighting
from oloproof.errors import UsageError, suggest


def load_weighting(top: Section, criteria: Collection[str], preset: str | None = None) -> Weighting:
    """`preset` is the flag, which wins over the file."""
    scoring = top.child("scoring")
    judged, weights = "judge" in scoring, scoring.child("weights")
    need_judge = "Add `judge: {provider: …, model: …}` to `scoring`, or weigh criteria instead."
    if "preset" in scoring and "weights" in scoring:
        scoring.one_of("preset", "weights")
    if preset is not None and not judged:
        raise UsageError(f"--preset weighs dimensions that a judge scores. {need_judge}")
    if preset is None and "weights" in scoring:
        for name, weight in weights.written.items():
            if name not in (*DIMENSIONS, *criteria):
                raise weights.error(
                    name,
                    f"'{name}' is no dimension or criterion",
                    suggest(name, [*criteria, *DIMENSIONS]),
                )
            if weight and name in JUDGED and name not in criteria and not judged:
                raise weights.error(name, f"nothing scores '{name}'", need_judge)
        used = {name: weight for name, weight in weights.written.items() if weight}
        if not set(used) - ({COST} if not judged else set()):
            raise scoring.error(
                "weights",
                "nothing here measures quality",
                "Give a criterion or a dimension a weight.",
            )
        return Weighting(None, used)
    if "preset" in scoring and not judged:
        raise scoring.error("preset", "a preset weighs dimensions that a judge scores", need_judge)
    if not judged:
        return Weighting(None, dict.fromkeys(criteria, 1))
    name = preset or scoring["preset"] or "balanced"
    return Weighting(name, dict(zip(DIMENSIONS, PRESETS[name], strict=True)))
