"""Retrieval, tool calls and classifiers, against the figures of the field's own tools."""

import csv
import json

import pytest

from tests.support.data import public

TREC_NAMES = {
    **{f"P_{k}": {"type": "precision", "k": k} for k in (1, 5, 10)},
    **{f"recall_{k}": {"type": "recall", "k": k} for k in (5, 10, 20)},
    **{f"success_{k}": {"type": "hit_rate", "k": k} for k in (1, 5, 10)},
    "recip_rank": {"type": "mrr"},
    "ndcg_cut_10": {"type": "ndcg", "k": 10},
    "map": {"type": "average_precision"},
    "map_cut_10": {"type": "average_precision", "k": 10},
}


def metrics_of(project):
    return {each["metric"]: each for each in project("inspect", "latest", "--json").json["metrics"]}


def test_scifact_equals_pytrec_eval_and_titles_alone_are_worse(project):
    where = {"retrieved": "output", "relevant": "expected"}
    evaluators = [kind | where | {"criterion": name} for name, kind in TREC_NAMES.items()]
    project.config(dataset=str(public("scifact/cases.jsonl")), evaluators=evaluators)
    for name, ndcg in (("bm25", 0.661069), ("bm25-title", 0.407302)):
        answers = {"path": str(public(f"scifact/run-{name}.jsonl")), "output": "retrieved"}
        project.system(answers=answers)
        project("run", code=0)
        results = project.results()
        references = public(f"scifact/reference-{name}.jsonl").read_text().splitlines()
        assert len(results) == len(references) == 300
        for reference in map(json.loads, references):
            verdicts = results[reference.pop("id")]["judgments"].items()
            found = {n: float(v["passed"] or v["score"] or 0) for n, v in verdicts}
            assert found == pytest.approx(reference, abs=5.1e-7)
        assert metrics_of(project)["ndcg_cut_10"]["estimate"] == pytest.approx(ndcg, abs=5e-7)
    rule = {"metric": "ndcg_cut_10", "kind": "non_inferiority", "margin": 0.05}
    project.policy(rule, file="compare.yaml")
    assert "FAIL  upper_bound_below_margin" in project("compare", "latest", "latest~1", code=1)
    worst = project("inspect", "latest", "--criterion", "ndcg_cut_10", "--limit", "1", code=0)
    assert 'ndcg_cut_10: 0 (missed "31715818"; retrieved "195317463"' in worst
    assert "These are 1 of 300, the worst on ndcg_cut_10 first" in worst


def test_the_airline_transcripts(project):
    counts = {("any_order", "exact"): 23, ("any_order", "ignore"): 46}
    counts |= {("only", "exact"): 14, ("only", "ignore"): 14}
    chances = {"pass_all": [0.25, 0.1167, 0.1, 0.1], "pass_any": [0.25, 0.3833, 0.5, 0.6]}
    check = {"type": "tool_calls", "actual": "output.messages"}
    project.system(answers=str(public("tau-airline/answers.jsonl")))
    project.config(
        dataset=str(public("tau-airline/cases.jsonl")),
        evaluators=[
            {"type": "expression", "criterion": "reward", "check": "output.reward == 1"},
            *(check | {"criterion": f"{m} {a}", "match": m, "arguments": a} for m, a in counts),
        ],
        metrics=[
            {"id": f"{kind} {k}", "type": kind, "of": "reward", "k": k}
            for kind in chances
            for k in (1, 2, 3, 4)
        ],
    )
    assert "Each case ran 4 times" in project("run", code=0)
    found = {name: each["estimate"] for name, each in metrics_of(project).items()}
    assert {key: round(80 * found[" ".join(key)]) for key in counts} == counts
    for kind, expected in chances.items():
        assert [round(found[f"{kind} {k}"], 4) for k in (1, 2, 3, 4)] == expected


def test_banking77_equals_scikit_learn(project):
    from sklearn import metrics

    with public("banking77/test.csv").open(encoding="utf-8", newline="") as file:
        rows = [*csv.DictReader(file)]
    truth = [row["category"] for row in rows]
    words = {name: set(name.split("_")) for name in sorted(set(truth))}

    def classify(text):
        said = set(text.lower().split())
        best = max(words, key=lambda name: len(words[name] & said))
        return best if words[best] & said else "unsure"

    predicted = [classify(row["text"]) for row in rows]
    pairs = enumerate(zip(truth, predicted, strict=True))
    project.cases([{"id": n, "input": n, "expected": t, "output": p} for n, (t, p) in pairs])
    project.system(answers="cases.jsonl")
    one, binary = "age_limit", ("precision", "recall", "f1")
    project.config(
        evaluators=[
            *({"type": f"predictive_{name}"} for name in ("correct", "macro_f1")),
            *({"type": f"predictive_{name}", "positive": one} for name in binary),
        ]
    )
    assert "The commonest mistakes of predictive_correct, among 78" in project("run", code=0)
    of_one = metrics.precision_recall_fscore_support(truth, predicted, labels=[one])
    expected = {name: value[0] for name, value in zip(binary, of_one, strict=False)}
    expected["correct"] = metrics.accuracy_score(truth, predicted)
    expected["macro_f1"] = metrics.f1_score(truth, predicted, average="macro")
    found = metrics_of(project)
    assert {name: found[f"predictive_{name}"]["estimate"] for name in expected} == pytest.approx(
        expected, abs=1e-12
    )
    assert all(0 < value < 1 for value in expected.values())
