"""From questions to results, on one model: prompt, sample, score."""

import warnings
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import pairwise, tee
from typing import Any, Unpack

from howsure.answers.asked import Asked
from howsure.calibration.calibration import Settings
from howsure.confidence.stopping import looks
from howsure.core.batches import chunks
from howsure.core.errors import InputError
from howsure.core.prompts import checked_template, messages_for
from howsure.core.records import Message, Question, Sample
from howsure.core.sampling import Request, Sampling, is_greedy
from howsure.core.schemas import SchemaLike
from howsure.metrics.evidence import Probing
from howsure.models import Deferred, ModelLike, deferred, resolve_model
from howsure.models.ledger import Ledger
from howsure.pipeline.measurer import MeasureOptions, Measurer, Sampled
from howsure.pipeline.result import Result
from howsure.pipeline.scorer import ScoreOptions, Scorer


class ModelOptions(ScoreOptions, MeasureOptions, total=False):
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
    schema: SchemaLike | None
    """A JSON schema, its file, or a pydantic class. Replies follow it, and each field gets a confidence."""
    extra: Mapping[str, Any] | None
    """Further fields of a server's request, such as tools."""
    system: str | None
    template: str | None
    """How {question}, {context} and {choices} make the prompt."""
    early_stop: bool | None
    """Stop drawing once the confidence is sure to land on one side of the threshold."""


class Asker:
    """Checks every option before it loads the model."""

    def __init__(self, ledger: Ledger, ray: str | None = None, **options: Unpack[ModelOptions]) -> None:
        given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        self._ledger = ledger
        self.scorer = Scorer(**{name: given.pop(name) for name in ScoreOptions.__optional_keys__ if name in given})
        measuring: Any = {name: given.pop(name) for name in MeasureOptions.__optional_keys__ if name in given}
        self.measurer = Measurer(self.scorer.calibration, **measuring)
        model = given.pop("model", None)
        if calibration := self.scorer.calibration:
            model = _model_for(calibration.settings, model)
            given = (
                calibration.settings.model_dump(exclude={"similarity", "model", "backend", "extra", "measured_with"})
                | given
            )
        given = self.measurer.sampling | given
        certificate = self.scorer.certificate
        self._early_stop = given.pop("early_stop", bool(certificate and certificate.early_stop))
        if self._early_stop and not self.scorer.decides:
            raise InputError("Early stopping needs a decision to stop on: give a threshold.")
        if self._early_stop and calibration and calibration.inputs.metrics:
            raise InputError("A calibration on metrics needs all its samples: leave out early stopping.")
        self._system, self._template = given.pop("system", None), checked_template(given.pop("template", None))
        given["seed"] = ledger.seed(given.get("seed"))
        self.sampling = Sampling.of(**given)
        if self.sampling.samples > 1 and is_greedy(self.sampling.settings()):
            warnings.warn("Greedy samples always agree, so their agreement says nothing.", stacklevel=1)
        self.model = resolve_model(model, ray)
        self.measurer.use(self.model, ledger)
        self.settings = self._settings()
        if calibration:
            calibration.departures(self.settings)

    def _settings(self) -> dict[str, Any]:
        own = {"system": self._system, "template": self._template, "early_stop": self._early_stop}
        own["keep_tokens"] = self.measurer.needs_tokens
        named = {"model": self.model.name, "backend": self.model.backend}
        return named | self.sampling.settings() | {name: value for name, value in own.items() if value}

    def loaded(self) -> ModelOptions:
        return {"model": self.model, "calibration": self.scorer.calibration}

    def messages(self, question: Question) -> list[Message]:
        return messages_for(question, self._system, self._template)

    def request(self, question: Question | InputError) -> Request | InputError:
        if isinstance(question, InputError):
            return question
        try:
            return self.sampling.request(self.messages(question))
        except InputError as error:
            return error

    def results(self, questions: Iterable[Question | InputError]) -> Generator[Result, None, None]:
        """One result for each question, in order. A question that cannot be asked gets its error."""
        prepared, ahead = tee((question, self._asked(question), self.request(question)) for question in questions)
        # A request for no samples keeps a broken question's place in the stream.
        jobs = ((asked, r if isinstance(r, Request) else Request((), (), self.sampling)) for _, asked, r in ahead)
        if self._early_stop:
            drawn = (samples for chunk in chunks(jobs) for samples in self._until_settled(chunk))
        else:
            drawn = self._ledger.draw(self.model, (request for _, request in jobs))
        with closing(drawn):
            yield from self.measurer.results(
                self._case(samples, *rest) for samples, rest in zip(drawn, prepared, strict=True)
            )

    def _asked(self, question: Question | InputError) -> Asked:
        if isinstance(question, InputError):
            return Asked()
        return Asked(question.text, question.choices, wants_json=self.sampling.schema is not None)

    def _case(
        self, samples: Sequence[Sample], question: Question | InputError, asked: Asked, request: Request | InputError
    ) -> Sampled | Result:
        if isinstance(question, InputError) or isinstance(request, InputError):
            return Result(error=str(request))
        comparison = self.scorer.compare(samples, asked)
        return Sampled(comparison, self.scorer, self.settings, partial(Probing, question, self.messages, self.sampling))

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


def _model_for(fitted: Settings, model: ModelLike | Deferred | None) -> ModelLike | Deferred | None:
    """A calibration names its model. A file must not send prompts to a server, so that takes the user's word."""
    spec = deferred(model)
    if spec is None or spec.name or not fitted.model:
        return model
    if fitted.backend != "embedded" and not spec.is_served:
        raise InputError(
            f"The calibration is for {fitted.model}, which is not known to be embedded: pass that model too."
        )
    return spec._replace(name=fitted.model)
