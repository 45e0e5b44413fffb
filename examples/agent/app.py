"""A small agent: it asks a model, runs the tool that the model calls, and asks again."""

import json
import os
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

MOST_TURNS = 6
RESULTS = {
    "track_order": "Order {order} arrives on Friday.",
    "cancel_order": "Order {order} is cancelled.",
    "send_invoice": "The invoice for {order} has been sent.",
    "refund_order": "Order {order} is refunded.",
}
URL = os.environ.get("MODEL_URL", "http://127.0.0.1:8797") + "/v1"


def post(route: str, **body: Any) -> Any:
    data = json.dumps({"model": "stand-in"} | body).encode()
    with urlopen(Request(URL + route, data, {"Content-Type": "application/json"})) as reply:
        return json.load(reply)


def tools() -> list[dict[str, Any]]:
    order = {"type": "string", "pattern": r"A\d+"}
    parameters = {"type": "object", "properties": {"order": order}, "required": ["order"]}
    return [
        {"type": "function", "function": {"name": n, "description": d, "parameters": parameters}}
        for n, d in json.loads(Path("tools.json").read_text()).items()
    ]


def answer(request: str) -> str:
    messages = [
        {"role": "system", "content": "Help the customer with their order, using the tools."},
        {"role": "user", "content": request},
    ]
    for _ in range(MOST_TURNS):
        said = post("/chat/completions", messages=messages, tools=tools())["choices"][0]["message"]
        if not said.get("tool_calls"):
            return str(said["content"])
        messages.append(said)
        for call in said["tool_calls"]:
            function = call["function"]
            result = RESULTS[function["name"]].format(**json.loads(function["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    return "I could not finish that."
