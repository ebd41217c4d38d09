"""From samples to a result: compare, aggregate, select, decide."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from howsure.answers.asked import Asked
from howsure.calibration.calibration import Calibration, CalibrationLike, load_calibration
from howsure.confidence.aggregator import AggregatorLike, resolve_aggregator
from howsure.confidence.comparison import Comparison
from howsure.confidence.stopping import forecast
from howsure.core.errors import InputError
from howsure.core.records import Sample
from howsure.core.sampling import is_greedy
from howsure.pipeline.result import Result
from howsure.similarity import SimilarityLike, resolve_similarity

_SCORING_SETTINGS = ("similarity", "aggregator", "threshold")


class ScoreOptions(TypedDict, total=False):
    similarity: SimilarityLike | None
    """A name, a function of two texts, or a `Similarity`. Default: "answer"."""
    aggregator: AggregatorLike | None
    """mean (default), geometric, harmonic, median, min, max, or a function of a row of similarities."""
    calibration: CalibrationLike | None
    """From `fit`, or its file. It brings its own similarity, aggregator and any certified threshold."""
    threshold: float | None
    """Abstain below this confidence."""


class Scorer:
    def __init__(
        self,
        *,
        similarity: SimilarityLike | None = None,
        aggregator: AggregatorLike | None = None,
        calibration: CalibrationLike | None = None,
        threshold: float | None = None,
    ) -> None:
        check_threshold(threshold)
        fitted = self.calibration = None if calibration is None else load_calibration(calibration)
        self.similarity = resolve_similarity(similarity or (fitted.settings.similarity if fitted else None))
        if fitted:
            _check_fits(fitted, self.similarity.name, aggregator)
        self.aggregator = fitted.aggregator if fitted else resolve_aggregator(aggregator)
        certificate = fitted.certificate if fitted else None
        # A threshold of the user's own is not the one that was certified.
        self.certificate = certificate if certificate and threshold in (None, certificate.threshold) else None
        self.threshold = self.certificate.threshold if self.certificate else threshold
        self.decides = self.threshold is not None or self.certificate is not None
        """Whether a low confidence is abstained on."""
        self._never_answers = self.certificate is not None and self.threshold is None
        self._settings: dict[str, Any] = {"similarity": self.similarity.name, "aggregator": self.aggregator.name}
        if self.threshold is not None:
            self._settings["threshold"] = self.threshold

    def compare(self, samples: Sequence[Sample | str], asked: Asked) -> Comparison:
        return Comparison(samples, asked, self.similarity)

    def score(self, comparison: Comparison, drawn_with: Mapping[str, Any]) -> Result:
        size, settings = comparison.size, self._settings
        if drawn_with:
            settings = {name: value for name, value in drawn_with.items() if name not in _SCORING_SETTINGS} | settings
        if error := _why_unscorable(comparison):
            best = comparison.first_samples[0] if comparison.answers else None
            abstained = best is None or self.decides
            return Result(None, [None] * size, best, False, abstained, error, settings, comparison)
        budget = drawn_with.get("samples", 0) if drawn_with.get("early_stop") else size
        distinct = self._confidences(comparison, budget)
        confidence = max(distinct, default=0.0)
        best = comparison.first_samples[distinct.index(confidence)] if distinct else None
        abstained = best is None or self._never_answers or confidence < (self.threshold or 0)
        as_fitted = self.calibration and _is_as_fitted(self.calibration, {**drawn_with, "samples": budget})
        certificate = self.certificate if as_fitted and not abstained else None
        covered = certificate and certificate.early_stop == bool(drawn_with.get("early_stop"))
        return Result(
            confidence,
            comparison.per_sample(distinct),
            best,
            self.aggregator.calibrated,
            abstained,
            None,
            settings,
            comparison,
            max_error=certificate.max_error if certificate and covered else None,
            answer_set=self._answer_set(comparison) if as_fitted and budget == size else None,
        )

    def is_settled(self, samples: Sequence[Sample], asked: Asked, budget: int) -> bool:
        """Whether the rest of the budget is all but sure to leave the decision as it is."""
        comparison = self.compare(samples, asked)
        if self.threshold is None or not comparison.answers:
            return False
        return forecast(comparison, self.aggregator, budget).settles(self.threshold)

    def _confidences(self, comparison: Comparison, budget: int) -> list[float]:
        if not comparison.answers:
            return []
        if budget > comparison.size:
            return list(forecast(comparison, self.aggregator, budget).expected.tolist())
        # Rounded, so that the order of a sum cannot break a tie.
        return self.aggregator.confidences(comparison).round(12).tolist()  # type: ignore[no-any-return]

    def _answer_set(self, comparison: Comparison) -> list[str] | None:
        if self.calibration is None or (sets := self.calibration.answer_sets) is None:
            return None
        if sets.cut is None:
            return list(comparison.asked.options) or None
        leaders = (comparison.answers[group[0]] for group in comparison.groups if comparison.share(group) >= sets.cut)
        return [reply.final.text if reply.final else reply.text for reply in leaders]


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"The threshold is {threshold}: give a confidence from 0 to 1.")


def _is_as_fitted(calibration: Calibration, drawn_with: Mapping[str, Any]) -> bool:
    if departures := calibration.departures(drawn_with):
        warnings.warn(
            f"The calibration was fitted with {'; '.join(departures)}. "
            "Its probabilities may be off, and no guarantee is claimed.",
            stacklevel=1,
        )
    return not departures and not is_greedy(drawn_with)


def _check_fits(calibration: Calibration, similarity: str, aggregator: object) -> None:
    if similarity != calibration.settings.similarity:
        raise InputError(
            f"The calibration is for the similarity {calibration.settings.similarity}, not {similarity}: "
            "leave the similarity out, or fit again."
        )
    if aggregator is not None:
        raise InputError("A calibration brings its own aggregator: leave the aggregator out.")


def _why_unscorable(comparison: Comparison) -> str | None:
    if not comparison.size:
        return "There are no samples: give at least 2."
    if comparison.non_answers.get("failed") == comparison.size:
        return comparison.samples[0].error or "Every sample failed: draw them again."
    if comparison.size == 1:
        return "One sample has nothing to agree with: give at least 2, or let `run` draw them."
    return None
