"""What clients see when the upstream server fails, when others stall, and when the server stops."""

import json
import socket
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor

import httpx2
import openai
import pytest
import uvicorn

import howsure
from howsure.models.threads import raise_if_cancelled
from howsure.serve import create_app, guards
from tests.fake_server import completion, error

WHERE = [{"role": "user", "content": "Where?"}]


def ask(client, **options):
    return client.chat.completions.create(model="howsure", messages=WHERE, **options)


def test_failed_requests_are_named_beside_the_confidence(client_of, serve):
    upstream = serve(lambda body: body["temperature"] > 0.6 and error(500, "oops"))
    client = client_of(howsure.load_model("m", base_url=upstream.url, retries=0))
    assert ask(client).non_answers == next(ask(client, stream=True)).non_answers == {"failed": 0.5}
    assert "6 of 12 samples failed" in ask(client, extra_body={"threshold": 0.7}).choices[0].message.refusal


@pytest.mark.parametrize(("status", "shown"), [(400, 400), (401, 502), (402, 502), (404, 502), (500, 502)])
def test_no_upstream_address_reaches_a_client(client_of, serve, caplog, status, shown):
    def respond(body):
        return error(
            status, f"Cannot POST {upstream.paths[-1]} at {upstream.headers[-1]['Host']} via http://inner.test"
        )

    upstream = serve(respond)
    with pytest.raises(openai.APIStatusError) as failure:
        ask(client_of(howsure.load_model("m", base_url=f"{upstream.url}/hunter2", retries=0)))
    text = failure.value.response.text
    assert failure.value.status_code == shown
    assert not [part for part in ("hunter2", "127.0.0.1", str(upstream.server_port), "inner.test") if part in text]
    assert "Cannot POST" in (text if shown == 400 else caplog.text)


def test_a_strict_schema_goes_upstream_as_strict(client_of, serve):
    upstream = serve(lambda body: completion(body, ["{}"]))
    schema = {"type": "object", "properties": {}, "additionalProperties": False}
    wanted = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema, "strict": True}}
    ask(client_of(howsure.load_model("m", base_url=upstream.url)), response_format=wanted)
    assert upstream.bodies[0]["response_format"] == wanted


def test_a_stalled_upload_gives_up_its_place(client_of, monkeypatch):
    monkeypatch.setattr(guards, "MAX_REQUESTS_IN_FLIGHT", 1)
    monkeypatch.setattr(guards, "_SECONDS_FOR_BODY", 0.3)
    client = client_of(lambda prompt: "Lima")
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=10) as stalled:
        stalled.sendall(b"POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{")
        assert stalled.recv(100).startswith(b"HTTP/1.1 408")
        assert ask(client).confidence == 1


def test_a_request_that_outlasts_the_server_gets_a_503():
    entered, release = threading.Event(), threading.Event()
    app = create_app(model=lambda prompt: entered.set() or (release.wait(10) and "Lima"))
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=0))
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1/chat/completions"
        pool.submit(server.run, [listener])
        asking = pool.submit(httpx2.post, url, json={"model": "howsure", "messages": WHERE}, trust_env=False)
        entered.wait(10)
        server.should_exit = True
        response = asking.result()
        release.set()
    assert (response.status_code, response.json()["error"]["type"]) == (503, "server_error")


def test_scoring_is_cancelled_when_its_client_leaves(client_of):
    entered, cancelled = threading.Event(), threading.Event()

    def endless(a, b):
        entered.set()
        try:
            for _ in range(1000):
                raise_if_cancelled()
                cancelled.wait(0.01)
        except CancelledError:
            cancelled.set()
        return 0

    client, body = client_of(lambda prompt: "Lima", similarity=endless), json.dumps({"samples": ["Lima", "Oslo"]})
    head = (
        f"POST /v1/score HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    )
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as leaving:
        leaving.sendall(f"{head}\r\n\r\n{body}".encode())
        assert entered.wait(10)
    assert cancelled.wait(5)
