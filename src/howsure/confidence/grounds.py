"""What passages say of a question's answers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from howsure.core.records import Sample
from howsure.grounding import Claim


class Grounds(NamedTuple):
    supports: list[float | None]
    """For each distinct answer. None for one that claims nothing, or was not checked."""
    claims: Mapping[int, list[Claim]] = {}
    """By the number of an answer's first sample. Empty if the supports were recorded earlier."""
    judge: str | None = None
    calls: Sequence[Sample] = ()
