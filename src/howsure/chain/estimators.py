"""The four estimators of Uncertainty Profiles, with its alternative distances."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from howsure.answers.tokens import tokens
from howsure.core.maths import cosines, each_its_own, entropy_of, rounded
from howsure.core.records import Floats
from howsure.similarity.lexical import rouge_l

SOURCE_NAMES = {"su": "SU (surface form)", "au": "AU (ambiguity)", "eu": "EU (knowledge)", "ou": "OU (slips)"}
SOURCES = tuple(SOURCE_NAMES)

_ORDER = 5


def surface(question: str, paraphrases: Sequence[str]) -> dict[str, float]:
    """SU: how far the paraphrases are from the question."""
    original, others = tokens(question), [tokens(text) for text in paraphrases]
    return {
        "su": float(1 - rouge_l([original, *others])[0, 1:].mean()),
        "su_rouge5": float(1 - np.mean([_rouge_5(original, other) for other in others])),
        "su_bleu5": float(1 - np.mean([_bleu_5(original, other) for other in others])),
    }


def aleatoric(paraphrases: Floats, clarifications: Floats) -> dict[str, float]:
    """AU: how far each clarification's embedding is from its paraphrase's."""
    alike = cosines(paraphrases[:, None], clarifications[:, None])
    difference = paraphrases - clarifications
    return {
        # Rounded, or equal texts would differ in the last digit, which ranks would then follow.
        "au": float(rounded(1 - alike).clip(0, 2).mean()),
        "au_l1": float(np.abs(difference).sum(axis=1).mean()),
        "au_l2": float(np.linalg.norm(difference, axis=1).mean()),
    }


def epistemic(checked: Sequence[Hashable | None]) -> float:
    """EU: the entropy of the checked answers."""
    return entropy_of(each_its_own(checked))


def operational(first: Sequence[Hashable | None], checked: Sequence[Hashable | None]) -> float:
    """OU: the Jensen-Shannon divergence of the first and the checked answers, where both could be read."""
    pairs = [pair for pair in zip(first, checked, strict=True) if None not in pair]
    before, after = [answer for answer, _ in pairs], [answer for _, answer in pairs]
    return max(0.0, round(entropy_of(before + after) - (entropy_of(before) + entropy_of(after)) / 2, 12))


def scaled(source: str, value: float | None) -> float | None:
    """From 0 to 1."""
    if value is None or source in ("su", "ou"):
        return value
    return value / 2 if source == "au" else 1 - 2**-value


def _matches(reference: Sequence[str], text: Sequence[str], order: int) -> tuple[int, int, int]:
    """Clipped n-gram matches, and how many n-grams each side has."""
    a, b = (Counter(zip(*(words[n:] for n in range(order)), strict=False)) for words in (reference, text))
    return (a & b).total(), a.total(), b.total()


def _rouge_5(reference: Sequence[str], text: Sequence[str]) -> float:
    matches, *counts = _matches(reference, text, _ORDER)
    return 1.0 if text and reference == text else 2 * matches / max(sum(counts), 1)


def _bleu_5(reference: Sequence[str], text: Sequence[str]) -> float:
    """With exponential smoothing, over the orders that the text is long enough for."""
    if set(reference).isdisjoint(text):
        return 0.0
    logs, misses = [], 0
    for order in range(1, min(_ORDER, len(text)) + 1):
        matches, _, count = _matches(reference, text, order)
        misses += not matches
        logs.append(math.log((matches or 0.5**misses) / count))
    return math.exp(sum(logs) / len(logs) + min(0, 1 - len(reference) / len(text)))
