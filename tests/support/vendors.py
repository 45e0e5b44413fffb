"""A stand-in for every vendor's API, plain and streamed. Each answer ends in random letters.

A chat uses 10 tokens in and 5 out. If it offers tools, and holds no tool's result yet, the reply
calls `lookup` with the question.
"""

import base64
import gzip
import json
import random
import re
import string
import struct
import time
import zlib

from tests.support.server import Server, Status

JSON = ("Content-Type", "application/json")
REPLY_MODEL = "m-2026"


def letters():
    return "".join(random.choices(string.ascii_lowercase, k=10))


class Vendor(Server):
    """`fault` may answer a request in the vendor's place. `paid` counts those that it did not."""

    def __init__(self):
        super().__init__(self._answer)
        self.fault = lambda seen: None
        self.seconds, self.gzipped, self.model = 0, False, REPLY_MODEL
        self.say = lambda question: f"{question} → {letters()}"
        self._paid = []

    def paid(self):
        """The requests that were answered since this was last asked."""
        with self.lock:
            paid, self._paid = self._paid, []
        return paid

    def _answer(self, seen):
        if (instead := self.fault(seen)) is not None:
            return instead
        time.sleep(self.seconds)
        with self.lock:
            self._paid.append(seen)
        path, text = seen.path.partition("?")[0], json.dumps(seen.body, default=repr)
        write = next((write for end, write in _ROUTES.items() if re.search(end, path)), _anything)
        question = (re.findall(r"Q\d+", text) or ["Q"])[-1]
        is_answered = re.search(
            r'"tool"|tool_result|call_output|function_?[rR]esp|toolResult', text
        )
        arguments = (
            {"question": question} if re.search('"tools"', text) and not is_answered else None
        )
        reply = write(seen, self.say(question), arguments, self.model)
        if not isinstance(reply, dict):
            return reply
        if self.gzipped and "gzip" in seen.headers.get("accept-encoding", ""):
            return Status(
                200, gzip.compress(json.dumps(reply).encode()), (JSON, ("Content-Encoding", "gzip"))
            )
        return Status(200, reply, (JSON, ("Set-Cookie", "__cf_bm=a-cookie-of-the-vendors")))


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _named(events):
    for event in events:
        yield f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()


def _chat(seen, text, arguments, model):
    head = {"id": f"chatcmpl-{letters()}", "created": 1, "model": model}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    call = {"id": f"call_{letters()}", "type": "function"}
    reason = "tool_calls" if arguments else "stop"
    if not seen.body.get("stream"):
        function = {"name": "lookup", "arguments": json.dumps(arguments)}
        said = {"tool_calls": [call | {"function": function}]} if arguments else {"content": text}
        choice = {"index": 0, "message": {"role": "assistant"} | said, "finish_reason": reason}
        return head | {"object": "chat.completion", "choices": [choice], "usage": usage}
    deltas = [{"content": half} for half in _halves(text)]
    if arguments:
        first, rest = _halves(json.dumps(arguments))
        deltas = [
            {
                "tool_calls": [
                    call | {"index": 0, "function": {"name": "lookup", "arguments": first}}
                ]
            },
            {"tool_calls": [{"index": 0, "function": {"arguments": rest}}]},
        ]

    def events():
        chunk = head | {"object": "chat.completion.chunk"}
        for delta in ({"role": "assistant", "content": ""}, *deltas):
            yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
        yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}
        if (seen.body.get("stream_options") or {}).get("include_usage"):
            yield chunk | {"choices": [], "usage": usage}
        yield b"data: [DONE]\n\n"
        time.sleep(0.02)  # The client may have closed the reply by its end.

    return events()


def _responses(seen, text, arguments, model):
    part = {"type": "output_text", "text": text, "annotations": []}
    item = {"type": "message", "role": "assistant", "content": [part]}
    if arguments:
        item = {"type": "function_call", "name": "lookup", "call_id": f"call_{letters()}"}
        item["arguments"] = json.dumps(arguments)
    item |= {"id": f"item_{letters()}", "status": "completed"}
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    whole = {"id": f"resp_{letters()}", "object": "response", "created_at": 1, "model": model}
    whole |= {"status": "completed", "output": [item], "usage": usage, "tools": []}
    whole |= {"tool_choice": "auto", "parallel_tool_calls": True}
    if not seen.body.get("stream"):
        return whole
    at = {"item_id": item["id"], "output_index": 0, "content_index": 0, "logprobs": []}
    events = [
        {"type": "response.created", "response": whole | {"status": "in_progress", "output": []}},
        *(
            {"type": "response.output_text.delta", "delta": h} | at
            for h in _halves(text)
            if not arguments
        ),
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]
    return _named(event | {"sequence_number": n} for n, event in enumerate(events))


