"""Whole files: read a row, work on it, write it."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import tee
from pathlib import Path
from typing import TextIO, Unpack

from howsure.asking import Asker, AskOptions
from howsure.files.atomic import replacing
from howsure.files.jsonl import count_rows, read_rows, write_row
from howsure.files.rows import Row
from howsure.recorded import RowScorer
from howsure.results import Result
from howsure.scoring import ScoreOptions

FilePath = str | os.PathLike[str]
Progress = Callable[[int, int], None]

_ERRORS_KEPT = 10


@dataclass
class Summary:
    """How a file job went. The results themselves are in its output."""

    rows: int = 0
    abstained: int = 0
    failed: int = 0
    errors: list[str] = field(default_factory=list)
    """Those of the first few rows that have no score."""

    def count(self, result: Result, error: str | None) -> None:
        self.rows += 1
        self.failed += error is not None
        self.abstained += result.abstained and error is None
        if error and len(self.errors) < _ERRORS_KEPT:
            self.errors.append(error)


def run(
    questions: FilePath,
    output: FilePath,
    *,
    encoding: str | None = None,
    progress: Progress | None = None,
    **options: Unpack[AskOptions],
) -> Summary:
    """Ask every question in a file. `progress` is called with the rows done and the rows in all."""
    total = count_rows(Path(questions), encoding)
    rows, ahead = tee(read_rows(Path(questions), encoding))
    with replacing(Path(output), Path(questions)) as file:
        results = Asker(**options).results(row.question_or_error() for row in ahead)
        return _write(zip(rows, results, strict=True), file, total, progress, new_samples=True)


def score_file(
    samples: FilePath,
    output: FilePath,
    *,
    encoding: str | None = None,
    progress: Progress | None = None,
    **options: Unpack[ScoreOptions],
) -> Summary:
    """Score the recorded samples in a file."""
    total = count_rows(Path(samples), encoding)
    scorer = RowScorer(**options)
    scored = ((row, scorer.score_or_explain(row)) for row in read_rows(Path(samples), encoding))
    with replacing(Path(output), Path(samples)) as file:
        return _write(scored, file, total, progress, new_samples=False)


def _write(
    scored: Iterable[tuple[Row, Result]],
    file: TextIO,
    total: int,
    progress: Progress | None,
    *,
    new_samples: bool,
) -> Summary:
    summary = Summary()
    for row, result in scored:
        fields = row.output(result, new_samples=new_samples)
        write_row(file, fields)
        summary.count(result, fields["error"])
        if progress:
            progress(summary.rows, total)
    return summary
