"""Between a request's text and a network's tokens."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from jinja2 import TemplateError

from howsure.errors import InputError, ModelError, summary
from howsure.models.embedded.branch import Branch, Job
from howsure.records import Sample, Usage, encodable
from howsure.sampling import Request, cut_at_stop

DEFAULT_MAX_TOKENS = 256


class Chat:
    def __init__(self, name: str, tokenizer: Any, end_tokens: Sequence[int], context_size: int | None) -> None:
        if not tokenizer.chat_template:
            raise ModelError(f"The model {name!r} has no chat template: use its chat or instruct version.")
        self._name, self._tokenizer, self._context_size = name, tokenizer, context_size
        self._end_tokens = frozenset({*end_tokens, tokenizer.eos_token_id} - {None})

    def job(self, request: Request) -> Job:
        sampling = request.sampling
        prompt = self._encode(request)
        max_tokens = sampling.max_tokens or DEFAULT_MAX_TOKENS
        if self._context_size:
            if len(prompt) >= self._context_size:
                raise InputError(
                    f"The prompt has {len(prompt):,} tokens and {self._name} holds {self._context_size:,}, "
                    "reply included: shorten it, or use a model with a longer context."
                )
            max_tokens = min(max_tokens, self._context_size - len(prompt))
        reached_stop = partial(self._reached_stop, sampling.stop) if sampling.stop else None
        return Job(prompt, max_tokens, self._end_tokens, reached_stop, sampling.top_k, sampling.top_p)

    def sample(self, branch: Branch, request: Request, is_first: bool) -> Sample:
        if branch.finish_reason == "error":
            overflowed = not all(map(math.isfinite, branch.logprobs))
            cause = "computed NaN: try --dtype float32." if overflowed else "was interrupted: ask again."
            return Sample.failed(f"{self._name} {cause}", branch.temperature)
        reply = branch.reply[:-1] if branch.reply[-1] in self._end_tokens else branch.reply
        text = cut_at_stop(self._decode(reply), request.sampling.stop)
        # Some templates open the reasoning block themselves. Without its tag, cut-off thought reads as an answer.
        if self._tokenizer.decode(branch.job.prompt[-16:]).rstrip().endswith("<think>"):
            text = f"<think>{text}"
        usage = Usage(int(is_first), is_first * len(branch.job.prompt), len(branch.reply))
        return Sample(text, branch.finish_reason, branch.temperature, tuple(branch.logprobs), usage=usage)

    def _encode(self, request: Request) -> list[int]:
        try:
            text = self._tokenizer.apply_chat_template(
                list(request.messages), add_generation_prompt=True, tokenize=False
            )
        except TemplateError as error:
            raise InputError(f"{self._name} does not take these messages ({summary(error)})") from error
        # The template has written any start token already.
        tokens: list[int] = self._tokenizer.encode(encodable(text), add_special_tokens=False, verbose=False)
        return tokens

    def _decode(self, tokens: Sequence[int]) -> str:
        text: str = self._tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        return text

    def _reached_stop(self, stops: Sequence[str], reply: Sequence[int]) -> bool:
        # A token holds at least one byte, and a character at most four.
        tail = self._decode(reply[-4 * max(map(len, stops)) - 1 :])
        return any(stop in tail for stop in stops)
