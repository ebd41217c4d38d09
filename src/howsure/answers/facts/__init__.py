"""Prose as the facts that it states. These three need no reply or similarity around them."""

from howsure.answers.facts.conflicts import Conflict, conflict_between
from howsure.answers.facts.overlap import overlap_of
from howsure.answers.facts.reading import Facts, read_facts

__all__ = ["Conflict", "Facts", "conflict_between", "overlap_of", "read_facts"]