def _embeddings(seen, text, arguments, model):
    given = seen.body["input"]
    data = []
    for index, _ in enumerate([given] if isinstance(given, str) else given):
        vector = [random.randrange(1000) / 8 for _ in range(4)]
        if seen.body.get("encoding_format") == "base64":
            vector = base64.b64encode(struct.pack("<4f", *vector)).decode()
        data.append({"object": "embedding", "index": index, "embedding": vector})
    usage = {"prompt_tokens": 10, "total_tokens": 10}
    return {"object": "list", "model": model, "data": data, "usage": usage}


def _messages(seen, text, arguments, model):
    block = {"type": "text", "text": text}
    if arguments:
        block = {
            "type": "tool_use",
            "id": f"toolu_{letters()}",
            "name": "lookup",
            "input": arguments,
        }
    head = {"id": f"msg_{letters()}", "type": "message", "role": "assistant", "model": model}
    end = {"stop_reason": "tool_use" if arguments else "end_turn", "stop_sequence": None}
    if not seen.body.get("stream"):
        return head | end | {"content": [block], "usage": {"input_tokens": 10, "output_tokens": 5}}
    deltas = [{"type": "text_delta", "text": half} for half in _halves(text)]
    if arguments:
        deltas = [
            {"type": "input_json_delta", "partial_json": h} for h in _halves(json.dumps(arguments))
        ]
    begun = head | {"content": [], "usage": {"input_tokens": 10, "output_tokens": 1}}
    empty = block | ({"input": {}} if arguments else {"text": ""})
    return _named(
        [
            {"type": "message_start", "message": begun},
            {"type": "content_block_start", "index": 0, "content_block": empty},
            *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": end, "usage": {"output_tokens": 5}},
            {"type": "message_stop"},
        ]
    )


def _gemini(seen, text, arguments, model):
    def reply(part, **end):
        candidate = {"content": {"role": "model", "parts": [part]}} | end
        usage = {"promptTokenCount": 10, "candidatesTokenCount": 5 if end else 2}
        return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": model}

    call = {"functionCall": {"name": "lookup", "args": arguments}}
    if "stream" not in seen.path:
        return reply(call if arguments else {"text": text}, finishReason="STOP")
    first, last = ({"text": half} for half in _halves(text))
    parts = (
        [reply(call, finishReason="STOP")]
        if arguments
        else [reply(first), reply(last, finishReason="STOP")]
    )
    return (part for part in parts)


def _gemini_embeddings(seen, text, arguments, model):
    return {"embeddings": [{"values": [random.random()]} for _ in seen.body["requests"]]}


def frame(kind, payload, header=":event-type"):
    """One message of an AWS event stream."""
    named = {header: kind, ":message-type": "event" if header == ":event-type" else "exception"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in named.items()
    )
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))


def _converse(seen, text, arguments, model):
    use = {"toolUseId": f"tooluse_{letters()}", "name": "lookup"}
    stop = {"stopReason": "tool_use" if arguments else "end_turn"}
    end = {
        "usage": {"inputTokens": 10, "outputTokens": 5, "totalTokens": 15},
        "metrics": {"latencyMs": 1},
    }
    if not seen.path.endswith("-stream"):
        block = {"toolUse": use | {"input": arguments}} if arguments else {"text": text}
        return {"output": {"message": {"role": "assistant", "content": [block]}}} | stop | end
    at, deltas, start = {"contentBlockIndex": 0}, [{"text": half} for half in _halves(text)], []
    if arguments:
        start = [("contentBlockStart", at | {"start": {"toolUse": use}})]
        deltas = [{"toolUse": {"input": half}} for half in _halves(json.dumps(arguments))]
    events = [
        ("messageStart", {"role": "assistant"}),
        *start,
        *(("contentBlockDelta", at | {"delta": delta}) for delta in deltas),
        ("contentBlockStop", at),
        ("messageStop", stop),
        ("metadata", end),
    ]
    kind = ("Content-Type", "application/vnd.amazon.eventstream")
    return Status(200, (frame(*event) for event in events), (kind,))


def _anything(seen, text, arguments, model):
    return {"found": letters()}


_ROUTES = {
    "/chat/completions$": _chat,
    "/responses$": _responses,
    "/embeddings$": _embeddings,
    "/v1/messages$": _messages,
    "(?i):(stream)?generateContent$": _gemini,
    ":batchEmbedContents$": _gemini_embeddings,
    "/converse(-stream)?$": _converse,
}
