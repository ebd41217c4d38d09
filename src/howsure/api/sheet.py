"""`export_sheet`: the chosen answers, for people to label."""

from pathlib import Path
from typing import Unpack

from howsure.answers.replies import without_reasoning
from howsure.core.errors import InputError
from howsure.core.keywords import spells_out_keywords
from howsure.core.records import FilePath, Json
from howsure.core.storage import check_output
from howsure.files.reading import ReadOptions, Source, read_rows, rereadable
from howsure.files.rows import Row
from howsure.files.writing import row_writer
from howsure.pipeline.labels import about

_SHOWN = ("id", "context", "question", "choices")
_CARRIED = ("samples", "finish_reasons", "logprobs", "token_logprobs", "tokens")


@spells_out_keywords
def export_sheet(scored: Source, output: FilePath, **options: Unpack[ReadOptions]) -> int:
    """Write a table with each chosen answer and an empty `correct` column, and return how many rows it has.

    It hides the confidences, which would sway the labels, and carries the samples, so that `fit` reads it alone.

    >>> howsure.export_sheet(howsure.score_many(labelled), "sheet.csv")
    60
    """
    check_output(Path(output), scored)
    if Path(output).is_file():
        raise InputError(f"{output} exists, and may hold someone's labels: remove it, or choose another name.")
    count = 0
    with rereadable(scored) as source, row_writer(Path(output)) as add:
        for row in read_rows(source, with_samples=True, **options):
            with about(row):
                if not row.is_ours:
                    raise InputError("The row is not scored: make the sheet from the output of `run` or `score`.")
                if not row.fields.get("error"):
                    add(_to_label(row))
                    count += 1
    return count


def _to_label(row: Row) -> Json:
    fields = {role: row.get(role) for role in _SHOWN if role in row.columns}
    if row.best is None:
        # There is nothing to judge, but the question still counts.
        fields |= {"answer": "(no answer)", "correct": "no"}
    else:
        fields |= {"answer": without_reasoning(row.samples()[row.best].text), "correct": ""}
    fields |= {"best": row.best} | {role: row.get(role) for role in _CARRIED if role in row.columns}
    if metrics := row.metrics():
        fields["metrics"] = metrics
    return fields | {"settings": {"howsure_format": row.fields["settings"]["howsure_format"], **row.settings}}
