"""A reply's final answer: what it states, else what it is, else what it closes with."""

import re
from typing import NamedTuple

from howsure.answers.asked import Asked
from howsure.answers.options import asserted_alternative, chosen_outright, label_among, mentioned_label
from howsure.answers.statements import ends_inside_box, is_working, stated_answer
from howsure.answers.terms import NEGATED, terms
from howsure.answers.tokens import sentences
from howsure.answers.values import NUMBER, NUMERAL, canonical_formula, canonical_number, without_latex

_DECORATION = " \t\n*_`\"'.。!,;:"
_ASSIGNMENT = re.compile(r"^(?:[A-Za-z] ?|[-+*/×÷^().,\d ]+)= ?(?=[^=]+$)")
_NUMBER_WITH_UNIT = re.compile(rf"[(\[]?[$€£]?({NUMBER.pattern}) ?(?:%|°[CF]?)?[)\]]?")
_LIST_SEPARATOR = re.compile(r",? and |,? or |, |; ")
_VERDICT = re.compile(
    r"\W*(?i:(yes|true|yep|absolutely(?! not))|(no|false|nope|absolutely not))"
    r"(?:[*_]*(?:[,.!;:\n]|$| -)| (?=it\b|the\b|I\b))"
)
_CONCLUSION = re.compile(r"\W*(?:Therefore|So|Thus|Hence|In (?:total|conclusion|summary)|Overall|所以|因此)")
_CALCULATOR_NOTE = re.compile(r"<<[^<>]*>>")
_ASIDE = re.compile(r"\([^()]*\)")
_SUBORDINATE = re.compile(r": |, (?:as|which) | (?:because|since|after) ")
_ROOT = re.compile(rf"\b[a-z] ?= ?({NUMERAL})(?! ?[-+*/])")
_BOLD = re.compile(r"\*\*([^*]+)\*\*")
_LIST_NUMBER = re.compile(r"^\W*(?:Step \d+|\d+[.)](?= ))")
_NOT_A_PHRASE = re.compile(r"\b(?:is|was|are|were)\b|[。\n]|:$")
# No value opens with a plain word of three letters or more, unless that is a number or a function.
_OPENS_IN_WORDS = re.compile(rf"(?!{NUMBER.pattern}|[A-Za-z]*(?:sqrt|sin|cos|tan|log))[A-Za-z]{{3}}")
_LONGEST_VALUE = 200
_SHORT_REPLY_WORDS = 4


class FinalAnswer(NamedTuple):
    text: str
    is_value: bool
    """A number, label, formula or verdict in its one spelling. Two values are the same or they are not."""


def final_answer(text: str, asked: Asked, *, cut_off: bool = False) -> FinalAnswer | None:
    """None for prose, and for working that never arrives. Expects `plain` text."""
    cut_off = cut_off or ends_inside_box(text)
    statement = stated_answer(text, cut_off=cut_off, has_options=bool(asked.options))
    if statement is not None:
        return _from_statement(statement, asked)
    # Where a reply opens with its label or verdict, what was cut off is only the explanation.
    opening = chosen_outright(text, asked) or _verdict(text, asked)
    value = opening or (None if cut_off else bare_value(text) or _closing_value(text, asked))
    if value:
        return FinalAnswer(value, True)
    is_short = len(text) < 60 and len(text.split()) <= _SHORT_REPLY_WORDS and not _NOT_A_PHRASE.search(text)
    return _phrase(text) if is_short and not cut_off and not asked.choices else None


def _from_statement(statement: str, asked: Asked) -> FinalAnswer | None:
    statement = without_latex(statement)
    value = chosen_outright(statement, asked) or (asked.options and mentioned_label(statement, asked.options))
    if not value and asked.choices:
        return None
    value = (
        value
        or _verdict(statement, asked)
        or bare_value(statement)
        or asserted_alternative(statement, asked.alternatives)
        or (_number_in(statement, asked, last="=" in statement) if _is_numeric(statement, asked) else None)
    )
    return FinalAnswer(value, True) if value else _phrase(statement)


def _phrase(text: str) -> FinalAnswer | None:
    phrase = text.strip(_DECORATION)
    return FinalAnswer(phrase, False) if phrase else None


