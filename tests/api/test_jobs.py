import json

import pytest

import howsure
from tests.support import read_rows, write_rows

ROW = {"id": 1, "question": "Capital of Peru?", "samples": ["Lima", "It is Lima.", "Cusco"]}


@pytest.fixture
def paths(tmp_path):
    return tmp_path / "in.jsonl", tmp_path / "out.jsonl"


def test_broken_rows_are_named_and_the_rest_scored(paths):
    source, output = paths
    broken = ["{oops", "[1]", '{"samples": []}', '{"samples": "Lima"}', '{"samples": [{}, {}]}', "[" * 10**5]
    source.write_text("\n".join([json.dumps(ROW), "", *broken, json.dumps(ROW)]))
    summary = howsure.score_file(source, output)
    first, *failed, last = read_rows(output)
    assert first == last
    assert (first["id"], first["answer"], first["error"]) == (1, "Lima", None)
    assert [row["error"].partition(":")[0] for row in failed] == [f"Line {n}" for n in range(3, 9)]
    assert all(row["confidence"] is None and row["answer"] is None for row in failed)
    assert (summary.rows, summary.failed) == (8, 6)


def test_a_users_fields_are_never_overwritten(paths):
    source, output = paths
    write_rows(source, [ROW | {"answer": "gold", "input_answer": "older", "settings": "mine"}])
    howsure.score_file(source, output)
    [row] = read_rows(output)
    assert (row["answer"], row["input_answer"], row["input_input_answer"]) == ("Lima", "older", "gold")
    assert row["input_settings"] == "mine"


def test_scoring_ignores_labels(paths):
    source, output = paths
    howsure.score_file(write_rows(source, [ROW, ROW | {"answers": ["Cusco"], "correct": [0, 0, 1]}]), output)
    plain, labelled = read_rows(output)
    assert plain["confidences"] == labelled["confidences"]


@pytest.mark.parametrize("options", [{}, {"similarity": "rougeL", "aggregator": "median"}])
def test_score_repeats_what_run_wrote(paths, tiny_model, options):
    source, output = paths
    write_rows(source, [{"question": f"Question {n}?"} for n in range(3)] + [{"question": "?", "choices": ["a", "b"]}])
    howsure.run(source, output, model=tiny_model, max_tokens=6, seed=0, **options)
    howsure.score_file(output, source)
    assert read_rows(source) == read_rows(output)


def test_old_labels_are_not_attached_to_new_samples(paths):
    source, output = paths
    howsure.run(write_rows(source, [ROW | {"correct": [1, 1, 0]}]), output, model=lambda prompt: "Quito", samples=3)
    [row] = read_rows(output)
    assert "correct" not in row
    assert (row["samples"], row["input_samples"], row["input_correct"]) == (["Quito"] * 3, ROW["samples"], [1, 1, 0])


def test_repeated_samples_and_any_text_survive(paths):
    source, output = paths
    texts = {0.25: "naïve 雪", 0.5: "half \ud83d", 0.75: "naïve 雪", 1.0: "line\u2028break"}
    howsure.run(write_rows(source, [ROW]), output, model=lambda prompt, temperature: texts[temperature], samples=4)
    assert read_rows(output)[0]["samples"] == list(texts.values())
    assert "naïve 雪".encode() in output.read_bytes()


def test_encodings(paths):
    source, output = paths
    line = '{"samples": ["naïve", "naïve"]}\r\n'
    for written, named in (("utf-8-sig", None), ("cp1252", "cp1252")):
        source.write_bytes(line.encode(written))
        howsure.score_file(source, output, encoding=named)
        assert read_rows(output)[0]["answer"] == "naïve"
    with pytest.raises(howsure.InputError, match="encoding="):
        howsure.score_file(source, output)


def test_the_input_is_never_overwritten(paths):
    source, link = paths
    link.symlink_to(write_rows(source, [ROW]))
    for output in (source, link):
        with pytest.raises(howsure.InputError, match="is the input"):
            howsure.score_file(source, output)
    assert read_rows(source) == [ROW]


def test_a_job_that_stops_leaves_the_old_output(paths):
    source, output = paths
    output.write_text("earlier")

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        howsure.score_file(write_rows(source, [ROW] * 3), output, progress=interrupt)
    assert output.read_text() == "earlier"


def test_a_newer_format_is_refused(paths):
    source, output = paths
    summary = howsure.score_file(write_rows(source, [ROW | {"settings": {"howsure_format": 99}}]), output)
    assert "upgrade" in summary.errors[0]


def test_columns_named_like_optional_results_survive_rescoring(tmp_path):
    own = {"metrics": {"team": "a"}, "spans": [[0, 4]], "fields": "law"}
    howsure.score_file([{"samples": ["Lima", "Oslo"], **own}], tmp_path / "first.jsonl")
    howsure.score_file(tmp_path / "first.jsonl", tmp_path / "second.jsonl")
    [row] = read_rows(tmp_path / "second.jsonl")
    assert {name: row[f"input_{name}"] for name in own} == own
