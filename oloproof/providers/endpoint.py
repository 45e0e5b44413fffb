"""Where a model's API is, and the key for it."""

from oloproof.config.document import Section
from oloproof.config.settings import EndpointSettings, typed
from oloproof.config.workspace import Workspace
from oloproof.providers.addresses import check_address
from oloproof.providers.anthropic import Anthropic
from oloproof.providers.headers import Headers
from oloproof.providers.openai import NEW_CAP, Azure, OpenAI
from oloproof.providers.wire import Adapter

PROVIDERS: dict[str, Adapter] = {
    "anthropic": Anthropic(),
    "azure": Azure(None, "AZURE_OPENAI_API_KEY", NEW_CAP),
    "deepseek": OpenAI("https://api.deepseek.com/v1", "DEEPSEEK_API_KEY", takes_schemas=False),
    "gemini": OpenAI("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    "groq": OpenAI("https://api.groq.com/openai/v1", "GROQ_API_KEY", NEW_CAP),
    "mistral": OpenAI("https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
    "ollama": OpenAI("http://localhost:11434/v1", None, most_at_once=1),
    "openai": OpenAI("https://api.openai.com/v1", "OPENAI_API_KEY", NEW_CAP),
    "openai_compatible": OpenAI(None, None),
    "openrouter": OpenAI("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "xai": OpenAI("https://api.x.ai/v1", "XAI_API_KEY", NEW_CAP),
}
_EXAMPLES = {
    "azure": "https://RESOURCE.openai.azure.com",
    "openai_compatible": "http://localhost:8000/v1",
}


class Endpoint:
    """A provider's address and key.

    `base_url` holds no secret. `url` and `key` do, and are asked for only before a call.
    """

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
            hint = f"Add it, as in base_url: {_EXAMPLES[self.options.provider]}."
            raise section.error("provider", f"{self.options.provider} needs a base_url", hint)
        self.headers = Headers(section.child("headers"), workspace)

    def url(self, route: str = "") -> str:
        base = self.base_url
        if "base_url" in self.section:
            base = self._workspace.expand(self.section, "base_url", secrets=True)
        base, mark, query = base.partition("?")
        return self.adapter.url(base.rstrip("/"), route) + mark + query

    def key(self) -> str | None:
        variable = self.options.api_key_env or self.adapter.key_variable
        if variable is None or (
            self.headers.has_credential
            and "api_key_env" not in self.section
            and not self._workspace.environ.get(variable)
        ):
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
