"""Similarities that run a small pretrained network. Each loads it when it is made."""

from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import Any

import numpy as np

from howsure.answers.replies import Reply
from howsure.errors import ModelError, needs_extra
from howsure.records import Floats, encodable
from howsure.similarity.base import Similarity

DEFAULT_EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_NLI_MODEL = "cross-encoder/nli-deberta-v3-xsmall"

_BATCH = 16
_LONGEST_PREFIX = 300


def cosines(embeddings: Floats) -> Floats:
    """max(0, cosine) for every pair. A zero vector agrees with nothing."""
    unit = embeddings / np.maximum(np.linalg.norm(embeddings, axis=1, keepdims=True), 1e-12)
    return np.maximum(unit @ unit.T, 0)  # type: ignore[no-any-return]


def both_ways(entailment: Floats) -> Floats:
    return (entailment + entailment.T) / 2


class _NeuralSimilarity(Similarity):
    def __init__(self, kind: str, network_class: str, model: str, device: str | None) -> None:
        with needs_extra("local", f"The {kind} similarity"):
            import sentence_transformers

            from howsure.models.pretrained import loading, pick_device
        self._name = f"{kind}:{model}"
        with loading(model):
            self._network: Any = getattr(sentence_transformers, network_class)(model, device=str(pick_device(device)))

    @property
    def name(self) -> str:
        return self._name


class EmbeddingSimilarity(_NeuralSimilarity):
    """The cosine of sentence embeddings, floored at 0. Unrelated texts can score well above 0."""

    same_answer_at = 0.95

    def __init__(self, model: str = DEFAULT_EMBEDDING_MODEL, *, device: str | None = None) -> None:
        super().__init__("embedding", "SentenceTransformer", model, device)

    def matrix(self, replies: Sequence[Reply]) -> Floats:
        texts = [encodable(reply.text) for reply in replies]
        embeddings = self._network.encode(texts, batch_size=_BATCH, show_progress_bar=False)
        return cosines(np.asarray(embeddings, np.float64))


class NliSimilarity(_NeuralSimilarity):
    """The probability of entailment, averaged over both directions."""

    # A mean above this needs more than one half in each direction.
    same_answer_at = 0.75

    def __init__(self, model: str = DEFAULT_NLI_MODEL, *, device: str | None = None) -> None:
        super().__init__("nli", "CrossEncoder", model, device)
        self._entailment = _entailment_label(model, self._network.config.id2label)

    def matrix(self, replies: Sequence[Reply]) -> Floats:
        # A bare "Paris" states nothing without its question. A long one would crowd the replies out.
        question = replies[0].asked.text
        prefix = f"{question} " if 0 < len(question) <= _LONGEST_PREFIX else ""
        texts = [encodable(prefix + reply.text) for reply in replies]
        entailment = np.ones((len(texts), len(texts)))
        if pairs := list(permutations(texts, 2)):
            labels = self._network.predict(pairs, batch_size=_BATCH, apply_softmax=True, show_progress_bar=False)
            entailment[~np.eye(len(texts), dtype=bool)] = labels[:, self._entailment]
        return both_ways(entailment)


def _entailment_label(model: str, labels: Mapping[int, str]) -> int:
    for number, label in labels.items():
        if label.lower().startswith("entail"):
            return int(number)
    raise ModelError(
        f"The model {model!r} has no entailment label (it has {', '.join(labels.values())}): "
        f"use an NLI model, such as {DEFAULT_NLI_MODEL}."
    )
