"""One or more of the labels that a question offers, as in "spam or not spam?"."""

import re

from howsure.answers.kinds.base import Answer, ExactKind
from howsure.answers.kinds.picking import Picker
from howsure.answers.said import Said

_BY_NUMBER = re.compile(r"(?:^\W*|(?i:option|choice) )(\d)(?:$|[.),:] |[.)]$| is)")


class LabelKind(ExactKind):
    name = "label"

    def read(self, said: Said) -> Answer | None:
        labels = said.asked.labels
        if not labels:
            return None
        number = _BY_NUMBER.search(said.whole) if said.asked.is_numbered else None
        if number and 0 < int(number[1]) <= len(labels) and number[1] not in labels:
            return Answer(self, labels[int(number[1]) - 1], labels[int(number[1]) - 1])
        picked = Picker(said, {label: label for label in labels}, lettered=False).pick()
        return Answer(self, ", ".join(picked), ", ".join(picked)) if picked else None


LABEL = LabelKind()
