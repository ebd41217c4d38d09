"""Metrics of the samples' log-probabilities. Where those are missing they are undefined, never certain."""

from functools import cache, partial
from statistics import fmean

import numpy as np

from howsure.answers.replies import Reply
from howsure.core.maths import entropy, normalised
from howsure.core.records import Floats
from howsure.metrics import formulas
from howsure.metrics.evidence import Evidence
from howsure.metrics.formulas import surprise
from howsure.similarity import AnswerSimilarity
from howsure.similarity.judge import JudgeSimilarity

# A token's relevance is judged among this many on either side, so that the cost stays linear.
_SAR_CONTEXT = 32


def _totals(evidence: Evidence) -> Floats | None:
    return None if (each := evidence.token_logprobs) is None else np.array([tokens.sum() for tokens in each])


def npe(evidence: Evidence) -> float | None:
    return None if (totals := _totals(evidence)) is None else surprise(totals[evidence.answering].mean())


def lnpe(evidence: Evidence) -> float | None:
    return None if (means := evidence.mean_logprobs) is None else surprise(means[evidence.answering].mean())


def sequence_probability(evidence: Evidence) -> Floats | None:
    return None if (totals := _totals(evidence)) is None else np.exp(totals)


def sequence_surprise(evidence: Evidence) -> Floats | None:
    return None if (totals := _totals(evidence)) is None else surprise(totals)


def perplexity(evidence: Evidence) -> Floats | None:
    return None if (means := evidence.mean_logprobs) is None else np.exp(np.minimum(-means, 700))


def min_token_probability(evidence: Evidence) -> Floats | None:
    return None if (each := evidence.token_logprobs) is None else np.exp([tokens.min() for tokens in each])


def cocoa(evidence: Evidence) -> Floats | None:
    return None if (totals := _totals(evidence)) is None else surprise(totals) * (1 - evidence.agreement)


def cocoa_mean(evidence: Evidence) -> Floats | None:
    return None if (means := evidence.mean_logprobs) is None else surprise(means) * (1 - evidence.agreement)


def semantic_entropy(evidence: Evidence) -> float | None:
    return None if evidence.mean_logprobs is None else _weighted_entropy(evidence, evidence.classes)


def semantic_entropy_nli(evidence: Evidence) -> float | None:
    return None if evidence.mean_logprobs is None else _weighted_entropy(evidence, evidence.entailment_classes)


def _weighted_entropy(evidence: Evidence, classes: list[int]) -> float:
    """A failed sample has no log-probability, so it weighs as much as a usual one."""
    known = [sample.logprob for sample in evidence.samples]
    usual = fmean(logprob for logprob in known if logprob is not None)
    return entropy(evidence.class_masses(classes, normalised([usual if value is None else value for value in known])))


def sar(evidence: Evidence) -> float | None:
    firsts = [evidence.samples[first] for first in evidence.comparison.first_samples]
    if evidence.token_logprobs is None or not all(sample.tokens for sample in firsts):
        return None
    logprobs = [
        formulas.relevant_logprob(each, similarity_without_each(evidence, sample.tokens or ()))
        for each, sample in zip(evidence.token_logprobs, firsts, strict=True)
    ]
    places = evidence.answering
    return formulas.sar(np.array(logprobs)[places], evidence.comparison.matrix[np.ix_(places, places)])


def similarity_without_each(evidence: Evidence, tokens: tuple[str, ...]) -> Floats:
    """The similarity of a reply to itself less each token."""
    comparison = evidence.comparison
    similarities = np.ones(len(tokens))
    # The judge has given no verdict on these texts.
    similarity = AnswerSimilarity() if isinstance(comparison.similarity, JudgeSimilarity) else comparison.similarity
    read = cache(partial(Reply, asked=comparison.asked))
    for at, token in enumerate(tokens):
        if any(map(str.isalnum, token)):
            before, after = "".join(tokens[max(0, at - _SAR_CONTEXT) : at]), "".join(tokens[at + 1 :][:_SAR_CONTEXT])
            pair = [read(before + token + after), read(before + after)]
            is_lost = any(reply.non_answer for reply in pair)
            similarities[at] = 0 if is_lost else similarity.matrix(pair)[0, 1]
    return similarities
