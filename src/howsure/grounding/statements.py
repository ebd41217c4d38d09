"""Split an answer into statements, and tell those that claim something from those that do not."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from howsure.answers.asked import Asked
from howsure.answers.languages import EDGE, Language, fold, language_of
from howsure.answers.refusals import answering_part
from howsure.answers.replies import Reply
from howsure.answers.syntax.field_rules import is_commentary
from howsure.answers.syntax.json_text import is_json, valid_json, written_json
from howsure.answers.syntax.tool_calls import calls_in_json
from howsure.answers.terms import stems_of
from howsure.answers.tidying import without_markup
from howsure.grounding.own_answers import is_own_answer, is_plainly_prose
from howsure.grounding.records import Field, fields_in, key_words
from howsure.grounding.wording import Wording, empty_words, sentence_spans

_LIST_MARK = re.compile(r"(?:[-*•+·#>]+|\d{1,2}[.)、](?!\d))\s*(?![\d.])|(?:[-*•+·]|\d{1,2}[.)])\s+")
_INDENTED_LINE = re.compile(r" *\n+[ \t]+\S")
_LETTERED = re.compile(r"\(?[a-z][.)](?: +|$)")
_HEADING = re.compile(r"#{1,6} .*|\*\*[^*]{1,60}\*\*")
_ASKS_NOTHING = Asked()
_wording = lru_cache(maxsize=256)(Wording)
_MOST_COURTEOUS_WORDS = 5


class Assertion(NamedTuple):
    """What a statement claims. Answers that share one have it checked once."""

    wording: Wording
    is_lead: bool = False
    """It is its answer's first."""
    key: str = ""
    """In a JSON answer, the words of the value's key."""

    @property
    def text(self) -> str:
        """For a model to read."""
        return f"{self.key}: {self.wording.text}" if self.key else self.wording.text


class Statement(NamedTuple):
    text: str
    start: int
    end: int
    assertion: Assertion | None = None
    """None where it claims nothing."""


def statements_of(reply: Reply, expected: Language) -> list[Statement]:
    """Every sentence, or every value of an answer in JSON. `expected` is the language of the passages."""
    language = language_of(reply.text, expected)
    is_prose = is_plainly_prose(reply)
    if not is_prose and reply.answer.kind.name == "json":
        return _values(reply, language)
    found = [Statement(reply.text[start:end], start, end) for start, end in sentence_spans(reply.text, language)]
    if not is_prose and (is_own_answer(reply) or _is_yes_or_no(reply)):
        return found
    reader = _Reader(reply, language)
    return [each._replace(assertion=reader.assertion(each)) for each in found]


def _is_yes_or_no(reply: Reply) -> bool:
    return reply.answer.kind.name == "verdict" and not _tidied(reply.text, reply.said.language)


class _Reader:
    """Reads the sentences of one answer, in their order."""

    def __init__(self, reply: Reply, language: Language) -> None:
        self._answer, self._language = reply.text, language
        self._wants_essay = reply.asked.wants_essay
        self._has_declined = self._has_claimed = False

    def assertion(self, statement: Statement) -> Assertion | None:
        wording = self.claim_in(statement.text)
        if wording is None or self._introduces(statement, wording):
            return None
        is_lead = not self._has_claimed and not _LIST_MARK.match(statement.text.replace("**", ""))
        self._has_claimed = True
        return Assertion(wording, is_lead)

    def _introduces(self, statement: Statement, wording: Wording) -> bool:
        """A heading, or a line such as "Here is a summary:"."""
        if statement.end == len(self._answer):
            return False
        if wording.text.endswith(":"):
            is_announcement = self._language.anywhere["introductions"].search(fold(wording.text)) is not None
            return is_announcement or wording.is_phrase or not wording.figures
        if wording.figures:
            return False
        is_outermost = statement.start == 0 or self._answer[statement.start - 1] == "\n"
        if wording.is_phrase and is_outermost and _INDENTED_LINE.match(self._answer, statement.end):
            return True
        # An answer may open with its result in bold.
        is_result = statement.start == 0 and statement.text.startswith("**") and not self._wants_essay
        return _HEADING.fullmatch(statement.text) is not None and not is_result

    def claim_in(self, sentence: str) -> Wording | None:
        language = self._language
        text = _tidied(sentence, language)
        if not text or text.endswith(("?", "؟")):
            return None
        answering = _beside_what_is_missing(answering_part(text, _ASKS_NOTHING, language), language)
        if not answering:
            self._has_declined = True
            return None
        wording = _wording(answering, language)
        return wording if _has_digits(wording) or self._has_substance(wording) else None

    def _has_substance(self, wording: Wording) -> bool:
        language, text = self._language, fold(wording.text)
        is_courteous = language.anywhere["offers"].search(text) or language.anywhere["courtesies"].search(text)
        particular = wording.stems - empty_words(language) - stems_of("general_words", language)
        if is_courteous and len(particular) <= _MOST_COURTEOUS_WORDS * wording.terms_a_word:
            return False
        if self._has_declined and language.anywhere["advice"].search(text) and not wording.names:
            return False
        return bool(wording.figures or wording.names or wording.stems - stems_of("framing_words", language))


