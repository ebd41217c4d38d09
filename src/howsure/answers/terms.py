"""The words of a sentence that carry its meaning, each in one spelling."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import regex

from howsure.answers.tokens import tokens
from howsure.answers.values import NUMBER_WORDS, NUMERAL, canonical_number

NEGATED = "¬"

_FUNCTION_WORDS = """
    a an the this that these those it its they them their he him his she her we our you your i me my there here
    is are was were be been being am has have had having do does did can could would should will shall might
    of in on at to for from by with as into onto about than and or but so if because since while also then
    which who whom whose what when where why how such some any very just quite however therefore thus
    s t d ll re ve m
"""
# Words that frame an answer and say nothing of it.
_FRAMING_WORDS = """
    answer final correct called known named name referred located situated considered believed think believe
    commonly generally typically usually often primarily mainly approximately around roughly actually currently
    according based specifically probably likely sure certainly indeed term used found given
"""
_EMPTY_WORDS = frozenset((_FUNCTION_WORDS + _FRAMING_WORDS).split())
_NEGATIONS = frozenset("not no never neither nor cannot without avoid nicht kein keine pas не нет 不 没".split())
_NEGATION_ENDS = frozenset("but however rather instead only because although".split())

_PIECE = regex.compile(
    rf"(?P<number>(?:{NUMERAL})(?:(?:st|nd|rd|th)\b)?)"
    r"|(?P<word>(?:\p{Lu}\.){2,}|[\p{L}\p{M}][\p{L}\p{M}\p{N}]*(?:'t\b|\+\+|#)?)"
    r"|(?P<pause>[,;:.()\"])"
)
_ENDING = re.compile("(?<=[a-z]{4})(?:ing|es|ed|e)$|(?<=[a-z]{3})(?<!s)s$")
_ORDINAL = re.compile("(?:st|nd|rd|th)$")


class Term(NamedTuple):
    text: str
    """Begins with `NEGATED` after a negation, so that "not Paris" does not match "Paris"."""
    specific: bool
    """A name or a number."""


def terms(sentence: str) -> Iterator[Term]:
    negated = ""
    for place, (number, word, _) in enumerate(_PIECE.findall(sentence)):
        if number:
            yield Term(negated + canonical_number(_ORDINAL.sub("", number)), True)
        elif not word or (lower := word.lower()) in _NEGATION_ENDS:
            negated = ""
        # A capital inside a sentence marks a title, as in "Tomorrow Never Dies".
        elif (lower in _NEGATIONS or lower.endswith("n't")) and not (place and word.capitalize() == word != lower):
            negated = NEGATED
        # Capitals inside a sentence make a name of any word: Henry I, vitamin A, the US, The Who.
        elif lower not in _EMPTY_WORDS or (place and word[0].isupper() and lower not in ("the", "i")):
            for stem in _stems(lower):
                yield Term(negated + stem, word[0].isupper() or lower in NUMBER_WORDS)
        elif place and word == "I" and re.search(r"[A-Z]\w+ I\b(?!')", sentence):
            yield Term(negated + lower, True)


@lru_cache(maxsize=50_000)
def _stems(word: str) -> tuple[str, ...]:
    if word in NUMBER_WORDS:
        return (str(NUMBER_WORDS[word]),)
    if word[-1] in "+#":
        return (word,)
    # Only Latin accents go: in other scripts a mark makes another letter.
    word = re.sub("(?<=[a-z])[\u0300-\u036f]+|[.']", "", unicodedata.normalize("NFD", word))
    return tuple(_ENDING.sub("", re.sub("(?<=..)ie[sd]$", "y", token)) for token in tokens(word))
