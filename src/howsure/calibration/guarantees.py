"""Thresholds and answer sets that come with a guarantee. Both assume that future questions are like these."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from howsure.core.records import Floats

RISK = 0.1
"""The chance that the labelled questions were lucky enough to certify a threshold that breaks its promise."""

_THRESHOLDS = 50
# The shares answered at which testing may start afresh, and the part of the risk that each is given.
_STARTS = {0.1: 0.25, 0.3: 0.5, 0.6: 0.25}

Outcomes = Callable[[float], tuple[NDArray[np.bool_], NDArray[np.bool_]]]


class Trial(NamedTuple):
    threshold: float
    answered: int
    wrong: int

    def p_value(self, max_error: float) -> float:
        """The chance of so few errors, were the error rate just at its limit."""
        from scipy.special import bdtr

        return float(bdtr(self.wrong, self.answered, max_error)) if self.answered else 1.0


def answers_needed(max_error: float, risk: float = RISK) -> int:
    """The fewest answers that can pass, with none of them wrong."""
    return math.ceil(math.log(risk) / math.log1p(-max_error))


def laxest_safe(trials: Sequence[Trial], risks: Sequence[float], max_error: float) -> Trial | None:
    """Learn-then-Test, from strict to lax. A trial that passes hands its risk on to the next."""
    passed, risk = None, 0.0
    for trial, own_risk in zip(trials, risks, strict=True):
        risk += own_risk
        if risk and trial.p_value(max_error) <= risk:
            passed = trial
        else:
            risk = 0
    return passed


def certify(confidences: Floats, outcomes: Outcomes, max_error: float) -> Trial | None:
    """`outcomes` says which questions a threshold answers, and which are wrong. No label shapes the order."""
    ranked = np.sort(confidences)[::-1]
    counts = np.ceil(np.linspace(0, len(ranked), _THRESHOLDS + 1)[1:]).astype(int)
    thresholds = list(dict.fromkeys(ranked[counts - 1].tolist()))
    trials = []
    for threshold in thresholds:
        answered, wrong = outcomes(threshold)
        trials.append(Trial(threshold, int(answered.sum()), int((answered & wrong).sum())))
    risks = [0.0] * len(trials)
    for share, part in _STARTS.items():
        enough = max(share * len(ranked), 2 * answers_needed(max_error, part * RISK))
        risks[next((at for at, trial in enumerate(trials) if trial.answered >= enough), -1)] += part * RISK
    return laxest_safe(trials, risks, max_error)


def conformal_cut(correct_shares: Sequence[float], coverage: float) -> float | None:
    """The share that admits an answer to the set, or None if no finite set has the guarantee."""
    rank = math.ceil((len(correct_shares) + 1) * coverage - 1e-9)
    cut = sorted(correct_shares, reverse=True)[rank - 1] if rank <= len(correct_shares) else 0
    return cut or None
