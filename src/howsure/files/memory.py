"""Rows in memory: lists, and the tables and columns of pandas, Polars, Arrow and `datasets`.

Those libraries are known by their methods, so none of them is imported.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from howsure.core.errors import InputError
from howsure.core.limits import MAX_JSON_DEPTH

# Arrow's tables and columns, Polars' tables, `datasets`' tables and most columns, and NumPy's arrays and scalars.
_TO_PYTHON = ("to_pylist", "to_dicts", "to_list", "tolist")
_ALREADY_PLAIN = frozenset((str, int, bool, type(None)))
_MISSING_TYPES = ("NAType", "NaTType")


class TableRows(list[dict[str, Any]]):
    """The rows of a table, whose cells may spell lists as those of a CSV file do."""


def items_in(source: object) -> Iterable[Any]:
    """A table's rows, or the items of a column or of any other collection, as plain Python values."""
    if isinstance(source, str | bytes | Mapping) or not (isinstance(source, Iterable) or _is_table(source)):
        fix = " Of a data set with splits, give one." if isinstance(source, Mapping) and _is_split(source) else ""
        raise InputError(f"Give a list or a table of rows, not one {type(source).__name__}.{fix}")
    if isinstance(source, TableRows):
        return source
    items = map(plain_value, _in_python(source))
    return TableRows(items) if _is_table(source) else items


def _is_table(source: object) -> bool:
    return any(hasattr(type(source), name) for name in ("columns", "column_names"))


def _is_split(source: Mapping[Any, Any]) -> bool:
    return any(map(_is_table, source.values()))


def _in_python(source: Any) -> Any:
    # Methods are looked up on the type, since pandas offers each column as an attribute.
    kind = type(source)
    if hasattr(kind, "itertuples"):
        return _pandas_rows(source)
    if hasattr(kind, "collect_schema") and hasattr(kind, "collect"):
        return source.collect().to_dicts()
    method = next((name for name in _TO_PYTHON if hasattr(kind, name)), None)
    return getattr(source, method)() if method else source


def _pandas_rows(frame: Any) -> Any:
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f'The table has two columns named "{repeated}": rename or number them.')
    # An index with a name is a column that `set_index` moved.
    moved = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return (frame.reset_index(moved) if moved else frame).to_dict("records")


def plain_value(value: Any, depth: int = 0) -> Any:
    """Arrays become lists, their scalars Python's own, and every mark of a missing value None."""
    if type(value) in _ALREADY_PLAIN or depth > MAX_JSON_DEPTH:
        return value
    if isinstance(value, float):
        return float(value) if value == value else None
    if isinstance(value, list):
        are_plain = _ALREADY_PLAIN.issuperset(map(type, value))
        return value if are_plain else [plain_value(item, depth + 1) for item in value]
    if isinstance(value, (dict, Mapping)):
        return {name: plain_value(item, depth + 1) for name, item in value.items()}
    if type(value).__name__ in _MISSING_TYPES:
        return None
    converted = _in_python(value)
    return value if converted is value else plain_value(converted, depth + 1)
