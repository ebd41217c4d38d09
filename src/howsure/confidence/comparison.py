"""The samples of one question, read and compared."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from howsure.answers.asked import Asked
from howsure.answers.replies import NonAnswer, Reply
from howsure.errors import InputError
from howsure.records import Floats, Sample
from howsure.similarity import Similarity

_ROUNDING = 1e-4


class Comparison:
    """Each distinct reply is read once, and each distinct pair compared once.

    A sample that gives no answer agrees with nothing and still counts, so it lowers every confidence.
    """

    def __init__(self, samples: Sequence[Sample], asked: Asked, similarity: Similarity) -> None:
        self.samples, self.asked, self.similarity = samples, asked, similarity
        self.answers: list[Reply] = []
        """The distinct replies that answer, in the order of their first samples."""
        self.first_samples: list[int] = []
        self.places: list[int] = []
        """Each sample's place in `answers`, or -1."""
        self.non_answers: Counter[NonAnswer] = Counter()
        seen: dict[tuple[str, str | None], tuple[int, NonAnswer | None]] = {}
        for number, sample in enumerate(samples):
            key = sample[:2]
            if (known := seen.get(key)) is None:
                known = seen[key] = self._read(sample, number)
            self.places.append(known[0])
            if known[1]:
                self.non_answers[known[1]] += 1

    def _read(self, sample: Sample, number: int) -> tuple[int, NonAnswer | None]:
        if sample.finish_reason == "error":
            return -1, "failed"
        reply = Reply(sample.text, self.asked, cut_off=sample.finish_reason == "length")
        if reply.non_answer:
            return -1, reply.non_answer
        self.answers.append(reply)
        self.first_samples.append(number)
        return len(self.answers) - 1, None

    @cached_property
    def matrix(self) -> Floats:
        """The similarities of the distinct answers."""
        matrix = np.asarray(self.similarity.matrix(self.answers), np.float64)
        if matrix.shape != (len(self.answers),) * 2:
            raise InputError(f"The similarity {self.similarity.name} must return one row and column a reply.")
        farthest = np.abs(matrix - 0.5).max()
        if not farthest <= 0.5 + _ROUNDING:
            raise InputError(f"The similarity {self.similarity.name} went outside 0 to 1: rescale it.")
        return matrix if farthest <= 0.5 else matrix.clip(0, 1)

    def rows(self, matrix: Floats | None = None) -> Floats:
        """For each distinct answer, its similarity to the N - 1 other samples, in no set order."""
        rows = (self.matrix if matrix is None else matrix).take(self.places, axis=1)
        if self.non_answers:
            rows[:, np.equal(self.places, -1)] = 0
        # The last column takes the place of each answer's similarity to itself.
        rows[np.arange(len(rows)), self.first_samples] = rows[:, -1]
        return rows[:, :-1]

    def per_sample(self, values: Sequence[float]) -> list[float]:
        """Spread a value for each distinct answer over the samples. A non-answer gets 0."""
        padded = [*values, 0.0]
        return [padded[place] for place in self.places]
