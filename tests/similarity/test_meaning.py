import pytest

import howsure
from howsure.similarity import MeaningSimilarity
from howsure.similarity.meaning import DEFAULT_MEANING_MODEL

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("question", "reply", "same", "other"),
    [
        ("What does she do?", "She is employed as an aviator.", "Her job is flying planes.", "She mends teeth."),
        ("Wie war der Film?", "Der Film war ausgezeichnet.", "Er war sehr gut.", "Der Film war furchtbar."),
        ("How wide is it?", "It is 120 cm wide.", "1.2 m", "It is 130 cm wide."),
        ("Which cards do you take?", "Visa, Amex and Mastercard.", "Mastercard, Visa and Amex", "Visa and Amex."),
    ],
)
def test_rewordings_agree_and_changed_facts_do_not(question, reply, same, other):
    result = howsure.score([other, reply, same], question=question, similarity="meaning")
    assert [round(each.share, 2) for each in result.alternatives] == [0.67, 0.33]
    assert result.best != 0
    assert result.settings["similarity"] == f"meaning:{DEFAULT_MEANING_MODEL}"


def test_the_network_sees_only_doubts_and_two_pairs_a_reply_at_most(monkeypatch):
    similarity, pairs = MeaningSimilarity(), []
    chances = similarity._nli.chances
    monkeypatch.setattr(similarity._nli, "chances", lambda asked: pairs.extend(asked) or chances(asked))
    howsure.score(["3 days", "72 hours", "4 days"], question="How long does it take?", similarity=similarity)
    assert not pairs
    trades = "baker pilot dentist farmer tailor judge plumber singer nurse miner sailor banker".split()
    replies = [f"She works as a {trade}." for trade in trades]
    result = howsure.score(replies, question="What does she do?", similarity=similarity)
    assert len(result.alternatives) == 12
    assert 0 < len(pairs) <= 22
