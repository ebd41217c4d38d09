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
_CLOSING_ASIDE = re.compile(r" \([^()]*[a-z]{3} [^()]*\)$")
_NAMES = "sqrt|sinh?|cosh?|tanh?|sec|csc|cot|arcsin|arccos|arctan|log|exp|and|inf|infinity"
_WORDS = re.compile(rf"(?<![\\\w])(?:(?!(?:{_NAMES})\b)[^\W\d_]{{3,}}|is|of|to|in|at|by|be|so|So|as|we|it|It|an|a(?= [a-z]{{3}}))\b[:,]?|[^\x00-\u03ff\u2000-\u22ff]|: ")
_JOINT_AT_EDGE = re.compile(r"^(?:and|or) | (?:and|or)$")


class FormulaKind(ExactKind):
    name = "formula"

    def read(self, said: Said) -> Answer | None:
        if said.cut_off and not said.statement:
            return None
        text = said.bare if _is_one(said.bare, said) else _closing_formula(said)
        if not text:
            return None
        key = formula_key(text, ordered=said.asked.wants_order or not (said.asked.is_maths or re.search("[a-z(]", text)))
        # Then 25π and 78.54 can meet.
        return Answer(QUANTITY, text.rpartition("=")[2].strip(), (Amount(key),)) if isinstance(key, float) else Answer(self, text, key)


def _is_one(text: str, said: Said) -> bool:
    if text.isalpha() or text.isdigit() or not (is_formula(text) or _NUMBERS.fullmatch(text)):
        return False
    # 3/4, 12/31/1898, x = 5 km and 5 m/s are values. In mathematics, 5m is a product.
    result = text.rpartition("=")[2].strip() if "=" in text and not re.search("[<>]", text) else text
    value = only_value(result, said.language)
    is_product = said.asked.is_maths and re.fullmatch(r"-?\d+[a-z](?:\^\d)?", result)
    return value is None or bool(is_product) or (text.count("=") == 1 and bool(re.search(r"\d[a-z]|[a-z] ?[-+^]|= ?\S+ (?:or|and) ", text))) or bool(re.search(r"=.*(?:,|or|and) [a-z] ?=", text))


def _closing_formula(said: Said) -> str | None:
    """The mathematics that the reply stresses or ends on, where a question or working calls for it."""
    asked, text = said.asked, said.text
    has_unknown = "=" in text and not said.statement and _SOLVED.search(text, max(len(text) - 60, 0))
    is_typeset = not asked.text and ("=" in text or "$" in text or "\\" in text)
    is_sequence = asked.wants_order and "," in text and len(asked.values) > 2
    if len(text) < 4 or not (asked.is_maths or has_unknown or is_typeset or is_sequence):
        return None
    if asked.wants_essay or asked.wants_verdict:
        return None
    if not said.statement:
        stressed = [span.strip(DECORATION) for span in said.emphasised if not span.endswith(":")]
        if stressed and (_is_one(stressed[-1], said) or only_value(stressed[-1], said.language)):
            return stressed[-1] if _is_one(stressed[-1], said) else None
    sentence = said.statement or next((part for part in reversed(said.sentences) if any(map(str.isdigit, part)) or FORMULA_IN_TEXT.search(part)), "")
    sentence = _CLOSING_ASIDE.sub("", unmarked(sentence)[-400:].rstrip(DECORATION))
    runs = [_JOINT_AT_EDGE.sub("", run.strip(DECORATION)) for run in _WORDS.split(sentence)]
    last = next((run for run in reversed(runs) if any(map(str.isalnum, run)) and not run.isalpha()), "")
    is_whole = last.count("(") + last.count("[") == last.count(")") + last.count("]") and not last.endswith(tuple("+-*/=^"))
    return last if last and is_whole and "$" not in last and _is_one(last, said) and last not in said.asked.text else None


FORMULA = FormulaKind()
