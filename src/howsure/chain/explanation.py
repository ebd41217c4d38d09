"""What `explain` returns."""

import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from howsure.chain.causes import ADVICE, CAUSES, Cause, Verdict
from howsure.chain.chain import Chain
from howsure.chain.estimators import SOURCES, scaled
from howsure.chain.reading import Reading
from howsure.chain.split import CHECK_TERMS, PARTS
from howsure.core.notebook import card
from howsure.core.records import Floats, Usage

EXPLANATION_FORMAT = 1

_MOST_EXAMPLES = 4
STAGES = ("paraphrase", "clarify", "answer", "check")
UNREADABLE = "(unreadable)"

Values = Mapping[str, float | None]


class Contrast(NamedTuple):
    """A wording or a reading, and how often it led to each answer."""

    text: str
    answers: dict[str, int]


class Change(NamedTuple):
    first: str
    checked: str
    times: int


@dataclass(frozen=True, repr=False)
class Explanation:
    """Why a model is unsure of one question, and what to do.

    >>> found = howsure.explain("Which city is the capital of France?", model=model, embedder="none")
    >>> found.verdict, found.split["total"]
    ('consistent', 0.0)
    """

    verdict: Verdict = "unusable"
    sources: Values = field(default_factory=lambda: dict.fromkeys(SOURCES))
    """su, au, eu and ou, from 0 to 1."""
    raw_sources: Values = field(default_factory=dict)
    """The same unscaled, with the alternative distances."""
    split: Values = field(default_factory=lambda: dict.fromkeys(("total", *PARTS)))
    """The chance that two answers differ, and its three parts. An estimate can fall below 0. None if unusable."""
    check: Values = field(default_factory=dict)
    """flip, shift and gain: what the self-check did."""
    standard_errors: Values = field(default_factory=dict)
    shares: Mapping[str, float] = field(default_factory=dict)
    """The share of each checked answer, commonest first."""
    wordings: list[Contrast] = field(default_factory=list)
    readings: list[Contrast] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    stages: Mapping[str, Any] = field(default_factory=dict)
    """How many of each stage were drawn, failed, or had to be asked for again."""
    transcript: list[dict[str, Any]] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    settings: Mapping[str, Any] = field(default_factory=dict)
    error: str | None = None
    _bits: Values = field(default_factory=dict)

    @property
    def cause(self) -> Cause | None:
        """None unless the evidence supports one. `verdict` then says why not."""
        return next((cause for cause in CAUSES if cause == self.verdict), None)

    @property
    def finding(self) -> str:
        return ADVICE[self.verdict][0]

    @property
    def advice(self) -> str:
        return ADVICE[self.verdict][1]

    def split_in_bits(self) -> Values:
        warnings.warn(
            "The split in bits is biased: a pure coin flip reads as half wording and interpretation.", stacklevel=2
        )
        return self._bits

    def to_dict(self) -> dict[str, Any]:
        row = {name: value for name, value in asdict(self).items() if not name.startswith("_")}
        row |= {name: [item._asdict() for item in getattr(self, name)] for name in ("wordings", "readings", "changes")}
        row |= {"usage": self.usage._asdict(), "settings": {"howsure_explanation": EXPLANATION_FORMAT, **self.settings}}
        return {"cause": self.cause, "finding": self.finding, "advice": self.advice} | row

    def _repr_html_(self) -> str:
        parts = [(name, self.split[name]) for name in PARTS] + [
            (name.upper(), value) for name, value in self.sources.items()
        ]
        return card(self.finding, self.error or self.advice, parts)

    def __repr__(self) -> str:
        return f"Explanation(verdict={self.verdict!r}, advice={self.advice!r})"


