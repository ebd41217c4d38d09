"""Entropy and its kin, always in bits."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from howsure.records import Floats

BITS_PER_NAT = 1 / math.log(2)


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
