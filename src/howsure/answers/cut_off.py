"""Whether prose that was cut off had answered by then."""

from itertools import pairwise

from howsure.answers.asked import Asked
from howsure.answers.facts import Facts
from howsure.answers.languages import fold
from howsure.answers.said import Said
from howsure.answers.terms import VALUE, Term, terms

_FRAME_WORDS = 3
_RESTATED = 0.66


def had_answered(said: Said) -> bool:
    """Samples of unfinished working agree closely, and say nothing of the answer. So in doubt, it had not."""
    asked = said.asked
    if said.is_working or _goes_step_by_step(said.sentences) or _ends_inside_structure(said.text):
        return False
    if _is_small_talk(asked):
        return any(term.word not in asked.terms for term in said.facts.terms)
    if (asked.wants_several or asked.wants_order) and said.facts.lead >= len(said.facts.parts) - 1:
        return False
    finished = _finished_part(said.facts)
    has_new_value = any(stated.is_new for stated in said.facts.values)
    if not any(has_new_value if term.stem == VALUE else term.word not in asked.terms for term in finished):
        return False
    # An essay is all answer, from its first sentence.
    if not asked.text or (asked.wants_essay and not asked.is_problem):
        return True
    return _can_be_answered_at_once(asked) and _is_direct(finished, said)


def _is_small_talk(asked: Asked) -> bool:
    """Such as "Hi there". Any words answer it."""
    return 0 < len(asked.text.split()) < _FRAME_WORDS and not asked.values and not asked.language.is_unspaced


def _finished_part(facts: Facts) -> list[Term]:
    """Of the sentence that answers, what the cut cannot have changed."""
    parts = facts.parts[facts.lead] if facts.parts else []
    found = [term for clause in parts for term in clause]
    if facts.lead < len(facts.parts) - 1 or not parts or not terms(facts.text.rpartition(",")[2], facts.language):
        return found
    # In the last clause, a name or value counts once a plain word has followed it.
    last = parts[-1]
    closed = [at for at, (term, after) in enumerate(pairwise(last), 1) if _is_figure(term) and not _is_figure(after)]
    return found[: len(found) - len(last) + max(closed, default=0)]


def _is_figure(term: Term) -> bool:
    return term.is_name or term.stem == VALUE


def _can_be_answered_at_once(asked: Asked) -> bool:
    """A question may be. A task, or a problem with figures in it, is first worked through."""
    is_question = asked.asking.endswith(("?", "؟")) or asked.language.next["asks_open"].match(fold(asked.asking))
    sets_a_scene = asked.has_setting or asked.asking != asked.text.strip()
    is_calculation = (asked.wants_quantity or asked.wants_time) and sets_a_scene and asked.values
    return bool(is_question) and not is_calculation and not asked.is_problem


def _is_direct(finished: list[Term], said: Said) -> bool:
    """Whether the sentence answers this question, and not some smaller one on the way."""
    question = [term.word for term in terms(said.asked.asking, said.asked.language)]
    repeated = {term.word for term in finished}.intersection(question)
    opens_with_it = finished[0].word not in question and len(said.facts.parts[said.facts.lead][0]) <= _FRAME_WORDS
    # The first word of a question is mostly what it asks for: "Who directed ...", "What is the capital ...".
    restates = not repeated.isdisjoint(question[:1]) or len(repeated) >= _RESTATED * len(set(question))
    return opens_with_it or restates or bool(said.emphasised)


def _goes_step_by_step(sentences: list[str]) -> bool:
    """Sentences that open alike treat one thing after another, and the result comes after them."""
    openings = [sentence.split()[:_FRAME_WORDS] for sentence in sentences]
    return any(len(a) == _FRAME_WORDS and b == a[: max(len(b), 2)] for a, b in pairwise(openings))


def _ends_inside_structure(text: str) -> bool:
    return text.startswith(("{", "[", "<tool_call>", "def ", "SELECT ")) or text.count("```") % 2 == 1
