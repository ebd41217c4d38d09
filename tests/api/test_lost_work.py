"""People's labels, good rows and paid-for samples outlast a rerun."""

import csv
import sqlite3
from contextlib import closing

import pytest

import howsure
from tests.fake_server import error
from tests.support import command, read_rows, write_rows

QUESTIONS = [{"id": number, "question": f"Which café is number {number}?"} for number in range(3)]


def model(prompt, temperature):
    return "Lima"


def add_column(path, name, value, encoding="utf-8"):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, [*rows[0], name], delimiter=";")
        writer.writeheader()
        writer.writerows([rows[0], rows[1] | {name: value}, rows[2]])


@pytest.mark.parametrize(
    ("name", "value", "encoding"),
    [
        ("correct", "no", "utf-8"),
        ("Is Correct", "✓", "utf-8"),
        ("Richtig", "ja", "utf-8"),
        ("correct", "no", "cp1252"),
        ("correct", "no", "utf-16"),
    ],
)
def test_a_rerun_never_replaces_labels(tmp_path, name, value, encoding):
    output = tmp_path / "out.csv"
    howsure.run(QUESTIONS, output, model=model)
    add_column(output, name, value, encoding)
    labelled = output.read_bytes()
    with pytest.raises(howsure.InputError, match="choose another name"):
        howsure.run(QUESTIONS, output, model=model)
    with pytest.raises(howsure.InputError, match="choose another name"):
        howsure.score_file([row | {"samples": ["a", "b"]} for row in QUESTIONS], output)
    assert output.read_bytes() == labelled


def test_labels_added_during_a_run_are_kept(tmp_path):
    output = tmp_path / "out.csv"
    howsure.run(QUESTIONS, output, model=model)
    with pytest.raises(howsure.InputError, match="holds labels"):
        howsure.run(
            QUESTIONS, output, model=model, progress=lambda done, _: done == 1 and add_column(output, "correct", "no")
        )


def test_labels_that_came_with_the_input_do_not_stop_a_rerun(tmp_path):
    rows = [row | {"samples": ["a", "b"], "correct": [True, False], "note": "mine"} for row in QUESTIONS]
    for job in (howsure.score_file, lambda *paths: howsure.run(*paths, model=model)):
        assert [job(rows, tmp_path / "out.csv").rows for _ in range(2)] == [3, 3]
    with pytest.raises(howsure.InputError, match="holds labels"):
        howsure.score_file(rows[:2], write_rows(tmp_path / "labelled.jsonl", rows))


def test_good_rows_are_not_replaced_by_errors_alone(tmp_path, serve):
    output = tmp_path / "out.jsonl"
    howsure.run(QUESTIONS, output, model=model)
    good = read_rows(output)
    failing = howsure.load_model("m", base_url=serve(lambda body: error(400, "The prompt is too long")).url)
    with pytest.raises(howsure.ModelError, match=r"left as it was.*too long"):
        howsure.run(QUESTIONS, output, model=failing)
    assert read_rows(output) == good


@pytest.mark.parametrize("damage", [b"\xff", b"}"])
def test_a_damaged_sample_is_drawn_again_and_no_other(tmp_path, damage):
    output = tmp_path / "out.jsonl"
    howsure.run(QUESTIONS, output, model=model)
    with closing(sqlite3.connect(f"{output}.samples.sqlite")) as store, store:
        store.execute("UPDATE samples SET sample = CAST(? AS TEXT) || substr(sample, 2) WHERE rowid = 5", [damage])
    with pytest.warns(UserWarning, match="damaged sample"):
        assert howsure.run(QUESTIONS, output, model=model).spent.requests == 1
    assert howsure.run(QUESTIONS, output, model=model).reused == 36


def test_a_repeated_question_is_bought_once(tmp_path, serve):
    server = serve()
    summary = howsure.run(QUESTIONS * 20, tmp_path / "out.jsonl", model=howsure.load_model("m", base_url=server.url))
    assert (len(server.bodies), summary.reused) == (3 * 4, 57 * 12)
    assert all(row["samples"][0] == f"Reply to {row['question']}" for row in read_rows(tmp_path / "out.jsonl"))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"max_tokens": None}, "a reply has no limit"),
        ({"metrics": "vc_neg"}, "ask the model more"),
        ({"threshold": 0.5, "early_stop": True}, "prompt again"),
        ({"threshold": 0.5, "fallback": model}, "fallbacks"),
    ],
)
def test_an_estimate_is_a_ceiling_or_says_that_it_is_not(tmp_path, options, reason):
    client = howsure.Client(model, max_tokens=20)
    assert client.estimate(QUESTIONS, tmp_path / "out.jsonl").left_out == []
    with pytest.warns(UserWarning, match=f"no ceiling.*{reason}"):
        assert client.with_options(**options).estimate(QUESTIONS, tmp_path / "out.jsonl").left_out


@pytest.mark.slow
def test_the_command_counts_rows_with_cut_off_or_missing_samples(tmp_path):
    rows = [{"samples": ["4", "<think>So"], "finish_reasons": ["stop", "length"]}, {"samples": ["4", "4", None]}]
    said = command("score", write_rows(tmp_path / "in.jsonl", rows), "-o", "-").stderr
    assert "cut off before their answer in 1 row" in said
    assert "missing or failed in 1 row" in said
