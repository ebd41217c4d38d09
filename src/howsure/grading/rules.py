"""Graders that need no model. They read replies and gold answers as the default similarity does."""

from typing import cast

from howsure.answers.agreement import agreement_of
from howsure.answers.asked import Asked
from howsure.answers.kinds.date import DATE
from howsure.answers.kinds.formula import FORMULA
from howsure.answers.kinds.items import ITEMS
from howsure.answers.kinds.label import LABEL
from howsure.answers.kinds.option import OPTION
from howsure.answers.kinds.prose import PROSE
from howsure.answers.kinds.quantity import QUANTITY
from howsure.answers.kinds.rating import RATING
from howsure.answers.kinds.structured import STRUCTURED_KINDS
from howsure.answers.kinds.verdict import VERDICT
from howsure.answers.replies import Reply
from howsure.answers.syntax.sql import is_sql
from howsure.answers.tokens import tokens
from howsure.answers.values.records import Value
from howsure.core.errors import InputError
from howsure.grading.base import Case
from howsure.grading.short import holds_an_alias
from howsure.grading.values import by_its_values, is_gold_value
from howsure.similarity.lexical import is_exact_match, rouge_l

_DECIDING = (VERDICT, LABEL, OPTION, RATING, FORMULA, *STRUCTURED_KINDS)
_SAME_FROM = 0.5
_SUMMARY_WORDS = 15
_SUMMARY_THRESHOLD = 0.3


def by_choice(case: Case) -> bool:
    """The gold answer is a label, or an option's text."""
    labels = {label for gold in case.gold if (label := _label(gold, case.reply.asked))}
    if not labels:
        raise InputError(f"The gold answer {case.gold[0]!r} is none of the choices: give its letter or its text.")
    return case.reply.answer.kind is OPTION and case.reply.answer.text in labels


def _label(gold: str, asked: Asked) -> str | None:
    answer = Reply(gold, asked).answer
    return answer.text if answer.kind is OPTION else None


def by_value(case: Case) -> bool:
    """The final number, date or formula is the gold one, however it is written."""
    reply = case.reply.unwrapped()
    if reply.answer.kind is PROSE and not reply.asked.wants_quantity:
        # The gold answer shows that a quantity is wanted, though the question's wording does not.
        reply = Reply(reply.text, Asked(f"{reply.asked.text} How many?"), cut_off=reply.cut_off)
    # GSM8K's and MATH's own gold answers are whole solutions, which state it at the end.
    return any(_is_same_answer(reply, Reply(gold, reply.asked)) for gold in case.gold)


def _is_same_answer(reply: Reply, gold: Reply) -> bool:
    given, wanted = reply.answer, gold.answer
    if given.kind is wanted.kind is QUANTITY:
        [ours], [theirs] = (cast(tuple[Value], answer.key) for answer in (given, wanted))
        return is_gold_value(ours, theirs)
    if PROSE in (given.kind, wanted.kind):
        return bool(given.text) and tokens(given.text) == tokens(wanted.text)
    return agreement_of(reply, gold).score >= _SAME_FROM


def by_exact(case: Case) -> bool:
    return any(is_exact_match(case.reply, Reply(gold, case.reply.asked)) for gold in case.gold)


def by_aliases(case: Case) -> bool:
    """The reply, or the answer that it states, holds a gold answer or most of one."""
    reply = case.reply.unwrapped()
    answer, undecided = reply.answer, []
    for text in case.gold:
        verdict = _by_shared_kind(reply, text)
        if verdict:
            return True
        if verdict is None:
            undecided.append(text)
    states_answer = answer.text and answer.kind in (PROSE, LABEL)
    return bool(undecided) and holds_an_alias(answer.text if states_answer else reply.body, undecided, reply.asked)


def _by_shared_kind(reply: Reply, text: str) -> bool | None:
    """None where the gold answer is a name or a phrase, which may be matched in part."""
    kind = reply.answer.kind
    wants_list = reply.asked.wants_order or reply.asked.wants_several
    if kind is PROSE and not (wants_list or any(map(str.isdigit, text)) or reply.said.facts.values):
        return None
    gold = Reply(text, reply.asked)
    if gold.non_answer:
        return None
    gold = gold.unwrapped()
    if kind is gold.answer.kind and kind in _DECIDING:
        return reply.answer.key == gold.answer.key or kind.agreement(reply.answer, gold.answer).score >= _SAME_FROM
    if gold.answer.kind is ITEMS and wants_list:
        return agreement_of(reply, gold).score >= _SAME_FROM
    return by_its_values(reply, gold)


def by_rouge_l(case: Case, threshold: float) -> bool:
    return bool(rouge_l([tokens(text) for text in (case.reply.text, *case.gold)])[0, 1:].max() > threshold)


def by_kind(case: Case) -> bool:
    """Choose the rule from the question and its gold answers."""
    reply, gold = case.reply, case.gold
    if reply.asked.choices or (reply.asked.options and all(_label(text, reply.asked) for text in gold)):
        return by_choice(case)
    if any(map(is_sql, gold)):
        raise InputError("The gold answers are SQL: grade them by their results, with a SqlGrader or --database.")
    if all("####" in text or "\\boxed" in text for text in gold):
        return by_value(case)
    if _is_worked(reply) and all(_is_a_value(Reply(text, reply.asked)) for text in gold):
        return by_value(case)
    is_summary = min(len(text.split()) for text in gold) >= _SUMMARY_WORDS and reply.asked.has_setting
    if is_summary and "?" not in reply.asked.text[-1:]:
        return by_rouge_l(case, _SUMMARY_THRESHOLD)
    return by_aliases(case)


def _is_a_value(gold: Reply) -> bool:
    kind = gold.answer.kind
    return kind is FORMULA or (kind in (QUANTITY, DATE) and len(gold.said.facts.values) < 2)


def _is_worked(reply: Reply) -> bool:
    """Working passes through many numbers, and only its last counts."""
    states_value = reply.answer.kind in (QUANTITY, DATE, FORMULA)
    return reply.said.is_working or (states_value and bool(reply.asked.is_problem or reply.said.statement))
