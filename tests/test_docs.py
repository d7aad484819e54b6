"""The docs' commands are run, in order, and must print what the docs show. `...` skips lines."""

import doctest
import re

import pytest

from tests.reference import PAGE, reference
from tests.support import ROOT, shell

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    blocks = re.findall(
        r"^```console\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL
    )
    return [
        part.partition("\n")[::2] for block in blocks for part in re.split(r"(?m)^\$ ", block)[1:]
    ]


def without_last_digits(text):
    """They depend on the processor."""
    return re.sub(r"\d+\.\d{11,}", lambda number: f"{float(number[0]):.9f}", text)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_commands_print_what_is_shown(page):
    for command, shown in examples(page):
        lines = without_last_digits(shown).splitlines(keepends=True)
        pattern = "".join(r"(?:.*\n)*?" if line == "...\n" else re.escape(line) for line in lines)
        printed = without_last_digits(shell(f"exec 2>&1; {command}").stdout)
        assert re.fullmatch(pattern, printed), f"$ {command}\n{printed}"


def test_the_python_page_gives_what_is_shown():
    page = ROOT / "docs" / "python.md"
    failed, tried = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert (failed, tried) == (0, page.read_text("utf-8").count(">>> "))


def test_the_lines_that_stand_for_the_articles_formulas_are_in_the_code():
    sections = (ROOT / "docs" / "articles.md").read_text("utf-8").split("\n## ")[1:]
    assert len(sections) == 3
    for section in sections:
        source = (ROOT / re.search(r"\(\.\./(gdcli/.*?)\)", section)[1]).read_text("utf-8")
        quoted = re.findall(r"(?m)`([^`]+)` \|$", section)
        assert len(quoted) >= 4
        assert [line for line in quoted if line not in source] == []


def test_the_reference_is_the_real_help():
    assert PAGE.read_text("utf-8") == reference(), "run: python -m tests.reference"


def test_the_examples_in_the_help_run():
    for command in re.findall(r"^    ((?:cat .*)?gdcli .*)$", reference(), re.MULTILINE):
        assert shell(command).returncode == 0, command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text("utf-8"))
    targets = [(page.parent / (name or page.name), anchor) for name, anchor in links]
    assert [(path, a) for path, a in targets if a and a not in anchors(path)] == []
    assert [path for path, _ in targets if not path.exists()] == []


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
