"""Similarities of JSON and of SQL."""

from collections.abc import Callable, Sequence

from howsure.answers.replies import Reply
from howsure.answers.structures import json_leaves, sql_tokens, unfenced
from howsure.core.records import Floats
from howsure.similarity.base import Similarity, pairwise
from howsure.similarity.lexical import jaccard


class JsonSimilarity(Similarity):
    """Jaccard of (path, leaf value) pairs. A reply with no valid JSON agrees with nothing."""

    name = "json"
    same_answer_at = 1.0

    def matrix(self, replies: Sequence[Reply]) -> Floats:
        return jaccard([json_leaves(reply.text) or frozenset() for reply in replies])


class SqlSimilarity(Similarity):
    """Jaccard of lexer tokens or, given `execute`, equality of what it returns for each query.

    A query for which `execute` raises agrees with nothing.
    """

    same_answer_at = 1.0

    def __init__(self, execute: Callable[[str], object] | None = None) -> None:
        self._execute = execute

    @property
    def name(self) -> str:
        return "sql" if self._execute is None else "custom:sql-results"

    def matrix(self, replies: Sequence[Reply]) -> Floats:
        if self._execute is None:
            return jaccard([set(sql_tokens(reply.text)) for reply in replies])
        results = [_result(self._execute, unfenced(reply.text)) for reply in replies]
        matrix = pairwise(results, lambda a, b: float(a == b))
        matrix[[isinstance(result, Exception) for result in results]] = 0
        return matrix


def _result(execute: Callable[[str], object], query: str) -> object:
    try:
        return execute(query)
    except Exception as error:
        return error
