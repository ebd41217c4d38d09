"""The judge similarity: a language model groups the replies that the rules leave in doubt."""

from collections.abc import Mapping, Sequence

import numpy as np

from howsure.answers.replies import Reply, without_reasoning
from howsure.core.errors import ModelError
from howsure.core.records import Floats
from howsure.models.plans import Plan, drawn
from howsure.similarity.answer import AnswerSimilarity
from howsure.similarity.base import Similarity
from howsure.similarity.doubts import with_doubts_decided
from howsure.similarity.judge_prompt import addresses_the_judge, groups_in, judge_request

_RULES = AnswerSimilarity()


class JudgeSimilarity(Similarity):
    """The `answer` similarity, with each pair in doubt decided by a verdict. Without one, such a pair differs.

    `groups` is the verdict on one question: a number for each reply's text, shared by replies that say the same.
    """

    name = "judge"
    same_answer_at = _RULES.same_answer_at

    def __init__(self, groups: Mapping[str, int] | None = None) -> None:
        self.groups = groups or {}

    def matrix(self, replies: Sequence[Reply]) -> Floats:
        scores, in_doubt = _RULES.compare(replies)
        groups = np.array([self.groups.get(reply.text, np.nan) for reply in replies])
        return with_doubts_decided(scores, in_doubt, np.equal.outer(groups, groups))

    def covers(self, replies: Sequence[Reply]) -> bool:
        """Whether the verdict covers every reply that is in doubt."""
        doubtful = _doubtful(replies)
        return len(doubtful) < 2 or all(reply.text in self.groups for alike in doubtful for reply in alike)


def judged(replies: Sequence[Reply]) -> Plan[dict[str, int]]:
    """The `groups`, from one call at most. Raises `ModelError` if the verdict is missing or unreadable."""
    doubtful = _doubtful(replies)
    shown = [alike for alike in doubtful if not addresses_the_judge(alike[0].body)]
    withheld = [alike for alike in doubtful if alike not in shown]
    numbers = list(range(len(shown)))
    if len(shown) > 1:
        [sample] = yield from drawn(judge_request(replies[0].asked.text, [alike[0].body for alike in shown]))
        if sample.error:
            raise ModelError(f"The judge failed: {sample.error}")
        numbers = groups_in(without_reasoning(sample.text), len(shown))
    numbers += range(len(shown), len(doubtful))
    numbered = zip([*shown, *withheld], numbers, strict=True)
    return {reply.text: number for alike, number in numbered for reply in alike}


def _doubtful(replies: Sequence[Reply]) -> list[list[Reply]]:
    """The replies that are in some doubt. Those that are certainly the same are gathered, and shown once."""
    if len(replies) < 2:
        return []
    scores, in_doubt = _RULES.compare(replies)
    is_certainly_same = (scores >= _RULES.same_answer_at) & ~in_doubt
    gathered: dict[int, list[Reply]] = {}
    for place in np.flatnonzero(in_doubt.any(axis=1)).tolist():
        first = next((first for first in gathered if is_certainly_same[first, place]), place)
        gathered.setdefault(first, []).append(replies[place])
    return list(gathered.values())
