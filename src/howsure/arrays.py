"""Arithmetic on arrays that several formulas share. NaN stands for undefined."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from howsure.records import Floats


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
