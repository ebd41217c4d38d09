import json
import os
import subprocess

import pytest

import howsure
from tests.support import ROOT, needs, read_rows, write_rows

TOOLS = ROOT / ".tools/writers/bin/python"


def written_by(script, folder):
    needs(TOOLS.exists(), "Inspect AI and lm-evaluation-harness are not installed; `make tools` installs them")
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HOME": str(folder / "home")}
    subprocess.run(
        [TOOLS, ROOT / "tests/files/writers" / script, folder / "logs"],
        check=True,
        cwd=folder,
        env=os.environ | offline,
    )
    return folder / "logs"


def scored(log, folder, **options):
    howsure.score_file(log, folder / "out.jsonl", **options)
    return read_rows(folder / "out.jsonl")


@pytest.mark.slow
def test_inspect_logs(tmp_path):
    logs = written_by("inspect_log.py", tmp_path)
    [archive], [document] = logs.glob("*.eval"), logs.glob("2*.json")
    peru, norway = rows = scored(archive, tmp_path)
    assert scored(document, tmp_path) == rows
    assert (peru["question"], peru["answers"], peru["correct"]) == ("Peru?", ["Lima"], [True, False, True])
    assert peru["samples"][2].startswith("Lima, which is on the coast")
    assert peru["finish_reasons"] == ["stop", "stop", "max_tokens"]
    assert (norway["question"], norway["confidence"]) == ([{"role": "user", "content": "Norway?"}], 1)


@pytest.mark.slow
def test_harness_logs(tmp_path):
    [log] = written_by("harness_log.py", tmp_path).rglob("samples_*.jsonl")
    assert len(read_rows(log)) == 4
    assert [(row["question"], row["answers"], row["samples"]) for row in scored(log, tmp_path)] == [
        ("Peru?", ["Lima"], ["Lima", "Cusco", "Lima"]),
        ("Norway?", ["Oslo"], ["Oslo"] * 3),
    ]


def test_a_harness_log_of_likelihoods_holds_no_samples(tmp_path):
    row = {"doc_id": 0, "doc": {}, "arguments": {}, "target": "0", "resps": [[["-1.2", "False"]], [["-3", "False"]]]}
    with pytest.raises(howsure.InputError, match="holds no samples"):
        scored(write_rows(tmp_path / "log.jsonl", [row]), tmp_path)


def test_openai_batches_are_joined_by_id_and_failures_count(tmp_path):
    def request(name, question, **body):
        return {
            "custom_id": name,
            "method": "POST",
            "body": {"messages": [{"role": "user", "content": question}], **body},
        }

    def result(name, *texts):
        choices = [{"message": {"content": text}, "finish_reason": "stop"} for text in texts]
        return {
            "id": "r",
            "custom_id": name,
            "response": {"status_code": 200, "body": {"choices": choices}},
            "error": None,
        }

    requests = [request("a1", "Peru?"), request("b", "Norway?", n=2), request("a2", "Peru?"), request("a3", "Peru?")]
    results = write_rows(
        tmp_path / "results.jsonl", [result("b", "Oslo", "Oslo"), result("a2", "Lima"), result("a1", "Lima")]
    )
    peru, norway = scored(results, tmp_path, requests=write_rows(tmp_path / "requests.jsonl", requests))
    assert (peru["samples"], peru["confidence"], norway["answer"]) == (["Lima", "Lima", None], 0.5, "Oslo")
    with pytest.raises(howsure.InputError, match="requests="):
        scored(results, tmp_path)


def harness_row(prompt, target, reply="It was written by Mark Twain."):
    arguments = {"gen_args_0": {"arg_0": prompt, "arg_1": {}}}
    return {"doc_id": 0, "doc": {}, "arguments": arguments, "target": target, "resps": [[reply, reply]]}


def test_a_harness_log_of_a_chat_api_with_aliases(tmp_path):
    chat = [{"role": "user", "content": "Who wrote Tom Sawyer?"}]
    log = write_rows(tmp_path / "log.jsonl", [harness_row([json.dumps(chat)], "['Mark Twain', 'Samuel Clemens']")])
    [row] = scored(log, tmp_path)
    assert (row["question"], row["answers"]) == (chat, ["Mark Twain", "Samuel Clemens"])
    assert howsure.evaluate(log).ats == 1


def test_joined_harness_logs_keep_every_document_and_an_interval_stays_whole(tmp_path):
    log = write_rows(tmp_path / "log.jsonl", [harness_row("Who?", "Twain"), harness_row("Which x?", "[2, 5]")])
    assert [row["answers"] for row in scored(log, tmp_path)] == [["Twain"], ["[2, 5]"]]


def test_a_batch_keeps_models_apart(tmp_path):
    chat, choice = [{"role": "user", "content": "Peru?"}], {"message": {"content": "Lima"}, "finish_reason": "stop"}
    requests = [{"custom_id": model, "body": {"model": model, "messages": chat, "n": 2}} for model in "ab"]
    results = [{"custom_id": m, "response": {"status_code": 200, "body": {"choices": [choice] * 2}}} for m in "ab"]
    rows = scored(
        write_rows(tmp_path / "r.jsonl", results), tmp_path, requests=write_rows(tmp_path / "q.jsonl", requests)
    )
    assert [(row["model"], len(row["samples"])) for row in rows] == [("a", 2), ("b", 2)]
