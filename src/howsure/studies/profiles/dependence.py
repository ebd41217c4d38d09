"""How much a metric tells of a source: binned mutual information, less what chance alone would show."""

import numpy as np

from howsure.core.maths import rounded, shared_information
from howsure.core.records import Floats, Ints

BINS = 4

_PERMUTATIONS = 200


def binned(values: Floats, bins: int = BINS) -> Ints:
    """By average rank, so that equal values share a bin."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    places: Floats = (counts.cumsum() - counts / 2)[level]
    return (bins * places / len(values)).astype(np.int64)


def information(x: Floats, y: Floats, weights: Floats, bins: int = BINS) -> Floats:
    """Under each row of a weight table. Resampling inflates information, so only its spread is kept."""
    known = ~np.isnan(x + y)
    if known.sum() < 2 * bins:
        return np.full(len(weights), np.nan)
    xs, ys = (np.eye(bins)[binned(values[known], bins)] for values in (x, y))
    raw = shared_information(xs.T * weights[:, None, known] @ ys)
    orders = np.random.default_rng(0).permuted(np.tile(np.arange(len(ys)), (_PERMUTATIONS, 1)), axis=1)
    corrected = raw[0] - shared_information(xs.T @ ys[orders]).mean()
    spread = raw[1:] - raw[1:].sum() / max(len(raw) - 1, 1)
    return rounded(np.maximum(0, corrected + np.r_[0, spread]))


def difficulty_bins(accuracy: Floats) -> Ints:
    """Four of equal width, the last closed."""
    return np.minimum(accuracy * BINS, BINS - 1).astype(np.int64)
