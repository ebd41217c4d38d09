"""A confidence for each field of a JSON answer, and for each argument of a tool call."""

from howsure.answers.replies import Reply
from howsure.answers.syntax.documents import document_in
from howsure.answers.syntax.field_rules import path_name
from howsure.answers.syntax.json_tree import Node, field_agreement, paired_fields, tree_of
from howsure.confidence.comparison import Comparison


def field_confidences(comparison: Comparison, place: int) -> dict[str, float] | None:
    """How far the other samples agree on each field of one answer. None if that answer is not JSON."""
    chosen = _tree(comparison.answers[place])
    if chosen is None:
        return None
    agreeing = {leaf.path: 0.0 for leaf in chosen.leaves()}
    for other, reply in enumerate(comparison.answers):
        count = comparison.places.count(other) - 1 if other == place else comparison.places.count(other)
        if tree := chosen if other == place else _tree(reply):
            for ours, theirs in paired_fields(chosen, tree):
                if ours:
                    agreeing[ours.path] += count * field_agreement(ours, theirs).score
    return {path_name(path): total / (comparison.size - 1) for path, total in agreeing.items()}


def _tree(reply: Reply) -> Node | None:
    """With every field, whether or not it counts towards the answer's own confidence."""
    asked, document = reply.asked, document_in(reply.said)
    return None if document is None else tree_of(document.value, asked.field_rules, asked_for_order=asked.wants_order)
