"""Opens the report page in headless Chromium, which must be on the PATH: `make browser`."""

import json
import shutil

import pytest
from playwright.sync_api import sync_playwright
from support.cli import run, write_lines
from support.data import CORPUS
from support.stored import CUT, WHOLE, openai_result

SCHEMA = {"properties": {"label": {"enum": ["pos", "neg"]}}, "additionalProperties": True}
MARKUP = "</pre><script>document.title = 'ran'</script><img src=x.png>"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "these tests need Chromium on the PATH"
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens the page of some reports, and checks that it asks for nothing and logs no error."""
    context = browser.new_context(offline=True, viewport={"width": 1100, "height": 900})
    page, requests, errors = context.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    path = tmp_path / "page.html"

    def opened(reports, *flags):
        assert run("report", reports, "-o", path, *flags).returncode == 0
        page.goto(path.as_uri())
        return page

    yield opened
    context.close()
    assert (requests, errors) == ([path.as_uri()], [])


def reports_of(folder, rows):
    write_lines(folder / "in.jsonl", rows)
    (folder / "schema.json").write_text(json.dumps(SCHEMA))
    run("batch", *"in.jsonl -o out.jsonl --schema schema.json --group-by model".split(), cwd=folder)
    return folder / "out.jsonl"


@pytest.fixture
def two_models(tmp_path):
    rows = [openai_result("fine", WHOLE, model="large")] * 9
    rows += [openai_result("comma", '{"label": "neg",}', model="large")]
    rows += [openai_result("wrong", '{"label": "neutral"}')] * 6
    rows += [openai_result("cut", CUT, "length")] * 2 + [openai_result("fine", WHOLE)] * 2
    return reports_of(tmp_path, rows)


@pytest.mark.parametrize(
    ("chart", "shares"),
    [
        ("statuses", [[0.55, 0.05, 0.4], [0.9, 0.1], [0.2, 0.8]]),
        ("endings", [[0.9, 0.1], [1], [0.8, 0.2]]),
    ],
)
def test_each_groups_bar_is_drawn_to_scale(open_page, two_models, chart, shares):
    bars = open_page(two_models).locator(f"#{chart} .stack").all()
    drawn = [
        [part.bounding_box()["width"] / bar.bounding_box()["width"] for part in parts]
        for bar in bars
        for parts in [bar.locator("span").all()]
    ]
    assert drawn == [pytest.approx(expected, abs=0.01) for expected in shares]


def test_a_failure_opens_to_examples_with_the_fault_marked(open_page, two_models):
    page = open_page(two_models)
    wrong, cut = page.locator("#failures details").all()
    assert "'neutral' ×6" in wrong.locator("summary").inner_text()
    assert wrong.locator("mark").all_inner_texts() == ['"neutral"'] * 3
    assert not cut.locator("pre").first.is_visible()
    cut.locator("summary").click()
    assert cut.locator("pre").first.inner_text() == CUT
    assert page.locator("#repairs mark").all_inner_texts() == [","]


def test_model_text_stays_text(open_page, tmp_path):
    answers = [json.dumps({"label": MARKUP}), json.dumps({MARKUP: 1})[:-1] + ",}", MARKUP]
    rows = [openai_result(MARKUP, text, model=f"{n}{MARKUP}") for n, text in enumerate(answers)]
    page = open_page(reports_of(tmp_path, rows), "--title", "Run 1")
    assert (page.title(), page.locator("script, img").count()) == ("Run 1", 0)
    assert MARKUP in page.locator("pre").all_text_contents()


def test_reports_of_the_first_release_open_whole(open_page):
    page = open_page(CORPUS / "format1.jsonl")
    assert page.locator("#statuses .count").inner_text().endswith("rejected of 13 rows")
    assert page.locator("#failures mark").count() > 0


def test_it_fits_a_phone(open_page, two_models):
    page = open_page(two_models)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
