"""What a model's decision makes of a pair that the rules left in doubt."""

import numpy as np
from numpy.typing import NDArray

from howsure.core.records import Floats

# The rules' own score is kept only to order ties.
_RULES_SHARE = 0.1


def with_doubts_decided(scores: Floats, in_doubt: NDArray[np.bool_], is_same: NDArray[np.bool_]) -> Floats:
    decided = np.where(is_same, 1.0, 0.0)
    return np.where(in_doubt, decided + _RULES_SHARE * (scores - decided), scores)
