"""Graders that need no model."""

from howsure.answers.asked import Asked
from howsure.answers.extraction import bare_value
from howsure.answers.replies import Reply
from howsure.answers.statements import is_working
from howsure.answers.structures import is_sql
from howsure.answers.tokens import plain, tokens
from howsure.core.errors import InputError
from howsure.grading.base import Case
from howsure.grading.short import holds_an_alias
from howsure.similarity.lexical import exact_key, rouge_l

_SUMMARY_WORDS = 15
_SUMMARY_THRESHOLD = 0.3


def by_choice(case: Case) -> bool:
    """The gold answer is a label, or an option's text."""
    asked = case.reply.asked
    labels = {label for gold in case.gold if (label := _label(gold, asked))}
    if not labels:
        raise InputError(f"The gold answer {case.gold[0]!r} is none of the choices: give its letter or its text.")
    return case.reply.final is not None and case.reply.final.text in labels


def _label(gold: str, asked: Asked) -> str | None:
    final = Reply(gold, asked).final
    return final.text if final and final.is_value and (not asked.options or final.text in asked.options) else None


def by_value(case: Case) -> bool:
    """The final number or formula is the gold one, however it is written. No algebra is done."""
    reply = case.reply
    final = reply.final
    if not (final and final.is_value) and not reply.asked.wants_quantity:
        # The gold answer shows that a quantity is wanted, though the question's wording does not.
        final = Reply(reply.text, Asked(f"{reply.asked.text} How many?"), cut_off=reply.cut_off).final
    return final is not None and any(final.text == _value(gold) for gold in case.gold)


def _value(gold: str) -> str:
    """GSM8K's and MATH's own gold answers are whole solutions, which state it at the end."""
    final = Reply(gold, Asked()).final
    return final.text if final else gold.strip()


def by_exact(case: Case) -> bool:
    return exact_key(case.reply) in {exact_key(Reply(gold, case.reply.asked)) for gold in case.gold}


def by_aliases(case: Case) -> bool:
    """The reply, or the answer that it states, holds a gold answer or most of one."""
    reply = case.reply
    if reply.final and reply.final.is_value and by_exact(case):
        return True
    if reply.final and reply.final.text in ("yes", "no") and {gold.lower() for gold in case.gold} & {"yes", "no"}:
        return False
    states_answer = reply.final and (not reply.final.is_value or reply.final.text in reply.asked.alternatives)
    return holds_an_alias(reply.final.text if reply.final and states_answer else reply.body, case.gold, reply.asked)


def by_rouge_l(case: Case, threshold: float) -> bool:
    return bool(rouge_l([tokens(text) for text in (case.reply.text, *case.gold)])[0, 1:].max() > threshold)


def by_kind(case: Case) -> bool:
    """Choose the rule from the question and its gold answers."""
    reply, gold = case.reply, case.gold
    if reply.asked.choices or (reply.asked.options and all(_label(text, reply.asked) for text in gold)):
        return by_choice(case)
    if any(map(is_sql, gold)):
        raise InputError("The gold answers are SQL: grade them by their results, with --database.")
    if all("####" in text or "\\boxed" in text for text in gold):
        return by_value(case)
    if all(bare_value(plain(text)) for text in gold) and (_is_worked(reply) or any("\\" in text for text in gold)):
        return by_value(case)
    if min(len(text.split()) for text in gold) >= _SUMMARY_WORDS and "?" not in reply.asked.text[-1:]:
        return by_rouge_l(case, _SUMMARY_THRESHOLD)
    return by_aliases(case)


def _is_worked(reply: Reply) -> bool:
    """Working passes through many numbers, and only its last counts."""
    states_value = reply.final is not None and reply.final.is_value
    return is_working(reply.body) or (states_value and (len(reply.asked.numbers) > 1 or "answer" in reply.body.lower()))
