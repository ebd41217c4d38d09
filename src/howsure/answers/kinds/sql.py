"""A query: the same if only its spelling differs."""

from dataclasses import dataclass
from typing import cast

from howsure.answers.kinds.base import SAME, Agreement, Answer
from howsure.answers.said import Said
from howsure.answers.syntax.code_text import source_in
from howsure.answers.syntax.programs import Program
from howsure.answers.syntax.sql import Query, is_sql


@dataclass(frozen=True)
class _Key:
    program: Program
    owners: frozenset[tuple[str, tuple[str, ...]]]


class SqlKind:
    name = "sql"

    def read(self, said: Said) -> Answer | None:
        text = _query_in(said)
        if not text or not (query := Query(text)).tokens:
            return None
        owners = frozenset((column, tuple(tables)) for column, tables in query.owners.items())
        return Answer(self, "", _Key(Program.of(query.tokens), owners))

    def agreement(self, a: Answer, b: Answer) -> Agreement:
        ours, theirs = cast(_Key, a.key), cast(_Key, b.key)
        if ours.program == theirs.program and not _name_other_tables(ours, theirs):
            return SAME
        return ours.program.likeness(theirs.program)


def _query_in(said: Said) -> str | None:
    if "`" in said.text and (source := source_in(said)):
        return source.text if source.language == "sql" or is_sql(source.text) else None
    # Some prose may follow the query.
    return said.text.partition(";\n\n")[0] if is_sql(said.text) and not said.cut_off else None


def _name_other_tables(ours: _Key, theirs: _Key) -> bool:
    """`name` may be `users.name`, but `orders.name` is not."""
    their_owners = dict(theirs.owners)
    for column, tables in ours.owners:
        others = their_owners.get(column, ())
        if len(tables) == len(others) and tables != others:
            return True
    return False


SQL = SqlKind()
