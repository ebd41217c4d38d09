"""Words and sentences, in any script."""

import re
import unicodedata

import regex

_ALONE = r"\p{Han}\p{Hiragana}\p{Katakana}"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_ALONE}]]"
# A minus is a sign only where it cannot be a hyphen or a subtraction: -5, but not 1914-18 or x-5.
_SIGN = rf"(?<!{_LETTER})(?<![)\]-])-"
_NUMBER = rf"(?:{_SIGN})?(?:[0-9]+(?:\.[0-9]+)*|(?<!{_LETTER})(?<!\.)\.[0-9]+)"
_TOKEN = regex.compile(rf"[{_ALONE}]|{_NUMBER}{_LETTER}*|{_LETTER}+", regex.VERSION1)

_TYPOGRAPHY = dict(zip("−–‘’“”⁄", "--''\"\"/", strict=True))
_JOINED_TO_DIGIT = re.compile("[0-9](?:([¼-¾⅐-⅞])|([⁻⁰¹²³⁴-⁹]))")

_ABBREVIATIONS = "Mr Mrs Ms Dr St Mt Jr Sr No vs Jan Feb Aug Sep Sept Oct Nov Dec Inc Prof Gen approx e.g i.e"
_SENTENCE_END = re.compile(
    r"[ \n。](?:(?<! )|(?:(?<=[.!?] )|(?<=[.!?][\"')*] ))(?<!\b[A-Z]\. )(?<!^\d\. )"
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


class _ChunkTokens(dict[str, list[str]]):
    """No token spans a space, and what lies between spaces repeats, so most text needs no matching."""

    def __missing__(self, chunk: str) -> list[str]:
        found = _TOKEN.findall(plain(chunk).casefold())
        if len(self) >= 50_000:
            self.clear()
        if len(chunk) <= 30:
            self[chunk] = found
        return found


_tokens_of = _ChunkTokens()


def tokens(text: str) -> list[str]:
    """Case-folded runs of letters and digits. Han and kana stand alone; a number keeps its sign and decimals."""
    return [token for chunk in text.split() for token in _tokens_of[chunk]]


def sentences(text: str) -> list[str]:
    """Sentences and lines, without the blank ones."""
    return [stripped for part in _SENTENCE_END.split(text) if (stripped := part.strip())]
