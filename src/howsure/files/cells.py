"""Between a table's cells, which hold only text, and the values of a row."""

import ast
import json
import re
from collections.abc import Mapping
from typing import Any, TypeGuard

from howsure.answers.tokens import plain
from howsure.core.errors import InputError
from howsure.files.columns import JSON_FIELDS, PER_SAMPLE, SCALAR_FIELDS, Named, find_columns, with_remembered

_LIST_ROLES = ("samples", "choices", "answers", *PER_SAMPLE)
_STRING = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""", re.DOTALL)
_FORMULA = re.compile(r"'*(?:[=+@\t\r]|-(?![\d.,]+$))")
_LABELS = {
    **dict.fromkeys(("1", "1.0", "true", "t", "yes", "y", "correct", "right", "wahr", "vrai"), True),
    **dict.fromkeys(("0", "0.0", "false", "f", "no", "n", "incorrect", "wrong", "falsch", "faux"), False),
    **dict.fromkeys(("", "none", "null", "nan", "n/a", "na", "?"), None),
}


def to_cell(value: object) -> str:
    """A text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return "" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def holds_our_settings(cell: object) -> TypeGuard[str]:
    return isinstance(cell, str) and '"howsure_' in cell


def from_cells(cells: Mapping[str, Any], given: Named) -> dict[str, Any]:
    """Read the lists back and, in a table that howsure wrote, all that `to_cell` did."""
    fields = dict(cells)
    settings = cells.get("settings")
    if holds_our_settings(settings) and isinstance(settings := _parsed(settings), dict):
        fields["settings"], given = settings, with_remembered(cells, settings, given)
    columns = find_columns(tuple(cells), given)
    ours = isinstance(settings, dict) and "howsure_format" in settings
    lists = {columns.get(role) for role in _LIST_ROLES} | {"messages"} | set(JSON_FIELDS if ours else ())
    for name, cell in fields.items():
        if not isinstance(cell, str):
            continue
        if name in lists and cell.lstrip().startswith(("[", "{")):
            fields[name] = _parsed(cell.strip())
        elif not cell.strip() and (ours or name in lists):
            fields[name] = None
        elif ours and name in SCALAR_FIELDS:
            fields[name] = _parsed(cell.strip().lower().replace(",", "."))
        elif ours and cell.startswith("'") and _FORMULA.match(cell):
            fields[name] = cell[1:]
    return fields


def _parsed(cell: str) -> Any:
    """JSON, or a list as pandas writes it. Anything else stays text, for the row's own checks to name."""
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        pass
    try:
        # NumPy prints no commas, and Python would join the texts into one.
        if _STRING.sub("", cell).strip("[] \r\n") == "":
            return [ast.literal_eval(text) for text in _STRING.findall(cell)]
        return ast.literal_eval(cell)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return cell


def as_label(value: object) -> bool | None:
    try:
        return _LABELS[str(value).strip().lower()]
    except KeyError:
        raise InputError(f"The label {value!r} is unclear: write yes or no, or leave it empty.") from None


def as_number(value: object, what: str) -> float | None:
    if value is None or value == "" or value != value:
        return None
    try:
        return float(plain(str(value)).replace(",", "."))
    except ValueError:
        raise InputError(f"The {what} {value!r} is not a number: correct it, or leave it empty.") from None
