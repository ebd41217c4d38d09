"""What speaks against a claim, by the rules."""

import math
import re
from collections.abc import Hashable, Sequence
from functools import cache
from typing import NamedTuple

from howsure.answers.asked import Asked
from howsure.answers.languages import Language
from howsure.answers.terms import PRICE, stems_of, terms
from howsure.answers.tokens import plain
from howsure.grounding.clashes import Clash, Trouble, denials, flag_clashes, replacements
from howsure.grounding.figures import FigureFinder
from howsure.grounding.sources import Sources
from howsure.grounding.wording import Wording, empty_words

_NEAREST = 6
_FEW_WORDS = 2
_MOST_BARE_TERMS = 5
_LONGEST_QUESTION = 2000
_FOR_SHOW = re.compile(r'^[^:]{1,50}?(?=: | - )|(?:: | - |["(])[A-Z][a-z]+(?= [a-z]|\')')
# How new a word is, from 0 to 1.
_FROM_QUESTION = 0.3
_GENERAL = 0.5
_LIKE_A_KNOWN_WORD = 0.5
_FROM_LINE_BEFORE = 0.5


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


class Signs(NamedTuple):
    novelty: Novelty
    clashes: list[Clash]
    nearest: int | None
    """The line that is most like the claim."""
    keys: frozenset[Hashable]
    """What to look it up by: its own words and values, and for a bare answer the question's."""
    is_bare: bool


class Inspector:
    """Looks for the signs in the claims of any answer to one question."""

    def __init__(self, sources: Sources, asked: Asked) -> None:
        self._sources, self._asked = sources, asked
        self._given = Wording(plain(asked.text[-_LONGEST_QUESTION:]), asked.language)
        self._asking = Wording(asked.asking, asked.language).stems - empty_words(asked.language)
        self._figures = FigureFinder(sources, self._given)

    def signs(self, claim: Wording, *, key: str = "", is_lead: bool = False) -> Signs:
        """`key` is that of a value in JSON. The lead is an answer's first claim."""
        sources = self._sources
        # "Price" and "free" are one stem, which any price would bear out.
        words = claim.stems - empty_words(claim.language) - ({PRICE} & sources.stems)
        is_bare = is_lead and not key and self._is_bare(claim, words)
        about = self._asking - claim.stems if is_bare else frozenset(term.stem for term in terms(key, claim.language))
        lines = sources.nearest(claim.keys | about, _NEAREST)
        own_lines = self._own_lines(claim, about) if is_bare or key else []
        lines = list(dict.fromkeys([*own_lines[:1], *lines]))
        figure_clashes = list(self._figures.clashes(claim, about, lines))
        clashes = [*figure_clashes, *denials(claim, lines, sources), *replacements(claim, lines[:2], sources)]
        clashes += flag_clashes(claim, sources)
        new = self._new_words(claim, words)
        names = _names(claim, stands_alone=is_lead or bool(key))
        if any(new.get(stem) == 1 and not _is_one_letter(stem) for stem in names):
            clashes.append(Clash(Trouble.NEW_NAME))
        stated = len(claim.figures) - len(figure_clashes)
        novelty = self._novelty(claim, words, new, lines, stated)
        is_short = len(claim.order) <= _MOST_BARE_TERMS * claim.terms_a_word
        if is_bare and is_short and own_lines and not self._asked.wants_essay:
            novelty = novelty._replace(off_topic=self._off_topic(claim, own_lines[0]))
            if not figure_clashes and (trouble := self._mismatch(claim, own_lines[0])):
                clashes.append(Clash(trouble, own_lines[0]))
        return Signs(novelty, clashes, self._deciding(claim, lines), claim.keys | about, is_bare)

    def _deciding(self, claim: Wording, lines: Sequence[int]) -> int | None:
        """The nearest line or, where that denies the claim, one with the same words that does not."""
        if not lines:
            return None
        shared = claim.keys & self._sources.lines[lines[0]].wording.keys
        for number in lines:
            theirs = self._sources.lines[number].wording
            if shared <= theirs.keys and theirs.denied & shared == claim.denied & shared:
                return number
        return lines[0]

    def _is_bare(self, claim: Wording, words: frozenset[str]) -> bool:
        """A value, a name or a phrase, which says something only together with its question."""
        added = words - self._asking
        adds_little = len(added - claim.names) <= _FEW_WORDS * claim.terms_a_word
        return claim.is_phrase or (adds_little and bool(claim.figures or added & claim.capitalised))

    def _own_lines(self, claim: Wording, about: frozenset[str]) -> list[int]:
        """The lines that have most of the answer, with the one nearest to its question first."""
        sources, keys = self._sources, (claim.keys - self._asking) or claim.keys
        shares = {
            number: len(keys & sources.lines[number].wording.keys) for key in keys for number in sources.holding(key)
        }
        most = max(shares.values(), default=0)
        holding = sorted(number for number, share in shares.items() if share == most)
        return sorted(holding, key=lambda number: -self._fit(about | claim.stems, number))

    def _fit(self, stems: frozenset[str], number: int) -> float:
        sources = self._sources
        line, before = sources.lines[number], sources.before(number)
        own = stems & (line.wording.stems | line.topic)
        carried = stems & before.wording.stems - own if before else frozenset()
        return sources.weight(own) + _FROM_LINE_BEFORE * sources.weight(carried)

    def _off_topic(self, claim: Wording, own_line: int) -> float:
        sources = self._sources
        others = [number for number in sources.nearest(self._asking, 2) if self._may_answer(number, claim)]
        if not others:
            return 0
        best = max(self._fit(self._asking, number) for number in others)
        return max(best - self._fit(self._asking, own_line), 0) / sources.weight(self._asking)

    def _may_answer(self, number: int, claim: Wording) -> bool:
        """Where the answer is a name, only a line with a name offers another."""
        return not claim.names or bool(self._sources.lines[number].wording.names - self._asking)

    def _mismatch(self, claim: Wording, own_line: int) -> Trouble | None:
        """Whether a bare figure stands in a line that has no word of a short question."""
        sources, line = self._sources, self._sources.lines[own_line]
        general = stems_of("general_words", claim.language)
        subject = self._asking - general
        if not (claim.figures and 0 < len(subject) <= _FEW_WORDS and claim.language is self._asked.language):
            return None
        known = line.wording.stems | line.topic
        is_about_another_thing = line.wording.stems - empty_words(claim.language) - general
        if not is_about_another_thing or known & (self._asking | claim.stems):
            return None
        if subject & sources.stems:
            return Trouble.VALUE_OF_OTHER_THING
        return None if any(map(sources.has_relative_of, subject)) else Trouble.SUBJECT_NOT_FOUND

    def _new_words(self, claim: Wording, words: frozenset[str]) -> dict[str, float]:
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
        if stem in self._given.stems and not self._asked.wants_verdict:
            return _FROM_QUESTION
        if stem in stems_of("general_words", claim.language) and not (
            claim.is_phrase and claim.stems.isdisjoint(self._sources.stems)
        ):
            return _GENERAL
        return _LIKE_A_KNOWN_WORD if self._sources.has_relative_of(stem) else 1

    def _novelty(
        self, claim: Wording, words: frozenset[str], new: dict[str, float], lines: Sequence[int], stated: int
    ) -> Novelty:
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
