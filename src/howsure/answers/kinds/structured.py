"""The kinds that have a syntax of their own, in the order in which they are tried."""

from howsure.answers.kinds.base import Kind
from howsure.answers.kinds.code import CODE
from howsure.answers.kinds.json import JSON
from howsure.answers.kinds.sql import SQL

STRUCTURED_KINDS: tuple[Kind, ...] = (JSON, SQL, CODE)
