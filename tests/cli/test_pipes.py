"""Real processes, real pipes and a real terminal."""

import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import pytest

from gdcli import __version__
from tests.support import COMMAND, ENVIRONMENT, shell

ENDLESS = "descend x^2 --lr 1e-9 --tol 0 --epochs 1000000000"


def on_a_terminal(arguments):
    leader, follower = pty.openpty()
    environment = ENVIRONMENT | {"TERM": "xterm"}
    process = subprocess.Popen(
        [*COMMAND, *arguments.split()],
        stdin=follower,
        stdout=follower,
        stderr=follower,
        env=environment,
    )
    os.close(follower)
    return process, leader


def read_until(terminal, text):
    seen = b""
    while text.encode() not in seen:
        seen += os.read(terminal, 4096)
    return seen.decode(errors="replace")


@pytest.mark.parametrize(
    ("command", "start"),
    [
        ("echo 'x^2' | gdcli descend - --format csv", "epoch,x,"),
        ("echo 'x^2' | gdcli descend --format jsonl", '{"epoch": 1'),
        ("gzip -c samples/data.csv | gdcli boost --format text", "Round: 1\tx1 < 2.5"),
        ("cat samples/data.csv | gdcli boost - --format csv | head -3", "round,feature,"),
        ("gdcli boost <(cat samples/data.csv) --format csv", "round,feature,"),
        ("cat samples/points.csv | gdcli descend y=m*x+b --data - --format csv", "epoch,b,m,"),
        ("gdcli --version", f"gdcli {__version__}"),
        (
            "COMP_WORDS='gdcli descend --opt' COMP_CWORD=2 _GDCLI_COMPLETE=bash_complete gdcli",
            "plain,--optimizer",
        ),
        (
            "COMP_WORDS='gdcli show --format j' COMP_CWORD=3 _GDCLI_COMPLETE=bash_complete gdcli",
            "plain,json",
        ),
    ],
)
def test_pipelines(command, start):
    done = shell(command)
    assert (done.returncode, done.stdout[: len(start)]) == (0, start)


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("gdcli boost absent.csv", 1),
        ("gdcli boost samples", 1),
        ("gdcli descend x^2 > /dev/full", 1),
        ("gdcli descend 'x^2+*x'", 2),
        ("gdcli descend x^2 --lr 1.1", 3),
    ],
)
def test_exit_codes(command, code):
    done = shell(command)
    assert done.returncode == code
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("form", ["csv", "json"])
def test_a_closed_pipe_ends_quietly(form):
    done = shell(f"gdcli {ENDLESS} --format {form} | head -2")
    assert (done.returncode, done.stderr, len(done.stdout.splitlines())) == (0, "", 2)


def test_a_closed_pipe_does_not_lose_the_model():
    done = shell(
        "gdcli boost samples/data.csv --rounds 2000 --format json --save model.json | head -1"
    )
    assert done.returncode == 0
    assert Path("model.json").read_text().count('"alpha"') == 2000


def test_predict_streams_an_endless_input(gdcli):
    gdcli("boost", "samples/data.csv", "--save", "model.json")
    done = shell("(echo x1,x2; yes 1,6) | gdcli predict model.json | head -2; true")
    assert (done.stderr, done.stdout.splitlines()[1][:6]) == ("", "1,6,1,")


def test_a_column_that_changes_late_is_read_again_from_a_pipe():
    done = shell(
        "(echo x,y; yes 1,a | head -1200000; echo '$2,b') | gdcli boost --format text; true"
    )
    assert "x >= $1.50" in done.stdout


def test_a_terminal_gets_the_usage_rather_than_a_wait():
    process, terminal = on_a_terminal("boost")
    assert "Usage: gdcli boost" in read_until(terminal, "Examples")
    assert process.wait() == 2


def test_a_terminal_gets_a_short_table():
    process, terminal = on_a_terminal("descend x^2 --lr 0.001 --epochs 100")
    assert re.search("───.*70 rows are hidden", read_until(terminal, "Result"), re.DOTALL)
    assert process.wait() == 0


def test_a_long_run_shows_progress_on_a_terminal():
    process, terminal = on_a_terminal("boost samples/data.csv --rounds 100000000")
    read_until(terminal, "Boosting")
    process.send_signal(signal.SIGINT)
    read_until(terminal, "\x1b[?25h")  # the cursor is given back
    assert process.wait() == 130
