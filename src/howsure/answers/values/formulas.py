"""One key for the spellings of a formula, a point, an interval or a set of roots."""

import re
from collections.abc import Hashable

from howsure.answers.values.expressions import FUNCTIONS, value_of

FORMULA_IN_TEXT = re.compile(r"\\[a-z(\[]|\$[^$\d]|[\w)] ?[=^<>≤≥] ?[-\w(]|[√π]|\(-?\d+, ?-?\d+\)")
"""A sign that a text holds mathematics."""

_SPELLINGS = {
    r"\\leq?(?![a-z])|\\leqslant|<=": "≤",
    r"\\geq?(?![a-z])|\\geqslant|>=": "≥",
    r"\\lt\b": "<",
    r"\\gt\b": ">",
    r"\+?(?:\\infty|∞|\binf(?:inity)?\b)": "∞",
    r"\\pm|\+/-": "±",
    r"\\cup|(?<=[)\]]) ?U ?(?=[(\[])|∪|;|,? (?:or|and) ": ",",
    r"\\in(?![a-z])|∈": "=",
    r"\\([{}])": r"\1",
    r"°": "",
}
_REWRITES = [(re.compile(pattern), spelling) for pattern, spelling in _SPELLINGS.items()]
_NAMES = "|".join([*FUNCTIONS, "pi", "or", "and", "infinity", "inf"])
_COMMAND_OR_NAME = re.compile(rf"\\(?:begin|end)\{{\w+\}}|\\[A-Za-z]+|(?:{_NAMES})(?![a-z]{{2}})")
_WORD = re.compile(
    r"[^\W\d_]{3}|[^\x00-\u03ff\u2000-\u22ff]|[A-Za-z]{2} [A-Za-z]{2}|[a-z]'[a-z]|\b(?:is|of|to|in|at|by|[Ss]o|we)\b"
)
_OPERATOR = re.compile(
    r"[\\^+*/=<>√π≤≥±∞×]|[\da-z)]\s?-\s?[\d(]|\d[a-z]?\s?-|[(\[{].*,|\w\(|\d[a-z]\b|\d ?: ?\d|sqrt|sin|cos|ln"
)
_OPENS_IN_WORDS = re.compile(r"[A-Z][a-z]{2}")
_UNKNOWN = re.compile(r"\\?[^\W\d]\w*(?:_\{\w+\})?'*(?:\([a-z, ]+\))?|\([a-z, ]+\)|dy/dx|\\frac\{d\w?\}\{d\w\}")
_OPERATION = re.compile(r"\\(?:int|lim|sum)|∫|d/d[a-z]")
_RELATION = re.compile("([<>≤≥])")
_MIRRORED = str.maketrans("<>≤≥", "><≥≤")
_DIGITS = 10
_LONGEST = 200
_DEEPEST = 4


def is_formula(text: str) -> bool:
    """Whether it is mathematics and not words."""
    if len(text) > _LONGEST or _OPENS_IN_WORDS.match(text) or not _OPERATOR.search(text):
        return False
    return not _WORD.search(_COMMAND_OR_NAME.sub("#", text)) and any(map(str.isalnum, text))


def formula_key(text: str, *, ordered: bool = False) -> Hashable:
    """A float for a plain real number. Several parts are a set, unless they are `ordered` or each has its own name."""
    for pattern, spelling in _REWRITES:
        text = pattern.sub(spelling, text)
    return _several(text.strip(), ordered=ordered, depth=0)


def _several(text: str, *, ordered: bool, depth: int) -> Hashable:
    parts = [_named(part) for part in _split(text)]
    names = [name for name, _ in parts]
    keys = [_one(signed, depth) for _, part in parts for signed in _both_signs(part)]
    if len(keys) == 1:
        return keys[0]
    if all(names) and len(set(names)) == len(keys):
        return ("(", *(key for _, key in sorted(zip(names, keys, strict=True))), ")")
    return ("", *keys, "") if ordered else frozenset(keys)


def _both_signs(text: str) -> list[str]:
    return [text.replace("±", "+"), text.replace("±", "-")] if "±" in text else [text]


def _split(text: str) -> list[str]:
    """At the commas that no bracket holds."""
    parts, depth, start = [], 0, 0
    for mark in re.finditer(r"[,()\[\]{}]", text):
        if mark[0] != ",":
            depth += 1 if mark[0] in "([{" else -1
        elif not depth:
            parts.append(text[start : mark.start()].strip())
            start = mark.end()
    return [*parts, text[start:].strip()]


def _named(text: str) -> tuple[str, str]:
    """Of x = 2 + 3 = 5, the name and the result. An equation stays whole."""
    left, *rest = (side.strip() for side in text.split("≈")[0].split("="))
    if rest and _UNKNOWN.fullmatch(left):
        return re.sub(r"_.*", "", left), rest[-1]
    if (
        len(rest) > 1
        or (rest and _OPERATION.search(left))
        or (rest and not re.search("[a-z]", _COMMAND_OR_NAME.sub("", left)))
    ):
        return "", rest[-1]
    return "", text.split("≈")[0].strip()


def _one(text: str, depth: int) -> Hashable:
    inner = _split(text[1:-1]) if text.startswith(("(", "[", "{")) and text[-1] in ")]}" and depth < _DEEPEST else []
    if len(inner) > 1 or (inner and text[0] == "{" and "±" in text):
        if text[0] == "{":
            return _several(text[1:-1], ordered=False, depth=depth + 1)
        if len(inner) > 2 and text[0] == "[":
            return _several(text[1:-1], ordered=True, depth=depth + 1)
        return (text[0], *(_one(part, depth + 1) for part in inner), text[-1])
    if _RELATION.search(text):
        return _inequality([part.strip() for part in _RELATION.split(text)])
    left, equals, right = text.partition("=")
    # In x^2 - 16 = (x + 4)(x - 4), the right side is the result.
    if equals and _expression(left) == _expression(right):
        return _expression(right)
    if equals:
        return ("=", frozenset({_expression(f"({left})-({right})"), _expression(f"({right})-({left})")}))
    return _expression(text)


def _inequality(parts: list[str]) -> Hashable:
    """As the interval that it describes, where it bounds one unknown."""
    if parts[1] in ">≥":
        parts = [part.translate(_MIRRORED) for part in reversed(parts)]
    if len(parts) == 3 and _UNKNOWN.fullmatch(parts[0]):
        parts = ["-∞", "<", *parts]
    elif len(parts) == 3 and _UNKNOWN.fullmatch(parts[2]):
        parts = [*parts, "<", "∞"]
    if len(parts) == 5 and _UNKNOWN.fullmatch(parts[2]):
        return ("(" if parts[1] == "<" else "[", *map(_expression, parts[::4]), ")" if parts[3] == "<" else "]")
    return tuple(map(_expression, parts))


def _expression(text: str) -> Hashable:
    value = value_of(re.sub(r"^(-?)(\d+) (\d+/\d+)$", r"\1(\2+\3)", text))
    # Past this size, floating point cannot tell neighbours apart.
    if value is None or abs(value.real) + abs(value.imag) > 10**_DIGITS:
        return re.sub(r"(\^|\\sqrt)(\w)", r"\1{\2}", "".join(text.split()))
    real, imaginary = (float(f"{part:.{_DIGITS + 2}g}") for part in (value.real, value.imag))
    if abs(imaginary) <= abs(real) * 10**-_DIGITS:
        return real
    return complex(round(real, _DIGITS - 2), round(imaginary, _DIGITS - 2))
