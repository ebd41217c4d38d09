import pytest
from hypothesis import given
from hypothesis import strategies as st

from howsure.core.errors import ModelError
from howsure.grounding.excerpts import parts_that_fit
from howsure.grounding.nli import NliChecker
from tests.grounding.cases import POLICY
from tests.grounding.checking import check, check_all, verdicts

WINDOW = 200


@given(st.text("ab ,退", max_size=200), st.integers(1, 50))
def test_a_text_is_split_and_never_cut(text, room):
    parts = parts_that_fit(text, len, room)
    assert "".join(parts) == text
    assert max(map(len, parts)) <= room


@pytest.mark.slow
def test_nli_sees_what_the_rules_cannot():
    passage = "The power cable is red. The shop was purchased by a rival firm."
    answers = ["The power cable is blue.", "A competitor acquired the boutique."]
    changed, reworded = check_all(answers, passage, checker="nli")
    assert verdicts(changed) == ["contradicted"]
    assert verdicts(reworded) == ["supported"]
    assert [verdicts(each) for each in check_all(answers, passage)] == [["supported"], ["unsupported"]]


@pytest.mark.slow
def test_nli_keeps_what_the_rules_see():
    answer = "Sure! You have thirty days to return an item. Return shipping costs $14.99."
    assert verdicts(check(answer, POLICY, checker="nli")) == [None, "supported", "contradicted"]
    assert check("30 days", POLICY, "How long do I have to return it?", checker="nli").confidence > 0.9


@pytest.mark.slow
def test_nli_reads_the_end_of_a_long_premise():
    [inference] = NliChecker().infer(["It rained a little. " * 110 + "The door is red."], ["The door is red."])
    assert inference.entailed > 0.5


def save_classifier(folder, labels=2):
    import torch
    from tokenizers import processors
    from transformers import AutoConfig, AutoModelForTokenClassification

    from tests.tiny_models import BOS, EOS, byte_tokenizer

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    marks = dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"], EOS)
    config = AutoConfig.for_model(
        "modernbert", vocab_size=258, max_position_embeddings=WINDOW, num_labels=labels, **sizes, **marks
    )
    AutoModelForTokenClassification.from_config(config).save_pretrained(folder)
    tokenizer = byte_tokenizer()
    tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", pair="<s> $A </s> $B </s>", special_tokens=[("<s>", BOS), ("</s>", EOS)]
    )
    tokenizer.save_pretrained(folder)
    return f"tokens:{folder}"


@pytest.mark.slow
def test_a_classifier_reads_everything_and_takes_the_lowest_doubt(tmp_path, monkeypatch):
    from howsure.grounding.tokens import Classifier

    checker, doubts, calls = save_classifier(tmp_path), Classifier.doubts, []

    def watched(classifier, prompt, answer):
        calls.append((prompt, answer, doubts(classifier, prompt, answer)))
        return calls[-1][2]

    monkeypatch.setattr(Classifier, "doubts", watched)
    support = check("Hello! Return shipping costs $4.99.", POLICY, "What is the fee?", checker=checker)
    greeting, claim = support.claims
    assert len(calls) > 1
    assert all(len(prompt) + len(answer) + 3 <= WINDOW for prompt, answer, _ in calls)
    assert "".join(prompt.partition("\n")[2] for prompt, _, _ in calls) == f"passage 1: {POLICY}"
    assert greeting.verdict is None
    assert claim.confidence == pytest.approx(1 - min(each[claim.start :].max() for _, _, each in calls))
    assert 0 < claim.confidence < 1

    calls.clear()
    long_answer = " ".join(f"Parcel {number} costs $4." for number in range(12))
    assert len(check(long_answer, "Parcels cost $4.", checker=checker).claims) == 12
    assert "".join(answer for _, answer, _ in calls) == long_answer


@pytest.mark.slow
def test_another_sort_of_classifier_is_refused(tmp_path):
    with pytest.raises(ModelError, match="two labels"):
        check("The fee is $5.", POLICY, checker=save_classifier(tmp_path, labels=5))
