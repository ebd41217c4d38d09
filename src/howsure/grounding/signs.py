"""What speaks against a claim, by the rules."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from howsure.answers.asked import Asked
from howsure.answers.terms import PRICE, terms
from howsure.answers.tokens import plain
from howsure.grounding.bare import Topic
from howsure.grounding.clashes import Clash, Trouble
from howsure.grounding.denials import denials
from howsure.grounding.figures import FigureFinder
from howsure.grounding.flags import flag_clashes
from howsure.grounding.novelty import Novelty, Vocabulary, has_new_name
from howsure.grounding.replacements import replacements
from howsure.grounding.sources import Sources
from howsure.grounding.statements import Assertion
from howsure.grounding.wording import Wording, empty_words

_NEAREST = 6
_LONGEST_QUESTION = 2000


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
        question = Wording(plain(asked.text[-_LONGEST_QUESTION:]), asked.language)
        self._sources, self._topic = sources, Topic(sources, asked)
        self._figures = FigureFinder(sources, question)
        self._vocabulary = Vocabulary(sources, asked, question)

    def signs(self, assertion: Assertion) -> Signs:
        claim, is_lead, key = assertion
        sources, topic = self._sources, self._topic
        # "Price" and "free" are one stem, which any price would bear out.
        words = claim.stems - empty_words(claim.language) - ({PRICE} & sources.stems)
        is_bare = is_lead and topic.is_bare(claim, words)
        about = topic.stems - claim.stems if is_bare else frozenset(term.stem for term in terms(key, claim.language))
        own_line = topic.own_lines(claim, about)[:1] if is_bare or key else []
        lines = list(dict.fromkeys([*own_line, *sources.nearest(claim.keys | about, _NEAREST)]))

        of_figures = list(self._figures.clashes(claim, about, lines))
        clashes = [*of_figures, *denials(claim, lines, sources), *replacements(claim, lines[:2], sources)]
        clashes += flag_clashes(claim, sources)
        new = self._vocabulary.new_words(claim, words)
        if has_new_name(claim, new, stands_alone=is_lead or bool(key)):
            clashes.append(Clash(Trouble.NEW_NAME))
        novelty = self._vocabulary.novelty(claim, words, new, lines, stated=len(claim.figures) - len(of_figures))

        if is_bare and own_line and topic.is_whole_answer(claim):
            novelty = novelty._replace(off_topic=topic.off_topic(claim, own_line[0]))
            if not of_figures and (trouble := topic.mismatch(claim, own_line[0])):
                clashes.append(Clash(trouble, own_line[0]))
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
