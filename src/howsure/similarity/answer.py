"""The default similarity: compare what replies answer, not how they phrase it."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from howsure.answers.agreement import agreement_of
from howsure.answers.replies import Reply
from howsure.answers.tokens import tokens
from howsure.core.records import Floats
from howsure.similarity.base import Similarity
from howsure.similarity.lexical import rouge_l

# Enough to order ties. The quality suite's mean AUROC is nearly flat in it.
_WORDING_SHARE = 0.1


class Compared(NamedTuple):
    scores: Floats
    in_doubt: NDArray[np.bool_]
    """For each pair, whether the rules only guessed from wording."""


class AnswerSimilarity(Similarity):
    """Agreement of final answers where replies have them, else of the facts that they add to the question."""

    name = "answer"
    same_answer_at = 0.5

    def matrix(self, replies: Sequence[Reply]) -> Floats:
        return self.compare(replies).scores

    def compare(self, replies: Sequence[Reply]) -> Compared:
        size = len(replies)
        if size == 1:
            return Compared(np.ones((1, 1)), np.zeros((1, 1), bool))
        scores, doubts = [1.0] * size**2, [False] * size**2
        for i, j in combinations(range(size), 2):
            score, settled = agreement_of(replies[i], replies[j])
            scores[i * size + j] = scores[j * size + i] = score
            doubts[i * size + j] = doubts[j * size + i] = not settled
        for reply in replies:
            reply.said.shrink()
        answers, in_doubt = np.array(scores).reshape(size, size), np.array(doubts).reshape(size, size)
        wording = rouge_l([tokens(reply.body) or [reply.body] for reply in replies])
        return Compared(answers + _WORDING_SHARE * (wording - answers), in_doubt)
