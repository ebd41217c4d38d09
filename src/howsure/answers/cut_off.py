"""Whether prose that was cut off had answered by then."""

from itertools import pairwise

from howsure.answers.said import Said
from howsure.answers.terms import terms

_FRAME_WORDS = 3
# Of the question's terms: with fewer, a sentence answers some smaller question on the way.
_RESTATED = 0.66


def had_answered(said: Said) -> bool:
    """Samples of unfinished working agree closely, and say nothing of the answer. So in doubt, it had not."""
    asked, facts = said.asked, said.facts
    if said.is_working or asked.is_problem or _goes_step_by_step(said.sentences) or _ends_inside_structure(said.text):
        return False
    parts = facts.parts[facts.lead] if facts.parts else []
    is_finished = facts.lead < len(facts.parts) - 1
    # The last clause may have stopped inside a name or a number.
    finished = [term for clause in (parts if is_finished else parts[:-1]) for term in clause]
    if not any(term.word not in asked.terms for term in finished):
        return False
    if not asked.text or asked.wants_essay:
        return True
    if not asked.asking.endswith(("?", "؟")) and not asked.language.next["asks_open"].match(asked.asking.lower()):
        return False
    if (
        (asked.has_setting or asked.asking != asked.text.strip())
        and asked.values
        and (asked.wants_quantity or asked.wants_time)
    ):
        return False
    question = [term.word for term in terms(asked.asking, asked.language)]
    repeated = {term.word for term in finished}.intersection(question)
    opens_with_it = finished[0].word not in question and len(parts[0]) <= _FRAME_WORDS
    return opens_with_it or len(repeated) >= _RESTATED * len(set(question)) or bool(said.emphasised)


def _goes_step_by_step(sentences: list[str]) -> bool:
    """Sentences that open alike treat one thing after another, and the result comes after them."""
    openings = [sentence.split()[:_FRAME_WORDS] for sentence in sentences]
    return any(len(a) == _FRAME_WORDS and b == a[: max(len(b), 2)] for a, b in pairwise(openings))


def _ends_inside_structure(text: str) -> bool:
    return text.startswith(("{", "[", "<tool_call>", "def ", "SELECT ")) or text.count("```") % 2 == 1
