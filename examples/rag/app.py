"""A small RAG application: it embeds its documents, finds the best two, and asks a model."""

import json
import math
import os
import re
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

from oloproof import current_case

INDEX = Path("index.json")
URL = os.environ.get("MODEL_URL", "http://127.0.0.1:8797") + "/v1"


def post(route: str, **body: Any) -> Any:
    data = json.dumps({"model": "stand-in"} | body).encode()
    with urlopen(Request(URL + route, data, {"Content-Type": "application/json"})) as reply:
        return json.load(reply)


def embed(text: str) -> list[float]:
    vector = post("/embeddings", input=[text])["data"][0]["embedding"]
    return [value / (math.hypot(*vector) or 1) for value in vector]


def build_index() -> None:
    texts = {
        path.stem: " ".join(path.read_text().split()) for path in sorted(Path("kb").glob("*.md"))
    }
    INDEX.write_text(
        json.dumps([{"id": n, "text": t, "vector": embed(t)} for n, t in texts.items()])
    )


def answer(question: str) -> dict[str, Any]:
    query = embed(question)

    def likeness(document: dict[str, Any]) -> float:
        return float(sum(a * b for a, b in zip(query, document["vector"], strict=True)))

    found = sorted(json.loads(INDEX.read_text()), key=likeness, reverse=True)[:2]
    current_case(required=False).retrieval(found)
    passages = "".join(f"[{each['id']}] {each['text']}\n" for each in found)
    messages = [
        {"role": "system", "content": Path("prompt.md").read_text() + passages},
        {"role": "user", "content": question},
    ]
    text = post("/chat/completions", messages=messages)["choices"][0]["message"]["content"]
    return {"answer": re.sub(r" ?\[\w+\]", "", text), "citations": re.findall(r"\[(\w+)\]", text)}
