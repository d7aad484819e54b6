"""`--format html`, as text and in a browser."""

import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import pytest

import gdcli as package

DESCEND = ("descend", "x^2+x-6", "--x0", 1, "--lr", 0.15)
BOOST = ("boost", "samples/data.csv", "--thresholds", "1:1:9")
MARKUP = "</script><img src=x onerror=alert(1)>"
CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)


def test_a_long_run_is_thinned_and_keeps_a_row_for_each_frame(gdcli):
    words = ("x^2", "--lr", 1e-5, "--tol", 0, "--epochs", 30_000, "--panels", "error")
    page = gdcli("descend", *words, "--format", "html").stdout
    rows = {int(step) for step in re.findall(r'data-step="(\d+)"', page)}
    frames = [int(step) for step in re.findall(r"step&quot;: (\d+)", page)]
    assert (90 < len(frames) <= 100, frames[-1], len(page) < 300_000) == (True, 30_000, True)
    assert {*frames[1:]} <= rows
    assert f"{30_000 - len(rows):,} rows are hidden" in page


def test_predictions_keep_every_row(gdcli):
    gdcli("boost", "samples/penguins.csv", "--target", "sex", "--save", "m.json")
    page = gdcli("predict", "m.json", "samples/penguins.csv", "--format", "html").stdout
    assert page.count("<tr>") == 1 + 344


def test_a_notebook_gets_the_same_page(gdcli):
    class Frame(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append((tag, dict(attributes)["srcdoc"] + "\n"))

    tags = []
    Frame().feed(package.descend("x^2", lr=0.5)._repr_html_())
    assert tags == [("iframe", gdcli("descend", "x^2", "--lr", 0.5, "--format", "html").stdout)]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@pytest.fixture
def visit(gdcli, browser):
    """Open a command's page. It must fetch nothing, log nothing and raise no dialog."""
    page, events, file = browser.new_page(), [], Path("page.html").resolve()
    page.on("request", lambda r: r.url.startswith(("data:", file.as_uri())) or events.append(r.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, events.append)

    def visit(*words):
        file.write_text(gdcli(*words, "--format", "html").stdout, "utf-8")
        assert file.stat().st_size < 1_000_000
        page.goto(file.as_uri())
        return page

    yield visit
    page.close()
    assert events == []


def current_row(page):
    return page.locator("tr[aria-current=true] td").all_text_contents()


def words_in_pictures(page):
    return page.locator(".stage svg text:visible").all_text_contents()


def test_the_slider_moves_the_picture_and_the_row(visit):
    page = visit(*DESCEND, "--explain")
    finished = page.locator(".lead").screenshot()
    assert current_row(page)[0] == "25"
    page.locator("#slider").fill("2")
    assert current_row(page) == ["2", "0.5500", "-5.1475", "2.1000", "0.2350", "0.3150"]
    assert [w for w in words_in_pictures(page) if "slope" in w] == [
        "slope 2.1, so x = 0.55 → 0.235"
    ]
    assert page.locator(".lead").screenshot() != finished
    for part in ("tr[aria-current=true]", "#slider"):  # the table is far down, below the working
        assert 0 <= page.locator(part).bounding_box()["y"] < page.viewport_size["height"]
    page.keyboard.press("ArrowRight")
    assert (current_row(page)[0], page.inner_text("#label")) == ("3", "after epoch 3 of 25")
    page.click("tr[data-step='5']")
    page.click("#back")
    assert page.input_value("#slider") == "4"
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.emulate_media(media="print")
    assert not page.is_visible("#play")
    assert page.locator(".table").last.evaluate("box => box.scrollHeight == box.clientHeight")


def test_play_runs_from_the_start_to_the_end_by_keyboard(visit):
    page = visit(*BOOST, "--explain")
    page.clock.install()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert (page.inner_text("#play"), current_row(page)) == ("Pause", [])
    page.clock.run_for(1500)
    assert "Round 1:  ε = 0.2727,  α = 0.4904" in words_in_pictures(page)
    page.clock.run_for(60_000)
    assert (page.inner_text("#play"), current_row(page)[0]) == ("Play", "5")


@pytest.mark.parametrize(
    "words", [("boost", "table.csv"), ("descend", f"y = m*`{MARKUP}`", "--data", "table.csv")]
)
def test_users_text_stays_text(visit, write, words):
    write(f"{MARKUP},y\n1,0\n2,0\n3,1\n")
    page = visit(
        *words, "--explain", "--title", MARKUP, "--panels", "fit" if "--data" in words else "round"
    )
    assert (page.title(), page.inner_text("h1")) == (MARKUP, MARKUP)
    assert MARKUP in page.inner_text("article")
    assert MARKUP in words_in_pictures(page)
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)


def test_each_frame_has_shades_of_its_own(gdcli):
    words = ("samples/data.csv", "--task", "regression", "--rounds", 2, "--panels", "fit")
    page = gdcli("boost", *words, "--format", "html").stdout
    assert re.findall(r'<image [^>]*data-first="(\d)" data-last="\1"', page) == ["0", "1", "2"]
