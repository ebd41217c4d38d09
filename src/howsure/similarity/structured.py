"""Similarities of JSON, SQL and code."""

from collections.abc import Callable, Sequence

from howsure.answers.replies import Reply
from howsure.answers.syntax.fences import unfenced
from howsure.answers.syntax.json_text import json_fields
from howsure.answers.syntax.sql import sql_tokens
from howsure.core.records import Floats
from howsure.similarity.base import Similarity, pairwise
from howsure.similarity.lexical import jaccard


class JsonSimilarity(Similarity):
    """Jaccard of (path, leaf value) pairs. A reply with no valid JSON agrees with nothing.

    >>> howsure.score(['{"a": 1, "b": 2}', '{"a": 1}'], similarity=JsonSimilarity()).confidence
    0.5
    """

    name = "json"
    same_answer_at = 1.0

    def matrix(self, replies: Sequence[Reply]) -> Floats:
        return jaccard([frozenset((json_fields(reply.text) or {}).items()) for reply in replies])


class SqlSimilarity(Similarity):
    """Jaccard of lexer tokens or, given `execute`, equality of what it returns for each query.

    A query for which `execute` raises agrees with nothing.

    >>> import sqlite3
    >>> database = sqlite3.connect(":memory:")
    >>> by_rows = SqlSimilarity(lambda query: database.execute(query).fetchall())
    >>> howsure.score(["SELECT 1 + 1", "SELECT 2"], similarity=by_rows).confidence
    1.0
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
        return _by_results(self._execute, replies)


class CodeSimilarity(Similarity):
    """Compares programs by behaviour: two agree if `run` returns equal values for them.

    `run` is given each distinct reply's code, without its fence, and might return the outputs for some inputs.
    A program for which it raises agrees with nothing. howsure runs no code itself: `run` should use a sandbox.

    >>> by_outputs = CodeSimilarity(lambda code: [eval(code)(n) for n in range(5)])
    >>> howsure.score(["lambda n: n + n", "lambda n: 2 * n"], similarity=by_outputs).confidence
    1.0
    """

    name = "custom:code-results"
    same_answer_at = 1.0

    def __init__(self, run: Callable[[str], object]) -> None:
        self._run = run

    def matrix(self, replies: Sequence[Reply]) -> Floats:
        return _by_results(self._run, replies)


def _by_results(run: Callable[[str], object], replies: Sequence[Reply]) -> Floats:
    sources = [unfenced(reply.text) for reply in replies]
    by_source = {source: _result(run, source) for source in dict.fromkeys(sources)}
    results = [by_source[source] for source in sources]
    matrix = pairwise(results, lambda a, b: float(a == b))
    matrix[[isinstance(result, Exception) for result in results]] = 0
    return matrix


def _result(run: Callable[[str], object], source: str) -> object:
    try:
        return run(source)
    except Exception as error:
        return error
