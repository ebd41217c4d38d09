"""From a request to a result. Whatever names a model, a file or an address is settled here, at the start."""

from collections.abc import Sequence
from typing import Any, Unpack

from howsure.api.ask import score
from howsure.core.errors import InputError, ModelError
from howsure.core.records import Question
from howsure.pipeline.asker import ModelOptions
from howsure.pipeline.cascade import FallbackLike, opened
from howsure.pipeline.result import Result
from howsure.pipeline.scorer import ScoreOptions
from howsure.serve.wire import ChatRequest, ResponseFormat, ScoreRequest, Turn, UpstreamFields

_NO_EFFECT: tuple[object, ...] = (None, 0, [], {})


class ServeOptions(ModelOptions, total=False):
    fallback: FallbackLike | Sequence[FallbackLike] | None


class Answerer:
    def __init__(self, **options: Unpack[ServeOptions]) -> None:
        given: Any = options
        with opened(given) as cascade:
            self.model = cascade.first.model
            self._not_served = [model.name for model in cascade.models if model.backend != "server"]
            self._options = cascade.loaded_options()

    def answer(self, request: ChatRequest) -> Result:
        options: Any = self._options | self._overrides(request)
        with opened(options) as cascade:
            [result] = cascade.results([_question(request.messages)])
        if result.all_failed:
            is_theirs = not result.draws or self.model.backend == "embedded" or "HTTP 400" in str(result.error)
            raise (InputError if is_theirs else ModelError)(result.error)
        return result

    def score(self, request: ScoreRequest) -> Result:
        options: Any = {name: self._options.get(name) for name in ScoreOptions.__optional_keys__}
        options |= {} if request.threshold is None else {"threshold": request.threshold}
        return score(request.samples, question=request.question, choices=request.choices, **options)

    def _overrides(self, request: ChatRequest) -> dict[str, Any]:
        if (request.temperature is not None and request.temperature < 0.05) or (
            request.top_p is not None and request.top_p < 0.5
        ):
            raise InputError(
                "Samples this narrow always agree, so they give no confidence: leave out temperature and top_p."
            )
        extra = {
            name: value for name in UpstreamFields.model_fields if (value := getattr(request, name)) not in _NO_EFFECT
        }
        extra |= {"parallel_tool_calls": False} if request.tools and request.parallel_tool_calls is False else {}
        if extra and self._not_served:
            raise InputError(f"{self._not_served[0]} cannot honour {next(iter(extra))}: leave it out.")
        # Some servers have this mode, and no schemas.
        if request.response_format and request.response_format.type == "json_object" and not self._not_served:
            extra["response_format"] = {"type": "json_object"}
        given = {
            "samples": request.samples,
            "threshold": request.threshold,
            "temperatures": request.temperature,
            "top_p": None if request.top_p == 1 else request.top_p,
            "max_tokens": request.max_completion_tokens or request.max_tokens,
            "seed": request.seed and request.seed % 2**64,
            "stop": request.stop,
            "schema": _schema(request.response_format),
            "extra": extra or None,
        }
        return {name: value for name, value in given.items() if value is not None}


def _schema(wanted: ResponseFormat | None) -> dict[str, Any] | None:
    if wanted is None or wanted.type == "text":
        return None
    if wanted.type == "json_schema" and wanted.json_schema is None:
        raise InputError("response_format has no json_schema: add one.")
    return wanted.json_schema.body if wanted.json_schema else {"type": "object"}


def _question(turns: Sequence[Turn]) -> Question:
    messages: list[Any] = [_message(turn) for turn in turns]
    end = max((at + 1 for at, turn in enumerate(turns) if turn.role == "user"), default=0)
    if turns[-1].role != "tool" or not end:
        end = len(turns)
    return Question(
        Question.of(messages[:end]).text, history=tuple(messages[: end - 1]), tool_turns=tuple(messages[end:])
    )


def _message(turn: Turn) -> dict[str, Any]:
    text = "\n".join(part.text for part in turn.content) if isinstance(turn.content, list) else turn.content
    role = "system" if turn.role == "developer" else turn.role
    others = turn.model_dump(include={"name", "tool_calls", "tool_call_id"}, exclude_none=True)
    return {"role": role, "content": text or turn.refusal or "", **others}
