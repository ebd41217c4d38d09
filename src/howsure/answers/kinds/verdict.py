"""Yes or no, said outright or implied."""

import re

from howsure.answers.kinds.base import Answer, ExactKind
from howsure.answers.languages import fold
from howsure.answers.said import DECORATION, Said, unmarked
from howsure.answers.statements import said_outright, stated_label
from howsure.answers.terms import NEGATED, clauses, stems_of, terms

_SHORT_ANSWER = re.compile(
    r"(?:it|they|you|we|there|he|she|i)(?: sure| certainly)?"
    r"(?:'s|'re| is| are| was| were| do| does| did| can| ca| will| wo| may| has| have)"
    r"(?P<no>n't| ?not)?(?: indeed)?[.,!;:]"
)
_OPENING = 60
_RESTATED = 0.6


class VerdictKind(ExactKind):
    name = "verdict"

    def read(self, said: Said) -> Answer | None:
        verdict = _outright(said)
        if verdict is None and said.asked.wants_verdict and not said.asked.labels and not said.statement:
            verdict = _implied(said)
        return None if verdict is None else Answer(self, "yes" if verdict else "no", verdict)


def _outright(said: Said) -> bool | None:
    asked, language = said.asked, said.language
    verdict = said.opening_verdict
    if not asked.wants_verdict:
        # "Yes, it is Paris" answers "Can you name ...?" with Paris.
        return verdict if verdict is not None and (not asked.text or " " not in said.bare) else None
    if verdict is not None:
        return verdict
    conclusion = said.sentences[-1] if said.concludes else ""
    opener = language.next["conclusions"].match(fold(conclusion))
    last_clause = said.sentences[0].rpartition(", ")[2] if said.sentences else ""
    places = [
        stated_label(said.marked, language),
        *said.emphasised[:2],
        opener and conclusion[opener.end() :],
        last_clause,
    ]
    found = (said_outright(place, language) for place in places if place)
    return next((verdict for verdict in found if verdict is not None), None)


def _implied(said: Said) -> bool | None:
    """The question said again as a statement is a yes, or with a negation a no."""
    language = said.language
    if not said.sentences or (said.cut_off and (len(said.sentences) < 2 or said.is_working)):
        return None
    sentence = unmarked(said.sentences[-1 if said.concludes else 0])
    if short := _SHORT_ANSWER.match(fold(sentence)):
        return not short["no"]
    question = {term.stem: term.text for term in terms(said.asked.asking, language)}
    # "You can, as long as it has not shipped" denies only its condition.
    condition = language.anywhere["conditions"].search(fold(sentence), 1)
    parts = clauses(sentence[: condition.start()] if condition else sentence, language)
    main = max(parts[:2], key=lambda clause: sum(term.stem in question for term in clause), default=[])
    echoed = [term for term in main if term.stem in question]
    is_sorry = language.anywhere["apologies"].search(fold(sentence))
    if is_sorry and any(term.text.startswith(NEGATED) for clause in parts[:2] for term in clause):
        return False
    if opposed := [term for term in echoed if term.text != question[term.stem]]:
        return False if len(echoed) > 1 or len(main) <= 3 or main[0] in opposed else None
    opening = fold(said.text[:_OPENING]).lstrip("*¡")
    if (assent := language.next["assents"].match(opening)) and opening[assent.end() : assent.end() + 1] in DECORATION:
        return True
    if not echoed or any(term.is_negated or term.stem in stems_of("limiting_words", language) for term in main):
        return None
    # The last word of a question is mostly the one in question.
    stems = {term.stem for term in echoed}
    is_restated = len(stems) > _RESTATED * len(question) or next(reversed(question)) in stems
    return True if is_restated or language.next["permissions"].match(fold(sentence)) else None


VERDICT = VerdictKind()
