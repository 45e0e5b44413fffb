"""`scoring`: the weights that make a variant's overall score."""

from collections.abc import Collection, Iterator, Mapping

from oloproof.config.document import Section
from oloproof.core.experiments import COST, DIMENSIONS, JUDGED, PRESETS, Weighting
from oloproof.errors import UsageError, suggest

_NEED_JUDGE = "Add `judge: {provider: …, model: …}` to `scoring`, or weigh criteria instead."


def load_weighting(
    top: Section,
    criteria: Collection[str],
    preset: str | None = None,
    weights: Mapping[str, float] | None = None,
) -> Weighting:
    """`preset` or `weights` is the choice for this one experiment, and wins over the file."""
    scoring = top.child("scoring")
    judged = "judge" in scoring
    if "preset" in scoring and "weights" in scoring:
        scoring.one_of("preset", "weights")
    if preset is not None and not judged:
        raise UsageError(f"--preset weighs dimensions that a judge scores. {_NEED_JUDGE}")
    if preset is None and (weights is not None or "weights" in scoring):
        written = scoring.child("weights")
        given = written.written if weights is None else weights
        for name, message, hint in weight_mistakes(given, criteria, judged):
            if weights is not None:
                raise UsageError(f"weights: {message}. {hint}")
            raise written.error(name, message, hint)
        return Weighting(None, {name: weight for name, weight in given.items() if weight})
    if "preset" in scoring and not judged:
        raise scoring.error("preset", "a preset weighs dimensions that a judge scores", _NEED_JUDGE)
    if not judged:
        return Weighting(None, dict.fromkeys(criteria, 1))
    name = preset or scoring["preset"] or "balanced"
    return Weighting(name, dict(zip(DIMENSIONS, PRESETS[name], strict=True)))


def weight_mistakes(
    weights: Mapping[str, float], criteria: Collection[str], judged: bool
) -> Iterator[tuple[str | None, str, str]]:
    """Each one's key, message and hint."""
    for name, weight in weights.items():
        if name not in (*DIMENSIONS, *criteria):
            hint = suggest(name, [*criteria, *DIMENSIONS])
            yield name, f"'{name}' is not a dimension or criterion", hint
        elif weight and name in JUDGED and name not in criteria and not judged:
            yield name, f"nothing scores '{name}'", _NEED_JUDGE
    if not any(weight for name, weight in weights.items() if judged or name != COST):
        yield None, "nothing here measures quality", "Give a criterion or a dimension a weight."
