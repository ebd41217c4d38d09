"""`report`: from a scored file, an explained file or a study to one page."""

import os
from pathlib import Path
from typing import Unpack

from howsure.core.errors import InputError, needs_extra
from howsure.core.keywords import picked, spells_out_keywords
from howsure.core.records import FilePath, Json
from howsure.core.storage import check_output
from howsure.files.reading import ReadOptions, Source, read_rows, rereadable
from howsure.pipeline.labels import LabelOptions, labelled_rows
from howsure.reports.page import Report
from howsure.studies.folder import StudyFolder, is_part, read_part


@spells_out_keywords
def report(
    source: Source, output: FilePath | None = None, *, figures: FilePath | None = None, **options: Unpack[LabelOptions]
) -> Report:
    """Make one self-contained HTML page, with findings in words, figures and a searchable table.

    `source` is results, the output of `run`, `score` or `explain`, or a study's folder or summary.json.
    `figures` is a folder in which to save each figure as SVG and PNG.

    >>> howsure.report(howsure.score_many(labelled), "page.html").findings[0]
    'Agreement tells right answers from wrong ones: ...'
    """
    if output is not None:
        check_output(Path(output), source)
    made = _build(source, options)
    if output is not None:
        made.save(output)
    if figures is not None:
        made.save_figures(figures)
    return made


def _build(source: Source, options: LabelOptions) -> Report:
    with needs_extra("report", "A report"):
        from howsure.reports.explanations import explanation_report, is_explained
        from howsure.reports.scores import score_report
        from howsure.reports.study import study_report
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    title = path.resolve().name if path else "Results"
    if path and (summary := _summary_at(path)):
        return study_report(title, summary)
    reading = picked(options, ReadOptions)
    with rereadable(source) as readable:
        first = next(read_rows(readable, with_samples=False, **reading))
        if is_explained(first):
            return explanation_report(title, read_rows(readable, with_samples=False, **reading))
        return score_report(title, labelled_rows(readable, options))


def _summary_at(path: Path) -> Json | None:
    if path.is_dir():
        return read_part(StudyFolder(path).summary)
    if not is_part(path):
        return None
    if "selection" not in (summary := read_part(path)):
        raise InputError(f"{path} is only a part of a study: give the study's folder.")
    return summary
