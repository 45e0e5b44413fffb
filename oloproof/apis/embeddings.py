"""OpenAI's and Gemini's embeddings."""

from oloproof.apis.gemini import model_in
from oloproof.apis.shapes import Api, Data, Reading, Said, objects, part, readable, tokens


class EmbeddingReading(Reading):
    """Reads the model and the usage from a reply that holds embeddings."""

    def add(self, data: Data) -> None:
        self._note(data)
        vectors = [each for each in objects(data.get("data")) if "embedding" in each]
        self.complete = bool(vectors or data.get("embedding") or data.get("embeddings"))
        usage = data.get("usage") or data.get("usageMetadata")
        self.input_tokens = tokens(usage, "prompt_tokens", "promptTokenCount")
        if self.input_tokens is None:
            self.input_tokens = tokens(usage, "total_tokens")
        self.output_tokens = None if self.input_tokens is None else 0


class OpenAIEmbeddings(Api):
    """Recognises and reads requests for OpenAI's embeddings."""

    is_embedding = True
    reading = EmbeddingReading

    def accepts(self, body: Data) -> bool:
        return isinstance(body.get("model"), str) and isinstance(body.get("input"), str | list)

    def messages(self, body: Data) -> list[Said]:
        given = body["input"]
        is_one = isinstance(given, str) or any(isinstance(each, int) for each in given[:1])
        return [
            Said("user", f"[{len(each)} tokens]" if isinstance(each, list) else readable(each))
            for each in ([given] if is_one else given)
        ]


class GeminiEmbeddings(Api):
    """Recognises and reads requests for Gemini's embeddings."""

    is_embedding = True
    reading = EmbeddingReading

    def accepts(self, body: Data) -> bool:
        return bool(self.messages(body))

    def model(self, body: Data, path: str) -> str | None:
        return model_in(path)

    def messages(self, body: Data) -> list[Said]:
        contents = (part(each, "content") for each in objects(body.get("requests")) or [body])
        return [Said("user", readable(each.get("parts"))) for each in contents if each]
