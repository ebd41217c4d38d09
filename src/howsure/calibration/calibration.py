"""A calibration: everything that `fit` learned, as one versioned JSON file."""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from howsure.calibration.features import UserFeatures
from howsure.calibration.methods import Inputs
from howsure.calibration.predictors import Foreign, Predictor
from howsure.confidence.aggregator import Aggregator
from howsure.confidence.comparison import NON_ANSWER, Comparison
from howsure.core.errors import InputError
from howsure.core.records import FilePath, Floats
from howsure.core.storage import Share, Stored, opened_json, save_json
from howsure.metrics import METRICS

FORMAT = 1

_TIE_BREAK = 1e-6


class Settings(Stored):
    """How the labelled samples were drawn and compared, as far as their rows said."""

    similarity: str
    samples: int
    model: str | None = None
    backend: str | None = None
    temperatures: list[float] | None = None
    max_tokens: int | None = None
    stop: list[str] | None = None
    top_k: int | None = None
    top_p: float | None = None
    json_schema: dict[str, Any] | None = Field(default=None, alias="schema")
    system: str | None = None
    template: str | None = None
    extra: list[str] | None = None
    measured_with: str | None = None


class Certificate(Stored):
    """With chance 1 - `risk`, at most `max_error` of the answers at or above the threshold are wrong."""

    max_error: Share
    risk: Share
    threshold: Share | None
    """None: no threshold passed, so every question is abstained on."""
    questions: int
    answered: int
    wrong: int
    early_stop: bool


class AnswerSets(Stored):
    """The answers whose share reaches `cut` hold a right one for `coverage` of questions."""

    coverage: Share
    cut: Share | None
    """None: the samples miss the right answer too often for any finite set."""


class HeldOut(Stored):
    """How the fit did on questions that it was not fitted on, by cross-validation."""

    questions: int
    labels: int
    chosen_answers: dict[str, float | None]
    all_samples: dict[str, float | None]
    log_loss: dict[str, float]
    """Of each method that was tried, in bits."""


class Calibration(Stored):
    """Pass one as `calibration=` to get probabilities, and any threshold that it certifies."""

    howsure_calibration: Literal[1] = 1
    method: str
    settings: Settings
    report: HeldOut
    certificate: Certificate | None = None
    answer_sets: AnswerSets | None = None
    keeps_choice: bool
    """Fitted on chosen answers alone, it knows nothing of their rivals, so it never prefers one."""
    inputs: Inputs
    predictor: Annotated[Predictor, Field(discriminator="kind")]
    features: UserFeatures | None = Field(default=None, exclude=True)

    def save(self, path: FilePath) -> None:
        if isinstance(self.predictor, Foreign):
            kind = type(self.predictor.estimator).__name__
            raise InputError(f"A {kind} cannot be saved as JSON: use a logistic regression, a tree or a forest.")
        save_json(path, self.model_dump())

    @cached_property
    def aggregator(self) -> Aggregator:
        return _Fitted(self)

    def confidences(self, features: Floats, agreement: Floats, comparison: Comparison) -> Floats:
        chances = self.predictor.predict(features)
        if self.inputs.may_overlook_failures:
            # Labelled data seldom has failures to learn from.
            answering = (comparison.grid != NON_ANSWER).sum(axis=-1)
            chances = np.minimum(chances, (answering - 1) / (comparison.size - 1))
        return as_confidences(chances, agreement, keeps_choice=self.keeps_choice)

    def departures(self, drawn_with: Mapping[str, Any]) -> list[str]:
        """The settings that differ from those fitted on. Another known model is refused."""
        fitted = self.settings
        backends = (fitted.backend, drawn_with.get("backend"))
        if fitted.model and drawn_with.get("model", fitted.model) != fitted.model and "function" not in backends:
            raise InputError(
                f"The calibration is for {fitted.model}, not {drawn_with['model']}: fit one on this model's samples."
            )
        is_probed = any(name not in METRICS or not METRICS[name].is_free for name, _ in self.inputs.metrics)
        measured = [each or "the defaults" for each in (fitted.measured_with, drawn_with.get("measured_with"))]
        of_metrics = [f"metrics by {measured[0]}, not by {measured[1]}"] * (is_probed and measured[0] != measured[1])
        of_model = [f"an unknown model, which may not be {drawn_with.get('model')} (`fit --model` names it)"]
        of_model *= not fitted.model and "model" in drawn_with
        # Where both were drawn by howsure, a missing setting is known to have been left unset.
        return (
            of_model
            + of_metrics
            + [
                f"{name} {value}, not {drawn_with.get(name)}"
                for name, value in fitted.model_dump().items()
                if name not in ("similarity", "backend", "measured_with")
                and (all(backends) or name == "extra" or (value is not None and name in drawn_with))
                and drawn_with.get(name) != value
            ]
        )

    def __repr__(self) -> str:
        return f"Calibration(method={self.method!r}, report={self.report!r}, certificate={self.certificate!r})"

    __str__ = __repr__


CalibrationLike = Calibration | FilePath


def load_calibration(source: CalibrationLike, *, features: UserFeatures | None = None) -> Calibration:
    """Read a saved calibration. One fitted with your own `features` needs that function again."""
    if isinstance(source, Calibration):
        return source
    with opened_json(source, "calibration", FORMAT, "run `howsure fit` again") as fields:
        if fields["predictor"]["kind"] == "foreign":
            raise KeyError("estimator")
        calibration = Calibration.model_validate(fields | {"features": features})
    if calibration.inputs.user_features and features is None:
        raise InputError(
            f"{source} was fitted with your function {calibration.inputs.user_features}: "
            "load it with load_calibration(path, features=...)."
        )
    return calibration


def as_confidences(chances: Floats, agreement: Floats, *, keeps_choice: bool) -> Floats:
    """Fitted chances come in steps, and a trace of agreement orders the answers that tie."""
    if keeps_choice:
        leader = agreement.round(12).argmax(axis=0, keepdims=True)
        chances = np.minimum(chances, np.take_along_axis(chances, leader, axis=0))
    return chances + _TIE_BREAK * (agreement - chances)


class _Fitted(Aggregator):
    calibrated = True

    def __init__(self, calibration: Calibration) -> None:
        self._calibration = calibration
        digest = hashlib.sha256(calibration.predictor.model_dump_json().encode()).hexdigest()
        self.name = f"calibration:{calibration.method}-{digest[:8]}"

    def confidences(self, comparison: Comparison) -> Floats:
        fitted = self._calibration
        features, agreement = fitted.inputs.of(comparison, fitted.features), comparison.agreement()
        try:
            return fitted.confidences(features, agreement, comparison)
        except (ValueError, IndexError) as error:
            raise InputError("The calibration does not match its features: run `howsure fit` again.") from error
