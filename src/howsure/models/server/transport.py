"""One request to a server, tried again for as long as that can help."""

import json
import random
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx2 as httpx

from howsure.core.errors import ModelError, one_line
from howsure.core.limits import MAX_ROW_BYTES
from howsure.models.pooled import Crew
from howsure.models.server.address import Address
from howsure.models.threads import per_process

_LONGEST_WAIT = 120
_TRIES_TO_CONNECT = 3
_FAILURES_TO_GIVE_UP = 32
_NO_QUOTA = re.compile(r"insufficient_quota|credit_balance_exhausted|(?:spend|usage)_limit_(?:exceeded|reached)")


class Response(NamedTuple):
    """A completion, or the status and words of a failure. Status 0 means that nothing usable came back."""

    body: dict[str, Any] | None
    status: int = 200
    error: str = ""
    attempts: int = 1
    retry_after: float | None = None
    from_litellm: bool = False

    @property
    def needs_another_seed(self) -> bool:
        """llama-server fails on a reply that it cannot parse, and the same seed would draw that reply again."""
        return self.status == 500 and "Failed to parse" in self.error

    @property
    def may_pass(self) -> bool:
        return (
            self.body is None
            and not self.needs_another_seed
            and (self.status in (0, 408, 409, 429) or self.status >= 500)
        )


class Transport:
    def __init__(self, address: Address, *, timeout: float, retries: int, concurrency: int) -> None:
        self._address, self._timeout, self._retries = address, timeout, retries
        self._key = address.key()
        host = urlsplit(address.base_url).hostname or ""
        name, scheme = ("api-key", "") if host.endswith(".azure.com") else ("Authorization", "Bearer ")
        connect = partial(
            httpx.Client,
            headers={name: scheme + self._key} if self._key else {},
            timeout=httpx.Timeout(timeout, connect=min(timeout, 10)),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=concurrency),
            # A proxy in the environment must not carry a local prompt off the machine.
            trust_env=not (host in ("localhost", "::1", "0.0.0.0") or host.startswith("127.")),
        )
        self._client = per_process(connect)
        self._reached = False
        self._failures_in_a_row = 0

    def __del__(self) -> None:
        if getattr(self, "_reached", False):
            self._client().close()

    def listing(self) -> Any:
        for _ in range(_TRIES_TO_CONNECT):
            try:
                response = self._client().get(self._address.url("models"), timeout=min(self._timeout, 10))
                if response.status_code < 429:
                    return response.json() if response.is_success else None
            except (httpx.HTTPError, ValueError):
                continue
        return None

    def complete(self, body: Mapping[str, Any], headers: Mapping[str, str], crew: Crew) -> Response:
        """Raises `ModelError` where every other request would fail in the same way."""
        attempts = 0
        while True:
            attempts += 1
            response = self._send(body, headers)._replace(attempts=attempts)
            self._stop_if_hopeless(response)
            if not response.may_pass or attempts > self._retries or (response.retry_after or 0) > _LONGEST_WAIT:
                break
            backoff = min(0.25 * 2 ** (attempts - 1), 8) * random.uniform(0.5, 1)
            crew.pause(backoff if response.retry_after is None else response.retry_after)
        self._failures_in_a_row = self._failures_in_a_row + 1 if response.may_pass else 0
        if self._failures_in_a_row >= _FAILURES_TO_GIVE_UP:
            self._failures_in_a_row = 0
            raise ModelError(f"{self._address.shown} keeps failing ({response.error}): run again when it is back.")
        return response

    def _stop_if_hopeless(self, response: Response) -> None:
        where, status, error = self._address.shown, response.status, response.error
        if status == 402 or (status in (400, 403, 429) and _NO_QUOTA.search(error)):
            raise ModelError(f"The quota at {where} is used up ({error}): add credit, and run again.")
        if status == 401 or (status == 403 and "moderation" not in error) or "API_KEY_INVALID" in error:
            variable = self._address.key_variable
            fix = f"check the key in {variable}" if variable else "name the key's variable with --api-key-env"
            raise ModelError(f"{where} refused access ({error}): {fix}.")
        if 300 <= status < 400:
            raise ModelError(f"{where} redirects elsewhere, where no key is sent: give the new address.")
        if not self._reached and response.attempts >= min(_TRIES_TO_CONNECT, self._retries + 1):
            raise ModelError(f"Cannot reach {where} ({error}): check the address, and that the server is running.")

    def _send(self, body: Mapping[str, Any], headers: Mapping[str, str]) -> Response:
        deadline = time.monotonic() + self._timeout
        content = bytearray()
        url, headers = self._address.url("chat/completions"), {"Content-Type": "application/json", **headers}
        try:
            with self._client().stream("POST", url, content=json.dumps(body), headers=headers) as raw:
                self._reached = True
                for chunk in raw.iter_bytes():
                    content += chunk
                    if time.monotonic() > deadline or len(content) > 8 * MAX_ROW_BYTES:
                        raise httpx.ReadTimeout("the reply did not end")
        except httpx.HTTPError as error:
            self._reached |= not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError)
            return Response(None, 0, self._masked(f"{type(error).__name__}: {error}"))
        return self._read(raw, bytes(content))._replace(from_litellm=any("litellm" in name for name in raw.headers))

    def _read(self, raw: httpx.Response, content: bytes) -> Response:
        try:
            parsed = json.loads(content)
        except (ValueError, RecursionError):
            parsed = None
        fields = parsed if isinstance(parsed, dict) else {}
        if raw.is_success and fields.get("choices") and isinstance(fields["choices"], list):
            return Response(fields)
        detail, status = fields.get("error"), raw.status_code
        if raw.is_success:
            # Gateways put errors inside a 200.
            code = detail.get("code") if isinstance(detail, dict) else None
            status = code if isinstance(code, int) and code >= 400 else 0
        # OpenAI forbids log-probabilities on some models with the status of a bad key.
        status = 400 if status == 403 and b"logprobs" in content else status
        words = [detail.get(key) for key in ("type", "code", "param", "message")] if isinstance(detail, dict) else []
        text = " ".join(word for word in words if isinstance(word, str)) or content[:2000].decode(errors="replace")
        return Response(None, status, self._masked(f"HTTP {raw.status_code}: {text}"), retry_after=_wait(raw.headers))

    def _masked(self, text: str) -> str:
        return one_line(text.replace(self._key, "***") if self._key else text)


def _wait(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(?:\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    try:
        return max(0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    except ValueError:
        return None
