"""JSON and tool calls: the same if every field or argument that counts is."""

from typing import cast

from howsure.answers.asked import Asked
from howsure.answers.kinds.base import Agreement, Answer
from howsure.answers.said import Said
from howsure.answers.syntax.documents import document_in
from howsure.answers.syntax.field_rules import FieldRules, is_commentary, only_supports
from howsure.answers.syntax.json_text import JsonPath, members_of
from howsure.answers.syntax.json_tree import Node, field_agreement, paired_fields, tree_of

# One wrong field makes another answer, so the fields that are right only order the near misses.
_WITH_A_CONFLICT = 0.25
_WITH_A_GAP = 0.4
_LONGEST_FINAL_ANSWER = 80


class JsonKind:
    name = "json"

    def read(self, said: Said) -> Answer | None:
        document = document_in(said)
        if document is None:
            return None
        tree = tree_of(
            _what_counts(document.value, said.asked), said.asked.field_rules, asked_for_order=said.asked.wants_order
        )
        first, *others = tree.leaves()
        is_one_value = not others and len(first.path) <= 1 and len(first.text) <= _LONGEST_FINAL_ANSWER
        return Answer(self, first.text if is_one_value else "", tree)

    def agreement(self, a: Answer, b: Answer) -> Agreement:
        pairs = list(paired_fields(cast(Node, a.key), cast(Node, b.key)))
        fields = [field_agreement(*pair) for pair in pairs]
        differing = [(pair, field) for pair, field in zip(pairs, fields, strict=True) if field.score < 0.5]
        if not differing:
            return Agreement(min(field.score for field in fields), all(field.settled for field in fields))
        has_conflict = any(all(pair) and field.settled for pair, field in differing)
        share = sum(field.score for field in fields) / len(fields)
        ceiling = _WITH_A_CONFLICT if has_conflict else _WITH_A_GAP
        return Agreement(ceiling * share, settled=any(field.settled for _, field in differing))


def _what_counts(value: object, asked: Asked) -> object:
    """The fields that the user named. In a reply that has none of them, all but commentary, or else all."""
    rules = asked.field_rules
    return (rules.counted and _only_named(value, (), rules)) or _without_commentary(value, ()) or value


def _only_named(value: object, path: JsonPath, rules: FieldRules) -> object:
    kept: dict[str | int, object] = {}
    for step, member in members_of(value):
        if rules.is_named((*path, step)):
            kept[step] = member
        elif inner := _only_named(member, (*path, step), rules):
            kept[step] = inner
    return list(kept.values()) if isinstance(value, list) else kept


def _without_commentary(value: object, path: JsonPath) -> object:
    if isinstance(value, list):
        return [_without_commentary(item, (*path, at)) or item for at, item in enumerate(value)]
    if isinstance(value, dict):
        return {
            name: _without_commentary(member, (*path, name))
            for name, member in value.items()
            if not (is_commentary((*path, name), member) or only_supports(name, value))
        }
    return value


JSON = JsonKind()
