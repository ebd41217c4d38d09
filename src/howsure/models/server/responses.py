"""From a chat completion to samples."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from howsure.core.maths import entropy
from howsure.core.records import Sample, finish_reason
from howsure.core.schemas import described_calls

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
        if calls := message.get("tool_calls") or None:
            content = described_calls((call["function"]["name"], call["function"]["arguments"]) for call in calls)
        sample = Sample(content, reason, temperature, reasoning=reasoning and str(reasoning), tool_calls=calls)
        return _with_tokens(sample, (choice.get("logprobs") or {}).get("content") or [])
    except (KeyError, TypeError, AttributeError):
        return Sample.failed("The server's reply is not a chat completion.", temperature)


def _with_tokens(sample: Sample, tokens: Sequence[Mapping[str, Any]]) -> Sample:
    if not tokens or not all(_is_known(token.get("logprob")) for token in tokens):
        return sample
    rivals = [[top for top in token.get("top_logprobs") or () if _is_known(top.get("logprob"))] for token in tokens]
    return sample._replace(
        token_logprobs=tuple(token["logprob"] for token in tokens),
        tokens=tuple(str(token.get("token") or "") for token in tokens),
        token_entropies=tuple(map(_entropy, rivals)) if all(rivals) else None,
        top_logprobs={str(top.get("token")): top["logprob"] for top in reversed(rivals[0])} or None,
    )


def _is_known(logprob: object) -> bool:
    return isinstance(logprob, int | float) and logprob > _MISSING_BELOW


def _entropy(top: Sequence[Mapping[str, Any]]) -> float:
    """The tokens that are not listed count as one, so this errs low."""
    shares = [math.exp(min(token["logprob"], 0)) for token in top]
    return entropy([*shares, max(0, 1 - sum(shares))])


def reported_tokens(body: Mapping[str, Any], name: str) -> int | None:
    usage = body.get("usage")
    count = usage.get(name) if isinstance(usage, dict) else None
    return count if isinstance(count, int) else None
