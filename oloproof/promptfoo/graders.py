"""The one judge and the one embedding model that the imported assertions share."""

from typing import Any

from oloproof.promptfoo.models import model_block
from oloproof.promptfoo.nodes import Node, Omissions, Unsupported
from oloproof.promptfoo.providers import Provider, providers_in

_DEFAULTS = {"judge": "openai:gpt-4.1", "embeddings": "openai:embedding:text-embedding-3-large"}
_BY_PURPOSE = {"judge": "text", "embeddings": "embedding"}


class Graders:
    """Chooses the models for the imported assertions."""

    def __init__(self, omissions: Omissions) -> None:
        self._omissions = omissions
        self.models: dict[str, dict[str, Any]] = {}
        self.priced_by: list[Node] = []  # The assertions that need a price.

    def choose(self, key: str, assertion: Node, provider: Node | None) -> None:
        """`key` is judge or embeddings. The first model that an assertion asks for is kept."""
        if provider and set(_BY_PURPOSE.values()) & set(provider.keys()):
            provider = provider[_BY_PURPOSE[key]]
        named = next(providers_in(provider), None) if provider else None
        if named is None or ("embedding" in named.name) != (key == "embeddings"):
            named = Provider(assertion.holding({}), _DEFAULTS[key])
            model = named.name.rpartition(":")[2]
            why = f"this assertion names no model, so `{key}` is OpenAI's {model}"
            self._omissions.add(assertion, why)
        block = model_block(named.name, named.node["config"], self._omissions, has_defaults=False)
        if self.models.setdefault(key, block) != block:
            raise Unsupported(
                f"it names a second model, and a suite's assertions share one `{key}`"
            )

    def need_prices(self, assertion: Node) -> None:
        self.priced_by.append(assertion)
