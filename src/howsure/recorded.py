"""Score samples that already exist."""

from typing import Any, Unpack

from howsure.errors import InputError
from howsure.files.rows import Row
from howsure.results import Result
from howsure.scoring import ScoreOptions, Scorer


class RowScorer:
    """An option that is not given comes from the row's own settings, so rescoring changes nothing."""

    def __init__(self, **options: Unpack[ScoreOptions]) -> None:
        self._given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        self._scorers: dict[tuple[tuple[str, Any], ...], Scorer] = {(): Scorer(**self._given)}
        # Another way of scoring has another scale, to which a recorded threshold does not carry over.
        rescaled = self._given.keys() - {"threshold"}
        recorded = () if "calibration" in rescaled else ("similarity", "aggregator", *["threshold"] * (not rescaled))
        self._from_rows = [name for name in recorded if name not in self._given]

    def score(self, row: Row) -> Result:
        settings = row.settings
        recorded = tuple((name, _checked(name, settings[name])) for name in self._from_rows if name in settings)
        if recorded not in self._scorers:
            self._scorers[recorded] = Scorer(**dict(recorded) | self._given)
        return self._scorers[recorded].score(row.samples(), row.asked(), settings)

    def score_or_explain(self, row: Row) -> Result:
        try:
            return self.score(row)
        except InputError as error:
            return Result(error=str(error))


def _checked(name: str, value: Any) -> Any:
    if not isinstance(value, int | float if name == "threshold" else str):
        raise InputError(f"The row's recorded {name} is damaged: pass one as an option.")
    return value
