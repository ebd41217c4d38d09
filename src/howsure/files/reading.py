"""Any source of rows: a file in any format, standard input, or rows in memory."""

import os
import shutil
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, TypedDict, Unpack

from howsure.answers.tokens import plain
from howsure.core.errors import InputError
from howsure.core.records import FilePath
from howsure.files import logs, tables, text
from howsure.files.columns import PER_SAMPLE, Named, checked_names
from howsure.files.rows import Row
from howsure.files.tables import Record

Source = FilePath | Iterable[Mapping[str, Any]]


class ReadOptions(TypedDict, total=False):
    encoding: Annotated[str | None, "Of a text file, if it is not UTF-8."]
    columns: Annotated[Mapping[str, str] | None, 'Your own column names by role, as in {"question": "Frage"}.']
    requests: Annotated[FilePath | None, "The input file of an OpenAI batch, whose results are being read."]


@contextmanager
def rereadable(source: Source) -> Iterator[Source]:
    """Standard input ("-") and pipes can be read only once, so they are copied to a file."""
    if not isinstance(source, str | os.PathLike):
        if isinstance(source, Mapping) or not isinstance(source, Iterable):
            raise InputError(f"Give a file's path or a list of rows, not one {type(source).__name__}.")
        yield list(source)
    elif str(source) != "-" and not Path(source).is_fifo():
        yield source
    else:
        with TemporaryDirectory() as folder, Path(folder, "standard input").open("wb") as copy:
            with sys.stdin.buffer if str(source) == "-" else Path(source).open("rb") as stream:
                shutil.copyfileobj(stream, copy)
            copy.flush()
            yield copy.name


def read_rows(source: Source, *, with_samples: bool, **options: Unpack[ReadOptions]) -> Iterator[Row]:
    """`with_samples` gathers files that have one sample to a row. The source must be `rereadable`."""
    named = checked_names(options.get("columns"))
    try:
        if isinstance(source, str | os.PathLike):
            records = _records(Path(source), named, options.get("encoding"), options.get("requests"))
        else:
            records = (text.json_record(f"Row {n}", _in_memory(row)) for n, row in enumerate(source, 1))
        rows = (Row(record.fields, record.place, record.error, named) for record in records)
        first = next(rows, None)
        if first is None:
            raise InputError(f"{source if isinstance(source, str | os.PathLike) else 'The input'} holds no rows.")
        present = {*first.columns, *["sample"] * first.is_ours}
        if missing := [name for role, name in named if role not in present and not first.error]:
            raise InputError(f'There is no column "{missing[0]}": the first row has {", ".join(first.fields)}.')
        is_long = with_samples and "sample" in first.columns and not {"samples", "confidence"} & first.columns.keys()
        if with_samples and not first.is_ours:
            _warn_of_an_unnamed_question(first)
        yield from _gathered(chain([first], rows), named) if is_long else chain([first], rows)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or source}: {error.strerror or error}.") from error


def _in_memory(row: object) -> object:
    return dict(row) if isinstance(row, Mapping) else row


def _warn_of_an_unnamed_question(row: Row) -> None:
    """Without it, replies that only echo the question agree."""
    known = {name for column in row.columns.values() for name in ([column] if isinstance(column, str) else column)}
    texts = [
        name for name, value in row.fields.items() if name not in known and isinstance(value, str) and " " in value
    ]
    if texts and "question" not in row.columns and {"samples", "sample"} & row.columns.keys():
        warnings.warn(
            f'No column is known to hold the question, which sharpens the scores. If "{texts[0]}" does, '
            f'add --column "question={texts[0]}".',
            stacklevel=1,
        )


def _records(path: Path, named: Named, encoding: str | None, requests: FilePath | None) -> Iterator[Record]:
    match _format(path, named, encoding):
        case ".csv":
            return text.delimited(path, encoding, named, ",")
        case ".tsv":
            return text.delimited(path, encoding, named, "\t")
        case ".xlsx" | ".xlsm":
            return tables.workbook(path, named)
        case ".parquet":
            return tables.parquet(path, named)
        case ".eval":
            return logs.inspect(logs.inspect_archive(path))
        case ".txt":
            return text.plain_lines(path, encoding)
        case ".json" if (document := text.json_document(path, encoding)) is not None:
            return _from_document(document)
    return _from_json_lines(path, encoding, requests)


