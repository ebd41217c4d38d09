"""Markdown's fenced blocks."""

import re
from typing import NamedTuple

_FENCE = re.compile(r"```[ \t]*+([\w+#-]*+)[^\n`]*+\n(.*?)(```|\Z)", re.DOTALL)


class Block(NamedTuple):
    language: str
    text: str
    lead_in: str
    """What the reply says between the previous block and this one."""
    is_closed: bool


def blocks(text: str) -> list[Block]:
    if "```" not in text:
        return []
    found, end = [], 0
    for fence in _FENCE.finditer(text):
        found.append(Block(fence[1].lower(), fence[2], lead_in=text[end : fence.start()], is_closed=bool(fence[3])))
        end = fence.end()
    return found


def unfenced(text: str) -> str:
    """The first fenced block, or the whole text if there is none."""
    fence = _FENCE.search(text) if "```" in text else None
    return fence[2] if fence else text
