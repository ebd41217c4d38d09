"""Every entry point, on the embedded model and on Mellea's stock OpenAI backend before a real llama-server."""

import asyncio
import runpy
from typing import Literal

import mellea
import pytest
from mellea import generative
from mellea.backends import ModelOption
from mellea.stdlib.components import Message
from mellea.stdlib.context import ChatContext
from pydantic import BaseModel

import howsure
from howsure.mellea import (
    ConfidentResult,
    JaccardSimilarity,
    MeanSimilarityAggregator,
    MinConfidence,
    Session,
    TemperatureSweep,
    confidence_of,
    start_session,
)
from tests.support import ROOT

pytestmark = pytest.mark.slow

FRANCE = "What is the capital of France?"
OPTIONS = {ModelOption.MAX_NEW_TOKENS: 16, ModelOption.SEED: 0}
SWEEP = TemperatureSweep([0.25, 0.5], 2)


class Capital(BaseModel):
    city: Literal["Paris", "Lyon"]

    model_config = {"extra": "forbid"}


@generative
def sentiment(text: str) -> Literal["positive", "negative"]:
    """Classify the text's sentiment."""


@pytest.fixture(params=["embedded", "llama-server"])
def session(request):
    if request.param == "embedded":
        return start_session(model_id=request.getfixturevalue("default_model"), model_options=OPTIONS)
    return start_session(
        "openai", "smol", base_url=request.getfixturevalue("llama_url"), api_key="none", model_options=OPTIONS
    )


def test_the_documented_call(session):
    result = session.instruct(
        "Summarize the following document in one sentence: ...",
        requirements=["Keep it under 50 words"],
        with_confidence=True,
        strategy=TemperatureSweep(temperatures=[0.25, 0.5, 0.75], n_per_temp=4),
        verifier=MeanSimilarityAggregator(similarity=JaccardSimilarity()),
    )
    best = result.select_max_confidence()
    assert len(result.sample_generations) == 12
    assert best.value == result.scored.samples[result.scored.best].strip()
    again = howsure.score(result.scored.draws, question=result.scored.question, similarity="jaccard")
    assert result.confidence(best) == again.confidences[result.scored.best]


def test_a_stock_session(session):
    stock = mellea.MelleaSession(session.backend)
    outputs = [
        stock.instruct(FRANCE, strategy=SWEEP),
        asyncio.run(stock.ainstruct(FRANCE, strategy=SWEEP)),
        stock.act(Message("user", FRANCE), strategy=SWEEP, requirements=[MinConfidence(0.2)]),
    ]
    assert all("Paris" in output.value and confidence_of(output) > 0.2 for output in outputs)
    assert outputs[2].parsed_repr.content == outputs[2].value


def test_structured_output(session):
    result = session.instruct(
        FRANCE, format=Capital, with_confidence=True, strategy=SWEEP, model_options={ModelOption.MAX_NEW_TOKENS: 40}
    )
    assert Capital.model_validate_json(result.result.value).city == "Paris"
    assert result.scored.fields["city"] > 0.5


def test_generative(session):
    answer = sentiment(session, text="I love it!", strategy=SWEEP, model_options={ModelOption.MAX_NEW_TOKENS: 40})
    assert answer in session.ctx.last_output().value
    assert confidence_of(session.ctx.last_output()) > 0


def test_a_chat_and_its_clone(session):
    chat = Session(session.backend, ChatContext())
    first = chat.instruct(FRANCE, with_confidence=True, strategy=SWEEP)
    twin = chat.clone()
    second = asyncio.run(twin.ainstruct("And of Italy?", with_confidence=True, strategy=SWEEP))
    assert isinstance(second, ConfidentResult)
    assert (len(chat.ctx.as_list()), len(twin.ctx.as_list())) == (2, 4)
    assert second.result.generate_log.prompt[1] == {"role": "assistant", "content": first.result.value}


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("selection", ["library"]),
        ("abstention", ["Paris", "Abstained"]),
        ("fallback", ["135M-Instruct: The capital of France is Paris", "granite-4.0-350m: ", "51"]),
        ("calibrated", ["56", "617 * 839"]),
    ],
)
def test_examples(name, lines, capsys):
    runpy.run_path(ROOT / f"examples/mellea_{name}.py")
    printed = capsys.readouterr().out
    assert all(line in printed for line in lines), printed
