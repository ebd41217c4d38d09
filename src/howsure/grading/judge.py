"""A model as the judge."""

from collections.abc import Sequence

from howsure.answers.replies import yes_or_no
from howsure.core.errors import ModelError
from howsure.core.sampling import Sampling
from howsure.grading.base import Case, Grader
from howsure.models import Deferred, ModelLike, resolve_model

JUDGE_PROMPT = """Question: {question}
Right answer: {gold}
Proposed answer: {reply}

Does the proposed answer say the same as the right answer? Reply with yes or no."""

_SAMPLING = Sampling.of(samples=1, temperatures=0, seed=0)


class JudgeGrader(Grader):
    """Asks `model` once, greedily, about each distinct reply. Any reply but yes or no leaves it unlabelled."""

    def __init__(self, model: ModelLike | Deferred, *, prompt: str = JUDGE_PROMPT) -> None:
        self._model, self._prompt = resolve_model(model), prompt

    def grade(self, cases: Sequence[Case]) -> list[bool | None]:
        prompts = (
            self._prompt.format(question=case.reply.asked.text, gold=" / ".join(case.gold), reply=case.reply.text)
            for case in cases
        )
        requests = (_SAMPLING.request([{"role": "user", "content": prompt}]) for prompt in prompts)
        samples = [sample for [sample] in self._model.sample(requests)]
        if samples and all(sample.error for sample in samples):
            raise ModelError(f"The judge failed: {samples[0].error}")
        return [yes_or_no(sample.text) for sample in samples]
