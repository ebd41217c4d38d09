"""How far two replies say the same, whatever their kinds."""

from typing import cast

from howsure.answers.kinds.base import DIFFERENT, SAME, Agreement
from howsure.answers.kinds.date import DATE
from howsure.answers.kinds.items import ITEMS, Items, agreement_with_text
from howsure.answers.kinds.option import OPTION
from howsure.answers.kinds.rating import RATING
from howsure.answers.kinds.prose import PROSE, agreement_of_facts, unless_in_conflict
from howsure.answers.kinds.quantity import QUANTITY
from howsure.answers.kinds.structured import STRUCTURED_KINDS
from howsure.answers.kinds.verdict import VERDICT
from howsure.answers.replies import Reply
from howsure.answers.values.records import Value, same_value

# After a yes, a figure or a date, the other sentences are part of the answer. After an option they only explain it.
_ELABORATED = (VERDICT, QUANTITY, DATE)
_LESS_EXACT = Agreement(0.8)


def agreement_of(a: Reply, b: Reply) -> Agreement:
    kind = a.answer.kind
    # Even where the question was not seen to ask for one.
    if (verdict := a.said.opening_verdict) is not None and b.said.opening_verdict is (not verdict) and kind not in (OPTION, RATING):
        return DIFFERENT
    if kind is not b.answer.kind:
        return _across_kinds(a, b)
    agreement = SAME if a.answer.key == b.answer.key else kind.agreement(a.answer, b.answer)
    if agreement.score and kind in _ELABORATED and _elaborates(a) and _elaborates(b):
        is_settled = kind is not VERDICT and len(a.said.sentences) == len(b.said.sentences) == 1
        return unless_in_conflict(Agreement(agreement.score, is_settled), a.said.facts, b.said.facts)
    return agreement


def _elaborates(reply: Reply) -> bool:
    said = reply.said
    return not (said.statement or said.is_working or len(said.asked.values) > 1 and not said.asked.wants_verdict or said.asked.is_maths or len(said.bare) <= len(reply.answer.text))


def _across_kinds(a: Reply, b: Reply) -> Agreement:
    for one, other in ((a, b), (b, a)):
        if one.answer.kind in STRUCTURED_KINDS and one.answer.text:
            inner = Reply(one.answer.text, one.asked)
            if inner.answer.kind not in STRUCTURED_KINDS:
                return agreement_of(inner, other)
    for one, other in ((a, b), (b, a)):
        if one.answer.kind is ITEMS:
            return agreement_with_text(cast(Items, one.answer.key), other.said.facts)
    if {a.answer.kind, b.answer.kind} == {QUANTITY, DATE}:
        ours, theirs = (cast(tuple[Value, ...], reply.answer.key) for reply in (a, b))
        return _LESS_EXACT if any(same_value(x, y) for x in ours for y in theirs) else DIFFERENT
    if PROSE not in (a.answer.kind, b.answer.kind) and (a.said.is_working or b.said.is_working):
        return Agreement(float(a.answer.text == b.answer.text), settled=False)
    return agreement_of_facts(_as_prose(a).said.facts, _as_prose(b).said.facts)


def _as_prose(reply: Reply) -> Reply:
    """Working passes through many values, and only its result may be matched."""
    return Reply(reply.answer.text, reply.asked) if reply.answer.text and reply.said.is_working and not reply.said.statement else reply
