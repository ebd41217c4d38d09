"""Between a job and its models: draw only what the store lacks, keep what arrives, and count the cost."""

import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from functools import partial

from howsure.core.errors import InputError, ModelError
from howsure.core.records import FilePath, Sample, Usage
from howsure.core.sampling import Draw, Request, Sampling
from howsure.models.base import Model
from howsure.models.store import SampleStore, request_key


class Ledger:
    def __init__(self, store: SampleStore | None = None, token_budget: int | None = None) -> None:
        if token_budget is not None and token_budget < 1:
            raise InputError(f"token_budget is {token_budget}: give 1 or more.")
        self.store, self._budget = store, token_budget
        self.spent = Usage()
        self.reused = 0
        self.outlives_failures = False
        """With no store, raising would throw away what was paid for, so a stopped model's draws fail instead."""
        self.failures: dict[str, ModelError] = {}
        self._lock = threading.Lock()

    def seed(self, given: int | None) -> int | None:
        """With a store and no seed, that of the first such run, so that the same call finds its samples again."""
        return self.store.default_seed(Sampling.of().seed) if given is None and self.store else given

    def draw(self, model: Model, requests: Iterable[Request]) -> Generator[list[Sample], None, None]:
        pending: deque[tuple[Request, Request, dict[Draw, Sample]]] = deque()

        def remainders() -> Iterator[Request]:
            for request in requests:
                pending.append((request, *self.remainder(model, request)))
                yield pending[-1][1]

        to_draw = remainders()
        try:
            if model.identity in self.failures:
                raise self.failures[model.identity]
            for samples in model.sample(to_draw):
                request, remainder, found = pending.popleft()
                # For a model that did not report them as they came.
                remainder.arrived(remainder.draws, samples)
                yield [found[draw] for draw in request.draws]
        except ModelError as error:
            if not self.outlives_failures:
                raise
            self.failures[model.identity] = error
            deque(to_draw, maxlen=0)
            for request, _, found in pending:
                yield [found.get(draw) or Sample.failed(str(error), draw.temperature) for draw in request.draws]

    def raise_any_failure(self) -> None:
        """For a caller that outlived failures, and has nothing to show for it."""
        for failure in self.failures.values():
            raise failure

    def remainder(self, model: Model, request: Request) -> tuple[Request, dict[Draw, Sample]]:
        """The part of a request that is still to draw, and the samples at hand, to which its own will be added."""
        key = request_key(model.identity, request) if self.store else b""
        found = self.store.find(key, request.draws) if self.store else {}
        self.reused += len(found)
        missing = tuple(draw for draw in request.draws if draw not in found)
        return replace(request, draws=missing, arrived=partial(self._record, key, found), refusal=self._refusal), found

    def _record(self, key: bytes, found: dict[Draw, Sample], draws: Sequence[Draw], samples: Sequence[Sample]) -> None:
        new = {draw: sample for draw, sample in zip(draws, samples, strict=True) if draw not in found}
        if new and self.store:
            self.store.keep(key, list(new), list(new.values()))
        with self._lock:
            found.update(new)
            self.spent = Usage.total([self.spent, *(sample.usage for sample in new.values())])

    def _refusal(self) -> str | None:
        if self._budget and self.spent.prompt_tokens + self.spent.completion_tokens >= self._budget:
            return f"The budget of {self._budget:,} tokens is spent: run again, or raise it."
        return None


@contextmanager
def open_ledger(store: FilePath | None, token_budget: int | None, ray: str | None) -> Iterator[Ledger]:
    if ray and token_budget:
        raise InputError("A token budget cannot be kept on Ray: leave out one of them.")
    with closing(SampleStore(store)) if store else nullcontext() as opened:
        yield Ledger(opened, token_budget)
