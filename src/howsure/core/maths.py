"""Arithmetic that several formulas share. NaN stands for undefined, and entropy is in bits."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from howsure.core.records import Floats

BITS_PER_NAT = 1 / math.log(2)


def rounded(values: ArrayLike) -> Floats:
    """So that the order of a sum cannot break a tie."""
    return np.asarray(values).round(12)


def defined(value: Any) -> float | None:
    return None if np.isnan(value) else float(value)


def ratio(total: Any, count: Any) -> Any:
    """NaN where there is nothing to count."""
    return total / np.where(count > 0, count, np.nan)


def known_mean(values: Any, axis: int | tuple[int, ...] | None = None) -> Any:
    """Of the values that are not NaN."""
    return ratio(np.nansum(values, axis), (~np.isnan(values)).sum(axis))


def normalised(log_weights: ArrayLike) -> Floats:
    """Shares along the last axis, from natural logs that may be too small to exponentiate."""
    logs = np.asarray(log_weights, np.float64)
    shares: Floats = np.exp(logs - np.logaddexp.reduce(logs, axis=-1, keepdims=True))
    return shares


def cosines(a: Floats, b: Floats) -> Any:
    """[..., a, b]. A zero vector's is 0."""
    a, b = (each / np.maximum(np.linalg.norm(each, axis=-1, keepdims=True), 1e-12) for each in (a, b))
    return a @ b.swapaxes(-1, -2)


def entropy(weights: ArrayLike) -> float:
    """Of counts, or of any other weights."""
    shares = np.asarray(weights, np.float64).ravel()
    shares = shares[shares > 0] / shares.sum()
    return float(0.0 - shares @ np.log2(shares))


def entropy_of(values: Iterable[Hashable]) -> float:
    return entropy(list(Counter(values).values()))


def shared_information(joint: Floats) -> Any:
    """Between the last two axes of a table of weights."""
    shares = joint / np.maximum(joint.sum(axis=(-1, -2), keepdims=True), 1e-300)
    apart = shares.sum(axis=-1, keepdims=True) * shares.sum(axis=-2, keepdims=True)
    lifts = np.divide(shares, apart, out=np.ones_like(shares), where=shares > 1e-150)
    return np.maximum(0.0, (shares * np.log2(lifts)).sum(axis=(-1, -2)))


def each_its_own(values: Iterable[Hashable | None]) -> list[Hashable]:
    """Make each missing answer a class of its own. One shared class would look like certainty."""
    return [object() if value is None else value for value in values]
