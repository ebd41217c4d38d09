"""What models that are called from a pool of threads have in common: order, a cap, top-ups and a clean stop."""

import asyncio
import threading
from abc import abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from itertools import chain

from howsure.core.errors import InputError
from howsure.core.records import Sample
from howsure.core.sampling import Draw, Request, failed
from howsure.models.base import Model
from howsure.models.threads import event_loop, per_process, raise_if_cancelled

# Enough requests ahead that one which waits to retry does not leave the other threads idle.
_REQUESTS_AHEAD_PER_THREAD = 16


class Crew:
    """What the threads that serve one call of `sample` share."""

    def __init__(self) -> None:
        self.loop: asyncio.AbstractEventLoop = event_loop()
        self.stopped = threading.Event()
        self.failure: BaseException | None = None

    def pause(self, seconds: float = 0) -> None:
        """Wait, unless the crew has stopped or its caller has gone."""
        raise_if_cancelled()
        if self.stopped.wait(seconds):
            raise self.failure or CancelledError


class PooledModel(Model):
    def __init__(self, concurrency: int) -> None:
        if not 1 <= concurrency <= 1024:
            raise InputError(f"concurrency is {concurrency}: give a number from 1 to 1024.")
        self.concurrency = concurrency
        self._pool = per_process(lambda: ThreadPoolExecutor(concurrency, thread_name_prefix="howsure-model"))

    def _batches(self, request: Request) -> list[Sequence[Draw]]:
        """The draws, grouped into those that one call can serve."""
        return [[draw] for draw in request.draws]

    @abstractmethod
    def _fetch(self, request: Request, draws: Sequence[Draw], crew: Crew) -> list[Sample]:
        """Samples for at least the first of the draws. Raising stops the whole job."""

    def count_requests(self, request: Request) -> int:
        return len(self._batches(request))

    def sample(self, requests: Iterable[Request]) -> Iterator[list[Sample]]:
        crew = Crew()
        pending: deque[list[Future[dict[Draw, Sample]]]] = deque()
        try:
            for request in requests:
                batches = self._batches(request)
                pending.append(
                    [self._pool().submit(copy_context().run, self._serve, request, b, crew) for b in batches]
                )
                while pending and (
                    len(pending) > _REQUESTS_AHEAD_PER_THREAD * self.concurrency or all(f.done() for f in pending[0])
                ):
                    yield _first(pending)
            while pending:
                yield _first(pending)
        finally:
            crew.stopped.set()
            running = [future for future in chain.from_iterable(pending) if not future.cancel()]
            # Calls in flight are paid for, so their samples are let in.
            wait(running)

    def _serve(self, request: Request, draws: Sequence[Draw], crew: Crew) -> dict[Draw, Sample]:
        found: dict[Draw, Sample] = {}
        try:
            while missing := draws[len(found) :]:
                crew.pause()
                refusal = request.refusal()
                samples = failed(missing, refusal) if refusal else self._fetch(request, missing, crew)
                request.arrived(missing[: len(samples)], samples)
                found.update(zip(missing, samples, strict=False))
        except BaseException as error:
            crew.failure = crew.failure or error
            crew.stopped.set()
            raise
        return found


def _first(pending: deque[list[Future[dict[Draw, Sample]]]]) -> list[Sample]:
    found = {draw: sample for future in pending[0] for draw, sample in future.result().items()}
    pending.popleft()
    return [found[draw] for draw in sorted(found)]
