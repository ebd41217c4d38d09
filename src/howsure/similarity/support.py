"""How far samples support statements, from 0 to 1."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from statistics import fmean

import numpy as np

from howsure.answers.terms import terms
from howsure.answers.tokens import plain, sentences, tokens
from howsure.core.records import Floats
from howsure.similarity.nli import CONTRADICTION, ENTAILMENT, Nli

_UNSEEN = 0.25
_NAME_WEIGHT = 4
_PREMISE_SENTENCES = 2


def _terms(text: str) -> dict[str, bool]:
    """Each with whether it is a name or a number."""
    found = {term.text: term.specific for sentence in sentences(plain(text)) for term in terms(sentence)}
    return found or dict.fromkeys(tokens(text) or [text], False)


def _words(text: str) -> set[str]:
    return set(_terms(text))


def word_support(statements: Sequence[str], samples: Sequence[str]) -> list[float]:
    """How often the samples repeat a statement's words, and above all its least repeated name or number."""
    counts = Counter(word for sample in samples for word in _words(sample))
    support = []
    for statement in map(_terms, statements):
        logs = [math.log((counts[word] + _UNSEEN) / (len(samples) + _UNSEEN)) for word in statement]
        usual = fmean(logs, [_NAME_WEIGHT if specific else 1 for specific in statement.values()])
        support.append(math.exp((usual + min(compress(logs, statement.values()), default=usual)) / 2))
    return support


def nli_support(nli: Nli, statements: Sequence[str], samples: Sequence[str]) -> Floats:
    """[statements, samples]. The premise is the part of the sample nearest in words, which no limit cuts off."""
    parts = [[(sentence, _words(sentence)) for sentence in sentences(sample)] for sample in samples]
    pairs = [(_premise(_words(statement), each), statement) for statement in statements for each in parts]
    chances = nli.chances(pairs).reshape(len(statements), len(samples), 3)
    return entailed_share(chances[..., ENTAILMENT], chances[..., CONTRADICTION])


def entailed_share(entailment: Floats, contradiction: Floats) -> Floats:
    """1 less SelfCheckGPT's score, which leaves the neutral class out."""
    share: Floats = entailment / np.maximum(entailment + contradiction, 1e-30)
    return share


def _premise(words: set[str], parts: list[tuple[str, set[str]]]) -> str:
    nearest = sorted(range(len(parts)), key=lambda at: -len(words & parts[at][1]))[:_PREMISE_SENTENCES]
    return " ".join(parts[at][0] for at in sorted(nearest))
