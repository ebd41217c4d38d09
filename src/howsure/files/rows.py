"""A row of a user's file: the question and samples in it, and the output row made from it."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from howsure.answers.asked import Asked
from howsure.errors import InputError
from howsure.limits import MAX_SAMPLES
from howsure.records import FinishReason, Question, Sample, checked_choices
from howsure.results import RESULT_FORMAT, SCORE_FIELDS, Result

_COLUMN_NAMES = {
    "question": ("question", "prompt", "messages", "query", "problem", "instruction", "input"),
    "context": ("context", "passage"),
    "choices": ("choices", "options"),
    "samples": ("samples", "responses", "sampled_responses", "generations", "completions", "outputs"),
    "finish_reasons": ("finish_reasons",),
    "temperatures": ("temperatures",),
    "logprobs": ("logprobs",),
    "token_logprobs": ("token_logprobs",),
    "tokens": ("tokens",),
    "correct": ("correct",),
}
# These describe a row's samples one by one, so they must not stand beside newly drawn ones.
_ABOUT_SAMPLES = (
    "samples",
    "finish_reasons",
    "temperatures",
    "logprobs",
    "token_logprobs",
    "tokens",
    "correct",
)

_FINISH_REASONS: dict[str, FinishReason] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "error": "error",
    "content_filter": "error",
}


class Row:
    """A row's fields, or the reason that it could not be read. `place` names it in messages."""

    def __init__(self, fields: Mapping[str, Any], place: str = "", error: str | None = None) -> None:
        self.fields, self.place, self._error = fields, place, error
        self._columns = _columns(tuple(fields))

    def get(self, role: str) -> Any:
        column = self._columns.get(role)
        return None if column is None else self.fields[column]

    def _required(self, role: str) -> Any:
        if self._error:
            raise InputError(self._error)
        if role not in self._columns:
            found = ", ".join(map(str, list(self.fields)[:12])) or "no fields"
            raise InputError(f'There is no "{role}" field (the row has {found}): add or rename one.')
        return self.get(role)

    def question(self) -> Question:
        prompt = self._required("question")
        return Question.of("" if prompt is None else prompt, context=self.get("context"), choices=self.get("choices"))

    def question_or_error(self) -> Question | InputError:
        try:
            return self.question()
        except InputError as error:
            return error

    def asked(self) -> Asked:
        """Samples can be scored without their question, though less well."""
        prompt = self.get("question")
        text = prompt if isinstance(prompt, str) else self.question().text if isinstance(prompt, list) else ""
        return Asked(text, checked_choices(self.get("choices")))

    def samples(self) -> list[Sample]:
        texts = self._required("samples")
        if isinstance(texts, str | bytes | Mapping) or not hasattr(texts, "__len__"):
            raise InputError('The samples must be a list of texts, such as ["Paris", "Lyon"].')
        if len(texts) > MAX_SAMPLES:
            raise InputError(f"There are {len(texts):,} samples: give at most {MAX_SAMPLES:,} a question.")
        # Repeats share one record, which matters on files of a million samples.
        plain = {text: Sample(text) for text in {text for text in texts if type(text) is str}}
        samples = [plain[text] if type(text) is str else _sample(text) for text in texts]
        if (reasons := self.per_sample("finish_reasons", len(texts))) is not None:
            samples = [_finished(sample, reason) for sample, reason in zip(samples, reasons, strict=True)]
        return samples

    def per_sample(self, role: str, count: int) -> Sequence[Any] | None:
        values = self.get(role)
        if values is None or values == []:
            return None
        if not isinstance(values, list | tuple) or len(values) != count:
            raise InputError(f'"{self._columns[role]}" must be a list with one entry for each of {count} samples.')
        return values

    @property
    def settings(self) -> Mapping[str, Any]:
        """What howsure recorded, if it wrote this row."""
        settings = self.fields.get("settings")
        if not isinstance(settings, Mapping) or not isinstance(settings.get("howsure_format"), int):
            return {}
        if settings["howsure_format"] > RESULT_FORMAT:
            raise InputError("A newer howsure wrote this row: upgrade to read it.")
        return settings

    def output(self, result: Result, *, new_samples: bool) -> dict[str, Any]:
        """The row with the result added. A user's field in the way moves to `input_<name>`."""
        added = result.to_dict(with_samples=new_samples)
        if result.error and self.place:
            added["error"] = f"{self.place}: {result.error}"
        settings = self.fields.get("settings")
        ours = SCORE_FIELDS if isinstance(settings, Mapping) and "howsure_format" in settings else ()
        stale = {self._columns.get(role) for role in _ABOUT_SAMPLES} if new_samples else ()
        kept = {}
        for name, value in self.fields.items():
            if name in ours:
                continue
            if name in added or name in stale:
                while name in self.fields:
                    name = f"input_{name}"
            kept[name] = value
        return kept | added


@lru_cache(maxsize=256)
def _columns(names: tuple[str, ...]) -> dict[str, str]:
    """Which field plays each role, whatever its letter case and spacing."""
    plain = {re.sub(r"[\s-]+", "_", str(name).strip().lower()): name for name in reversed(names)}
    found = {role: [plain[name] for name in usual if name in plain] for role, usual in _COLUMN_NAMES.items()}
    return {role: columns[0] for role, columns in found.items() if columns}


def _sample(value: object) -> Sample:
    if isinstance(value, Sample):
        return value
    # Data frames write a missing text as NaN, which alone differs from itself.
    if value is None or value != value:
        return Sample.failed("The sample is missing.")
    if isinstance(value, str | int | float):
        return Sample(str(value))
    raise InputError(f"A sample is a {type(value).__name__}: give each as its text.")


def _finished(sample: Sample, reason: object) -> Sample:
    if sample.finish_reason or reason is None:
        return sample
    return sample._replace(finish_reason=_FINISH_REASONS.get(str(reason).lower(), "stop"))
