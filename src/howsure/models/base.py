"""The one protocol that every back end follows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

from howsure.records import Sample
from howsure.sampling import Request


class Model(ABC):
    """A source of samples."""

    name: str

    @abstractmethod
    def sample(self, requests: Iterable[Request]) -> Iterator[list[Sample]]:
        """Yield each request's samples, in the order of the requests and of their draws.

        Read ahead to fill a batch, but only so far: `requests` may be endless. A draw that fails is a
        `Sample.failed` in its place, so that one failure neither ends a run nor shifts its answers.
        """