def _has_digits(wording: Wording) -> bool:
    return any(character.isdigit() for figure in wording.figures for character in figure.text)


def _tidied(sentence: str, language: Language) -> str:
    """Without markup, references to the passages, and any "Sure," or "Yes," that opens it."""
    if mark := _LIST_MARK.match(sentence.replace("**", "")) or _LETTERED.match(sentence):
        sentence = sentence.replace("**", "")[mark.end() :]
    text = without_markup(sentence, is_maths=False, language=language).replace("**", "")
    for reference in reversed(list(_reference(language).finditer(fold(text)))):
        text = text[: reference.start(1)] + text[reference.end() :]
    opening = _opening(language).match(fold(text))
    return text[opening.end() :].strip() if opening else text


@cache
def _reference(language: Language) -> re.Pattern[str]:
    """As in "passages 1 and 3"."""
    number = r"\d{1,2}(?![\d.,]\d|\d)"
    return re.compile(
        rf"{EDGE}{language.pattern('numbered_parts')}( ?{number}(?:(?:,|,? {language.pattern('and')}) {number})*)"
    )


@cache
def _opening(language: Language) -> re.Pattern[str]:
    names = ("greetings", "yes", "no", "assents", "apologies", "answer_markers")
    words = "|".join(map(language.pattern, names))
    return re.compile(rf"(?:¡?(?:{words}){EDGE} ?(?:[,.!:;。、،।—]+(?!\d)|- |$) *)+")


def _beside_what_is_missing(text: str, language: Language) -> str:
    """Of "The price is not stated, but it is usually $900", the second half."""
    folded = fold(text)
    missing = language.anywhere["not_stated"].search(folded)
    if not missing:
        return text
    turn = language.anywhere["turns"].search(folded, missing.end())
    return text[turn.end() :].lstrip(" ,") if turn else ""


def _values(reply: Reply, language: Language) -> list[Statement]:
    text = reply.text
    documents = [found for found in written_json(text) if is_json(text[found.start : found.end])]
    if not documents and is_json(text):
        documents = list(filter(None, [valid_json(text)]))
    values = [found.value for found in documents]
    if not documents or calls_in_json(values[0] if len(values) == 1 else values):
        return [Statement(text, 0, len(text))]
    fields = (field for found in documents for field in fields_in(text, found.start, found.end))
    return [_value(field, reply, language) for field in fields]


def _value(field: Field, reply: Reply, language: Language) -> Statement:
    start, end = (field.start + 1, field.end - 1) if isinstance(field.value, str) else (field.start, field.end)
    text, key = reply.text[start:end], " ".join(key_words(field.key))
    if not _is_extracted(field, language):
        return Statement(text, start, end)
    said = field.value if isinstance(field.value, str) else text
    wording = _Reader(reply, language).claim_in(said)
    return Statement(text, start, end, Assertion(wording, key=key) if wording else None)


def _is_extracted(field: Field, language: Language) -> bool:
    """A yes or no, a label, a rating and a remark are the model's own."""
    if field.value is None or isinstance(field.value, bool) or is_commentary((field.key,), field.value):
        return False
    judgements = language.words["label_markers"] | language.words["rating_markers"]
    return judgements.isdisjoint(key_words(field.key)[-1:])
