"""One spelling for each number, date, time and formula. Nothing is ever evaluated."""

import re
from fractions import Fraction

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: value for value, word in enumerate(_UNITS.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SCALE = rf"(?i: (?:{'|'.join(_SCALES)})\b)"

# Digit counts are bounded so that no reply can make arithmetic slow.
_DECIMAL = r"(?:\d{1,3}(?:,\d{3}){1,20}(?!\d)|\d{1,60})(?:\.\d{1,60})?|\.\d{1,60}"
_WORD = "|".join(NUMBER_WORDS)
_SPELLED = rf"(?i:\b(?:{_WORD})\b(?:[- ](?:(?<=hundred )and )?(?:{_WORD}|{'|'.join(_SCALES)})\b){{0,12}})"
NUMERAL = (
    r"\d{1,4}(?:[/.-]\d{1,4}){2,3}(?![\d/])"
    r"|\d{1,2}(?::\d\d){1,2}(?i: ?[ap]\.?m\b)?"
    rf"|(?:(?<![\w)\]-])-[$€£]?)?(?:\d{{1,9}} \d{{1,3}}/\d{{1,3}}(?![\d/])|(?<![\w.])(?:{_DECIMAL})|\d+)\d*"
    rf"(?:[eE][-+]?\d{{1,3}}(?!\d)|/\d{{1,60}}|\^-?\d+)?{_SCALE}?"
)
NUMBER = re.compile(rf"{NUMERAL}|{_SPELLED}")

_RATIONAL = re.compile(rf"(-?)(?:(\d{{1,9}}) )?((?:{_DECIMAL})(?:e[-+]?\d{{1,3}})?)(?:/(\d{{1,60}}))?")
_TEXT_COMMAND = re.compile(r"\\(?:text|textbf|mathrm|mathbf|mbox)\s?\{([^{}]*)\}")
_LATEX_NOISE = re.compile(r"\\(?:left|right|displaystyle)\b|\\[()\[\]!,;]|\\?\$|\^\{?\\circ\}?|\\(?=[% ])")
_FRACTION = re.compile(r"(\d?) ?\\frac ?(?:\{(-?\d+)\}|(\d)) ?(?:\{(\d+)\}|(\d))")
_FORMULA = re.compile(r"(?:\\[A-Za-z]+|[A-Za-z]{1,2}(?![A-Za-z])|sqrt|sin|cos|tan|log|[^\w\\]|[\d_π])+")
_OPERATOR = re.compile(r"[\\^+*/=<>√π]|\d[a-z]?\s?-|[(\[].*,")


def without_latex(text: str) -> str:
    """Drop what only typesets, and write fractions of whole numbers as 1/2."""
    if "\\" in text or "$" in text or "{,}" in text:
        text = text.replace("\\dfrac", "\\frac").replace("\\tfrac", "\\frac").replace("{,}", ",")
        text = _FRACTION.sub(_slashed, _LATEX_NOISE.sub("", _TEXT_COMMAND.sub(r" \1", text)))
    return text


def _slashed(match: re.Match[str]) -> str:
    whole, *parts = match.groups()
    gap = " " if whole or match[0].startswith(" ") else ""
    return f"{whole}{gap}{parts[0] or parts[1]}/{parts[2] or parts[3]}"


def canonical_number(text: str) -> str:
    """A match of `NUMBER` as a reduced rational; a date or time, without its leading zeros."""
    if text.isascii() and text.isdigit():
        return text.lstrip("0") or "0"
    text = re.sub("[$€£]", "", text.lower())
    if text[0].isalpha():
        return str(_from_words(re.split("[- ]", text)))
    if re.fullmatch(r"\d{1,3}(?:\.\d{3}){2,}", text):
        return text.replace(".", "")
    head, _, last = text.rpartition(" ")
    text, scale = (head, _SCALES[last]) if last in _SCALES else (text, 1)
    match = _RATIONAL.fullmatch(text)
    if not match or not int(match[4] or 1):
        return re.sub(r"(?<![\d:])0+(?=\d)| |\.(?=m)", "", text)
    value = int(match[2] or 0) + Fraction(match[3].replace(",", "")) / int(match[4] or 1)
    return str(value * scale * (-1 if match[1] else 1))


def _from_words(words: list[str]) -> int:
    total = group = 0
    for word in words:
        if word in _SCALES and word != "hundred":
            total, group = total + group * _SCALES[word], 0
        else:
            group = group * 100 if word == "hundred" else group + NUMBER_WORDS.get(word, 0)
    return total + group


def canonical_formula(text: str) -> str | None:
    """The text without its spaces, if it is mathematics and not words."""
    if _OPERATOR.search(text) and re.search(r"\w", text) and _FORMULA.fullmatch(text):
        text = re.sub(r"(\^|\\sqrt)(\w)", r"\1{\2}", "".join(text.split()))
        return text.replace("\\cdot", "*").replace("\\times", "*").replace("π", "\\pi")
    return None
