"""Support from passages as a Mellea requirement."""

from copy import copy
from functools import partial
from typing import Self

from mellea.core import Context, Requirement, ValidationResult

from howsure.api.client import Client
from howsure.core.records import Passages
from howsure.grounding import CheckerLike, Claim
from howsure.models import ModelLike


class Supported(Requirement):
    """The output must be supported by the passages in `context`. It works with any strategy.

    Its reason names each doubtful sentence with the evidence, which Mellea's repair strategies pass to the model. An
    output that claims nothing, such as "The passages do not say", meets it.

    >>> supported = Supported("The capital of France is Paris.")
    >>> session.instruct("Capital of France?", requirements=[supported], return_sampling_results=True).success
    True
    """

    def __init__(
        self,
        context: Passages,
        threshold: float = 0.5,
        *,
        checker: CheckerLike | None = None,
        judge: ModelLike | None = None,
    ) -> None:
        client = Client(threshold=threshold, checker=checker, judge=judge)
        check = partial(_check, client, context)
        super().__init__("Every statement is supported by the passages.", check, check_only=True)

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        """Mellea copies an instruction with its requirements, and a client must not be copied."""
        return copy(self)


def _check(client: Client, passages: Passages, context: Context) -> ValidationResult:
    output = context.last_output()
    if not (text := output and output.value) or not text.strip():
        return ValidationResult(False, reason="The output is empty.")
    found = client.check(text, context=passages)
    claims = [span for span in found.spans or () if isinstance(span, Claim)]
    doubts = [_doubt(claim) for claim in claims if claim.doubtful]
    claims_nothing = all(claim.verdict is None for claim in claims)
    reason = " ".join(doubts) or f"The support is {found.confidence:.2f}."
    return ValidationResult(claims_nothing or not found.abstained, reason=reason, score=found.confidence)


def _doubt(claim: Claim) -> str:
    if claim.verdict == "contradicted" and claim.evidence:
        return f'"{claim.text}" is contradicted by: "{claim.evidence.text}"'
    return f'"{claim.text}" is not in the passages.'
