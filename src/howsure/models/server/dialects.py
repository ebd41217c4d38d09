"""How each kind of server must be spoken to, so that it samples from the model's own distribution."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit


class Dialect(NamedTuple):
    neutral: Mapping[str, Any] = {"top_p": 1}
    """Fields that switch off the server's own cut-offs and caches, which would fake agreement."""
    most_choices: int = 128
    limit_field: str = "max_tokens"
    headers: Mapping[str, str] = {}
    hottest: float = float("inf")
    caveat: str | None = None


_UNFILTERED = {"top_p": 1, "top_k": -1, "min_p": 0, "repetition_penalty": 1}
_OPENAI = Dialect({}, limit_field="max_completion_tokens", hottest=2)

DIALECTS = {
    "generic": Dialect(),
    "openai": _OPENAI,
    "azure": _OPENAI,
    "vllm": Dialect(_UNFILTERED),
    # In its deterministic mode, the choices of one request share one seed and come out the same.
    "sglang": Dialect(_UNFILTERED, most_choices=1, caveat="SGLang's log-probabilities are taken after temperature."),
    "llama-server": Dialect({"top_p": 1, "top_k": 0, "min_p": 0, "repeat_penalty": 1}),
    "ollama": Dialect(
        most_choices=1,
        caveat="Ollama samples from its top 40 tokens, which raises agreement: set top_k 0 in a Modelfile.",
    ),
    "openrouter": Dialect(
        {
            "top_p": 1,
            "provider": {"allow_fallbacks": False, "require_parameters": True},
            "plugins": [{"id": "context-compression", "enabled": False}],
        },
        most_choices=1,
        headers={"X-OpenRouter-Cache": "false"},
        hottest=2,
    ),
    "litellm": Dialect(
        {"cache": {"no-cache": True, "no-store": True}},
        caveat="With drop_params, LiteLLM silently drops a temperature that the model refuses.",
    ),
    "gemini": Dialect({}, most_choices=8, hottest=2),
    # It would silently run anything hotter at 1.
    "anthropic": Dialect({}, most_choices=1, hottest=1),
}

_HOSTS = {
    "api.openai.com": "openai",
    ".azure.com": "azure",
    "openrouter.ai": "openrouter",
    "api.anthropic.com": "anthropic",
    "generativelanguage.googleapis.com": "gemini",
}
_OWNERS = {"vllm": "vllm", "sglang": "sglang", "llamacpp": "llama-server", "library": "ollama"}


def kind_by_host(base_url: str) -> str | None:
    host = urlsplit(base_url).hostname or ""
    return next((kind for ending, kind in _HOSTS.items() if host.endswith(ending)), None)


def kind_by_listing(listing: Any) -> str:
    """Servers sign the entries of /models."""
    try:
        return next((_OWNERS[m["owned_by"]] for m in listing["data"] if m.get("owned_by") in _OWNERS), "generic")
    except (KeyError, TypeError, AttributeError):
        return "generic"
