"""Meaning classes: a reply joins the first class whose first member it equals."""

from collections.abc import Callable, Sequence

from howsure.answers.asked import Asked
from howsure.answers.replies import Reply
from howsure.core.records import Floats
from howsure.similarity.answer import AnswerSimilarity

_ANSWERS = AnswerSimilarity()


def meaning_classes(count: int, equal_to: Callable[[int, list[int]], list[int]]) -> list[int]:
    """Each item's class, named by its first member. `equal_to` picks a member's equals, in one batch."""
    classes: dict[int, int] = {}
    while rest := [item for item in range(count) if item not in classes]:
        first, *others = rest
        classes |= dict.fromkeys([first, *(equal_to(first, others) if others else [])], first)
    return [classes[item] for item in range(count)]


def classes_by_answer(similarities: Floats) -> list[int]:
    """From a matrix of the answer similarity."""
    same = (similarities >= _ANSWERS.same_answer_at).tolist()
    return meaning_classes(len(same), lambda first, others: [other for other in others if same[first][other]])


def classes_of_texts(texts: Sequence[str | None], asked: Asked) -> list[int | None]:
    """None for a text that is missing or gives no answer."""
    replies = {text: reply for text in texts if text is not None and not (reply := Reply(text, asked)).non_answer}
    classes = classes_by_answer(_ANSWERS.matrix(list(replies.values()))) if replies else []
    found: dict[str | None, int] = dict(zip(replies, classes, strict=True))
    return [found.get(text) for text in texts]
