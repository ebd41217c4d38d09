"""Similarities of words: exact match, Jaccard, ROUGE-1 and ROUGE-L."""

from collections import Counter
from collections.abc import Hashable, Sequence, Set, Sized
from operator import eq
from typing import cast

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from howsure.answers.kinds.base import SAME, ExactKind
from howsure.answers.kinds.date import DATE
from howsure.answers.kinds.quantity import QUANTITY
from howsure.answers.replies import Reply
from howsure.answers.tokens import tokens
from howsure.answers.values.records import Value, canonical
from howsure.core.records import Floats
from howsure.similarity.base import Similarity, pairwise

_ARTICLES = ("a", "an", "the")


def jaccard(sets: Sequence[Set[Hashable]]) -> Floats:
    return _empty_agrees_with_nothing(pairwise(sets, _jaccard), sets)


def _jaccard(a: Set[Hashable], b: Set[Hashable]) -> float:
    shared = len(a & b)
    return shared / (len(a) + len(b) - shared) if shared else 0.0


def rouge_1(texts: Sequence[Sequence[str]]) -> Floats:
    # Numbering each repeat of a word turns clipped counts into plain sets, whose F-measure follows from Jaccard.
    overlap = jaccard([{(w, n) for w, count in Counter(text).items() for n in range(count)} for text in texts])
    return 2 * overlap / (1 + overlap)


def rouge_l(texts: Sequence[Sequence[str]]) -> Floats:
    """2·LCS / (len a + len b), which is RapidFuzz's normalised indel similarity."""
    numbers: dict[str, int] = {}
    # Small numbers, because RapidFuzz looks those up in a table and would hash anything else.
    coded = [[numbers.setdefault(word, len(numbers)) for word in text] for text in texts]
    return _empty_agrees_with_nothing(cdist(coded, coded, scorer=Indel.normalized_similarity, dtype=np.float64), texts)


def _empty_agrees_with_nothing(matrix: Floats, texts: Sequence[Sized]) -> Floats:
    if not all(texts):
        matrix[[not text for text in texts]] = 0
    return matrix


def exact_key(reply: Reply) -> Hashable:
    """The extracted answer, else the whole reply, without case, punctuation or articles."""
    answer = reply.answer
    if answer.kind in (QUANTITY, DATE):
        return tuple(map(canonical, cast(tuple[Value, ...], answer.key)))
    if isinstance(answer.kind, ExactKind):
        return answer.key
    text = answer.text or reply.body
    words = tokens(text)
    return " ".join([word for word in words if word not in _ARTICLES] or words) or text


def is_exact_match(a: Reply, b: Reply) -> bool:
    """As `exact_key`, but a number also matches itself with a unit."""
    if a.answer.kind is b.answer.kind is QUANTITY:
        return QUANTITY.agreement(a.answer, b.answer) == SAME
    return exact_key(a) == exact_key(b)


class ExactSimilarity(Similarity):
    """1 for the same extracted answer, else 0.

    >>> replies = ["Paris.", "paris", "Lyon"]
    >>> howsure.score(replies, similarity="exact").confidence
    0.5
    """

    name = "exact"

    def matrix(self, replies: Sequence[Reply]) -> Floats:
        matrix = pairwise([exact_key(reply) for reply in replies], eq)
        numbers = [at for at, reply in enumerate(replies) if reply.answer.kind is QUANTITY]
        if len(numbers) > 1:
            matrix[np.ix_(numbers, numbers)] = pairwise([replies[at] for at in numbers], is_exact_match)
        for reply in replies:
            reply.said.shrink()
        return matrix


class JaccardSimilarity(Similarity):
    """Shared words over all distinct words.

    >>> replies = ["Red, green, blue, pink", "Green, red, blue, grey"]
    >>> howsure.score(replies, similarity="jaccard").confidence
    0.6
    """

    name = "jaccard"

    def matrix(self, replies: Sequence[Reply]) -> Floats:
        return jaccard([set(tokens(reply.text)) for reply in replies])


class Rouge1Similarity(Similarity):
    """The F-measure of shared words.

    >>> replies = ["Red, green, blue, pink", "Green, red, blue, grey"]
    >>> howsure.score(replies, similarity="rouge1").confidence
    0.75
    """

    name = "rouge1"

    def matrix(self, replies: Sequence[Reply]) -> Floats:
        return rouge_1([tokens(reply.text) for reply in replies])


class RougeLSimilarity(Similarity):
    """The F-measure of the longest common subsequence of words.

    >>> replies = ["Red, green, blue, pink", "Green, red, blue, grey"]
    >>> howsure.score(replies, similarity="rougeL").confidence
    0.5
    """

    name = "rougeL"

    def matrix(self, replies: Sequence[Reply]) -> Floats:
        return rouge_l([tokens(reply.text) for reply in replies])
