"""One model on one data set, measured on the questions as they are and on each resample of them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from howsure.chain.estimators import SOURCES, scaled
from howsure.core.maths import ratio
from howsure.core.records import Floats
from howsure.evaluation.bootstrap import weight_table
from howsure.evaluation.ranking import Ranking
from howsure.metrics import METRICS
from howsure.studies.profiles.dependence import BINS, difficulty_bins, information

LABELS = ("separate", "shared", "majority")
"""A question is uncertain by the accuracy of separate samples, by that of the chains' own, or by a wrong majority."""


def is_uncertain(accuracy: Any) -> Any:
    return accuracy < 0.7


class Cell:
    """Every result leads with an axis of 1 + resamples. Models share a data set's resamples, so they pair up."""

    def __init__(self, records: Sequence[Mapping[str, Any]], seed: int) -> None:
        self.records = records
        self._weights = weight_table(len(records), seed)
        self._sources = np.array([[scaled(name, r["sources"][name]) for name in SOURCES] for r in records], np.float64)
        self._accuracy, shared = (
            np.array([r[name] for r in records], np.float64) for name in ("accuracy", "chain_accuracy")
        )
        self._labels = {
            "separate": is_uncertain(self._accuracy).astype(np.float64),
            "shared": np.where(np.isnan(shared), np.nan, is_uncertain(shared)),
            "majority": np.array([not r["majority_right"] for r in records], np.float64),
        }

    def _mean(self, values: Floats) -> Any:
        return ratio(self._weights @ np.nan_to_num(values), self._weights @ ~np.isnan(values))

    def accuracy(self) -> Any:
        return self._mean(self._accuracy)

    def uncertain_share(self) -> float:
        return float(self._labels["separate"].mean())

    def sources(self) -> Any:
        return self._mean(self._sources)

    def by_difficulty(self) -> Floats:
        """[resamples, bins of accuracy, sources]"""
        bins = difficulty_bins(self._accuracy)[:, None]
        return np.stack([self._mean(np.where(bins == number, self._sources, np.nan)) for number in range(BINS)], axis=1)

    def validation(self, estimator: str, label: str) -> tuple[Floats, Floats]:
        """AUROC and AUPRC, over the questions for which the estimator is defined."""
        return self._areas(np.array([r["sources"][estimator] for r in self.records], np.float64), self._labels[label])

    def auroc(self, metric: str) -> Floats:
        """Where a metric is undefined it counts as most doubtful, unless it is so everywhere."""
        doubt = self._doubt(metric)
        return self._areas(
            doubt if np.isnan(doubt).all() else np.nan_to_num(doubt, nan=np.inf), self._labels["separate"]
        )[0]

    def information(self, metric: str) -> Floats:
        return np.stack(
            [information(source, self._doubt(metric), self._weights) for source in self._sources.T], axis=-1
        )

    def _doubt(self, metric: str) -> Floats:
        values = np.array([r["metrics"].get(metric) for r in self.records], np.float64)
        return -values if metric in METRICS and METRICS[metric].higher == "confidence" else values

    def _areas(self, values: Floats, labels: Floats) -> tuple[Floats, Floats]:
        if not (known := ~np.isnan(values + labels)).any():
            return np.full(len(self._weights), np.nan), np.full(len(self._weights), np.nan)
        return Ranking(values[known], labels[known]).areas(self._weights[:, known])
