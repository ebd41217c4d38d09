"""The default similarity: compare what replies answer, not how they phrase it."""

from collections.abc import Hashable, Sequence
from itertools import pairwise as adjacent
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from howsure.answers.replies import Reply
from howsure.answers.structures import code_tokens, is_code, is_sql, json_leaves, sql_essence, unfenced
from howsure.answers.terms import NEGATED, Term, terms
from howsure.answers.tokens import sentences, tokens
from howsure.answers.units import units_of
from howsure.answers.values import without_latex
from howsure.core.records import Floats
from howsure.similarity.base import Similarity, pairwise
from howsure.similarity.lexical import exact_key, rouge_l

# The quality suite's mean AUROC is nearly flat in each of these.
_WORDING_SHARE = 0.1
_NAME_WEIGHT = 4.0
_ELABORATION_WEIGHT = 0.4
_CONTAINMENT_SHARE = 0.85
# Half a name is far less than half an answer, and one changed word makes another query.
_WORDS_POWER = 1.5
_STRUCTURE_POWER = 4
_RIVAL_CLAIMS = 0.6
_CONTRADICTION = 0.2
_UN = frozenset(("un", "in", "im"))


class _Gist(NamedTuple):
    """What a reply answers, as weighted parts."""

    weights: dict[Hashable, float]
    total: float
    is_structure: bool = False
    claims: frozenset[Hashable] = frozenset()
    """The names and numbers in the answer itself, and not in its elaboration."""
    affirmed: frozenset[str] = frozenset()
    denied: frozenset[str] = frozenset()
    units: frozenset[str] = frozenset()


class Compared(NamedTuple):
    scores: Floats
    in_doubt: NDArray[np.bool_]
    """For each pair, whether the rules only guessed from wording."""


class AnswerSimilarity(Similarity):
    """Agreement of final answers where replies have them, else of the words that they add to the question."""

    name = "answer"
    same_answer_at = 0.55

    def matrix(self, replies: Sequence[Reply]) -> Floats:
        return self.compare(replies).scores

    def compare(self, replies: Sequence[Reply]) -> Compared:
        if len(replies) == 1:
            return Compared(np.ones((1, 1)), np.zeros((1, 1), bool))
        gists = [_gist(reply) for reply in replies]
        answers = pairwise(gists, _agreement)
        is_prose = np.array([not (reply.answer or (reply.final and reply.final.is_value)) for reply in replies])
        in_doubt = np.logical_or.outer(is_prose, is_prose) & ~np.eye(len(replies), dtype=bool)
        for i, j in np.ndindex(answers.shape):
            a, b = replies[i].answer, replies[j].answer
            if i != j and a and b and a.kind is b.kind:
                answers[i, j], settled = a.kind.agreement(a, b)
                in_doubt[i, j] = not settled
        wording = rouge_l([tokens(reply.body) or [reply.body] for reply in replies])
        return Compared(answers + _WORDING_SHARE * (wording - answers), in_doubt)


def _gist(reply: Reply) -> _Gist:
    if parts := _structure(reply.text):
        return _Gist(dict.fromkeys(parts, 1.0), len(parts), is_structure=True)
    if reply.final and reply.final.is_value:
        units = units_of(reply.final.text, reply.body) if reply.final.text[-1].isdigit() else frozenset()
        return _Gist({reply.final.text: 1.0}, 1.0, units=units)
    return _in_words(reply)


def _structure(text: str) -> frozenset[Hashable] | None:
    if unfenced(text).lstrip().startswith(("{", "[")) and (leaves := json_leaves(text)):
        return leaves
    words = sql_essence(text) if is_sql(text) else code_tokens(text) if is_code(text) else []
    return frozenset(adjacent([*words, ""]))


def _in_words(reply: Reply) -> _Gist:
    """The terms that are not the question's own, unless there are no others."""
    asked = reply.asked
    new: dict[Hashable, float] = {}
    echoed: dict[Hashable, float] = {}
    opening: set[str] = set()
    for sentence in [reply.final.text] if reply.final else sentences(without_latex(reply.body)):
        found = [_against_question(term, asked.terms) if term[0][:2] in _UN else term for term in terms(sentence)]
        said = set() if new and not asked.labels else {text for text, _ in found}
        # One of the question's labels is an answer. All of them are the question again.
        picked = frozenset() if asked.labels <= said else asked.labels
        emphasis = _ELABORATION_WEIGHT if new else 1.0
        opening |= set() if new else said
        for text, specific in found:
            weights = echoed if text in asked.terms and text not in picked else new
            weights.setdefault(text, emphasis * (_NAME_WEIGHT if specific or text in picked else 1))
    weights = new or echoed or {exact_key(reply): 1.0}
    denied = {text.removeprefix(NEGATED) for text in opening - asked.terms if text.startswith(NEGATED)}
    claims = frozenset(part for part, weight in weights.items() if weight == _NAME_WEIGHT)
    return _Gist(
        weights, sum(weights.values()), False, claims, frozenset(opening - denied), frozenset(denied - opening)
    )


def _against_question(term: Term, asked: frozenset[str]) -> Term:
    """Asked whether it is safe, "unsafe" means "not safe"."""
    rest = term.text[2:]
    # The longer word may have lost a final e that the shorter one kept.
    opposites = asked & {rest, f"{rest}e"} if len(rest) > 2 else ()
    return Term(NEGATED + min(opposites), term.specific) if opposites else term


def _agreement(a: _Gist, b: _Gist) -> float:
    if a.weights.keys().isdisjoint(b.weights):
        return 0.0
    shared = [part for part in a.weights if part in b.weights]
    if a.is_structure:
        return (len(shared) / (a.total + b.total - len(shared))) ** _STRUCTURE_POWER
    # Mostly the better-covered reply counts, so that a short answer matches a longer one that holds it.
    less, more = sorted(sum([gist.weights[part] for part in shared]) / gist.total for gist in (a, b))
    overlap = float((less + _CONTAINMENT_SHARE * (more - less)) ** _WORDS_POWER)
    contradict = a.denied & b.affirmed or b.denied & a.affirmed or (a.units - b.units and b.units - a.units)
    each_has_its_own = a.claims.difference(b.weights) and b.claims.difference(a.weights)
    return overlap * (_CONTRADICTION if contradict else _RIVAL_CLAIMS if each_has_its_own else 1)
