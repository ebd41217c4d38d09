"""The output row: the user's fields, and the result's."""

from collections.abc import Container, Mapping
from typing import Any

from howsure.files.cells import as_label
from howsure.files.columns import PER_SAMPLE, plain_name
from howsure.files.rows import Row
from howsure.results import DRAW_FIELDS, SCORE_FIELDS, Result

_ASKING = ("id", "question", "context", "choices", "answers")


def output_row(row: Row, result: Result, *, new_samples: bool) -> dict[str, Any]:
    """A user's field that is in the way, or that describes older samples, moves to `input_<name>`."""
    added = result.to_dict(with_samples=new_samples)
    if result.error:
        added["error"] = row.explained(result.error)
    # Spans may have been paid for, and still hold while the same sample is chosen.
    if row.is_ours and not new_samples and row.fields.get("spans") and row.fields.get("best") == result.best:
        added.setdefault("spans", row.fields["spans"])
    # Even a field that this result lacks would be taken for ours when the row is read again.
    ours = SCORE_FIELDS + (DRAW_FIELDS if new_samples else ())
    replaced, moved = ours if row.is_ours else (), {*added, *ours}
    if new_samples:
        for column in filter(None, map(row.columns.get, ("samples", *PER_SAMPLE))):
            moved.update(map(plain_name, [column] if isinstance(column, str) else column))
    fields = dict(row.fields) | _pinned_label(row, result)
    kept = {name: value for name, value in fields.items() if name not in replaced}
    return _joined(row, kept, added, moved, _ASKING if new_samples else (*_ASKING, "samples", *PER_SAMPLE))


def explained_row(row: Row, added: dict[str, Any]) -> dict[str, Any]:
    error = added["error"] and row.explained(added["error"])
    return _joined(row, row.fields, added | {"error": error}, added, _ASKING)


def _joined(
    row: Row, kept: Mapping[str, Any], added: dict[str, Any], moved: Container[str], roles: Container[str]
) -> dict[str, Any]:
    """The named columns of `roles` are recorded, so that the next command reads the output as this one its input."""
    renamed: dict[object, str] = {}
    for name in kept:
        if (free := plain_name(name)) in moved:
            while (free := f"input_{free}") in row.fields or free in renamed.values():
                pass
            renamed[name] = free
    if named := {role: renamed.get(row.columns.get(role), name) for role, name in row.named if role in roles}:
        added = added | {"settings": added["settings"] | {"columns": named}}
    return {renamed.get(name, name): value for name, value in kept.items()} | added


def _pinned_label(row: Row, result: Result) -> dict[str, Any]:
    """A label on the chosen answer stays with that sample when rescoring chooses another."""
    label, best = row.get("correct"), row.fields.get("best")
    if not row.is_ours or best in (None, result.best) or label is None or isinstance(label, list) or result.error:
        return {}
    return {str(row.columns["correct"]): [as_label(label) if n == best else None for n in range(len(result.draws))]}
