"""A bare value or name says something only together with its question."""

from howsure.answers.asked import Asked
from howsure.answers.terms import stems_of
from howsure.grounding.clashes import Trouble
from howsure.grounding.sources import Sources
from howsure.grounding.wording import Wording, empty_words

_FEW_WORDS = 2
_MOST_TERMS = 5
_FROM_LINE_BEFORE = 0.5


class Topic:
    """What a question asks about, and which lines tell of it."""

    def __init__(self, sources: Sources, asked: Asked) -> None:
        self._sources, self._asked = sources, asked
        self.stems = Wording(asked.asking, asked.language).stems - empty_words(asked.language)

    def is_whole_answer(self, claim: Wording) -> bool:
        """Whether a bare claim is so short that it must be in a line on the topic."""
        return len(claim.order) <= _MOST_TERMS * claim.terms_a_word and not self._asked.wants_essay

    def is_bare(self, claim: Wording, words: frozenset[str]) -> bool:
        """A value, a name or a phrase, or a sentence that adds no more to the question."""
        added = words - self.stems
        adds_little = len(added - claim.names) <= _FEW_WORDS * claim.terms_a_word
        return claim.is_phrase or (adds_little and bool(claim.figures or added & claim.capitalised))

    def own_lines(self, claim: Wording, about: frozenset[str]) -> list[int]:
        """The lines that have most of the answer, with the one nearest to its question first."""
        sources, keys = self._sources, (claim.keys - self.stems) or claim.keys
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

    def off_topic(self, claim: Wording, own_line: int) -> float:
        sources = self._sources
        others = [number for number in sources.nearest(self.stems, 2) if self._may_answer(number, claim)]
        if not others:
            return 0
        best = max(self._fit(self.stems, number) for number in others)
        return max(best - self._fit(self.stems, own_line), 0) / sources.weight(self.stems)

    def _may_answer(self, number: int, claim: Wording) -> bool:
        """Where the answer is a name, only a line with a name offers another."""
        return not claim.names or bool(self._sources.lines[number].wording.names - self.stems)

    def mismatch(self, claim: Wording, own_line: int) -> Trouble | None:
        """Whether a bare figure stands in a line that has no word of a short question."""
        sources, line = self._sources, self._sources.lines[own_line]
        general = stems_of("general_words", claim.language)
        subject = self.stems - general
        if not (claim.figures and 0 < len(subject) <= _FEW_WORDS and claim.language is self._asked.language):
            return None
        known = line.wording.stems | line.topic
        is_about_another_thing = line.wording.stems - empty_words(claim.language) - general
        if not is_about_another_thing or known & (self.stems | claim.stems):
            return None
        if subject & sources.stems:
            return Trouble.VALUE_OF_OTHER_THING
        return None if any(map(sources.has_relative_of, subject)) else Trouble.SUBJECT_NOT_FOUND
