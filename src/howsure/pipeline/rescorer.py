"""Score samples that already exist."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, Unpack

from howsure.core.errors import InputError
from howsure.core.prompts import checked_template, messages_for
from howsure.core.records import FilePath
from howsure.core.sampling import Sampling
from howsure.files.rows import Row
from howsure.metrics import METRICS
from howsure.metrics.evidence import Probing
from howsure.models import Deferred, ModelLike, resolve_model
from howsure.models.ledger import Ledger, open_ledger
from howsure.pipeline.measurer import MeasureOptions, Measurer, Sampled
from howsure.pipeline.result import Result
from howsure.pipeline.scorer import ScoreOptions, Scorer


class RowOptions(ScoreOptions, MeasureOptions, total=False):
    model: ModelLike | Deferred | None
    """Only for metrics and spans that ask the model more."""


class RecordedOptions(RowOptions, total=False):
    store: FilePath | None


class RowScorer:
    """An option that is not given comes from the row's own settings, so rescoring changes nothing."""

    def __init__(self, ledger: Ledger | None = None, **options: Unpack[RowOptions]) -> None:
        self.ledger = ledger or Ledger()
        self._given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        model = self._given.pop("model", None)
        measuring: Any = {name: self._given.pop(name) for name in MeasureOptions.__optional_keys__ & self._given.keys()}
        self._scorers: dict[tuple[tuple[str, Any], ...], Scorer] = {(): Scorer(**self._given)}
        self.calibration = self._given["calibration"] = self._scorers[()].calibration
        self._measurer = Measurer(self.calibration, **measuring)
        self._measurer.use(None if model is None else resolve_model(model), self.ledger, is_recorded=True)
        # Another way of scoring has another scale, to which a recorded threshold does not carry over.
        rescaled = {name for name, value in self._given.items() if value is not None} - {"threshold"}
        recorded = () if "calibration" in rescaled else ("similarity", "aggregator", *["threshold"] * (not rescaled))
        # These follow the similarity and the chosen answer, and cost nothing to ask for again.
        self._outdated = {name for name, metric in METRICS.items() if metric.is_free and rescaled}
        self._from_rows = [name for name in recorded if name not in self._given]

    def score(self, row: Row) -> Result:
        """Raises `InputError` for a row that cannot be scored as it stands."""
        [result] = self._measurer.results([self._case(row)], raises=True)
        return result

    def results(self, rows: Iterable[Row]) -> Iterator[Result]:
        return self._measurer.results(map(self._case_or_error, rows))

    def _case(self, row: Row) -> Sampled:
        settings = row.settings
        scorer = self._as_recorded(settings) if settings else self._scorers[()]
        comparison = scorer.compare(row.samples_or_texts(), row.asked())
        if settings:
            comparison.metrics |= {name: value for name, value in row.metrics().items() if name not in self._outdated}
        return Sampled(comparison, scorer, settings, partial(_asked_with, row))

    def _as_recorded(self, settings: Mapping[str, Any]) -> Scorer:
        recorded = tuple((name, settings[name]) for name in self._from_rows if name in settings)
        if recorded not in self._scorers:
            self._scorers[recorded] = Scorer(**dict(recorded) | self._given)
        return self._scorers[recorded]

    def _case_or_error(self, row: Row) -> Sampled | Result:
        try:
            return self._case(row)
        except InputError as error:
            return Result(error=str(error))


@contextmanager
def opened_scorer(options: RecordedOptions) -> Iterator[RowScorer]:
    rest: Any = dict(options)
    with open_ledger(rest.pop("store", None), None, None) as ledger:
        yield RowScorer(ledger, **rest)


def _asked_with(row: Row) -> Probing:
    settings = row.settings
    messages = partial(messages_for, system=settings.get("system"), template=checked_template(settings.get("template")))
    return Probing(row.question(), messages, Sampling.recorded(settings))
