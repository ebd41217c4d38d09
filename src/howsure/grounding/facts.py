"""The default checker, which needs no model."""

import math
from collections.abc import Sequence

from howsure.answers.replies import Reply
from howsure.grounding.base import Checker, Support
from howsure.grounding.inquiry import Finding, Inquiry
from howsure.grounding.novelty import Novelty
from howsure.grounding.signs import Signs
from howsure.models.plans import Plan


class FactChecker(Checker):
    """Compares numbers, dates, names, negations and words."""

    name = "facts"

    def check(self, answers: Sequence[Reply], passages: Sequence[str]) -> Plan[list[Support]]:
        yield from ()
        inquiry = Inquiry(answers, passages)
        return inquiry.supports({claim: by_rules(signs) for claim, signs in inquiry.signs.items()})


def by_rules(signs: Signs) -> Finding:
    doubt = doubt_of_wording(signs.novelty) + doubt_of_clashes(signs)
    worst = max(signs.clashes, key=lambda clash: clash.trouble.doubt, default=None)
    if worst is None:
        return Finding(math.exp(-doubt), signs.nearest)
    line = signs.nearest if worst.line is None else worst.line
    return Finding(math.exp(-doubt), line, is_contradicted=worst.trouble.contradicts)


def doubt_of_clashes(signs: Signs) -> float:
    return math.fsum(clash.trouble.doubt for clash in signs.clashes)


def doubt_of_wording(novelty: Novelty) -> float:
    """Doubts add up, and a confidence is e to the minus their sum.

    The weights were fitted on half of RAGTruth, and then raised for a claim whose words are nearly all new.
    """
    return (
        0.15 * novelty.new_words * novelty.new_share
        + 1.0 * novelty.new_share**4
        + 0.05 * max(novelty.longest_run - 1, 0)
        + 0.12 * novelty.scattered_share
        + 4 * novelty.off_topic**2
    )
