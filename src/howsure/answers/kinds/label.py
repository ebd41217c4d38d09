"""One of the labels that a question offers, as in "spam or not spam?"."""

from howsure.answers.kinds.base import Answer, ExactKind
from howsure.answers.kinds.picking import Picker
from howsure.answers.said import Said


class LabelKind(ExactKind):
    name = "label"

    def read(self, said: Said) -> Answer | None:
        labels = said.asked.labels
        picked = Picker(said, {label: label for label in labels}, lettered=False).pick() if labels else ()
        return Answer(self, picked[0], picked[0]) if picked else None


LABEL = LabelKind()
