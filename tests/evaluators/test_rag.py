"""What a RAG application records, and the evaluators that call a model about it."""

import json

import pytest

from tests.support.server import completion, model

RECORDS = """
documents = [
    Box(id=None, page_content="Refunds take a week.", metadata={"source": "refunds"}),
    (Box(id=None, page_content="We ship by sea.", metadata={"source": "ships"}), SCORE),
    Box(node=Box(id_="x", text="We open at nine.", metadata={"source": 7}), score=0.25),
]
current_case().retrieval(documents, id="metadata.source")
return given
"""
BOX = "from types import SimpleNamespace as Box\nSCORE = 0.5"


def claim(text, support):
    return {"claim": text, "support": support, "supported": bool(support)}


def test_recorded_documents_and_a_warning_if_no_id_ever_matches(project):
    project.app(RECORDS, BOX)
    project.config(evaluators=[{"type": "recall", "k": 2}, {"type": "mrr"}])
    project.cases([{"id": "a", "input": 0, "expected": {"relevant": ["ships", 7]}}])
    assert "no retrieved id matched" not in project("run", code=0)
    [result] = project.results().values()
    assert result["artifacts"]["retrieval/v1"]["candidates"][1:] == [
        {"doc_id": "ships", "text": "We ship by sea.", "score": 0.5},
        {"doc_id": "7", "text": "We open at nine.", "score": 0.25},
    ]
    assert result["judgments"]["recall_at_2"]["note"] == 'missed "7"; relevant at rank 2, 3'
    project.cases([{"id": "a", "input": 0, "expected": {"relevant": ["ships.md"]}}])
    assert "no retrieved id matched a relevant one" in project("run", code=0)
    for call, words in (
        ("[Box(id=None)]", "Say where its id is"),
        ("{1}", "not set"),
        ("[[8, 7]]", "in a list"),
    ):
        project.app(f"current_case().retrieval({call})", BOX)
        assert words in project("run", code=5)
    project.app(
        "current_case().artifact('context/v1', ['b'])\n" + RECORDS.replace("given", "['ships']"),
        BOX,
    )
    project.config(evaluators=[{"type": "citation_validity", "citations": "output"}])
    assert "has no list under 'items'" in project("run", code=5)


@pytest.mark.parametrize(
    ("reply", "passed", "note"),
    [
        ({"claims": [claim("A week.", "a week")]}, True, "all of its 1 claim had support"),
        (
            {"claims": [claim("A week.", "a week"), claim("Free.", "")]},
            False,
            '1 of 2 claims: "Free."',
        ),
        ({"claims": [claim("Free.", "") | {"supported": True}]}, False, "no support for 1 of 1"),
        ({"claims": [claim("Free.", "All of our refunds are free")]}, False, "no support"),
        ({"claims": [claim("A week.", "refunds take … a week!")]}, True, "had support"),
        ({"claims": []}, True, "no claims"),
        ({"claims": [{"claim": "Free.", "supported": "no"}]}, None, "holds no verdict"),
        ('{"claims": []} or {"claims": [{"claim": "x", "supported": false}]}', None, "no verdict"),
    ],
)
def test_faithfulness(project, serve, reply, passed, note):
    text = reply if isinstance(reply, str) else json.dumps(reply)
    server = serve(lambda seen: completion(seen, text))
    project.app(RECORDS, BOX)
    project.cases(1)
    project.config(evaluators=[{"type": "faithfulness", "criterion": "same"} | model(server)])
    project.policy({"max_failures": 1})
    done = project("run", code=3)
    assert ("1 answer made no claim" in done) == (note == "no claims")
    verdict = project.results()["c0"]["judgments"]["same"]
    assert verdict["passed"] is passed and note in verdict["note"]
    assert server.taken()[0].tag("context")[0] == "Refunds take a week."
    # The judge does not see scores, so a verdict is not paid for again. What was no verdict is.
    project.edit("app.py", "SCORE = 0.5", "SCORE = 0.6")
    project("run", code=3)
    assert len(server.taken()) == (2 if passed is None else 0)


def test_similar_embeds_each_text_once(project, serve):
    vectors = {"north": [1, 0], "up": [0.8, 0.6], "east": [0, 2], "broken": [0, 0]}

    def respond(seen):
        assert seen.path == "/v1/embeddings"
        return {
            "data": [{"embedding": vectors[seen.body["input"][0]]}],
            "usage": {"prompt_tokens": 1},
        }

    block = {"type": "similar", "criterion": "same"} | model(server := serve(respond))
    project.cases([{"input": text, "expected": "north"} for text in ("up", "east", " ", "north")])

    def judged(**settings):
        project.config(evaluators=[block | settings])
        project("run")
        verdicts = [each["judgments"]["same"] for each in project.results().values()]
        return [(each["passed"], each["score"]) for each in verdicts], len(server.taken())

    assert judged() == ([(True, 0.8), (False, 0), (False, -1), (True, 1)], 3)
    assert judged(threshold=None) == ([(None, 0.8), (None, 0), (None, -1), (None, 1)], 0)
    assert judged(value="east", threshold=1)[0][1] == (True, 1)
    assert judged(value="broken")[0][0] == (None, None)
    project.cases([{"input": "east", "expected": ["north", "up"]}])
    assert judged() == ([(False, 0.6)], 3)  # A local model may have been swapped since.
