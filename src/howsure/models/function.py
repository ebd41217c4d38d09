"""A model made from any Python function, sync or async."""

import asyncio
import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from howsure.errors import InputError, summary
from howsure.models.base import estimate_tokens
from howsure.models.pooled import Job, PooledModel
from howsure.records import Sample, Usage
from howsure.sampling import Draw, Request, cut_at_stop

_SETTINGS = ("temperature", "seed", "max_tokens", "stop", "top_k", "top_p")


class FunctionModel(PooledModel):
    """Calls `function` once for each sample, at most `concurrency` calls at a time.

    The first parameter gets the prompt: as a list of chat messages if it is named `messages`, else as
    text. Parameters named `temperature`, `seed`, `max_tokens`, `stop`, `top_k` or `top_p` get those
    settings. The function returns the reply's text, or a `Sample`.
    """

    backend = "function"

    def __init__(self, function: Callable[..., Any], *, name: str | None = None, concurrency: int = 8) -> None:
        super().__init__(concurrency)
        self.name = name or f"function:{getattr(function, '__name__', type(function).__name__)}"
        self._function = function
        self._fingerprint = "" if name else _fingerprint(function)
        parameters = list(inspect.signature(function).parameters.values())
        if not parameters:
            raise InputError("The model function takes no prompt: define it as f(messages, temperature).")
        self._takes_messages = parameters[0].name == "messages"
        self._required = {p.name for p in parameters[1:] if p.default is p.empty and p.name in _SETTINGS}
        self._named = {p.name for p in parameters[1:] if p.name in _SETTINGS}
        self._takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)

    @property
    def identity(self) -> str:
        return f"function {self.name} {self._fingerprint}"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(FunctionModel, self._function, name=self.name, concurrency=self.concurrency), ()

    def _fetch(self, request: Request, draws: Sequence[Draw], job: Job) -> list[Sample]:
        sample = self._draw(request, draws[0], job.loop)
        prompt = "".join(message["content"] for message in request.messages)
        estimated = Usage(1) if sample.error else Usage(1, estimate_tokens(prompt), estimate_tokens(sample.text))
        return [sample._replace(usage=sample.usage or estimated)]

    def _draw(self, request: Request, draw: Draw, loop: asyncio.AbstractEventLoop) -> Sample:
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


def _fingerprint(function: Callable[..., Any]) -> str:
    """A function's code, and the texts and client model names that it refers to, tell it from its namesakes."""
    if isinstance(function, partial):
        return _fingerprint(function.func) + repr(_names([*function.args, *function.keywords.values()]))
    if not hasattr(function, "__code__"):
        return repr(_names([function]))
    code = function.__code__
    variables = inspect.getclosurevars(function)
    referred = [*variables.nonlocals.values(), *variables.globals.values(), getattr(function, "__self__", None)]
    return repr((code.co_code, code.co_names, _names([*code.co_consts, *(function.__defaults__ or ()), *referred])))


def _names(values: Iterable[object]) -> list[str]:
    found = ((value, getattr(value, "model", None), getattr(value, "model_name", None)) for value in values)
    return [text for texts in found for text in texts if isinstance(text, str)]
