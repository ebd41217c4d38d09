"""`fit`: from labelled rows to a calibration."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Unpack

from howsure.calibration.calibration import Calibration
from howsure.calibration.certifying import chosen_answers
from howsure.calibration.departures import DRAWING
from howsure.calibration.examples import Example
from howsure.calibration.training import FitOptions, Training, fit_examples
from howsure.confidence.comparison import Comparison
from howsure.core.errors import InputError
from howsure.core.keywords import picked, spells_out_keywords
from howsure.core.records import FilePath
from howsure.core.settings import Settings, only
from howsure.core.storage import check_output
from howsure.evaluation.ranking import Ranking, at_shares
from howsure.files.reading import Source
from howsure.metrics import Metric, MetricsLike, expanded, names_in
from howsure.models.ledger import Ledger
from howsure.models.plans import carry_out
from howsure.models.server.address import without_service
from howsure.pipeline.labels import Labelled, LabelOptions, about, labelled_rows
from howsure.pipeline.measurer import Measurer, Measuring
from howsure.similarity import SimilarityLike, resolve_similarity


class FitFileOptions(FitOptions, LabelOptions, total=False):
    similarity: Annotated[SimilarityLike | None, 'Default: the one that the rows were scored with, else "answer".']
    model: Annotated[str | None, "The name of the model that drew the samples, where the rows do not record it."]


@spells_out_keywords
def fit(labelled: Source, output: FilePath | None = None, **options: Unpack[FitFileOptions]) -> Calibration:
    """Learn the chance that an answer is right, from results or rows with `correct` labels or gold `answers`.

    The calibration is returned, and saved in any `output`. With `max_error` it also certifies a threshold.

    >>> howsure.fit(labelled, "calibration.json", max_error=0.2).certificate.answered
    40
    """
    training = Training(**picked(options, FitOptions))
    if output is not None:
        check_output(Path(output), labelled)
    items = [item for item in labelled_rows(labelled, options) if _is_usable(item)]
    if not items:
        raise InputError('No row has samples and a label: add a "correct" column, or gold "answers".')
    given, model = options.get("similarity"), options.get("model")
    settings = _shared_settings(items, with_similarity=not given)
    if model and settings.setdefault("model", without_service(model)) != without_service(model):
        raise InputError(f"The rows were drawn by {settings['model']}, not {model}: leave the model out.")
    similarity = resolve_similarity(given or settings.get("similarity"))
    samples = Counter(len(item.samples) for item in items).most_common(1)[0][0]
    if training.max_error or training.coverage:
        items = _certifiable(items, samples)
    examples = [Example(Comparison(item.samples, item.row.asked(), similarity), item.labels) for item in items]
    if training.metrics:
        training = replace(training, metrics=_measured(training.metrics, examples, items))
    calibration = fit_examples(examples, settings | {"similarity": similarity.name, "samples": samples}, training)
    if (certificate := calibration.certificate) and certificate.threshold is None:
        failure = _why_uncertified(calibration, examples, certificate.max_error)
        if output is not None:
            raise InputError(f"{failure} {output} was not written.")
        warnings.warn(f"{failure} This calibration abstains on everything.", stacklevel=3)
    if output is not None:
        calibration.save(output)
    return calibration


def _why_uncertified(calibration: Calibration, examples: Sequence[Example], max_error: float) -> str:
    confidences, wrong = chosen_answers(calibration, [example for example in examples if example.comparison.answers])
    [surest] = at_shares(Ranking(confidences, ~wrong).coverage(), [0.3])
    fix = (
        "allow more errors than that, or use a better model" if surest.error > max_error / 2 else "label more questions"
    )
    return (
        f"No threshold could be certified for an error rate of {max_error:g}. "
        f"Of the surest {surest.answered:.0%} of answers, {surest.error:.0%} are wrong or unlabelled: {fix}."
    )


def _measured(wanted: MetricsLike, examples: Sequence[Example], items: Sequence[Labelled]) -> list[Metric]:
    """Free metrics are worked out for every answer. The others come from the rows, or from NLI if they were named."""
    named, metrics = names_in(wanted), expanded(wanted)
    recorded = [item.row.metrics() for item in items]
    absent = {metric.name for metric in metrics if not all(metric.name in values for values in recorded)}
    computable = [m for m in metrics if m.is_free or (m.name in named & absent and "model" not in m.needs)]
    measurer = Measurer(Measuring.of({"metrics": computable}), None, Ledger(), is_recorded=True)
    for example, values in zip(examples, recorded, strict=True):
        example.comparison.metrics |= values
        carry_out(measurer.measure(example.comparison), None, Ledger())
    known = {name for e in examples for name, value in e.comparison.metrics.items() if value is not None}
    if missing := sorted((named - known) or (set() if known & {m.name for m in metrics} else absent)):
        raise InputError(
            f'The rows have no values of {missing[0]}: add them to the run first, with `metrics="{missing[0]}"`.'
        )
    return [metric for metric in metrics if metric.name in known]


def _is_usable(item: Labelled) -> bool:
    with about(item.row):
        if item.row.settings.get("early_stop"):
            raise InputError("These samples were stopped early: fit on a run without `early_stop=`.")
        has_label = item.has_label or item.row.labels(len(item.labels)) is False
    return len(item.samples) > 1 and has_label


def _certifiable(items: Sequence[Labelled], samples: int) -> list[Labelled]:
    """A guarantee rests on independent questions, each with the number of samples that it will be used with."""
    distinct: dict[object, Labelled] = {}
    for item in items:
        asked = [item.row.get(role) for role in ("question", "context", "choices")]
        if len(item.samples) == samples:
            distinct.setdefault(repr(asked) if asked[0] else id(item), item)
    if left_out := len(items) - len(distinct):
        warnings.warn(
            f"Left out {left_out:,} rows that repeat a question or do not have {samples} samples.", stacklevel=4
        )
    return list(distinct.values())


def _shared_settings(items: Sequence[Labelled], *, with_similarity: bool) -> Settings:
    """One calibration serves one model with one sweep."""
    names = [name for name in (*DRAWING, "backend", "measured_with") if name != "samples"]
    if with_similarity:
        names.append("similarity")
    first = items[0].row.settings
    for item in items:
        for name in names:
            if (value := item.row.settings.get(name)) != first.get(name):
                message = f"The {name} is {value}, and {first.get(name)} in the first row: fit each kind on its own."
                raise InputError(item.row.explained(message))
    return only(first, names)
