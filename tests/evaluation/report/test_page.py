import math
import shutil

import pytest
from evaluation.report.runs import attempt, report, result, series

from hybrid_icfa.evaluation.report import page as page_module
from hybrid_icfa.values import Candidate, Round, Score, Usage

playwright = pytest.importorskip("playwright.sync_api", reason="the page's tests need playwright")
expect = playwright.expect

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
MARKUP = (
    "</script></title></style><!-- <b id=planted>x</b><img src=data:, onerror='window.ran=1'>"
    "<script>window.ran=1</script> \"'&amp; {{ 7*7 }} {% raw %} ${7*7} Zoë 🐕"
)


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        pytest.skip("the page's tests need Chromium or Chrome on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser, tmp_path):
    """Opens the report of some attempts offline. An error, a policy breach or a request fails the test."""
    context = browser.new_context(offline=True)
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

    def open_report(attempts, link="", **fields):
        report(tmp_path, attempts, **fields)
        page.goto((tmp_path / "report.html").as_uri() + link)
        expect(page.locator("#status")).to_contain_text(" of ", timeout=20_000)
        return page

    yield open_report
    context.close()
    assert faults == []


def search(text="A dog.", scorer="keywords", feedback="Use cat."):
    first = Candidate(
        id=0,
        text=text,
        round=0,
        move="fresh",
        cut_off=True,
        verdicts={scorer: Score(0.5, False, feedback), "judge": None, "odd": Score(math.nan)},
        passed=False,
        score=0.5,
        weight=0.25,
    )
    child = Candidate(id=1, text="A dog, a cat.", round=1, move="refine", parent=0, passed=True, weight=0.75)
    rounds = [
        Round(beta=None, ess=None, weights=[1], usage=Usage(completion_tokens=4)),
        Round(beta=2.5, ess=1.6, weights=[0.25, 0.75], usage=Usage(completion_tokens=9, prompt_tokens=4)),
    ]
    return {"candidates": [first, child], "rounds": rounds}


def test_a_problem_shows_its_whole_search(visit):
    found = result("A dog, a cat.", answer=10**20 + 1, warnings=["Slow."], criteria=["Is vivid."], **search())
    attempts = [
        attempt("p 1", "a", result=found, reference="Pets."),
        attempt("p 1", "b", False, error="HTTP 500"),
    ]
    page = visit(attempts, "#problem=p%201", strategies={"a": {}, "b": {}, "c": {}})
    page.get_by_text("2 candidates in 2 rounds").click()
    text = " ".join(page.inner_text("dialog").split())
    for expected in (
        "Prompt Solve p 1. Reference Pets. a ✓ right answer 100000000000000000001",
        "Slow.",
        "Criteria Is vivid. Round 1 cost so far 4",
        "#0 fresh ✗ not passed cut off score 0.5 · final weight 0.250 A dog.",
        "keywords 0.5 ✗ not passed Use cat. judge could not score odd –",
        "Round 2 β 2.5 ESS 1.6 of 2 cost so far 10",
        "#1 refine from #0 ✓ passed chosen text score – · final weight 0.750",
        "b ! failed",
        "HTTP 500 c Not attempted yet.",
    ):
        assert expected in text
    page.get_by_text("from #0").click()
    expect(page.locator(".candidate").first).to_be_focused()


def test_markup_stays_text_everywhere(visit):
    found = result(
        MARKUP, answer=MARKUP, warnings=[MARKUP], criteria=[MARKUP], **search(MARKUP, MARKUP, MARKUP)
    )
    attempts = [
        attempt(MARKUP, MARKUP, prompt=MARKUP, reference=MARKUP, result=found),
        attempt(MARKUP, "b", False, error=MARKUP),
    ]
    page = visit(attempts, task=MARKUP, model=MARKUP, strategies={MARKUP: {MARKUP: MARKUP}, "b": {}})
    page.click("#rows a")
    expect(page.locator("dialog")).to_be_visible()
    assert page.text_content("dialog").count(MARKUP) == 12
    assert page.text_content("#setup").count(MARKUP) == 5
    assert (page.text_content("h1"), page.title().startswith(MARKUP)) == (MARKUP, True)
    assert (page.locator("#planted, img").count(), page.locator("script").count()) == (0, 1)
    assert page.evaluate("window.ran") is None


def test_the_list_is_searched_filtered_and_paged_across_chunks(visit, monkeypatch):
    monkeypatch.setattr(page_module, "_CHUNK_BYTES", 400)
    attempts = series("b", "110" * 20) + series("a", "10" * 30)[::-1]
    page = visit(attempts, baseline="a")
    ids = page.locator("#rows a b")
    expect(ids).to_have_text([str(n) for n in range(25)])
    page.fill("#page", "99")
    page.press("#page", "Enter")
    expect(ids).to_have_text([str(n) for n in range(50, 60)])
    page.select_option("#filter", label="b beats a")
    expect(ids).to_have_text([str(n) for n in range(60) if n % 6 in (1, 3)])
    page.fill("#search", "7. SOLVE")
    expect(ids).to_have_text(["7", "27", "37", "57"])
    ids.nth(1).click()
    expect(page.locator("dialog article > pre")).to_have_text(["b on 27", "a on 27"])
    page.click("#next-problem")
    expect(page.locator("dialog article > pre")).to_have_text(["b on 37", "a on 37"])


def test_the_keyboard_is_enough(visit):
    page = visit(series("a", "1110"))
    page.focus("#cost")
    page.keyboard.press("Home")
    expect(page.locator(".legend b")).to_have_text("0.0%")
    page.keyboard.press("End")
    expect(page.locator(".legend b")).to_have_text("75.0%")
    for key in ("Tab", "Tab", "Tab"):
        page.keyboard.press(key)
    for _ in range(2):
        page.keyboard.press("Enter")
        expect(page.locator("dialog[open] h2")).to_have_text("Problem 0")
        page.keyboard.press("Escape")
        page.wait_for_url("**#problems")
        expect(page.locator("#rows a").first).to_be_focused()


def test_previews_skip_shared_instructions_and_a_phone_needs_no_sideways_scroll(visit):
    opening = "Read these long instructions with care. " * 20
    page = visit([attempt(n, "a" * 80, prompt=f"{opening}Add 1{n}.{'x' * 300}") for n in range(2)])
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.locator("#rows small").last).to_contain_text("… 11.xxx")
    page.click("#rows a")
    expect(page.locator("dialog")).to_be_visible()
    boxes = page.locator("html, .scroll, dialog")
    assert boxes.evaluate_all("boxes => boxes.filter(box => box.scrollWidth > box.clientWidth).length") == 0


def test_an_empty_run_has_a_page(visit):
    page = visit([], problems=2, strategies={"a": {}, "b": {}})
    expect(page.locator("main")).to_contain_text("The run is unfinished")
    expect(page.locator("main")).to_contain_text("No problem was solved")