def explanation(reading: Reading, embeddings: Mapping[str, Floats] | None, settings: Mapping[str, Any]) -> Explanation:
    chain, nested, leaves = reading.chain, reading.nested, reading.leaves
    raw = reading.estimates(embeddings)
    terms = _defined(nested.terms() if nested else {})
    names = _names(reading)
    checked = [names[leaf.checked] for leaf in leaves]
    paraphrases = [chain.paraphrases[p] for p in reading.paraphrases]
    cells = [p.clarifications[c] for p, c in zip(paraphrases, reading.clarifications, strict=True)]
    changed = Counter((names[leaf.first], names[leaf.checked]) for leaf in leaves if leaf.first and leaf.checked)
    return Explanation(
        verdict=reading.verdict,
        sources={source: scaled(source, raw[source]) for source in SOURCES},
        raw_sources=raw,
        split={name: terms.get(name) for name in ("total", *PARTS)},
        check={name: terms.get(name) for name in CHECK_TERMS},
        standard_errors=_defined(nested.errors() if nested else {}),
        shares={name: count / len(leaves) for name, count in Counter(checked).most_common()},
        wordings=_contrasts(zip((p.text for p in paraphrases), checked, strict=True)),
        readings=_contrasts(zip((cell.text for cell in cells), checked, strict=True)),
        changes=[Change(*pair, n) for pair, n in changed.most_common() if pair[0] != pair[1]][:_MOST_EXAMPLES],
        stages=_stages(chain) | {"unusable": reading.unusable},
        transcript=_transcript(chain),
        usage=chain.usage,
        settings={**settings, "kind": chain.form.kind, "design": list(chain.design)},
        error=next(iter(chain.errors), None) if not leaves else None,
        _bits=reading.in_bits() if nested else {},
    )


def _defined(values: Mapping[str, float]) -> Values:
    return {name: None if math.isnan(value) else round(float(value), 12) for name, value in values.items()}


def _names(reading: Reading) -> dict[str | None, str]:
    """Each answer under the name of its class."""
    leaders: dict[int | None, str] = {None: UNREADABLE}
    options = reading.chain.form.asked.options
    shown = {letter: f"{letter}. {text}" for letter, text in options.items()}
    return {
        answer: leaders.setdefault(number, shown.get(answer or "", answer or ""))
        for answer, number in reading.classes.items()
    }


def _contrasts(outcomes: Iterable[tuple[str, str]]) -> list[Contrast]:
    """For each answer, the text that led to it most surely. One answer alone is no contrast."""
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for text, answer in outcomes:
        tallies[text][answer] += 1
    best: dict[str, Contrast] = {}
    for text, tally in sorted(tallies.items(), key=lambda item: -max(item[1].values()) / (item[1].total() + 2)):
        [(answer, count)] = tally.most_common(1)
        if answer != UNREADABLE and count > max(1, tally.total() / 2):
            best.setdefault(answer, Contrast(text, dict(tally.most_common())))
    return list(best.values())[:_MOST_EXAMPLES] if len(best) > 1 else []


def _stages(chain: Chain) -> dict[str, Any]:
    leaves = [leaf for _, _, leaf in chain.leaves()]
    faults = {
        "paraphrase": [p.fault for p in chain.paraphrases],
        "clarify": [c.fault for p in chain.paraphrases for c in p.clarifications],
        "answer": [None if leaf.first else "failed" if leaf.failed else "unreadable" for leaf in leaves],
        "check": [None if leaf.checked else "failed" if leaf.failed else "unreadable" for leaf in leaves],
    }
    stages = {name: {"drawn": len(each), "failed": dict(Counter(filter(None, each)))} for name, each in faults.items()}
    return stages | {"asked_again": dict(chain.rejected), "errors": dict(chain.errors)}


def _transcript(chain: Chain) -> list[dict[str, Any]]:
    return [
        {
            "paraphrase": p.text,
            "fault": p.fault,
            "clarifications": [
                {"text": c.text, "fault": c.fault, "leaves": [leaf._asdict() for leaf in c.leaves]}
                for c in p.clarifications
            ],
        }
        for p in chain.paraphrases
    ]


def failures(stages: Mapping[str, Any]) -> str:
    """In a sentence."""
    counts = ((name, sum(stages[name]["failed"].values()), stages[name]["drawn"]) for name in STAGES if name in stages)
    failed = [
        f"{name} {count} of {drawn} ({', '.join(stages[name]['failed'])})" for name, count, drawn in counts if count
    ]
    return f"Failed: {'; '.join(failed)}." if failed else "No stage failed."
