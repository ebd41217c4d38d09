"""How good is a ranking? Candidates lie along the last axis."""

from typing import Any

import numpy as np

from howsure.core.maths import ratio, rounded
from howsure.core.records import Floats


def ndcg(relevance: Floats, scores: Floats, top: int | None = None) -> Any:
    """With linear gain. Tied scores share their places, so equal scores give the mean over random orders."""
    return ratio(_dcg(relevance, scores, top), _dcg(relevance, relevance, top))


def _dcg(relevance: Floats, scores: Floats, top: int | None) -> Any:
    ranks = np.arange(1, relevance.shape[-1] + 1)
    reached = np.r_[0, np.cumsum((ranks <= (top or len(ranks))) / np.log2(ranks + 1))]
    scores = np.nan_to_num(rounded(scores), nan=-np.inf)
    own, others = scores[..., :, None], scores[..., None, :]
    above, tied = (others > own).sum(axis=-1), (others == own).sum(axis=-1)
    return (relevance * (reached[above + tied] - reached[above]) / tied).sum(axis=-1)
