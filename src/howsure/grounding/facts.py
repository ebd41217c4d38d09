"""The default checker, which needs no model."""

from collections.abc import Sequence

from howsure.answers.replies import Reply
from howsure.answers.tokens import sentences, tokens
from howsure.grounding.base import SUPPORTED_AT, Checker, Claim, Support
from howsure.models.plans import Plan


class FactChecker(Checker):
    name = "facts"

    def check(self, answers: Sequence[Reply], passages: Sequence[str]) -> Plan[list[Support]]:
        yield from ()
        known = {word for passage in passages for word in tokens(passage)}
        return [_support(answer.text, known) for answer in answers]


def _support(answer: str, known: set[str]) -> Support:
    claims, end = [], 0
    for sentence in sentences(answer):
        start = answer.index(sentence, end)
        end = start + len(sentence)
        words = tokens(sentence)
        share = sum(word in known for word in words) / max(len(words), 1)
        claims.append(Claim(sentence, start, end, "supported" if share >= SUPPORTED_AT else "unsupported", share))
    return Support(min((claim.confidence for claim in claims), default=None), claims)
