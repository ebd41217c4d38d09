"""What `ask` and `score` return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from howsure.answers.replies import NonAnswer, Reply
from howsure.confidence.comparison import Comparison
from howsure.records import FinishReason, Sample

RESULT_FORMAT = 1


class Alternative(NamedTuple):
    """One distinct answer, however it was worded."""

    answer: str
    """The text of its most confident sample."""
    final_answer: str | None
    share: float
    """Of all the samples, non-answers included."""
    confidence: float | None


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """An answer with its confidence, and the samples behind them."""

    confidence: float | None = None
    """From 0 to 1; None if `error` is set."""
    confidences: Sequence[float | None] = ()
    best: int | None = None
    """The index of the chosen sample."""
    calibrated: bool = False
    """False: the confidence is agreement, which ranks answers but is not their chance of being right."""
    abstained: bool = True
    error: str | None = None
    """Why there is no confidence."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    comparison: Comparison | None = None

    @property
    def answer(self) -> str | None:
        """The chosen sample as written, less any reasoning block. None on abstaining."""
        return self._chosen.text if self._chosen else None

    @property
    def final_answer(self) -> str | None:
        """What was extracted from the answer: a number, label or short phrase."""
        return _final_text(self._chosen) if self._chosen else None

    @property
    def cut_off(self) -> bool:
        """Whether the answer ran into the token limit."""
        return self._chosen is not None and self._chosen.cut_off

    @cached_property
    def alternatives(self) -> list[Alternative]:
        """The distinct answers: the most confident first, then its rivals by share."""
        if self.comparison is None or not self.comparison.answers:
            return []
        comparison = self.comparison
        confidences = [self.confidences[first] for first in comparison.first_samples]
        matrix, same_at = comparison.matrix.tolist(), comparison.similarity.same_answer_at
        counts: dict[int, int] = {}
        for place in sorted(range(len(matrix)), key=lambda place: -(confidences[place] or 0)):
            nearest = max(counts, key=matrix[place].__getitem__, default=place)
            leader = nearest if matrix[place][nearest] >= same_at else place
            counts[leader] = counts.get(leader, 0) + comparison.places.count(place)
        first, *rivals = (
            Alternative(reply.text, _final_text(reply), count / len(comparison.places), confidences[place])
            for place, count in counts.items()
            for reply in [comparison.answers[place]]
        )
        return [first, *sorted(rivals, key=lambda rival: -rival.share)]

    @property
    def non_answers(self) -> dict[NonAnswer, float]:
        """The share of samples that gave no answer, by cause."""
        counts = self.comparison.non_answers.items() if self.comparison else ()
        return {cause: count / len(self.draws) for cause, count in counts}

    @property
    def draws(self) -> Sequence[Sample]:
        """The samples in full, with their token log-probabilities and errors."""
        return self.comparison.samples if self.comparison else ()

    @property
    def samples(self) -> list[str]:
        return [sample.text for sample in self.draws]

    @property
    def temperatures(self) -> list[float | None]:
        return [sample.temperature for sample in self.draws]

    @property
    def finish_reasons(self) -> list[FinishReason | None]:
        return [sample.finish_reason for sample in self.draws]

    @property
    def logprobs(self) -> list[float | None]:
        """Each sample's mean token log-probability."""
        return [sample.logprob for sample in self.draws]

    @property
    def _chosen(self) -> Reply | None:
        if self.abstained or self.best is None or self.comparison is None:
            return None
        return self.comparison.answers[self.comparison.places[self.best]]

    def to_dict(self, *, with_samples: bool = True) -> dict[str, Any]:
        """The fields of an output row."""
        row = {name: getattr(self, name) for name in SCORE_FIELDS + (SAMPLE_FIELDS if with_samples else ())}
        row["confidences"] = list(self.confidences)
        row["alternatives"] = [alternative._asdict() for alternative in self.alternatives]
        row["settings"] = {"howsure_format": RESULT_FORMAT, **self.settings}
        return row

    def __repr__(self) -> str:
        confidence = None if self.confidence is None else round(self.confidence, 3)
        ending = f"error={self.error!r}" if self.error else f"abstained={self.abstained}"
        return f"Result(answer={self.answer!r}, confidence={confidence}, calibrated={self.calibrated}, {ending})"


SCORE_FIELDS: tuple[str, ...] = (
    "answer",
    "final_answer",
    "confidence",
    "calibrated",
    "abstained",
    "error",
    "cut_off",
    "best",
    "confidences",
    "alternatives",
    "non_answers",
    "settings",
)
SAMPLE_FIELDS = ("samples", "temperatures", "finish_reasons", "logprobs")


def _final_text(reply: Reply) -> str | None:
    return reply.final.text if reply.final else None
