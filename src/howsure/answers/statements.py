"""Find where a reply states its answer: after "Answer:" and its kin, or in a box."""

import re
from functools import cache

from howsure.answers.languages import EDGE, Language, fold, language_of
from howsure.answers.tokens import sentences

_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_BRACE = re.compile(r"(?<!\\)[{}]")
_NOTATION = re.compile(r"####(?= ?[-$]?\d[\d,./]*\s*(?:\\\))?$)|\n(?:ans ?=|(?P<short>a:))", re.MULTILINE)
_WORKING = re.compile(
    r"[\d)] ?(?:[-+*/×÷x^]|\\times|\\cdot|\\div|\\\*) ?[\\$(]{0,3}\d[^=\n]{0,80}=|= ?[\\$(-]{0,3}\d|\\frac"
)
_LIST = re.compile(r"(?:- +[^\s=][^\n=]{0,60}(?:\n|$)){2,}")
_FILLER = re.compile(r"(?:\w+ )?(?:simple|easy|obvious|clear|straightforward|complex|complicated|as follows|this)\W*")
_LONGEST_STATEMENT = 400
_SHORT_STATEMENT_WORDS = 6
_OPENING = 120


@cache
def _marker(language: Language, name: str) -> re.Pattern[str]:
    copula = rf"| ?{language.pattern('copulas')}{EDGE}[*_]{{0,2}}:?" if name == "answer_markers" else ""
    return re.compile(
        rf"{language.pattern(name)}(?: to (?:the|this|your) (?:question|problem))?(?: final\w?| correcta?)?[*_]{{0,2}}"
        rf"(?: ?[:=]{copula}|(?<=final answer)[*_]{{0,2}}\n|(?<=final answer\*\*)\n)"
    )


def _markers(folded: str, language: Language, name: str) -> list[re.Match[str]]:
    places = [place for word in language.words[name] if (place := folded.find(word)) >= 0]
    if not places:
        return []
    found = _marker(language, name).finditer(folded, min(places))
    return [
        marker for marker in found if language.is_unspaced or not folded[marker.start() - 1 : marker.start()].isalpha()
    ]


@cache
def _verdict_word(language: Language) -> re.Pattern[str]:
    yes, no, opener = map(language.pattern, ("yes", "no", "verdict_openers"))
    apology = language.pattern("apologies")
    return re.compile(
        rf"\W*(?:(?:i'm |i am )?{apology}[,!.]? |{opener} )??(?:(?P<no>{no})|{yes}){EDGE}"
        r"(?:\W*$| ?[,.!;:\n(。、،।—]| -| (?=it\b|the\b|i\b|you\b))"
    )


def said_outright(text: str, language: Language) -> bool | None:
    """Whether the text opens with yes or with no."""
    word = _verdict_word(language).match(fold(text[:_OPENING]).replace("**", ""))
    return not word["no"] if word else None


def is_working(text: str, language: Language) -> bool:
    """Whether the text works towards an answer, which then comes last, if at all."""
    if ("=" in text or "\\frac" in text) and _WORKING.search(text):
        return True
    if len(text) < _OPENING // 8:
        return False
    opening = fold(text[:_OPENING]).replace("**", "")
    plan = language.anywhere["plans"].search(opening.partition(". ")[0])
    is_plan = plan is not None and (plan.start() < 4 or not plan[0].startswith("to "))
    return is_plan or _marker(language, "reasoning_markers").match(opening) is not None


def after_named_reasoning(text: str, language: Language) -> str:
    """Of "Reasoning: ... Answer: ...", the second field."""
    if ":" not in text[:20] or not _marker(language, "reasoning_markers").match(fold(text[:20]).lstrip("*")):
        return text
    fields = [marker for marker in _markers(fold(text), language, "answer_markers") if marker[0].endswith(":")]
    return f"Answer: {text[fields[-1].end() :].removeprefix('**').strip()}" if fields else text


def stated_answer(
    text: str, language: Language | None = None, *, cut_off: bool = False, has_options: bool = False
) -> str | None:
    """The last answer that the text states in full. Expects `plain` text."""
    language, folded = language or language_of(text), fold(text)
    ends = [(marker.start(), marker.end()) for marker in _markers(folded, language, "answer_markers")]
    if "####" in folded or "\nans" in f"\n{folded}" or "a:" in folded:
        notations = (m for m in _NOTATION.finditer(f"\n{folded}") if not (has_options and m["short"]))
        ends += [(notation.start(), notation.end() - 1) for notation in notations]
    boxes = list(_BOX.finditer(text)) if "box" in text else []
    # A marker with nothing after it is the start of a run-on.
    start, end = max((span for span in ends if span[1] < len(text)), default=max(ends, default=(-1, -1)))
    if boxes and boxes[-1].start() >= start:
        return _in_boxes(text, boxes)
    return _statement_at(text, start, end, language, cut_off=cut_off) if ends else None


def stated_label(text: str, language: Language) -> str | None:
    """What follows the last "Verdict:", "Category:" or the like, or stands in double brackets."""
    if "[[" in text and (bracketed := re.findall(r"\[\[([^\[\]]{1,40})\]\]", text)):
        return str(bracketed[-1])
    markers = _markers(fold(text), language, "label_markers") if ":" in text else []
    rest = text[markers[-1].end() : markers[-1].end() + _LONGEST_STATEMENT] if markers else ""
    return "".join(sentences(rest.lstrip(" \n*_"), 1)) or None


def _statement_at(text: str, start: int, end: int, language: Language, *, cut_off: bool) -> str | None:
    rest = text[end : end + _LONGEST_STATEMENT].lstrip(" \n\t*_:`,、").removeprefix("\\[").removeprefix("$$")
    if items := _LIST.match(rest):
        return ", ".join(line[2:] for line in items[0].splitlines())
    statement, *others = sentences(rest) or [""]
    if (
        not statement
        or _FILLER.fullmatch(statement)
        or (cut_off and not others and not statement.endswith(("**", "**.")))
    ):
        return None
    # "Answer: Let x be the number of ..." opens the working, or a whole paragraph, and states nothing.
    is_heading = text[end - 1] == ":" and (start < 3 or is_working(" ".join(others), language))
    return None if is_heading and others and len(statement.split()) > _SHORT_STATEMENT_WORDS else statement


def _in_boxes(text: str, boxes: list[re.Match[str]]) -> str | None:
    """The last box, with any others on its line that "and" or "or" joins to it."""
    last = _boxed(text, boxes[-1].end())
    if last is None or len(boxes) < 2:
        return last
    previous = _boxed(text, boxes[-2].end())
    between = text[boxes[-2].end() + len(previous or "") : boxes[-1].start()]
    is_joined = (
        previous
        and previous != last
        and len(between) < 30
        and re.search(r"^[^\n.]*(?:\band\b|\bor\b|,)[^\n.]*$", between)
    )
    return f"{previous}, {last}" if is_joined and not re.search("[a-z]{5}", between) else last


def ends_inside_box(text: str) -> bool:
    """A sure sign that a recorded reply was cut off, though no finish reason says so."""
    start = text.rfind("\\boxed")
    return start >= 0 and (text.find("{", start) < 0 or _boxed(text, text.find("{", start) + 1) is None)


def _boxed(text: str, start: int) -> str | None:
    depth = 1
    for brace in _BRACE.finditer(text, start, start + _LONGEST_STATEMENT):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return text[start : brace.start()].strip()
    return None
