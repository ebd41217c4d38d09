"""Read the formats that are text: JSON Lines, JSON, delimited tables and plain lines."""

import codecs
import csv
import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from howsure.core.errors import InputError
from howsure.core.limits import MAX_JSON_DEPTH, MAX_JSON_FILE_BYTES, MAX_ROW_BYTES
from howsure.core.records import FilePath
from howsure.files.columns import Named
from howsure.files.tables import HEADER_ROWS, Record, header_strength, table_records


def lines(path: FilePath, encoding: str | None) -> Iterator[str]:
    try:
        with Path(path).open(encoding=encoding or "utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_BYTES + 1), ""), 1):
                if len(line) > MAX_ROW_BYTES:
                    raise InputError(f"Line {number} of {path} is over {MAX_ROW_BYTES >> 20} MB: split it.")
                yield line
    except (UnicodeError, LookupError) as error:
        raise _not_text(path, encoding, error) from error


def _not_text(path: FilePath, encoding: str | None, error: Exception) -> InputError:
    if isinstance(error, UnicodeDecodeError) and error.object.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return InputError(f'{path} is saved as UTF-16: add `encoding="utf-16"`, or save it as UTF-8.')
    tried = encoding or "UTF-8"
    return InputError(f'{path} cannot be read as {tried}: name its encoding, as in `encoding="cp1252"`.')


def plain_lines(path: FilePath, encoding: str | None) -> Iterator[Record]:
    for number, line in enumerate(lines(path, encoding), 1):
        if line.strip():
            yield Record(f"Line {number}", {"question": line.strip()})


def json_lines(path: FilePath, encoding: str | None) -> Iterator[Record]:
    for number, line in enumerate(lines(path, encoding), 1):
        if line.isspace():
            continue
        place = f"Line {number}"
        try:
            value = json.loads(line)
        except RecursionError:
            yield Record(place, {}, _TOO_DEEP)
        except ValueError as error:
            cause = f"{error.msg}, column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
            yield Record(place, {"input_line": line.strip()}, f"This is not JSON ({cause}): write one object a line.")
        else:
            yield json_record(place, value, may_be_deep=line.count("[") + line.count("{") > MAX_JSON_DEPTH)


_TOO_DEEP = f"The row is nested over {MAX_JSON_DEPTH} deep: flatten it."


def json_record(place: str, value: object, *, may_be_deep: bool = True) -> Record:
    level = [value]
    for _ in range(MAX_JSON_DEPTH if may_be_deep else 0):
        level = [c for v in level if isinstance(v, dict | list) for c in (v.values() if isinstance(v, dict) else v)]
        if not level:
            break
    if may_be_deep and level:
        return Record(place, {}, _TOO_DEEP)
    if isinstance(value, str):
        return Record(place, {"question": value})
    if isinstance(value, dict):
        return Record(place, value)
    return Record(place, {"input_line": json.dumps(value)}, 'Write each row as an object: {"question": ...}.')


def json_document(path: FilePath, encoding: str | None) -> Any:
    """The file's one JSON value, or None if more follow it, as in JSON Lines."""
    if Path(path).stat().st_size > MAX_JSON_FILE_BYTES:
        raise InputError(f"{path} is over {MAX_JSON_FILE_BYTES >> 20} MB: save it as JSON Lines, which streams.")
    try:
        return json.loads(Path(path).read_text(encoding=encoding or "utf-8-sig"))
    except (UnicodeError, LookupError) as error:
        raise _not_text(path, encoding, error) from error
    except RecursionError as error:
        raise InputError(f"{path} is nested over {MAX_JSON_DEPTH} deep: flatten it.") from error
    except ValueError as error:
        if "Extra data" in str(error):
            return None
        raise InputError(f"{path} is not JSON ({error}): correct it.") from error


def _top_rows(path: FilePath, encoding: str | None, separator: str) -> list[list[str]]:
    top = filter(str.strip, islice(lines(path, encoding), HEADER_ROWS))
    return [next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)) for line in top]


def _layout(path: FilePath, encoding: str | None, named: Named, usual: str) -> tuple[int, int, str]:
    """The known columns, all columns and separator of the row near the top that reads best as a header."""
    headers = (
        (header_strength(row, named), len(row), separator)
        for separator in (usual, ",", ";", "\t", "|")
        for row in _top_rows(path, encoding, separator)
    )
    return max(headers, key=lambda header: header[:2] if header[0] else (0, 0), default=(0, 0, usual))


def is_table(path: FilePath, encoding: str | None, named: Named) -> bool:
    """Among plain questions one known word can turn up anywhere, so it counts only alone on the first line."""
    first = next(iter(_top_rows(path, encoding, ",")), [])
    return _layout(path, encoding, named, ",")[0] > 1 or (len(first) == 1 and header_strength(first, named) > 0)


def delimited(path: FilePath, encoding: str | None, named: Named, usual: str) -> Iterator[Record]:
    _, width, separator = _layout(path, encoding, named, usual)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    # Unless it is strict, a stray quote swallows every row up to the next one.
    reader = csv.reader(lines(path, encoding), delimiter=separator, skipinitialspace=width > 1, strict=True)

    def rows() -> Iterator[tuple[str, list[str]]]:
        first_line = 1
        try:
            for cells in reader:
                yield f"Line {first_line}", cells
                first_line = reader.line_num + 1
        except csv.Error as error:
            is_misplaced = "expected after" in str(error)
            fault = f"closes in the middle of a cell, on line {reader.line_num}" if is_misplaced else "is never closed"
            raise InputError(
                f"Line {first_line} of {path} opens a quote that {fault}: "
                "put quotes around the whole cell, and double each quote that is part of its text."
            ) from error

    return table_records(rows(), named, str(path), separator)
