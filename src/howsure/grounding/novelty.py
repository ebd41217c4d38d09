"""The words and names of a claim that the passages lack."""

import math
import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from howsure.answers.asked import Asked
from howsure.answers.languages import Language
from howsure.answers.terms import stems_of, terms
from howsure.grounding.sources import Sources
from howsure.grounding.wording import Wording

_FOR_SHOW = re.compile(r'^[^:]{1,50}?(?=: | - )|(?:: | - |["(])[A-Z][a-z]+(?= [a-z]|\')')
# How new a word is, from 0 to 1.
_FROM_QUESTION = 0.3
_GENERAL = 0.5
_LIKE_A_KNOWN_WORD = 0.5


class Novelty(NamedTuple):
    """How far a claim's words stray from those of the passages."""

    new_words: float = 0
    new_share: float = 0
    longest_run: float = 0
    """Of new words, one after another."""
    scattered_share: float = 0
    """Of words that the passages have, but not in the two nearest lines."""
    off_topic: float = 0
    """For a bare answer: how much more of the question another line has than its own, from 0 to 1."""


class Vocabulary:
    """Of the passages and the question."""

    def __init__(self, sources: Sources, asked: Asked, question: Wording) -> None:
        self._sources, self._asked, self._question = sources, asked, question

    def new_words(self, claim: Wording, words: frozenset[str]) -> dict[str, float]:
        """Those that the passages lack, each with how new it is."""
        sources = self._sources
        unknown = words - sources.stems - _function_stems(claim.language)
        if unknown & claim.capitalised:
            unknown -= claim.abbreviated_by(sources.abbreviations)
            if claim.abbreviations:
                unknown -= sources.initials
        return {stem: self._newness(stem, claim) for stem in unknown}

    def _newness(self, stem: str, claim: Wording) -> float:
        # To repeat a yes-or-no question is to claim it.
        if stem in self._question.stems and not self._asked.wants_verdict:
            return _FROM_QUESTION
        is_strange_phrase = claim.is_phrase and claim.stems.isdisjoint(self._sources.stems)
        if stem in stems_of("general_words", claim.language) and not is_strange_phrase:
            return _GENERAL
        return _LIKE_A_KNOWN_WORD if self._sources.has_relative_of(stem) else 1

    def novelty(
        self, claim: Wording, words: frozenset[str], new: dict[str, float], lines: Sequence[int], stated: int
    ) -> Novelty:
        """`stated` is how many of its figures the passages bear out."""
        sources = self._sources
        # A figure that the passages state counts as two words that they have.
        size = max(len(words) + 2 * max(stated, 0), 1)
        count = math.fsum(new.values())
        nearest = (sources.lines[number] for number in lines[:2])
        scattered = (words & sources.stems).difference(*(line.wording.stems | line.topic for line in nearest))
        run = longest = 0.0
        for stem in claim.order:
            if stem in words:
                run = run + new[stem] if stem in new else 0
                longest = max(longest, run)
        letters = claim.terms_a_word
        return Novelty(count / letters, count / size, longest / letters, len(scattered) / size)


def has_new_name(claim: Wording, new: dict[str, float], *, stands_alone: bool) -> bool:
    return any(new.get(stem) == 1 and not _is_one_letter(stem) for stem in _names(claim, stands_alone=stands_alone))


@cache
def _function_stems(language: Language) -> frozenset[str]:
    """A capital makes a term of one, as in "Note: It is"."""
    return frozenset(map(language.stem, language.words["function_words"] | language.words["negations"]))


def _is_one_letter(stem: str) -> bool:
    return len(stem) == 1 and stem.isascii()


def _names(claim: Wording, *, stands_alone: bool) -> frozenset[str]:
    """An answer of a word or two, with no figure, is taken for a name unless it is in lower case."""
    if not stands_alone or claim.figures or not claim.is_phrase:
        return claim.names - _capitalised_for_show(claim)
    if claim.language.is_unspaced:
        return claim.stems
    return claim.capitalised if claim.stems <= claim.capitalised else claim.names


def _capitalised_for_show(claim: Wording) -> set[str]:
    """A title and the word after it, as in "Scope of Coverage: Large firms", or the first of a quotation."""
    found = _FOR_SHOW.findall(claim.text)
    return {term.stem for words in found for term in terms(f"- {words}", claim.language)}
