"""The three consistency hypotheses: are right samples more like the others than wrong ones are?"""

from collections.abc import Sequence

import numpy as np

from howsure.core.records import Floats

_RIGHT_RIGHT, _RIGHT_WRONG, _WRONG_RIGHT, _WRONG_WRONG, _RIGHT_ANY, _WRONG_ANY = range(6)
_HYPOTHESES = {
    "sim_any": (_RIGHT_ANY, _WRONG_ANY),
    "sim_correct": (_RIGHT_RIGHT, _WRONG_RIGHT),
    "sim_separate": (_RIGHT_RIGHT, _WRONG_WRONG),
}


def pair_totals(matrix: Floats, correct: Sequence[bool | None]) -> Floats:
    """For each kind of ordered pair of different samples: the summed similarity, and the number of pairs."""
    right, wrong = (np.array([label is not None and label == value for label in correct], float) for value in (1, 0))
    anyone, others = np.ones(len(correct)), 1 - np.eye(len(correct))
    kinds = [(right, right), (right, wrong), (wrong, right), (wrong, wrong), (right, anyone), (wrong, anyone)]
    return np.array([[a @ values @ b for a, b in kinds] for values in (matrix * others, others)])


def differences(totals: Floats, weights: Floats) -> dict[str, float | None]:
    """Each hypothesis claims that its difference is above 0. `totals` stacks the questions' `pair_totals`."""
    sums, pairs = np.tensordot(weights, totals, 1).tolist()
    return {
        name: sums[a] / pairs[a] - sums[b] / pairs[b] if pairs[a] and pairs[b] else None
        for name, (a, b) in _HYPOTHESES.items()
    }
