"""Backoff and pacing, on a clock that jumps."""

import time
from email.utils import formatdate
from itertools import pairwise

import pytest
import trio
from trio.testing import MockClock

from oloproof.core.records import Failure, Outcome, Usage
from oloproof.providers.refusals import refusal
from oloproof.providers.retry import Pacer, Retrier


def simulate(answer, cases=1, concurrency=1):
    """The outcomes, and for each attempt when it began and how many were then in flight."""
    outcomes, attempts, active = [], [], []

    async def attempt():
        active.append(1)
        attempts.append((trio.current_time(), len(active)))
        outcome = answer(len(attempts))
        await trio.sleep(0.01)
        active.pop()
        return outcome

    async def main():
        retrier, queue = Retrier(Pacer(concurrency)), iter(range(cases))

        async def work():
            for _ in queue:
                outcomes.append(await retrier.call(attempt))

        async with trio.open_nursery() as nursery:
            for _ in range(concurrency):
                nursery.start_soon(work)

    trio.run(main, clock=MockClock(autojump_threshold=0))
    return outcomes, attempts


def refused(status, text="", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Outcome(failure=refusal("provider", "host", status, headers, text))


@pytest.mark.parametrize("status", [408, 500, 503, 529])
def test_four_attempts_with_growing_waits(status):
    _, attempts = simulate(lambda _: refused(status))
    waits = [later[0] - earlier[0] for earlier, later in pairwise(attempts)]
    assert len(waits) == 3
    assert all(
        least <= wait <= 2 * least + 0.02 for least, wait in zip((0.25, 0.5, 1), waits, strict=True)
    )


@pytest.mark.parametrize("form", ["seconds", "milliseconds", "date"])
def test_never_sooner_than_asked(form):
    headers = {
        "seconds": {"retry_after": "30"},
        "milliseconds": {"retry_after_ms": "30000", "retry_after": "1"},
        "date": {"retry_after": formatdate(time.time() + 32, usegmt=True)},
    }[form]
    [outcome], attempts = simulate(lambda n: refused(429, **headers) if n == 1 else Outcome("ok"))
    assert outcome.value == "ok"
    assert 30 <= attempts[1][0] < 33


def test_a_wait_of_over_two_minutes_ends_the_attempts():
    outcomes, attempts = simulate(lambda _: refused(429, retry_after="600"), cases=5)
    assert len(attempts) == 1
    assert "600 s" in outcomes[-1].failure.hint


def test_a_429_pauses_and_narrows_the_whole_pool_which_then_recovers():
    _, attempts = simulate(lambda n: refused(429, retry_after="5") if n <= 8 else Outcome(), 200, 8)
    assert min(at for at, _ in attempts[8:]) >= 5
    assert max(width for _, width in attempts[8:14]) == 4
    assert max(width for _, width in attempts[-40:]) == 8


@pytest.mark.parametrize(
    "outcome",
    [
        refused(401),
        refused(402),
        refused(403, '{"error": {"message": "This API key may not use that model."}}'),
        refused(429, '{"error": {"code": "insufficient_quota"}}'),
        refused(429, '{"error": {"code": "project_spend_limit_exceeded"}}'),
        refused(400, '{"error": {"details": {"error_code": "enforced_spend_limit_reached"}}}'),
    ],
)
def test_a_bad_key_or_a_spent_quota_stops_at_once(outcome):
    outcomes, attempts = simulate(lambda _: outcome, cases=100, concurrency=4)
    assert len(attempts) == 4
    assert {each.failure.cause for each in outcomes} == {outcome.failure.cause}


def test_a_rate_limit_is_no_spent_quota_and_a_400_is_one_cases_own():
    assert refused(429, '{"error": {"code": "rate_limit_exceeded"}}').failure.retryable
    assert len(simulate(lambda _: refused(400), cases=50)[1]) == 50


def test_a_service_that_is_down_is_given_up_on_in_seconds():
    outcomes, attempts = simulate(lambda _: refused(503), cases=1000, concurrency=8)
    assert len(outcomes) == 1000
    assert len(attempts) < 100
    assert attempts[-1][0] < 10


def test_a_few_cases_that_always_fail_do_not_stop_the_rest():
    outcomes, _ = simulate(lambda n: refused(500) if n <= 17 else Outcome(), cases=20)
    assert [outcome.failure is None for outcome in outcomes] == [False] * 8 + [True] * 12


def test_what_a_failed_attempt_used_is_counted():
    paid = (Usage("m", 1, 1),)
    failed = Outcome(failure=Failure("busy", retryable=True), usage=paid)
    [outcome], _ = simulate(lambda n: failed if n == 1 else Outcome(usage=paid))
    assert outcome.usage == paid * 2
