"""Replies that are JSON, SQL or code, and their parts."""

import json
import re
from collections.abc import Hashable, Iterator

from howsure.core.limits import MAX_JSON_DEPTH

JsonPath = tuple[str | int, ...]

_FENCE = re.compile(r"```(\w*)[^\n`]*\n(.*?)(?:```|\Z)", re.DOTALL)
_SQL_START = re.compile(
    r"\s*(?:SELECT\s|(?i:select\s[^.]*(?:\.\w[^.]*)*?\bfrom\s+[\w\"`]+\s*(?:;|$|where|as|join|group|order|limit)"
    r"|with\s+\w+\s+as\s*\(|insert\s+into\s|update\s+\w+\s+set\s|delete\s+from\s|create\s+table\s))"
)
_CODE_LINE = re.compile(r"^\s*(?:[a-z_]\w* [-+*/]?= \S|def \w+\(|class \w+[(:]|import \w|return\b|# )", re.M)
_DEFINITION = re.compile(r"(?:async )?(?:def|function|fn|func) \w+\(|class \w+[(:]|import \w+\n")
_ASSIGNED = re.compile(r"\s*(?:(?:let|const|var) )?(\w+) ?=(?!=)")
_SQL_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)|('(?:[^']|'')*+'|"[^"]*+"|`[^`]*+`)|(\d+\.\d+|\w+|[<>!=]=|<>|\|\||::|[^\s;])""",
    re.DOTALL,
)


def unfenced(text: str) -> str:
    """The first fenced block, or the whole text if there is none."""
    fence = _FENCE.search(text) if "```" in text else None
    return fence[2] if fence else text


def is_sql(text: str) -> bool:
    return _SQL_START.match(unfenced(text)[:1000]) is not None


def is_code(text: str) -> bool:
    if "```" in text:
        return len(unfenced(text)) > len(text) / 4
    if _DEFINITION.match(text):
        return True
    lines = text.count("\n") + 1
    return lines > 1 and "_" in text and len(_CODE_LINE.findall(text)) >= 0.8 * lines


def sql_tokens(text: str) -> list[str]:
    """Lexer tokens, case-folded outside quotes, without comments or semicolons."""
    return [quoted or other.casefold() for quoted, other in _SQL_TOKEN.findall(unfenced(text)) if quoted or other]


def code_tokens(text: str) -> list[str]:
    """A variable's name does not change what a program does, so it is numbered. Indentation can, so it is kept."""
    lines = [line for line in unfenced(text).splitlines() if not line.lstrip().startswith(("#", "//"))]
    assigned = dict.fromkeys(match[1] for line in lines if (match := _ASSIGNED.match(line)))
    names = {name: f"variable {number}" for number, name in enumerate(assigned)}
    return [
        f"{0 if at else len(line) - len(line.lstrip())} {names.get(token, token)}"
        for line in lines
        for at, token in enumerate(re.findall(r"\d+\.\d+|\w+|\S", line))
    ]


def sql_essence(text: str) -> list[str]:
    """The tokens less those that cannot change the rows: aliases, table prefixes and default keywords."""
    words = sql_tokens(text)
    aliases = {
        word
        for before, previous, word in zip(["", "", *words], ["", *words], words, strict=False)
        if word.isidentifier() and (previous == "as" or (before in ("from", "join") and f"{word}." in text.casefold()))
    }
    essence = []
    for previous, word, following in zip(["", *words], words, [*words[1:], ""], strict=False):
        named = previous == "as" or (word in aliases and previous != ".")
        if not (named or following == "." or word in (".", "as", "inner", "outer", "asc")):
            essence.append(word.replace('"', "'").replace("<>", "!="))
    return essence


def is_json(text: str) -> bool:
    """Then fences, tags and brackets inside its strings are only text."""
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def json_leaves(text: str) -> frozenset[Hashable] | None:
    return None if (fields := json_fields(text)) is None else frozenset(fields.items())


def json_fields(text: str) -> dict[JsonPath, Hashable] | None:
    """The values of the JSON in a text, by path, or None if it holds none."""
    opening = None
    if not is_json(text):
        text = unfenced(text).strip()
        opening = re.search(r"[{\[]", text)
    try:
        value = json.JSONDecoder().raw_decode(text, opening.start())[0] if opening else json.loads(text)
        return dict(_leaves(value, ()))
    except (ValueError, RecursionError):
        return None


def _leaves(value: object, path: JsonPath) -> Iterator[tuple[JsonPath, Hashable]]:
    if len(path) > MAX_JSON_DEPTH:
        raise RecursionError
    if value and isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(child, (*path, key))
    elif isinstance(value, dict | list | bool):
        # In Python, True equals 1.
        yield path, (repr(value),)
    else:
        yield path, value
