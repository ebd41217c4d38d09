"""Tables as people keep them: titles above the header, empty rows, stray columns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, time
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from howsure.core.errors import InputError, needs_extra, summary
from howsure.core.records import FilePath
from howsure.files.cells import from_cells, holds_our_settings
from howsure.files.columns import SCORE_FIELDS, Named, find_columns, plain_name
from howsure.files.memory import plain_value

HEADER_ROWS = 30

_LEADING_ROLES = {"question", "samples", "sample", "confidence"}


class Record(NamedTuple):
    place: str
    fields: dict[str, Any]
    error: str | None = None


def _names(cells: Sequence[Any]) -> tuple[str, ...]:
    return tuple("" if cell is None else str(cell).strip() for cell in cells)


def header_strength(cells: Sequence[Any], named: Named) -> int:
    """How many known columns a row names. A header names at least one that matters."""
    roles = find_columns(tuple(name for name in _names(cells) if len(name) < 100), named)
    # In howsure's own output the settings say which column is which.
    is_ours = "settings" in map(str.lower, _names(cells))
    return len(roles) + is_ours if is_ours or _LEADING_ROLES & roles.keys() else 0


def table_records(
    rows: Iterator[tuple[str, Sequence[Any]]], named: Named, source: str, separator: str = ""
) -> Iterator[Record]:
    filled = ((place, cells) for place, cells in rows if any(_names(cells)))
    top = list(islice(filled, HEADER_ROWS))
    strengths = [header_strength(cells, named) for _, cells in top]
    if not any(strengths):
        first = ", ".join(filter(None, _names(top[0][1])))[:200] if top else "nothing"
        raise InputError(
            f"{source} has no header with a question or samples column (it starts with {first}): "
            'add one, or name yours, as in `columns={"question": "NAME"}`.'
        )
    start = strengths.index(max(strengths))
    typed = header = _names(top[start][1])
    # A table that howsure wrote is read by exact names, which someone may since have restyled.
    restyled = set(map(plain_name, header)).intersection(SCORE_FIELDS).difference(header)
    if restyled and any(holds_our_settings(cell) for _, cells in top for cell in cells):
        header = tuple(map(plain_name, header))
    if repeated := [name for name, count in Counter(filter(None, header)).items() if count > 1]:
        raise InputError(f'{source} has two columns named "{repeated[0]}": rename or number them.')
    for place, cells in chain(top[start + 1 :], filled):
        if _names(cells) == typed:
            continue
        if len(header) == 1 and separator:
            # With one column, a comma is part of the text.
            cells = [separator.join(cells)]
        padded = zip(header, chain(cells, [None] * len(header)), strict=False)
        fields = from_cells({name: cell for name, cell in padded if name}, named)
        overflow = (
            f"The row has {len(cells)} cells and the header {len(header)}: quote any text that holds {separator!r}."
        )
        yield Record(place, fields, overflow if any(_names(cells[len(header) :])) else None)


def workbook(path: FilePath, named: Named) -> Iterator[Record]:
    """The one sheet that has a header."""
    with needs_extra("tables", "Reading xlsx"):
        from openpyxl import load_workbook
    with Path(path).open("rb") as file:
        try:
            sheets = load_workbook(file, read_only=True, data_only=True).worksheets
        except Exception as error:
            raise InputError(f"{path} is no readable workbook ({summary(error)}): save it again as xlsx.") from error
        for sheet in sheets:
            # Some programs record a sheet's size wrongly, and rows past it would be dropped.
            sheet.reset_dimensions()
        tables = [s for s in sheets if any(header_strength(row, named) for row in islice(s.values, HEADER_ROWS))]
        if len(tables) > 1:
            raise InputError(f"{path} has questions on {len(tables)} sheets: keep one, or save it as CSV.")
        rows = enumerate((tables or sheets)[0].values, 1)
        yield from table_records(((f"Row {n}", [_shown(cell) for cell in row]) for n, row in rows), named, str(path))


def _shown(cell: object) -> object:
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return cell if cell is None or isinstance(cell, str | int | float) else str(cell)


def parquet(path: FilePath, named: Named) -> Iterator[Record]:
    with needs_extra("tables", "Reading Parquet"):
        from pyarrow import ArrowException
        from pyarrow.parquet import ParquetFile
    try:
        rows = chain.from_iterable(batch.to_pylist() for batch in ParquetFile(Path(path)).iter_batches(1024))
        for number, cells in enumerate(rows, 1):
            yield Record(f"Row {number}", from_cells(plain_value(cells), named))
    except ArrowException as error:
        raise InputError(f"{path} is no readable Parquet file ({summary(error)}): write it again.") from error
