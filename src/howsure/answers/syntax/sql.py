"""A query without what cannot change its rows: aliases, default keywords, and the order of columns and conditions."""

import re
from collections import Counter
from collections.abc import Iterator

from howsure.answers.syntax.fences import unfenced

_START = re.compile(
    r"\s*+(?:--[^\n]*+\s*+)*+(?:SELECT\s|(?i:select\s[^.]*(?:\.\w[^.]*)*?\bfrom\s+[\w\"`]+\s*"
    r"(?:;|$|where|as|join|group|order|limit)"
    r"|with\s+\w+\s+as\s*\(|insert\s+into\s|update\s+\w+\s+set\s|delete\s+from\s|create\s+table\s))"
)
_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)|('(?:[^']|'')*+'|"[^"]*+"|`[^`]*+`)|(\d+\.\d+|\w+|[<>!=]=|<>|\|\||::|[^\s;])""",
    re.DOTALL,
)
_CLAUSES = frozenset(
    "select from join on where group having order limit union intersect except set values using window".split()
)
_KEYWORDS = _CLAUSES | frozenset("left right full cross natural inner outer as and or when then else end".split())
_DEFAULTS = frozenset(("inner", "outer", "asc"))
_SEPARATORS = {"select": ",", "group": ",", "set": ",", "where": "and", "having": "and", "on": "and"}
_DEEPEST = 50

Part = tuple[str, ...]
"""One token, or all that a pair of brackets holds."""


def is_sql(text: str) -> bool:
    return _START.match(unfenced(text)[:1000]) is not None


def sql_tokens(text: str) -> list[str]:
    """Lexer tokens, case-folded outside quotes, without comments or semicolons."""
    return [quoted or other.casefold() for quoted, other in _TOKEN.findall(unfenced(text)) if quoted or other]


class Query:
    def __init__(self, text: str) -> None:
        self.owners: dict[str, list[str]] = {}
        """For each column, the tables that the query names before it, outside the conditions of its joins."""
        words = self._without_aliases(sql_tokens(text))
        # Where rows are inserted or combined, columns are matched by their place.
        self._sorts_columns = {"insert", "union", "intersect", "except"}.isdisjoint(words)
        self.tokens = self._in_order(iter(words), depth=0)

    def _without_aliases(self, words: list[str]) -> list[str]:
        tables: dict[str, str] = {}
        columns: dict[str, list[str]] = {}
        seen: Counter[str] = Counter()
        kept: list[str] = []
        clause, item_start, depth = "", 0, 0
        padded = ["", "", *words, ""]
        for earlier, before, word, after in zip(padded, padded[1:], words, padded[3:], strict=False):
            clause = word if word in _CLAUSES else clause
            is_name = word not in _KEYWORDS and (word.isidentifier() or word[0] in "\"`'")
            follows_table = before == "as" or (earlier in ("from", "join", ",") and before not in (".", "("))
            if clause in ("from", "join") and is_name and follows_table and kept:
                seen[kept[-1]] += 1
                tables[word] = kept[-1] if seen[kept[-1]] == 1 else f"{kept[-1]} {seen[kept[-1]]}"
                continue
            if clause == "select" and is_name and before == "as" and after in (",", "from", ""):
                columns[word] = kept[item_start:]
                continue
            if word in _DEFAULTS or word == "as":
                continue
            if word in columns and clause in ("group", "having", "order") and "." not in (before, after):
                kept += columns[word][:_DEEPEST]
            else:
                kept.append(_spelled(word))
            depth += {"(": 1, ")": -1}.get(word, 0)
            if word == "select":
                depth = 0
            if word in ("select", ",", "distinct") and not depth:
                item_start = len(kept)
        return self._without_owners(kept, tables)

    def _without_owners(self, words: list[str], tables: dict[str, str]) -> list[str]:
        kept: list[str] = []
        clause = ""
        for word in words:
            clause = word if word in _CLAUSES else clause
            if kept[-1:] == ["."] and len(kept) > 1 and clause not in ("from", "join"):
                owner = kept[-2]
                del kept[-2:]
                if clause != "on":
                    self.owners.setdefault(word, []).append(tables.get(owner, owner))
            kept.append(word)
        return kept

    def _in_order(self, words: Iterator[str], depth: int) -> Part:
        """Up to the closing bracket."""
        clauses: list[tuple[str, list[Part]]] = [("", [])]
        for word in words:
            if word == ")" and depth:
                break
            if word in _CLAUSES:
                clauses.append((word, []))
            elif word == "(" and depth < _DEEPEST:
                clauses[-1][1].append(("(", *self._in_order(words, depth + 1), ")"))
            else:
                clauses[-1][1].append((word,))
        return tuple(word for name, parts in clauses for word in (name, *self._sorted(name, parts)) if word)

    def _sorted(self, clause: str, parts: list[Part]) -> list[str]:
        separator = _SEPARATORS.get(clause) if clause != "select" or self._sorts_columns else None
        if separator == "and" and not {("or",), ("between",), ("case",)}.isdisjoint(parts):
            separator = None
        if separator is None:
            return [word for part in parts for word in part]
        # These belong to the clause, or to the next, and not to one of its items.
        markers = [part[0] for part in parts if part[0] in ("by", "distinct", "left", "right", "full", "cross")]
        items: list[list[str]] = [[]]
        for part in parts:
            if part == (separator,):
                items.append([])
            elif part[0] not in markers:
                items[-1] += part
        items = [sorted(item) if len(item) == 3 and item[1] == "=" and clause != "set" else item for item in items]
        return [*markers, *(word for item in sorted(items) for word in (*item, separator))]


def _spelled(word: str) -> str:
    if word[0] == "`":
        return word.strip("`").casefold()
    return "!=" if word == "<>" else word.replace('"', "'")
