"""Unsupervised aggregation: each row of similarities becomes one score. These rank; they are not probabilities."""

from collections.abc import Callable
from typing import Any

import numpy as np

from howsure.core.records import Floats

Operator = Callable[[Floats], Any]


def _geometric(rows: Floats) -> Any:
    with np.errstate(divide="ignore"):
        return np.exp(np.log(rows).mean(axis=-1))


def _harmonic(rows: Floats) -> Any:
    with np.errstate(divide="ignore", over="ignore"):
        return 1 / (1 / rows).mean(axis=-1)


OPERATORS: dict[str, Operator] = {
    "mean": lambda rows: rows.sum(axis=-1) / rows.shape[-1],
    "geometric": _geometric,
    "harmonic": _harmonic,
    "median": lambda rows: np.median(rows, axis=-1),
    "min": lambda rows: rows.min(axis=-1),
    "max": lambda rows: rows.max(axis=-1),
}
