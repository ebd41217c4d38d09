"""The four stages: paraphrase, clarify, answer, self-check. Each draw is its own independent call."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from howsure.answers.replies import without_reasoning
from howsure.chain.formats import Format
from howsure.chain.rewrites import rewritten_text
from howsure.chain.rewriting import Stage, rewritten
from howsure.core.records import Sample, Usage
from howsure.core.sampling import Sampling
from howsure.models.plans import Plan, drawn, together


class Design(NamedTuple):
    """How many paraphrases, clarifications of each, and answers to each."""

    paraphrases: int
    clarifications: int = 1
    answers: int = 1

    @property
    def leaves(self) -> int:
        return self.paraphrases * self.clarifications * self.answers

    @property
    def calls(self) -> int:
        return self.paraphrases * (1 + self.clarifications) + 2 * self.leaves


class Leaf(NamedTuple):
    """One answer and its self-check. An answer that could not be read is None."""

    first_reply: str
    checked_reply: str
    first: str | None
    checked: str | None
    failed: bool
    """A call failed, which says nothing of the question."""

    @property
    def is_readable(self) -> bool:
        return self.first is not None and self.checked is not None


@dataclass
class Rewrite:
    """A paraphrase with its clarifications, or a clarification with its leaves."""

    text: str
    fault: str | None
    clarifications: list["Rewrite"] = field(default_factory=list)
    leaves: list[Leaf] = field(default_factory=list)


class Chain:
    """One question's tree of stages, which can be grown further."""

    def __init__(self, form: Format, sampling: Sampling) -> None:
        self.form, self._sampling = form, sampling
        self.design = Design(0, 0, 0)
        self.paraphrases: list[Rewrite] = []
        self.rejected: Counter[str] = Counter()
        """Replies that had to be asked for again, by stage and fault."""
        self.errors: Counter[str] = Counter()
        self.usage = Usage()

    def grow(self, design: Design) -> Plan[None]:
        """Draw what `design` has beyond what is there."""
        self.design = design
        places = range(len(self.paraphrases), design.paraphrases)
        self.paraphrases += yield from together(
            self._rewrite("paraphrase", self.form.original, (place,)) for place in places
        )
        yield from together(self._clarify(p, at) for at, p in enumerate(self.paraphrases) if not p.fault)
        yield from together(
            self._answer(clarification, (p, c))
            for p, paraphrase in enumerate(self.paraphrases)
            for c, clarification in enumerate(paraphrase.clarifications)
            if not clarification.fault
        )

    def leaves(self) -> Iterator[tuple[int, int, Leaf]]:
        """Each with the numbers of its paraphrase and its clarification."""
        for p, paraphrase in enumerate(self.paraphrases):
            for c, clarification in enumerate(paraphrase.clarifications):
                yield from ((p, c, leaf) for leaf in clarification.leaves)

    def _clarify(self, paraphrase: Rewrite, at: int) -> Plan[None]:
        places = range(len(paraphrase.clarifications), self.design.clarifications)
        rewrites = (self._rewrite("clarify", paraphrase.text, (at, place)) for place in places)
        paraphrase.clarifications += yield from together(rewrites)

    def _rewrite(self, stage: Stage, text: str, place: tuple[int, ...]) -> Plan[Rewrite]:
        # Plain chains measure how far the model rewords by itself. The split needs only some other wording.
        insist = self.design.clarifications > 1
        tries = yield from rewritten(stage, text, self.form.templates, self._sampling.apart(place), insist=insist)
        self._count(sample for sample, _ in tries)
        self.rejected.update(f"{stage} {fault}" for _, fault in tries if fault)
        sample, fault = next((tried for tried in tries if tried[1] is None), tries[-1])
        return Rewrite(rewritten_text(sample), fault)

    def _answer(self, clarification: Rewrite, cell: tuple[int, int]) -> Plan[None]:
        places = range(len(clarification.leaves), self.design.answers)
        clarification.leaves += yield from together(self._leaf(clarification.text, (*cell, at)) for at in places)

    def _leaf(self, wording: str, place: tuple[int, ...]) -> Plan[Leaf]:
        first = checked = yield from self._reply("answer", wording, place)
        if not first.error:
            checked = yield from self._reply("check", wording, place, reply=without_reasoning(first.text))
        return Leaf(first.text, checked.text, self.form.answer(first), self.form.answer(checked), bool(checked.error))

    def _reply(self, stage: str, wording: str, place: tuple[int, ...], **fields: str) -> Plan[Sample]:
        sampling = self._sampling.apart(stage, place, samples=1)
        [(sample, was_asked_again)] = yield from answered(self.form, stage, sampling, wording, **fields)
        self._count([sample])
        self.rejected.update([f"{stage} without its line"] * was_asked_again)
        return sample

    def _count(self, samples: Iterable[Sample]) -> None:
        for sample in samples:
            self.usage = Usage.total([self.usage, sample.usage])
            self.errors.update(filter(None, [sample.error]))


def answered(
    form: Format, stage: str, sampling: Sampling, wording: str, **fields: str
) -> Plan[list[tuple[Sample, bool]]]:
    """The replies of the answer or the check stage, each with whether its `Answer:` line had to be asked for."""

    def concluded(sample: Sample) -> Plan[tuple[Sample, bool]]:
        if not form.lacks_its_line(sample):
            return sample, False
        greedy = replace(sampling, samples=1, temperatures=(0.0,))
        [line] = yield from drawn(form.request("conclude", greedy, wording, reply=without_reasoning(sample.text)))
        usage = Usage.total([sample.usage, line.usage])
        whole = sample._replace(text=f"{sample.text}\n{without_reasoning(line.text)}", finish_reason=line.finish_reason)
        return (line if line.error else whole)._replace(usage=usage), True

    samples = yield from drawn(form.request(f"{stage}-{form.kind}", sampling, wording, **fields))
    return (yield from together(map(concluded, samples)))
