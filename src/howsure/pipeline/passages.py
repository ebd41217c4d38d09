"""Check a question's answers against its passages, before they are scored."""

from collections.abc import Iterable

from howsure.answers.replies import Reply
from howsure.confidence.comparison import Comparison
from howsure.confidence.grounds import Grounds
from howsure.core.errors import InputError
from howsure.core.maths import rounded
from howsure.grounding import Checker, Claim, Support
from howsure.models import Model
from howsure.models.ledger import Ledger
from howsure.models.plans import Plan, carry_out, logged, together


def ground(comparison: Comparison, checker: Checker | None) -> None:
    """For a checker that asks no model. Any other has been at work already, in `ground_by_judge`."""
    if checker is None or not _is_waiting(comparison):
        return
    if checker.asks_model:
        raise InputError("These answers have not been checked: name the model that judges them, with `judge=`.")
    comparison.grounds = carry_out(_grounds(comparison, checker), None, Ledger())


def ground_by_judge(cases: Iterable[tuple[Comparison, Checker | None]], judge: Model, ledger: Ledger) -> None:
    """The calls are batched across questions."""
    waiting = [(each, checker) for each, checker in cases if checker and checker.asks_model and _is_waiting(each)]
    found = carry_out(together(logged(_grounds(*case)) for case in waiting), judge, ledger)
    for (comparison, _), (grounds, calls) in zip(waiting, found, strict=True):
        comparison.grounds = grounds._replace(judge=judge.name, calls=calls)


def _is_waiting(comparison: Comparison) -> bool:
    return comparison.grounds is None and any(map(str.strip, comparison.passages))


def _grounds(comparison: Comparison, checker: Checker) -> Plan[Grounds]:
    if comparison.is_checked:
        return (yield from _of_the_given_answer(comparison, checker))
    found = (yield from checker.check(comparison.answers, comparison.passages)) if comparison.answers else []
    claims = {first: support.claims for first, support in zip(comparison.first_samples, found, strict=True)}
    return Grounds(list(map(_confidence, found)), claims)


def _of_the_given_answer(comparison: Comparison, checker: Checker) -> Plan[Grounds]:
    """Its rivals cannot be chosen, so nothing is spent on them. Even one that declines has its sentences listed."""
    given = comparison.samples[0].text
    reply = comparison.answers[0] if comparison.has_candidate else Reply(given, comparison.asked)
    [support] = yield from checker.check([reply], comparison.passages)
    supports: list[float | None] = [None] * len(comparison.answers)
    if comparison.has_candidate:
        supports[0] = _confidence(support)
    # The reply has lost any reasoning, and the user's own text has not.
    shift = max(given.rfind(reply.text), 0)
    return Grounds(supports, {0: [_shifted(claim, shift) for claim in support.claims]})


def _confidence(support: Support) -> float | None:
    return None if support.confidence is None else float(rounded(support.confidence))


def _shifted(claim: Claim, shift: int) -> Claim:
    return claim._replace(start=claim.start + shift, end=claim.end + shift)
