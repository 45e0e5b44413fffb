"""Where a model's API is, and the key for it."""

from oloproof.config.document import Section
from oloproof.config.settings import EndpointSettings, typed
from oloproof.config.workspace import Workspace
from oloproof.providers.addresses import check_address
from oloproof.providers.anthropic import Anthropic
from oloproof.providers.openai import OpenAI, OpenAICompatible
from oloproof.providers.wire import Adapter

PROVIDERS: dict[str, Adapter] = {
    "anthropic": Anthropic(),
    "openai": OpenAI(),
    "openai_compatible": OpenAICompatible(),
}


class Endpoint:
    """`base_url` holds no secret. `url` and `key` do, and are asked for only before a call."""

    options = typed(EndpointSettings)

    def __init__(self, section: Section, workspace: Workspace) -> None:
        self.section = section
        self._workspace = workspace
        self.adapter = PROVIDERS[self.options.provider]
        self.base_url = self.adapter.base_url or ""
        if "base_url" in section:
            self.base_url = workspace.expand(section, "base_url").rstrip("/")
            check_address(self.base_url, section, "base_url")
        elif not self.base_url:
            hint = "Add it, as in base_url: http://localhost:11434/v1."
            raise section.error("provider", "openai_compatible needs a base_url", hint)

    def url(self) -> str:
        base = self.base_url
        if "base_url" in self.section:
            base = self._workspace.expand(self.section, "base_url", secrets=True)
        base, mark, query = base.partition("?")
        return self.adapter.url(base.rstrip("/")) + mark + query

    def key(self) -> str | None:
        variable = self.options.api_key_env or self.adapter.key_variable
        if variable is None:
            return None
        at = "api_key_env" if "api_key_env" in self.section else "provider"
        return read_key(variable, self.section, at, self._workspace, "the model")


def read_key(variable: str, section: Section, at: str, workspace: Workspace, who: str) -> str:
    key = workspace.environ.get(variable, "").strip()
    if not key or not (key.isascii() and key.isprintable()):
        trouble = "holds characters that no key has" if key else "is not set"
        setting = "key_env" if at == "key_env" else "api_key_env"
        hint = f"Set it, or put it in {workspace.env_file.name}. `{setting}` names another."
        raise section.error(at, f"{variable} {trouble}, and {who} needs it", hint)
    return key
