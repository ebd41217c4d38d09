"""Whatever a model writes and whatever a file holds, the outcome is a result or one of our own errors."""

import os
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import howsure
from howsure.chain.formats import Format
from howsure.chain.rewrites import paraphrase_fault
from howsure.core.records import Question, Sample
from howsure.core.templates import Templates
from howsure.files.reading import read_rows
from howsure.metrics.probes import stated_chance
from tests import support

fuzz = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 60)))

PIECES = [
    *("Answer:", "the answer is", "####", "\\boxed{", "\\frac", "<think>", "</think>", "```", "**", "  "),
    *'{}[]()$^/=-.,:?"%\n ',
    *"0|1|007|1e9|1,000|½|²|٣|A|B|(C)|yes|no|not|or|and|I don't know|hundred|SELECT |Who|東|\ud83d|\x00|İ".split("|"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
values = st.recursive(
    st.one_of(texts, st.none(), st.booleans(), st.integers(-2, 3), st.floats()),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["text", "role", "content", "npe"]), inner, max_size=2)
    ),
    max_leaves=6,
)
FIELDS = "question samples choices context answers correct logprobs token_logprobs tokens"
FIELDS += " finish_reasons best confidences metrics alternatives spans"
SETTINGS = "metrics similarity threshold samples temperatures schema early_stop"
FRAGMENTS = [
    b"question",
    b"samples",
    b"sample_1",
    b"sample_2",
    b",",
    b";",
    b"\t",
    b"\n",
    b"\r\n",
    b'"',
    b"[",
    b"]",
    b"{",
    b"}",
    b":",
]
FRAGMENTS += [
    b'["a", "b"]',
    b'{"samples": ',
    b"\xef\xbb\xbf",
    b"\xff",
    b"\x00",
    b"a",
    b"1",
    b"null",
    b"PK\x03\x04",
    b"PAR1",
]


@fuzz
@given(
    texts,
    st.lists(texts, min_size=2, max_size=3),
    st.sampled_from([(), ("1", "yes")]),
    st.sampled_from(["stop", "length"]),
)
def test_replies(question, replies, choices, reason):
    samples = [Sample(text, reason, token_logprobs=(-1.0,), tokens=(text,)) for text in replies]
    result = howsure.score(samples, question=question, choices=choices, metrics="free", spans="sentences")
    assert 0 <= result.confidence <= 1
    assert 0 <= (stated_chance(replies[0]) or 0) <= 1
    if question.strip():
        form = Format(Question(question, choices=choices), Templates())
        assert form.answer(samples[0]) != ""
        assert paraphrase_fault(form.original, Sample(form.original)) is not None


def unless_refused(work):
    """None for one of our own errors. Any other fails the test."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return work()
        except howsure.HowsureError:
            return None


@settings(max_examples=fuzz.max_examples // 2)
@given(
    st.dictionaries(st.sampled_from(FIELDS.split()), values, max_size=3),
    st.dictionaries(st.sampled_from(SETTINGS.split()), values, max_size=1),
)
def test_damaged_rows(changes, settings):
    row = {
        "question": "Where?",
        "answers": ["Lima"],
        **howsure.score(["Lima", "Oslo"], metrics="degree").to_dict(),
    } | changes
    row["settings"] |= settings
    sound = {"samples": ["Lima", "Lima"]}
    with warnings.catch_warnings(action="ignore"):
        damaged, neighbour = howsure.score_many([row, sound], metrics="npe")
    assert (damaged.error is None) == (damaged.confidence is not None and 0 <= damaged.confidence <= 1)
    assert (damaged["confidence"], neighbour.confidence) == (damaged.confidence, 1)
    if evaluation := unless_refused(lambda: howsure.evaluate([row])):
        assert evaluation.questions <= 1


@pytest.mark.parametrize("ending", ["csv", "jsonl", "json", "txt", "xlsx", "parquet", "eval"])
@settings(max_examples=fuzz.max_examples // 3)
@given(content=st.lists(st.sampled_from(FRAGMENTS), max_size=16).map(b"".join))
def test_files(tmp_path_factory, ending, content):
    source = tmp_path_factory.getbasetemp() / f"fuzz.{ending}"
    source.write_bytes(content)
    output = source.with_name("fuzzed.jsonl")
    output.unlink(missing_ok=True)
    summary = unless_refused(lambda: howsure.score_file(source, output))
    assert output.exists() == (summary is not None)
    if summary:
        written = support.read_rows(output)
        assert len(written) == summary.rows == len(unless_refused(lambda: list(read_rows(source, with_samples=True))))
        assert sum(row["confidence"] is None for row in written) == summary.failed
