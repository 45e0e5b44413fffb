"""Gemini's generateContent, on Google's own API and on Vertex AI."""

from oloproof.apis.shapes import (
    Api,
    Data,
    Reading,
    Said,
    ToolCall,
    objects,
    part,
    readable,
    text_of,
    tokens,
)

_OWN_TOOLS = ("functionDeclarations", "function_declarations", "computerUse", "computer_use")


class GeminiReading(Reading):
    """Reads the first candidate in a Gemini reply. A stream's events have the same shape."""

    def add(self, data: Data) -> None:
        self._note(data, "modelVersion")
        if usage := data.get("usageMetadata"):
            self.input_tokens = tokens(usage, "promptTokenCount", "toolUsePromptTokenCount")
            self.cached_tokens = tokens(usage, "cachedContentTokenCount")
            made = tokens(usage, "candidatesTokenCount", "thoughtsTokenCount")
            self.output_tokens = None if self.input_tokens is None else made or 0
        if part(data, "promptFeedback").get("blockReason"):
            self.complete = True
        for candidate in objects(data.get("candidates")):
            self.complete = self.complete or bool(candidate.get("finishReason"))
            for each in () if candidate.get("index") else _parts(part(candidate, "content")):
                self.pieces.append(text_of(each.get("text")))
                if call := _tool_call(each):
                    self.calls[str(len(self.calls))] = call


class Gemini(Api):
    """Recognises and reads requests to generateContent."""

    reading = GeminiReading

    def accepts(self, body: Data) -> bool:
        return any("parts" in content for content in _contents(body))

    def model(self, body: Data, path: str) -> str | None:
        return model_in(path)

    def messages(self, body: Data) -> list[Said]:
        system = part(body, "systemInstruction") or part(body, "system_instruction")
        found = [Said("system", readable(_parts(system)))] if system else []
        for content in _contents(body):
            calls, rest = [], []
            for each in _parts(content):
                if result := part(each, "functionResponse") or part(each, "function_response"):
                    found.append(
                        Said("tool", result.get("response"), (), text_of(result.get("id")))
                    )
                elif call := _tool_call(each):
                    calls.append(call)
                else:
                    rest.append(each)
            if calls or rest:
                role = "assistant" if content.get("role") == "model" else "user"
                found.append(Said(role, readable(rest), calls))
        return found

    def server_state(self, body: Data, path: str) -> str:
        tools = objects(body.get("tools")) or [part(body, "tools")]
        hosted = any(name not in _OWN_TOOLS for tool in tools for name in tool)
        return "a hosted tool" if hosted else ""


def model_in(path: str) -> str:
    return path.rpartition("/")[2].partition(":")[0]


def _contents(body: Data) -> list[Data]:
    return objects(body.get("contents")) or [part(body, "contents")]


def _parts(content: Data) -> list[Data]:
    parts = objects(content.get("parts")) or objects([content.get("parts")])
    return [each for each in parts if not each.get("thought")]


def _tool_call(each: Data) -> ToolCall | None:
    if not (call := part(each, "functionCall") or part(each, "function_call")):
        return None
    return ToolCall(text_of(call.get("name")), call.get("args") or "", text_of(call.get("id")))
