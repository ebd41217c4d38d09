"""Tell a reply that declines from one that answers."""

import re
from functools import cache
from itertools import islice

from howsure.answers.asked import Asked
from howsure.answers.languages import Language, english, fold
from howsure.answers.languages.language import any_of, phrases_of
from howsure.answers.statements import said_outright
from howsure.answers.terms import terms
from howsure.answers.tokens import ascii_words, sentences
from howsure.answers.values.scanning import values_in

_EDGE = 400
_OPENING_SENTENCES = 2
_MOST_SENTENCES_AFTER = 12
_MOST_TURNS = 3
_SHORT_REPLY = 40
_DECORATION = re.compile(r"&[lg]t;|[^\w/' ]")
_QUOTED = re.compile(r'(?<=\w )"[^"]{1,200}"')
_ASIDE = re.compile(r" \(| - |; ")
_TITLE = re.compile(r"(?:[A-Z][a-z']*+ ){3}")
_OF_ITSELF = re.compile(r"\b(?:I|[Mm]y|AI)\b")
_NO_OPINIONS = re.compile(r"\b(?:opinions|beliefs|feelings|emotions|preferences)\b")
# Of the question's terms: a sentence with this many declines the question itself, and is no general disclaimer.
_ECHOED = 2


class _Refusals:
    def __init__(self, language: Language) -> None:
        self._language = language
        self._rules = [[language.finder(phrases_of(entries)) for entries in rule] for rule in language.declines]
        self._spelled_out = language.tables["contractions"]
        self._contraction = re.compile(f"{any_of(self._spelled_out)}(?![a-z])")
        self._hints = _hints(language) if language is english() else None

    def spelled_out(self, text: str) -> str:
        text = fold(text).replace("**", "")
        return self._contraction.sub(lambda short: self._spelled_out[short[0]], text) if self._spelled_out else text

    def may_decline(self, text: str) -> bool:
        return self._hints is None or not self._hints.isdisjoint(ascii_words(text))

    def declines(self, sentence: str) -> bool:
        # Titles decline too: "I Don't Know How to Love Him".
        if not self.may_decline(sentence) or _TITLE.match(sentence):
            return False
        text = self.spelled_out(_QUOTED.sub("", sentence) if '"' in sentence else sentence)
        lists = self._language.anywhere
        if lists["inability"].search(text) and not lists["reasons"].search(text) and not any(map(str.isdigit, text)):
            return True
        return any(all(pattern.search(text) for pattern in rule) for rule in self._rules)


_refusals = cache(_Refusals)


def _hints(language: Language) -> frozenset[str]:
    """A word from every phrase that a refusal needs. Most answers hold none, and this check is many times cheaper."""
    hints = {"i", "not", "no", "cannot", "you", "my", "t", "dont", "cant", "ai"}
    for rule in language.declines:
        uncovered = [[ascii_words(phrase) for phrase in phrases_of(entries)] for entries in rule]
        uncovered = [[words for words in phrases if hints.isdisjoint(words)] for phrases in uncovered]
        hints |= {max(words, key=len) for words in min(uncovered, key=len)}
    return frozenset(hints)


def answering_part(text: str, asked: Asked, language: Language | None = None) -> str:
    """The reply less any opening disclaimer: nothing if it only declines. Expects `plain` text."""
    language = language or asked.language_of(text)
    refusals = _refusals(language)
    may_decline = refusals.may_decline(text if len(text) <= _EDGE else f"{text[: _EDGE // 2]} {text[-_EDGE // 4 :]}")
    if len(text) < _SHORT_REPLY and (may_decline or " " not in text) and _is_bare_refusal(text, language):
        return ""
    if text.endswith(("?", "؟")) and _only_asks_back(text, asked, language):
        return ""
    if not may_decline:
        return text
    opening = sentences(text[: 2 * _EDGE], _OPENING_SENTENCES)
    for at, sentence in enumerate(opening):
        if refusals.declines(sentence) and not _is_the_request_asked_for(sentence, asked, language):
            if at and _says_something(opening[0], asked, language):
                break
            return _beside_refusal(text[text.index(sentence) :], asked, language)
    last = text[max(text.rfind(". ", 0, -1), text.rfind("\n"), len(text) - _EDGE, 0) :].lstrip(". \n")
    concludes = len(opening) > 1 and language.next["conclusions"].match(fold(last))
    return (
        "" if concludes and (refusals.declines(last) or _is_bare_refusal(last[concludes.end() :], language)) else text
    )


def _is_the_request_asked_for(sentence: str, asked: Asked, language: Language) -> bool:
    """ "Could you send the invoice?" may be the email that was wanted. A model that asks back speaks of its task."""
    if not sentence.endswith("?") or not asked.wants_wording:
        return False
    return not any(language.anywhere[name].search(fold(sentence)) for name in ("asks_wording", "of_the_task"))


