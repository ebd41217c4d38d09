"""From questions to results: prompt, sample, score."""

import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any, Unpack

from howsure.answers.asked import Asked
from howsure.errors import InputError
from howsure.models import Deferred, ModelLike, resolve_model
from howsure.prompts import checked_template, messages_for
from howsure.records import Question
from howsure.results import Result
from howsure.sampling import Request, Sampling
from howsure.scoring import ScoreOptions, Scorer


class AskOptions(ScoreOptions, total=False):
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


class Asker:
    """Checks every option before it loads the model."""

    def __init__(self, **options: Unpack[AskOptions]) -> None:
        given: dict[str, Any] = dict(options)
        self._system = given.pop("system", None)
        self._template = checked_template(given.pop("template", None))
        model = given.pop("model", None)
        self.scorer = Scorer(**{name: given.pop(name) for name in ScoreOptions.__annotations__ if name in given})
        self.sampling = Sampling.of(**given)
        if self.sampling.samples > 1 and (max(self.sampling.temperatures) == 0 or self.sampling.top_k == 1):
            warnings.warn("Greedy samples always agree, so their agreement says nothing.", stacklevel=3)
        self.model = resolve_model(model)
        settings = asdict(self.sampling) | {"system": self._system, "template": self._template}
        self._settings = {"model": self.model.name} | {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in settings.items()
            if value not in (None, ())
        }

    def request(self, question: Question) -> Request:
        return self.sampling.request(messages_for(question, self._system, self._template))

    def results(self, questions: Iterable[Question | InputError]) -> Iterator[Result]:
        """One result for each question, in order. A question that cannot be asked gets its error."""
        waiting: deque[Question | InputError] = deque()

        def requests() -> Iterator[Request]:
            for question in questions:
                # A request for no samples keeps a broken question's place in the stream.
                request = Request((), (), self.sampling)
                if isinstance(question, Question):
                    try:
                        request = self.request(question)
                    except InputError as error:
                        question = error
                waiting.append(question)
                yield request

        for samples in self.model.sample(requests()):
            question = waiting.popleft()
            if isinstance(question, InputError):
                yield Result(error=str(question))
            else:
                yield self.scorer.score(samples, Asked(question.text, question.choices), self._settings)
