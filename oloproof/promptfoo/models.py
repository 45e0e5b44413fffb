"""A promptfoo provider that is a model, as a model's block."""

import re
from typing import Any

from oloproof.promptfoo.nodes import Node, Omissions, Unsupported
from oloproof.promptfoo.secrets import without_secrets
from oloproof.promptfoo.templates import with_variables

_OWN = {
    **{name: name for name in ("openai", "anthropic", "azure", "groq", "deepseek", "mistral")},
    **{name: name for name in ("xai", "openrouter", "ollama")},
    "azureopenai": "azure",
    "google": "gemini",
    "palm": "gemini",
}
_COMPATIBLE = {
    "togetherai": ("https://api.together.xyz/v1", "TOGETHER_API_KEY"),
    "fireworks": ("https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY"),
    "perplexity": ("https://api.perplexity.ai", "PERPLEXITY_API_KEY"),
    "cerebras": ("https://api.cerebras.ai/v1", "CEREBRAS_API_KEY"),
    "hyperbolic": ("https://api.hyperbolic.xyz/v1", "HYPERBOLIC_API_KEY"),
    "alibaba": ("https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY"),
    "litellm": ("http://localhost:4000", None),
    "localai": ("http://localhost:8080/v1", None),
}
# promptfoo sends its calls wherever these variables say, such as to a company's proxy.
_ADDRESS_VARIABLES = {
    "openai": "${OPENAI_BASE_URL:-https://api.openai.com/v1}",
    "anthropic": "${ANTHROPIC_BASE_URL:-https://api.anthropic.com}",
    "ollama": "${OLLAMA_BASE_URL:-http://localhost:11434}/v1",
}
_CHAT_APIS = ("chat", "messages", "responses", "embedding", "embeddings")
_OTHER_APIS = (
    *("completion", "assistant", "image", "realtime", "moderation", "transcription", "agents"),
    *("live", "video", "voice", "codex-sdk", "chatkit", "claude-agent-sdk", "claude-code"),
)
_PARAMS = (
    *("top_p", "top_k", "seed", "stop", "stop_sequences", "presence_penalty", "frequency_penalty"),
    *("response_format", "tool_choice", "parallel_tool_calls", "reasoning_effort", "thinking"),
    *("verbosity", "user", "logit_bias", "service_tier"),
)
_CAPS = (
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "maxOutputTokens",
    "num_predict",
)
_READ_ELSEWHERE = ("tools", "inputCost", "outputCost", "cost", "showThinking", "apiVersion")
_SENT_NO_DEFAULTS = ("ollama", "google", "palm")
_REASONS = re.compile(r"(.*/)?(o\d|gpt-5)")


def is_model(name: str) -> bool:
    return name.partition(":")[0] in (*_OWN, *_COMPATIBLE)


def model_block(
    name: str, config: Node, omissions: Omissions, has_defaults: bool = True
) -> dict[str, Any]:
    """If it `has_defaults`, it gets the temperature and token limit that promptfoo would send."""
    vendor, _, rest = name.partition(":")
    api, _, model = rest.partition(":")
    if not is_model(name) or api in _OTHER_APIS:
        raise Unsupported(f"oloproof has no provider for {vendor}:{api}".removesuffix(":"))
    if not (model := (model if api in _CHAT_APIS else rest) or config["model"].value):
        raise Unsupported("it names no model")
    if api == "responses":
        omissions.add(
            config, "this model is called through chat completions, not the Responses API"
        )
    block: dict[str, Any] = {"provider": _OWN.get(vendor, "openai_compatible"), "model": model}
    block |= _address(vendor, config, omissions)
    if (
        has_defaults
        and vendor not in _SENT_NO_DEFAULTS
        and not _REASONS.match(model)
        and not config["thinking"]
    ):
        block |= {"temperature": 0, "max_tokens": 1024}
    settings = config.value or {}
    for key in settings.keys() & _CAPS:
        block["max_tokens"] = settings[key]
    if "temperature" in settings and not _REASONS.match(model):
        block["temperature"] = settings["temperature"]
    params = {key: with_files(config[key]) for key in _PARAMS if config[key]}
    if params := params | (config["passthrough"].value or {}):
        block["params"] = params
    if config["headers"]:
        block["headers"] = without_secrets(config["headers"], omissions)
    taken = ("model", "apiBaseUrl", "apiHost", "apiKeyEnvar", "apiKey", "temperature", "headers")
    omissions.other_keys(config, (*taken, "passthrough", *_CAPS, *_PARAMS, *_READ_ELSEWHERE))
    return block


def with_files(node: Node) -> Any:
    """A value, with the content of each file that it names."""
    node = node.loaded()
    if isinstance(node.value, dict):
        return {key: with_files(node.holding(each)) for key, each in node.value.items()}
    return (
        [with_files(node.holding(v)) for v in node.value]
        if isinstance(node.value, list)
        else node.value
    )


def _address(vendor: str, config: Node, omissions: Omissions) -> dict[str, Any]:
    url, variable = _COMPATIBLE.get(vendor, (None, None))
    if host := config["apiHost"].value:
        url = host if "://" in host else f"https://{host}" + ("/v1" if vendor == "openai" else "")
    if config["apiBaseUrl"]:
        url = without_secrets(config["apiBaseUrl"], omissions)
    if vendor in _ADDRESS_VARIABLES:
        url = url or _ADDRESS_VARIABLES[vendor]
    elif vendor in ("azure", "azureopenai"):
        url, variable = url or "https://${AZURE_API_HOST}", "AZURE_API_KEY"
    elif vendor in ("google", "palm"):
        url = url and f"{url.rstrip('/')}/v1beta/openai"
    if key := config["apiKey"].value:
        if named := re.fullmatch(r"\$\{(\w+)\}", with_variables(str(key))):
            variable = named[1]
        else:
            omissions.add(config["apiKey"], "the key is not copied. Set it in the environment")
    found = {
        "base_url": url and with_variables(url),
        "api_key_env": config["apiKeyEnvar"].value or variable,
    }
    return {key: value for key, value in found.items() if value}
