"""JSON Lines, read and written a row at a time."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO

from howsure.errors import InputError
from howsure.files.rows import Row
from howsure.limits import MAX_ROW_BYTES


def count_rows(path: Path, encoding: str | None) -> int:
    """Also finds a wrong encoding before any work is paid for."""
    return sum(1 for _ in _lines(path, encoding))


def read_rows(path: Path, encoding: str | None) -> Iterator[Row]:
    for number, line in _lines(path, encoding):
        place = f"Line {number}"
        try:
            fields = json.loads(line)
        except RecursionError:
            yield Row({}, place, "The row is nested too deeply: flatten it.")
        except ValueError as error:
            cause = f"{error.msg}, column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
            yield Row({"input_line": line.strip()}, place, f"This is not JSON ({cause}): write one object a line.")
        else:
            if isinstance(fields, dict):
                yield Row(fields, place)
            else:
                yield Row({"input_line": line.strip()}, place, 'Write each row as an object: {"question": ...}.')


def _lines(path: Path, encoding: str | None) -> Iterator[tuple[int, str]]:
    try:
        with path.open(encoding=encoding or "utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_BYTES + 1), ""), 1):
                if len(line) > MAX_ROW_BYTES:
                    raise InputError(f"Line {number} of {path} is over {MAX_ROW_BYTES >> 20} MB: split it.")
                if not line.isspace():
                    yield number, line
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{path} cannot be read as {encoding or 'UTF-8'}: name its encoding, as in --encoding cp1252."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def as_json(row: Mapping[str, Any], indent: int | None = None) -> str:
    """JSON that any UTF-8 stream takes: half an emoji stays an escape."""
    return json.dumps(row, ensure_ascii=False, indent=indent).encode(errors="backslashreplace").decode()


def write_row(file: TextIO, row: Mapping[str, Any]) -> None:
    file.write(as_json(row) + "\n")
