"""Intervals by resampling whole questions, since the samples of one question are not independent."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from howsure.core.records import Floats

RESAMPLES = 500

Interval = tuple[float, float] | None
Statistic = Callable[[Floats], Mapping[str, float | None]]


class Estimate(NamedTuple):
    value: float | None
    interval: Interval


def resamples(questions: int, seed: int = 0) -> Iterator[Floats]:
    """How often each question is drawn, in each resample."""
    random = np.random.default_rng(seed)
    for _ in range(RESAMPLES):
        yield np.bincount(random.integers(questions, size=questions), minlength=questions).astype(np.float64)


def weight_table(questions: int, seed: int = 0) -> Floats:
    """[1 + resamples, questions]. The first row is the data as they are."""
    return np.array([np.ones(questions), *resamples(questions, seed)])


def estimate(values: Floats) -> Estimate:
    """From a statistic under each row of `weight_table`."""
    return Estimate(None, None) if np.isnan(values[0]) else Estimate(float(values[0]), interval(values[1:]))


def resampled(statistic: Statistic, questions: int, seed: int = 0) -> dict[str, Floats]:
    """The statistic under each resample's weights. One seed gives the same resamples, so results pair up."""
    draws = list(map(statistic, resamples(questions, seed)))
    return {name: np.array([draw[name] for draw in draws], np.float64) for name in draws[0]}


def interval(values: Floats) -> Interval:
    """The middle 95%, unless the figure is undefined in most resamples."""
    defined = values[~np.isnan(values)]
    if len(defined) <= len(values) / 2:
        return None
    low, high = np.quantile(defined, [0.025, 0.975]).tolist()
    return low, high


def figure(value: float | None, interval: Interval = None, sign: str = "") -> str:
    """For a person."""
    if value is None:
        return "undefined"
    return f"{value:{sign}.3f}" + (f" ({interval[0]:.2f} to {interval[1]:.2f})" if interval else "")
