"""Texts that are an answer and nothing else, such as the values in JSON."""

from collections.abc import Hashable

from howsure.answers.extraction import bare_value
from howsure.answers.kinds.base import DIFFERENT, SAME, Agreement
from howsure.answers.tokens import plain, tokens


def value_key(text: str) -> Hashable:
    """Equal for spellings of one value: "1,299.00" and "1299", "3 March 2021" and "2021-03-03"."""
    return bare_value(plain(text)) or tuple(tokens(text)) or text


def text_agreement(a: str, b: str) -> Agreement:
    """Values and names are the same or they are not. Sentences are compared by their facts."""
    return SAME if value_key(a) == value_key(b) else DIFFERENT
