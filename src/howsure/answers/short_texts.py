"""Texts that are an answer and nothing else, such as the values in JSON."""

import re
from collections.abc import Hashable
from functools import lru_cache

from howsure.answers.facts import read_facts
from howsure.answers.kinds.base import DIFFERENT, SAME, Agreement
from howsure.answers.kinds.prose import agreement_of_facts
from howsure.answers.kinds.quantity import only_value
from howsure.answers.languages import language_of
from howsure.answers.tokens import plain
from howsure.answers.values.formulas import formula_key, is_formula
from howsure.answers.values.latex import without_latex
from howsure.answers.values.records import Amount, Value, canonical, opposite_bounds, same_value

_CODE_IN_GROUPS = re.compile(r"(?=.*\d)[A-Z\d]++(?:[ -][A-Z\d]{2,}+){2,}")
# Punctuation between words says little. Inside one, as in a path or an address, it counts.
_LOOSE_PUNCTUATION = re.compile(r"[.,;:!\"']++(?= |$)|(?<![^ ])[\"']|(?<=[^\W\d]{2})[-_](?=[^\W\d]{2}[^@/.]*$)")
_LEADING_ZERO = re.compile(r"0\d++$")
_LONGEST_VALUE = 80
# Shorter texts are names, labels and ids, in which one word is the whole difference.
_PROSE_WORDS = 4


def value_key(text: str) -> Hashable:
    """Equal for spellings of one value: "1,299.00" and "1299", "3 March 2021" and "2021-03-03"."""
    return _short_key(text) if len(text) <= _LONGEST_VALUE else " ".join(text.casefold().split())


@lru_cache(maxsize=4096)
def _short_key(text: str) -> Hashable:
    text = plain(text).strip()
    if value := _value_in(text):
        return (canonical(value), value.bound) if isinstance(value, Amount) else canonical(value)
    if _CODE_IN_GROUPS.fullmatch(text):
        text = re.sub("[ -]", "", text)
        return value_key(text)
    if "\\" in text and is_formula(formula := without_latex(text)):
        key = formula_key(formula, ordered=True)
        return (canonical(Amount(key)), "") if isinstance(key, float) else key
    return " ".join(_LOOSE_PUNCTUATION.sub(" ", text.casefold()).split()) or text


def _value_in(text: str) -> Value | None:
    if len(text) > _LONGEST_VALUE or _LEADING_ZERO.match(text):
        return None
    return only_value(without_latex(text).removesuffix("."), language_of(text))


def text_agreement(a: str, b: str) -> Agreement:
    """Values and names are the same or they are not. Sentences are compared by their facts."""
    if value_key(a) == value_key(b):
        return SAME
    a, b = plain(a).strip(), plain(b).strip()
    if (ours := _value_in(a)) and (theirs := _value_in(b)):
        return SAME if same_value(ours, theirs) and not opposite_bounds(ours, theirs) else DIFFERENT
    if min(len(a.split()), len(b.split())) < _PROSE_WORDS:
        return DIFFERENT
    return agreement_of_facts(read_facts(a), read_facts(b))
