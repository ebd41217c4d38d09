"""Which language a text is in: by its script, then by its commonest words."""

import re
from functools import cache
from importlib.resources import files

import regex

from howsure.answers.languages.language import Language, fold, phrases_of

_SAMPLE = 240
_WORD = re.compile(r"[^\s,.;:!?¿¡*'\"()।؟،-]+")
_TELLING_LISTS = """
    common_words function_words negations yes no breaks apologies asks_open asks_closed asks_time asks_quantity
""".split()
# In words of evidence: a name such as "La La Land" must not change the language.
_HEAD_START = 1.5
_ONLY_ENGLISH = frozenset("the what which who when where how why does did with this that you many".split())
# A few letters of another script outweigh the Latin names and code among them.
_LATIN_WEIGHT = 0.3


@cache
def english() -> Language:
    return Language("en")


@cache
def all_languages() -> tuple[Language, ...]:
    codes = sorted(file.name[:-5] for file in files(__package__).iterdir() if file.name.endswith(".toml"))
    return (english(), *(Language(code, english()) for code in codes if code != "en"))


def language_of(text: str, expected: Language | None = None) -> Language:
    """`expected` is the question's. A language that has no file is read as English, or as a relative."""
    if not expected and (text.isdigit() or is_plainly_english(text)):
        return english()
    sample = text[:_SAMPLE]
    words = _common_words(sample)
    script = "Latin" if sample.isascii() else _main_script(sample)
    candidates = _written_in(script)
    if expected and expected not in candidates and script == "Latin":
        candidates = (expected, *candidates)
    favourite = expected or english()
    # A question is a whole sentence, and English has plainer signs than most.
    head_start = _HEAD_START if expected or (sample.isascii() and not text.endswith("?")) else _HEAD_START / 2
    letters = set() if sample.isascii() else set(fold(sample))

    def evidence(language: Language) -> float:
        hits = len(words & _telling_words(language)) + len(letters & language.words["letters"])
        return hits + (head_start if language is favourite else 0)

    return max(candidates, key=evidence)


def is_plainly_english(text: str) -> bool:
    """A quick check that spares most texts the full one."""
    found = _ONLY_ENGLISH.intersection(text[:_SAMPLE].lower().split())
    # Other languages quote English titles.
    return len(found) > (0 if text.isascii() else 2) and found != {"the"}


def _common_words(text: str) -> set[str]:
    return {fold(word) for at, word in enumerate(_WORD.findall(text)) if not (at and word.istitle())}


@cache
def _telling_words(language: Language) -> frozenset[str]:
    phrases = (phrase for name in _TELLING_LISTS for phrase in language.phrases(name))
    refusals = [] if language is english() else phrases_of(language.declines[0][0])
    return frozenset(word for phrase in [*phrases, *refusals] for word in re.sub("[*~]", "", phrase).split())


@cache
def _written_in(script: str) -> tuple[Language, ...]:
    """Those that write mainly in it come first."""
    users = [language for language in all_languages() if script in language.scripts]
    return tuple(sorted(users, key=lambda language: language.scripts.index(script)))


@cache
def _scripts() -> regex.Pattern[str]:
    names = sorted({script for language in all_languages() for script in language.scripts})
    return regex.compile("|".join(rf"(?P<{name}>\p{{{name}}}+)" for name in names))


def _main_script(text: str) -> str:
    sizes = {"Latin": 0.0}
    for run in _scripts().finditer(text):
        script = run.lastgroup or "Latin"
        sizes[script] = sizes.get(script, 0) + len(run[0]) * (_LATIN_WEIGHT if script == "Latin" else 1)
    return max(sizes, key=sizes.__getitem__)
