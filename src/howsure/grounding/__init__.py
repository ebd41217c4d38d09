"""Check answers against the passages that they should rest on."""

from collections.abc import Callable

from howsure.core.errors import named
from howsure.grounding.base import Checker, Claim, Quote, Support
from howsure.grounding.facts import FactChecker

CheckerLike = str | Checker

CHECKERS: dict[str, Callable[..., Checker]] = {"facts": FactChecker}


def resolve_checker(checker: CheckerLike | None) -> Checker:
    if isinstance(checker, Checker):
        return checker
    return named("checker", checker or "facts", CHECKERS)()


__all__ = ["CHECKERS", "Checker", "CheckerLike", "Claim", "Quote", "Support", "resolve_checker"]
