import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

import howsure
from tests.planted import planted_rows
from tests.simulated import QUESTION, simulated_model
from tests.support import Direct, command, needs, write_rows

MARKUP = "</script><img src=x onerror=\"document.title='run'\"><b>{{ 7 * 7 }}</b>"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    needs(program, "Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def open_page(browser):
    """Fails the test if the page logs an error, or asks for anything but itself."""
    page, problems = browser.new_page(offline=True), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))
    yield lambda path: page.goto(path.as_uri()) and page
    page.close()
    assert problems == []


@pytest.fixture(scope="module")
def sources(tmp_path_factory, planted_study):
    folder = tmp_path_factory.mktemp("reports")
    rows = [*planted_rows(120), {"question": MARKUP, "samples": [MARKUP] * 12, "correct": False}, {"samples": []}]
    howsure.score_file(rows, folder / "scored.csv", metrics="discrete_entropy")
    questions = [{"question": f"{MARKUP}. {QUESTION}"}, {"question": QUESTION}, {"question": ""}]
    howsure.explain_file(
        questions, folder / "explained.csv", model=Direct(simulated_model("interpretation")), embedder="none", seed=0
    )
    return {"scored": folder / "scored.csv", "explained": folder / "explained.csv", "study": planted_study[0]}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "figures", "markup"), [("scored", 4, MARKUP), ("explained", 2, MARKUP), ("study", 9, "<b>forts</b> $1 $2")]
)
def test_each_kind_in_a_browser(sources, open_page, tmp_path, kind, figures, markup):
    finished = command("report", sources[kind], "-o", tmp_path / "page.html", "--figures", tmp_path / "figures")
    page = open_page(tmp_path / "page.html")
    assert page.locator(".findings li").first.inner_text()[:40] in " ".join(finished.stdout.split())
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * figures
    assert sorted(path.suffix for path in (tmp_path / "figures").iterdir()) == [".png"] * figures + [".svg"] * figures
    assert markup in page.inner_text("body")
    assert page.title().endswith(sources[kind].name)
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.slow
def test_a_hundred_thousand_questions_can_be_searched(sources, open_page, tmp_path):
    report = howsure.report(sources["scored"])
    entries = [report.entries[n % 120]._replace(question=f"Question {n}x?") for n in range(100_000)]
    replace(report, entries=entries).save(tmp_path / "page.html")
    page = open_page(tmp_path / "page.html")
    rows = page.locator("#questions tbody tr")
    assert (rows.count(), page.inner_text("#count")) == (50, "100,000 of 100,000")
    page.click("#more")
    assert rows.count() == 100
    page.fill("#search", "99998X question")
    assert (rows.count(), "Question 99998x?" in rows.inner_text()) == (1, True)
    page.fill("#search", "")
    page.select_option("#tag", "right")
    assert "wrong" not in page.inner_text("#questions tbody")


def test_confident_errors_come_first(sources):
    report = howsure.report(sources["scored"])
    assert (report.entries[0].question, report.entries[0].value, report.entries[0].tag) == (MARKUP, 1, "wrong")
    assert f"{howsure.evaluate(sources['scored']).auroc:.3f}" in report.findings[0]
    assert "Could not score 1." in report.findings


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([{"samples": ["Lima", "Oslo"]}], "cannot be measured"),
        ([{"samples": ["Lima", "Lima"], "answers": ["Lima"]}] * 3, "every chosen answer is right"),
        ([{"samples": ["", ""], "answers": ["Lima"]}], "Abstained on 1."),
        ([{"confidence": 0.9, "correct": True}, {"confidence": 0.2, "correct": False}], "AUROC is 1.000"),
    ],
)
def test_thin_files(rows, words, tmp_path):
    assert words in howsure.report(write_rows(tmp_path / "in.jsonl", rows)).html()


def test_notebooks_get_escaped_html(planted_study):
    explanation = howsure.explain(QUESTION, model=Direct(simulated_model("slips")), embedder="none", chains=2)
    shown = [
        howsure.score([MARKUP] * 2),
        explanation,
        howsure.evaluate(planted_rows(20)),
        howsure.study(planted_study[0]),
    ]
    for html in (each._repr_html_() for each in shown):
        assert "<meter" in html
        assert "<img" not in html
    assert "&lt;b&gt;" in shown[0]._repr_html_()
