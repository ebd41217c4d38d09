"""Options that mean the same in every command, each declared once."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from howsure.asking import AskOptions
from howsure.confidence.operators import OPERATORS
from howsure.errors import InputError
from howsure.models import DEFAULT_MODEL, Deferred
from howsure.scoring import ScoreOptions
from howsure.similarity import SIMILARITIES

Output = Annotated[Path, typer.Option("--output", "-o", help="Where to write the results.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead.")]
Encoding = Annotated[str | None, typer.Option(help="The input's encoding, if it is not UTF-8.")]


def _option(panel: str, text: str, *names: str, default: str | bool = False) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, show_default=default)


@dataclass
class ScoreFlags:
    similarity: Annotated[
        str | None,
        _option("Scoring", f"{', '.join(SIMILARITIES)}; or nli:MODEL, embedding:MODEL.", default="answer"),
    ] = None
    aggregator: Annotated[str | None, _option("Scoring", f"{', '.join(OPERATORS)}.", default="mean")] = None

    def options(self) -> ScoreOptions:
        return {"similarity": self.similarity, "aggregator": self.aggregator}


@dataclass
class SampleFlags:
    model: Annotated[
        str | None,
        _option("Model", "A Hugging Face name or a folder.", "--model", "-m", default=DEFAULT_MODEL),
    ] = None
    device: Annotated[str | None, _option("Model", "cpu, cuda or mps.", default="the fastest")] = None
    dtype: Annotated[str | None, _option("Model", "float32, bfloat16 or float16.")] = None
    trust_remote_code: Annotated[bool, _option("Model", "Run the model's own code.", "--trust-remote-code")] = False
    samples: Annotated[int | None, _option("Sampling", "How many to draw.", "--samples", "-n", default="12")] = None
    temperatures: Annotated[
        str | None,
        _option("Sampling", "The samples are dealt over these in turn.", default="0.25,0.5,0.75,1"),
    ] = None
    max_tokens: Annotated[int | None, _option("Sampling", "The longest reply.", default="256")] = None
    seed: Annotated[int | None, _option("Sampling", "Reproduces a run.")] = None
    stop: Annotated[list[str] | None, _option("Sampling", "End a reply at this text. May be repeated.")] = None
    top_k: Annotated[int | None, _option("Sampling", "Draw only from this many likeliest tokens.")] = None
    top_p: Annotated[float | None, _option("Sampling", "Draw only from tokens that hold this much mass.")] = None
    system: Annotated[str | None, _option("Prompt", "A system prompt.")] = None
    template: Annotated[str | None, _option("Prompt", "How {question}, {context} and {choices} make the prompt.")] = (
        None
    )

    def options(self) -> AskOptions:
        loading = {"device": self.device, "dtype": self.dtype, "trust_remote_code": self.trust_remote_code}
        return {
            "model": Deferred(self.model, loading),
            "samples": self.samples,
            "temperatures": None if self.temperatures is None else _numbers(self.temperatures),
            "max_tokens": self.max_tokens,
            "seed": self.seed,
            "stop": self.stop and [_with_newlines(text) for text in self.stop],
            "top_k": self.top_k,
            "top_p": self.top_p,
            "system": self.system,
            "template": self.template and _with_newlines(self.template),
        }


def _numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.replace(",", " ").split()]
    except ValueError as error:
        raise InputError(f"--temperatures is {text!r}: give numbers, as in 0.5,1.") from error


def _with_newlines(text: str) -> str:
    """Shells make a real line break hard to type."""
    return text.replace("\\n", "\n")


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of a dataclass parameter as an option, and hand the command the dataclass."""
    parameters = inspect.signature(command).parameters.values()
    groups = {p.name: p.annotation for p in parameters if hasattr(p.annotation, "__dataclass_fields__")}

    @wraps(command)
    def flat(**given: Any) -> None:
        made = {name: group(**{f.name: given.pop(f.name) for f in fields(group)}) for name, group in groups.items()}
        command(**given, **made)

    own = [p for p in parameters if p.name not in groups]
    shared = [p for group in groups.values() for p in inspect.signature(group).parameters.values()]
    flat.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in own + shared])  # type: ignore[attr-defined]
    flat.__annotations__ = {p.name: p.annotation for p in own + shared}
    return flat
