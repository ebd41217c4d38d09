"""`fit`: from labelled rows to a calibration."""

import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from pydantic import ValidationError

from howsure.calibration.calibration import Calibration, Settings
from howsure.calibration.certifying import chosen_answers
from howsure.calibration.examples import Example
from howsure.calibration.training import FitOptions, check_options, fit_examples
from howsure.confidence.comparison import Comparison
from howsure.core.errors import InputError
from howsure.core.keywords import checks_keywords
from howsure.core.records import FilePath
from howsure.core.storage import check_output
from howsure.evaluation.ranking import Ranking, at_shares
from howsure.files.reading import Source, take_read_options
from howsure.metrics import Metric, MetricsLike, expanded, names_in
from howsure.models.ledger import Ledger
from howsure.models.plans import carry_out
from howsure.models.server.address import without_service
from howsure.pipeline.labels import Labelled, LabelOptions, about, labelled_rows
from howsure.pipeline.measurer import Measurer
from howsure.similarity import SimilarityLike, resolve_similarity


class FitFileOptions(FitOptions, LabelOptions, total=False):
    similarity: SimilarityLike | None
    """Default: the one that the rows were scored with, else "answer"."""
    model: str | None
    """The name of the one that drew the samples, where the rows do not record it."""


@checks_keywords
def fit(labelled: Source, output: FilePath | None = None, **options: Unpack[FitFileOptions]) -> Calibration:
    """Learn the chance that an answer is right from rows with `correct` labels or gold `answers`."""
    reading, grader, given = take_read_options(options), options.pop("grader", None), options.pop("similarity", None)
    model = options.pop("model", None)
    fit_options: Any = options
    check_options(fit_options)
    if output is not None:
        check_output(Path(output), labelled)
    items = [item for item in labelled_rows(labelled, grader, reading) if _is_usable(item)]
    if not items:
        raise InputError('No row has samples and a label: add a "correct" column, or gold "answers".')
    recorded = _shared_settings(items, ignored=("similarity",) if given else ())
    if model and recorded.setdefault("model", without_service(model)) != without_service(model):
        raise InputError(f"The rows were drawn by {recorded['model']}, not {model}: leave the model out.")
    similarity = resolve_similarity(given or recorded.get("similarity"))
    samples = Counter(len(item.samples) for item in items).most_common(1)[0][0]
    if options.get("max_error") or options.get("coverage"):
        items = _certifiable(items, samples)
    examples = [Example(Comparison(item.samples, item.row.asked(), similarity), item.labels) for item in items]
    if wanted := options.get("metrics"):
        fit_options["metrics"] = _measured(wanted, examples, items)
    try:
        settings = Settings.model_validate(recorded | {"similarity": similarity.name, "samples": samples})
    except ValidationError as error:
        raise InputError("The rows' recorded settings are damaged: run or score them again.") from error
    calibration = fit_examples(examples, settings, **fit_options)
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
    measurer = Measurer(
        metrics=[m for m in metrics if m.is_free or (m.name in named & absent and "model" not in m.needs)]
    )
    measurer.use(None, Ledger(), is_recorded=True)
    for example, values in zip(examples, recorded, strict=True):
        example.comparison.metrics |= values
        carry_out(measurer.measure(example.comparison), None, Ledger())
    known = {name for e in examples for name, value in e.comparison.metrics.items() if value is not None}
    if missing := sorted((named - known) or (set() if known & {m.name for m in metrics} else absent)):
        raise InputError(f"The rows have no values of {missing[0]}: add them with `run --metrics {missing[0]}` first.")
    return [metric for metric in metrics if metric.name in known]


def _is_usable(item: Labelled) -> bool:
    with about(item.row):
        if item.row.settings.get("early_stop"):
            raise InputError("These samples were stopped early: fit on a run without --early-stop.")
        has_label = any(label is not None for label in item.labels) or item.row.labels(len(item.labels)) is False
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


def _shared_settings(items: Sequence[Labelled], ignored: Sequence[str]) -> dict[str, Any]:
    """One calibration serves one model with one sweep."""
    names = [f.alias or name for name, f in Settings.model_fields.items() if name not in ("samples", *ignored)]
    first = items[0].row.settings
    for item in items:
        for name in names:
            if (value := item.row.settings.get(name)) != first.get(name):
                message = f"The {name} is {value}, and {first.get(name)} in the first row: fit each kind on its own."
                raise InputError(item.row.explained(message))
    return {name: first[name] for name in names if name in first}
