"""A confidence threshold as a Mellea requirement."""

from copy import copy
from functools import partial
from typing import Any, Self

from mellea.core import Backend, Context, Requirement, ValidationResult

from howsure.core.errors import InputError
from howsure.mellea.outcomes import confidence_of
from howsure.pipeline.scorer import check_threshold


class MinConfidence(Requirement):
    """Below `threshold`, a `TemperatureSweep` moves on to `fallback`, and then raises `Abstained`.

    With `abstain=False` it fails like any other requirement, and Mellea still returns the answer.

    >>> session.instruct("Capital of France?", requirements=[MinConfidence(0.7)]).value
    'Paris'
    """

    def __init__(self, threshold: float, *, fallback: Backend | None = None, abstain: bool = True) -> None:
        check_threshold(threshold)
        if not isinstance(fallback, Backend | None):
            raise InputError("The fallback must be a Mellea backend: HowsureBackend(model) makes one of any model.")
        super().__init__(
            f"The confidence is at least {threshold}.", partial(_check, threshold, abstain), check_only=True
        )
        self.threshold, self.fallback, self.abstain = threshold, fallback, abstain

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Mellea copies an instruction with its requirements, and a backend must not be copied."""
        return copy(self)


def _check(threshold: float, abstain: bool, context: Context) -> ValidationResult:
    if (confidence := confidence_of(context.last_output())) is None:
        reason = "The output has no confidence: pass strategy=TemperatureSweep()."
        if abstain:
            # Another strategy would go on to return the answer.
            raise InputError(reason)
        return ValidationResult(False, reason=reason)
    return ValidationResult(confidence >= threshold, reason=f"The confidence is {confidence:.2f}.", score=confidence)
