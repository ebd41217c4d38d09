"""Draw each branch's next token from logits that several branches may share."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from howsure.core.sampling import TOP_LOGPROBS
from howsure.models.embedded.branch import Branch, Job

_BLOCK = 256
_GREEDY_BELOW = 1e-5
# On a CPU, a few rows of a large vocabulary are all that stays in the cache.
_CPU_ROWS = 8

_Way = Callable[[list[tuple[int, Branch]], Tensor], Tensor]


class _Distribution(NamedTuple):
    row: int
    temperature: float
    top_k: int | None
    top_p: float | None


def extend(branches: Sequence[Branch], rows: Sequence[int], logits: Tensor) -> None:
    """Append one token to each branch, drawn from its row of `logits` at its own temperature."""
    by_row: dict[int, list[Branch]] = {}
    for branch, row in zip(branches, rows, strict=True):
        by_row.setdefault(row, []).append(branch)
    distinct = list(by_row)
    step = _CPU_ROWS if logits.is_cpu else len(logits)
    for start in range(0, len(distinct), step):
        chunk = distinct[start : start + step]
        members = [(at, branch) for at, row in enumerate(chunk) for branch in by_row[row]]
        _extend(members, logits[chunk].float().log_softmax(-1))


def _extend(members: list[tuple[int, Branch]], logprobs: Tensor) -> None:
    rows = [row for row, _ in members]
    _note_rivals([(row, branch) for row, branch in members if branch.job.top_logprobs], logprobs)
    members, allowed = _constrained(members, logprobs)
    tokens = torch.empty(len(members), dtype=torch.long, device=logprobs.device)
    ways: dict[_Way, list[int]] = {}
    for at, (_, branch) in enumerate(members):
        way: _Way = _given if branch.job.forced else _likeliest if branch.temperature < _GREEDY_BELOW else _draw
        ways.setdefault(way, []).append(at)
    for way, ats in ways.items():
        tokens[ats] = way([members[at] for at in ats], allowed)
    for (_, branch), token, logprob in zip(members, tokens.tolist(), logprobs[rows, tokens].tolist(), strict=True):
        branch.append(token, logprob)


def _note_rivals(members: list[tuple[int, Branch]], logprobs: Tensor) -> None:
    for row, branch in members:
        branch.entropies.append(float(torch.special.entr(logprobs[row].exp()).sum()) / math.log(2))
        if not branch.reply:
            values, tokens = logprobs[row].topk(TOP_LOGPROBS)
            branch.top_logprobs = dict(zip(tokens.tolist(), values.tolist(), strict=True))


def _constrained(members: list[tuple[int, Branch]], logprobs: Tensor) -> tuple[list[tuple[int, Branch]], Tensor]:
    """Point each constrained branch at a further row, in which what it may not say is impossible."""
    masked: dict[tuple[int, Job], Tensor] = {}
    for row, branch in members:
        if branch.constraint and (row, branch.job) not in masked:
            allowed = torch.from_numpy(branch.constraint.allowed()).to(logprobs.device)
            masked[row, branch.job] = logprobs[row].where(allowed, -torch.inf)
    if not masked:
        return members, logprobs
    moved = {key: row for row, key in enumerate(masked, len(logprobs))}
    return [(moved.get((row, b.job), row), b) for row, b in members], torch.vstack([logprobs, *masked.values()])


def _given(members: list[tuple[int, Branch]], logprobs: Tensor) -> Tensor:
    return torch.tensor([branch.job.forced[len(branch.reply)] for _, branch in members], device=logprobs.device)


def _likeliest(members: list[tuple[int, Branch]], logprobs: Tensor) -> Tensor:
    return logprobs.argmax(-1)[[row for row, _ in members]]


def _draw(members: list[tuple[int, Branch]], logprobs: Tensor) -> Tensor:
    """An exponential race among blocks of the vocabulary, then within the winning block.

    That is exact, takes hundreds of random numbers where one race takes a hundred thousand, and, unlike
    inverting a cumulative sum, almost never changes its winner over a rounding difference.
    """
    numbers: dict[_Distribution, int] = {}
    which = [
        numbers.setdefault(_Distribution(row, b.temperature, b.job.top_k, b.job.top_p), len(numbers))
        for row, b in members
    ]
    vocabulary = logprobs.shape[-1]
    blocks = math.ceil(vocabulary / _BLOCK)
    mass = _probabilities(list(numbers), logprobs)
    if vocabulary % _BLOCK:
        mass = pad(mass, (0, blocks * _BLOCK - vocabulary))
    mass = mass.view(-1, blocks, _BLOCK)
    waits = np.stack([branch.random.standard_exponential(blocks + _BLOCK) for _, branch in members])
    wait = torch.from_numpy(waits).float().clamp_min_(1e-30).to(mass.device)
    block = (mass.sum(-1)[which] / wait[:, :blocks]).argmax(-1)
    return block * _BLOCK + (mass[which, block] / wait[:, blocks:]).argmax(-1)


def _probabilities(distributions: list[_Distribution], logprobs: Tensor) -> Tensor:
    temperatures = logprobs.new_tensor([[d.temperature] for d in distributions])
    rows = torch.tensor([d.row for d in distributions], device=logprobs.device)
    probabilities = logprobs.index_select(0, rows).div_(temperatures).softmax(-1)
    for row, distribution in zip(probabilities, distributions, strict=True):
        if distribution.top_k or distribution.top_p:
            _keep_the_top(row, distribution.top_k or len(row), distribution.top_p)
    return probabilities


def _keep_the_top(row: Tensor, top_k: int, top_p: float | None) -> None:
    top, tokens = row.topk(min(top_k, len(row)))
    if top_p is not None and top_p < 1:
        top = top * (top.cumsum(0) - top < top_p * top.sum())
    row.zero_().scatter_(0, tokens, top)
