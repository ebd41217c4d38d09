"""What a run would cost."""

from pathlib import Path
from typing import NamedTuple, Unpack

from howsure.api.jobs import RunOptions, store_beside
from howsure.core.keywords import checks_keywords
from howsure.core.records import FilePath, Usage
from howsure.core.sampling import Request
from howsure.files.reading import Source, read_rows, rereadable, take_read_options
from howsure.models.base import ASSUMED_REPLY_TOKENS, estimate_tokens
from howsure.pipeline.cascade import opened


class RunCost(NamedTuple):
    """What a run would still have to draw from its first model, were every reply to reach the limit."""

    rows: int
    samples: int
    usage: Usage
    reply_tokens: int


@checks_keywords
def estimate(questions: Source, output: FilePath, **options: Unpack[RunOptions]) -> RunCost:
    """A dry run: it sends and writes nothing."""
    store = options.get("store", store_beside(output))
    options["store"] = store if store and Path(store).exists() else None
    reading = take_read_options(options)
    rows = samples = requests = prompt_tokens = 0
    with rereadable(questions) as source, opened(options) as cascade:
        asker = cascade.first
        for row in read_rows(source, with_samples=False, **reading):
            rows += 1
            if isinstance(request := asker.request(row.question_or_error()), Request):
                missing, _ = cascade.ledger.remainder(asker.model, request)
                count = asker.model.count_requests(missing) if missing.draws else 0
                samples, requests = samples + len(missing.draws), requests + count
                prompt_tokens += count * sum(estimate_tokens(message["content"]) + 4 for message in request.messages)
    reply_tokens = asker.sampling.max_tokens or ASSUMED_REPLY_TOKENS
    usage = asker.model.priced(prompt_tokens, samples * reply_tokens)._replace(requests=requests)
    return RunCost(rows, samples, usage, reply_tokens)
