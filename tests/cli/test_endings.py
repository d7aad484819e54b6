"""Signals, and streams that are closed or full: no traceback, and nothing lost or left behind."""

import errno
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from gdcli.cli import command as commands
from tests.support import COMMAND, ENVIRONMENT, shell


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("gdcli --help > /dev/full", "Error: The output: No space left on device.\n"),
        ("gdcli --version >&-", "Error: Standard output is closed.\n"),
        ("touch m; gdcli boost - --save m <&-", "Error: Standard input is closed.\n"),
    ],
)
def test_a_stream_that_cannot_be_used_is_an_error(command, message):
    done = shell(command)
    assert (done.returncode, done.stderr[: len(message)]) == (1, message)


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_messages_that_cannot_be_written_change_nothing_else(redirection):
    done = shell(f"gdcli descend x^2 --lr 0.25 --epochs 1 --format text {redirection}")
    assert (done.returncode, done.stdout) == (0, "Epoch: 1\t x: 1.0000\terror 0.5000\n")


def test_a_closed_pipe_on_windows_lets_the_work_finish(monkeypatch):
    def refuse(_):
        raise OSError(errno.EINVAL, "Invalid argument")

    lines = iter("abc")
    with Path("out").open("w") as stream:
        stream.write = refuse
        monkeypatch.setattr(sys, "stdout", stream)
        with pytest.raises(OSError, match="Invalid argument"):
            commands.stream_lines(lines, must_finish=True)
        monkeypatch.setattr(commands, "CLOSED_PIPE_CODES", (errno.EPIPE, errno.EINVAL))
        commands.stream_lines(lines, must_finish=True)
    assert list(lines) == []


def test_ctrl_c_ends_quietly():
    endless = "descend x^2 --lr 1e-9 --tol 0 --epochs 1000000000 --format csv"
    process = subprocess.Popen(
        [*COMMAND, *endless.split()], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert (process.communicate()[1], process.returncode) == (b"", 130)


def run_after(set_up, arguments):
    program = f"import os, signal, sys\n{set_up}\nfrom gdcli.__main__ import main\nmain()"
    return subprocess.run(
        [sys.executable, "-c", program, *arguments.split()], capture_output=True, env=ENVIRONMENT
    )


def test_ctrl_c_during_start_up_ends_quietly():
    """Compiled libraries turn whatever stops their loading into an ImportError."""
    set_up = (
        "def interrupt(event, args):\n"
        "    if event == 'import' and args[0] == 'click':\n"
        "        try: signal.raise_signal(signal.SIGINT)\n"
        "        finally: raise ImportError\n"
        "sys.addaudithook(interrupt)"
    )
    done = run_after(set_up, "descend x^2")
    assert (done.returncode, done.stdout, done.stderr) == (130, b"", b"")


def test_being_terminated_while_saving_keeps_the_old_file_and_leaves_no_other(write):
    write("the old model", "model.json")
    set_up = "os.fsync = lambda _: signal.raise_signal(signal.SIGTERM)"
    done = run_after(set_up, "boost samples/data.csv --save model.json")
    assert (done.returncode, done.stderr) == (143, b"")
    assert {path.name for path in Path().iterdir()} == {"samples", "model.json"}
    assert Path("model.json").read_text() == "the old model"
