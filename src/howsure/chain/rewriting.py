"""Have a model paraphrase or clarify a question, drawing again while the rewrite fails its checks."""

from typing import Literal

from howsure.chain.rewrites import clarification_fault, paraphrase_fault
from howsure.core.records import Sample
from howsure.core.sampling import Sampling
from howsure.core.templates import Templates
from howsure.models.base import estimate_tokens
from howsure.models.plans import Plan, drawn

Stage = Literal["paraphrase", "clarify"]

# The prompt, samples and temperature of each try. Cool rewrites keep the meaning; a model that copies needs more.
_TRIES: dict[Stage, tuple[tuple[str, int, float], ...]] = {
    "paraphrase": (
        ("paraphrase", 1, 0.5),
        ("paraphrase", 3, 0.6),
        ("paraphrase", 6, 0.8),
        ("paraphrase-again", 4, 0.7),
    ),
    "clarify": (("clarify", 1, 1.0), ("clarify", 2, 0.7)),
}
# A small model can rarely reword a very short question, but can nearly always do this.
_LAST_RESORT = ("paraphrase-politely", 2, 0.5)
_CHECKS = {"paraphrase": paraphrase_fault, "clarify": clarification_fault}


def rewritten(
    stage: Stage, text: str, templates: Templates, sampling: Sampling, *, insist: bool = False
) -> Plan[list[tuple[Sample, str | None]]]:
    """Every try, with its fault. The first that has none is the rewrite."""
    # A limit that was set for short answers must still hold the question.
    limit = sampling.max_tokens and max(sampling.max_tokens, 2 * estimate_tokens(text) + 16)
    tries: list[tuple[Sample, str | None]] = []
    rounds = (*_TRIES[stage], _LAST_RESORT) if insist and stage == "paraphrase" else _TRIES[stage]
    for template, count, temperature in rounds:
        settings = sampling.apart(stage, len(tries), samples=count, temperatures=(temperature,), max_tokens=limit)
        samples = yield from drawn(templates.request(template, settings, question=text))
        tries += [(sample, _CHECKS[stage](text, sample)) for sample in samples]
        if any(fault in (None, "failed") for _, fault in tries):
            break
    return tries
