"""The kinds that have a syntax of their own, in the order in which they are tried."""

from howsure.answers.kinds.base import Kind

STRUCTURED_KINDS: tuple[Kind, ...] = ()
