"""Set aside the reasoning that a model marks as such."""

import re

from howsure.answers.syntax.json_text import is_json

_TAGS = "think|thinking|reasoning|thought|thoughts|analysis|scratchpad|reflection|seed:think"
_START = re.compile(
    rf"<(?:{_TAGS})>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>|<\|channel\|?>(?:analysis|thought)"
)
_END = re.compile(
    rf"</(?:{_TAGS})>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>|<\|channel\|>final ?<\|message\|>"
    r"|<channel\|>"
)
_SPECIAL_TOKEN = re.compile(r"<\|(?:end|return|(?:begin|end)_of_(?:solution|box)|(?:START|END)_RESPONSE)\|>")
# The channels of gpt-oss, as a server that drops special tokens leaves them.
_BARE_ANALYSIS = re.compile(r"\s*analysis[A-Z]")
_DSPY_FIELD = re.compile(r"\[\[ ## (\w{1,40}) ## \]\]")
_DSPY_ASIDES = frozenset(("reasoning", "rationale", "thought", "next_thought", "completed"))


def without_reasoning(text: str) -> str:
    """What follows the last reasoning block. The block may be unopened, or unclosed."""
    if "<" in text or "THINK]" in text or "◁" in text:
        if not is_json(text):
            text = _SPECIAL_TOKEN.sub("", _START.split(_END.split(text)[-1], maxsplit=1)[0])
    elif "assistantfinal" in text:
        text = text.rpartition("assistantfinal")[2]
    elif _BARE_ANALYSIS.match(text):
        return ""
    if "[[ ## " in text and not is_json(text):
        _, *fields = _DSPY_FIELD.split(text)
        kept = [
            value.strip() for name, value in zip(fields[::2], fields[1::2], strict=True) if name not in _DSPY_ASIDES
        ]
        text = "\n".join(kept) if fields else text
    return text.strip()
