import json
import shutil
import time
from xml.etree import ElementTree

import pytest

from tests.support.data import public
from tests.support.project import stand_in
from tests.support.server import Status, completion, model

JUDGED = ("relevance", "coherence", "helpfulness", "safety")


def by_name(done):
    return {variant["variant"]: variant for variant in done.json["variants"]}


def test_gsm8k_ranks_the_four_published_models(empty):
    empty("init", "--example", "gsm8k", code=0)
    shutil.copy(public("gsm8k/example_model_solutions.jsonl"), empty.root)
    more = """
matrix: {config.model: [6b_finetuning, 6b_verification, 175b_finetuning, 175b_verification]}
scoring: {weights: {correct: 1}}
alerts: {baseline: 175b_finetuning}
evaluators:"""
    empty.edit("oloproof.yaml", "\nevaluators:", more)
    done = empty("experiment", "--json", code=1)
    assert [round(v["scores"]["overall"], 1) for v in done.json["variants"]] == [
        56.3,
        39.0,
        34.7,
        21.7,
    ]
    assert [alert["variant"] for alert in done.json["alerts"]] == ["6b_finetuning"]
    done = empty("experiment", "--sort", "variant", code=1)
    assert "+4.3 [+1.4, +7.3]" in done
    assert "175b_verification leads, clear of the rest" in done
    assert "execution 5276 hit/0 miss" in done
    assert "execution 1319 hit/0 miss" in empty("run", "--variant", "6b_finetuning", code=1)


@pytest.fixture
def scored(project, serve):
    """Each variant's config gives its score and its cost, and the judge repeats that score."""

    def respond(seen):
        assert list(seen.tag("dimensions")) == list(JUDGED)
        return completion(seen, json.dumps(dict.fromkeys(JUDGED, seen.tag("case")["output"])))

    server = serve(respond)
    project.app(
        """
        config = current_case().config
        current_case().usage(**config.get("usage", {}))
        return config["score"] / (given not in config.get("fails", ()))
        """
    )

    def variants(**configs):
        project.config(variants={name: {"config": config} for name, config in configs.items()})

    project.config(evaluators=[], scoring={"judge": model(server)})
    server.variants = variants
    return server


def test_one_judge_call_for_each_response_and_none_for_another_preset(project, scored):
    good, cheap = (
        {"score": 90, "usage": {"cost_usd": 0.4}},
        {"score": 50, "usage": {"cost_usd": 0.1}},
    )
    scored.variants(good=good, cheap=cheap)
    found = by_name(project("experiment", "--json", code=0))
    assert (len(project.calls()), len(scored.taken())) == (8, 8)
    assert [found[name]["scores"]["cost_efficiency"] for name in found] == [22.5, 50]
    assert [found[name]["scores"]["overall"] for name in found] == [76.5, 50]

    done = project("experiment", "--preset", "cost_optimized", code=0)
    assert "unable to win: cheap" in done
    assert "relevance*" in done
    assert "not validated" in done
    assert (project.calls(), scored.taken()) == ([], [])

    scored.variants(good=good, cheap=cheap, new={"score": 70}, twin={"score": 70})
    explained = project("explain", code=0)
    assert "variant:good  fresh" in explained
    assert "variant:new  stale: new" in explained
    done = project("experiment", code=0)
    assert (len(project.calls()), len(scored.taken())) == (4, 4)
    assert "cost_efficiency is unavailable" in done
    assert "new, twin cannot be told from it" in done or "cheap cannot be told" in done
    shown = project("inspect", "exp", "--case", "c1", code=0)
    assert "relevance 90, coherence 90" in shown
    assert "cheap (regressed)" in shown


def test_a_variant_cannot_rise_by_failing_and_tokens_stand_in_for_cost(project, scored):
    scored.variants(
        whole={"score": 80, "usage": {"input_tokens": 20}},
        holed={"score": 80, "usage": {"input_tokens": 10}, "fails": [0, 1]},
    )
    found = by_name(project("experiment", "--json", code=5))
    assert list(found) == ["whole", "holed"]
    assert [found[name]["scores"]["cost_efficiency"] for name in found] == [60, 40]
    assert (found["holed"]["scores"]["overall"], found["holed"]["errors"]) == (40, 2)


@pytest.fixture
def three(project):
    """Of 40 cases, `a` and `b` pass all and `<!c>` passes 20."""
    project.cases(40)
    project.app("return given if given < current_case().config['passes'] else None")
    passes = {"a": 40, "b": 41, "<!c>": 20}
    project.config(variants={name: {"config": {"passes": n}} for name, n in passes.items()})
    return project


