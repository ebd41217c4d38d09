"""Every private name of Mellea's that howsure touches. Its own backends build their thunks in the same way."""

import asyncio
from collections.abc import Callable, Coroutine
from copy import copy
from dataclasses import replace
from datetime import datetime
from typing import Any

from mellea.core import Backend, GenerateLog, GenerateType, ModelOutputThunk
from mellea.helpers import send_to_queue

Thunk = ModelOutputThunk[Any]


def model_name(backend: Backend) -> str:
    return str(backend._model_id)


def provider(backend: Backend) -> str:
    return backend._provider


def address(backend: Backend) -> str:
    """Of a stock backend's server, if it has one."""
    return str(getattr(backend, "_base_url", None) or "")


def name_backend(backend: Backend, model: str, provider: str) -> None:
    """Hooks and `with session:` read these, and the base class does not set them."""
    backend._model_id, backend._provider = model, provider


def lazy_thunk(log: GenerateLog, work: Coroutine[Any, Any, Any], fill: Callable[[Thunk, Any], str]) -> Thunk:
    """Only a thunk that is computed later fires `generation_post_call`. `fill` gets what `work` returns."""
    thunk: Thunk = ModelOutputThunk(None)

    async def process(thunk: Thunk, outcome: Any) -> None:
        thunk._underlying_value = fill(thunk, outcome)

    async def finish(thunk: Thunk) -> None:
        thunk._generate_log = replace(log, result=thunk, date=datetime.now())

    thunk._call.action, thunk._call.model_options = log.action, log.model_options
    generation = thunk._gen
    generation.start, generation.generate_type = datetime.now(), GenerateType.ASYNC
    generation.process, generation.post_process = process, finish
    generation.generate = asyncio.create_task(send_to_queue(work, thunk))
    return thunk


def sibling(first: Thunk, text: str, response: object, thinking: str | None) -> Thunk:
    """Another reply to the same call, parsed as its action wants. Raises if it does not parse."""
    assert first.generate_log
    thunk: Thunk = ModelOutputThunk(text)
    thunk._call, thunk.thinking = copy(first._call), thinking
    thunk.raw = replace(first.raw, response=response)
    # The first thunk's usage covers the whole request.
    thunk.generation = replace(first.generation, usage=None)
    thunk._generate_log = replace(first.generate_log, result=thunk, extra=dict(first.generate_log.extra or {}))
    thunk._set_parsed_repr()
    return thunk