def _verdict(text: str, asked: Asked) -> str | None:
    match = _VERDICT.match(text)
    # "Yes, it is Paris" answers "Can you name ...?" with Paris.
    if match and (not asked.text or asked.wants_verdict or not text[match.end() :].strip(_DECORATION)):
        return "yes" if match[1] else "no"
    return None


def bare_value(text: str) -> str | None:
    """The text's value, if it is nothing but a number, a list of numbers or a formula."""
    if len(text) > _LONGEST_VALUE or _OPENS_IN_WORDS.match(text):
        return None
    text = _ASSIGNMENT.sub("", without_latex(text).lstrip(_DECORATION.replace(".", "")).rstrip(_DECORATION))
    matches = [_NUMBER_WITH_UNIT.fullmatch(part) for part in _LIST_SEPARATOR.split(text)]
    # A bracketed list is a point or an interval, whose brackets count.
    if all(matches) and not (len(matches) > 1 and text[0] in "(["):
        return ", ".join(canonical_number(match[1]) for match in matches if match)
    return canonical_formula(text)


def _closing_value(text: str, asked: Asked) -> str | None:
    parts = sentences(without_latex(_CALCULATOR_NOTE.sub("", text)))
    if not parts:
        return None
    concludes = len(parts) > 1 and (is_working(text) or _CONCLUSION.match(parts[-1]) is not None)
    deciding = [parts[-1], parts[0]] if concludes else [parts[0], parts[-1]]
    if asked.options:
        return label_among(deciding, asked)
    if asked.alternatives and (name := asserted_alternative(deciding[0], asked.alternatives)):
        return name
    if asked.wants_verdict:
        return _verdict(_CONCLUSION.sub("", deciding[0]), asked) or _implied_verdict(deciding[0], asked)
    if not _is_numeric(deciding[0], asked) and not (is_working(text) and _has_only_numbers(parts[-1], asked)):
        return None
    # A word problem is worked through even when no sum is written out.
    if concludes or "=" in text or len(asked.numbers) > 1:
        return next(filter(None, (_number_in(s, asked, last=True) for s in reversed(parts[-3:]))), None)
    return _number_in(parts[0], asked, last=False)


def _implied_verdict(sentence: str, asked: Asked) -> str | None:
    """The question said again as a statement is a yes, or with a negation a no."""
    said = {term.text for term in terms(sentence)}
    if said and {text.removeprefix(NEGATED) for text in said} <= asked.terms:
        return "yes" if said <= asked.terms else "no"
    return None


def _is_numeric(sentence: str, asked: Asked) -> bool:
    if asked.text:
        return asked.wants_quantity
    return len(NUMBER.findall(sentence)) == 1 and _has_only_numbers(sentence, asked)


def _has_only_numbers(sentence: str, asked: Asked) -> bool:
    """Whether the sentence brings no new name, which might be the answer instead."""
    new = [term.text for term in terms(sentence) if term.specific and term.text not in asked.terms]
    return all(NUMBER.match(text) for text in new)


def _number_in(sentence: str, asked: Asked, *, last: bool) -> str | None:
    """The value that a sentence puts forward: in bold, after "=" or "is", or not taken from the question.

    Working ends on its result, so there the `last` of several numbers counts. In prose, several name no value.
    """
    sentence = _LIST_NUMBER.sub("", sentence)
    for bold in _BOLD.findall(sentence):
        if len(found := NUMBER.findall(bold)) == 1:
            return canonical_number(found[0])
    if len(roots := _ROOT.findall(sentence)) > 1 and re.search(" and | or ", sentence):
        return ", ".join(sorted(map(canonical_number, roots)))
    _, equals, result = sentence.rpartition("=")
    ending = bare_value(result if equals else result.rpartition(" is ")[2])
    if ending and (equals or last or not NUMBER.fullmatch(ending)):
        return ending
    main_clause = _SUBORDINATE.split(_ASIDE.sub("", result))[0]
    found = NUMBER.findall(main_clause) or NUMBER.findall(result)
    in_digits = [number for number in found if last and not number[0].isalpha()]
    numbers = [canonical_number(number) for number in in_digits or found]
    new = [number for number in numbers if number not in asked.numbers] or numbers
    if not new or (not last and len(set(new)) > 1):
        return None
    return new[0 if equals else -1]
