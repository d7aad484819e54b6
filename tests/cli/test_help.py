import re

import pytest

from gdcli.cli.main import COMMANDS


def sections(text):
    found = re.findall(r"(?m)^([A-Z][a-z ]+):\n((?:  .*\n)+)", text)
    return {heading: re.findall(r"(?m)^  (-[-\w]+)", body) for heading, body in found}


def test_a_beginners_options_come_first(gdcli):
    heading, options = next(iter(sections(gdcli("descend", "--help").stdout).items()))
    assert heading == "To begin with"
    assert options == ["--x0", "--lr", "--epochs", "--explain", "--plot", "--data"]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_has_a_heading(gdcli, command):
    assert sections(gdcli(command, "--help").stdout)["Help"] == ["-h"]


@pytest.mark.parametrize("option", ["--target", "--positive", "--missing", "--drop", "--title"])
def test_a_value_that_is_not_text_is_refused(gdcli, option):
    message = gdcli.refusal("boost", "samples/data.csv", option, "caf\udce9", code=2)
    assert f"'{option}': it is not UTF-8 text." in message


def test_the_name_of_a_file_may_hold_any_bytes(gdcli, write):
    assert gdcli.json("boost", write("x,y\n1,a\n2,b\n", "caf\udce9.csv"))["rows"] == 2
