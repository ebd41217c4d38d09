"""Where requests go, and which key may go with them."""

import os
from typing import NamedTuple
from urllib.parse import urlsplit, urlunsplit

from howsure.core.errors import InputError, host_of

# Prefix: the address, and the variable that holds its key.
SERVICES = {
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "anthropic": ("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
    "gemini": ("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    "azure": ("", "AZURE_OPENAI_API_KEY"),
    "ollama": ("http://127.0.0.1:11434/v1", None),
}


class Address(NamedTuple):
    model: str
    base_url: str
    key_variable: str | None
    service: str | None

    @property
    def host(self) -> str:
        """All that may be shown."""
        return host_of(self.base_url)

    @property
    def identity(self) -> str:
        """Part of the keys of stored samples. It may hold a secret, so it is only ever hashed."""
        parts = urlsplit(self.base_url)
        return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], parts.path, "", ""))

    def url(self, path: str) -> str:
        parts = urlsplit(self.base_url)
        return urlunsplit(parts._replace(path=f"{parts.path}/{path}"))

    def key(self) -> str | None:
        if self.key_variable is None:
            return None
        key = os.environ.get(self.key_variable, "").strip()
        if not key or not (key.isascii() and key.isprintable()):
            # The user may have given the key itself, so the name is shown only if it looks like one.
            name = self.key_variable if self.key_variable.replace("_", "").isalpha() else "that `api_key_env=` names"
            raise InputError(f"The environment variable {name} holds no key: set it to your key for {self.host}.")
        return key


def names_service(model: str) -> bool:
    return ":" in model and model.partition(":")[0].lower() in SERVICES


def without_service(model: str) -> str:
    return model.partition(":")[2] if names_service(model) else model


def locate(model: str, base_url: str | None, api_key_env: str | None) -> Address:
    """A service's usual key goes only to that service's own address."""
    service = None
    if names_service(model):
        prefix, _, model = model.partition(":")
        service = prefix.lower()
    homes = {name: _tidy(home) for name in SERVICES if (home := _home(name))}
    if base_url is None and service not in homes:
        raise InputError("Azure has no address: set AZURE_OPENAI_ENDPOINT, or give `base_url=`.")
    url = homes[service] if base_url is None and service else _tidy(base_url or "")
    owner = next((name for name in SERVICES if url in (homes.get(name), SERVICES[name][0])), None)
    if not model:
        raise InputError("The server's model has no name: give it with `model=`.")
    return Address(model, url, api_key_env or (SERVICES[owner][1] if owner else None), service or owner)


def _home(service: str) -> str | None:
    if service == "azure":
        endpoint = os.environ.get("AZURE_OPENAI_ENDPOINT", "").rstrip("/").removesuffix("/v1").removesuffix("/openai")
        return endpoint and f"{endpoint}/openai/v1"
    return (service == "openai" and os.environ.get("OPENAI_BASE_URL")) or SERVICES[service][0]


def _tidy(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address:
        raise InputError("The base URL is no web address: write it as in http://localhost:8000/v1.")
    return urlunsplit(parts._replace(path=parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"))
