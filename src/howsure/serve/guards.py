"""What a request must pass before any work is done on it."""

import asyncio
import hmac
import ipaddress
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from howsure.core.limits import MAX_REQUEST_BYTES, MAX_REQUESTS_IN_FLIGHT

_TYPES = {401: "authentication_error", 429: "rate_limit_error", 502: "server_error", 503: "server_error"}
_SECONDS_FOR_BODY = 20
_TOO_SLOW = f"The request's body did not arrive within {_SECONDS_FOR_BODY} seconds."
_TOO_LARGE = f"The request is over {MAX_REQUEST_BYTES // 2**20} MB: shorten it."


def as_response(body: Mapping[str, Any], status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """In ASCII, which can hold even half an emoji."""
    return Response(json.dumps(body), status, headers, "application/json")


def refusal(status: int, message: str, param: str | None = None, headers: Mapping[str, str] | None = None) -> Response:
    """In OpenAI's form."""
    code = "model_not_found" if (status, param) == (404, "model") else None
    error = {"message": message, "type": _TYPES.get(status, "invalid_request_error"), "param": param, "code": code}
    return as_response({"error": error}, status, headers)


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _limited(receive: Receive) -> Receive:
    """A body must be small enough, and come soon enough: a stalled upload holds a place that others need."""
    size = 0
    deadline: float | None = asyncio.get_running_loop().time() + _SECONDS_FOR_BODY

    async def limited() -> Message:
        nonlocal size, deadline
        try:
            async with asyncio.timeout_at(deadline):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, _TOO_SLOW, {"Connection": "close"}) from None
        if (size := size + len(message.get("body", b""))) > MAX_REQUEST_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        if not message.get("more_body"):
            deadline = None
        return message

    return limited


class Guard:
    def __init__(self, app: ASGIApp, key: str | None) -> None:
        self._app, self._key, self._in_flight = app, key, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith("/v1"):
            return await self._app(scope, receive, send)
        if refused := self._refusal(Request(scope)):
            return await refused(scope, receive, send)
        has_replied = False

        async def noting_reply(message: Message) -> None:
            nonlocal has_replied
            has_replied = True
            await send(message)

        self._in_flight += 1
        try:
            await self._app(scope, _limited(receive), noting_reply)
        except asyncio.CancelledError:
            # The server is stopping, and has waited as long as it can.
            if has_replied:
                raise
            await refusal(503, "The server is stopping: try again.", headers={"Retry-After": "1"})(scope, receive, send)
        finally:
            self._in_flight -= 1

    def _refusal(self, request: Request) -> Response | None:
        headers = request.headers
        if self._key is None:
            # A web page can reach a loopback port under a name of its own.
            if not is_loopback(headers.get("host", "").rsplit(":", 1)[0].strip("[]")):
                return refusal(403, "Without a key, this server answers only to localhost.")
        elif not hmac.compare_digest(
            headers.get("authorization", "").encode("latin-1"), f"Bearer {self._key}".encode()
        ):
            return refusal(401, "The API key is missing or wrong.", headers={"WWW-Authenticate": "Bearer"})
        if (length := headers.get("content-length", "")).isdecimal() and int(length) > MAX_REQUEST_BYTES:
            return refusal(413, _TOO_LARGE)
        if self._in_flight >= MAX_REQUESTS_IN_FLIGHT:
            return refusal(
                429,
                f"{MAX_REQUESTS_IN_FLIGHT} requests are in progress: try again shortly.",
                headers={"Retry-After": "1"},
            )
        return None
