"""Canaries and shadows, under traffic."""

import threading
from contextlib import suppress
from itertools import islice

import httpx
import pytest

from tests.support.gateway import UPSTREAM, by_its_name, chunk, scoring
from tests.support.project import wait_until
from tests.support.server import DROP, Status, completion, model

LENIENT = {"require_shadow_before_live": True, "max_regression": {"value": 0.3}}


def held(server, respond, name=None):
    """Calls to that model wait until the event is set."""
    release = threading.Event()

    def waiting(seen):
        if name in (None, seen.body["model"]):
            release.wait(60)
        return respond(seen)

    server.respond = waiting
    return release


def stalling(gateway, first):
    yield first
    while not gateway.models.closing.wait(0.05):
        yield b": still here\n\n"


def validated_shadow(gateway):
    path = gateway.create("shadow")
    gateway.traffic(40)
    gateway.results(path, lambda found: found["units"] == 40)
    assert gateway("POST", f"{path}/complete")["summary"]["validated"]
    return path


def test_a_canary_is_sticky_by_user_and_counts_each_user_once(gateway):
    path = gateway.start().create("canary", traffic_pct=30)
    first, again = ([gateway.answer(user=f"u{n}") for n in range(150)] for _ in range(2))
    assert first == again
    assert 20 <= first.count("new") <= 70
    assert gateway.answer(model="p/other") == "other"
    found = gateway.results(
        path, lambda r: r["baseline"]["judged"] + r["candidate"]["judged"] == 300
    )
    assert (found["candidate"]["samples"], found["units"]) == (2 * first.count("new"), 150)
    assert (found["baseline"]["avg_cost_micro_usd"], found["delta"]["cost_pct"]) == (80, -75)
    assert (found["candidate"]["composite_quality"], found["delta"]["quality"]) == (90, 0)
    assert set(gateway.traffic(80)) == {"old", "new"}
    gateway("POST", f"{path}/rollback")
    assert {gateway.answer(user=f"u{n}") for n in range(40)} == {"old"}


@pytest.mark.parametrize("streamed", [False, True])
def test_the_baseline_answers_for_a_candidate_that_fails_or_is_silent(gateway, streamed):
    path = gateway.start(fallback_after_s=0.3).create("canary", traffic_pct=100)
    replies = [
        lambda: Status(500),
        lambda: DROP,
        lambda: {"error": "no"},
        lambda: (event for event in [b": thinking\n\n", {"error": {"message": "no"}}]),
        lambda: gateway.models.closing.wait(60) and DROP,
        lambda: stalling(gateway, chunk("", role="assistant")),
    ]
    for reply in replies:
        gateway.models.respond = lambda s, r=reply: (
            r() if s.body["model"] == "new" else by_its_name(s)
        )
        got = gateway.chat(stream=streamed)
        assert (got.status_code, got.headers["x-oloproof-model"]) == (200, "p/old")
        assert '"old"' in got.text and "error" not in got.text
    found = gateway.results(path, lambda found: found["candidate"]["judged"] == 6)
    assert (found["candidate"]["error_rate"], found["candidate"]["composite_quality"]) == (1, 0)
    assert found["baseline"]["samples"] == 0


def test_a_streams_cost_is_known_though_the_client_did_not_ask_for_usage(gateway):
    path = gateway.start().create("canary", traffic_pct=100)
    assert "usage" not in gateway.chat(stream=True).text
    assert "usage" in gateway.chat(stream=True, stream_options={"include_usage": True}).text
    gateway.models.respond = lambda seen: (event for event in (chunk("ne"), DROP))
    assert "error" in gateway.chat(stream=True).text
    found = gateway.results(path, lambda found: found["candidate"]["judged"] == 3)["candidate"]
    assert (found["avg_cost_micro_usd"], found["error_rate"]) == (20, pytest.approx(1 / 3))
    assert [seen.tag("case")["output"] for seen in gateway.judge.seen] == ["new", "new"]


@pytest.mark.parametrize(("candidate", "metric"), [("bad", "quality"), ("dead", "error rate")])
def test_a_bad_canary_is_rolled_back_audited_and_alerted(gateway, serve, candidate, metric):
    hook = serve(lambda seen: hook.closing.wait(60) and DROP)
    gateway.project.env["HOOK"] = hook.url
    gateway.project.config(alerts={"webhook_env": "HOOK"})
    if candidate == "dead":
        gateway.project.config(scoring=None)
    path = gateway.start().create("canary", candidate, name="<!here>")
    wait_until(lambda: gateway.traffic(20) and gateway("GET", path)["status"] == "rolled_back")
    assert set(gateway.traffic(30)) == {"old"}
    [alert], entry = gateway("GET", "alerts")["items"], gateway("GET", "audit")["items"][0]
    assert alert["rolled_back"] and f"{metric} is" in alert["text"]
    assert (entry["action"], entry["actor"]) == ("experiment.rollback", "oloproof")
    wait_until(lambda: hook.seen)
    assert "&lt;!here&gt;" in hook.seen[0].body["text"]
    quality = gateway("GET", f"{path}/results")["candidate"]["composite_quality"]
    assert quality == (10 if candidate == "bad" else None)


