"""A judge's score: 4, 4/5 and [[4]] are one rating."""

import re
from functools import cache

from howsure.answers.kinds.base import Answer, ExactKind
from howsure.answers.languages import EDGE, Language, fold
from howsure.answers.said import Said

_SCORE = r"(?P<score>\d{1,3}(?:[.,]\d{1,2})?)(?![\d%])"
_BRACKETED = re.compile(rf"\[\[{_SCORE}\]\]|\[result\] ?{_SCORE.replace('score', 'result')}")
_STARS = re.compile("[★⭐]")
_OVERALL = re.compile("overall|final|total")


@cache
def _after_marker(language: Language, *, loosely: bool) -> re.Pattern[str]:
    """As in "Score: 4" or, where a rating was asked for, "I would rate this answer a 4"."""
    gap = r"[^\d\n.]{0,30}?" if loosely else r" ?(?:\([^()]{1,12}\))?[:=]\s{0,2}\[{0,2}"
    return re.compile(rf"{EDGE}{language.pattern('rating_markers')}{EDGE}{gap}{_SCORE}")


class RatingKind(ExactKind):
    name = "rating"

    def read(self, said: Said) -> Answer | None:
        if ":" not in said.text and "[" not in said.text and not said.asked.scale:
            return None
        score = _marked(said) or (_on_the_scale(said, said.asked.scale) if said.asked.scale else None)
        return Answer(self, score, float(score.replace(",", "."))) if score else None


def _marked(said: Said) -> str | None:
    if not said.asked.scale and (said.statement or said.is_working):
        return None
    folded = fold(said.body)
    if "[" in folded and (bracketed := list(_BRACKETED.finditer(folded))):
        return bracketed[-1]["score"] or bracketed[-1]["result"]
    if not any(map(folded.__contains__, said.language.words["rating_markers"])):
        return None
    found = list(_after_marker(said.language, loosely=False).finditer(folded))
    if not said.asked.scale:
        # "Interest rate: 5" and a sum's "Total score: 30" are no ratings.
        found = [m for m in found if not folded[max(m.start() - 2, 0) : m.start()].strip(". \n!")[-1:].isalpha()]
    if said.cut_off:
        found = [marker for marker in found if marker.end() < len(folded)]
    overall = [marker for marker in found if _OVERALL.search(folded, max(marker.start() - 12, 0), marker.start())]
    return (overall or found)[-1]["score"] if found else None


def _on_the_scale(said: Said, top: int) -> str | None:
    if said.cut_off:
        return None
    language, folded = said.language, fold(said.body)
    out_of = re.compile(rf"(?<![\d.]){_SCORE} ?(?:\w{{1,8}} )?(?:/|{language.pattern('out_of')}) ?{top}(?!\d)")
    alone = re.compile(rf"\W*{_SCORE}(?:\W*$| ?[-:.,(\n]| \w+\W*$)")
    found = [
        *(alone.match(fold(span)) for span in (said.whole, *said.emphasised)),
        *reversed(list(out_of.finditer(folded))),
        *reversed(list(_after_marker(language, loosely=True).finditer(folded))),
    ]
    if score := next(
        (match["score"] for match in found if match and float(match["score"].replace(",", ".")) <= top), None
    ):
        return score
    numbers = {stated.key: stated for stated in said.facts.values if stated.text.isalnum() and stated.is_new}
    if len(numbers) == 1 and isinstance(number := next(iter(numbers.values())).value[0], int) and number <= top:
        return str(number)
    return str(len(stars)) if (stars := _STARS.findall(folded)) else None


RATING = RatingKind()
