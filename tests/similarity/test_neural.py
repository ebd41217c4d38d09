import numpy as np
import pytest

import howsure
from howsure.similarity.neural import DEFAULT_EMBEDDING_MODEL, DEFAULT_NLI_MODEL, both_ways, closeness
from tests.support import vector

PILOT = ["She is a pilot.", "She flies planes for a living.", "She lives in Peru."]


def test_cosine_vector():
    inputs, expected = vector("similarity_cosine")
    assert [closeness(np.array(pair, float))[0, 1] for pair in inputs["pairs"]] == pytest.approx(expected)


def test_nli_vector():
    inputs, expected = vector("similarity_nli")
    assert both_ways(np.array([[1, inputs["entail_ab"]], [inputs["entail_ba"], 1]]))[1, 0] == pytest.approx(expected)


@pytest.mark.slow
def test_embeddings_follow_meaning():
    result = howsure.score([*PILOT, "", "Half \ud83d"], similarity="embedding")
    assert result.best in (0, 1)
    assert result.confidences[3] == 0
    assert (result.calibrated, result.settings["similarity"]) == (False, f"embedding:{DEFAULT_EMBEDDING_MODEL}")


@pytest.mark.slow
def test_nli_needs_entailment_both_ways():
    def score(*samples):
        return howsure.score(samples, similarity="nli")

    assert score("The film was good.", "It was a good movie.").confidence > 0.9
    neutral = score(PILOT[0], PILOT[2])
    one_way = score("She is a pilot who lives in Peru.", PILOT[0])
    assert neutral.confidence < 0.1
    assert one_way.confidence == pytest.approx(0.5, abs=0.1)
    assert len(neutral.alternatives) == len(one_way.alternatives) == 2


@pytest.mark.slow
def test_the_label_order_comes_from_the_config(tmp_path):
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    network = AutoModelForSequenceClassification.from_pretrained(DEFAULT_NLI_MODEL)
    order = [1, 2, 0]
    for parameter in network.classifier.parameters():
        parameter.data = parameter.data[order]
    network.config.id2label = {new: network.config.id2label[old].upper() for new, old in enumerate(order)}
    network.config.label2id = {label: number for number, label in network.config.id2label.items()}
    network.save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(DEFAULT_NLI_MODEL).save_pretrained(tmp_path)
    usual, reordered = (howsure.score(PILOT, similarity=name).confidences for name in ("nli", f"nli:{tmp_path}"))
    assert reordered == pytest.approx(usual, abs=1e-5)


@pytest.mark.slow
def test_a_model_without_an_entailment_label_is_refused():
    with pytest.raises(howsure.ModelError, match="no entailment label"):
        howsure.score(PILOT, similarity=f"nli:{DEFAULT_EMBEDDING_MODEL}")


@pytest.mark.parametrize("length", [3, 9, 40])
def test_narrowing_debertas_attention_changes_nothing(length):
    import torch
    from transformers import AutoConfig, AutoModel

    from howsure.similarity.deberta import narrow_relative_attention

    sizes = {
        "vocab_size": 50,
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_attention_heads": 2,
        "num_hidden_layers": 2,
    }
    relative = {
        "relative_attention": True,
        "position_buckets": 16,
        "pos_att_type": ["p2c", "c2p"],
        "share_att_key": True,
    }
    torch.manual_seed(0)
    network = AutoModel.from_config(
        AutoConfig.for_model("deberta-v2", initializer_range=0.5, **sizes, **relative)
    ).eval()
    tokens = torch.randint(50, (2, length))
    expected = network(tokens).last_hidden_state
    narrow_relative_attention(network)
    torch.testing.assert_close(network(tokens).last_hidden_state, expected)
