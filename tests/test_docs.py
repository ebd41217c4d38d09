"""The docs' examples run as written."""

import re
import shlex
import subprocess
import sys

import pytest

from tests.support import ROOT, command

pytestmark = pytest.mark.slow


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_walk_through_reaches_a_certified_threshold(tmp_path):
    (tmp_path / "questions.jsonl").write_bytes(subprocess.check_output([sys.executable, ROOT / "examples/sums.py"]))
    [session] = blocks("docs/calibration.md", "console")
    finished = [command(*shlex.split(line)[2:], cwd=tmp_path) for line in session.splitlines()]
    assert [step.returncode for step in finished] == [0] * 6, [step.stderr for step in finished]
    _, evaluated, fitted, easy, hard, _ = (" ".join(step.stdout.split()) for step in finished)
    assert evaluated.startswith("Agreement signals correctness")
    assert "Certified threshold" in fitted
    assert "56" in easy
    assert "certified error rate at most 25%" in easy
    assert hard.startswith("No answer")


@pytest.mark.parametrize(
    ("page", "printed"), [("README.md", "Paris"), ("docs/asking.md", "Paris"), ("docs/similarities.md", "0.5")]
)
def test_python_examples(page, printed, capsys):
    exec(blocks(page, "python")[0], {})
    assert printed in capsys.readouterr().out
