"""Replay a calibration on labelled questions, exactly as it will be used, and certify a threshold."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from howsure.calibration.calibration import Calibration, Certificate
from howsure.calibration.examples import Example
from howsure.calibration.guarantees import RISK, Trial, certify
from howsure.confidence.comparison import Comparison
from howsure.confidence.stopping import Forecast, forecast, looks
from howsure.core.maths import rounded
from howsure.core.records import Floats


def certificate(
    calibration: Calibration, examples: Sequence[Example], max_error: float, *, early_stop: bool
) -> Certificate:
    answering = [example for example in examples if example.comparison.answers]
    confidences, wrong = chosen_answers(calibration, answering)
    forecasts = [_forecasts(calibration, example) for example in answering] if early_stop else []

    def outcomes(threshold: float) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        answered, mistaken = confidences >= threshold, wrong.copy()
        for at, early in enumerate(forecasts):
            if stop := next((look for look in early if look.settles(threshold)), None):
                answered[at] = stop.expected.max() >= threshold
                mistaken[at] = not answering[at].is_right(int(stop.expected.argmax()))
        return answered, mistaken

    trial = certify(confidences, outcomes, max_error) if answering else None
    threshold, answered, mistakes = trial or Trial(0, 0, 0)
    return Certificate(
        max_error=max_error,
        risk=RISK,
        threshold=threshold if trial else None,
        questions=len(examples),
        answered=answered,
        wrong=mistakes,
        early_stop=early_stop,
    )


def chosen_answers(calibration: Calibration, examples: Sequence[Example]) -> tuple[Floats, NDArray[np.bool_]]:
    """The confidence of each question's chosen answer, and whether it is wrong. Each must have an answer."""
    finals = [replayed(calibration, example) for example in examples]
    wrong = [not example.is_right(int(final.argmax())) for example, final in zip(examples, finals, strict=True)]
    return np.array([final.max() for final in finals]), np.array(wrong, bool)


def replayed(calibration: Calibration, example: Example) -> Floats:
    """The distinct answers' confidences, from the example's cached features."""
    features = example.features(calibration.inputs, calibration.features)
    return rounded(calibration.confidences(features, example.agreement, example.comparison))


def _forecasts(calibration: Calibration, example: Example) -> list[Forecast]:
    """Distinct answers are numbered by first sample, so those of a prefix keep their numbers."""
    whole = example.comparison
    budget = len(whole.samples)
    prefixes = (Comparison(whole.samples[:count], whole.asked, whole.similarity) for count in looks(budget)[:-1])
    return [forecast(prefix, calibration.aggregator, budget) for prefix in prefixes if prefix.answers]
