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
        self._scorers: dict[tuple[tuple[str, str], ...], Scorer] = {(): Scorer(**self._given)}

    def score(self, row: Row) -> Result:
        settings = row.settings
        names = ("similarity", "aggregator") if settings else ()
        recorded = tuple((n, str(settings[n])) for n in names if n in settings and n not in self._given)
        if recorded not in self._scorers:
            self._scorers[recorded] = Scorer(**dict(recorded) | self._given)
        return self._scorers[recorded].score(row.samples(), row.asked(), settings)

    def score_or_explain(self, row: Row) -> Result:
        try:
            return self.score(row)
        except InputError as error:
            return Result(error=str(error))