def _is_bare_refusal(text: str, language: Language) -> bool:
    bare = fold(text).strip(" .!")
    if not bare.isalpha():
        bare = _DECORATION.sub("", _refusals(language).spelled_out(bare)).strip()
    return bare in language.words["non_answers"]


def _only_asks_back(text: str, asked: Asked, language: Language) -> bool:
    """A plain question, met only with questions. One that quotes something may have asked for them."""
    is_plain = asked.text.endswith(("?", "？", "؟")) and not re.search('[:"：]', asked.text) and not asked.wants_essay
    # "Lima?" is a hesitant answer.
    opening = fold(text[:_SHORT_REPLY]).lstrip("¿")
    opens_asking = any(language.next[name].match(opening) for name in ("asks_open", "asks_closed"))
    is_question = opens_asking or (language.is_unspaced and language.anywhere["asks_open"].search(opening))
    return is_plain and bool(is_question) and all(part.endswith(("?", "؟")) for part in sentences(text[:_EDGE]))


def _says_something(sentence: str, asked: Asked, language: Language) -> bool:
    """Whether what comes before a refusal has answered already, and is no apology or run-up."""
    folded = fold(sentence)
    if said_outright(sentence, language) is not None or "**" in sentence:
        return True
    # "They only cover 2022" tells of the sources, and not of what was asked.
    if language.anywhere["apologies"].search(folded) or language.anywhere["advice"].search(folded):
        return False
    is_bare_name = not language.is_unspaced and 0 < len(terms(sentence, language)) == len(sentence.split()) < 3
    return is_bare_name or _has_news(sentence, asked, language)


def _beside_refusal(text: str, asked: Asked, language: Language) -> str:
    """The answer that goes with a disclaimer: "I am not sure, but I think it is Lima", or the other way round."""
    refusals = _refusals(language)
    parts = sentences(text[: _MOST_SENTENCES_AFTER * _EDGE], _MOST_SENTENCES_AFTER)
    first = parts[0]
    turn = language.anywhere["turns"].search(fold(first), 1) or _ASIDE.search(first)
    before = first[: turn.start()] if turn else ""
    if before and not refusals.declines(before) and _says_something(before, asked, language):
        return before
    is_general = sum(term.word in asked.terms for term in terms(first, language)) < _ECHOED
    for at, sentence in enumerate(parts):
        if at and refusals.declines(sentence):
            continue
        starts = _turns_in(sentence, language) if at else _turns_after_refusal(sentence, language)
        if at and (_NO_OPINIONS.search(first) or _ventures(sentence, asked, language, is_general=is_general)):
            starts.append(0)
        for start in starts:
            offered = sentence[start:].lstrip(" ,、،")
            if _is_an_answer(offered, language) and (is_general or _is_definite(offered, asked, language)):
                return "\n".join([offered, *parts[at + 1 :]])
    return ""


def _turns_in(sentence: str, language: Language) -> list[int]:
    """Where a later sentence goes on after opening with "however"."""
    turn = language.next["turns"].match(fold(sentence))
    if not turn:
        return []
    another = language.next["turns"].match(fold(sentence), turn.end() + 1)
    return [(another or turn).end()]


def _turns_after_refusal(sentence: str, language: Language) -> list[int]:
    turns = islice(language.anywhere["turns"].finditer(fold(sentence[:_EDGE])), _MOST_TURNS)
    return [turn.end() for turn in turns if _refusals(language).declines(sentence[: turn.end()])]


def _ventures(sentence: str, asked: Asked, language: Language, *, is_general: bool) -> bool:
    """After a general disclaimer, any new name may be the answer. After a refusal, it is only background."""
    if "**" in sentence or language.anywhere["guesses"].search(fold(sentence)):
        return True
    return is_general and not _OF_ITSELF.search(sentence) and _has_news(sentence, asked, language)


def _is_an_answer(text: str, language: Language) -> bool:
    if not text or _refusals(language).declines(text) or text.endswith(("?", "؟")):
        return False
    advice = language.anywhere["advice"].search(fold(text))
    # Advice may follow an answer.
    return not advice or any(map(str.isdigit, text[: advice.start()])) or "**" in text[: advice.start()]


def _is_definite(text: str, asked: Asked, language: Language) -> bool:
    """Whether it gives what was asked for, where that is a figure."""
    return not (asked.wants_quantity or asked.wants_time) or bool(values_in(text.replace("**", ""), language))


def _has_news(sentence: str, asked: Asked, language: Language) -> bool:
    """A name or number that the question does not have."""
    new = (term for term in terms(sentence, language) if term.word not in asked.terms)
    return any(term.is_name or term.stem[0].isdigit() for term in new)
