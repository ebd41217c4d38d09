import json
import os
import subprocess
import sys

import pytest

import howsure
from howsure.cli.show.results import show_result
from tests.support import assert_one_line_error, command, read_rows, write_rows


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["ask", " "], ["question is empty"]),
        (["ask", "Hi", "--temperatures", "hot"], ["--temperatures", "0.5,1"]),
        (["ask", "Hi", "--similarity", "cosine"], ["Unknown similarity", "jaccard"]),
        (["score", "missing.jsonl", "-o", "out.jsonl"], ["missing.jsonl", "No such file"]),
    ],
)
def test_bad_input_gets_one_line(tmp_path, args, words):
    assert_one_line_error(command(*args, cwd=tmp_path), *words)


@pytest.mark.slow
def test_model_problems_get_one_line(tiny_folder):
    assert_one_line_error(command("ask", "Hi", "--model", "./no/such/model"), "Unknown model", "spelling")
    assert_one_line_error(command("ask", "x" * 2000, "--model", tiny_folder), "holds 1,024", "shorten")


@pytest.mark.parametrize("args", [["ask", "Hi"], ["ask", "Hi", "--similarity", "nli"]])
def test_a_missing_extra_names_its_install_command(args):
    program = "import sys; sys.modules['torch'] = sys.modules['sentence_transformers'] = None; import howsure.__main__"
    finished = subprocess.run([sys.executable, "-c", program, *args], capture_output=True, text=True, check=False)
    assert_one_line_error(finished, 'pip install ".[local]"')


def test_score_reports_a_broken_row_and_scores_the_rest(tmp_path):
    source, output = tmp_path / "in.jsonl", tmp_path / "out.jsonl"
    source.write_text('{"samples": ["naïve 雪", "naïve 雪"]}\n{broken\n', encoding="utf-8")
    ascii_locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    finished = command("score", source, "-o", output, env=ascii_locale)
    assert (finished.returncode, finished.stdout) == (1, "")
    assert "Line 2: This is not JSON" in finished.stderr
    assert [row["answer"] for row in read_rows(output)] == ["naïve 雪", None]


@pytest.mark.slow
def test_ask_json_is_the_row_that_run_writes(tmp_path, tiny_folder):
    options = ["--model", tiny_folder, "--seed", 3, "--max-tokens", 5, "-n", 4, "--temperatures", "0,1"]
    source, output = write_rows(tmp_path / "in.jsonl", [{"question": "Hi"}]), tmp_path / "out.jsonl"
    assert command("run", source, "-o", output, *options).returncode == 0
    assert [json.loads(command("ask", "Hi", "--json", *options).stdout)] == read_rows(output)


def test_the_display_shows_rivals_and_non_answers(capsys):
    show_result(howsure.score(["Lima"] * 5 + ["Cusco"] * 3 + ["I don't know."] * 2))
    answer, _, agreement, *bars = map(str.strip, capsys.readouterr().out.splitlines())
    assert (answer, agreement) == ("Lima", "Agreement 0.44 over 10 samples")
    assert [bar.split(maxsplit=1)[1] for bar in bars] == ["50% Lima", "30% Cusco", "20% (declined to answer)"]
    assert [bar.count("█") for bar in bars] == [8, 5, 3]


def test_rivals_with_one_final_answer_are_told_apart(capsys):
    replies = ["Take 30 days off. Answer: 30", "Work for 30 days. Answer: 30"]
    show_result(howsure.score(replies, similarity="jaccard"))
    bars = capsys.readouterr().out.splitlines()[-2:]
    assert [bar.split("50% ")[1].strip() for bar in bars] == replies


def test_a_models_text_stays_text_in_the_terminal(capsys):
    show_result(howsure.score(["[red]hot[/blue] \x1b]0;title\x07 \x9b2J :smile: \ud83d"] * 2))
    shown = capsys.readouterr().out
    assert "[red]hot[/blue]" in shown
    assert ":smile:" in shown
    assert not set(shown) & set("\x1b\x07\x9b")
