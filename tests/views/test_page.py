"""`--format html`, as text and in a browser."""

import json
import re
import shutil
import subprocess
from functools import partial
from html import unescape
from html.parser import HTMLParser
from pathlib import Path

import pytest

import gdcli as package

DESCEND = ("descend", "x^2+x-6", "--x0", 1, "--lr", 0.15)
BOOST = ("boost", "samples/data.csv", "--thresholds", "1:1:9")
FIT = ("descend", "celsius = a*exp(-k*seconds) + c", "--data", "samples/cooling.csv")
FIREFOX = shutil.which("firefox") or shutil.which("firefox-esr")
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
    assert "<h1>Predictions of sex</h1>" in page


def test_a_notebook_gets_the_same_page_and_keeps_the_result_without_it(gdcli):
    class Frame(HTMLParser):
        def handle_starttag(self, tag, attributes):
            pages.extend([dict(attributes)["srcdoc"] + "\n"] if tag == "iframe" else [])

        def handle_data(self, data):
            outside.append(data.replace("\xa0", " "))

    pages, outside, run = [], [], package.descend("x^2", lr=0.5)
    Frame().feed(run._repr_html_())
    assert pages == [gdcli("descend", "x^2", "--lr", 0.5, "--format", "html").stdout]
    assert "f(x) = x^2" in outside
    assert run.message in "".join(outside)


def test_the_page_repeats_the_notices_of_its_own_run(gdcli, write):
    done = gdcli(
        "boost", write("x,y\n1,a\n2,a\n3,\n4,b\n"), "--panels", "error", "--format", "html"
    )
    notices = re.findall(r"<li>(Note: .*?)</li>", unescape(done.stdout))
    assert (notices, len(notices)) == (done.stderr.splitlines(), 1)
    assert "Note:" not in gdcli(*DESCEND, "--panels", "error", "--format", "html").stdout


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


def in_view(page, *parts):
    tops = [page.locator(part).bounding_box()["y"] for part in parts]
    return all(0 <= top < page.viewport_size["height"] for top in tops)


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
    assert page.inner_text("h2[aria-current=true]") == "Epoch 2"
    assert in_view(page, "h2[aria-current=true]", "#slider")
    page.keyboard.press("ArrowRight")
    assert (current_row(page)[0], page.inner_text("#label")) == ("3", "after epoch 3 of 25")
    page.click("tr[data-step='5']")
    page.click("#back")
    assert page.input_value("#slider") == "4"
    assert in_view(page, "tr[aria-current=true]", "#slider")  # epoch 4 has no working
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.emulate_media(media="print")
    assert not page.is_visible("#play")
    assert page.locator(".table").last.evaluate("box => box.scrollHeight == box.clientHeight")


def test_the_picture_states_the_figures_of_the_row(visit):
    page = visit("descend", "x^2+12y^2", "--x0", "-9,2", "--lr", 0.075, "--panels", "path")
    row = page.locator("tr[data-step='2']")
    row.dblclick()
    assert current_row(page)[:3] == ["2", "-7.6500", "-1.6000"]
    assert "x = −7.65 → −6.5025,  y = −1.6 → 1.28," in "".join(words_in_pictures(page))
    assert row.evaluate("row => getComputedStyle(row).backgroundColor") == "rgb(255, 243, 191)"


def test_a_row_with_no_frame_goes_to_the_nearest_and_says_so(visit):
    page = visit("descend", "x^2", "--lr", 0.01, "--tol", 0, "--epochs", 290, "--panels", "error")
    frames = page.evaluate("JSON.parse(document.querySelector('.stage').dataset.frames)")
    steps = [frame["step"] for frame in frames]
    row = next(step + 1 for step in steps if not {step + 1, step + 2} & {*steps})
    page.click(f"tr[data-step='{row}']")
    assert page.inner_text("#label") == (
        f"after epoch {row - 1} of 290, the nearest picture to row {row}"
    )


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


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    """Spoken to in WebDriver BiDi, since Playwright drives only its own build."""
    client = pytest.importorskip("websockets.sync.client")
    if not FIREFOX:
        pytest.skip("needs Firefox")
    profile = tmp_path_factory.mktemp("firefox")
    command = [FIREFOX, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line.split()[-1] for line in process.stderr if "ws://" in line)
            with client.connect(f"{address}/session", proxy=None) as socket:

                def ask(method, **params):
                    socket.send(json.dumps({"id": 1, "method": method, "params": params}))
                    return json.loads(socket.recv(60))["result"]

                ask("session.new", capabilities={})
                yield partial(in_firefox, ask, ask("browsingContext.create", type="tab"))
        finally:
            process.terminate()


