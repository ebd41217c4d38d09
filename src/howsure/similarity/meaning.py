"""The meaning similarity: an NLI network checks the prose that the rules leave in doubt."""

from collections.abc import Sequence
from enum import Enum, auto

import numpy as np

from howsure.answers.kinds.formula import FORMULA
from howsure.answers.kinds.items import ITEMS
from howsure.answers.kinds.structured import STRUCTURED_KINDS
from howsure.answers.replies import Reply
from howsure.core.records import Floats
from howsure.similarity.answer import AnswerSimilarity
from howsure.similarity.base import Similarity
from howsure.similarity.doubts import with_doubts_decided
from howsure.similarity.nli import CONTRADICTION, ENTAILMENT, load_nli, question_prefix

DEFAULT_MEANING_MODEL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"

_RULES = AnswerSimilarity()
# The networks take a shorter list for the same one, and cannot do sums.
_BEYOND_THE_NETWORK = (ITEMS, FORMULA, *STRUCTURED_KINDS)
_LEADERS_TRIED = 2
# In bytes. The network would not read a longer pair to its end, where the two may differ.
_LONGEST_JOINED = 1600


class _Relation(Enum):
    OTHER = auto()
    ALIKE = auto()
    ENTAILED = auto()
    """It says nothing that the leader does not, so it cannot conflict with the rest of the group."""


class MeaningSimilarity(Similarity):
    """The `answer` similarity, but a contradiction parts two replies in doubt, and an entailment joins them.

    >>> replies = ["She is employed as an aviator.", "Her job is flying planes."]
    >>> howsure.score(replies, question="What does she do?", similarity=MeaningSimilarity()).confidence > 0.5
    True
    """

    same_answer_at = _RULES.same_answer_at

    def __init__(self, model: str = DEFAULT_MEANING_MODEL, *, device: str | None = None) -> None:
        self._nli = load_nli(model, device)

    @property
    def name(self) -> str:
        return f"meaning:{self._nli.name}"

    def matrix(self, replies: Sequence[Reply]) -> Floats:
        """Longest first, each reply joins a group or leads a new one. So the network's work is linear in replies."""
        scores, in_doubt = _RULES.compare(replies)
        is_prose = np.array([_is_prose(reply) for reply in replies])
        in_doubt &= np.logical_and.outer(is_prose, is_prose)
        is_alike = scores >= self.same_answer_at
        leaders: list[int] = []
        groups, is_entailed = np.arange(len(replies)), np.zeros(len(replies), bool)
        doubtful = np.flatnonzero(in_doubt.any(axis=1)).tolist()
        for place in sorted(doubtful, key=lambda at: (-len(replies[at].body), replies[at].body)):
            for leader in sorted(leaders, key=lambda at: -scores[place, at])[:_LEADERS_TRIED]:
                relation = _Relation.ALIKE if is_alike[leader, place] else _Relation.OTHER
                if in_doubt[leader, place]:
                    relation = self._checked(relation, replies[leader], replies[place])
                if relation is not _Relation.OTHER:
                    groups[place], is_entailed[place] = leader, relation is _Relation.ENTAILED
                    break
            else:
                leaders.append(place)
        is_same = np.equal.outer(groups, groups) & (is_alike | np.logical_or.outer(is_entailed, is_entailed))
        return with_doubts_decided(scores, in_doubt, is_same)

    def _checked(self, by_rules: _Relation, leader: Reply, reply: Reply) -> _Relation:
        prefix = question_prefix(leader.asked)
        premise, hypothesis = prefix + leader.body, prefix + reply.body
        is_read_whole = len((premise + hypothesis).encode(errors="replace")) <= _LONGEST_JOINED
        if by_rules is _Relation.OTHER and not is_read_whole:
            return by_rules
        [chances] = self._nli.chances([(premise, hypothesis)])
        if chances[CONTRADICTION] > 0.5:
            return _Relation.OTHER
        return _Relation.ENTAILED if chances[ENTAILMENT] > 0.5 and is_read_whole else by_rules


def _is_prose(reply: Reply) -> bool:
    return reply.answer.kind not in _BEYOND_THE_NETWORK and not reply.said.is_working
