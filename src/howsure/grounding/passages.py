"""Read a passage as lines: its sentences or, where it is JSON, its fields."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from howsure.answers.languages import Language, language_of
from howsure.answers.terms import terms
from howsure.answers.tidying import without_markup
from howsure.grounding.records import Field, fields_in, holds_records, key_words, offsets_of, path_of
from howsure.grounding.wording import Wording, sentence_spans

_SHORT_PASSAGE = 10_000
_LONGEST_HEADING = 60
_LONGEST_SHORT_VALUE = 200
_SENTENCE_ENDS = (".", "!", "?", "。", "！", "？", "।", '"')
_STATES: dict[object, bool | None] = {"yes": True, "true": True, "no": False, "false": False, "none": False}


class Flag(NamedTuple):
    """A field that is true, false or null."""

    spellings: tuple[frozenset[str], ...]
    """The stems of its key, in several words and in one: "take out" and "takeout"."""
    state: bool | None


class Line(NamedTuple):
    start: int
    end: int
    wording: Wording
    topic: frozenset[str]
    """The stems of its heading, or of what its record is about."""
    heading: str = ""
    flag: Flag | None = None


class Passage(NamedTuple):
    language: Language
    lines: list[Line]


def read_passage(text: str, expected: Language | None) -> Passage:
    """Applications send the same passages again and again, so the latest are kept."""
    return (_read_short if len(text) <= _SHORT_PASSAGE else _read_long)(text, expected)


def _read(text: str, expected: Language | None) -> Passage:
    if not holds_records(text):
        language = language_of(text.strip(), expected)
        return Passage(language, list(_sentences(text, language)))
    fields = fields_in(text)
    longest = max((field.value for field in fields if isinstance(field.value, str)), key=len, default="")
    language = language_of(longest, expected)
    openings = Counter(word for key in {field.key for field in fields} for word in key_words(key)[:1])
    prefixes = {word for word, count in openings.items() if count > 1}
    return Passage(language, [line for field in fields for line in _lines_of(field, text, language, prefixes)])


_read_short = lru_cache(maxsize=128)(_read)
_read_long = lru_cache(maxsize=4)(_read)


def _wording(text: str, language: Language) -> Wording:
    return Wording(without_markup(text, is_maths=False, language=language).replace("**", ""), language)


def _sentences(text: str, language: Language) -> Iterator[Line]:
    heading, topic = "", frozenset[str]()
    for start, end in sentence_spans(text, language):
        wording = _wording(text[start:end], language)
        if wording.stems and _is_heading(text[start:end], wording):
            heading, topic = wording.text, wording.stems
        yield Line(start, end, wording, topic, heading)


def _is_heading(sentence: str, wording: Wording) -> bool:
    if sentence.startswith("#") or sentence.endswith((":", "：")):
        return True
    is_title = len(sentence) <= _LONGEST_HEADING and not sentence.endswith(_SENTENCE_ENDS)
    return is_title and not wording.figures and not sentence.startswith(("- ", "* ", "•"))


@lru_cache(maxsize=1024)
def _stems(text: str, language: Language) -> frozenset[str]:
    return frozenset(term.stem for term in terms(text, language))


def _lines_of(field: Field, text: str, language: Language, prefixes: set[str]) -> Iterator[Line]:
    keys = [" ".join(key_words(key)) for key in islice(path_of(field), 2)]
    name, label = " ".join(reversed(keys)), field.record.label
    topic = _stems(f"{label} {name}", language)
    value = field.value
    if isinstance(value, str) and len(value) > _LONGEST_SHORT_VALUE:
        offsets = offsets_of(text, field)
        for start, end in sentence_spans(value, language):
            yield Line(offsets[start], offsets[end], _wording(value[start:end], language), topic)
        return
    flag = _flag(field, language, prefixes)
    said = _said(field, text, flag)
    yield Line(field.key_start, field.end, _wording(f"{name}: {said}", language), topic, label, flag)


def _flag(field: Field, language: Language, prefixes: set[str]) -> Flag | None:
    value = field.value
    if isinstance(value, str) and value.lower() in _STATES:
        value = _STATES[value.lower()]
    if not (value is None or isinstance(value, bool)):
        return None
    words = key_words(field.key)
    # A word that opens several keys, as "has" may, tells none from another.
    if len(words) > 1 and words[0] in prefixes:
        words = words[1:]
    spellings = [_stems("".join(words), language)]
    # Without its "out", "take out" would be any "take".
    if _stems("".join(words[-1:]), language):
        spellings.append(_stems(" ".join(words), language))
    return Flag(tuple(spellings), value)


def _said(field: Field, text: str, flag: Flag | None) -> str:
    if flag:
        return {True: "yes", False: "no", None: "unknown"}[flag.state]
    if isinstance(field.value, str):
        return field.value
    # The key may end in the number's unit, as "warranty_months" does.
    return " ".join([text[field.start : field.end], *key_words(field.key)[-1:]])
