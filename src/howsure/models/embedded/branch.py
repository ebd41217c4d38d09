"""One sample while it is being decoded."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from howsure.records import FinishReason
from howsure.sampling import Draw


@dataclass(frozen=True, eq=False)
class Job:
    """What the samples of one prompt have in common."""

    prompt: Sequence[int]
    max_tokens: int
    end_tokens: frozenset[int]
    reached_stop: Callable[[Sequence[int]], bool] | None = None
    top_k: int | None = None
    top_p: float | None = None


class Branch:
    """The tokens of one sample so far, and the random stream that is its alone."""

    def __init__(self, job: Job, draw: Draw) -> None:
        self.job = job
        self.temperature = draw.temperature
        self.random = np.random.default_rng(draw.seed)
        self.reply: list[int] = []
        self.logprobs: list[float] = []
        self.finish_reason: FinishReason | None = None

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
            self.finish_reason = "error"
        elif token in job.end_tokens or (job.reached_stop and job.reached_stop(self.reply)):
            self.finish_reason = "stop"
        elif len(self.reply) == job.max_tokens:
            self.finish_reason = "length"
