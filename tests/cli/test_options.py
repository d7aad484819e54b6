import math
import os
import random
import shlex
from pathlib import Path

import pytest

from gdcli.cli.main import COMMANDS
from gdcli.views.output import COMMON_FORMATS


@pytest.mark.parametrize("expression", ["-x^2", "-tanh(x)", "-h^2", "-sqrt(x)", "--x^2", "-1/x"])
def test_a_leading_minus_is_maths(gdcli, expression):
    for words in ((expression, "--x0", "-1e-3"), ("--x0", "-1e-3", expression)):
        document = gdcli.json("descend", *words, "--epochs", 1, exits=(0, 3))
        assert document["expression"] == expression.replace("--", "")


@pytest.mark.parametrize(
    ("start", "point"),
    [
        ("2", [2, 2]),
        ("[3, 4]", [3, 4]),
        ("3,pi/2", [3, math.pi / 2]),
        ("x10=5", [1, 5]),
        ("x10=max(1,4), x2=-1", [-1, 4]),
    ],
)
def test_starts(gdcli, start, point):
    first = gdcli.json("descend", "x10^2+x2^2", "--x0", start)["epochs"][0]
    assert first["point"] == dict(zip(["x2", "x10"], point, strict=True))


def test_a_random_start_is_seeded_and_in_the_domain(gdcli):
    def start(seed):
        return gdcli.json("descend", "x-ln(x)", "--x0", "random", "--seed", seed)["epochs"][0][
            "point"
        ]["x"]

    starts = [start(seed) for seed in range(6)]
    assert (len(set(starts)), min(starts) > 0, start(0)) == (6, True, starts[0])


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("descend x^2 --lr nan", "finite"),
        ("descend x^2 --tol inf", "finite"),
        ("descend x^2 --x0 nan", "finite"),
        ("descend x^2 --lr 0", "range"),
        ("descend x^2 --lr 0,15", "decimal comma"),
        ("descend x^2 --lr 1,5", "decimal comma"),
        ("descend x^2 --x0 0,5", "point"),
        ("descend x^2 --x0 y=2", "the variables are x"),
        ("descend x^2 --lr", "requires an argument"),
        ("descend x^2 --epoch 3", "--epochs"),
        ("descend x^2 + x", "quotes"),
        ("descend x^2 --beta 0.5", "--optimizer momentum"),
        ("descend x^2 --batch 4", "--data"),
        ("descend x^2+x-6=0", "equation"),
        ("descend 2+3", "no variable"),
        ("descend mean(x)", "--data"),
        ("descend x^2+*x", "  x^2+*x\n      ^\n"),
        ("descend x^2 --save-plot a.bmp", ".png"),
        ("boost samples/data.csv --thresholds 1:0:9", "never gets"),
        ("boost samples/data.csv --thresholds 0:1e-30:9", "limit"),
        ("boost samples/data.csv --thresholds 1,nan", "cannot read"),
        ("boost samples/data.csv --thresholds 1:9 --grid 3", "one of them"),
        ("boost samples/data.csv --cv 3 --holdout 0.2", "one of them"),
        ("boost samples/data.csv --cv 12", "11"),
        ("boost samples/data.csv --holdout 0.01", "no row"),
        ("boost samples/data.csv --fractions --lr 0.5", "--lr 1"),
        ("boost samples/data.csv --encoding zlib", "needs a text encoding"),
        ("boost samples/data.csv --save ./samples/../samples/data.csv", "over an input"),
        ("boost samples/data.csv --save absent/model.json", "cannot write"),
        ("boost samples/data.csv --save a.png --save-plot a.png", "same file"),
    ],
)
def test_bad_usage(gdcli, line, words):
    assert words in gdcli.refusal(*shlex.split(line), code=2)


def test_a_link_to_the_input_is_the_input(gdcli):
    os.link("samples/data.csv", "linked.json")
    assert "over an input" in gdcli.refusal(
        "boost", "samples/data.csv", "--save", "linked.json", code=2
    )


