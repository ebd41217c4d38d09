"""The only code that calls a model."""

import os
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from howsure.errors import InputError, needs_extra
from howsure.models.base import Model
from howsure.models.function import FunctionModel

DEFAULT_MODEL = "ibm-granite/granite-4.0-350m"

ModelLike = Model | str | os.PathLike[str] | Callable[..., Any]


class Deferred(NamedTuple):
    """The arguments of `load_model`, for a caller that has cheaper things to check first."""

    name: str | None
    options: Mapping[str, Any]


def load_model(
    model: ModelLike = DEFAULT_MODEL,
    *,
    device: str | None = None,
    dtype: str | None = None,
    trust_remote_code: bool = False,
) -> Model:
    """Load a transformers chat model by hub name or folder, or make a model of a function.

    `device` defaults to CUDA, then MPS, then the CPU; `dtype` to bfloat16 where the hardware has it, else
    float32. A model's own code runs only with `trust_remote_code`.
    """
    if isinstance(model, Model):
        return model
    if callable(model):
        return FunctionModel(model)
    if not isinstance(model, str | os.PathLike):
        raise InputError(f"The model is a {type(model).__name__}: give a hub name, a folder or a function.")
    with needs_extra("local", "The embedded model"):
        from howsure.models.embedded.model import EmbeddedModel
    return EmbeddedModel(os.fspath(model), device=device, dtype=dtype, trust_remote_code=trust_remote_code)


def resolve_model(model: ModelLike | Deferred | None) -> Model:
    """Like `load_model`, but the last model given by name stays loaded for the next call."""
    if isinstance(model, Deferred):
        return load_model(model.name or DEFAULT_MODEL, **model.options)
    model = DEFAULT_MODEL if model is None else model
    return _load_named(os.fspath(model)) if isinstance(model, str | os.PathLike) else load_model(model)


@lru_cache(maxsize=1)
def _load_named(name: str) -> Model:
    return load_model(name)


__all__ = ["DEFAULT_MODEL", "Deferred", "FunctionModel", "Model", "ModelLike", "load_model", "resolve_model"]
