"""Meaning classes: the replies that say the same."""

from collections.abc import Sequence

from howsure.answers.asked import Asked
from howsure.answers.replies import Reply
from howsure.core.maths import rounded
from howsure.core.records import Floats
from howsure.similarity.answer import AnswerSimilarity

_ANSWERS = AnswerSimilarity()


def leaders(similarities: Floats, support: Floats, same_at: float) -> dict[int, int]:
    """Each reply's leader. From the best supported down, a reply joins the nearest leader that it equals, or leads."""
    matrix = similarities.tolist()
    found: dict[int, int] = {}
    leading: list[int] = []
    for place in (-rounded(support)).argsort(kind="stable").tolist():
        nearest = max(leading, key=matrix[place].__getitem__, default=place)
        found[place] = nearest if matrix[place][nearest] >= same_at else place
        if found[place] == place:
            leading.append(place)
    return found


def classes_of_texts(texts: Sequence[str | None], asked: Asked) -> list[int | None]:
    """None for a text that is missing or gives no answer."""
    replies = {text: reply for text in texts if text is not None and not (reply := Reply(text, asked)).non_answer}
    if not replies:
        return [None] * len(texts)
    matrix = _ANSWERS.matrix(list(replies.values()))
    found = leaders(matrix, matrix @ [texts.count(text) for text in replies], _ANSWERS.same_answer_at)
    classes: dict[str | None, int] = {text: found[place] for place, text in enumerate(replies)}
    return [classes.get(text) for text in texts]
