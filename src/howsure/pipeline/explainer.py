"""`explain`: from questions to the source of the model's doubt."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypedDict, Unpack

from howsure.chain.causes import DEFAULT_BUDGET, designs_within
from howsure.chain.chain import Chain, Design
from howsure.chain.embedders import resolve_embedder
from howsure.chain.explanation import Explanation, explanation
from howsure.chain.formats import Format, checked_kind
from howsure.chain.reading import Reading
from howsure.core.batches import chunks
from howsure.core.errors import InputError, ModelError
from howsure.core.keywords import checks_keywords
from howsure.core.records import FilePath, Floats, Question
from howsure.core.sampling import Sampling, whole_number
from howsure.core.templates import Templates
from howsure.files.rows import rows_of
from howsure.models import Deferred, ModelLike, resolve_model
from howsure.models.ledger import Ledger, open_ledger
from howsure.models.plans import Plan, carry_out, together

# Enough to fill every stage's batch, and few enough that progress shows.
_LEAVES_A_ROUND = 512


class ChainOptions(TypedDict, total=False):
    model: ModelLike | Deferred | None
    budget: int | None
    """The most calls for one question. Default: 512."""
    chains: int | None
    """Run this many independent chains, as the paper does. They give the four sources, and no split or cause."""
    temperatures: Sequence[float] | float | None
    """One, for the answers and their checks. Default: 0.5, or 1 with `chains`."""
    max_tokens: int | None
    seed: int | None
    kind: str | None
    """choice, reading, short or worked. Default: told from each question."""
    reword_all: bool | None
    """Rewrite every sentence of a question, not only the one that asks."""
    embedder: str | None
    """For AU: hidden:MODEL, embedding:MODEL or none."""
    prompts: FilePath | None
    """A folder of files that replace the shipped prompts."""


class ExplainOptions(ChainOptions, total=False):
    store: FilePath | None
    token_budget: int | None
    ray: str | None


class Explainer:
    """Checks every option before it loads the model."""

    def __init__(self, ledger: Ledger, ray: str | None = None, **options: Unpack[ChainOptions]) -> None:
        self.ledger = ledger
        chains, budget, heat = options.get("chains"), options.get("budget"), options.get("temperatures")
        if chains is not None and budget is not None:
            raise InputError("A number of chains is fixed, and a budget is for drawing more: give one of them.")
        self._designs = (
            designs_within(DEFAULT_BUDGET if budget is None else budget)
            if chains is None
            else [Design(whole_number("chains", chains, 2, 1024))]
        )
        # At the paper's 1, the noise of sampling reads as a lack of knowledge, and hides the other causes.
        usual_heat = 0.5 if chains is None else 1
        seed = ledger.seed(options.get("seed"))
        self._sampling = Sampling.of(
            temperatures=usual_heat if heat is None else heat, max_tokens=options.get("max_tokens"), seed=seed
        )
        if len(self._sampling.temperatures) > 1 or not self._sampling.temperatures[0]:
            raise InputError("The chain's draws must be alike and random: give one temperature, above 0.")
        self._kind, self._whole = checked_kind(options.get("kind")), bool(options.get("reword_all"))
        self._templates = Templates(options.get("prompts"))
        self.model = resolve_model(options.get("model"), ray)
        self._embedder = resolve_embedder(options.get("embedder"), self.model)
        self.settings: dict[str, Any] = {
            "model": self.model.name,
            "backend": self.model.backend,
            "embedder": self._embedder and self._embedder.name,
            "temperatures": list(self._sampling.temperatures),
            "max_tokens": self._sampling.max_tokens,
            "seed": self._sampling.seed,
        }

    def explanations(self, questions: Iterable[Question | InputError]) -> Iterator[Explanation]:
        """One for each question, in order. A question that cannot be asked gets its error."""
        for chunk in chunks(questions, max(1, _LEAVES_A_ROUND // self._designs[0].leaves)):
            outcomes = carry_out(together(map(self._trace, chunk)), self.model, self.ledger)
            embeddings = self._embeddings(outcome for outcome in outcomes if isinstance(outcome, Reading))
            for outcome in outcomes:
                if isinstance(outcome, InputError):
                    yield Explanation(error=str(outcome), settings=self.settings)
                else:
                    yield explanation(outcome, embeddings, self.settings)

    def _trace(self, question: Question | InputError) -> Plan[Reading | InputError]:
        if isinstance(question, InputError):
            return question
        try:
            chain = Chain(Format(question, self._templates, self._kind, whole=self._whole), self._sampling)
        except InputError as error:
            return error
        for design in self._designs:
            yield from chain.grow(design)
            reading = Reading(chain)
            # A few failures among the first draws may be bad luck. Most of them failing is not.
            is_hopeless = reading.verdict == "unusable" and (reading.unusable > 0.5 or design.paraphrases > 8)
            if is_hopeless or reading.verdict not in ("unclear", "unusable"):
                break
        return reading

    def _embeddings(self, readings: Iterable[Reading]) -> Mapping[str, Floats] | None:
        texts = sorted({text for reading in readings for pair in reading.rewrites() for text in pair})
        return dict(zip(texts, self._embedder.embed(texts), strict=True)) if self._embedder and texts else None


@contextmanager
def opened_explainer(options: ExplainOptions) -> Iterator[Explainer]:
    rest: Any = dict(options)
    ray = rest.pop("ray", None)
    with open_ledger(rest.pop("store", None), rest.pop("token_budget", None), ray) as ledger:
        yield Explainer(ledger, ray, **rest)


@checks_keywords
def explain(
    question: str,
    *,
    context: str | None = None,
    choices: Sequence[str] | None = None,
    **options: Unpack[ExplainOptions],
) -> Explanation:
    """Trace the model's doubt to its wording, its interpretation, its knowledge or its slips."""
    checked = Question.of(question, context=context, choices=choices)
    with opened_explainer(options) as explainer:
        [found] = explainer.explanations([checked])
    if found.error:
        raise (ModelError if found.stages else InputError)(found.error)
    return found


@checks_keywords
def explain_many(questions: Iterable[str | Mapping[str, Any]], **options: Unpack[ExplainOptions]) -> list[Explanation]:
    """Like `explain`, batched. Each question is a text or a row; a bad one gets an `error`."""
    checked = [row.question_or_error() for row in rows_of(questions, "question")]
    with opened_explainer(options) as explainer:
        explainer.ledger.outlives_failures = True
        found = list(explainer.explanations(checked))
    if not any(step["paraphrase"] for each in found for step in each.transcript):
        explainer.ledger.raise_any_failure()
    return found
