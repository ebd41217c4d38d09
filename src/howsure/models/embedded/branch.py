"""One sample while it is being decoded."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from howsure.core.records import FinishReason
from howsure.core.sampling import Draw


@dataclass(frozen=True, eq=False)
class Job:
    """What the samples of one prompt have in common."""

    prompt: Sequence[int]
    max_tokens: int
    end_tokens: frozenset[int]
    reached_stop: Callable[[Sequence[int]], bool] | None = None
    top_k: int | None = None
    top_p: float | None = None
    constrain: Callable[[], "Constraint"] | None = None
    top_logprobs: bool = False
    forced: Sequence[int] = ()
    """The reply, where it is given and only its log-probabilities are wanted."""


class Constraint(Protocol):
    """Follows one reply, and says what may come next."""

    def allowed(self) -> NDArray[np.bool_]: ...

    def advance(self, token: int) -> str | None:
        """Returns why the reply cannot go on, if so."""


class Branch:
    """The tokens of one sample so far, and the random stream that is its alone."""

    def __init__(self, job: Job, draw: Draw) -> None:
        self.job = job
        self.temperature = draw.temperature
        self.random = np.random.default_rng(draw.seed)
        self.reply: list[int] = []
        self.logprobs: list[float] = []
        self.entropies: list[float] = []
        self.top_logprobs: dict[int, float] = {}
        self.constraint = job.constrain() if job.constrain else None
        self.finish_reason: FinishReason | None = None
        self.error = "was interrupted: ask again."

    @property
    def length(self) -> int:
        return len(self.job.prompt) + len(self.reply)

    def abandon(self) -> None:
        self.finish_reason = self.finish_reason or "error"

    def append(self, token: int, logprob: float) -> None:
        self.reply.append(token)
        self.logprobs.append(logprob)
        job = self.job
        if not math.isfinite(logprob):
            self.finish_reason, self.error = "error", 'computed NaN: try `dtype="float32"`.'
        elif self.constraint and (error := self.constraint.advance(token)):
            self.finish_reason, self.error = "error", error
        elif token in job.end_tokens or (job.reached_stop and job.reached_stop(self.reply)):
            self.finish_reason = "stop"
        elif len(self.reply) == job.max_tokens:
            self.finish_reason = "length"
