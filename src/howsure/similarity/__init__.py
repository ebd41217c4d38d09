"""Texts in, matrix out."""

from collections.abc import Callable
from functools import lru_cache

from howsure.core.errors import InputError, named
from howsure.similarity.answer import AnswerSimilarity
from howsure.similarity.base import CheckedSimilarity, FunctionSimilarity, Similarity
from howsure.similarity.judge import JudgeSimilarity
from howsure.similarity.lexical import ExactSimilarity, JaccardSimilarity, Rouge1Similarity, RougeLSimilarity
from howsure.similarity.meaning import MeaningSimilarity
from howsure.similarity.neural import EmbeddingSimilarity, NliSimilarity
from howsure.similarity.structured import CodeSimilarity, JsonSimilarity, SqlSimilarity

SimilarityLike = str | Similarity | type[Similarity] | Callable[[str, str], float]

SIMILARITIES: dict[str, Callable[..., Similarity]] = {
    "answer": AnswerSimilarity,
    "meaning": MeaningSimilarity,
    "judge": JudgeSimilarity,
    "exact": ExactSimilarity,
    "jaccard": JaccardSimilarity,
    "rouge1": Rouge1Similarity,
    "rougeL": RougeLSimilarity,
    "json": JsonSimilarity,
    "sql": SqlSimilarity,
    "embedding": EmbeddingSimilarity,
    "nli": NliSimilarity,
}


def resolve_similarity(similarity: SimilarityLike | None) -> Similarity:
    if similarity is None or isinstance(similarity, str):
        return _by_name(similarity or "answer")
    made = similarity() if isinstance(similarity, type) else similarity
    if isinstance(made, Similarity):
        return CheckedSimilarity(made)
    if callable(made):
        return CheckedSimilarity(FunctionSimilarity(made))
    raise InputError("The similarity must be a name, a function of two texts, or a howsure.Similarity.")


@lru_cache(maxsize=8)
def _by_name(name: str) -> Similarity:
    kind, _, model = name.partition(":")
    if kind == "custom":
        raise InputError(f"These samples were scored with your own similarity {model}: pass it, or name another.")
    make = named("similarity", kind, SIMILARITIES)
    if model and make is JudgeSimilarity:
        raise InputError(f'Name the judge on its own, with `judge="{model}"`.')
    if model and make not in (EmbeddingSimilarity, MeaningSimilarity, NliSimilarity):
        raise InputError(f"The similarity {kind} takes no model: leave out ':{model}'.")
    return make(model) if model else make()


__all__ = [
    "SIMILARITIES",
    "AnswerSimilarity",
    "CodeSimilarity",
    "EmbeddingSimilarity",
    "ExactSimilarity",
    "JaccardSimilarity",
    "JsonSimilarity",
    "MeaningSimilarity",
    "NliSimilarity",
    "Rouge1Similarity",
    "RougeLSimilarity",
    "Similarity",
    "SimilarityLike",
    "SqlSimilarity",
    "resolve_similarity",
]
