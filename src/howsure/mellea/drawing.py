"""Draw a sweep's samples through any Mellea backend, in as few requests as it allows."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mellea.backends import ModelOption
from mellea.core import Backend, Context
from mellea.plugins import PluginViolationError

from howsure.answers.replies import without_reasoning
from howsure.core.errors import InputError, summary
from howsure.core.records import Sample, Usage, finish_reason
from howsure.core.sampling import Draw, Sampling, failed
from howsure.core.schemas import described_calls
from howsure.mellea.backend import SWEEP, HowsureBackend
from howsure.mellea.internals import Thunk, provider, sibling
from howsure.models.server.responses import read_choice


@dataclass(frozen=True)
class Call:
    """What Mellea asked of the strategy."""

    action: Any
    context: Context
    backend: Backend
    format: Any
    model_options: dict[str, Any]
    tool_calls: bool


class Drawn(NamedTuple):
    """A failed sample has no thunk."""

    sample: Sample
    thunk: Thunk | None = None


async def draw_sweep(call: Call, sampling: Sampling, *, use_n: bool, concurrency: int) -> list[Drawn]:
    draws = sampling.request([]).draws
    if isinstance(call.backend, HowsureBackend):
        plan = {"samples": sampling.samples, "temperatures": sampling.temperatures, "seed": sampling.seed}
        return await _request(call, draws, {SWEEP: plan})
    # Mellea reads tool calls only from a response's first choice.
    takes_n = use_n and provider(call.backend) == "openai" and not call.tool_calls
    groups: dict[float, list[Draw]] = {}
    for draw in draws:
        groups.setdefault(draw.temperature if takes_n else draw.place, []).append(draw)
    slots = asyncio.Semaphore(concurrency)

    async def serve(group: Sequence[Draw]) -> dict[Draw, Drawn]:
        options = {
            ModelOption.TEMPERATURE: group[0].temperature,
            ModelOption.SEED: group[0].server_seed,
            ModelOption.STREAM: False,
        }
        async with slots:
            found = await _request(call, group, options | ({"n": len(group)} if len(group) > 1 else {}))
        # A server may refuse `n`, or ignore it.
        rest = await asyncio.gather(*(serve([draw]) for draw in group[len(found) :]))
        return dict(zip(group, found, strict=False)) | {draw: drawn for part in rest for draw, drawn in part.items()}

    parts = await asyncio.gather(*map(serve, groups.values()))
    by_draw = {draw: drawn for part in parts for draw, drawn in part.items()}
    return [by_draw[draw] for draw in draws]


async def _request(call: Call, draws: Sequence[Draw], options: dict[str, Any]) -> list[Drawn]:
    """A failed request for several gives none, so that they are asked for singly."""
    thunk = None
    try:
        thunk, _ = await call.backend.generate_from_context(
            call.action,
            call.context,
            format=call.format,
            model_options=call.model_options | options,
            tool_calls=call.tool_calls,
        )
        await thunk.avalue()
    except (PluginViolationError, InputError):
        raise
    except Exception as error:
        # Where only the first reply did not parse, the others are still there.
        if not (thunk and thunk.is_computed() and thunk.generate_log):
            return [] if "n" in options else [Drawn(sample) for sample in failed(draws, summary(error))]
    return [_parsed(call, thunk, *reply) for reply in _replies(thunk, draws)]


def _replies(thunk: Thunk, draws: Sequence[Draw]) -> list[tuple[Sample, object]]:
    """Each with the raw response that its own thunk should show. None stands for the thunk itself."""
    response = thunk.raw.response
    if thunk.raw.provider == "howsure" and response:
        return [(sample, [sample]) for sample in response]
    counts = thunk.generation.usage or {}
    usage = Usage(1, counts.get("prompt_tokens") or 0, counts.get("completion_tokens") or 0)
    if len(draws) > 1 and isinstance(response, dict):
        return [
            (
                read_choice(choice, draw.temperature)._replace(usage=None if at else usage),
                response | {"choices": [choice]},
            )
            for at, (choice, draw) in enumerate(zip(response["choices"], draws, strict=False))
        ]
    reason = finish_reason(next(iter(thunk.generation.finish_reasons or ()), None))
    sample = Sample(thunk.value or "", reason, draws[0].temperature, usage=usage)
    if calls := [(tool.name, tool.args) for tool in thunk.tool_calls or ()]:
        sample = sample._replace(text=described_calls(calls), tool_calls=[{"name": name} for name, _ in calls])
    return [(sample, None)]


def _parsed(call: Call, first: Thunk, sample: Sample, response: object) -> Drawn:
    if sample.error:
        return Drawn(sample)
    text = without_reasoning(sample.text)
    try:
        if call.format:
            call.format.model_validate_json(text)
        thunk = first if response is None else sibling(first, text, response, sample.reasoning)
        if thunk.parsed_repr is None:
            raise ValueError("the action rejects it")
    except Exception as error:
        cause = (
            "was cut off: raise the token limit"
            if sample.finish_reason == "length"
            else f"does not parse ({summary(error)})"
        )
        return Drawn(sample._replace(finish_reason="error", error=f"The reply {cause}."))
    return Drawn(sample, thunk)
