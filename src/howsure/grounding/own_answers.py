"""Answers that a model works out or judges for itself, so that no passage states them."""

import re

from howsure.answers.asked import Asked
from howsure.answers.kinds.structured import STRUCTURED_KINDS
from howsure.answers.languages import fold
from howsure.answers.replies import Reply
from howsure.answers.tokens import plain
from howsure.answers.values.records import Amount
from howsure.answers.values.scanning import values_in

_OPERATOR = re.compile(r"[=+^*/\\√π²³]")
_SHORT_ANSWER = 200
_LONGEST_BARE_RATING = 40


def is_plainly_prose(reply: Reply) -> bool:
    """A quick check, which spares most long answers being read for their kind."""
    asked = reply.asked
    wants_a_pick = asked.options or asked.labels or _asks(asked, "asks_rating")
    if len(reply.text) < _SHORT_ANSWER or wants_a_pick or asked.wants_quantity or asked.is_maths:
        return False
    return not any(kind.read(reply.said) for kind in STRUCTURED_KINDS)


def is_own_answer(reply: Reply) -> bool:
    tests = (_is_option_or_program, _is_rating, _is_classification, _is_worked_out, _is_formula)
    return any(test(reply) for test in tests)


def _is_option_or_program(reply: Reply) -> bool:
    return reply.answer.kind.name in ("option", "sql", "code")


def _is_rating(reply: Reply) -> bool:
    """One that the model gives. An answer may also tell of a rating that the passages give."""
    if reply.answer.kind.name != "rating":
        return False
    return len(reply.text) <= _LONGEST_BARE_RATING or _asks(reply.asked, "asks_rating")


def _asks(asked: Asked, name: str) -> bool:
    return asked.language.anywhere[name].search(fold(asked.text)) is not None


def _is_classification(reply: Reply) -> bool:
    """A whole sentence that answers "Is it free or paid?" is a claim all the same."""
    if reply.answer.kind.name != "label":
        return False
    return len(reply.said.bare) <= len(reply.answer.text) + 2 or _asks(reply.asked, "asks_label")


def _is_worked_out(reply: Reply) -> bool:
    if reply.answer.kind.name != "quantity":
        return False
    if reply.said.is_working and reply.asked.wants_quantity:
        return True
    if not reply.asked.is_problem:
        return False
    given = (found.value for found in values_in(plain(reply.asked.text[-1000:]), reply.asked.language))
    return sum(isinstance(value, Amount) and not value.is_year for value in given) > 1


def _is_formula(reply: Reply) -> bool:
    """With no operator, it is more likely a name or a date, such as "1970s"."""
    return reply.answer.kind.name == "formula" and (reply.asked.is_maths or _OPERATOR.search(reply.text) is not None)