def in_firefox(ask, tab, file, width, script):
    ask("browsingContext.setViewport", **tab, viewport={"width": width, "height": 800})
    ask("browsingContext.navigate", **tab, url=file.as_uri(), wait="complete")
    expression = f"JSON.stringify(({script})())"
    answer = ask("script.evaluate", expression=expression, target=tab, awaitPromise=False)
    return json.loads(answer["result"]["value"])


@pytest.fixture
def chromium(browser):
    def in_chromium(file, width, script):
        with browser.new_page(viewport={"width": width, "height": 800}) as page:
            page.goto(file.as_uri())
            return page.evaluate(script)

    return in_chromium


TAP_THE_SECOND_ROW = """() => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    const row = all("tr[data-step='2']")[0];
    row.scrollIntoView({ block: "end" });
    row.click();
    const isSeen = (part) => {
        const { x, y, width, height } = part.getBoundingClientRect();
        return part.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    };
    const letters = all(".lead text").map((text) => parseFloat(getComputedStyle(text).fontSize));
    const zoom = all(".lead svg")[0].getScreenCTM().a;
    const wide = all("article, article > *, dd").filter((b) => b.scrollWidth > b.clientWidth + 1);
    return {
        label: all("#label")[0].textContent.slice(0, 13),
        seen: [...all("#slider, .lead"), row.firstChild, row.lastChild].map(isSeen),
        isLegible: Math.min(...letters) * zoom >= 10.5,
        overflows: document.documentElement.scrollWidth > innerWidth,
        cutWithNoCue: wide.filter((b) => !b.matches(".cut")).length,
        cutTables: wide.filter((b) => b.matches(".table")).length,
    };
}"""


@pytest.mark.parametrize("engine", ["chromium", "firefox"])
@pytest.mark.parametrize(
    "words", [(*BOOST, "--explain", "--panels", "round"), (*FIT, "--panels", "fit")]
)
def test_a_page_can_be_used_on_a_phone_and_a_desktop(gdcli, request, engine, words):
    gdcli(*words, "-o", "page.html")
    run, file = request.getfixturevalue(engine), Path("page.html").resolve()
    for width in (390, 1280):
        found = run(file, width, TAP_THE_SECOND_ROW)
        assert found.pop("cutTables") == 0 or width == 390
        assert found == {
            "label": f"after {'round' if words[0] == 'boost' else 'epoch'} 2",
            "seen": [True] * 4,
            "isLegible": True,
            "overflows": False,
            "cutWithNoCue": 0,
        }


def test_a_scorecard_follows_the_slider(visit, model_of):
    page = visit("show", model_of("x,y\n1,a\n2,b\n3,b\n4,a\n5,a\n", "--rounds", 3))
    points = page.locator("tbody tr td:nth-child(3)")
    finished = points.all_inner_texts()
    page.locator("#slider").fill("0")
    assert [text.lstrip("-") for text in points.all_inner_texts()[-4:]] == ["0.6931"] * 4
    page.locator("#slider").fill("2")
    assert points.all_inner_texts() == finished


def test_a_fits_picture_states_the_figures_of_each_row(visit):
    words = ("celsius = a*exp(-seconds/tau) + c", "--data", "samples/cooling.csv", "--sigma", 0.7)
    page = visit("descend", *words, "--x0", "a=50,c=10,tau=300")
    for step in ("1", "2", "3"):
        page.locator("#slider").fill(step)
        stated = re.findall(r"(\w+) = ([\d.]+) →", " ".join(words_in_pictures(page)))
        row = dict(zip(("a", "c", "tau", "loss"), map(float, current_row(page)[1:]), strict=False))
        assert {name: float(x) for name, x in stated} == pytest.approx(row, rel=1e-4)
