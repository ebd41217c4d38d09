"""From a chat completion to samples."""

from collections.abc import Mapping
from typing import Any

from howsure.records import Sample, finish_reason

# Servers write -9999 or about -3.4e38 for a value that they do not have.
_MISSING_BELOW = -9000


def read_choice(choice: Any, temperature: float | None) -> Sample:
    try:
        message, reason = choice["message"], finish_reason(choice.get("finish_reason"))
        if reason == "error":
            return Sample.failed(f"The server ended the reply with {choice['finish_reason']}.", temperature)
        content = message.get("content") or ""
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part["type"] == "text")
        reasoning = message.get("reasoning") or message.get("reasoning_content")
        if refusal := message.get("refusal"):
            content, reason = refusal, "refusal"
        if not isinstance(content, str):
            raise TypeError
        return Sample(content, reason, temperature, _logprobs(choice), reasoning=reasoning and str(reasoning))
    except (KeyError, TypeError, AttributeError):
        return Sample.failed("The server's reply is not a chat completion.", temperature)


def _logprobs(choice: Mapping[str, Any]) -> tuple[float, ...] | None:
    values = [token.get("logprob") for token in (choice.get("logprobs") or {}).get("content") or []]
    usable = all(isinstance(value, int | float) and value > _MISSING_BELOW for value in values)
    return tuple(values) if values and usable else None


def reported_tokens(body: Mapping[str, Any], name: str) -> int | None:
    usage = body.get("usage")
    count = usage.get(name) if isinstance(usage, dict) else None
    return count if isinstance(count, int) else None
