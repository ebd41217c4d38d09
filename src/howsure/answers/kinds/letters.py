"""Options named by their letters."""

import re
from collections.abc import Collection

from howsure.answers.languages import Language, fold
from howsure.answers.offered import LETTERED
from howsure.answers.said import unmarked

_LETTER = re.compile(
    r"(?<![A-Za-zÀ-ÿ\d'°/.&-])[A-Z](?![A-Za-zÀ-ÿ\d'(+#&]|-\w|\.[A-Z])|(?<=\()[a-z](?=\))|(?<=[A-Z]/)[A-Z]\b"
)
_WORD = r"(?:(?i:option|choice|letter) )?"
_ONLY_LETTER = re.compile(rf"[\W_]*{_WORD}\(?([A-Za-z])[\s.):\]*_\"']*")
_ONLY_LETTERS = re.compile(r"[\W_]{0,4}[A-Za-z](?:[)*]{0,3}(?:, ?|,? (?:and|&) |、)[(*]{0,3}[A-Za-z]){1,25}[\W_]{0,4}")
_LONE_LETTER = re.compile(r"\b[A-Z]\b")
_OPENING_LETTER = re.compile(rf"[\s*_\"']*{_WORD}(?:[(\[]([A-Za-z])[)\]]|([A-Za-z])\)|([A-Z])[.:\n])")
_WORD_FOLLOWS = re.compile(r" ([a-zà-ÿ]+)")
_LONGEST_LETTER = 30
_OPENING = 2400


def only_letter(text: str) -> str | None:
    match = _ONLY_LETTER.fullmatch(text) if len(text) < _LONGEST_LETTER else None
    return match[1].upper() if match else None


def only_letters(text: str) -> set[str]:
    """Of a text such as "a, c and d"."""
    return set(_LONE_LETTER.findall(text.upper())) if _ONLY_LETTERS.fullmatch(text) else set()


def opening_letter(text: str) -> re.Match[str] | None:
    """As in "B) Nice". A reply that opens "A. ... B. ..." is going through a list."""
    match = _OPENING_LETTER.match(text)
    if not match or letter_of(match) != "A":
        return match
    later = LETTERED.finditer(unmarked(text[match.end() : _OPENING]))
    return None if any(other[1] in "Bb" and other[0][0] != "(" for other in later) else match


def letter_of(opening: re.Match[str]) -> str:
    return "".join(opening.groups("")).upper()


def in_latin_letters(text: str, language: Language) -> str:
    """Arabic and Russian letter their options in their own alphabets."""
    letters = language.tables["option_letters"]
    own = re.finditer(rf"(?<!\w)[{''.join(letters)}](?! ?\w)", fold(text[:_OPENING])) if letters else ()
    for letter in own:
        text = f"{text[: letter.start()]}{chr(ord('A') + int(letters[letter[0]]))}{text[letter.end() :]}"
    return text


def letters_in(clause: str, options: Collection[str], language: Language) -> list[re.Match[str]]:
    found = (letter for letter in _LETTER.finditer(clause) if letter[0].upper() in options)
    return [letter for letter in found if not _is_a_word(letter, language)]


def _is_a_word(letter: re.Match[str], language: Language) -> bool:
    """As the first word of "A dog barks" is, and the I of "I think"."""
    words, text = language.words, letter.string
    joints = words["and"] | words["or"]
    could_be = letter[0].lower() in words["function_words"] | joints
    if not could_be or not text[letter.end() : letter.end() + 2].strip()[:1].isalnum():
        return False
    following = _WORD_FOLLOWS.match(text, letter.end())
    if following and following[1] in words["copulas"] | words["breaks"] | joints:
        return False
    return letter[0] == "I" or not any(map(str.isalpha, text[: letter.start()]))


def first_run(found: list[re.Match[str]], language: Language) -> list[re.Match[str]]:
    """The first letter, and those that commas or "and" join to it. Nothing if "or" does."""
    run = found[:1]
    for letter in found[1:]:
        between = fold(letter.string[run[-1].end() : letter.start()]).strip(" ,()、،")
        if between in language.words["or"] or between == "/":
            return []
        if between and between not in language.words["and"] and letter[0] != run[-1][0]:
            break
        run.append(letter)
    return run
