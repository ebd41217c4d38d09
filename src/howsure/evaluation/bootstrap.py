"""Intervals by resampling whole questions, since the samples of one question are not independent."""

from collections.abc import Callable, Mapping

import numpy as np

from howsure.records import Floats

RESAMPLES = 500

Interval = tuple[float, float] | None
Statistic = Callable[[Floats], Mapping[str, float | None]]


def resampled(statistic: Statistic, questions: int, seed: int = 0) -> dict[str, Floats]:
    """The statistic under each resample's weights. One seed gives the same resamples, so results pair up."""
    random = np.random.default_rng(seed)
    draws = [
        statistic(np.bincount(random.integers(questions, size=questions), minlength=questions).astype(np.float64))
        for _ in range(RESAMPLES)
    ]
    return {name: np.array([draw[name] for draw in draws], np.float64) for name in draws[0]}


def interval(values: Floats) -> Interval:
    """The middle 95%, unless the figure is undefined in most resamples."""
    defined = values[~np.isnan(values)]
    if len(defined) <= len(values) / 2:
        return None
    low, high = np.quantile(defined, [0.025, 0.975]).tolist()
    return low, high
