"""The words of a sentence that carry its meaning, each in one spelling."""

import re
import unicodedata
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import regex

from howsure.answers.tokens import tokens
from howsure.answers.values import NUMBER_WORDS, NUMERAL, canonical_number
from howsure.core.lazy import Memo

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
    r"(?:\p{Lu}\.){2,}|[\p{L}\p{M}][\p{L}\p{M}\p{N}]*(?:'t\b|\+\+|#)?"
    rf"|(?:{NUMERAL})(?:(?:st|nd|rd|th)\b)?|[,;:.()\"]"
)
_PAUSES = frozenset(',;:.()"')
_REGNAL = re.compile(r"[A-Z]\w+ I\b(?!')")
_ENDING = re.compile("(?<=[a-z]{4})(?:ing|es|ed|e)$|(?<=[a-z]{3})(?<!s)s$")
_ORDINAL = re.compile("(?:st|nd|rd|th)$")


class Term(NamedTuple):
    text: str
    """Begins with `NEGATED` after a negation, so that "not Paris" does not match "Paris"."""
    specific: bool
    """A name or a number."""


class _Piece(NamedTuple):
    """What a word, number or pause adds to a sentence."""

    affirmed: tuple[Term, ...] = ()
    denied: tuple[Term, ...] = ()
    """The same terms after a negation."""
    negates: bool | None = None
    """Whether what follows is negated. None leaves that as it is."""


def terms(sentence: str) -> list[Term]:
    found: list[Term] = []
    negated, pieces = False, _OPENING_PIECES
    for text in _PIECE.findall(sentence):
        if text != "I" or _REGNAL.search(sentence):
            affirmed, denied, negates = pieces[text]
            found += denied if negated else affirmed
            negated = negated if negates is None else negates
        pieces = _INNER_PIECES
    return found


def _piece(text: str, is_inside: bool) -> _Piece:
    lower = text.lower()
    if text in _PAUSES or lower in _NEGATION_ENDS:
        return _Piece(negates=False)
    if text[0] in "-." or text[0].isdecimal():
        return _saying([canonical_number(_ORDINAL.sub("", text))], specific=True)
    # A capital inside a sentence marks a title, as in "Tomorrow Never Dies".
    if (lower in _NEGATIONS or lower.endswith("n't")) and not (is_inside and text.capitalize() == text != lower):
        return _Piece(negates=True)
    # It also makes a name of any word: Henry I, vitamin A, the US, The Who.
    if lower in _EMPTY_WORDS and not (is_inside and text[0].isupper() and lower != "the"):
        return _Piece()
    return _saying(_stems(lower), specific=text[0].isupper() or lower in NUMBER_WORDS)


_OPENING_PIECES, _INNER_PIECES = (Memo(partial(_piece, is_inside=is_inside)) for is_inside in (False, True))


def _saying(texts: Sequence[str], *, specific: bool) -> _Piece:
    affirmed, denied = (tuple(Term(prefix + text, specific) for text in texts) for prefix in ("", NEGATED))
    return _Piece(affirmed, denied)


def _stems(word: str) -> tuple[str, ...]:
    if word in NUMBER_WORDS:
        return (str(NUMBER_WORDS[word]),)
    if word[-1] in "+#":
        return (word,)
    # Only Latin accents go: in other scripts a mark makes another letter.
    word = re.sub("(?<=[a-z])[\u0300-\u036f]+|[.']", "", unicodedata.normalize("NFD", word))
    return tuple(_ENDING.sub("", re.sub("(?<=..)ie[sd]$", "y", token)) for token in tokens(word))
