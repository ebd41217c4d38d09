"""A model made from any Python function, sync or async."""

import asyncio
import inspect
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from itertools import chain
from typing import Any

from howsure.errors import InputError, summary
from howsure.models.base import Model
from howsure.models.threads import event_loop, raise_if_cancelled
from howsure.records import Sample
from howsure.sampling import Draw, Request, cut_at_stop

_SETTINGS = ("temperature", "seed", "max_tokens", "stop", "top_k", "top_p")


class FunctionModel(Model):
    """Calls `function` once for each sample, at most `concurrency` calls at a time.

    The first parameter gets the prompt: as a list of chat messages if it is named `messages`, else as
    text. Parameters named `temperature`, `seed`, `max_tokens`, `stop`, `top_k` or `top_p` get those
    settings. The function returns the reply's text, or a `Sample`.
    """

    def __init__(self, function: Callable[..., Any], *, name: str | None = None, concurrency: int = 8) -> None:
        if concurrency < 1:
            raise InputError(f"concurrency is {concurrency}: give 1 or more.")
        self.name = name or f"function:{getattr(function, '__name__', type(function).__name__)}"
        self._function = function
        self._concurrency = concurrency
        self._pool = ThreadPoolExecutor(concurrency, thread_name_prefix="howsure-model")
        parameters = list(inspect.signature(function).parameters.values())
        if not parameters:
            raise InputError("The model function takes no prompt: define it as f(messages, temperature).")
        self._takes_messages = parameters[0].name == "messages"
        self._required = {p.name for p in parameters[1:] if p.default is p.empty and p.name in _SETTINGS}
        self._named = {p.name for p in parameters[1:] if p.name in _SETTINGS}
        self._takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)

    def sample(self, requests: Iterable[Request]) -> Iterator[list[Sample]]:
        loop = event_loop()
        pending: deque[list[Future[Sample]]] = deque()
        try:
            for request in requests:
                pending.append(
                    [self._pool.submit(copy_context().run, self._draw, request, d, loop) for d in request.draws]
                )
                if len(pending) > 2 * self._concurrency:
                    yield _first_when_done(pending)
            while pending:
                yield _first_when_done(pending)
        finally:
            for future in chain.from_iterable(pending):
                future.cancel()

    def _draw(self, request: Request, draw: Draw, loop: asyncio.AbstractEventLoop) -> Sample:
        raise_if_cancelled()
        if not self._takes_messages and len(request.messages) > 1:
            return Sample.failed(
                "The model function takes one text, and this is a conversation: name its first parameter `messages`.",
                draw.temperature,
            )
        messages = [dict(message) for message in request.messages]
        try:
            reply = self._function(
                messages if self._takes_messages else messages[0]["content"], **self._settings(request, draw)
            )
            if inspect.isawaitable(reply):
                reply = asyncio.run_coroutine_threadsafe(asyncio.wait_for(reply, None), loop).result()
        except Exception as error:
            return Sample.failed(f"The model function raised {summary(error)}", draw.temperature)
        if reply is None or isinstance(reply, str):
            reply = Sample(reply or "")
        if not isinstance(reply, Sample):
            return Sample.failed(
                f"The model function returned a {type(reply).__name__}: return the reply's text.",
                draw.temperature,
            )
        text = cut_at_stop(reply.text, request.sampling.stop)
        finish_reason = reply.finish_reason if text == reply.text else "stop"
        return reply._replace(text=text, finish_reason=finish_reason, temperature=draw.temperature)

    def _settings(self, request: Request, draw: Draw) -> dict[str, object]:
        sampling = request.sampling
        # Services take 32-bit signed seeds at most.
        values = (draw.temperature, draw.seed % 2**31, sampling.max_tokens, list(sampling.stop) or None)
        settings = zip(_SETTINGS, (*values, sampling.top_k, sampling.top_p), strict=True)
        return {
            name: value
            for name, value in settings
            if name in self._required or (value is not None and (self._takes_any or name in self._named))
        }


def _first_when_done(pending: deque[list[Future[Sample]]]) -> list[Sample]:
    wait(pending[0])
    return [future.result() for future in pending.popleft()]
