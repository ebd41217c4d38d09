"""How far two replies say the same, whatever their kinds."""

from typing import cast

from howsure.answers.facts import Conflict, conflict_between
from howsure.answers.kinds.base import DIFFERENT, SAME, Agreement
from howsure.answers.kinds.date import DATE, LESS_EXACT
from howsure.answers.kinds.formula import FORMULA
from howsure.answers.kinds.items import ITEMS, Items, agreement_with_text
from howsure.answers.kinds.label import LABEL
from howsure.answers.kinds.option import OPTION
from howsure.answers.kinds.prose import PROSE, agreement_of_facts, unless_in_conflict
from howsure.answers.kinds.quantity import QUANTITY
from howsure.answers.kinds.rating import RATING
from howsure.answers.kinds.structured import STRUCTURED_KINDS
from howsure.answers.kinds.verdict import VERDICT
from howsure.answers.replies import Reply
from howsure.answers.tokens import tokens
from howsure.answers.values.records import Value, same_value

# After a yes, a figure or a date, the other sentences are part of the answer. After an option they only explain it.
_ELABORATED = (VERDICT, QUANTITY, DATE)
# These may have been inferred from a sentence, and wrongly.
_INFERRED = (OPTION, LABEL, ITEMS, *_ELABORATED)
_FEW_LETTERS = 12
_OTHER_FORM = 0.1
_LESS_EXACT = Agreement(LESS_EXACT)


def agreement_of(a: Reply, b: Reply) -> Agreement:
    kind = a.answer.kind
    # Even where the question was not seen to ask for a yes or no.
    verdict = a.said.opening_verdict
    if verdict is not None and b.said.opening_verdict is (not verdict) and kind not in (OPTION, RATING):
        return DIFFERENT
    if kind is not b.answer.kind:
        return _across_kinds(a, b)
    agreement = SAME if a.answer.key == b.answer.key else kind.agreement(a.answer, b.answer)
    if kind not in _INFERRED:
        return agreement
    if agreement.score and kind in _ELABORATED and _elaborates(a) and _elaborates(b):
        return unless_in_conflict(Agreement(agreement.score, settled=False), a.said.facts, b.said.facts)
    if kind is ITEMS and agreement.score and conflict_between(a.said.facts, b.said.facts) is Conflict.VALUE:
        return unless_in_conflict(agreement, a.said.facts, b.said.facts)
    return agreement if _is_outright(a) and _is_outright(b) else Agreement(agreement.score, settled=False)


def _elaborates(reply: Reply) -> bool:
    """Whether it says more than its answer, and that is no working."""
    said, asked = reply.said, reply.asked
    if said.statement or len(said.bare) <= len(reply.answer.text) or said.is_working:
        return False
    return not asked.is_maths and (asked.wants_verdict or len(asked.values) < 2)


def _is_outright(reply: Reply) -> bool:
    said, answer = reply.said, reply.answer
    if said.statement or len(said.bare) <= len(answer.text) + _FEW_LETTERS or answer.text in said.emphasised:
        return True
    if answer.kind is QUANTITY:
        return said.is_working or len(said.facts.values) == 1
    return said.opening_verdict is not None


def _across_kinds(a: Reply, b: Reply) -> Agreement:
    for one, other in ((a, b), (b, a)):
        if one.answer.kind in STRUCTURED_KINDS:
            return _structure_with(one, other)
    for one, other in ((a, b), (b, a)):
        if one.answer.kind is ITEMS:
            return agreement_with_text(cast(Items, one.answer.key), other.said.facts)
    kinds = {a.answer.kind, b.answer.kind}
    if kinds == {QUANTITY, DATE}:
        ours, theirs = (cast(tuple[Value, ...], reply.answer.key) for reply in (a, b))
        return _LESS_EXACT if any(same_value(x, y) for x in ours for y in theirs) else DIFFERENT
    if kinds == {QUANTITY, FORMULA}:
        return Agreement(0, settled=False)
    if PROSE not in kinds and (a.said.is_working or b.said.is_working):
        return Agreement(float(a.answer.text == b.answer.text), settled=False)
    return agreement_of_facts(_without_working(a).said.facts, _without_working(b).said.facts)


def _structure_with(structure: Reply, other: Reply) -> Agreement:
    """JSON with one field that counts is that field. Prose that repeats a call's arguments has not made the call."""
    inner = structure.unwrapped()
    if inner is not structure and inner.answer.kind not in STRUCTURED_KINDS:
        return agreement_of(inner, other)
    words = [set(tokens(reply.text)) for reply in (structure, other)]
    return Agreement(_OTHER_FORM * len(words[0] & words[1]) / (len(words[0] | words[1]) or 1), settled=False)


def _without_working(reply: Reply) -> Reply:
    """Working passes through many values, and only its result may be matched."""
    is_worked = reply.answer.text and not reply.said.statement and reply.said.is_working
    return Reply(reply.answer.text, reply.asked) if is_worked else reply
