"""A number, alone or with its unit, currency, period and bound."""

import re
from typing import cast

from howsure.answers.kinds.base import DIFFERENT, SAME, Agreement, Answer
from howsure.answers.languages import Language
from howsure.answers.said import DECORATION, Said, unmarked
from howsure.answers.terms import terms
from howsure.answers.values.latex import without_latex
from howsure.answers.values.records import Amount, Value, canonical, is_temporal, opposite_bounds, same_value
from howsure.answers.values.scanning import values_in

_LONGEST_VALUE = 80
_ASSIGNMENT = re.compile(r"^(?:[A-Za-z] ?|[-+*/×÷^().,\d ]+)= ?(?=[^=]+$)")
_ASIDE = re.compile(r"\([^()]*\)")
_STEP = re.compile(r"^\W*Step \d+")
_SUBORDINATE = re.compile(r": |, (?:as|which) | (?:because|since|after) ")
_BOLD = re.compile(r"\*\*([^*]+)\*\*")
_FEW_WORDS = 3


def only_value(text: str, language: Language) -> Value | None:
    """The value that a text is, if it is nothing else."""
    found = values_in(text, language) if len(text) <= _LONGEST_VALUE else []
    if len(found) != 1:
        return None
    [(value, start, end)] = found
    around = text[:start].strip(" +~≈") + text[end:].strip(" °")
    return value if not around or (around in ("()", "[]") and "," not in text) else None


class QuantityKind:
    name = "quantity"

    def read(self, said: Said) -> Answer | None:
        if said.cut_off and not said.statement:
            return None
        if not (said.text.isdigit() or said.statement or said.is_working or said.facts.values):
            return None
        found = _bare(said) or _result(said) or _given_in_prose(said)
        return Answer(self, found[0].strip(), (found[1],)) if found else None

    def agreement(self, a: Answer, b: Answer) -> Agreement:
        [ours], [theirs] = cast(tuple[Value], a.key), cast(tuple[Value], b.key)
        return SAME if same_value(ours, theirs) and not opposite_bounds(ours, theirs) else DIFFERENT


def _bare(said: Said) -> tuple[str, Amount] | None:
    if len(said.bare) > _LONGEST_VALUE:
        return None
    if said.bare.isdecimal() and said.bare.isascii():
        return said.bare, Amount(int(said.bare))
    text = _ASSIGNMENT.sub("", said.bare) if "=" in said.bare else said.bare
    if text is said.bare and (len(said.facts.values) != 1 or said.facts.stems):
        return None
    value = only_value(text, said.language)
    return (text.strip("()[]"), value) if isinstance(value, Amount) else None


def _result(said: Said) -> tuple[str, Amount] | None:
    """Working ends on its result."""
    if said.statement:
        return _put_forward(said.statement, said) if said.asked.wants_quantity and "=" in said.statement else None
    if not _is_worked(said):
        return None
    # One that opens with its result in bold only explains it afterwards.
    opens_with_it = "**" in said.sentences[0] and not said.is_working and not said.concludes
    deciding = said.sentences[:1] if opens_with_it else said.sentences[:-4:-1]
    return next(filter(None, (_put_forward(sentence, said) for sentence in deciding)), None)


def _is_worked(said: Said) -> bool:
    """A word problem is worked through even when no sum is written out."""
    asked = said.asked
    if asked.wants_quantity and (said.is_working or said.concludes or (asked.is_problem and not asked.wants_essay)):
        return True
    if said.is_working:
        # A new name in the last sentence might be the answer instead.
        closing = terms(unmarked(said.sentences[-1]), said.language)
        return not asked.wants_time and not any(term.is_name and term.word not in asked.terms for term in closing)
    if len(said.emphasised) != 1 or asked.wants_verdict or asked.wants_essay or not (asked.values or asked.is_maths):
        return False
    return isinstance(only_value(without_latex(said.emphasised[0]).strip(DECORATION), said.language), Amount)


def _put_forward(sentence: str, said: Said) -> tuple[str, Amount] | None:
    """The amount that a sentence of working puts forward: in bold, after "=", or not taken from the question."""
    sentence = _STEP.sub("", sentence)
    for bold in _BOLD.findall(sentence):
        if len(found := _amounts(bold, said.language)) == 1:
            return found[0]
    _, equals, result = unmarked(sentence).rpartition("=")
    found = _amounts(_SUBORDINATE.split(_ASIDE.sub("", result))[0], said.language) or _amounts(result, said.language)
    found = [each for each in found if any(map(str.isdigit, each[0]))] or found
    if len(found) > 1 and not equals:
        found = [each for each in found if canonical(each[1]) not in said.asked.values] or found
    return found[0 if equals else -1] if found else None


def _amounts(text: str, language: Language) -> list[tuple[str, Amount]]:
    found = values_in(text, language)
    return [(text[start:end], value) for value, start, end in found if isinstance(value, Amount)]


def _given_in_prose(said: Said) -> tuple[str, Amount] | None:
    """The one amount that the answering sentence gives or stresses."""
    facts, asked = said.facts, said.asked
    if not facts.values:
        return None
    lead = [stated for stated in facts.values if stated.sentence == facts.lead and not stated.is_aside]
    lead = [stated for stated in lead if stated.is_new] or lead
    if asked.wants_quantity:
        lead = [stated for stated in lead if not is_temporal(stated.value)] or lead
    elif asked.wants_verdict or asked.wants_essay or not _is_all_it_says(said):
        return None
    stressed = [
        stated for stated in lead if any(stated.text in span or span in stated.text for span in said.emphasised)
    ]
    chosen = stressed or lead
    if not chosen or not all(same_value(stated.value, chosen[0].value) for stated in chosen[1:]):
        return None
    value = chosen[0].value
    return (chosen[0].text.strip(DECORATION), value) if isinstance(value, Amount) else None


def _is_all_it_says(said: Said) -> bool:
    """Where the question shows no wish for a number, a name beside it may be the answer instead."""
    facts = said.facts
    new = [term for clause in facts.parts[facts.lead] for term in clause if term.word in facts.weights]
    if len(facts.values) > 1 or (len(new) > _FEW_WORDS and said.asked.text) or any(term.is_name for term in new):
        return False
    value = facts.values[0].value
    is_measured = isinstance(value, Amount) and value.unit is not None
    is_sentence = not said.asked.text and not any(term.specific for term in new) and len(said.whole.split()) > 4
    return is_measured or is_sentence or not new


QUANTITY = QuantityKind()
