"""Is a reply right, given the gold answers?"""

from collections.abc import Callable, Sequence
from functools import partial

from howsure.core.errors import InputError, named
from howsure.grading.base import Case, Grader, RuleGrader
from howsure.grading.judge import JudgeGrader
from howsure.grading.rules import by_aliases, by_choice, by_exact, by_kind, by_rouge_l, by_value
from howsure.grading.sql import SqlGrader

GraderLike = str | Grader | Callable[[str, Sequence[str]], bool | None]

GRADERS: dict[str, Callable[[Case], bool]] = {
    "auto": by_kind,
    "choice": by_choice,
    "number": by_value,
    "short": by_aliases,
    "exact": by_exact,
    "rougeL": partial(by_rouge_l, threshold=0.5),
}


def resolve_grader(grader: GraderLike | None) -> Grader:
    if isinstance(grader, Grader):
        return grader
    if callable(grader):
        return RuleGrader(lambda case: grader(case.reply.text, case.gold))
    name, _, threshold = (grader or "auto").partition(":")
    rule = named("grader", name, GRADERS)
    if not threshold:
        return RuleGrader(rule)
    if rule is not GRADERS["rougeL"] or not threshold.replace(".", "", 1).isdecimal() or float(threshold) >= 1:
        raise InputError(f"The grader {grader!r} is unknown: only rougeL takes a threshold, as in rougeL:0.3.")
    return RuleGrader(partial(by_rouge_l, threshold=float(threshold)))


__all__ = ["GRADERS", "Case", "Grader", "GraderLike", "JudgeGrader", "SqlGrader", "resolve_grader"]