def test_a_failed_write_leaves_the_old_file_and_no_draft(gdcli, write, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    gdcli.refusal("boost", "samples/data.csv", "--save", write("old", "model.json"), code=1)
    assert sorted(path.name for path in Path().iterdir()) == ["model.json", "samples"]
    assert Path("model.json").read_text() == "old"


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_ends_in_examples(gdcli, command):
    assert gdcli(*command.split(), "-h").stdout.split("\n\n")[-1].startswith("  Examples:")


def test_comparing_runs(gdcli):
    flags = ("descend", "x^2+x-6", "--lr", "0.15,1.1", "--optimizer", "gd,adam")
    document = gdcli.json(*flags)
    verdicts = {run["run"]: run["verdict"] for run in document["runs"]}
    assert verdicts == {
        "gd lr=0.15": "minimum",
        "gd lr=1.1": "diverged",
        "adam lr=0.15": "minimum",
        "adam lr=1.1": "minimum",
    }
    alone = gdcli.json("descend", "x^2+x-6", "--lr", 0.15)["epochs"]
    assert document["epochs"][:25] == [{"run": "gd lr=0.15"} | epoch for epoch in alone]
    assert gdcli(*flags, "--format", "csv").stdout.startswith("run,epoch,x,")
    gdcli("descend", "x^2+x-6", "--lr", "1.0,1.1", exits=(3,))


@pytest.mark.parametrize("form", COMMON_FORMATS)
def test_every_command_writes_every_format(gdcli, form):
    everything = (
        "--explain",
        "--show-weights",
        "--fractions",
        "--cv",
        2,
        "--rounds",
        2,
        "--save",
        "m.json",
    )
    for words, expected in (
        (("descend", "x^2+3y^2", "--explain", "--lr", "0.1,auto"), "0.1"),
        (("boost", "samples/penguins.csv", "--target", "species", *everything), "43.25"),
        (("predict", "m.json", "samples/penguins.csv", "--why"), "Gentoo"),
        (("show", "m.json"), "206.5"),
    ):
        assert expected in gdcli(*words, "--format", form).stdout


@pytest.mark.parametrize("seed", range(4))
def test_random_text_gives_a_result_or_a_message(gdcli, seed):
    rng = random.Random(seed)
    values = [
        "x",
        "x",
        "x",
        "y",
        "2",
        "0",
        "0.5",
        "1e300",
        "e",
        "π",
        "(x)",
        "ln(x)",
        "tan(y)",
        "|x|",
        "√x",
        "max(x,y)",
        "exp(x)",
    ]
    junk = [*"()|,=`\\{²!é\x1b ", "sin", "mean", "1e", "--"]
    for _ in range(70):
        pieces = [rng.choice(values)]
        for _ in range(rng.randint(0, 4)):
            pieces += [rng.choice(junk if rng.random() < 0.1 else "+-*/^"), rng.choice(values)]
        method = rng.choice([(), ("--lr", 0.7), ("--optimizer", "newton"), ("--optimizer", "adam")])
        flags = ("--epochs", 30, "--x0", rng.choice([1, 0, -2]), "--explain", *method)
        result = gdcli("descend", *flags, "--", "".join(pieces), exits=(0, 2, 3))
        assert "Result:" in result.stdout or "Error:" in result.stderr


@pytest.mark.parametrize(
    ("name", "form"),
    [("a.txt", "table"), ("a.MD", "markdown"), ("a.tex", "latex"), ("a.csv", "csv")],
)
def test_a_file_gets_the_output_in_the_format_of_its_ending(gdcli, name, form):
    words = ("boost", "samples/data.csv")
    assert gdcli(*words, "-o", name).stdout == ""
    assert Path(name).read_bytes() == gdcli(*words, "--format", form).stdout_bytes


def test_a_run_with_no_answer_still_writes_its_report(gdcli):
    gdcli("descend", "-x^2", "--lr", 1, "-o", "a.out", "--format", "markdown", exits=(3,))
    assert "**Result: " in Path("a.out").read_text("utf-8")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("boost samples/data.csv -o samples/data.csv", "over an input"),
        ("descend y=m*x --data samples/points.csv -o samples/points.csv", "over an input"),
        ("boost samples/data.csv -o old.json --save old.json", "name the same file"),
        ("boost samples/data.csv -o old.xlsx", "names no format"),
        ("descend x^2+ -o old.json", "^"),
    ],
)
def test_a_refused_run_leaves_the_files_as_they_were(gdcli, write, line, words):
    def contents():
        return {path: path.read_bytes() for path in Path().rglob("*.*")}

    write("old", "old.json")
    before = contents()
    assert words in gdcli.refusal(*line.split(), code=2)
    assert contents() == before
