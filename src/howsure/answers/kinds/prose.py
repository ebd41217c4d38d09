"""Whatever is of no other kind: a name, a phrase, or paragraphs."""

import re
from typing import cast

from howsure.answers.facts import Conflict, Facts, conflict_between, overlap_of
from howsure.answers.kinds.base import Agreement, Answer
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
# Below this, no conflict could matter.
_UNRELATED = 0.2


class ProseKind:
    name = "prose"

    def read(self, said: Said) -> Answer:
        text = said.whole
        is_short = len(text) < _LONGEST_PHRASE and len(text.split()) <= _MOST_WORDS and not _NOT_A_PHRASE.search(text)
        return Answer(self, said.bare if said.statement or (is_short and not said.cut_off) else "", said)

    def agreement(self, a: Answer, b: Answer) -> Agreement:
        return agreement_of_facts(cast(Said, a.key).facts, cast(Said, b.key).facts)


def agreement_of_facts(a: Facts, b: Facts) -> Agreement:
    overlap = Agreement(overlap_of(a, b), settled=a.text == b.text)
    return overlap if overlap.score < _UNRELATED else unless_in_conflict(overlap, a, b)


def unless_in_conflict(agreement: Agreement, a: Facts, b: Facts) -> Agreement:
    conflict = conflict_between(a, b)
    if not conflict:
        return agreement
    return Agreement(agreement.score * _AFTER_CONFLICT[conflict], settled=conflict is Conflict.VALUE)


PROSE = ProseKind()
