"""How a result was made. Results, output rows and calibrations all hold this one record."""

from collections.abc import Collection, Mapping
from functools import cache
from typing import Any, cast

from pydantic import TypeAdapter, ValidationError

# On Python 3.11, pydantic reads only this one.
from typing_extensions import TypedDict

from howsure.core.errors import InputError


class Settings(TypedDict, total=False):
    """A setting that is missing was left unset or, for samples that howsure did not draw, is unknown."""

    model: str
    backend: str
    samples: int
    temperatures: list[float]
    max_tokens: int
    seed: int
    stop: list[str]
    top_k: int
    top_p: float
    schema: dict[str, Any]
    extra: list[str]
    """The names of a request's further fields."""
    system: str
    template: str
    early_stop: bool
    keep_tokens: bool
    metrics: dict[str, str]
    """What a higher value of each means."""
    spans: str
    measured_with: str
    similarity: str
    aggregator: str
    threshold: float


def only(settings: Settings, names: Collection[str]) -> Settings:
    return cast(Settings, {name: value for name, value in settings.items() if name in names})


def without(settings: Settings, names: Collection[str]) -> Settings:
    return only(settings, settings.keys() - names)


def read_settings(recorded: Mapping[str, object]) -> Settings:
    """From a row, which someone may have edited."""
    try:
        return _validator().validate_python(recorded, strict=True)
    except ValidationError as error:
        name = error.errors()[0]["loc"][0]
        raise InputError(f"The row's recorded {name} is damaged: remove it, or score the row again.") from error


@cache
def _validator() -> TypeAdapter[Settings]:
    return TypeAdapter(Settings)
