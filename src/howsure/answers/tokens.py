"""Words and sentences, in any script."""

import re
import unicodedata

import regex

from howsure.core.lazy import Memo

_ALONE = r"\p{Han}\p{Hiragana}\p{Katakana}"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_ALONE}]]"
# A minus is a sign only where it cannot be a hyphen or a subtraction: -5, but not 1914-18 or x-5.
_SIGN = rf"(?<!{_LETTER})(?<![)\]-])-"
_NUMBER = rf"(?:{_SIGN})?(?:[0-9]+(?:\.[0-9]+)*|(?<!{_LETTER})(?<!\.)\.[0-9]+)"
_TOKEN = regex.compile(rf"[{_ALONE}]|{_NUMBER}{_LETTER}*|{_LETTER}+", regex.VERSION1)

# Without these, the tokens of ASCII text are simply what lies between its punctuation.
_SIGN_OR_POINT = re.compile("[.-][0-9]")
_LETTERS_AND_SPACES = bytes(code if chr(code).isalnum() else ord(" ") for code in range(256)).lower()
_TYPOGRAPHY = dict(zip("−–‘’“”⁄", "--''\"\"/", strict=True))
_JOINED_TO_DIGIT = re.compile("[0-9](?:([¼-¾⅐-⅞])|([⁻⁰¹²³⁴-⁹]))")

_ABBREVIATIONS = "Mr Mrs Ms Dr St Mt Jr Sr No vs Jan Feb Aug Sep Sept Oct Nov Dec Inc Prof Gen approx e.g i.e"
_SENTENCE_END = re.compile(
    r"[.!?\n。](?:(?<=[\n。])|[\"')*]? (?<!\b[A-Z]\. )(?<!^\d\. )"
    + "".join(rf"(?<!\b{re.escape(word)}\. )" for word in _ABBREVIATIONS.split())
    + r" *+(?![a-z]))",
    re.MULTILINE,
)


def plain(text: str) -> str:
    """One spelling for what only looks different: full-width forms, typographic quotes and minus signs."""
    if text.isascii():
        return text
    # NFKC alone would turn 1½ into 11/2 and 10² into 102.
    if not unicodedata.is_normalized("NFKC", text):
        text = _JOINED_TO_DIGIT.sub(lambda match: (" " if match[1] else "^").join(match[0]), text)
        text = unicodedata.normalize("NFKC", text)
    for typographic, typed in _TYPOGRAPHY.items():
        text = text.replace(typographic, typed)
    return text


# No token spans a space, and what lies between spaces repeats, so most text needs no matching.
_tokens_of: Memo[list[str]] = Memo(lambda chunk: _TOKEN.findall(chunk.casefold()))


def ascii_words(text: str) -> list[str]:
    """Its runs of letters and digits, in lower case."""
    return text.encode().translate(_LETTERS_AND_SPACES).decode().split()


def tokens(text: str) -> list[str]:
    """Case-folded runs of letters and digits. Han and kana stand alone; a number keeps its sign and decimals."""
    text = text if text.isascii() else plain(text)
    if text.isascii() and not _SIGN_OR_POINT.search(text):
        return ascii_words(text)
    return [token for chunk in text.split() for token in _tokens_of[chunk]]


def sentences(text: str, most: int | None = None) -> list[str]:
    """Sentences and lines, without the blank ones."""
    found: list[str] = []
    start = 0
    for end in _SENTENCE_END.finditer(text):
        if sentence := text[start : end.end()].removesuffix("。").strip():
            found.append(sentence)
            if len(found) == most:
                return found
        start = end.end()
    return [*found, last] if (last := text[start:].strip()) else found
