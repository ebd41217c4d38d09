"""From questions to results, on one model: prompt, sample, score."""

import warnings
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import islice, pairwise, tee
from typing import Any, TypeVar, Unpack

from howsure.answers.asked import Asked
from howsure.calibration.saved import Settings
from howsure.confidence.stopping import looks
from howsure.errors import InputError
from howsure.models import Deferred, ModelLike, deferred, resolve_model
from howsure.models.ledger import Ledger
from howsure.prompts import checked_template, messages_for
from howsure.records import Question, Sample
from howsure.results import Result
from howsure.sampling import Request, Sampling, is_greedy
from howsure.scoring import ScoreOptions, Scorer

T = TypeVar("T")

_QUESTIONS_A_ROUND = 256


class ModelOptions(ScoreOptions, total=False):
    model: ModelLike | Deferred | None
    """From `load_model`, or anything that it takes. Default: the embedded granite-4.0-350m."""
    samples: int | None
    """Default: 12."""
    temperatures: Sequence[float] | float | None
    """The samples are dealt over these in turn. Default: 0.25, 0.5, 0.75 and 1."""
    max_tokens: int | None
    seed: int | None
    stop: Sequence[str] | str | None
    top_k: int | None
    top_p: float | None
    system: str | None
    template: str | None
    """How {question}, {context} and {choices} make the prompt."""
    early_stop: bool | None
    """Stop drawing once the confidence is sure to land on one side of the threshold."""


def chunks(items: Iterable[T]) -> Iterator[list[T]]:
    """For work that goes in rounds, each of which should still fill the model's batches."""
    items = iter(items)
    return iter(lambda: list(islice(items, _QUESTIONS_A_ROUND)), [])


class Asker:
    """Checks every option before it loads the model."""

    def __init__(self, ledger: Ledger, ray: str | None = None, **options: Unpack[ModelOptions]) -> None:
        given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        self._ledger = ledger
        self.scorer = Scorer(**{name: given.pop(name) for name in ScoreOptions.__optional_keys__ if name in given})
        model = given.pop("model", None)
        if calibration := self.scorer.calibration:
            model = _model_for(calibration.settings, model)
            given = calibration.settings.model_dump(exclude={"similarity", "model", "backend"}) | given
        certificate = self.scorer.certificate
        self._early_stop = given.pop("early_stop", bool(certificate and certificate.early_stop))
        if self._early_stop and not self.scorer.decides:
            raise InputError("Early stopping needs a decision to stop on: give a threshold.")
        self._system, self._template = given.pop("system", None), checked_template(given.pop("template", None))
        self.sampling = Sampling.of(**given)
        if ledger.store and "seed" not in given:
            self.sampling = replace(self.sampling, seed=ledger.store.default_seed(self.sampling.seed))
        if self.sampling.samples > 1 and is_greedy(asdict(self.sampling)):
            warnings.warn("Greedy samples always agree, so their agreement says nothing.", stacklevel=1)
        self.model = resolve_model(model, ray)
        self.settings = self._settings()
        if calibration:
            calibration.departures(self.settings)

    def _settings(self) -> dict[str, Any]:
        settings = {"model": self.model.name, "backend": self.model.backend, **asdict(self.sampling)}
        settings |= {"system": self._system, "template": self._template, "early_stop": self._early_stop or None}
        return {name: list(v) if isinstance(v, tuple) else v for name, v in settings.items() if v not in (None, ())}

    def request(self, question: Question | InputError) -> Request | InputError:
        if isinstance(question, InputError):
            return question
        try:
            return self.sampling.request(messages_for(question, self._system, self._template))
        except InputError as error:
            return error

    def results(self, questions: Iterable[Question | InputError]) -> Generator[Result, None, None]:
        """One result for each question, in order. A question that cannot be asked gets its error."""
        prepared, ahead = tee((_asked(question), self.request(question)) for question in questions)
        # A request for no samples keeps a broken question's place in the stream.
        jobs = ((asked, r if isinstance(r, Request) else Request((), (), self.sampling)) for asked, r in ahead)
        if self._early_stop:
            drawn = (samples for chunk in chunks(jobs) for samples in self._until_settled(chunk))
        else:
            drawn = self._ledger.draw(self.model, (request for _, request in jobs))
        try:
            for samples, (asked, request) in zip(drawn, prepared, strict=True):
                yield Result(error=str(request)) if isinstance(request, InputError) else self._score(samples, asked)
        finally:
            drawn.close()

    def _score(self, samples: Sequence[Sample], asked: Asked) -> Result:
        try:
            return self.scorer.score(samples, asked, self.settings)
        except InputError as error:
            # The samples are paid for, so they stay in the result.
            return replace(Scorer().score(samples, asked, self.settings), **_unscored(samples, error))

    def _until_settled(self, jobs: list[tuple[Asked, Request]]) -> list[list[Sample]]:
        budget = self.sampling.samples
        drawn: list[list[Sample]] = [[] for _ in jobs]
        unsettled = [at for at, (_, request) in enumerate(jobs) if request.draws]
        for start, end in pairwise([0, *looks(budget)]):
            requests = (replace(jobs[at][1], draws=jobs[at][1].draws[start:end]) for at in unsettled)
            for at, samples in zip(unsettled, self._ledger.draw(self.model, requests), strict=True):
                drawn[at] += samples
            if end < budget:
                unsettled = [at for at in unsettled if not self.scorer.is_settled(drawn[at], jobs[at][0], budget)]
        return drawn


def _asked(question: Question | InputError) -> Asked:
    return Asked(question.text, question.choices) if isinstance(question, Question) else Asked()


def _unscored(samples: Sequence[Sample], error: InputError) -> dict[str, Any]:
    return {"confidence": None, "confidences": [None] * len(samples), "abstained": True, "error": str(error)}


def _model_for(fitted: Settings, model: ModelLike | Deferred | None) -> ModelLike | Deferred | None:
    """A calibration names its model. A file must not send prompts to a server, so that takes the user's word."""
    spec = deferred(model)
    if spec is None or spec.name or not fitted.model:
        return model
    if fitted.backend != "embedded" and not spec.is_served:
        raise InputError(f"The calibration is for {fitted.model}, which is not embedded: pass that model too.")
    return spec._replace(name=fitted.model)
