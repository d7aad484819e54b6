import pytest

ARTICLE = ("boost", "samples/data.csv", "--thresholds", "1:1:9")


def column(document, key):
    return [found[key] for found in document["rounds"]]


def test_the_articles_rounds(gdcli):
    document = gdcli.json(*ARTICLE)
    assert column(document, "feature") == ["x1", "x2", "x2", "x2", "x2"]
    assert column(document, "threshold") == [3, 9, 8, 9, 2]
    assert column(document, "polarity") == [-1, -1, 1, -1, -1]
    assert column(document, "error") == pytest.approx(
        [3 / 11, 5 / 16, 17 / 66, 33 / 98, 283 / 1105]
    )
    assert column(document, "alpha")[0] == pytest.approx(0.4904146265058631, abs=1e-15)
    assert column(document, "train_error") == [3 / 11, 3 / 11, 1 / 11, 1 / 11, 0]
    assert document["result"]["stop"] == "fitted"


@pytest.mark.parametrize(
    ("flags", "lines"),
    [
        (
            (),
            [
                "x1 >= 3 0.7273 0.2727 1-5, 7, 9, 10 6, 8, 11",
                "x1 >= 7 0.4545 0.5455 1, 2, 6, 9, 10 3-5, 7, 8, 11",
                "6 +1 -1 wrong 0.0909 0.1485 0.1667",
            ],
        ),
        (
            ("--fractions",),
            [
                "x1 >= 3 8/11 3/11 1-5, 7, 9, 10 6, 8, 11",
                "1 +1 +1 right 1/11 0.0557 1/16",
                "5 x2 < 2 → 1 283/1105 0.5331 0.8730 0.5959 0",
            ],
        ),
    ],
)
def test_the_working(gdcli, flags, lines):
    shown = [
        " ".join(line.split()) for line in gdcli(*ARTICLE, "--explain", *flags).stdout.splitlines()
    ]
    assert set(lines) <= set(shown)


def test_the_working_shows_the_rate_in_alpha(gdcli):
    formula = "α = 0.5 × 1/2 × ln((1 - ε) / ε) = 0.5 × 1/2 × ln((1 - 0.2727) / 0.2727) = 0.2452"
    assert formula in gdcli(*ARTICLE, "--explain", "--lr", 0.5).stdout


def test_fractions_give_way_to_decimals_when_they_grow(gdcli):
    result = gdcli(*ARTICLE, "--rounds", 60, "--fractions", "--format", "text")
    lines = result.stdout.splitlines()
    assert ("error 3/11" in lines[0], "/" in lines[-1]) == (True, False)
    assert "Decimals follow" in result.stderr


def test_li_hangs_example(gdcli, write):
    """Statistical Learning Methods, example 8.1."""
    path = write("x,y\n0,1\n1,1\n2,1\n3,-1\n4,-1\n5,-1\n6,1\n7,1\n8,1\n9,-1\n")
    document = gdcli.json("boost", path, "--rounds", 3, "--show-weights")
    assert column(document, "threshold") == [2.5, 8.5, 5.5]
    assert column(document, "weights")[0] == pytest.approx([*[1 / 14] * 6, *[1 / 6] * 3, 1 / 14])


@pytest.mark.parametrize(
    ("text", "flags", "rules", "stop"),
    [
        ("x,y\n1,a\n2,a\n3,b\n", ("--rounds", 9), ["x >= 2.5 → b"], "perfect"),
        ("x,y\n1,a\n2,b\n3,a\n", (), ["x >= 1.5 → b", "x < 2.5 → b", "always → a"], "fitted"),
        ("x,y\n0.1,a\n0.2,b\n", (), ["x >= 0.15 → b"], "perfect"),
        ("x,y\n1,a\n1.0000000000000002,b\n", (), ["x >= 1.0000000000000002 → b"], "perfect"),
        ("x,y\n1.6e308,a\n1.7e308,b\n", (), ["x >= 1.65e+308 → b"], "perfect"),
        ("x,y\n0.2,a\n0.3,b\n", ("--thresholds", "0:0.1:1"), ["x >= 0.3 → b"], "perfect"),
        ("x,y\n-3,a\n-2,b\n", ("--thresholds", "-5:5"), ["x >= -2 → b"], "perfect"),
        ("x,y\n0,a\n0.2,a\n0.3,b\n1,b\n", ("--grid", 11), ["x >= 0.3 → b"], "perfect"),
        ("x,y\nred,a\nblue,b\n", (), ["x = blue → b"], "perfect"),
        ("x,y\n1,a\n2,a\n,b\n", (), ["x is missing → b"], "perfect"),
        ("x,y\n1,a\n2,b\n,b\n", (), ["x >= 1.5 or missing → b"], "perfect"),
        ("x,y\n1,10\n2,9\n", (), ["x < 1.5 → 10"], "perfect"),
        ("x,y\n1,(1)\n2,1\n", (), ["x >= 1.5 → 1"], "perfect"),
        ("x,y\n1,a\n2,b\n", ("--positive", "A"), ["x < 1.5 → a"], "perfect"),
    ],
)
def test_rules_and_stops(gdcli, write, text, flags, rules, stop):
    document = gdcli.json("boost", write(text), *flags)
    assert (column(document, "rule"), document["result"]["stop"]) == (rules, stop)


def test_chance_in_round_one_is_no_answer_and_no_model(gdcli, write, tmp_path):
    path = write("u,v,y\n0,0,a\n0,1,b\n1,0,b\n1,1,a\n")
    document = gdcli.json("boost", path, "--save", "model.json", exits=(3,))
    assert (document["rounds"], document["result"]["stop"]) == ([], "chance")
    assert not (tmp_path / "model.json").exists()


def test_a_grid_that_splits_nothing_gives_the_ranges(gdcli, write):
    message = gdcli.refusal("boost", write("x,y\n100,a\n400,b\n"), "--thresholds", "1:9", code=2)
    assert "x runs from 100 to 400" in message


def test_a_tiny_error_is_not_rounded_to_zero(gdcli):
    """Round 1 gets 3 of 11 rows wrong. Round 2 gets 7 of the other 8 wrong."""
    rounds = gdcli.json("boost", "samples/data.csv", "--lr", 50, "--rounds", 2)["rounds"]
    assert rounds[1]["error"] == pytest.approx(7 / (3 * (8 / 3) ** 50), rel=1e-9, abs=0)
