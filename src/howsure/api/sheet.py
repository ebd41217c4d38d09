"""`export_sheet`: the chosen answers, for people to label."""

import random
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Unpack

from howsure.answers.replies import without_reasoning
from howsure.core.errors import InputError
from howsure.core.keywords import spells_out_keywords
from howsure.core.records import FilePath, Json
from howsure.core.sampling import whole_number
from howsure.core.storage import check_output
from howsure.files.cells import to_cell
from howsure.files.reading import ReadOptions, Source, read_rows, rereadable
from howsure.files.rows import NO_ANSWER, Row
from howsure.files.writing import row_writer
from howsure.pipeline.labels import about

_LONGEST_EXCEL_CELL = 32_767
_SHOWN = ("id", "context", "question", "choices")
_CARRIED = ("samples", "finish_reasons", "logprobs", "token_logprobs", "tokens")


@spells_out_keywords
def export_sheet(
    scored: Source, output: FilePath, *, limit: int | None = None, seed: int = 0, **options: Unpack[ReadOptions]
) -> int:
    """Write a table with each chosen answer and an empty `correct` column, and return how many rows it has.

    It hides the confidences, which would sway the labels, and carries the samples, so that `fit` reads it alone.
    With `limit`, it holds that many rows, drawn at random by `seed`: a guarantee needs a label on every row.

    >>> howsure.export_sheet(howsure.score_many(labelled), "sheet.csv", limit=25)
    25
    """
    check_output(Path(output), scored)
    if Path(output).is_file():
        raise InputError(f"{output} exists, and may hold someone's labels: remove it, or choose another name.")
    with rereadable(scored) as source, row_writer(Path(output)) as add:
        chosen: Sequence[int] = range(sum(1 for _ in _scored_rows(source, options)))
        if limit is not None:
            chosen = random.Random(seed).sample(chosen, min(whole_number("limit", limit, 1), len(chosen)))
        wanted, too_long = set(chosen), 0
        for number, row in enumerate(_scored_rows(source, options)):
            if number in wanted:
                with about(row):
                    add(fields := _to_label(row))
                too_long += any(len(to_cell(value)) > _LONGEST_EXCEL_CELL for value in fields.values())
    if too_long and Path(output).suffix.lower() in (".csv", ".tsv"):
        warnings.warn(
            f"In {too_long:,} rows a cell is over {_LONGEST_EXCEL_CELL:,} characters, which Excel would cut, losing "
            "the samples: label this sheet in another program.",
            stacklevel=3,
        )
    return len(wanted)


def _scored_rows(source: Source, options: ReadOptions) -> Iterator[Row]:
    for row in read_rows(source, with_samples=True, **options):
        if not row.is_ours:
            raise InputError(
                row.explained("The row is not scored: make the sheet from the output of `run` or `score`.")
            )
        if not row.fields.get("error"):
            yield row


def _to_label(row: Row) -> Json:
    fields = {role: row.get(role) for role in _SHOWN if role in row.columns}
    if row.best is None:
        # There is nothing to judge, but the question still counts.
        fields |= {"answer": NO_ANSWER, "correct": "no"}
    else:
        fields |= {"answer": without_reasoning(row.samples()[row.best].text), "correct": ""}
    fields |= {"best": row.best} | {role: row.get(role) for role in _CARRIED if role in row.columns}
    if supports := row.supports(len(row.samples())):
        fields["supports"] = supports
    if metrics := row.metrics():
        fields["metrics"] = metrics
    return fields | {"settings": {"howsure_format": row.fields["settings"]["howsure_format"], **row.settings}}
