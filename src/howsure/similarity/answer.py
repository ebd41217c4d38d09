"""The default similarity: compare what replies answer, not how they phrase it."""

from collections.abc import Hashable, Sequence
from itertools import pairwise as adjacent
from typing import NamedTuple

from howsure.answers.replies import Reply
from howsure.answers.structures import is_code, is_sql, json_leaves, sql_essence, sql_tokens, unfenced
from howsure.answers.terms import terms
from howsure.answers.tokens import sentences, tokens
from howsure.answers.values import without_latex
from howsure.records import Floats
from howsure.similarity.base import Similarity, pairwise
from howsure.similarity.lexical import exact_key, rouge_l

# The quality suite's mean AUROC is nearly flat in each of these.
_WORDING_SHARE = 0.1
_NAME_WEIGHT = 4.0
_ELABORATION_WEIGHT = 0.4
_CONTAINMENT_SHARE = 0.85
# Half a name is far less than half an answer, and one changed word makes another query.
_WORDS_POWER = 1.5
_STRUCTURE_POWER = 4


class _Gist(NamedTuple):
    """What a reply answers, as weighted parts."""

    weights: dict[Hashable, float]
    total: float
    is_structure: bool = False
    numbers: frozenset[Hashable] = frozenset()
    """Those in the answer itself, and not in its elaboration."""


class AnswerSimilarity(Similarity):
    """Agreement of final answers where replies have them, else of the words that they add to the question."""

    name = "answer"
    same_answer_at = 0.55

    def matrix(self, replies: Sequence[Reply]) -> Floats:
        if len(replies) == 1:
            return pairwise(replies, lambda a, b: 1)
        answers = pairwise([_gist(reply) for reply in replies], _agreement)
        wording = rouge_l([tokens(reply.body) or [reply.body] for reply in replies])
        return answers + _WORDING_SHARE * (wording - answers)


def _gist(reply: Reply) -> _Gist:
    if parts := _structure(reply.text):
        return _Gist(dict.fromkeys(parts, 1.0), len(parts), is_structure=True)
    is_value = reply.final and reply.final.is_value
    weights = (None if is_value else _new_words(reply)) or {exact_key(reply): 1.0}
    numbers = frozenset(part for part, weight in weights.items() if weight == _NAME_WEIGHT and str(part)[0].isdigit())
    return _Gist(weights, sum(weights.values()), numbers=numbers)


def _structure(text: str) -> frozenset[Hashable] | None:
    if unfenced(text).lstrip().startswith(("{", "[")) and (leaves := json_leaves(text)):
        return leaves
    words = sql_essence(text) if is_sql(text) else sql_tokens(text) if is_code(text) else []
    return frozenset(adjacent([*words, ""]))


def _new_words(reply: Reply) -> dict[Hashable, float]:
    """The terms that are not the question's own, unless there are no others."""
    new: dict[Hashable, float] = {}
    echoed: dict[Hashable, float] = {}
    for sentence in [reply.final.text] if reply.final else sentences(without_latex(reply.body)):
        emphasis = _ELABORATION_WEIGHT if new else 1.0
        for text, specific in terms(sentence):
            weights = echoed if text in reply.asked.terms else new
            weights.setdefault(text, emphasis * (_NAME_WEIGHT if specific else 1))
    return new or echoed


def _agreement(a: _Gist, b: _Gist) -> float:
    if a.weights.keys().isdisjoint(b.weights):
        return 0.0
    shared = [part for part in a.weights if part in b.weights]
    if a.is_structure:
        return (len(shared) / (a.total + b.total - len(shared))) ** _STRUCTURE_POWER
    # Mostly the better-covered reply counts, so that a short answer matches a longer one that holds it.
    less, more = sorted(sum([gist.weights[part] for part in shared]) / gist.total for gist in (a, b))
    overlap = float((less + _CONTAINMENT_SHARE * (more - less)) ** _WORDS_POWER)
    numbers_conflict = a.numbers.difference(b.weights) and b.numbers.difference(a.weights)
    return overlap / 2 if numbers_conflict else overlap
