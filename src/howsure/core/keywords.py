"""Refuse a keyword that a call does not take, and suggest the one that was meant."""

from collections.abc import Callable
from difflib import get_close_matches
from functools import wraps
from inspect import signature
from typing import ParamSpec, TypeVar, get_args

P = ParamSpec("P")
T = TypeVar("T")
_ELSEWHERE = {"n": "samples", "num_samples": "samples"}


def checks_keywords(function: Callable[P, T]) -> Callable[P, T]:
    """For a function whose last parameter is `**options: Unpack[...]`."""
    *named, options = signature(function).parameters.values()
    known = {parameter.name for parameter in named} | get_args(options.annotation)[0].__optional_keys__

    @wraps(function)
    def checked(*args: P.args, **keywords: P.kwargs) -> T:
        for name in keywords.keys() - known:
            raise TypeError(f"{function.__name__}() takes no keyword {name!r}. {_hint(name, known)}")
        return function(*args, **keywords)

    return checked


def _hint(name: str, known: set[str]) -> str:
    if meant := get_close_matches(_ELSEWHERE.get(name, name), known, 1, cutoff=0.75):
        return f"Did you mean {meant[0]!r}?"
    return f"It takes {', '.join(sorted(known))}." + " A model's own options go to load_model." * ("model" in known)
