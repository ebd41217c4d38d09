"""Whole files: read a row, work on it, write it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import tee
from pathlib import Path
from typing import Any, Unpack

from howsure.core.keywords import checks_keywords
from howsure.core.records import FilePath, Progress, Usage
from howsure.core.storage import check_output
from howsure.files.outputs import explained_row, output_row
from howsure.files.reading import ReadOptions, Source, read_rows, rereadable, take_read_options
from howsure.files.rows import Row
from howsure.files.writing import row_writer
from howsure.pipeline.cascade import AskOptions, opened
from howsure.pipeline.explainer import ExplainOptions, opened_explainer
from howsure.pipeline.rescorer import RecordedOptions, opened_scorer
from howsure.pipeline.result import Result

_ERRORS_KEPT = 10


class RunOptions(AskOptions, ReadOptions, total=False):
    pass


class ScoreFileOptions(RecordedOptions, ReadOptions, total=False):
    pass


class ExplainFileOptions(ExplainOptions, ReadOptions, total=False):
    pass


@dataclass
class Summary:
    """How a file job went. The results themselves are in its output."""

    rows: int = 0
    abstained: int = 0
    failed: int = 0
    errors: list[str] = field(default_factory=list)
    """Those of the first few rows that have no score."""
    incomplete: int = 0
    """Rows that were scored with some samples failed, which lowers their confidence."""
    spent: Usage = field(default_factory=Usage)
    reused: int = 0
    """Samples that came from the store."""
    verdicts: Counter[str] = field(default_factory=Counter)
    """From `explain_file`: how many questions got each."""

    def count(self, error: str | None, *, abstained: bool = False, incomplete: bool = False) -> None:
        self.rows += 1
        self.failed += error is not None
        self.abstained += abstained and error is None
        self.incomplete += incomplete and error is None
        if error and len(self.errors) < _ERRORS_KEPT:
            self.errors.append(error)


@checks_keywords
def run(
    questions: Source, output: FilePath, *, progress: Progress | None = None, **options: Unpack[RunOptions]
) -> Summary:
    """Ask every question in a file. Samples are kept beside the output, so the same call again resumes.

    `progress` is called with the rows done and the rows in all.
    """
    options.setdefault("store", store_beside(output))
    with _Job(questions, output, options, progress, new_samples=True).open() as job, opened(options) as cascade:
        rows, ahead = tee(job.rows())
        with closing(cascade.results(row.question_or_error() for row in ahead)) as results:
            job.write(zip(rows, results, strict=True))
    job.summary.spent, job.summary.reused = cascade.ledger.spent, cascade.ledger.reused
    return job.summary


@checks_keywords
def score_file(
    samples: Source, output: FilePath, *, progress: Progress | None = None, **options: Unpack[ScoreFileOptions]
) -> Summary:
    """Score the recorded samples in a file."""
    if options.get("model") is not None:
        options.setdefault("store", store_beside(output))
    with _Job(samples, output, options, progress, new_samples=False).open() as job, opened_scorer(options) as scorer:
        rows, ahead = tee(job.rows())
        job.write(zip(rows, scorer.results(ahead), strict=True))
    job.summary.spent, job.summary.reused = scorer.ledger.spent, scorer.ledger.reused
    return job.summary


@checks_keywords
def explain_file(
    questions: Source, output: FilePath, *, progress: Progress | None = None, **options: Unpack[ExplainFileOptions]
) -> Summary:
    """Explain every question in a file. Like `run`, it resumes."""
    options.setdefault("store", store_beside(output))
    with (
        _Job(questions, output, options, progress, new_samples=True).open() as job,
        opened_explainer(options) as explainer,
    ):
        rows, ahead = tee(job.rows())
        for row, found in zip(rows, explainer.explanations(row.question_or_error() for row in ahead), strict=True):
            job.summary.verdicts[found.verdict] += 1
            job.add(explained_row(row, found.to_dict()), incomplete=bool(found.stages.get("errors")))
    job.summary.spent, job.summary.reused = explainer.ledger.spent, explainer.ledger.reused
    return job.summary


def store_beside(output: FilePath) -> Path | None:
    path = Path(output)
    is_stream = str(output) == "-" or (path.exists() and not path.is_file())
    return None if is_stream else path.with_name(f"{path.name}.samples.sqlite")


class _Job:
    def __init__(
        self, source: Source, output: FilePath, options: Any, progress: Progress | None, *, new_samples: bool
    ) -> None:
        self._reading = take_read_options(options)
        self._source, self._output, self._progress, self._new_samples = source, Path(output), progress, new_samples
        check_output(
            self._output, source, self._reading.get("requests"), options.get("calibration"), options.get("store")
        )
        self.summary = Summary()

    @contextmanager
    def open(self) -> Iterator["_Job"]:
        with rereadable(self._source) as self._source, row_writer(self._output) as self._add:
            self._check_column("question" if self._new_samples else "samples")
            # Before a run, this also finds a fault in the file while nothing has been paid for.
            self._total = sum(1 for _ in self.rows()) if self._progress or self._new_samples else 0
            yield self

    def _check_column(self, role: str) -> None:
        """One message, and no output, where every row would get the same error."""
        first = None
        for row in self.rows():
            if role in row.columns:
                return
            first = first or (None if row.error else row)
        if first:
            first.required(role)

    def rows(self) -> Iterator[Row]:
        return read_rows(self._source, with_samples=not self._new_samples, **self._reading)

    def write(self, scored: Iterable[tuple[Row, Result]]) -> None:
        for row, result in scored:
            incomplete = bool(result.sample_errors) if self._new_samples else any(p.error for p in result.probes)
            incomplete |= any(step.error for step in result.steps)
            self.add(
                output_row(row, result.to_dict(with_samples=self._new_samples), new_samples=self._new_samples),
                abstained=result.abstained,
                incomplete=incomplete,
            )

    def add(self, fields: Mapping[str, Any], **outcome: bool) -> None:
        self._add(fields)
        self.summary.count(fields["error"], **outcome)
        if self._progress:
            self._progress(self.summary.rows, self._total)
