"""How far samples support statements, from 0 to 1."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from statistics import fmean

import numpy as np

from howsure.answers.facts import Conflict, Facts, conflict_between, read_facts
from howsure.answers.languages import Language, language_of
from howsure.answers.said import unmarked
from howsure.answers.terms import terms
from howsure.answers.tidying import is_pleasantry, without_markup
from howsure.answers.tokens import plain, sentences, tokens
from howsure.answers.values.latex import without_latex
from howsure.core.records import Floats
from howsure.similarity.nli import CONTRADICTION, ENTAILMENT, Nli

_UNSEEN = 0.25
_NAME_WEIGHT = 4
_PREMISE_SENTENCES = 2
_CONTRADICTIONS = (Conflict.VALUE, Conflict.DENIAL, Conflict.NAME)


def _words(text: str) -> set[str]:
    return {term.stem for sentence in sentences(plain(text)) for term in terms(sentence)} or set(tokens(text))


def word_support(statements: Sequence[str], samples: Sequence[str]) -> list[float]:
    """How often the samples repeat a statement's words and values, less the share of them that contradict it."""
    language = language_of(" ".join(statements))
    others = Counter({_facts(text, language): count for text, count in Counter(samples).items()})
    counts: Counter[str] = Counter()
    for facts, count in others.items():
        counts.update(dict.fromkeys({term.word for term in facts.terms}, count))
    return [_support(statement, language, others, counts) for statement in statements]


def _facts(text: str, language: Language) -> Facts:
    tidy = without_markup(text, is_maths=False, language=language)
    return read_facts(without_latex(unmarked(tidy)), language=language)


def _support(statement: str, language: Language, others: Counter[Facts], counts: Counter[str]) -> float:
    facts, size = _facts(statement, language), others.total()
    if is_pleasantry(facts.text, language):
        return 1.0
    # For each word or value: how many samples have it, and whether it is a name or a value.
    repeats = list({term.word: (counts[term.word], term.specific) for term in facts.terms}.values())
    for stated in facts.values:
        holding = (count for other, count in others.items() if other.has_value(stated))
        repeats.append((sum(holding), True))
    if not repeats:
        words = set(tokens(statement))
        repeats = [(sum(count for other, count in others.items() if words <= set(tokens(other.text))), False)]
    logs = [math.log((count + _UNSEEN) / (size + _UNSEEN)) for count, _ in repeats]
    specific = [is_specific for _, is_specific in repeats]
    usual = fmean(logs, [_NAME_WEIGHT if is_specific else 1 for is_specific in specific])
    # One invented name or number is enough to make a sentence false.
    repeated = math.exp((usual + min(compress(logs, specific), default=usual)) / 2)
    contradicting = sum(count for other, count in others.items() if conflict_between(facts, other) in _CONTRADICTIONS)
    return repeated * (1 - contradicting / (size + _UNSEEN))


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
