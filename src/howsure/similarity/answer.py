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
        answers, in_doubt = np.ones((size, size)), np.zeros((size, size), bool)
        if size == 1:
            return Compared(answers, in_doubt)
        for i, j in combinations(range(size), 2):
            score, settled = agreement_of(replies[i], replies[j])
            answers[i, j] = answers[j, i] = score
            in_doubt[i, j] = in_doubt[j, i] = not settled
        wording = rouge_l([tokens(reply.body) or [reply.body] for reply in replies])
        return Compared(answers + _WORDING_SHARE * (wording - answers), in_doubt)
