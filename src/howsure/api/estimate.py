"""What a run would cost."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from howsure.core.records import Usage
from howsure.files.rows import Row
from howsure.models.base import ASSUMED_REPLY_TOKENS, estimate_tokens
from howsure.models.estimates import NO_REPLY_LIMIT, warn_unless_ceiling
from howsure.models.ledger import Ledger
from howsure.pipeline.asker import Asker, Job


class RunCost(NamedTuple):
    """What a run would still have to draw from its first model, were every reply to take `reply_tokens`."""

    rows: int
    samples: int
    usage: Usage
    reply_tokens: int
    left_out: list[str]
    """Why the run can cost more."""


def run_cost(questions: Iterable[Row], askers: Sequence[Asker], ledger: Ledger) -> RunCost:
    asker, *fallbacks = askers
    rows = samples = requests = prompt_tokens = 0
    for row in questions:
        rows += 1
        if isinstance(job := asker.job(row), Job):
            request = job.request
            missing, _ = ledger.remainder(asker.model, request)
            count = asker.model.count_requests(missing) if missing.draws else 0
            samples, requests = samples + len(missing.draws), requests + count
            prompt_tokens += count * sum(estimate_tokens(message["content"]) + 4 for message in request.messages)
    reply_tokens = asker.sampling.max_tokens or ASSUMED_REPLY_TOKENS
    usage = asker.model.priced(prompt_tokens, samples * reply_tokens)._replace(requests=requests)
    reasons = {
        NO_REPLY_LIMIT: asker.sampling.max_tokens is None and asker.model.backend != "embedded",
        "Metrics and spans ask the model more.": asker.asks_more,
        "The judge's calls are not counted.": asker.scorer.is_judged,
        "Early stopping sends the prompt again in each round.": asker.settings.get("early_stop"),
        "The fallbacks are not counted.": fallbacks,
    }
    left_out = [reason for reason, applies in reasons.items() if applies]
    warn_unless_ceiling(left_out)
    return RunCost(rows=rows, samples=samples, usage=usage, reply_tokens=reply_tokens, left_out=left_out)
