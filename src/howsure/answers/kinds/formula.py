"""A formula, a point, an interval or a set of roots."""

import re

from howsure.answers.kinds.base import Answer, ExactKind
from howsure.answers.kinds.quantity import QUANTITY, only_value
from howsure.answers.said import DECORATION, Said, unmarked
from howsure.answers.values.formulas import FORMULA_IN_TEXT, formula_key, is_formula
from howsure.answers.values.records import Amount

_NUMBER = r"-?\d+(?:[./]\d+)?"
_NUMBERS = re.compile(rf"{_NUMBER}(?:(?:, |,? and |,? or |; ){_NUMBER}){{1,30}}|-?\d{{1,2}}(?:,-?\d{{1,2}}){{2,30}}")
_SOLVED = re.compile(r"(?<![\w(])[A-Za-z] ?= ?[-\d\\(]")
_PRODUCT = re.compile(r"-?\d+[a-z](?:\^\d)?")
_EQUATION = re.compile(r"[^=]*(?:\d[a-z]|[a-z] ?[-+^])[^=]*=[^=]*|.*=.*(?:,|or|and) [a-z] ?=.*")
_CLOSING_ASIDE = re.compile(r" \([^()]*[a-z]{3} [^()]*\)$")
_NAMES = "sqrt|sinh?|cosh?|tanh?|sec|csc|cot|arcsin|arccos|arctan|log|exp|and|inf|infinity"
_SHORT_WORDS = "is|of|to|in|at|by|be|so|So|as|we|it|It|an|a(?= [a-z]{3})"
_WORDS = re.compile(
    rf"(?<![\\\w])(?:(?!(?:{_NAMES})\b)[^\W\d_]{{3,}}|{_SHORT_WORDS})\b[:,]?|[^\x00-\u03ff\u2000-\u22ff]|: "
)
_JOINT_AT_EDGE = re.compile(r"^(?:and|or) | (?:and|or)$")
_LONGEST = 200
_END = 60


class FormulaKind(ExactKind):
    name = "formula"

    def read(self, said: Said) -> Answer | None:
        if said.cut_off and not said.statement:
            return None
        text = said.bare if _is_one(said.bare, said) else _calls_for_one(said) and _closing_formula(said)
        if not text:
            return None
        are_roots = said.asked.is_maths or re.search("[a-z(]", text)
        key = formula_key(text, ordered=said.asked.wants_order or not are_roots)
        if isinstance(key, float):
            # Then 25π and 78.54 can meet.
            return Answer(QUANTITY, text.rpartition("=")[2].strip(), (Amount(key),))
        return Answer(self, text, key)


def _is_one(text: str, said: Said) -> bool:
    """3/4, 12/31/1898, x = 5 km and 5 m/s look like formulas, and are values. In mathematics, 5m is a product."""
    if len(text) > _LONGEST or text.isdigit() or not (is_formula(text) or _NUMBERS.fullmatch(text)):
        return False
    result = text if "<" in text or ">" in text else text.rpartition("=")[2].strip()
    if only_value(result, said.language) is None or _EQUATION.fullmatch(text):
        return True
    return said.asked.is_maths and _PRODUCT.fullmatch(result) is not None


def _calls_for_one(said: Said) -> bool:
    """Whether a formula within the reply's words may be its answer."""
    asked, text = said.asked, said.text
    ends_solved = "=" in text and not said.statement and _SOLVED.search(text, max(len(text) - _END, 0))
    is_typeset = not asked.text and ("=" in text or "$" in text or "\\" in text)
    is_sequence = "," in text and asked.wants_order and len(asked.values) > 2
    is_wanted = asked.is_maths or ends_solved or is_typeset or is_sequence
    return bool(is_wanted) and not asked.wants_essay and not asked.wants_verdict


def _closing_formula(said: Said) -> str | None:
    """The mathematics that the reply stresses, or ends on."""
    stressed = [span.strip(DECORATION) for span in said.emphasised if not said.statement and not span.endswith(":")]
    if stressed and _is_one(stressed[-1], said):
        return stressed[-1]
    if stressed and only_value(stressed[-1], said.language):
        return None
    closing = (part for part in reversed(said.sentences) if any(map(str.isdigit, part)) or FORMULA_IN_TEXT.search(part))
    sentence = unmarked(said.statement or next(closing, ""))[-2 * _LONGEST :]
    pieces = _WORDS.split(_CLOSING_ASIDE.sub("", sentence.rstrip(DECORATION)))
    runs = [_JOINT_AT_EDGE.sub("", piece.strip(DECORATION)) for piece in pieces]
    last = next((run for run in reversed(runs) if any(map(str.isalnum, run)) and not run.isalpha()), "")
    return last if _is_complete(last) and last not in said.asked.text and _is_one(last, said) else None


def _is_complete(text: str) -> bool:
    is_balanced = text.count("(") + text.count("[") == text.count(")") + text.count("]")
    return is_balanced and "$" not in text and not text.endswith(tuple("+-*/=^"))


FORMULA = FormulaKind()
