"""Fitted mappings from features to the chance of being right. Each is plain data, and needs only NumPy."""

import math
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from howsure.core.records import Floats
from howsure.core.storage import Share, Stored

SIMILARITY_CLIP = 1e-4


def sigmoid(logits: Any) -> Floats:
    chances: Floats = np.exp(-np.logaddexp(0, -logits))
    return chances


class Logistic(Stored):
    kind: Literal["logistic"] = "logistic"
    weights: list[float]
    bias: float

    def predict(self, features: Floats) -> Floats:
        return sigmoid(features @ np.array(self.weights) + self.bias)


class Isotonic(Stored):
    kind: Literal["isotonic"] = "isotonic"
    scores: list[float] = Field(min_length=1)
    chances: list[Share]

    def predict(self, features: Floats) -> Floats:
        return np.interp(features[..., 0], self.scores, self.chances)

    @model_validator(mode="after")
    def _is_a_rising_curve(self) -> Self:
        if len(self.scores) != len(self.chances) or (np.diff([self.scores, self.chances]) < 0).any():
            raise ValueError("the curve does not rise")
        return self


class Bayes(Stored):
    """Beta densities of the similarities in right and in wrong samples' rows."""

    kind: Literal["bayes"] = "bayes"
    prior: Annotated[float, Field(gt=0, lt=1)]
    correct: tuple[PositiveFloat, PositiveFloat]
    wrong: tuple[PositiveFloat, PositiveFloat]
    tempering: Logistic | None = None
    """Maps the mean evidence. Without it the evidence is summed, as if a row's entries were independent."""

    def evidence(self, rows: Floats) -> Floats:
        """The log-likelihood ratio of each similarity. NaN pads short rows, and stays NaN."""
        clipped = rows.clip(SIMILARITY_CLIP, 1 - SIMILARITY_CLIP)
        return _log_beta(clipped, *self.correct) - _log_beta(clipped, *self.wrong)

    def predict(self, features: Floats) -> Floats:
        evidence = self.evidence(features)
        if self.tempering:
            return self.tempering.predict(np.nanmean(evidence, axis=-1, keepdims=True))
        return sigmoid(math.log(self.prior / (1 - self.prior)) + np.nansum(evidence, axis=-1))


def _log_beta(values: Floats, a: float, b: float) -> Floats:
    scale = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    return scale + (a - 1) * np.log(values) + (b - 1) * np.log1p(-values)


class Forest(Stored):
    """All trees' nodes in one table. A leaf is its own left and right child."""

    kind: Literal["forest"] = "forest"
    roots: list[int] = Field(min_length=1)
    depth: int = Field(ge=0, le=1000)
    feature: list[Annotated[int, Field(ge=0)]]
    threshold: list[float]
    left: list[int]
    right: list[int]
    chance: list[Share]

    @cached_property
    def _table(self) -> list[Any]:
        return [np.array(column) for column in (self.feature, self.threshold, self.left, self.right, self.chance)]

    def predict(self, features: Floats) -> Floats:
        feature, threshold, left, right, chance = self._table
        # scikit-learn chose the thresholds between float32 values.
        flat = features.reshape(-1, features.shape[-1]).astype(np.float32)
        row, nodes = np.arange(len(flat))[:, None], np.array([self.roots]).repeat(len(flat), axis=0)
        for _ in range(self.depth):
            nodes = np.where(flat[row, feature[nodes]] <= threshold[nodes], left[nodes], right[nodes])
        means: Floats = chance[nodes].mean(axis=-1)
        return means.reshape(features.shape[:-1])

    @model_validator(mode="after")
    def _is_one_table(self) -> Self:
        links = self.roots + self.left + self.right
        if {len(column) for column in self._table} != {len(self.chance)} or not 0 <= min(links) <= max(links) < len(
            self.chance
        ):
            raise ValueError("the trees' nodes do not link up")
        return self


class Blend(Stored):
    """The mean of a smooth fit and a flexible one, which err in different places."""

    kind: Literal["blend"] = "blend"
    logistic: Logistic
    forest: Forest

    def predict(self, features: Floats) -> Floats:
        return (self.logistic.predict(features) + self.forest.predict(features)) / 2


class Foreign(Stored):
    """A user's estimator of a kind that JSON cannot hold. It works until the process ends."""

    kind: Literal["foreign"] = "foreign"
    estimator: Any = Field(exclude=True)

    def predict(self, features: Floats) -> Floats:
        chances: Floats = self.estimator.predict_proba(features.reshape(-1, features.shape[-1]))[:, 1]
        return chances.reshape(features.shape[:-1])


Predictor = Logistic | Isotonic | Bayes | Forest | Blend | Foreign
