"""The frozen records that pass between the layers."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any, Literal, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from howsure.core.errors import InputError
from howsure.core.limits import MAX_PROMPT_CHARACTERS

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Json = dict[str, Any]
FilePath = str | os.PathLike[str]
Progress = Callable[[int, int], None]
"""Called with how many are done, and how many there are."""
FinishReason = Literal["stop", "length", "refusal", "error"]


# In lower case and without separators, so that "end_turn", "END_TURN" and "endTurn" are one.
_ENDINGS: dict[FinishReason | None, str] = {
    "stop": "stop stopped stopsequence stopword stopstringfound eos eostoken eosfound eot endturn endoftext endofturn "
    "end complete completed done finished normal success toolcall toolcalls tooluse functioncall",
    "length": "length maxtokens maxoutputtokens maxnewtokens maxlength modellength tokenlimit limit incomplete "
    "modelcontextwindowexceeded contextlengthreached maxpredictedtokensreached",
    "refusal": "refusal",
    # Inspect AI writes "unknown" where a provider gave no reason, and data frames write NaN.
    None: "unknown none null nan na",
}
_FINISH_REASONS = {word: ours for ours, words in _ENDINGS.items() for word in words.split()}


def finish_reason(reported: object) -> FinishReason | None:
    """Ours, for any service's or log's. One that is not known to be an ordinary ending is an error."""
    word = "".join(filter(str.isalnum, str(reported or "").lower())).removeprefix("finishreason")
    return _FINISH_REASONS.get(word, "error") if word else None


class Message(TypedDict):
    role: str
    content: str


class Usage(NamedTuple):
    """What samples cost. Tokens that a model does not report are estimated from the text.

    >>> howsure.ask("Capital of France?", model=model, samples=4).usage.requests
    4
    """

    requests: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = None
    """Money, where prices were given."""

    @classmethod
    def total(cls, parts: Iterable["Usage | None"]) -> "Usage":
        *counts, costs = zip(cls(), *filter(None, parts), strict=True)
        priced = [cost for cost in costs if cost is not None]
        requests, prompt_tokens, completion_tokens = map(sum, counts)
        return cls(requests, prompt_tokens, completion_tokens, round(sum(priced), 10) if priced else None)

    def in_openai_form(self) -> dict[str, int]:
        counts = {"prompt_tokens": self.prompt_tokens, "completion_tokens": self.completion_tokens}
        return counts | {"total_tokens": sum(counts.values())}


class Sample(NamedTuple):
    """One reply from a model. A failed draw has no text, and says why in `error`.

    >>> howsure.Sample("Paris", "stop", token_logprobs=(-0.25, -0.75)).logprob
    -0.5
    """

    text: str
    finish_reason: FinishReason | None = None
    temperature: float | None = None
    """What was sent and applied. None where it was refused or is known to be ignored, or a function takes none."""
    token_logprobs: tuple[float, ...] | None = None
    """Natural logs, before temperature. The token that ended the reply is included."""
    error: str | None = None
    usage: Usage | None = None
    """Of the request that drew it. Where one request drew several, the first carries it all."""
    reasoning: str | None = None
    """Where a server returns it apart from the answer."""
    mean_logprob: float | None = None
    """For a recorded sample that comes without its tokens."""
    tokens: tuple[str, ...] | None = None
    """The text of each of `token_logprobs`."""
    token_entropies: tuple[float, ...] | None = None
    """In bits, of the distribution that each token was drawn from. Given with `top_logprobs`."""
    top_logprobs: Mapping[str, float] | None = None
    """The likeliest first tokens, where they were asked for."""
    tool_calls: Sequence[Mapping[str, Any]] | None = None
    """As the server sent them. `text` then holds their names and arguments as JSON."""
    model: str | None = None
    """The model that the server says replied, which may differ from the one that was asked for."""
    dropped: tuple[str, ...] | None = None
    """The fields that the request went without, because the server refuses them."""
    reasoning_tokens: int | None = None
    """How many tokens the server says its request spent on thinking, which it may not show."""

    @property
    def logprob(self) -> float | None:
        """The mean token log-probability, or None where the model gave none."""
        return sum(self.token_logprobs) / len(self.token_logprobs) if self.token_logprobs else self.mean_logprob

    @classmethod
    def failed(cls, error: str, temperature: float | None = None) -> "Sample":
        return cls("", "error", temperature, error=error)


class Verdict(NamedTuple):
    """What a judge made of one question's samples."""

    groups: list[int | None]
    """A number for each sample, shared by those that say the same. None for one that was not judged."""
    judge: str
    calls: Sequence[Sample] = ()
    """Empty for a verdict that was recorded earlier."""


class Span(NamedTuple):
    """A sentence, claim or token of an answer."""

    text: str
    confidence: float
    doubtful: bool


Prompt = str | Sequence[Mapping[str, str]]


@dataclass(frozen=True, slots=True)
class Question:
    """What is asked: `text`, after the earlier turns in `history`."""

    text: str
    context: str | None = None
    choices: tuple[str, ...] = ()
    history: tuple[Message, ...] = ()
    tool_turns: tuple[Message, ...] = ()
    """The calls and results that have followed the question so far."""

    @classmethod
    def of(
        cls, prompt: "Prompt | Question", *, context: str | None = None, choices: Sequence[str] | None = None
    ) -> "Question":
        """Check a user's text or conversation, and make it a question."""
        if isinstance(prompt, Question):
            return prompt
        *history, last = _messages(prompt)
        if last["role"] != "user":
            raise InputError(f"The conversation ends with the {last['role']}: end it with a user message.")
        if not last["content"].strip():
            raise InputError("The question is empty: give some text to ask.")
        if context is not None and not isinstance(context, str):
            raise InputError(f"The context is a {type(context).__name__}: give it as one text.")
        size = sum(len(message["content"]) for message in (*history, last)) + len(context or "")
        if size > MAX_PROMPT_CHARACTERS:
            raise InputError(f"The prompt is over {MAX_PROMPT_CHARACTERS:,} characters: shorten it.")
        return cls(last["content"], context or None, checked_choices(choices), tuple(history))


def checked_choices(choices: object) -> tuple[str, ...]:
    if choices is None:
        return ()
    if not isinstance(choices, list | tuple) or not all(isinstance(c, str | int | float) for c in choices):
        raise InputError('The choices must be a list of texts, such as ["Paris", "Lyon"].')
    if len(choices) > len(ascii_uppercase):
        raise InputError(f"There are {len(choices)} choices: give at most 26, one for each letter.")
    return tuple(map(str, choices))


def _messages(prompt: object) -> list[Message]:
    if isinstance(prompt, str):
        return [{"role": "user", "content": prompt}]
    if isinstance(prompt, Sequence) and prompt and all(map(_is_message, prompt)):
        return [{"role": message["role"], "content": message["content"]} for message in prompt]
    raise InputError('The question must be a text, or a list of messages with a "role" and a "content" text.')


def _is_message(value: object) -> bool:
    return isinstance(value, Mapping) and all(isinstance(value.get(key), str) for key in ("role", "content"))


def encodable(text: str) -> str:
    """Replace half an emoji, as cut-off JSON leaves it, which no tokenizer or terminal takes."""
    return text.encode(errors="replace").decode()
