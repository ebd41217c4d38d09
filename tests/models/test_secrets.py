"""No part of an address but its host is ever shown, and no header's value."""

import json
import logging
import pickle
from urllib.parse import quote

import pytest

import howsure
from howsure.core.errors import one_line
from howsure.models.server.model import ServerModel
from tests.fake_server import Raw, error
from tests.support import command

ADDRESSES = [
    "http://{host}/v1/hunter2/openai",
    "http://{host}/v1?token=hunter2",
    "http://{host}/v1?a=1&code=hunter2%2F%3D",
    "http://me:hunter2@{host}/v1",
    "http://hunter2@{host}/v1",
]
# The last two are "me:hunter2" and "hunter2:" in Base64.
SECRETS = ("hunter2", "bWU6aHVudGVyMg", "aHVudGVyMjo")


def echo(server, status):
    path, headers = server.paths[-1], server.headers[-1]
    words = f"Cannot POST {path} ({quote(path, safe='')}) with {(headers['Authorization'] or '-').split()[-1]}"
    return Raw(status, json.dumps({"detail": words}).replace("/", "\\/").encode())


@pytest.mark.parametrize("status", [400, 401, 402, 404, 500])
@pytest.mark.parametrize("address", ADDRESSES)
def test_an_address_reaches_no_message_file_or_log(serve, tmp_path, caplog, address, status):
    caplog.set_level(logging.INFO)
    server = serve(lambda body: body["messages"][0]["content"] == "bad" and echo(server, status))
    url = address.format(host=f"127.0.0.1:{server.server_port}")
    model = howsure.load_model("m", base_url=url, retries=0, concurrency=1)
    try:
        shown = str(howsure.run([{"question": "good"}, {"question": "bad"}], tmp_path / "out.jsonl", model=model))
    except howsure.ModelError as stopped:
        shown = str(stopped)
    shown += caplog.text + "".join(file.read_text("latin-1") for file in tmp_path.iterdir())
    assert "Cannot POST" in shown
    assert not [secret for secret in SECRETS if secret in shown]


def test_other_libraries_errors_keep_only_hosts():
    words = "401 for url 'https://me:pw@a.test:8443/v1/abc?code=xyz', at /v1?token=xyz with Basic bWU6aHVudGVyMg=="
    assert one_line(words) == "401 for url 'a.test:8443', at *** with ***"


def test_stored_samples_are_found_under_the_released_identity():
    model = ServerModel("m", base_url="http://me:pw@localhost:1/a/v1?b=c", extra_body={"z": 1}, headers={"A": "b"})
    assert model.identity == 'server m http://localhost:1/a/v1 {"z": 1}'


def test_headers_come_from_the_environment_and_are_never_shown(serve, monkeypatch):
    monkeypatch.setenv("WORKSPACE", "hunter2")
    server = serve(lambda body: error(400, f"No workspace {server.headers[-1]['X-Workspace']} or swordfish"))
    model = ServerModel("m", base_url=server.url, headers={"X-Workspace": "w-${WORKSPACE}", "X-Team": "swordfish"})
    assert b"hunter2" not in pickle.dumps(model)
    with pytest.raises(howsure.ModelError, match=r"No workspace \*\*\* or \*\*\*"):
        howsure.ask("Hi", model=pickle.loads(pickle.dumps(model)))
    assert {(headers["X-Workspace"], headers["X-Team"]) for headers in server.headers} == {("w-hunter2", "swordfish")}


@pytest.mark.parametrize("headers", [{"A": "$hunter2"}, {"A": "hunter2\r\nB: c"}, {"A: hunter2": "b"}, ["A: hunter2"]])
def test_a_bad_header_is_refused_without_its_value(headers):
    with pytest.raises(howsure.InputError, match="header") as refused:
        ServerModel("m", base_url="http://localhost:1", headers=headers)
    assert "hunter2" not in str(refused.value)


@pytest.mark.slow
def test_headers_on_the_command_line(serve, monkeypatch):
    monkeypatch.setenv("TEAM", "hunter2")
    server = serve()
    finished = command("ask", "Hi", "-m", "m", "--base-url", server.url, "--json", "--header", "X-Team: $TEAM")
    assert {headers["X-Team"] for headers in server.headers} == {"hunter2"}
    assert "hunter2" not in finished.stdout + finished.stderr
