"""Gather a file that has one sample to a row into a row for each question."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from howsure.answers.tokens import plain
from howsure.core.errors import InputError
from howsure.files.columns import PER_SAMPLE, Named, plain_name
from howsure.files.rows import Row

_ASKING_ROLES = ("question", "context", "choices", "model")
# Samples from another model, or under another prompt, answer another question.
_CONDITION = re.compile(
    r"(model|llm|engine|deployment|checkpoint|generator)(_?(name|id|version|path))?"
    r"|(sys|system|developer)(_?(prompt|message|msg|instructions?))?"
    r"|(prompt_?)?(template|variant)|prompt_?(version|name)|instructions?|persona"
)

Asking = dict[str, str]
"""What a row says was asked, and of whom, by role or column."""


def gathered(rows: Iterable[Row], named: Named) -> Iterator[Row]:
    """Rows that ask the same of the same model become one, wherever they stand, unless their ids part them."""
    groups: dict[object, list[Row]] = {}
    latest_by_id: dict[str, Asking] = {}
    asking: Asking = {}
    for row in rows:
        if row.error:
            groups[row.place] = [row]
            continue
        own, name = _asking(row), _id(row)
        # Spreadsheets often name a question only on its first row.
        if "question" in own:
            asking = own
        elif name:
            asking = latest_by_id.get(name, {"id": name}) | own
        elif asking:
            asking = asking | own
        else:
            raise InputError(f"{row.place} has a sample but no question or id: add one, so that rows can be grouped.")
        latest_by_id[name] = asking
        groups.setdefault(frozenset(asking.items()), []).append(row)
    questions = [part for group in groups.values() for part in _parted_by_id(group)]
    _warn_of_an_unknown_condition(questions)
    for group in questions:
        yield group[0] if group[0].error else _as_one(group, named)


def _asking(row: Row) -> Asking:
    values = {name: value for name, value in row.fields.items() if _CONDITION.fullmatch(plain_name(name))}
    values.pop(str(row.columns.get("sample")), None)
    values |= {role: row.get(role) for role in _ASKING_ROLES}
    return {name: text for name, value in values.items() if (text := _text(value))}


def _text(value: object) -> str:
    if isinstance(value, list) and not any(map(_text, value)):
        return ""
    return "" if value is None else " ".join(plain(str(value)).split())


def _id(row: Row) -> str:
    return _text(row.get("id"))


def _parted_by_id(group: list[Row]) -> list[list[Row]]:
    """An id on several rows names a question. One on a single row names only a sample."""
    parts: dict[str, list[Row]] = {}
    name = ""
    for row in group:
        name = _id(row) or name
        parts.setdefault(name, []).append(row)
    alone = sum(len(part) == 1 for part in parts.values())
    return list(parts.values()) if alone < len(group) / 2 else [group]


def _warn_of_an_unknown_condition(groups: Sequence[list[Row]]) -> None:
    """A column that divides questions only into equal blocks of samples may name a model or a prompt, or just a run."""
    groups = [group for group in groups if len(group) > 1]
    if not groups:
        return
    first = groups[0][0]
    per_sample = {first.columns.get(role) for role in ("sample", "id", *PER_SAMPLE)}
    for name in (name for name in first.fields if name not in per_sample):
        if _divides_evenly(groups, name):
            warnings.warn(
                f'Rows that differ in "{name}" were scored together, as samples of one question. If it tells models '
                f'or prompts apart, add `columns={{"model": "{name}"}}`.',
                stacklevel=1,
            )
            return


def _divides_evenly(groups: Iterable[list[Row]], name: str) -> bool:
    divides = False
    for group in groups:
        sizes = Counter(str(value) for row in group if (value := row.fields.get(name)) not in (None, "")).values()
        if len(sizes) > 1 and (min(sizes) == 1 or min(sizes) != max(sizes)):
            return False
        divides |= len(sizes) > 1
    return divides


def _as_one(group: list[Row], named: Named) -> Row:
    """A field that differs between the rows becomes a list."""
    first = group[0]
    listed = {first.columns.get(role) for role in ("sample", *PER_SAMPLE)}
    asking = {first.columns.get(role) for role in _ASKING_ROLES}
    fields = {}
    for name in dict.fromkeys(name for row in group for name in row.fields):
        values = [row.fields.get(name) for row in group]
        filled = [value for value in values if value not in (None, "")] or values
        varies = name not in asking and any(value != filled[0] for value in filled)
        fields["samples" if name == first.columns["sample"] else name] = (
            values if name in listed or varies else filled[0]
        )
    return Row(fields, first.place, None, named)
