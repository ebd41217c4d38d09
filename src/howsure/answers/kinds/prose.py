"""Whatever is of no other kind: a name, a phrase, or paragraphs."""

import re
from typing import cast

from howsure.answers.facts import Conflict, Facts, conflict_between, overlap_of
from howsure.answers.kinds.base import SAME, Agreement, Answer
from howsure.answers.said import Said

# What is left of an agreement after a conflict: never enough for one answer, but it still orders the near misses.
_AFTER_CONFLICT = {
    Conflict.VALUE: 0.3,
    Conflict.DENIAL: 0.3,
    Conflict.ORDER: 0.3,
    Conflict.NAME: 0.4,
    Conflict.WORDING: 0.44,
}
_NOT_A_PHRASE = re.compile(r"\b(?:is|was|are|were)\b|[。\n]|:$")
_LONGEST_PHRASE, _MOST_WORDS = 60, 4
# Below this, they are different answers with or without a conflict.
_UNRELATED = 0.44
_NOTHING_SHARED = Agreement(0.0, settled=False)


class ProseKind:
    name = "prose"

    def read(self, said: Said) -> Answer:
        text = said.whole
        is_short = len(text) < _LONGEST_PHRASE and len(text.split()) <= _MOST_WORDS and not _NOT_A_PHRASE.search(text)
        return Answer(self, said.bare if said.statement or (is_short and not said.cut_off) else "", said)

    def agreement(self, a: Answer, b: Answer) -> Agreement:
        return agreement_of_facts(cast(Said, a.key).facts, cast(Said, b.key).facts)


def agreement_of_facts(a: Facts, b: Facts) -> Agreement:
    overlap = overlap_of(a, b)
    if overlap < _UNRELATED:
        return Agreement(overlap, settled=False) if overlap else _NOTHING_SHARED
    return SAME if a.text == b.text else unless_in_conflict(Agreement(overlap, settled=False), a, b)


def unless_in_conflict(agreement: Agreement, a: Facts, b: Facts) -> Agreement:
    conflict = conflict_between(a, b)
    if not conflict:
        return agreement
    return Agreement(agreement.score * _AFTER_CONFLICT[conflict], settled=conflict is Conflict.VALUE)


PROSE = ProseKind()
