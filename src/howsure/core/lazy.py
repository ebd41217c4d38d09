"""Values that are worked out on first use."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

T = TypeVar("T")
_MOST_KEPT = 50_000
_LONGEST_KEPT = 30


class cached(cached_property[T]):
    """Python 3.11's own takes one lock for all instances, which is slow and makes a server's threads queue."""

    def __get__(self, instance: Any, owner: Any = None) -> T:  # type: ignore[override]
        if instance is None:
            return self  # type: ignore[return-value]
        value = self.func(instance)
        object.__setattr__(instance, self.attrname, value)  # type: ignore[arg-type]
        return value


class Memo(dict[str, T]):
    """A function's values for short texts, such as words. Looking one up costs half of what `lru_cache` does."""

    def __init__(self, function: Callable[[str], T]) -> None:
        self._function = function

    def __missing__(self, text: str) -> T:
        value = self._function(text)
        if len(self) >= _MOST_KEPT:
            self.clear()
        if len(text) <= _LONGEST_KEPT:
            self[text] = value
        return value