def _format(path: Path, named: Named, encoding: str | None) -> str:
    """By the file's ending, or else by how it starts."""
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv", ".xlsx", ".xlsm", ".parquet", ".eval", ".json"):
        return suffix
    if suffix in (".xls", ".ods", ".numbers", ".gz", ".zip"):
        raise InputError(f"{suffix} files cannot be read: save {path} as xlsx, CSV or JSON Lines.")
    start = next((line.strip() for line in text.lines(path, encoding) if line.strip()), "")
    if start in ("{", "[") or start.startswith(("[{", '["')):
        return ".json"
    if suffix in (".jsonl", ".ndjson") or start.startswith("{"):
        return ".jsonl"
    return ".csv" if text.is_table(path, encoding, named) else ".txt"


def _from_document(document: Any) -> Iterator[Record]:
    if logs.is_inspect_log(document):
        return logs.inspect(document.get("samples") or [])
    if isinstance(document, dict):
        # {"data": [...]}, under whatever name, unless the object is itself a row.
        is_row = {"question", "samples"} & Row(document).columns.keys()
        lists = [
            value
            for name, value in document.items()
            if isinstance(value, list) and value and (not is_row or name == "questions" or _is_row(value[0]))
        ]
        document = lists[0] if len(lists) == 1 else document
    rows = document if isinstance(document, list) else [document]
    return (text.json_record(f"Row {number}", row) for number, row in enumerate(rows, 1))


def _is_row(value: object) -> bool:
    return isinstance(value, dict) and "question" in Row(value).columns


def _from_json_lines(path: Path, encoding: str | None, requests: FilePath | None) -> Iterator[Record]:
    first = next((record.fields for record in text.json_lines(path, encoding) if not record.error), {})
    records = text.json_lines(path, encoding)
    if logs.is_harness_row(first):
        return logs.harness(records)
    if not logs.is_batch_row(first):
        return records
    if requests is None:
        raise InputError(f"{path} holds an OpenAI batch's results, but no prompts: add --requests ITS_INPUT_FILE.")
    return logs.batch(records, text.json_lines(Path(requests), encoding))


def _gathered(rows: Iterable[Row], named: Named) -> Iterator[Row]:
    """Rows with the same question and model become one, wherever they stand. Failing that, those with one id."""
    groups: dict[str, list[Row]] = {}
    by_id: dict[str, str] = {}
    identity = ""
    for row in rows:
        asked = [
            " ".join(plain(str(row.get(role) or "")).split()) for role in ("question", "context", "choices", "model")
        ]
        if row.error:
            groups[row.place] = [row]
            continue
        # Spreadsheets often name a question only on its first row.
        name = "" if row.get("id") is None else str(row.get("id"))
        if asked[0] or name:
            identity = by_id[name] = repr(asked) if asked[0] else by_id.get(name, name)
        elif not identity:
            raise InputError(f"{row.place} has a sample but no question or id: add one, so that rows can be grouped.")
        groups.setdefault(identity, []).append(row)
    for group in groups.values():
        yield group[0] if group[0].error else _as_one(group, named)


def _as_one(group: list[Row], named: Named) -> Row:
    """A field that differs between the rows becomes a list."""
    first = group[0]
    listed = {first.columns.get(role) for role in ("sample", *PER_SAMPLE)}
    fields = {}
    for name in dict.fromkeys(name for row in group for name in row.fields):
        values = [row.fields.get(name) for row in group]
        varies = any(value not in (values[0], None, "") for value in values)
        fields["samples" if name == first.columns["sample"] else name] = (
            values if name in listed or varies else values[0]
        )
    return Row(fields, first.place, None, named)