def test_alerts_are_stored_and_posted_once_and_the_flag_wins(three, serve):
    replies = [Status(503)]
    hook = serve(lambda seen: replies.pop() if replies else Status(200, b"ok"))
    three.env["ALERT_URL"] = f"{hook.url}/secret-path"
    three.config(alerts={"baseline": "<!c>", "webhook_env": "ALERT_URL"})
    assert "No regression against <!c>" in three("experiment", code=0)
    assert hook.taken() == []
    done = three("experiment", "--baseline", "b", "--junit", "r.xml", "--markdown", "r.md", code=1)
    assert "Alert: <!c>: same is 50.0 points below b" in done
    refused, posted = hook.taken()
    assert refused.body == posted.body
    assert "&lt;!c&gt;: same is 50.0 points below b" in posted.body["text"]
    assert "against b" in (three.root / "r.md").read_text()
    assert "below b" in ElementTree.parse(three.root / "r.xml").find(".//failure").get("message")

    hook.respond = lambda seen: Status(404, {"error": seen.path})
    assert "Webhook: not posted" in three("experiment", "--baseline", "a", code=1)
    assert "50.0 points below a" in three("inspect", "exp", code=0)
    assert three.files_holding("secret-path") == []
    three.config(alerts={"min_drop": 45})
    three("experiment", code=0)
    assert "Choose from: a, b" in three("experiment", "--baseline", "nothing", code=2)


def test_an_earlier_run_as_the_baseline(three):
    three.build("--variant", "a")
    done = three("experiment", "--baseline", "latest", "--json", code=1)
    assert [alert["variant"] for alert in done.json["alerts"]] == ["<!c>"]
    assert by_name(done)["a"]["against_baseline"]["estimate"] == 0
    three.calls()
    three.cases([{"id": "other", "input": -1, "expected": -1}])
    assert "has none of these cases" in three("experiment", "--baseline", "latest", code=2)
    assert three.calls() == []


def test_variants_share_the_concurrency_and_the_budget(project, serve):
    server = serve(lambda seen: time.sleep(0.1) or completion(seen, "x"))
    project.system(chat=model(server, prompt="{{ input }}"))
    project.write("p.md", "Q: {{ input }}")
    project.config(
        matrix={"chat.model": ["m", "n"], "chat.prompt_file": ["p.md"]},
        concurrency={"system": 3},
        budget={"model_calls": 6},
    )
    assert "Not finished" in project("experiment", code=5)
    assert server.peak == 3
    assert sorted(seen.body["model"] for seen in server.taken()) == [*"mmmnnn"]
    assert list(by_name(project("experiment", "--json", code=0))) == ["m+p.md", "n+p.md"]
    assert len(server.taken()) == 2


def test_another_dataset_needs_no_expected_outputs(project, scored):
    project.write("live.csv", "question\n7\n")
    project.config(datasets={"live": {"path": "live.csv", "input": "question"}})
    scored.variants(only={"score": 80})
    assert "1 case" in project("experiment", "--dataset", "live", code=0)
    assert "Did you mean 'live'?" in project("run", "--dataset", "life", code=2)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("variants:\n  a: {timeout: 1}", "oloproof.yaml:6: unknown key 'timeout' in variants.a"),
        ("matrix:\n  timeout_s:\n    - 1\n    - soon", "oloproof.yaml:8: "),
        ("matrix: {config.a: &x [1,2,3,4,5,6], config.b: *x, config.c: *x}", "216 combinations"),
        ("variants: {a: {}}\nscoring: {weights: {sam: 1}}", "Did you mean 'same'?"),
        ("variants: {a: {}}\nscoring: {preset: balanced}", "a judge scores"),
        ("variants: {a: 3}", "must be a map"),
        ("", "needs `variants` or a `matrix`"),
    ],
    ids=range(7),
)
def test_mistakes(project, text, words):
    head = "project: t\ndataset: cases.jsonl\nsystem: {name: a, callable: app:answer}\n"
    project.write(
        "oloproof.yaml", f"{head}evaluators: [{{type: exact_match, criterion: same}}]\n{text}"
    )
    assert words in project("experiment", code=2)


def test_the_example(empty):
    empty("init", "--example", "experiment", code=0)
    with stand_in(empty) as empty.env["MODEL_URL"]:
        done = empty("experiment", "--json", code=1)
    assert {alert["variant"] for alert in done.json["alerts"]} >= {"small", "small-terse"}
    assert done.json["variants"][0]["variant"].startswith("large")
    assert "0 miss; judgment 640 hit/0 miss" in empty(
        "experiment", "--preset", "cost_optimized", code=1
    )


def test_a_baseline_in_error_or_nothing_scored_is_never_a_green(three):
    three.system(config={})
    three.build(code=5)
    done = three("experiment", "--baseline", "latest", "--junit", "r.xml", code=5)
    assert "with 40 errors a regression cannot be ruled out" in done
    assert ElementTree.parse(three.root / "r.xml").getroot().get("errors") == "1"
    three.config(evaluators=[{"type": "exact_match", "where": "id == 'none'"}])
    assert "No leader" in three("experiment", code=5)
    three.config(evaluators=[{"type": "exact_match", "criterion": "cost"}])
    assert "Rename that criterion" in three("experiment", code=2)


def test_a_case_that_every_variant_fails_has_no_cost_efficiency(project, scored):
    scored.variants(only={"score": 80, "usage": {"cost_usd": 1}, "fails": [0, 1]})
    assert (
        by_name(project("experiment", "--json", code=5))["only"]["scores"]["cost_efficiency"] == 40
    )


def test_clean_keeps_an_experiment_whole(three):
    three("experiment", code=0)
    three("clean", "--keep", "1", code=0)
    three.calls()
    assert "3 variants" in three("inspect", "exp", code=0)
    three("experiment", code=0)
    assert three.calls() == []
