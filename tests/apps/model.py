"""A stand-in for OpenAI's chat and embedding routes, which counts the calls that would be paid.

Like a real model, it words every answer differently. Whether an answer is right follows from the
request alone: the prompt must ask for a quotation, and the fact must be in the prompt or in a
tool's result.
"""

import base64
import json
import math
import random
import re
import string
import struct
import zlib

from tests.support.server import DROP, Server, Status

INSTRUCTION = "Quote the source exactly."
"""Without this sentence in the prompt, the model leaves the facts out of its answers."""

OPENINGS = ("Certainly.", "Here is what I found.", "Good question.", "Happy to help.")
COMMON_WORDS = {"a", "an", "do", "for", "how", "i", "is", "my", "of", "on", "the", "to", "what"}
DIMENSIONS = 512


def refusal(code, message):
    """An error in OpenAI's format. Its header keeps the SDKs' own retries short."""
    headers = (("Content-Type", "application/json"), ("retry-after-ms", "1"))
    return Status(code, {"error": {"message": message}}, headers)


SERVER_ERROR = refusal(500, "The server had an error.")
RATE_LIMITED = refusal(429, "Rate limit reached.")
BAD_REQUEST = refusal(400, "The request is too long.")
DISCONNECT = DROP
EMPTY_ANSWER = "answer with no text"


class Model:
    """The server, with its bill. `faults` maps a question to what its chat requests get instead."""

    def __init__(self):
        self.faults = {}
        self._paid = []
        self._server = Server(self._respond)
        self.url = f"{self._server.url}/v1"

    def paid(self):
        """The requests that were answered, on either route, since this was last asked."""
        with self._server.lock:
            paid, self._paid = self._paid, []
        return paid

    def questions_paid(self):
        """The sorted questions in `paid()`, one for each conversation that was started."""
        chats = [seen.body for seen in self.paid() if "messages" in seen.body]
        return sorted(question_in(chat) for chat in chats if not texts_from(chat, "assistant"))

    def reset(self):
        self.faults.clear()
        self.paid()

    def close(self):
        self._server.close()

    def _respond(self, seen):
        if seen.path == "/v1/embeddings":
            reply = embeddings(seen.body)
        elif seen.path == "/v1/chat/completions":
            fault = self.faults.get(question_in(seen.body))
            if fault is None:
                reply = completion(seen.body, next_message(seen.body))
            elif fault == EMPTY_ANSWER:
                reply = completion(seen.body, {"content": ""})
            else:
                return fault
        else:
            return refusal(404, f"There is no route {seen.path}.")
        with self._server.lock:
            self._paid.append(seen)
        if seen.body.get("stream"):
            return word_by_word(reply)
        return Status(200, reply, (("Content-Type", "application/json"),))


def word_by_word(reply):
    def chunk(delta, reason=None):
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return reply | {"object": "chat.completion.chunk", "choices": [choice]}

    words = re.findall(r"\S+\s*", reply["choices"][0]["message"]["content"])
    yield from (chunk({"content": word}) for word in words)
    yield from (chunk({}, "stop"), b"data: [DONE]\n\n")


def question_in(request):
    return texts_from(request, "user")[0]


def texts_from(request, *roles):
    return [message["content"] for message in request["messages"] if message["role"] in roles]


def keywords(text):
    return set(re.findall(r"\w+", text.lower())) - COMMON_WORDS


def shared_keywords(first, second):
    return len(keywords(first) & keywords(second))


def random_letters():
    """Letters only, so that they can never pass for a figure that a case expects."""
    return "".join(random.choices(string.ascii_lowercase, k=12))


def next_message(request):
    """Calls a tool if some are offered and none has been called. Otherwise answers."""
    question = question_in(request)
    if request.get("tools") and not texts_from(request, "tool"):
        return {"content": None, "tool_calls": [tool_call(question, request["tools"])]}
    sources = "\n".join(texts_from(request, "system", "developer", "tool"))
    fact = max(sources.split("\n"), key=lambda line: shared_keywords(question, line), default="")
    if INSTRUCTION not in sources:
        fact = "It depends on the circumstances."
    elif shared_keywords(question, fact) < 2:
        fact = "The sources do not say."
    return {"content": f"{random.choice(OPENINGS)} {fact} Your reference is {random_letters()}."}


def tool_call(question, tools):
    """Picks the tool whose description is nearest, and takes its arguments from the question."""
    functions = [tool["function"] for tool in tools]
    function = max(functions, key=lambda each: shared_keywords(question, each["description"]))
    arguments = {}
    for name, schema in function["parameters"]["properties"].items():
        pattern = schema.get("pattern") or "|".join(schema["enum"])
        if found := re.search(pattern, question):
            arguments[name] = found.group()
    return {
        "id": f"call_{random_letters()}",
        "type": "function",
        "function": {"name": function["name"], "arguments": json.dumps(arguments)},
    }


def completion(request, message):
    reason = "tool_calls" if "tool_calls" in message else "stop"
    choice = {"index": 0, "message": {"role": "assistant"} | message, "finish_reason": reason}
    return {
        "id": f"chatcmpl-{random_letters()}",
        "object": "chat.completion",
        "created": 1_700_000_000,
        "model": request["model"],
        "choices": [choice],
        "usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120},
    }


def embeddings(request):
    texts = request["input"]
    if isinstance(texts, str):
        texts = [texts]
    data = []
    for index, text in enumerate(texts):
        vector = embed(text)
        if request.get("encoding_format") == "base64":
            vector = base64.b64encode(struct.pack(f"<{DIMENSIONS}f", *vector)).decode()
        data.append({"object": "embedding", "index": index, "embedding": vector})
    tokens = 10 * len(texts)
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return {"object": "list", "model": request["model"], "data": data, "usage": usage}


def embed(text):
    """A unit vector of hashed keywords, so that texts which share words are near each other.

    A little noise, the same for the same text, breaks the ties that Chroma would break at random.
    """
    noise = random.Random(text)
    counts = [noise.uniform(0, 0.004) for _ in range(DIMENSIONS)]
    for word in keywords(text):
        counts[zlib.crc32(word.encode()) % DIMENSIONS] += 1
    length = math.hypot(*counts) or 1
    return [count / length for count in counts]
