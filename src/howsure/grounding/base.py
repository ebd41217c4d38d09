"""What a checker is, and what it finds."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal, NamedTuple

from howsure.answers.replies import Reply
from howsure.models.plans import Plan

Verdict = Literal["supported", "contradicted", "unsupported"]

SUPPORTED_AT = 0.5
"""A claim is supported exactly when its confidence is this or more."""


class Quote(NamedTuple):
    """The words of a passage that decide a claim."""

    passage: int
    """Which passage, counted from 0."""
    text: str
    start: int
    """`text` is `passage[start:end]`."""
    end: int


class Claim(NamedTuple):
    """One sentence of an answer, or one value of an answer in JSON."""

    text: str
    start: int
    """`text` is `answer[start:end]`."""
    end: int
    verdict: Verdict | None = None
    """None where it states no fact, as in a greeting."""
    confidence: float = 1.0
    """That the passages support it."""
    evidence: Quote | None = None

    @property
    def doubtful(self) -> bool:
        return self.verdict in ("contradicted", "unsupported")


class Support(NamedTuple):
    """How far the passages support one answer."""

    confidence: float | None
    """None where the answer claims nothing that can be checked."""
    claims: list[Claim]


class Checker(ABC):
    """A way to check answers against passages."""

    name: str
    version = 1
    """Goes up whenever the same answer and passages may get another support."""
    asks_model = False

    @abstractmethod
    def check(self, answers: Sequence[Reply], passages: Sequence[str]) -> Plan[list[Support]]:
        """The support of each of the distinct replies to one question."""