def test_without_auto_rollback_there_is_one_alert(gateway):
    path = gateway.start(auto_rollback=False).create("canary", "bad")
    wait_until(lambda: gateway.traffic(20) and gateway("GET", path)["summary"]["regressed"])
    assert "bad" in gateway.traffic(40)
    assert [alert["rolled_back"] for alert in gateway("GET", "alerts")["items"]] == [False]


def test_a_shadow_is_never_served_and_no_user_waits_for_it_or_the_judge(gateway):
    candidate, judge = held(gateway.models, by_its_name, "bad"), held(gateway.judge, scoring)
    path = gateway.start().create("shadow", "bad")
    assert gateway.traffic(30, text=f"a private matter, {UPSTREAM}") == ["old"] * 30
    candidate.set()
    gateway.results(path, lambda found: found["candidate"]["samples"] == 30)
    assert gateway.answer() == "old"
    judge.set()
    found = gateway.results(path, lambda found: found["units"] == 31)
    assert (found["delta"]["quality"], found["winner"]) == (-80, "A")
    assert found["delta"]["cost_pct"] is None
    assert gateway("GET", path)["status"] == "active"
    assert len(gateway("GET", "alerts")["items"]) == 1
    assert not any(UPSTREAM in seen.prompt for seen in gateway.judge.seen)
    gateway.close()
    assert gateway.project.files_holding("private matter") == []
    assert gateway.project.files_holding(UPSTREAM) == []


def test_a_shadow_drops_and_counts_what_it_has_no_room_for(gateway):
    candidate = held(gateway.models, by_its_name, "new")
    path = gateway.start(quality_sample=0).create("shadow")
    assert [gateway.answer(text="x" * 15_000_000) for _ in range(6)] == ["old"] * 6
    gateway.results(path, lambda found: found["dropped"] == 2)
    candidate.set()
    found = gateway.results(path, lambda found: found["candidate"]["samples"] == 4)
    assert (found["baseline"]["samples"], found["dropped"], gateway.judge.seen) == (6, 2, [])


def test_no_call_is_paid_for_twice(gateway):
    gateway.start().models.respond = lambda seen: completion(seen, "the same")
    shadow = gateway.create("shadow")
    gateway.answer()
    gateway.results(shadow, lambda found: found["units"] == 1)
    assert (len(gateway.models.taken()), len(gateway.judge.taken())) == (2, 1)
    gateway.create("canary", traffic_pct=100)
    gateway.answer()
    gateway.results(shadow, lambda found: found["candidate"]["samples"] == 2)
    assert len(gateway.models.taken()) == 1


def test_a_shadow_validates_its_pair_until_a_rollback_or_a_change(gateway):
    gateway.start()("PUT", "constraints", LENIENT)
    assert "require_shadow_before_live" in gateway.create("canary", expect=400)
    draft = gateway.create("canary", status="draft")
    assert "require_shadow_before_live" in gateway.refusal("POST", f"{draft}/activate")
    validated_shadow(gateway)
    assert "Run one" in gateway.create("canary", "other", expect=400)
    for tighter in ({"min_samples_before_promotion": 41}, {"max_regression": {"value": 0.01}}):
        gateway("PUT", "constraints", LENIENT | tighter)
        assert next(iter(tighter)) in gateway.create("canary", expect=400)
    gateway("PUT", "constraints", LENIENT)
    assert gateway("POST", f"{draft}/activate")["status"] == "active"
    gateway("POST", f"{draft}/rollback")
    assert "has been rolled back" in gateway.create("canary", expect=400)
    validated_shadow(gateway)
    gateway.close()
    gateway.project.config(scoring={"judge": model(gateway.judge) | {"model": "another"}})
    assert "judge have changed" in gateway.start().create("canary", expect=400)


@pytest.mark.parametrize("broken", ["candidate", "baseline", "judge", "hanging"])
def test_failures_never_help_a_shadow_to_validate(gateway, broken):
    gateway.start()("PUT", "constraints", LENIENT | {"min_samples_before_promotion": 1})
    path = gateway.create("shadow")
    gateway.traffic(25)
    gateway.results(path, lambda found: found["units"] == 25)
    assert gateway("GET", path)["summary"]["would_validate"]
    dead = {"candidate": "new", "baseline": "old"}.get(broken)
    gateway.models.respond = lambda s: Status(400) if s.body["model"] == dead else by_its_name(s)
    if broken == "judge":
        gateway.judge.respond = lambda seen: completion(seen, "no verdict")
    release = held(gateway.models, gateway.models.respond, "new" if broken == "hanging" else "")
    for _ in range(25):
        gateway.chat()
    if broken == "baseline":
        found = gateway.results(path, lambda found: found["candidate"]["samples"] == 50)
        assert (found["units"], found["delta"]["quality"]) == (25, 0)
    else:
        gateway.results(path, lambda r: broken == "hanging" or r["units"] + r["missing"] == 50)
        assert not gateway("POST", f"{path}/complete")["summary"]["validated"]
        gateway.close()
        assert not gateway.start()("GET", path)["summary"]["validated"]
    release.set()


