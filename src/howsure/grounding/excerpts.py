"""The lines of the passages that matter to a claim, for a model to read."""

from collections.abc import Hashable, Iterable

from howsure.grounding.passages import Line
from howsure.grounding.sources import Sources

_NEAREST = 2
_MOST_LINES = 8


def lines_that_matter(keys: frozenset[Hashable], sources: Sources, room: int) -> list[int]:
    """The nearest, and then those with the words that they lack, while there is room for so many characters."""
    chosen = sources.nearest(keys, _NEAREST) or list(range(min(_NEAREST, len(sources.lines))))
    while len(chosen) < _MOST_LINES:
        lacking = keys.difference(*(sources.lines[number].wording.keys for number in chosen))
        following = sources.nearest(lacking, 1)
        if not following or len(excerpt([*chosen, *following], sources)) > room:
            break
        chosen += following
    return chosen


def excerpt(numbers: Iterable[int], sources: Sources) -> str:
    """In the order of the passages, each under its heading."""
    lines = (sources.lines[number] for number in sorted(numbers))
    parts = dict.fromkeys(part for line in lines for part in _parts(line))
    return " ".join(part if not part[-1].isalnum() else f"{part}." for part in parts if part)


def _parts(line: Line) -> tuple[str, str]:
    return line.heading, line.wording.text
