"""Check answers against the passages that they should rest on."""

from collections.abc import Callable

from howsure.core.errors import InputError, named
from howsure.grounding.base import Checker, Claim, Quote, Support
from howsure.grounding.facts import FactChecker
from howsure.grounding.judge import JudgeChecker
from howsure.grounding.nli import NliChecker
from howsure.grounding.tokens import TokenChecker

CheckerLike = str | Checker

CHECKERS: dict[str, Callable[..., Checker]] = {
    "facts": FactChecker,
    "nli": NliChecker,
    "judge": JudgeChecker,
    "tokens": TokenChecker,
}


def resolve_checker(checker: CheckerLike | None) -> Checker:
    """No network is loaded until the checker needs it."""
    if isinstance(checker, Checker):
        return checker
    if not isinstance(checker, str | None):
        raise InputError("The checker must be a name, such as 'facts' or 'nli'.")
    kind, _, model = (checker or "facts").partition(":")
    make = named("checker", kind, CHECKERS)
    if make is TokenChecker and not model:
        raise InputError("The checker tokens needs a model: write 'tokens:MODEL'.")
    if model and make not in (NliChecker, TokenChecker):
        raise InputError(f"The checker {kind} takes no model: leave out ':{model}'.")
    return make(model) if model else make()


__all__ = ["CHECKERS", "Checker", "CheckerLike", "Claim", "Quote", "Support", "resolve_checker"]
