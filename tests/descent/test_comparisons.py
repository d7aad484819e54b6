"""Several rates, optimizers or starts in one command."""

import pytest


def starts(document):
    return {e.get("run", ""): e["point"] for e in document["epochs"] if e["epoch"] == 1}


def test_repeated_lists_add_up(gdcli):
    flags = (
        "--lr",
        "0.1,0.2",
        "--lr",
        0.3,
        "--lr",
        0.1,
        "--optimizer",
        "gd",
        "--optimizer",
        "ADAM",
    )
    runs = gdcli.json("descend", "x^2", *flags, "--epochs", 1)["runs"]
    assert [(run["optimizer"], run["lr"]) for run in runs] == [
        (optimizer, rate) for optimizer in ("gd", "adam") for rate in (0.1, 0.2, 0.3)
    ]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        pytest.param(["a=3", "b=2"], {"": (3, 2)}, id="different variables merge"),
        pytest.param(["a=3", "a=3"], {"": (3, 1)}, id="the same start twice"),
        pytest.param(["-2", "2,5"], {"x0=-2": (-2, -2), "x0=2,5": (2, 5)}, id="unnamed"),
        pytest.param(
            ["a=3", "b=2", "a=4"],
            {"x0=a=3,b=2": (3, 2), "x0=a=4,b=2": (4, 2)},
            id="one variable shared by two runs",
        ),
        pytest.param(
            ["a=3,b=2", "a=4"], {"x0=a=3,b=2": (3, 2), "x0=a=4": (4, 1)}, id="overlapping names"
        ),
        pytest.param(["5", "a=4"], {"x0=5": (5, 5), "x0=a=4": (4, 1)}, id="named and unnamed"),
    ],
)
def test_no_start_is_dropped(gdcli, given, expected):
    document = gdcli.json("descend", "a^2+b^2", *(f"--x0={start}" for start in given), "--epochs=1")
    assert {run: (p["a"], p["b"]) for run, p in starts(document).items()} == expected


def test_each_random_start_is_a_new_draw(gdcli):
    first, second = starts(gdcli.json("descend", "x^2", "--x0=random", "--x0=random")).values()
    assert first == starts(gdcli.json("descend", "x^2", "--x0=random"))[""] != second


@pytest.mark.parametrize(
    ("words", "best"),
    [
        pytest.param(["x^2", "--lr=0.1,0.4,0.2", "--epochs=2"], "lr=0.4", id="the lowest"),
        pytest.param(["-x^2", "--lr=0.1,0.4,0.2", "--epochs=2", "--maximize"], "lr=0.4", id="top"),
        pytest.param(["x^3-3x", "--x0=-2", "--x0=2"], "x0=2", id="an answer beats a fall"),
        pytest.param(["x^4-2x^2+x/2", "--x0=2", "--x0=-2"], "x0=-2", id="the deeper valley"),
    ],
)
def test_the_result_is_the_best_run(gdcli, words, best):
    assert gdcli.json("descend", *words)["result"]["run"] == best
