"""The parts of the passages that matter to a claim, in sizes that a model can read."""

from collections.abc import Callable, Hashable, Iterable

from howsure.grounding.sources import Sources
from howsure.grounding.wording import pieces

_NEAREST = 2
_MOST_LINES = 8
_ROOM = 700


def lines_that_matter(keys: frozenset[Hashable], sources: Sources) -> list[int]:
    """The nearest, and then those with the words that they lack, while there is room."""
    chosen = sources.nearest(keys, _NEAREST) or list(range(min(_NEAREST, len(sources.lines))))
    while len(chosen) < _MOST_LINES:
        lacking = keys.difference(*(sources.lines[number].wording.keys for number in chosen))
        following = sources.nearest(lacking, 1)
        if not following or len(excerpt([*chosen, *following], sources)) > _ROOM:
            break
        chosen += following
    return chosen


def excerpt(numbers: Iterable[int], sources: Sources) -> str:
    """In the order of the passages, each line after its heading."""
    lines = (sources.lines[number] for number in sorted(numbers))
    parts = dict.fromkeys(part for line in lines for part in (line.heading, line.wording.text) if part)
    return " ".join(f"{part}." if part[-1].isalnum() else part for part in parts)


def parts_that_fit(text: str, size_of: Callable[[str], int], room: int) -> list[str]:
    """All of the text, in parts that each take no more than the room."""
    if len(text) < 2 or size_of(text) <= room:
        return [text]
    halves = (text[start:end] for start, end in pieces(text, 0, len(text), max(len(text) * 2 // 3, 1)))
    return [part for half in halves for part in parts_that_fit(half, size_of, room)]
