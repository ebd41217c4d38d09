"""A token classifier, such as LettuceDetect, as the checker."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from howsure.answers.replies import Reply
from howsure.core.errors import ModelError, needs_extra
from howsure.core.records import Floats, encodable
from howsure.grounding.base import Checker, Support
from howsure.grounding.excerpts import parts_that_fit
from howsure.grounding.facts import by_rules
from howsure.grounding.inquiry import Finding, Inquiry
from howsure.grounding.statements import Statement
from howsure.models.plans import Plan

_PROMPT = "{question}\n{passages}"
_LONGEST_INPUT = 4096
_OWN_MARKS = 4


class Classifier:
    """Reads a prompt and an answer, and gives each token of the answer a chance of being unsupported."""

    def __init__(self, model: str) -> None:
        with needs_extra("local", "A token classifier"):
            # First, because transformers imports without it, and complains.
            import torch  # noqa: F401
            from transformers import AutoModelForTokenClassification, AutoTokenizer

            from howsure.models.pretrained import loading, pick_device, pick_dtype
        self._device = pick_device()
        with loading(model):
            self._tokenizer = AutoTokenizer.from_pretrained(model)
            network, report = AutoModelForTokenClassification.from_pretrained(
                model, dtype=pick_dtype(self._device), output_loading_info=True
            )
        if report["missing_keys"] or network.config.num_labels != 2:
            raise ModelError(
                f"The model {model!r} is no token classifier with two labels, supported and unsupported: "
                "use one such as KRLabsOrg/lettucedect-base-modernbert-en-v1."
            )
        self._network = network.to(self._device)
        positions = getattr(network.config, "max_position_embeddings", _LONGEST_INPUT)
        self.room: int = min(positions, self._tokenizer.model_max_length, _LONGEST_INPUT) - _OWN_MARKS

    def size_of(self, text: str) -> int:
        return len(self._tokenizer.encode(encodable(text), add_special_tokens=False, verbose=False))

    def doubts(self, prompt: str, answer: str) -> Floats:
        """For each character of the answer."""
        import torch

        encoded = self._tokenizer(
            encodable(prompt), encodable(answer), return_offsets_mapping=True, return_tensors="pt"
        )
        offsets = encoded.pop("offset_mapping")[0].tolist()
        with torch.inference_mode():
            chances = self._network(**encoded.to(self._device)).logits[0].float().softmax(-1)[:, 1].tolist()
        found = np.zeros(len(answer))
        for segment, (start, end), chance in zip(encoded.sequence_ids(), offsets, chances, strict=True):
            if segment == 1:
                found[start:end] = found[start:end].clip(min=chance)
        return found


load_classifier = lru_cache(maxsize=2)(Classifier)


class TokenChecker(Checker):
    """A claim is as doubtful as its most doubtful token, beside the chunk of the passages that suits it best."""

    def __init__(self, model: str) -> None:
        self.name, self._model = f"tokens:{model}", model

    def check(self, answers: Sequence[Reply], passages: Sequence[str]) -> Plan[list[Support]]:
        yield from ()
        inquiry = Inquiry(answers, passages)
        if not inquiry.signs or not inquiry.sources.lines:
            return inquiry.supports({claim: by_rules(signs) for claim, signs in inquiry.signs.items()})
        classifier = load_classifier(self._model)
        longest = max(classifier.size_of(answer.text) for answer in answers)
        answer_room = min(longest, classifier.room // 3)
        prompts = _prompts(inquiry, classifier, classifier.room - answer_room)
        supports = []
        for answer, statements in zip(answers, inquiry.statements, strict=True):
            parts = parts_that_fit(answer.text, classifier.size_of, answer_room)
            claims = [each for each in statements if each.assertion]
            doubts = [
                np.concatenate([classifier.doubts(prompt, part) for part in parts]) for prompt in prompts if claims
            ]
            findings = {each.assertion: _finding(each, doubts, inquiry) for each in claims if each.assertion}
            supports.append(inquiry.support(statements, findings))
        return supports


def _prompts(inquiry: Inquiry, classifier: Classifier, room: int) -> list[str]:
    """One for each chunk of the passages."""
    question = parts_that_fit(inquiry.asked.text, classifier.size_of, room // 4)[-1]
    room -= classifier.size_of(_PROMPT.format(question=question, passages="")) + _OWN_MARKS
    passages = [passage for passage in inquiry.sources.passages if passage.strip()]
    whole = "\n".join(f"passage {number}: {passage}" for number, passage in enumerate(passages, 1))
    return [
        _PROMPT.format(question=question, passages=chunk) for chunk in parts_that_fit(whole, classifier.size_of, room)
    ]


def _finding(statement: Statement, doubts: list[Floats], inquiry: Inquiry) -> Finding:
    """The network tells no contradiction from a gap, and cites nothing: the rules do."""
    assert statement.assertion
    doubt = min(chunk[statement.start : statement.end].max() for chunk in doubts)
    return by_rules(inquiry.signs[statement.assertion])._replace(confidence=1 - float(doubt))
