"""From samples to a result: compare, aggregate, select."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from howsure.answers.asked import Asked
from howsure.confidence.aggregator import AggregatorLike, resolve_aggregator
from howsure.confidence.comparison import Comparison
from howsure.records import Sample
from howsure.results import Result
from howsure.similarity import SimilarityLike, resolve_similarity


class ScoreOptions(TypedDict, total=False):
    similarity: SimilarityLike | None
    """A name, a function of two texts, or a `Similarity`. Default: "answer"."""
    aggregator: AggregatorLike | None
    """mean (default), geometric, harmonic, median, min, max, or a function of a row of similarities."""


class Scorer:
    def __init__(self, *, similarity: SimilarityLike | None = None, aggregator: AggregatorLike | None = None) -> None:
        self.similarity = resolve_similarity(similarity)
        self.aggregator = resolve_aggregator(aggregator)
        self.settings = {"similarity": self.similarity.name, "aggregator": self.aggregator.name}

    def score(self, samples: Sequence[Sample], asked: Asked, drawn_with: Mapping[str, Any]) -> Result:
        comparison = Comparison(samples, asked, self.similarity)
        settings = {**drawn_with, **self.settings}
        if error := _why_unscorable(comparison):
            best = comparison.first_samples[0] if comparison.answers else None
            unknown = [None] * len(samples)
            return Result(None, unknown, best, False, best is None, error, settings, comparison)
        # Rounded, so that the order of a sum cannot break a tie.
        distinct = self.aggregator.confidences(comparison).round(12).tolist() if comparison.answers else []
        confidence = max(distinct, default=0.0)
        best = comparison.first_samples[distinct.index(confidence)] if distinct else None
        confidences = comparison.per_sample(distinct)
        calibrated = self.aggregator.calibrated
        return Result(confidence, confidences, best, calibrated, best is None, None, settings, comparison)


def _why_unscorable(comparison: Comparison) -> str | None:
    samples = comparison.samples
    if not samples:
        return "There are no samples: give at least 2."
    if comparison.non_answers["failed"] == len(samples):
        return samples[0].error or "Every sample failed: draw them again."
    if len(samples) == 1:
        return "One sample has nothing to agree with: give at least 2."
    return None
