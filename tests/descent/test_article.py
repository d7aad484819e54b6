import csv
import io

import numpy as np
import pytest

ARTICLE = ("descend", "x^2+x-6", "--x0", 1, "--lr", 0.15)
POINTS = "1.0000 0.5500 0.2350 0.0145 -0.1398 -0.2479 -0.3235 -0.3765 -0.4135 -0.4395"
ERRORS = "0.4500 0.3150 0.2205 0.1543 0.1080 0.0756 0.0529 0.0371 0.0259 0.0182"
PYTORCH = (
    "0.5500 0.2350 0.0145 -0.1399 -0.2479 -0.3235 -0.3765 -0.4135 -0.4395 -0.4576 -0.4703 "
    "-0.4792 -0.4855 -0.4898 -0.4929 -0.4950 -0.4965 -0.4976 -0.4983 -0.4988 -0.4992 -0.4994 "
    "-0.4996 -0.4997 -0.4998 -0.4999 -0.4999 -0.4999 -0.5000 -0.5000 -0.5000 -0.5000"
)


def test_the_python_listing_byte_for_byte(gdcli):
    rows = enumerate(zip(POINTS.split(), ERRORS.split(), strict=True), 1)
    result = gdcli(*ARTICLE, "--epochs", 10, "--format", "text")
    assert result.stdout == "".join(f"Epoch: {n}\t x: {x}\terror {e}\n" for n, (x, e) in rows)
    assert "Result: done. The run stopped after 10 epochs, as asked." in result.stderr


def test_the_pytorch_listing(gdcli):
    epochs = gdcli.json(*ARTICLE, "--epochs", 32, "--tol", 0, "--dtype", "float32")["epochs"]
    points = [epoch["next"]["x"] for epoch in epochs]
    assert " ".join(f"{x:.4f}" for x in points) == PYTORCH
    assert np.array(points, np.float32).tolist() == points


def test_the_stopping_rule_is_the_articles(gdcli):
    document = gdcli.json(*ARTICLE)
    assert [epoch["error"] < 1e-4 for epoch in document["epochs"]] == [False] * 24 + [True]
    assert (document["expression"], document["derivatives"]) == ("x^2 + x - 6", {"x": "2*x + 1"})
    assert document["result"]["point"] == document["epochs"][-1]["next"]


def test_csv_holds_the_json_epochs_at_full_precision(gdcli):
    header, *rows = csv.reader(io.StringIO(gdcli(*ARTICLE, "--format", "csv").stdout))
    assert header == ["epoch", "x", "value", "gradient_x", "next_x", "error"]
    assert [list(map(float, row)) for row in rows] == [
        [e["epoch"], e["point"]["x"], e["value"], e["gradient"]["x"], e["next"]["x"], e["error"]]
        for e in gdcli.json(*ARTICLE)["epochs"]
    ]


@pytest.mark.parametrize(
    "line",
    [
        "f'(x) = 2x + 1",
        "f(x) = (x + 3)(x - 2)",
        "x = -1/2 = -0.5,  f = -25/4 = -6.25,  global minimum",
        "x1 = 1 - 0.15 × 3 = 0.55",
        "f(0.55) = -5.1475",
    ],
)
def test_the_worked_example(gdcli, line):
    assert f"  {line}\n" in gdcli(*ARTICLE, "--explain").stdout
