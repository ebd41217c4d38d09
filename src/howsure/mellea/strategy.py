"""The sampling strategy."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

from mellea.backends import ModelOption
from mellea.core import Backend, Context, Requirement, SamplingStrategy
from mellea.stdlib.components import Instruction
from mellea.stdlib.requirements import reqify

from howsure.core.errors import InputError, ModelError
from howsure.core.sampling import DEFAULT_SAMPLES, DEFAULT_TEMPERATURES, Sampling, is_greedy, whole_number
from howsure.files.columns import RESULT_FORMAT
from howsure.files.rows import Row
from howsure.mellea.backend import HowsureBackend, sampling_settings
from howsure.mellea.drawing import Call, Drawn, draw_sweep
from howsure.mellea.events import Events
from howsure.mellea.internals import model_name
from howsure.mellea.outcomes import Abstained, ConfidentResult
from howsure.mellea.requirement import MinConfidence
from howsure.mellea.selecting import select
from howsure.mellea.verifiers import Verifier, score_options
from howsure.models.threads import awaitable
from howsure.pipeline.rescorer import RowScorer
from howsure.pipeline.result import Result, Step


class TemperatureSweep(SamplingStrategy):
    """Draws `n_per_temp` samples at each temperature, and returns the most confident that meets the requirements.

    Left out, the sweep is that of the verifier's calibration, or else howsure's default. `use_n=False` sends an
    OpenAI backend one request for each sample.
    """

    def __init__(
        self,
        temperatures: Sequence[float] | None = None,
        n_per_temp: int | None = None,
        *,
        verifier: Verifier | None = None,
        use_n: bool = True,
        concurrency: int = 8,
    ) -> None:
        self._sweep: dict[str, Any] = (
            {} if temperatures is None else {"temperatures": Sampling.of(temperatures=temperatures).temperatures}
        )
        if self._sweep or n_per_temp is not None:
            count = len(self._sweep.setdefault("temperatures", DEFAULT_TEMPERATURES))
            each = -(-DEFAULT_SAMPLES // count) if n_per_temp is None else whole_number("n_per_temp", n_per_temp, 1)
            self._sweep["samples"] = count * each
            if count * each < 2 or is_greedy(self._sweep):
                raise InputError("Agreement needs at least 2 samples, and a temperature above 0.")
        self.verifier, self._use_n = verifier, use_n
        self._concurrency = whole_number("concurrency", concurrency, 1)

    def with_verifier(self, verifier: Verifier) -> Self:
        twin = copy(self)
        twin.verifier = verifier
        return twin

    async def sample(
        self,
        action: Any,
        context: Context,
        backend: Backend,
        requirements: list[Requirement] | None,
        *,
        validation_ctx: Context | None = None,
        format: Any = None,
        model_options: dict[str, Any] | None = None,
        tool_calls: bool = False,
    ) -> ConfidentResult:
        call = Call(action, context, backend, format, dict(model_options or {}), tool_calls)
        wanted = [reqify(requirement) for requirement in requirements or ()]
        events = Events(type(self).__name__, call)
        await events.started(wanted)
        try:
            result = await self._with_fallback(call, wanted, validation_ctx, events)
        except BaseException as error:
            await events.ended(error.result if isinstance(error, Abstained) else error)
            raise
        await events.ended(result)
        return result

    async def _with_fallback(
        self, call: Call, requirements: list[Requirement], validation_ctx: Context | None, events: Events
    ) -> ConfidentResult:
        scorer = RowScorer(**score_options(self.verifier))
        thresholds = [requirement for requirement in requirements if isinstance(requirement, MinConfidence)]
        certificate = scorer.calibration and scorer.calibration.certificate
        certified = [MinConfidence(certificate.threshold or 0)] if certificate else []
        backends = [call.backend, *(each.fallback for each in thresholds if each.fallback)]
        results: list[ConfidentResult] = []
        steps: Sequence[Step] = ()
        for backend in backends:
            try:
                results.append(
                    await self._once(
                        replace(call, backend=backend), scorer, [*requirements, *certified], validation_ctx, events
                    )
                )
            except ModelError as error:
                if backend is backends[-1] and not results:
                    raise
                steps = Result(error=str(error)).after(steps, model_name(backend)).steps
            else:
                steps = results[-1].scored.after(steps, model_name(backend)).steps
                if results[-1].success:
                    break
            # A calibration belongs to one model, and a threshold on its chances means nothing for agreement.
            if scorer.calibration:
                scorer, requirements, certified = RowScorer(), [r for r in requirements if r not in thresholds], []
        result = results[-1] if results[-1].success else results[0]
        result.scored = replace(result.scored, steps=steps if len(backends) > 1 else ())
        if not result.success and (any(each.abstain for each in thresholds) if thresholds else certificate):
            raise Abstained(result)
        return result

    async def _once(
        self,
        call: Call,
        scorer: RowScorer,
        requirements: list[Requirement],
        validation_ctx: Context | None,
        events: Events,
    ) -> ConfidentResult:
        options = ModelOption.merge_model_options(getattr(call.backend, "model_options", {}), call.model_options)
        given = {name: value for name, value in sampling_settings(options).items() if name != "temperatures"}
        fitted = (
            scorer.calibration.settings.model_dump(include={"samples", "temperatures"}) if scorer.calibration else {}
        )
        sampling = Sampling.of(**given | fitted | self._sweep, schema=call.format)
        if is_greedy(sampling.settings()):
            raise InputError("Greedy samples always agree, so they give no confidence: leave out top_k.")
        backend = call.backend.model.backend if isinstance(call.backend, HowsureBackend) else "server"
        settings = {"howsure_format": RESULT_FORMAT, "model": model_name(call.backend), "backend": backend}
        settings |= sampling.settings() | (
            {"system": system} if (system := options.get(ModelOption.SYSTEM_PROMPT)) else {}
        )
        if scorer.calibration:
            scorer.calibration.departures(settings)
        drawn = await draw_sweep(call, sampling, use_n=self._use_n, concurrency=self._concurrency)
        if not any(each.thunk is not None for each in drawn):
            raise ModelError(f"Every sample failed. {drawn[0].sample.error}")
        row = Row(
            {
                "question": _question(call.action, drawn),
                "samples": [each.sample for each in drawn],
                "settings": settings,
            }
        )
        return await select(
            call, drawn, await awaitable(scorer.score)(row), requirements, validation_ctx, events.checked
        )


def _question(action: Any, drawn: Sequence[Drawn]) -> str:
    """The instruction itself, without Mellea's framing. For other actions, the last message that was sent."""
    if isinstance(action, Instruction) and (description := action.format_for_llm().args.get("description")):
        return str(description)
    prompt = next(thunk.generate_log.prompt for _, thunk in drawn if thunk is not None and thunk.generate_log)
    text = prompt[-1].get("content") if isinstance(prompt, list) else prompt
    return text if isinstance(text, str) else ""
