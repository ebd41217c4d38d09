"""The ways in which a claim can be at odds with the passages."""

from enum import Enum
from typing import NamedTuple


class Trouble(Enum):
    """Each with its doubt, and whether it contradicts. A doubt of 0.7 halves a confidence."""

    OTHER_VALUE = "the passages have another value in its place", 3.5, True
    MISPLACED_VALUE = "they have its value, but another one in this place", 2.3, True
    OTHER_NAME = "they have another name in its place", 3.0, True
    DENIED = "they say the opposite", 2.3, True
    PARTLY_DENIED = "they say the opposite of something wider or narrower", 0.8, True
    OTHER_STATE = "a true or false field says the opposite", 3.0, True
    NULL_STATE = "it tells of a field that is null", 2.0, False
    DISPUTED_STATE = "a field is against it, but some text may be for it", 0.15, False
    NEW_VALUE = "they do not have its value", 1.4, False
    VALUE_OF_OTHER_THING = "they give its value for something else than was asked", 0.6, False
    SUBJECT_NOT_FOUND = "they have its value, but no word of the question", 0.4, False
    NEW_COUNT = "they do not have a count that it spells out", 0.15, False
    NEW_NAME = "they do not have its name", 0.75, False
    MAYBE_OTHER_NAME = "they have another word in its place, which may be a name", 1.0, False

    def __init__(self, meaning: str, doubt: float, contradicts: bool) -> None:
        self.meaning, self.doubt, self.contradicts = meaning, doubt, contradicts


class Clash(NamedTuple):
    trouble: Trouble
    line: int | None = None
