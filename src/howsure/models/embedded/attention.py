"""Attention for one row of tokens that belong to many branches, over one pool of keys and values.

transformers lets a model's attention function be replaced. Ours writes each new token's key and value to
its slot in the pool, and shows each token only the slots of its ancestors. One mask over the whole pool
would do the same, at a cost that grows with the square of the batch.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

IMPLEMENTATION = "howsure_tree"

Slots = NDArray[np.int64]

# Query-key pairs of padding that cost as much as one more call, and the most slots to gather for one call.
_CPU_LIMITS = (1_000, 4_096)
_ACCELERATOR_LIMITS = (200_000, 262_144)


class Run(NamedTuple):
    """Consecutive tokens of one branch in the row. `path` holds the slots of their ancestors, then theirs."""

    start: int
    size: int
    path: Slots


class Pool:
    """Keys and values by slot: one tensor, [slots, heads, key + value], for each attention call of a pass."""

    def __init__(self) -> None:
        self._layers: list[Tensor] = []

    @property
    def bytes_per_slot(self) -> int:
        return sum(layer[0].nbytes for layer in self._layers)

    def write(self, call: int, slots: Tensor, states: Tensor, capacity: int) -> Tensor:
        if call == len(self._layers):
            self._layers.append(states[:0])
        layer = self._layers[call]
        if len(layer) < capacity:
            grown = layer.new_empty(capacity, *layer.shape[1:])
            grown[: len(layer)] = layer
            layer = self._layers[call] = grown
        return layer.index_copy_(0, slots, states)


class _Group:
    """Runs of like size, padded into one batch."""

    def __init__(self, runs: Sequence[Run], device: torch.device) -> None:
        sizes = np.array([[run.size] for run in runs])
        lengths = np.array([[len(run.path)] for run in runs])
        self.shape = (len(runs), int(sizes.max()), int(lengths.max()))
        # Padding repeats a run's own last token and first slot, so it never reads an unwritten slot.
        offsets = np.minimum(np.arange(self.shape[1]), sizes - 1)
        slots = np.empty((len(runs), self.shape[2]), np.int64)
        for row, run in zip(slots, runs, strict=True):
            row[: len(run.path)] = run.path
            row[len(run.path) :] = run.path[0]
        self.tokens = (np.array([[run.start] for run in runs]) + offsets).ravel()
        self.slots = torch.from_numpy(slots.ravel()).to(device)
        self._positions = torch.from_numpy(lengths - sizes + offsets).to(device)
        self._masks: dict[tuple[int | None, int], Tensor] = {}

    def mask(self, window: int | None, shared_heads: int, dtype: torch.dtype) -> Tensor:
        if (window, shared_heads) not in self._masks:
            positions = self._positions.repeat_interleave(shared_heads, 1)[:, None, :, None]
            distance = positions - torch.arange(self.shape[2], device=positions.device)
            hidden = (distance < 0) | (distance >= (window or self.shape[2]))
            self._masks[window, shared_heads] = torch.where(hidden, -torch.inf, 0.0).to(dtype)
        return self._masks[window, shared_heads]


def _groups(runs: Sequence[Run], device: torch.device) -> Iterator[_Group]:
    most_padding, most_slots = _CPU_LIMITS if device.type == "cpu" else _ACCELERATOR_LIMITS
    members: list[Run] = []
    pairs = longest = 0
    for run in sorted(runs, key=lambda run: (run.size, len(run.path))):
        slots = (len(members) + 1) * max(longest, len(run.path))
        own_pairs = run.size * len(run.path)
        if members and (slots > most_slots or slots * run.size - pairs - own_pairs > most_padding):
            yield _Group(members, device)
            members, pairs, longest = [], 0, 0
        members.append(run)
        pairs += own_pairs
        longest = max(longest, len(run.path))
    yield _Group(members, device)


class TreePass:
    """The layout of one forward pass, worked out once and used by every layer."""

    def __init__(
        self,
        runs: Sequence[Run],
        pool: Pool,
        capacity: int,
        windows: Sequence[int | None],
        device: torch.device,
    ) -> None:
        self._pool, self._capacity, self._windows = pool, capacity, windows
        self._slots = torch.from_numpy(np.concatenate([run.path[-run.size :] for run in runs])).to(device)
        self._groups = list(_groups(runs, device))
        padded = np.concatenate([group.tokens for group in self._groups])
        self._to_padded = torch.from_numpy(padded).to(device)
        self._from_padded = torch.from_numpy(np.unique(padded, return_index=True)[1]).to(device)
        self._sizes = [len(group.tokens) for group in self._groups]
        self._calls = 0

    def attend(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float, softcap: float | None
    ) -> Tensor:
        """[1, heads, tokens, size] in; [1, tokens, heads, size] out."""
        heads, key_heads, key_size = query.shape[1], key.shape[1], key.shape[-1]
        shared = heads // key_heads
        states = torch.cat([key[0].transpose(0, 1), value[0].transpose(0, 1)], -1)
        stored = self._pool.write(self._calls, self._slots, states, self._capacity)
        self._calls += 1
        queries = query[0].transpose(0, 1).index_select(0, self._to_padded).split(self._sizes)
        outputs = []
        for group, q in zip(self._groups, queries, strict=True):
            batch, size, length = group.shape
            # Heads that share a key head become extra queries, so no key is copied for them.
            q = q.view(batch, size, key_heads, shared, -1).transpose(1, 2).flatten(2, 3)
            seen = stored.index_select(0, group.slots).view(batch, length, key_heads, -1).transpose(1, 2)
            k, v = seen[..., :key_size], seen[..., key_size:]
            mask = group.mask(self._windows[layer], shared, q.dtype)
            if softcap is None:
                out = scaled_dot_product_attention(q, k, v, mask, scale=scale)
            else:
                scores = (q @ k.mT * (scale / softcap)).tanh() * softcap + mask
                out = scores.softmax(-1, dtype=torch.float32).to(v.dtype) @ v
            outputs.append(out.unflatten(2, (size, shared)).transpose(1, 2).reshape(batch * size, heads, -1))
        return torch.cat(outputs).index_select(0, self._from_padded)[None]


def _tree_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    tree_pass: TreePass,
    scaling: float | None = None,
    softcap: float | None = None,
    **extras: object,
) -> tuple[Tensor, None]:
    biases = [name for name, extra in extras.items() if isinstance(extra, Tensor) and name != "position_ids"]
    if attention_mask is not None or biases:
        raise NotImplementedError(f"this attention takes {biases or 'its own mask'}")
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    return tree_pass.attend(module.layer_idx, query, key, value, scale, softcap), None


AttentionInterface.register(IMPLEMENTATION, _tree_attention)
