"""A model behind an OpenAI-compatible endpoint."""

import json
import re
import threading
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from howsure.core.errors import InputError, ModelError, named
from howsure.core.records import Sample, Usage
from howsure.core.sampling import TOP_LOGPROBS, Draw, Request, Sampling, cut_at_stop, failed
from howsure.models.base import Ability, Price, estimate_tokens
from howsure.models.pooled import Crew, PooledModel
from howsure.models.server.address import locate
from howsure.models.server.dialects import DIALECTS, Dialect, kind_by_host, kind_by_listing
from howsure.models.server.responses import read_choice, reported_tokens
from howsure.models.server.transport import Response, Transport

_TOO_LONG = re.compile(r"context|too long|too large|exceeds? the|reduce the length|content.filter", re.IGNORECASE)
_REFUSES_N = re.compile(r"""(?:^|[\s'"`:])n(?:$|[\s'"`=:,.])|n_cmpl|candidate|multiple (?:choices|completions)""", re.I)
_UNSUPPORTED = re.compile(r"support|unknown|unrecogni|unexpected|extra|not (?:permit|allow|enabl)|deprecat", re.I)
_MOST_RESEEDS = 4
_LIMIT_FIELDS = {"max_tokens", "max_completion_tokens"}
_LOSSES = {
    "temperature": "refuses temperatures, so every sample is drawn at its own default.",
    "logprobs": "gives no log-probabilities. Agreement does not need them.",
    "seed": "takes no seed, so a run cannot be reproduced.",
}


