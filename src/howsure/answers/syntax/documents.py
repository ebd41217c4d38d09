"""Whether a reply answers in JSON, and with what."""

import re
from typing import NamedTuple

from howsure.answers.said import Said
from howsure.answers.syntax.code_text import is_bare_code
from howsure.answers.syntax.fences import blocks, unfenced
from howsure.answers.syntax.json_text import FoundJson, valid_json, written_json
from howsure.answers.syntax.tool_calls import calls_in_json, calls_in_python

_MARKUP = re.compile(r"```\w*+|</?[\w|]{1,30}>|\[TOOL_CALLS\]|[\s,;`]++")
_JSON_FENCES = frozenset(("", "json", "jsonc", "json5", "jsonl", "tool_call", "tool_code"))
_CODE_BEFORE = re.compile(r"(?:[=(]|\breturn|-d ')\s*+$")


class Document(NamedTuple):
    value: object


def document_in(said: Said) -> Document | None:
    text = said.text
    if said.asked.wants_json:
        found = valid_json(text)
        return found and Document(found.value)
    if "{" in text or "[" in text:
        values = [found.value for found in _answering(said)]
        if values:
            value = values[0] if len(values) == 1 else values
            return Document(calls_in_json(value) or value)
    if "=" in text and (calls := calls_in_python(unfenced(text).strip())) and not said.cut_off:
        return Document(calls)
    return None


def _answering(said: Said) -> list[FoundJson]:
    """The last JSON in the reply, with any that stands right before it, as several tool calls do."""
    text = said.text
    found = list(written_json(text))
    if not found:
        return []
    run = [found.pop()]
    while found and _is_markup(text[found[-1].end : run[-1].start]):
        run.append(found.pop())
    before, after = text[: run[-1].start], text[run[0].end :]
    # More calls may have been on their way.
    if said.cut_off and not after.strip():
        return []
    if _is_markup(before):
        return run[::-1]
    stands_alone = _is_markup(after) or _is_markup(before.rpartition("\n")[2]) or "json" in said.asked.text.lower()
    return run[::-1] if stands_alone and not _ends_in_code(before) else []


def _ends_in_code(text: str) -> bool:
    """Then what follows is a value in a program."""
    if _CODE_BEFORE.search(text[-20:]) or is_bare_code(text):
        return True
    unclosed = [block for block in blocks(text) if not block.is_closed]
    return any(block.language not in _JSON_FENCES or block.text.strip() for block in unclosed)


def _is_markup(text: str) -> bool:
    return not _MARKUP.sub("", text)
