"""The calls that users make on questions and samples in memory."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Unpack

from howsure.core.errors import InputError, ModelError
from howsure.core.keywords import checks_keywords
from howsure.core.records import Prompt, Question, Sample
from howsure.files.rows import Row, rows_of
from howsure.pipeline.cascade import AskOptions, opened
from howsure.pipeline.rescorer import RecordedOptions, opened_scorer
from howsure.pipeline.result import Result

Samples = Sequence[str | Sample | None]


@checks_keywords
def ask(
    question: Prompt,
    *,
    context: str | None = None,
    choices: Sequence[str] | None = None,
    **options: Unpack[AskOptions],
) -> Result:
    """Sample several answers to a text or a conversation, and return the one that they agree on most.

    Raises `InputError` for a question or option that cannot be used, and `ModelError` if every sample fails.
    """
    checked = Question.of(question, context=context, choices=choices)
    with opened(options) as cascade:
        [result] = cascade.results([checked])
    if result.all_failed:
        raise (ModelError if result.draws else InputError)(result.error)
    return result


@checks_keywords
def ask_many(questions: Iterable[Prompt | Mapping[str, Any]], **options: Unpack[AskOptions]) -> list[Result]:
    """Like `ask`, batched. Each question is a text, a conversation or a row; a bad one gets an `error`."""
    checked = [row.question_or_error() for row in rows_of(questions, "question")]
    with opened(options) as cascade:
        cascade.ledger.outlives_failures = True
        results = list(cascade.results(checked))
    if not any(any(result.samples) for result in results):
        cascade.ledger.raise_any_failure()
    return results


@checks_keywords
def score(
    samples: Samples,
    *,
    question: Prompt | None = None,
    choices: Sequence[str] | None = None,
    **options: Unpack[RecordedOptions],
) -> Result:
    """Score answers that you already have. It needs no model. None stands for a sample that failed."""
    with opened_scorer(options) as scorer:
        return scorer.score(Row({"samples": samples, "question": question, "choices": choices}))


@checks_keywords
def score_many(rows: Iterable[Samples | Mapping[str, Any]], **options: Unpack[RecordedOptions]) -> list[Result]:
    """Like `score`, for many questions. Each is a list of samples or a row; a bad one gets an `error`."""
    with opened_scorer(options) as scorer:
        scorer.ledger.outlives_failures = True
        return list(scorer.results(rows_of(rows, "samples")))
