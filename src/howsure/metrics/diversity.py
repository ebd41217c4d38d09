"""Metrics of how much the samples differ."""

import math

import numpy as np

from howsure.answers.tokens import sentences
from howsure.core.maths import entropy
from howsure.metrics import formulas
from howsure.metrics.evidence import Evidence
from howsure.similarity import RougeLSimilarity
from howsure.similarity.nli import CONTRADICTION, ENTAILMENT, NEUTRAL, statements
from howsure.similarity.support import nli_support


def lexical_similarity(evidence: Evidence) -> float:
    comparison = evidence.comparison
    between = comparison.between_samples(comparison.view(RougeLSimilarity()))
    return float(1 - between[np.triu_indices(len(between), 1)].mean())


def _counts(evidence: Evidence, classes: list[int]) -> list[float]:
    return evidence.class_masses(classes, [1] * len(evidence.samples))


def discrete_entropy(evidence: Evidence) -> float:
    return entropy(_counts(evidence, evidence.classes))


def discrete_entropy_nli(evidence: Evidence) -> float:
    return entropy(_counts(evidence, evidence.entailment_classes))


def miller_madow_entropy(evidence: Evidence) -> float:
    return formulas.miller_madow(_counts(evidence, evidence.classes))


def chao_shen_entropy(evidence: Evidence) -> float:
    return formulas.chao_shen(_counts(evidence, evidence.classes))


def degree(evidence: Evidence) -> float:
    return formulas.degree(evidence.similarities)


def eigenvalue_sum(evidence: Evidence) -> float:
    return formulas.eigenvalue_sum(evidence.spectrum)


def eccentricity(evidence: Evidence) -> float:
    return math.hypot(*formulas.offsets(evidence.spectrum).ravel().tolist())


def kernel_entropy(evidence: Evidence) -> float:
    one_way = evidence.inferences[..., ENTAILMENT] + evidence.inferences[..., NEUTRAL] / 2
    return formulas.kernel_entropy(evidence.comparison.between_samples(one_way + one_way.T))


def semantic_density(evidence: Evidence) -> float | None:
    """Samples that give no answer support nothing, so their share is taken off."""
    if evidence.mean_logprobs is None:
        return None
    texts = statements(evidence.answers)
    rivals = [place for place in range(len(texts)) if place != evidence.leader]
    chances = np.zeros((len(texts), 3))
    chances[rivals] = evidence.nli.chances([(texts[evidence.leader], texts[place]) for place in rivals])
    density = formulas.semantic_density(evidence.mean_logprobs, chances[:, CONTRADICTION], chances[:, NEUTRAL])
    return density * len(evidence.answering) / len(evidence.samples)


def luq(evidence: Evidence) -> float:
    texts = [reply.text for reply in evidence.answers]
    support = np.array([nli_support(evidence.nli, sentences(text), texts).mean(axis=0) for text in texts])
    between = evidence.comparison.between_samples(support)
    return float(1 - between[~np.eye(len(between), dtype=bool)].mean())
