"""Find where a reply states its answer: after "Answer:" and its kin, or in a box."""

import re

from howsure.answers.tokens import sentences

_MARKER = re.compile(
    r"(?i:\banswer(?: to (?:the|this|your) (?:question|problem))?[*_]{0,2}"
    r"(?: ?[:=]| (?:is|would be|should be|must be)\b[*_]{0,2}:?))"
    r"|^#{1,4} ?(?i:final answer)$|####(?= ?[-$]?\d[\d,./]*\s*$)|^ans ?=|^(?P<short>A:)|答案[是为:]+",
    re.MULTILINE,
)
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_WORKING = re.compile(
    r"[\d)] ?(?:[-+*/×÷x^]|\\times|\\cdot|\\div|\\\*) ?[\\$(]{0,3}\d[^=\n]{0,80}=|= ?[\\$(-]{0,3}\d|\\frac"
)
_PLAN = re.compile(
    r"\bstep[ -](?:1|by[ -]step)\b|\b(?:let's|let us|we need to|we first) \w"
    r"|^to (?:solve|find|calculate|determine|compute)\b"
)
_LIST = re.compile(r"(?:(?:[-•]|\d+[.)]) +[^\s=][^\n=]{0,60}(?:\n|$)){2,}")
_FILLER = re.compile(r"(?:\w+ )?(?:simple|easy|obvious|clear|straightforward|complex|complicated|as follows|this)\W*")
_LONGEST_STATEMENT = 400
_SHORT_STATEMENT_WORDS = 6


def is_working(text: str) -> bool:
    """Whether the text works towards an answer, which then comes last, if at all."""
    if ("=" in text or "\\frac" in text) and _WORKING.search(text):
        return True
    opening = "".join(sentences(text[:_LONGEST_STATEMENT], 1)).lower()
    return any(map(opening.__contains__, ("step", "let", "we ", "to "))) and _PLAN.search(opening) is not None


def stated_answer(text: str, *, cut_off: bool = False, has_options: bool = False) -> str | None:
    """The last answer that the text states in full. Expects `plain` text."""
    # Every marker holds one of these, which are far quicker to look for.
    if not any(map(text.lower().__contains__, ("ans", "####", "a:", "答案", "box"))):
        return None
    markers = [m for m in _MARKER.finditer(text) if not (has_options and m["short"])]
    boxes = list(_BOX.finditer(text))
    if boxes and not (markers and markers[-1].start() > boxes[-1].start()):
        return _boxed(text[boxes[-1].end() :])
    if not markers:
        return None
    rest = text[markers[-1].end() :].lstrip(" \n\t*_:`").removeprefix("\\[").removeprefix("$$")
    if items := _LIST.match(rest[:_LONGEST_STATEMENT]):
        return ", ".join(line.split(maxsplit=1)[1] for line in items[0].splitlines())
    statement, *others = sentences(rest[:_LONGEST_STATEMENT]) or [""]
    if not statement or _FILLER.fullmatch(statement) or (cut_off and not others):
        return None
    # "Answer: Let x be the number of ..." opens the working, or a whole paragraph, and states nothing.
    is_heading = markers[-1][0].endswith(":") and (markers[-1].start() < 3 or is_working(" ".join(others)))
    return None if is_heading and others and len(statement.split()) > _SHORT_STATEMENT_WORDS else statement


def ends_inside_box(text: str) -> bool:
    """A sure sign that a recorded reply was cut off, though no finish reason says so."""
    _, box, rest = text.rpartition("\\boxed")
    return bool(box) and _boxed(rest.partition("{")[2]) is None


def _boxed(text: str) -> str | None:
    depth = 1
    for brace in re.finditer(r"(?<!\\)[{}]", text[:_LONGEST_STATEMENT]):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return text[: brace.start()].strip()
    return None
