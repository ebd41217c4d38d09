"""A place in a text, from which the readers of values take what they expect."""

import re

from howsure.answers.languages import Language, fold

_LOOK_BACK = 22


class Cursor:
    def __init__(self, text: str, language: Language) -> None:
        self.text, self.folded, self.language = text, fold(text), language
        self.at = 0
        self.floor = 0
        """Where the last value ended. Nothing before it belongs to the next."""

    def take(self, name: str) -> str | None:
        """Pass over the next phrase, if it is in the language's list of that name."""
        match = self.language.next[name].match(self.folded, self.at)
        if not match:
            return None
        self.at = match.end()
        return match[1]

    def take_pattern(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.folded, self.at):
            self.at = match.end()
        return match

    def before(self, name: str, start: int) -> re.Match[str] | None:
        """The phrase of a list that ends just before `start`."""
        return self.before_pattern(self.language.last[name], start)

    def before_pattern(self, pattern: re.Pattern[str], start: int) -> re.Match[str] | None:
        return pattern.search(self.folded, max(self.floor, start - _LOOK_BACK), start) if start > self.floor else None
