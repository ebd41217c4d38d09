"""Rows with their labels: read from `correct`, or graded against gold answers. And the sheet for people to label."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from howsure.answers.replies import Reply, without_reasoning
from howsure.core.batches import chunks
from howsure.core.errors import InputError
from howsure.core.keywords import checks_keywords
from howsure.core.records import FilePath, Sample
from howsure.core.storage import check_output
from howsure.files.reading import ReadOptions, Source, read_rows, rereadable
from howsure.files.rows import Row
from howsure.files.writing import row_writer
from howsure.grading import Case, Grader, GraderLike, resolve_grader
from howsure.pipeline.rescorer import RowScorer

_CARRIED = ("samples", "finish_reasons", "logprobs", "token_logprobs", "tokens")


class LabelOptions(ReadOptions, total=False):
    grader: GraderLike | None
    """How gold answers are checked. Naming one overrides the rows' own `correct` labels."""


class Labelled(NamedTuple):
    row: Row
    samples: list[Sample]
    labels: list[bool | None]
    """For each sample; or one, for a row that has a confidence and no samples."""

    def label_of(self, sample: int | None) -> bool | None:
        """A label holds for every sample with the same text. No answer is a wrong one."""
        by_text = {s.text: label for s, label in zip(self.samples, self.labels, strict=True) if label is not None}
        return sample is not None and by_text.get(self.samples[sample].text)


@contextmanager
def about(row: Row) -> Iterator[None]:
    """Leaving a broken row out would bias what is learned or reported, so it stops the job, by name."""
    try:
        yield
    except InputError as error:
        raise InputError(row.explained(error)) from error


def labelled_rows(source: Source, grader: GraderLike | None, reading: ReadOptions) -> Iterator[Labelled]:
    grading, scorer = resolve_grader(grader), RowScorer()
    with rereadable(source) as readable:
        for rows in chunks(read_rows(readable, with_samples=True, **reading)):
            found = [_with_own_labels(row, scorer, ignored=grader is not None) for row in rows]
            _grade([item for item in found if all(label is None for label in item.labels)], grading)
            yield from found


def _with_own_labels(row: Row, scorer: RowScorer, *, ignored: bool) -> Labelled:
    with about(row):
        # A row that failed in `run` or `score` may have no samples, and one scored elsewhere has only a confidence.
        failed = row.is_ours and row.fields.get("error")
        has_no_samples = failed or (not row.error and "samples" not in row.columns and "confidence" in row.columns)
        samples = [] if has_no_samples else row.samples()
        labels = None if failed or (ignored and row.gold()) else row.labels(len(samples) or 1)
        if isinstance(labels, list):
            return Labelled(row, samples, labels)
        if labels is None or not samples:
            return Labelled(row, samples, [labels] * (len(samples) or 1))
        best = row.best if row.is_ours and "best" in row.fields else scorer.score(row).best
        return Labelled(row, samples, [labels if at == best else None for at in range(len(samples))])


def _grade(items: Iterable[Labelled], grader: Grader) -> None:
    """Fills in the labels. Each distinct reply is graded once, and one that gives no answer is wrong."""
    cases: list[Case] = []
    owners: list[tuple[Labelled, list[int]]] = []
    for item in items:
        if not (gold := item.row.gold()):
            continue
        asked = item.row.asked()
        places: dict[tuple[str, bool], list[int]] = {}
        for at, sample in enumerate(item.samples):
            if sample.finish_reason != "error":
                places.setdefault((sample.text, sample.finish_reason == "length"), []).append(at)
                item.labels[at] = False
        for (text, cut_off), ats in places.items():
            if not (reply := Reply(text, asked, cut_off=cut_off)).non_answer:
                cases.append(Case(reply, gold, item.row.fields))
                owners.append((item, ats))
    for (item, ats), verdict in zip(owners, grader.grade(cases), strict=True):
        for at in ats:
            item.labels[at] = verdict


@checks_keywords
def export_sheet(scored: Source, output: FilePath, **options: Unpack[ReadOptions]) -> int:
    """Write a table with each chosen answer and an empty `correct` column, and return how many rows it has.

    It hides the confidences, which would sway the labels, and carries the samples, so that `fit` reads it alone.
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
                if row.fields.get("error"):
                    continue
                best, samples = row.best, row.samples()
            # With no answer there is nothing to judge, but the question still counts.
            answer = "(no answer)" if best is None else without_reasoning(samples[best].text)
            shown: dict[str, Any] = {
                role: row.get(role) for role in ("id", "context", "question", "choices") if role in row.columns
            }
            carried: dict[str, Any] = {role: row.get(role) for role in _CARRIED if role in row.columns} | (
                {"metrics": metrics} if (metrics := row.metrics()) else {}
            )
            label = "no" if best is None else ""
            add(shown | {"answer": answer, "correct": label, "best": best, **carried, "settings": row.settings})
            count += 1
    return count
