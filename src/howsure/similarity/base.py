"""What a similarity is: distinct replies in, a matrix out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import TypeVar

import numpy as np

from howsure.answers.replies import Reply
from howsure.errors import InputError
from howsure.records import Floats

T = TypeVar("T")


class Similarity(ABC):
    """Scores how alike replies are, from 0 to 1."""

    same_answer_at = 0.9
    """Replies at least this alike are listed as one alternative. It plays no part in the confidence."""

    @property
    def name(self) -> str:
        """What results record."""
        return f"custom:{type(self).__name__}"

    @abstractmethod
    def matrix(self, replies: Sequence[Reply]) -> Floats:
        """Compare the distinct replies to one question. The diagonal scores a reply against its repeats."""


class FunctionSimilarity(Similarity):
    """A user's function of two texts, called once for each distinct pair."""

    def __init__(self, function: Callable[[str, str], float]) -> None:
        self._function = function

    @property
    def name(self) -> str:
        return f"custom:{getattr(self._function, '__name__', type(self._function).__name__)}"

    def matrix(self, replies: Sequence[Reply]) -> Floats:
        return pairwise([reply.text for reply in replies], self._checked)

    def _checked(self, a: str, b: str) -> float:
        value = self._function(a, b)
        if value is None or isinstance(value, str):
            raise InputError(f"The similarity {self.name} returned {value!r}: return a number from 0 to 1.")
        return float(value)


def pairwise(items: Sequence[T], compare: Callable[[T, T], float]) -> Floats:
    """A symmetric matrix with 1 on its diagonal."""
    rows = [[1.0] * len(items) for _ in items]
    for (i, a), (j, b) in combinations(enumerate(items), 2):
        rows[i][j] = rows[j][i] = compare(a, b)
    return np.array(rows)
