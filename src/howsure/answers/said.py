"""A reply as the kinds get it."""

from howsure.answers.asked import Asked


class Said:
    def __init__(self, text: str, body: str, asked: Asked, *, cut_off: bool = False) -> None:
        self.text = text
        """As written, less any reasoning."""
        self.body = body
        """The part that answers, in plain spelling."""
        self.asked = asked
        self.cut_off = cut_off
