"""LaTeX, less what only typesets."""

import re

_TEXT_COMMAND = re.compile(r"\\(?:text|textbf|textit|mathrm|mathbf|mbox|operatorname)\s?\{([^{}]*)\}")
# Each pattern opens with a fixed character where it can, which `re` finds many times faster.
_GROUPING = re.compile(r"(?:\{(?<=\d.),\}|,(?<=\d.)\\! ?|\\(?<=\d.),)(?=\d{3}(?!\d))")
_NOISE = re.compile(r"\\(?:(?:left|right|displaystyle|[Bb]igg?)(?![a-z])|(?<!\\\\)[()\[\]!]|(?=[%$]))")
_SPACING = re.compile(r"\\(?<!\\\\)(?:[,;: ]|q?quad)")
# A dollar sign that opens a price has no partner, or the partner opens one too.
_INLINE = re.compile(
    r"\$\$|\$(?<!\\\$)(?! ?\d[\d,.]*(?:[kKmMB]|bn)?[,;.]?(?: [A-Za-z]{2}|\n))([^$\n]{1,300})(?<!\\)\$(?!\d)"
)
_FRACTION = re.compile(r"(\d?) ?\\frac ?(?:\{(-?\d+)\}|(\d)) ?(?:\{(\d+)\}|(\d))(?![\w^\\({]| ?[\\(^]| [a-z]\b)")
_DEGREES = re.compile(r"\^ ?\{?\\circ\}? ?")
_SIGNS = {"\\dfrac": "\\frac", "\\tfrac": "\\frac", "\\times": "×", "\\cdot": "*", "\\div": "÷", "\\approx": "≈"}


def without_latex(text: str) -> str:
    """Fractions of whole numbers become 1/2. Prices keep their dollar signs."""
    if text.count("$") > 1:
        text = _INLINE.sub(lambda match: match[1] or "", text)
    if "\\" not in text and "{,}" not in text:
        return text
    for command, sign in _SIGNS.items():
        text = text.replace(command, sign)
    text = _SPACING.sub(" ", _NOISE.sub("", _TEXT_COMMAND.sub(r" \1", _GROUPING.sub(",", text))))
    if "\\frac" in text:
        text = _FRACTION.sub(_slashed, text)
    return re.sub("  +", " ", _DEGREES.sub("°", text)).replace("° ", "°")


def _slashed(match: re.Match[str]) -> str:
    whole, *parts = match.groups()
    fraction = f"{parts[0] or parts[1]}/{parts[2] or parts[3]}"
    if not whole and match.string[match.start() - 1 : match.start()] in ("^", "/"):
        return f"({fraction})"
    return f"{whole} {fraction}" if whole or match[0].startswith(" ") else fraction
