"""Recorded sets as labelled examples, compared once and then split many times."""

from common import recorded

from howsure.answers.asked import Asked
from howsure.calibration.examples import Example
from howsure.calibration.training import Training, fit_examples
from howsure.confidence.comparison import Comparison
from howsure.core.records import Sample
from howsure.core.settings import Settings
from howsure.similarity import resolve_similarity


def examples(data, name, similarity="answer", samples=12):
    compare = resolve_similarity(similarity)
    return [
        Example(Comparison([Sample(text) for text in row["samples"]], Asked(row["question"]), compare), row["correct"])
        for row in recorded(data, name, samples)
        if len(row["samples"]) > 1 and any(label is not None for label in row["correct"])
    ]


def fit(chosen, **options):
    """What `howsure.fit` does once it has read its rows."""
    return fit_examples(
        chosen, Settings(similarity=chosen[0].comparison.similarity.name, samples=12), Training(**options)
    )
