"""What it means for a pass/fail case to be lost. Rules, listings and reports all ask here."""

from oloproof.policy.observations import Values


def is_lost(before: Values, now: Values, *, missing_before: bool, missing_now: bool) -> bool:
    """Whether a case always passed and no longer does, or its share of passes fell by 0.5 or more.

    `missing_before` and `missing_now` are the verdicts to assume for each side's missing ones.
    """
    passed_before, passed_now = _passes(before, missing_before), _passes(now, missing_now)
    if passed_before == len(before) and passed_now < len(now):
        return True
    # The two shares are compared over a common denominator, so that no rounding decides.
    return 2 * (passed_before * len(now) - passed_now * len(before)) >= len(before) * len(now)


def is_surely_lost(before: Values, now: Values) -> bool:
    """Whether it is lost, whatever the missing verdicts were."""
    return is_lost(before, now, missing_before=False, missing_now=True)


def could_be_lost(before: Values, now: Values) -> bool:
    """Whether some values for the missing verdicts would make it lost."""
    return is_lost(before, now, missing_before=True, missing_now=False)


def _passes(values: Values, missing: bool) -> int:
    return values.count(True) + (values.count(None) if missing else 0)