class ServerModel(PooledModel):
    """Asks for a temperature's samples in one request, counts what came back, and tops up."""

    backend = "server"

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key_env: str | None = None,
        server: str | None = None,
        concurrency: int = 8,
        timeout: float = 600,
        retries: int = 8,
        price: Price | None = None,
        extra_body: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(concurrency)
        if not timeout > 0 or retries < 0 or (price and (len(price) != 2 or not min(price) >= 0)):
            raise InputError("Give a timeout above 0, retries of 0 or more, and two prices: input and output.")
        address = self._address = locate(name, base_url, api_key_env)
        self.name, self.price, self.extra_body = address.model, price, dict(extra_body or {})
        self._limits: dict[str, Any] = {"concurrency": concurrency, "timeout": timeout, "retries": retries}
        self._transport = Transport(address, **self._limits)
        # OPENAI_BASE_URL may point at any kind of server.
        self._kind = server or kind_by_host(address.base_url) or (address.service != "openai" and address.service)
        self._dialect = named("server", self._kind, DIALECTS) if self._kind else None
        self._lock = threading.Lock()
        self._most_choices = 128
        self._refused: set[str] = set()
        self._said: set[str] = set()

    @property
    def identity(self) -> str:
        return f"server {self.name} {self._address.shown} {json.dumps(self.extra_body, sort_keys=True)}"

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process reads the key from its own environment."""
        address = self._address
        options: dict[str, Any] = {
            "base_url": address.base_url,
            "api_key_env": address.key_variable,
            "server": self._kind or None,
        }
        return partial(
            ServerModel, self.name, price=self.price, extra_body=self.extra_body, **options, **self._limits
        ), ()

    @cached_property
    def abilities(self) -> frozenset[Ability]:
        """Servers do not say, so this asks for one token and looks at what comes with it."""
        trial = replace(Sampling.of(samples=1, temperatures=1, max_tokens=1, seed=0), top_logprobs=True)
        [[sample]] = self.sample([trial.request([{"role": "user", "content": "Say yes."}])])
        if sample.error:
            raise ModelError(sample.error)
        found: dict[Ability, object] = {"logprobs": sample.token_logprobs, "top_logprobs": sample.top_logprobs}
        return frozenset(ability for ability, value in found.items() if value)

    def _speaks(self) -> Dialect:
        with self._lock:
            self._dialect = self._dialect or DIALECTS[kind_by_listing(self._transport.listing())]
            return self._dialect

    def _batches(self, request: Request) -> list[Sequence[Draw]]:
        most = min(self._most_choices, (self._dialect or Dialect()).most_choices)
        by_temperature: dict[float, list[Draw]] = {}
        for draw in request.draws:
            by_temperature.setdefault(draw.temperature, []).append(draw)
        return [draws[at : at + most] for draws in by_temperature.values() for at in range(0, len(draws), most)]

    def _fetch(self, request: Request, draws: Sequence[Draw], crew: Crew) -> list[Sample]:
        attempts = reseeds = 0
        while True:
            crew.pause()
            dialect = self._speaks()
            body = self._body(request, draws, dialect, reseeds)
            response = self._transport.complete(body, dialect.headers, crew)
            attempts += response.attempts
            if response.from_litellm and dialect is DIALECTS["generic"]:
                self._dialect = DIALECTS["litellm"]
            if response.body is not None:
                samples, usage = self._read(request, body, response.body)
                break
            if response.needs_another_seed and reseeds < _MOST_RESEEDS:
                reseeds += 1
            elif not self._adapt(request, body, response):
                samples, usage = failed(draws, f"{self._address.shown} failed: {response.error}"), Usage()
                break
        return [samples[0]._replace(usage=usage._replace(requests=attempts)), *samples[1:]]

    def _body(self, request: Request, draws: Sequence[Draw], dialect: Dialect, reseeds: int) -> dict[str, Any]:
        sampling, temperature = request.sampling, draws[0].temperature
        if temperature > dialect.hottest:
            raise InputError(f"{self.name} samples at temperatures up to {dialect.hottest}: lower the sweep.")
        self._say(dialect.caveat)
        limit_fields = (dialect.limit_field, "max_completion_tokens", "max_tokens")
        # vLLM refuses several greedy choices.
        count = min(len(draws), self._most_choices, dialect.most_choices) if temperature else 1
        fields = {
            "temperature": temperature,
            # Servers give choice i the seed plus i, so requests' seeds must lie far apart, as hashes do.
            "seed": draws[0]._replace(seed=draws[0].seed >> 8 * reseeds).server_seed,
            "n": count if count > 1 else None,
            "logprobs": True,
            "top_logprobs": TOP_LOGPROBS if sampling.top_logprobs and "logprobs" not in self._refused else None,
            next((name for name in limit_fields if name not in self._refused), ""): sampling.max_tokens,
            **dialect.neutral,
        }
        optional = {name: value for name, value in fields.items() if value is not None and name not in self._refused}
        return optional | _insisted(sampling) | self.extra_body | {"model": self.name, "messages": request.messages}

    def _adapt(self, request: Request, body: Mapping[str, Any], response: Response) -> bool:
        """Learn what a refused request asked too much of. True if it is worth sending again."""
        error = response.error
        if response.status not in (400, 404, 422) or _TOO_LONG.search(error):
            return False
        if "n" in body and "n" not in self.extra_body and _REFUSES_N.search(error):
            self._most_choices = min(self._most_choices, body["n"] // 2)
        elif refused := self._refused_field(request, body, error):
            self._refused.add(refused)
            if refused in _LOSSES:
                self._say(f"{self.name} {_LOSSES[refused]}")
        elif response.status == 404 or re.search(r"model_not_found|invalid model", error, re.IGNORECASE):
            raise ModelError(f"{self._address.shown} has no model {self.name!r} ({error}): check both.")
        else:
            return False
        return True

    def _refused_field(self, request: Request, body: Mapping[str, Any], error: str) -> str | None:
        """The field that an error calls unsupported, unless the user asked for it."""
        insisted = {"model", "messages", "n", *self.extra_body, *_insisted(request.sampling)}
        # The token limit has two names, and may lose only one.
        if _LIMIT_FIELDS & self._refused - body.keys():
            insisted |= _LIMIT_FIELDS
        if "requested parameters" in error:
            # OpenRouter does not say which.
            return next((name for name in ("logprobs", "seed") if name in body.keys() - insisted), None)
        # Some servers quote the whole request back, so only the first field named can be the one.
        first = re.search(rf"\b(?:{'|'.join(map(re.escape, body.keys() - {'model'}))})\b", error.lower())
        return first[0] if first and first[0] not in insisted and _UNSUPPORTED.search(error) else None

    def _read(self, request: Request, sent: Mapping[str, Any], body: Mapping[str, Any]) -> tuple[list[Sample], Usage]:
        asked = sent.get("n", 1)
        samples = [read_choice(choice, sent.get("temperature")) for choice in body["choices"][:asked]]
        if len(samples) == 1 < asked:
            self._most_choices = 1
        if any(sample.text for sample in samples) and not any(sample.token_logprobs for sample in samples):
            self._say(f"{self.name} {_LOSSES['logprobs']}")
        prompt = "".join(message["content"] for message in request.messages)
        prompt_tokens = reported_tokens(body, "prompt_tokens")
        # llama-server reports only the first choice's tokens.
        counted = sum(len(sample.token_logprobs or ()) for sample in samples)
        completion = max(counted, reported_tokens(body, "completion_tokens") or 0)
        usage = self.priced(
            estimate_tokens(prompt) if prompt_tokens is None else prompt_tokens,
            completion or sum(estimate_tokens(sample.text) for sample in samples),
        )
        # No tokenizer makes fewer tokens than words, so the server has dropped part of the prompt.
        if prompt_tokens and 1000 < prompt_tokens < 0.8 * len(prompt.split()):
            error = f"The server read only {prompt_tokens:,} tokens of the prompt: raise its context size."
            return [Sample.failed(error) for _ in samples], usage
        stops = request.sampling.stop
        return [s if s.tool_calls else s._replace(text=cut_at_stop(s.text, stops)) for s in samples], usage

    def _say(self, warning: str | None) -> None:
        with self._lock:
            if warning and warning not in self._said:
                self._said.add(warning)
                warnings.warn(warning, stacklevel=1)


def _insisted(sampling: Sampling) -> dict[str, Any]:
    """The fields that the user asked for, which are never dropped to please a server."""
    schema = sampling.schema and {"type": "json_schema", "json_schema": {"name": "reply", "schema": sampling.schema}}
    fields = {"top_k": sampling.top_k, "top_p": sampling.top_p, "stop": list(sampling.stop), "response_format": schema}
    return {name: value for name, value in fields.items() if value} | dict(sampling.extra or {})
