"""A confidence for each field of a JSON answer."""

import numpy as np

from howsure.answers.asked import Asked
from howsure.answers.replies import Reply
from howsure.answers.structures import JsonPath, json_fields
from howsure.confidence.comparison import Comparison
from howsure.similarity import AnswerSimilarity

# Shorter texts are names, labels and ids, in which one word is the whole difference.
_PROSE_WORDS = 4


def field_agreement(comparison: Comparison, place: int) -> dict[str, float]:
    """By path, as in "authors[0].name". A sample that lacks a field disagrees on it."""
    documents = [json_fields(reply.text) or {} for reply in comparison.answers]
    counts = np.array([comparison.places.count(other) - (other == place) for other in range(len(documents))])
    others = len(comparison.samples) - 1
    return {
        _name(path): float(counts @ [path in other and _agreement(value, other[path]) for other in documents]) / others
        for path, value in documents[place].items()
    }


def _agreement(a: object, b: object) -> float:
    if not (isinstance(a, str) and isinstance(b, str)):
        return a == b
    if a.casefold().split() == b.casefold().split():
        return 1
    replies = [Reply(text, Asked()) for text in (a, b) if len(text.split()) >= _PROSE_WORDS]
    return float(AnswerSimilarity().matrix(replies)[0, 1]) if len(replies) == 2 else 0


def _name(path: JsonPath) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".") or "."
