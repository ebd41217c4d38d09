"""`evaluate`: from labelled rows to figures."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from howsure.calibration.calibration import Calibration, CalibrationLike
from howsure.confidence.comparison import Comparison
from howsure.core.errors import InputError
from howsure.core.keywords import checks_keywords
from howsure.evaluation.consistency import pair_totals
from howsure.evaluation.evaluation import Evaluation, Measured, Outcome
from howsure.files.reading import Source, take_read_options
from howsure.pipeline.labels import Labelled, LabelOptions, about, labelled_rows
from howsure.pipeline.rescorer import RowScorer
from howsure.similarity import resolve_similarity


class _Method:
    """Gathers one method's outcomes: those that the rows record, or those of a scorer."""

    def __init__(self, name: str, scorer: RowScorer | None = None) -> None:
        self.name, self._scorer, self._by_default = name, scorer, RowScorer()
        self.outcomes: dict[tuple[str, int], Outcome] = {}
        self.calibrated = True
        self._seen: dict[str, int] = {}

    def add(self, item: Labelled) -> None:
        row = item.row
        question = f"{row.get('id')}\n{row.get('question') or ''}"
        self._seen[question] = self._seen.get(question, 0) + 1
        if any(label is not None for label in item.labels) and len(item.samples) != 1:
            with about(row):
                if outcome := self._outcome(item):
                    self.outcomes[question, self._seen[question]] = outcome

    def _outcome(self, item: Labelled) -> Outcome | None:
        row = item.row
        if not item.samples:
            self.calibrated = False
            return None if self._scorer or row.confidence() is None else Outcome(row.confidence(), item.labels[0])
        fields: Any = row.fields
        if self._scorer or not (row.is_ours and "confidences" in fields):
            result = (self._scorer or self._by_default).score(row)
            fields, best, comparison = result.to_dict(with_samples=False), result.best, result.comparison
        else:
            best, comparison = row.best, _recorded_comparison(item)
        if fields.get("error"):
            return None
        confidences = fields["confidences"]
        are_numbers = isinstance(confidences, list) and all(
            isinstance(c, int | float) and 0 <= c <= 1 for c in confidences
        )
        if not are_numbers or len(confidences) != len(item.samples):
            raise InputError('"confidences" does not match the samples: score the row again.')
        self.calibrated &= bool(fields.get("calibrated"))
        return Outcome(
            confidence=None if best is None else confidences[best],
            correct=item.label_of(best),
            samples=[(c, label) for c, label in zip(confidences, item.labels, strict=True) if label is not None],
            pairs=pair_totals(comparison.between_samples(), item.labels) if comparison else None,
            abstained=bool(fields.get("abstained")),
            metrics={} if self._scorer else row.sureness(),
        )


@checks_keywords
def evaluate(
    scored: Source, *others: Source, compare: Sequence[CalibrationLike] = (), **options: Unpack[LabelOptions]
) -> Evaluation:
    """Measure confidences against `correct` labels or gold `answers`.

    `others` are the same questions scored in other ways. `compare` rescores the first source, with each
    similarity name or calibration in it. Their figures, on the questions that all share, are in `compared`.
    """
    reading = take_read_options(options)
    methods: list[_Method] = []
    for number, source in enumerate((scored, *others)):
        name = Path(source).name if isinstance(source, str | os.PathLike) else f"rows {number + 1}"
        fed = [_Method(name), *([] if number else map(_rescoring, [compare] if isinstance(compare, str) else compare))]
        for item in labelled_rows(source, options.get("grader"), reading):
            for method in fed:
                method.add(item)
        if empty := next((method for method in fed if not method.outcomes), None):
            raise InputError(f'No row of {empty.name} has a score and a label: add "correct", or gold "answers".')
        methods += fed
    shared = [key for key in methods[0].outcomes if all(key in method.outcomes for method in methods)]
    if len(methods) > 1:
        # A label on one method's chosen answer says nothing of another's, and a pair needs both.
        shared = [key for key in shared if all(method.outcomes[key].correct is not None for method in methods)]
    if not shared:
        raise InputError("The files have no question in common: compare scorings of the same questions.")
    first, *rest = (Measured(m.name, [m.outcomes[key] for key in shared], calibrated=m.calibrated) for m in methods)
    evaluation = first.evaluation()
    if left_out := len(methods[0].outcomes) - len(shared):
        evaluation.notes.append(f"{left_out:,} questions are left out, since not every method's answer has a label.")
    return replace(evaluation, compared=[other.evaluation(first) for other in rest])


def _rescoring(way: CalibrationLike) -> _Method:
    if isinstance(way, Calibration):
        return _Method(way.method, RowScorer(calibration=way))
    if isinstance(way, os.PathLike) or way.lower().endswith(".json"):
        return _Method(Path(way).name, RowScorer(calibration=way))
    return _Method(way, RowScorer(similarity=way, aggregator="mean"))


def _recorded_comparison(item: Labelled) -> Comparison | None:
    name = str(item.row.settings.get("similarity", "answer"))
    return None if name.startswith("custom:") else Comparison(item.samples, item.row.asked(), resolve_similarity(name))
