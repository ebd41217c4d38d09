"""How long to go on trying a server that fails."""

import math
import random
from time import monotonic

from howsure.models.server.failures import Failure

LONGEST_OUTAGE = 180
"""Seconds. Enough for a limit by the minute, or for a server to restart."""

_RETRIES = 8
_RETRIES_AFTER_TIMEOUT = 2
_SHORTEST_OUTAGE = 5
_SHORTEST_STALL = 30
_TIMES_THE_SLOWEST = 10
_REPLIES_TO_COMPARE = 3


class Patience:
    """Shared by all requests to one server, since only together do they tell an outage from one bad prompt."""

    def __init__(self, retries: int | None) -> None:
        self._retries = retries
        self._replies = 0
        self._slowest_reply = 0.0
        self._failing_since: float | None = None
        self._last_failure = -math.inf

    def note_reply(self, seconds: float) -> None:
        self._replies += 1
        self._slowest_reply = max(self._slowest_reply, seconds)
        self._failing_since = None

    def has_stalled(self, seconds: float) -> bool:
        """Whether a request that has taken this long is far slower than any other."""
        is_slow = seconds > max(_SHORTEST_STALL, _TIMES_THE_SLOWEST * self._slowest_reply)
        return is_slow and self._replies >= _REPLIES_TO_COMPARE and self._retries != 0

    def wait_after(self, failure: Failure, attempts: int, waited: float) -> float | None:
        """Seconds until a request's next attempt, or None to give it up."""
        if not self._is_worth_another(failure, attempts, waited):
            return None
        backoff = min(0.25 * 2.0 ** min(attempts - 1, 5), 8) * random.uniform(0.5, 1)
        if failure.retry_after is None:
            return backoff
        return failure.retry_after if attempts <= _RETRIES else max(failure.retry_after, backoff)

    def _is_worth_another(self, failure: Failure, attempts: int, waited: float) -> bool:
        if self._retries is not None:
            return attempts <= self._retries
        if failure.timed_out:
            return attempts <= _RETRIES_AFTER_TIMEOUT
        outage = self._seconds_without_a_reply()
        if outage > LONGEST_OUTAGE:
            return False
        if attempts <= _RETRIES:
            return True
        if failure.status == 429:
            return waited < LONGEST_OUTAGE
        # A server that has given nothing but 500s is more likely set up wrongly than away.
        return outage > _SHORTEST_OUTAGE and (failure.status != 500 or self._replies > 0)

    def _seconds_without_a_reply(self) -> float:
        now, since = monotonic(), self._failing_since
        # After a long time with no request, a failure begins a new outage.
        if since is None or now - self._last_failure > 2 * LONGEST_OUTAGE:
            since = self._failing_since = now
        self._last_failure = now
        return now - since
