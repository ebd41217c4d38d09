"""The rules, with an NLI network to weigh what they find."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from howsure.answers.replies import Reply
from howsure.grounding.base import Checker, Support
from howsure.grounding.excerpts import excerpt, parts_that_fit
from howsure.grounding.facts import by_rules, doubt_of_clashes, doubt_of_wording
from howsure.grounding.inquiry import Finding, Inquiry
from howsure.grounding.networks import token_counter
from howsure.grounding.signs import Signs
from howsure.grounding.sources import Sources
from howsure.grounding.statements import Assertion
from howsure.models.plans import Plan
from howsure.similarity.nli import CONTRADICTION, DEFAULT_NLI_MODEL, ENTAILMENT, load_nli

# In tokens. With the network's own marks, the two stay under 512.
_LONGEST_CLAIM, _LONGEST_PREMISE = 160, 345
_LEAST_CHANCE = 1e-6
_SURELY = 0.95
_REFUTED = 2.0
_MOST_SIMPLE_TERMS = 6


class Inference(NamedTuple):
    """The network's chances."""

    entailed: float
    contradicted: float


class NliChecker(Checker):
    """Reads each claim beside the few sentences that matter to it."""

    def __init__(self, model: str = DEFAULT_NLI_MODEL) -> None:
        self.name, self._model = f"nli:{model}", model

    def check(self, answers: Sequence[Reply], passages: Sequence[str]) -> Plan[list[Support]]:
        yield from ()
        inquiry = Inquiry(answers, passages)
        findings = {claim: by_rules(signs) for claim, signs in inquiry.signs.items()}
        unsettled = [claim for claim, signs in inquiry.signs.items() if _needs_reading(claim, signs, inquiry.sources)]
        premises = [excerpt(inquiry.lines_for(claim), inquiry.sources) for claim in unsettled]
        inferences = self.infer(premises, [claim.text for claim in unsettled])
        for claim, inference in zip(unsettled, inferences, strict=True):
            findings[claim] = _weighed(claim, inquiry.signs[claim], findings[claim], inference)
        return inquiry.supports(findings)

    def infer(self, premises: Sequence[str], claims: Sequence[str]) -> list[Inference]:
        """Where they are split, every part of a claim needs some part of its premise."""
        if not claims:
            return []
        size_of = token_counter(self._model)
        split = [
            (parts_that_fit(premise, size_of, _LONGEST_PREMISE), parts_that_fit(claim, size_of, _LONGEST_CLAIM))
            for premise, claim in zip(premises, claims, strict=True)
        ]
        pairs = [(premise, claim) for theirs, ours in split for claim in ours for premise in theirs]
        chances = load_nli(self._model, None).chances(pairs)
        found = (Inference(float(row[ENTAILMENT]), float(row[CONTRADICTION])) for row in chances)
        return [min(max(islice(found, len(theirs))) for _ in ours) for theirs, ours in split]


def _needs_reading(claim: Assertion, signs: Signs, sources: Sources) -> bool:
    """A phrase is no statement to a network, and a sentence that was copied needs none."""
    is_bare_phrase = claim.wording.is_phrase and not claim.wording.text.endswith(".") and (signs.is_bare or claim.key)
    if is_bare_phrase or not sources.lines:
        return False
    is_copied = signs.nearest is not None and sources.lines[signs.nearest].wording.text == claim.wording.text
    return not is_copied


def _weighed(claim: Assertion, signs: Signs, by_the_rules: Finding, inference: Inference) -> Finding:
    """An entailment lessens what the rules hold against a claim, and the lack of one adds to it.

    The weights were chosen on half of RAGTruth.
    """
    entailed, contradicted = max(inference.entailed, _LEAST_CHANCE), inference.contradicted
    surprise = -math.log(entailed)
    leaning_against = contradicted / (contradicted + entailed)
    doubt = doubt_of_wording(signs.novelty) * (0.15 + 0.1 * surprise + 0.8 * leaning_against)
    doubt += doubt_of_clashes(signs) * (1 - 0.4 * entailed) + 0.03 * surprise
    is_refuted = contradicted > _SURELY and _is_simple(claim, signs)
    if is_refuted:
        doubt += _REFUTED
    return Finding(math.exp(-doubt), by_the_rules.line, is_refuted or by_the_rules.is_contradicted)


def _is_simple(claim: Assertion, signs: Signs) -> bool:
    """Of a long claim, or one that draws on many sentences, a small network's "contradiction" is mostly wrong.

    So it is where no word is new: then the rules have read the figures and negations, and more surely.
    """
    has_few_terms = len(claim.wording.order) <= _MOST_SIMPLE_TERMS * claim.wording.terms_a_word
    return has_few_terms and signs.novelty.scattered_share == 0 and 0 < signs.novelty.new_share < 1
