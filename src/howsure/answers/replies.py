"""A sample as the similarities see it."""

import re
from typing import Literal

import regex

from howsure.answers.asked import Asked
from howsure.answers.extraction import FinalAnswer, final_answer
from howsure.answers.kinds.base import Answer
from howsure.answers.kinds.structured import STRUCTURED_KINDS
from howsure.answers.refusals import answering_part
from howsure.answers.said import Said
from howsure.answers.statements import is_working
from howsure.answers.structures import is_code, is_json, json_fields
from howsure.answers.terms import terms
from howsure.answers.tokens import plain
from howsure.core.lazy import cached

NonAnswer = Literal["failed", "empty", "refusal", "cut_off", "no_option", "no_json"]

_REASONING_START = re.compile(r"<(?:think|thinking|reasoning|thought)>|\[THINK\]")
_REASONING_END = re.compile(r"</(?:think|thinking|reasoning|thought)>|\[/THINK\]")
_ANSWER_TAG = re.compile(r"<answer>\s*([^<]*)</answer>")
_SUBSTANCE = regex.compile(r"[\p{L}\p{N}\p{So}\p{Sm}\p{Sc}]")


def without_reasoning(text: str) -> str:
    """What follows the last reasoning block. The block may be unopened, or unclosed."""
    if ("<" in text or "THINK]" in text) and not is_json(text):
        text = _REASONING_START.split(_REASONING_END.split(text)[-1], maxsplit=1)[0]
    return text.strip()


class Reply:
    """One distinct reply to a question."""

    def __init__(self, sample: str, asked: Asked, *, cut_off: bool = False) -> None:
        self.text = without_reasoning(sample)
        """As written, less any reasoning block."""
        self.asked = asked
        self.cut_off = cut_off
        self.body = ""
        """The part that answers, in plain spelling."""
        self.non_answer: NonAnswer | None = self._read()
        """Why this reply agrees with nothing, if so."""

    def _read(self) -> NonAnswer | None:
        text = self.text
        if self.asked.wants_json:
            self.body = text
            return None if json_fields(text) is not None else "cut_off" if self.cut_off else "no_json"
        if not (text[:1].isalnum() or _SUBSTANCE.search(text)):
            return "cut_off" if self.cut_off else "empty"
        text = _ANSWER_TAG.sub(r"\nAnswer: \1", plain(text)).strip() if "<" in text else plain(text).strip()
        self.body = answering_part(text, self.asked)
        if not self.body:
            # "Cannot be determined" is an answer where it is one of the options.
            self.body = text
            return None if self.asked.options and self.final and self.final.is_value else "refusal"
        if self.cut_off and not self.final and not self._says_something():
            return "cut_off"
        return "no_option" if self.asked.choices and not self.final else None

    def _says_something(self) -> bool:
        """Unfinished working has not answered yet, and nor has a reply that only got to repeat the question."""
        if self.asked.choices or (is_working(self.body) and not is_code(self.body)):
            return False
        return any(term.text not in self.asked.terms for term in terms(self.body))

    @cached
    def said(self) -> Said:
        return Said(self.text, self.body, self.asked, cut_off=self.cut_off)

    @cached
    def answer(self) -> Answer | None:
        return next(filter(None, (kind.read(self.said) for kind in STRUCTURED_KINDS)), None)

    @cached
    def final(self) -> FinalAnswer | None:
        is_structure = is_code(self.body) or (self.asked.wants_json and any(map(self.body.__contains__, "{[")))
        return None if is_structure else final_answer(self.body, self.asked, cut_off=self.cut_off)


def yes_or_no(text: str) -> bool | None:
    """A model's verdict, if it gives one. True and false count too."""
    final = Reply(text, Asked()).final
    return {"yes": True, "no": False}.get(final.text) if final else None