def test_a_much_cheaper_or_unpriced_candidate_needs_a_shadow(gateway):
    gateway.start()("PUT", "constraints", {"max_cost_drop_without_validation": 0.5})
    assert "75% lower, over 50% (max_cost" in gateway.create("canary", expect=400)
    assert "`pricing` lacks" in gateway.create("canary", "unlisted", expect=400)
    gateway("PUT", "constraints", {"max_cost_drop_without_validation": 0.75})
    assert gateway("GET", gateway.create("canary"))["status"] == "active"


def test_all_that_was_acknowledged_survives_kill_9_under_traffic(gateway):
    def keep_asking():
        with suppress(httpx.HTTPError):
            while True:
                gateway.chat()

    constraints = gateway.start()("PUT", "constraints", {"min_samples_before_promotion": 7})
    shadow, canary = gateway.create("shadow", "third"), gateway.create("canary")
    for thread in (threads := [threading.Thread(target=keep_asking) for _ in range(4)]):
        thread.start()
    assert "execution 0 hit/4 miss" in gateway.project("run", code=0)
    assert "another `oloproof serve`" in gateway.project("serve", "--port", "0", code=2)
    gateway.results(canary, lambda found: found["candidate"]["samples"] > 5)
    audit = gateway("GET", "audit")["items"]
    ended = gateway("POST", f"{canary}/rollback")
    gateway.kill()
    for thread in threads:
        thread.join()
    gateway.start()
    assert gateway("GET", canary)["rolled_back_at"] == ended["rolled_back_at"]
    assert gateway("GET", canary)["summary"]["candidate_samples"] > 5
    assert gateway("GET", "constraints") == constraints
    assert gateway("GET", "audit")["items"][1:] == audit
    before = gateway.results(shadow)["baseline"]["samples"]
    assert set(gateway.traffic(30)) == {"old"}
    gateway.process.terminate()
    assert gateway.process.wait() == 0
    assert gateway.start().results(shadow)["baseline"]["samples"] == before + 30


def test_an_experiment_whose_provider_is_gone_is_rolled_back_at_the_start(gateway):
    path = gateway.start().create("canary", baseline={"provider": "a", "model": "m"})
    gateway.close()
    del gateway.settings["providers"]["p"]
    assert gateway.start()("GET", path)["status"] == "rolled_back"
    assert gateway.answer(model="a/m") == "m"


def test_a_stream_that_the_client_leaves_for_its_silence_is_an_error(gateway):
    path = gateway.start(fallback_after_s=0.2).create("canary", traffic_pct=100)
    assert "no automatic rollback" in gateway("GET", path)["summary"]["text"]
    gateway.models.respond = lambda seen: stalling(gateway, chunk("Well"))
    body = {"model": "p/old", "messages": [{"role": "user"}], "stream": True}
    with gateway.client.stream("POST", "/v1/chat/completions", json=body) as reply:
        assert len([*islice(reply.iter_raw(), 12)]) == 12
    assert (
        gateway.results(path, lambda r: r["candidate"]["samples"])["candidate"]["error_rate"] == 1
    )


def test_a_canarys_fallbacks_are_no_pairs_and_its_rollback_clears_an_active_shadow(gateway):
    gateway.start(auto_rollback=False)
    shadow, canary = (
        gateway.create("shadow", "dead"),
        gateway.create("canary", "dead", traffic_pct=100),
    )
    gateway.traffic(10)
    found = gateway.results(shadow, lambda found: found["candidate"]["samples"] == 10)
    assert (found["units"], found["awaited"], len(gateway.models.seen)) == (0, 0, 20)
    gateway("POST", f"{canary}/rollback")
    assert "rolled back since it began" in gateway("GET", shadow)["summary"]["text"]


def test_an_experiment_fails_no_request_by_asking_for_usage(gateway):
    gateway.start(quality_sample=0).create("canary", traffic_pct=0)
    gateway.models.respond = lambda s: Status(422) if "stream_options" in s.body else by_its_name(s)
    assert [gateway.chat(stream=True).status_code for _ in range(2)] == [200, 200]
    assert len(gateway.models.seen) == 3


def test_a_shadow_that_never_ends_or_answers_oddly_has_failed(gateway):
    gateway.settings["providers"]["p"]["timeout_s"] = 1
    path = gateway.start().create("shadow")
    odd = [Status(302, "", [("Location", "http://xn--/")]), stalling(gateway, chunk("Well"))]
    gateway.models.respond = lambda s: odd.pop() if s.body["model"] == "new" else by_its_name(s)
    assert [gateway.chat(stream=True).status_code for _ in range(2)] == [200, 200]
    found = gateway.results(path, lambda found: found["candidate"]["samples"] == 2)
    assert found["candidate"]["error_rate"] == 1
