"""An OpenAI-compatible endpoint that adds confidence."""

import os
import socket
from collections.abc import Callable, Sequence
from typing import Unpack

from howsure.core.errors import InputError, needs_extra
from howsure.core.keywords import spells_out_keywords

with needs_extra("serve", "The server"):
    import uvicorn

    from howsure.serve.app import create_app
from howsure.serve.answering import ServeOptions
from howsure.serve.guards import is_loopback

# Kubernetes kills a process 30 seconds after it asks it to stop.
_SECONDS_TO_DRAIN = 25


@spells_out_keywords
def serve(
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    key_env: str | None = None,
    aliases: Sequence[str] = (),
    ready: Callable[[str], object] = lambda url: None,
    **options: Unpack[ServeOptions],
) -> None:
    """Serve until interrupted. `key_env` names the environment variable that holds the key which clients must send.

    >>> howsure.serve.serve("0.0.0.0", model=model)
    Traceback (most recent call last):
    howsure.core.errors.InputError: On 0.0.0.0, other machines could use the model: ...
    """
    key = os.environ.get(key_env, "").strip() if key_env else None
    if key == "":
        raise InputError("The environment variable that `key_env=` names holds no key: set it.")
    if key is None and not is_loopback(host):
        raise InputError(
            f"On {host}, other machines could use the model: put a key in a variable, and name it with `key_env=`."
        )
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}, port {port} ({error}): choose another.") from error
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        app = create_app(key=key, aliases=aliases, **options)
        ready(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/v1")
        uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_SECONDS_TO_DRAIN)).run(
            [listener]
        )


__all__ = ["create_app", "serve"]
