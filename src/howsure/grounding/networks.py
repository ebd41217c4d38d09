"""The tokenizer of a pretrained network, to tell how much text fits into it."""

from collections.abc import Callable
from functools import lru_cache

from howsure.core.errors import needs_extra
from howsure.core.records import encodable


@lru_cache(maxsize=4)
def token_counter(model: str) -> Callable[[str], int]:
    with needs_extra("local", "A checker that runs a network"):
        # First, because transformers imports without it, and complains.
        import torch  # noqa: F401
        from transformers import AutoTokenizer

        from howsure.models.pretrained import loading
    with loading(model):
        tokenizer = AutoTokenizer.from_pretrained(model)
    return lambda text: len(tokenizer.encode(encodable(text), add_special_tokens=False, verbose=False))
