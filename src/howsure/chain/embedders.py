"""What embeds the rewrites for AU."""

import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

from howsure.core.errors import InputError, MissingExtraError, ModelError, one_of
from howsure.core.records import Floats
from howsure.models import Model, resolve_model
from howsure.similarity.neural import DEFAULT_EMBEDDING_MODEL, EmbeddingSimilarity


class Embedder(NamedTuple):
    name: str
    """hidden:MODEL for a language model's last hidden layer, or embedding:MODEL."""
    embed: Callable[[Sequence[str]], Floats]


def resolve_embedder(given: str | None, model: Model) -> Embedder | None:
    """By default the model's own hidden states, and beside a server a small embedding model."""
    if given is None and model.backend == "embedded":
        return _hidden(model if hasattr(model, "embed") else resolve_model(model.name))
    if given is None:
        try:
            return _embedding(DEFAULT_EMBEDDING_MODEL)
        except (MissingExtraError, ModelError) as error:
            warnings.warn(f"AU is left out. {error}", stacklevel=1)
            return None
    kind, _, name = given.partition(":")
    kind = one_of("embedder", kind, ("hidden", "embedding", "none"))
    if kind == "hidden":
        return _hidden(resolve_model(name or model.name))
    return _embedding(name or DEFAULT_EMBEDDING_MODEL) if kind == "embedding" else None


def _hidden(model: Model) -> Embedder:
    if not hasattr(model, "embed"):
        raise InputError(f"{model.name} shows no hidden states: name a local copy of it, as in hidden:HUB_NAME.")
    return Embedder(f"hidden:{model.name}", model.embed)


def _embedding(name: str) -> Embedder:
    return Embedder(f"embedding:{name}", EmbeddingSimilarity(name).embed)
