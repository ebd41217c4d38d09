"""SIMBA-UQ inside Mellea: a sampling strategy, verifiers, a requirement and a backend."""

from howsure.core.errors import needs_extra

with needs_extra("mellea", "howsure.mellea"):
    from howsure.mellea.backend import HowsureBackend
    from howsure.mellea.outcomes import Abstained, ConfidentResult, confidence_of
    from howsure.mellea.requirement import MinConfidence
    from howsure.mellea.session import Session, start_session
    from howsure.mellea.strategy import TemperatureSweep
    from howsure.mellea.verifiers import BayesianAggregator, ClassifierAggregator, MeanSimilarityAggregator

from howsure.similarity import (
    AnswerSimilarity,
    CodeSimilarity,
    EmbeddingSimilarity,
    ExactSimilarity,
    JaccardSimilarity,
    JsonSimilarity,
    MeaningSimilarity,
    NliSimilarity,
    Rouge1Similarity,
    RougeLSimilarity,
    SqlSimilarity,
)

__all__ = [
    "Abstained",
    "AnswerSimilarity",
    "BayesianAggregator",
    "ClassifierAggregator",
    "CodeSimilarity",
    "ConfidentResult",
    "EmbeddingSimilarity",
    "ExactSimilarity",
    "HowsureBackend",
    "JaccardSimilarity",
    "JsonSimilarity",
    "MeanSimilarityAggregator",
    "MeaningSimilarity",
    "MinConfidence",
    "NliSimilarity",
    "Rouge1Similarity",
    "RougeLSimilarity",
    "Session",
    "SqlSimilarity",
    "TemperatureSweep",
    "confidence_of",
    "start_session",
]
