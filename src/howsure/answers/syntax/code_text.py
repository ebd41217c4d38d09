"""Find the code in a reply."""

import re
from textwrap import dedent
from typing import NamedTuple

from howsure.answers.said import Said
from howsure.answers.syntax.fences import Block, blocks
from howsure.answers.syntax.shell import is_command

_NOT_CODE = frozenset("text txt plaintext plain markdown md latex tex math output json".split())
_STATED_ANSWER = re.compile(r"\\boxed|[Aa]nswer(?: is|\**:)")
_ASIDE = re.compile(r"(?i)(?:^|[.\n] *)or\b|\b(?:alternativ|example|usage|output|you (?:can|could) also|to test)")
_SETUP = re.compile(r"\s*+(?:\$ )?(?:pip3?|npm|conda) install [^\n]*+\s*+$")
_SIGNS_OF_CODE = re.compile(r"\w\(|[=;{|$]| --?\w|^[a-z][\w-]* [a-z./]|^(?i:select) ", re.MULTILINE)
_OPENING = re.compile(
    r"(?:async )?(?:def|function|fn|func) \w+\(|class \w+[(:]|import [\w.]+(?: as \w+)?\n|from [\w.]+ import \w"
    r"|(?:const|var) \w+ = |let \w+ = [^\n]*;|#include <|#!/|<\?php|(?:public|private) (?:static|class) "
)
_STATEMENT = re.compile(
    r"^[ \t]*+(?:[a-z_]\w*+ [-+*/]?= \S|def \w+\(|class \w+[(:]|import \w|return\b|# |(?:for|if) [^\n]*:$)", re.M
)
_EXPRESSION = re.compile(
    r"(?!(?:sqrt|a?sinh?|a?cosh?|a?tanh?|arc\w+|log|exp|sec|csc|cot|gcd|lcm|max|min)\b)"
    r"(?:[a-z_]\w*+ = )?(?:[a-z_]\w{2,}+|[A-Za-z_]\w*+(?:\.\w++)++)[(\[](?!e?s\)|[A-Z]+\])[^\n]*[)\];]"
    r"|\[[^\n]*? for \w+(?:, \w+)* in [^\n]*\]"
)
_INLINE = re.compile(r"`([^`\n]++)`")
_INLINE_CODE = re.compile(r"[a-z][\w.-]*+ \S|(?i:select) |[\w.]++[(\[][^)\]]")
_WARNING = re.compile(r"(?i)\b(?:no|not|never|avoid|cannot|instead|yes)\b|n['’]t\b")
_LONGEST_LEAD_IN = 60
_LONGEST_LINE = 300


class Source(NamedTuple):
    text: str
    language: str = ""
    """As its fence names it, if it has one."""


def source_in(said: Said) -> Source | None:
    """The code, if code is what the reply answers with. Unfinished code is no answer."""
    text = said.text
    if "`" in text and not _OPENING.match(text):
        found = blocks(text)
        return _fenced(text, found, cut_off=said.cut_off) if found else _inline(said)
    return Source(text) if not said.cut_off and is_bare_code(text) else None


def is_bare_code(text: str) -> bool:
    if _OPENING.match(text) or is_command(text):
        return True
    if text.endswith((")", "]", ";")) and len(text) <= _LONGEST_LINE and _EXPRESSION.fullmatch(text):
        return True
    if "_" not in text or "\n" not in text:
        return False
    return len(_STATEMENT.findall(text)) >= 0.8 * sum(1 for line in text.splitlines() if line.strip())


def _fenced(text: str, found: list[Block], *, cut_off: bool) -> Source | None:
    code = [block for block in found if block.language not in _NOT_CODE]
    code = [block for block in code if block.language or _SIGNS_OF_CODE.search(block.text)]
    code = [block for block in code if not _SETUP.match(block.text)] or code
    prose = "".join(block.lead_in for block in found) + text.rpartition("```")[2]
    # Code may be only the working behind an answer.
    if not code or (found[-1].is_closed and _STATED_ANSWER.search(prose)):
        return None
    first, *later = code
    steps = [first, *(block for block in later if not _ASIDE.search(block.lead_in[-200:]))]
    if cut_off and not steps[-1].is_closed:
        return None
    return Source("\n".join(dedent(block.text) for block in steps), first.language)


def _inline(said: Said) -> Source | None:
    """As in "Run `git stash pop`.", where the reply opens by recommending the code."""
    text = said.text
    commands = [span for span in _INLINE.finditer(text) if _INLINE_CODE.match(span[1])]
    if not commands or commands[0].start() > _LONGEST_LEAD_IN or said.asked.wants_verdict:
        return None
    if _WARNING.search(text, 0, commands[0].start()) or commands[0][1] in said.asked.text:
        return None
    return Source("\n".join(span[1] for span in commands))
