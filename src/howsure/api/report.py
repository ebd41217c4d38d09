"""`report`: from a scored file, an explained file or a study to one page."""

import os
from pathlib import Path
from typing import Any, Unpack

from howsure.core.errors import InputError, needs_extra
from howsure.core.keywords import checks_keywords
from howsure.core.records import FilePath
from howsure.core.storage import check_output
from howsure.files.reading import ReadOptions, Source, read_rows, rereadable, take_read_options
from howsure.grading import GraderLike
from howsure.pipeline.labels import LabelOptions, labelled_rows
from howsure.reports.page import Report
from howsure.studies.folder import StudyFolder, is_part, read_part

__all__ = ["Report", "report"]


@checks_keywords
def report(
    source: Source, output: FilePath | None = None, *, figures: FilePath | None = None, **options: Unpack[LabelOptions]
) -> Report:
    """`source` is the output of `run`, `score` or `explain`, or a study's folder or summary.json.

    `figures` is a folder in which to save each figure as SVG and PNG.
    """
    if output is not None:
        check_output(Path(output), source)
    made = _build(source, options.pop("grader", None), take_read_options(options))
    if output is not None:
        made.save(output)
    if figures is not None:
        made.save_figures(figures)
    return made


def _build(source: Source, grader: GraderLike | None, reading: ReadOptions) -> Report:
    with needs_extra("report", "A report"):
        from howsure.reports.explanations import explanation_report, is_explained
        from howsure.reports.scores import score_report
        from howsure.reports.study import study_report
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    title = path.resolve().name if path else "Results"
    if path and (summary := _summary_at(path)):
        return study_report(title, summary)
    with rereadable(source) as readable:
        first = next(read_rows(readable, with_samples=False, **reading))
        if is_explained(first):
            return explanation_report(title, read_rows(readable, with_samples=False, **reading))
        return score_report(title, labelled_rows(readable, grader, reading))


def _summary_at(path: Path) -> dict[str, Any] | None:
    if path.is_dir():
        return read_part(StudyFolder(path).summary)
    if not is_part(path):
        return None
    if "selection" not in (summary := read_part(path)):
        raise InputError(f"{path} is only a part of a study: give the study's folder.")
    return summary
