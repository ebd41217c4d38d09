"""What a metric is."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Literal, get_args

from howsure.core.errors import InputError
from howsure.core.lazy import cached
from howsure.metrics.evidence import Evidence

Direction = Literal["doubt", "confidence"]
Need = Literal["logprobs", "top_logprobs", "scoring", "model", "nli"]


@dataclass(frozen=True)
class Metric:
    """A named score of one question's samples.

    `function` returns a number, one for each of `evidence.answers`, or None where it is undefined. With the need
    "model" it is a generator, which yields lists of requests and is sent their samples.
    """

    name: str
    function: Callable[[Evidence], Any]
    higher: Direction = "doubt"
    """What a higher value means."""
    needs: Collection[Need] = ()
    summary: str = ""
    cost: str = "free"
    """Beyond the samples."""
    stand_in: str | None = None
    """The metric that a preset takes instead, where this one is unavailable."""

    def __post_init__(self) -> None:
        if self.higher not in get_args(Direction) or not set(self.needs) <= set(get_args(Need)):
            raise InputError(
                f'The metric {self.name} must have higher="doubt" or "confidence", '
                f"and a list of needs among {', '.join(get_args(Need))}."
            )

    @cached
    def is_free(self) -> bool:
        """Whether the samples alone give it, at once."""
        return set(self.needs) <= {"logprobs"}
