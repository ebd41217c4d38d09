"""A model as the judge."""

from collections.abc import Sequence

from howsure.answers.replies import yes_or_no
from howsure.core.errors import ModelError
from howsure.core.records import FilePath, Usage
from howsure.core.sampling import Sampling
from howsure.grading.base import Case, Grader
from howsure.models import Deferred, ModelLike, resolve_model
from howsure.models.ledger import Ledger
from howsure.models.store import open_store

JUDGE_PROMPT = """Question: {question}
Right answer: {gold}
Proposed answer: {reply}

Does the proposed answer say the same as the right answer? Reply with yes or no."""

_SAMPLING = Sampling.of(samples=1, temperatures=0, seed=0)


class JudgeGrader(Grader):
    """Asks `model` once, greedily, about each distinct reply. Any reply but yes or no leaves it unlabelled.

    Verdicts that are in the `store` are not paid for again, and `spent` counts the others.
    """

    def __init__(
        self, model: ModelLike | Deferred, *, prompt: str = JUDGE_PROMPT, store: FilePath | None = None
    ) -> None:
        self._model, self._prompt, self._store = resolve_model(model), prompt, store
        self.spent = Usage()

    def grade(self, cases: Sequence[Case]) -> list[bool | None]:
        prompts = (
            self._prompt.format(question=case.reply.asked.text, gold=" / ".join(case.gold), reply=case.reply.text)
            for case in cases
        )
        requests = (_SAMPLING.request([{"role": "user", "content": prompt}]) for prompt in prompts)
        with open_store(self._store) as store:
            ledger = Ledger(store)
            samples = [sample for [sample] in ledger.draw(self._model, requests)]
        self.spent = Usage.total([self.spent, ledger.spent])
        if samples and all(sample.error for sample in samples):
            raise ModelError(f"The judge failed: {samples[0].error}")
        return [yes_or_no(sample.text) for sample in samples]
