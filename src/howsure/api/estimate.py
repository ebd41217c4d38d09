"""What a run would cost."""

from collections.abc import Iterable
from typing import NamedTuple

from howsure.core.records import Usage
from howsure.core.sampling import Request
from howsure.files.rows import Row
from howsure.models.base import ASSUMED_REPLY_TOKENS, estimate_tokens
from howsure.models.ledger import Ledger
from howsure.pipeline.asker import Asker


class RunCost(NamedTuple):
    """What a run would still have to draw from its first model, were every reply to reach the limit."""

    rows: int
    samples: int
    usage: Usage
    reply_tokens: int


def run_cost(questions: Iterable[Row], asker: Asker, ledger: Ledger) -> RunCost:
    rows = samples = requests = prompt_tokens = 0
    for row in questions:
        rows += 1
        if isinstance(request := asker.request(row.question_or_error()), Request):
            missing, _ = ledger.remainder(asker.model, request)
            count = asker.model.count_requests(missing) if missing.draws else 0
            samples, requests = samples + len(missing.draws), requests + count
            prompt_tokens += count * sum(estimate_tokens(message["content"]) + 4 for message in request.messages)
    reply_tokens = asker.sampling.max_tokens or ASSUMED_REPLY_TOKENS
    usage = asker.model.priced(prompt_tokens, samples * reply_tokens)._replace(requests=requests)
    return RunCost(rows, samples, usage, reply_tokens)
