"""What a grader is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from howsure.answers.replies import Reply


class Case(NamedTuple):
    """One distinct reply to be graded."""

    reply: Reply
    gold: Sequence[str]
    row: Mapping[str, Any]


class Grader(ABC):
    @abstractmethod
    def grade(self, cases: Sequence[Case]) -> list[bool | None]:
        """Whether each reply is right, or None where that cannot be told."""


class RuleGrader(Grader):
    def __init__(self, rule: Callable[[Case], bool | None]) -> None:
        self._rule = rule

    def grade(self, cases: Sequence[Case]) -> list[bool | None]:
        return [None if (verdict := self._rule(case)) is None else bool(verdict) for case in cases]
