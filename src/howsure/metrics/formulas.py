"""The metrics' formulas, on plain arrays. Log-probabilities come in as natural logs, and results are in bits."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from howsure.core.maths import BITS_PER_NAT, entropy, normalised, shared_information
from howsure.core.records import Floats

Spectrum = tuple[Floats, Floats]
"""Eigenvalues, and their vectors."""
_SMALL_EIGENVALUE = 0.9
_HEAT = 0.3
_SAR_TEMPERATURE = 0.001


def surprise(logprobs: Any) -> Any:
    return 0.0 - logprobs * BITS_PER_NAT


def miller_madow(counts: ArrayLike) -> float:
    counts = np.asarray(counts)
    return entropy(counts) + float((len(counts) - 1) / (2 * counts.sum()) * BITS_PER_NAT)


def chao_shen(counts: ArrayLike) -> float:
    counts = np.asarray(counts)
    total = counts.sum()
    shares = counts / total * (1 - min((counts == 1).sum(), total - 1) / total)
    return float(0.0 - (shares * np.log2(shares) / (1 - (1 - shares) ** total)).sum())


def degree(similarities: Floats) -> float:
    return 1 - float(similarities.sum()) / similarities.size


def spectrum(similarities: Floats) -> Spectrum:
    """Of the graph's normalised Laplacian."""
    scale = similarities.sum(axis=1) ** -0.5
    values, vectors = np.linalg.eigh(similarities * scale * scale[:, None])
    return 1 - values, vectors


def eigenvalue_sum(spectrum: Spectrum) -> float:
    return sum([1 - value for value in spectrum[0].tolist() if value < 1])


def offsets(spectrum: Spectrum) -> Floats:
    """Each sample's place in the spectral embedding, from its centre. Their norm is the eccentricity."""
    values, vectors = spectrum
    kept = vectors.compress(values < _SMALL_EIGENVALUE, axis=1)
    centred: Floats = kept - kept.sum(axis=0) / len(kept)
    return centred


def kernel_entropy(weights: Floats) -> float:
    """Of the heat kernel on a graph with these edge weights."""
    values, vectors = np.linalg.eigh(np.diag(weights.sum(axis=1)) - weights)
    kernel = vectors * np.exp(-_HEAT * values) @ vectors.T
    scale = kernel.diagonal() ** -0.5
    return entropy(np.linalg.eigvalsh(kernel * np.outer(scale, scale)).clip(0))


def semantic_density(mean_logprobs: Floats, contradiction: Floats, neutral: Floats) -> float:
    return float(normalised(mean_logprobs) @ (1 - contradiction - neutral / 2))


def relevant_logprob(token_logprobs: Floats, similarity_without: Floats) -> float:
    """SAR's mean of a reply's log-probabilities, weighted by how much each token matters."""
    relevance = 1 - similarity_without
    return float(np.average(token_logprobs, weights=relevance if relevance.sum() > 0 else None))


def sar(logprobs: Floats, similarities: Floats) -> float:
    boosts = similarities / _SAR_TEMPERATURE
    np.fill_diagonal(boosts, 1)
    with np.errstate(divide="ignore"):
        return float(surprise(np.logaddexp.reduce(np.log(boosts) + logprobs, axis=1)).mean())


def spuq(prompt_similarities: Floats, answer_similarities: Floats) -> float:
    weights = prompt_similarities if prompt_similarities.sum() > 0 else None
    return float(1 - np.average(answer_similarities, weights=weights))


def ipt_chains(chains: Sequence[Sequence[Hashable]], logprobs: Sequence[float] | None) -> float:
    """The total correlation of the steps. Each distinct chain weighs its probability, or else its frequency."""
    keys = [tuple(chain) for chain in chains]
    counts = Counter(keys)
    weights = normalised([logprobs[keys.index(key)] for key in counts]) if logprobs else np.array([*counts.values()])
    marginals = 0.0
    for step in zip(*counts, strict=True):
        marginals += entropy([weights[[own == answer for own in step]].sum() for answer in set(step)])
    return max(0.0, marginals - entropy(weights))


def ipt_pairs(first: ArrayLike, second_given_first: ArrayLike) -> float:
    return float(shared_information(normalised(first)[:, None] * normalised(second_given_first)))
