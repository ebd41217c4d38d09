"""Limits, outages and stalls, on a clock that moves only when a request waits."""

import threading
from types import SimpleNamespace

import pytest

import howsure
from howsure.core.sampling import Sampling
from howsure.models import pooled
from howsure.models.server import patience, transport
from tests.fake_server import RESET, Raw, error
from tests.models.served import ask, model_on

pytestmark = pytest.mark.filterwarnings("ignore:Waiting for")


@pytest.fixture
def clock(monkeypatch):
    clock, pause = SimpleNamespace(now=0.0), pooled.Crew.pause

    def skip(crew, seconds=0):
        clock.now += seconds
        pause(crew)

    monkeypatch.setattr(pooled.Crew, "pause", skip)
    monkeypatch.setattr(patience, "monotonic", lambda: clock.now)
    return clock


@pytest.mark.parametrize(
    "fault",
    [
        Raw(503, b"<html>Service Unavailable</html>"),
        error(500, "Internal"),
        RESET,
        error(429, "Rate limit reached on tokens per min"),
        error(429, "Slow down")._replace(headers=(("retry-after-ms", "20"),)),
    ],
    ids=str,
)
def test_two_minutes_of_failures_cost_no_sample(serve, clock, fault):
    server = serve(lambda body: len(server.bodies) > 4 and clock.now < 125 and fault)
    with pytest.warns(UserWarning, match="Waiting for 127"):
        results = howsure.ask_many(list("abcde"), model=model_on(server, concurrency=1))
    assert [result.confidence for result in results] == [1] * 5
    assert len(server.bodies) < 60


def test_geminis_wait_is_read_from_its_error(serve, clock):
    limit = Raw(429, [{"error": {"code": 429, "message": "Quota exceeded.", "details": [{"retryDelay": "55s"}]}}])
    server = serve(lambda body: clock.now < 55 and limit)
    assert (ask(server, {"concurrency": 1}).confidence, len(server.bodies), clock.now) == (1, 5, 55)
    with pytest.raises(howsure.ModelError, match=r"HTTP 429: Quota exceeded\.$"):
        ask(serve(lambda body: limit), {"retries": 0})


def test_an_outage_that_does_not_end_stops_the_run(serve, clock):
    server = serve(lambda body: error(503, "Away"))
    with pytest.raises(howsure.ModelError, match="keeps failing"):
        list(model_on(server, concurrency=1).sample(requests(1000)))
    assert patience.LONGEST_OUTAGE < clock.now < patience.LONGEST_OUTAGE + 10


def test_a_given_number_of_retries_is_kept_to(serve, clock):
    server = serve(lambda body: error(503, "Away"))
    with pytest.raises(howsure.ModelError, match="Away"):
        ask(server, {"retries": 2})
    assert len(server.bodies) == 4 * 3


def requests(count):
    sampling = Sampling.of(samples=1, seed=0)
    return (sampling.request([{"role": "user", "content": str(number)}]) for number in range(count))


def test_the_others_are_drawn_while_one_stalls(monkeypatch):
    last_is_drawn = threading.Event()

    def reply(prompt):
        if prompt == "999":
            last_is_drawn.set()
        return prompt if prompt != "0" or last_is_drawn.wait(20) else "never"

    monkeypatch.setattr(pooled, "_SECONDS_BEFORE_SAYING", 0)
    with pytest.warns(UserWarning, match="Still waiting for a reply to '0'"):
        samples = list(howsure.load_model(reply).sample(requests(1000)))
    assert [sample.text for [sample] in samples] == list(map(str, range(1000)))


def test_a_stalled_request_is_sent_again(serve, monkeypatch):
    monkeypatch.setattr(patience, "_SHORTEST_STALL", 0)
    monkeypatch.setattr(patience, "_TIMES_THE_SLOWEST", 0)
    monkeypatch.setattr(transport, "_SECONDS_BETWEEN_LOOKS", 0.05)
    is_over = threading.Event()

    def respond(body):
        if body is server.bodies[0]:
            is_over.wait(20)
            return error(400, "Too late")
        return None

    server = serve(respond)
    result = ask(server)
    is_over.set()
    assert result.confidence == 1
    assert server.bodies.count(server.bodies[0]) == 2
