"""Get the judge's verdict on each question before it is scored. The calls are batched across questions."""

import warnings
from collections.abc import Iterable

from howsure.confidence.comparison import Comparison
from howsure.core.errors import InputError, ModelError
from howsure.core.records import Sample, Verdict
from howsure.models import DEFAULT_MODEL, Model
from howsure.models.ledger import Ledger
from howsure.models.plans import Plan, carry_out, logged, together
from howsure.similarity.judge import JudgeSimilarity, judged


def check_judge(judge: Model) -> None:
    if judge.name == DEFAULT_MODEL:
        raise InputError(
            f"{DEFAULT_MODEL} is too small to judge, and passes nearly everything: name a larger model with `judge=`. "
            'Without one, there are `similarity="meaning"` and `checker="nli"`.'
        )


def ask_judge(comparisons: Iterable[Comparison], judge: Model, ledger: Ledger) -> None:
    """Gives a verdict to each comparison that needs one. If the judge fails, the samples are still scored."""
    waiting = [comparison for comparison in comparisons if _needs(comparison, judge)]
    try:
        outcomes = carry_out(together(logged(_groups_or_error(each)) for each in waiting), judge, ledger)
    except ModelError as error:
        outcomes = [(error, []) for _ in waiting]
    for comparison, (outcome, calls) in zip(waiting, outcomes, strict=True):
        if isinstance(outcome, ModelError):
            warnings.warn(f"{outcome} Replies in doubt were counted as different.", stacklevel=1)
            calls.append(Sample.failed(str(outcome)))
            outcome = {}
        replies = comparison.answers
        groups = [outcome.get(replies[place].text) if place >= 0 else None for place in comparison.places]
        comparison.take_verdict(Verdict(groups, judge.name, calls))


def check_judged(comparison: Comparison) -> None:
    similarity = comparison.similarity
    if isinstance(similarity, JudgeSimilarity) and not (comparison.verdict or similarity.covers(comparison.answers)):
        raise InputError("These samples have not been judged: score them with a model as the judge, with `judge=`.")


def _needs(comparison: Comparison, judge: Model) -> bool:
    """A verdict is not paid for twice, unless it failed or came from another judge."""
    similarity, verdict = comparison.similarity, comparison.verdict
    if not isinstance(similarity, JudgeSimilarity):
        return False
    return verdict is None or verdict.judge != judge.name or not similarity.covers(comparison.answers)


def _groups_or_error(comparison: Comparison) -> Plan[dict[str, int] | ModelError]:
    try:
        return (yield from judged(comparison.answers))
    except ModelError as error:
        return error
