"""Fallback routing: a question moves on to the next model while the confidence is below the threshold."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Unpack

from howsure.core.batches import chunks
from howsure.core.errors import InputError
from howsure.core.records import FilePath, Question
from howsure.models import Deferred, Model, ModelLike
from howsure.models.ledger import Ledger, open_ledger
from howsure.pipeline.asker import Asker, ModelOptions
from howsure.pipeline.result import Result

_NOT_INHERITED = ("model", "calibration")


class Fallback:
    """A later model of a cascade, with any options of its own. The rest it takes from the first.

    With `samples=1` it is the last resort: its answer is taken as it is, with no confidence.
    """

    def __init__(self, model: ModelLike | Deferred, /, **options: Unpack[ModelOptions]) -> None:
        self.options: ModelOptions = {**options, "model": model}


FallbackLike = Fallback | ModelLike | Deferred


class AskOptions(ModelOptions, total=False):
    fallback: FallbackLike | Sequence[FallbackLike] | None
    """Where a question goes instead of being abstained on. A bare function is called once, as the last resort."""
    store: FilePath | None
    """A SQLite file in which samples are kept, and looked for first."""
    token_budget: int | None
    """No request is started once this many tokens are spent."""
    ray: str | None
    """The address of a Ray cluster on which to draw."""


class Cascade:
    def __init__(self, ledger: Ledger, ray: str | None, first: ModelOptions, fallbacks: Sequence[Fallback]) -> None:
        self.ledger = ledger
        self.first = Asker(ledger, ray, **first)
        if fallbacks and not self.first.scorer.decides:
            raise InputError("A fallback needs a threshold below which to be used: give one.")
        self._options = first, fallbacks
        self._later = [Asker(ledger, ray, **_options_of(fallback, first)) for fallback in fallbacks]

    @property
    def models(self) -> list[Model]:
        return [asker.model for asker in (self.first, *self._later)]

    def loaded_options(self) -> dict[str, Any]:
        """Options for another cascade like this one, which has no model or calibration left to load."""
        first, fallbacks = self._options
        later = [
            Fallback(asker.model, **f.options | asker.loaded()) for f, asker in zip(fallbacks, self._later, strict=True)
        ]
        return {**first, **self.first.loaded(), "fallback": later}

    def results(self, questions: Iterable[Question | InputError]) -> Generator[Result, None, None]:
        if not self._later:
            yield from self.first.results(questions)
            return
        for chunk in chunks(questions):
            results = [result.after((), self.first.model.name) for result in self.first.results(chunk)]
            for asker in self._later:
                doubted = [at for at, result in enumerate(results) if result.abstained and result.draws]
                for at, result in zip(doubted, asker.results(chunk[at] for at in doubted), strict=True):
                    results[at] = _moved_on(results[at], result, asker)
            yield from results


@contextmanager
def opened(options: AskOptions) -> Iterator[Cascade]:
    """The cascade that a user's options describe, with its store open. Most have one model."""
    first: Any = dict(options)
    given, path, budget, ray = (first.pop(name, None) for name in ("fallback", "store", "token_budget", "ray"))
    with open_ledger(path, budget, ray) as ledger:
        yield Cascade(ledger, ray, first, [_as_stage(fallback) for fallback in listed_fallbacks(given)])


def listed_fallbacks(given: Any) -> Sequence[FallbackLike]:
    return given if isinstance(given, list | tuple) and not isinstance(given, Deferred) else [given] * bool(given)


def _as_stage(fallback: FallbackLike | Callable[..., Any]) -> Fallback:
    if isinstance(fallback, Fallback):
        return fallback
    return Fallback(fallback, samples=1, temperatures=0) if callable(fallback) else Fallback(fallback)


def _options_of(fallback: Fallback, first: ModelOptions) -> Any:
    """A calibration belongs to one model, and a threshold on its probabilities means nothing for agreement."""
    own = fallback.options
    inherited: dict[str, Any] = {name: value for name, value in first.items() if name not in _NOT_INHERITED}
    if own.get("calibration"):
        inherited = {"seed": first.get("seed")}
    if own.get("samples") == 1 or first.get("calibration"):
        inherited |= {"threshold": None, "early_stop": None}
    if own.get("samples") == 1:
        inherited |= {"metrics": None, "spans": None}
    return inherited | own


def _moved_on(earlier: Result, result: Result, asker: Asker) -> Result:
    """A later model sees only the harder questions, on which no guarantee of its own was certified."""
    last_resort = len(result.draws) == 1 and not result.abstained
    result = replace(result, max_error=None, answer_set=None, error=None if last_resort else result.error)
    later = result.after(earlier.steps, asker.model.name)
    return replace(earlier, steps=later.steps) if later.error and not earlier.error else later
