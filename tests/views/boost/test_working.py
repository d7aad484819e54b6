"""--explain, from the wrong rows of each split to the final classifier."""

import pytest

# Li Hang, Statistical Learning Methods, example 8.1
EXAMPLE = "x,y\n0,1\n1,1\n2,1\n3,-1\n4,-1\n5,-1\n6,1\n7,1\n8,1\n9,-1\n"
MOODS = "Emo,y\nY,pos\nY,pos\nN,neg\nN,neg\nN,pos\nY,pos\n"
THREE = "x,y\n1,a\n2,a\n3,b\n4,c\n"


@pytest.fixture
def explain(gdcli, write):
    def explain(text, *flags):
        report = gdcli("boost", write(text), "--explain", *flags).stdout
        return [" ".join(line.split()) for line in report.splitlines()]

    return explain


def in_order(expected, shown):
    remaining = iter(shown)
    return [line for line in expected if line in remaining]


def test_z_and_the_bound(gdcli, write):
    rounds = gdcli.json("boost", write(EXAMPLE))["rounds"]
    z = [2 * (error * (1 - error)) ** 0.5 for error in (3 / 10, 3 / 14, 2 / 11)]
    assert [step["z"] for step in rounds] == pytest.approx(z)
    assert [step["bound"] for step in rounds] == pytest.approx([z[0], z[0] * z[1], 0.58019253])


def test_the_whole_example(explain):
    expected = [
        "x >= 2.5 0.7000 0.3000 1-6, 10 7-9",
        "The best split is x >= 2.5. Here are both its polarities, row by row.",
        "1 0 +1 0.1000 -1 wrong +1 right",
        "7 6 +1 0.1000 +1 right -1 wrong",
        "polarity +1, ε = 0.7",
        "polarity -1, ε = 0.3",
        "Round 2",
        "7 6 +1 0.1667 -1 wrong +1 right",
        "3 x >= 5.5 → 1 0.1818 0.7520 0.7714 0.5802 0.0000",
        "H(x) = sign(0.4236·h1 + 0.6496·h2 + 0.752·h3)",
        "1 +1 +1 +1 -1 0.3213 +1 right",
        "4 -1 -1 +1 -1 -0.5260 -1 right",
        "7 +1 -1 +1 +1 0.9780 +1 right",
        "10 -1 -1 -1 +1 -0.3213 -1 right",
    ]
    assert in_order(expected, explain(EXAMPLE)) == expected


def test_the_final_classifier_shows_its_mistakes(explain):
    assert "4 -1 -1 +1 0.2260 +1 wrong" in explain(EXAMPLE, "--rounds", 2)


def test_a_long_sum_is_wrapped_and_a_very_long_one_is_cut(explain):
    (second,) = (line for line in explain(EXAMPLE, "--rounds", 7) if line.startswith("+ "))
    assert (second.count("·"), second[-4:]) == (2, "·h7)")
    (whole,) = (line for line in explain(EXAMPLE, "--rounds", 51) if line.startswith("H(x)"))
    assert "0.752·h3 + ... + " in whole
    assert whole.endswith("·h51)")


def test_a_two_valued_column_is_listed_once_and_by_equality(explain):
    shown = explain(MOODS, "--rounds", 1)
    assert [line for line in shown if line.startswith("Emo =")] == [
        "Emo = Y 0.1667 0.8333 5 1-4, 6"
    ]
    assert "The least error belongs to the stump h: Emo = Y → pos" in shown
    assert not any("!=" in line for line in shown)


def test_missing_cells_of_a_two_valued_column_keep_their_side(explain):
    shown = explain(MOODS + ",pos\n", "--rounds", 1)
    assert "Emo = Y or missing 0.1429 0.8571 5 1-4, 6, 7" in shown
    assert "7 missing +1 0.1429 +1 right -1 wrong" in shown


def test_three_values_still_read_as_not_equal(gdcli, write):
    path = write("colour,label\na,no\nb,yes\nc,yes\na,no\n")
    assert gdcli.json("boost", path)["rounds"][0]["rule"] == "colour != a → yes"


def test_many_classes_have_a_score_each(explain):
    expected = [
        "x < 2.5 → a 0.1250 0.8750 3, 4",
        "score = 0.973·h1",
        "3 a -1 -1 -0.9730 -1 right",
        "3 b +1 +1 0.9730 +1 right",
        "4 b -1 +1 0.9730 +1 wrong",
        "4 c +1 +1 0.9730 -1 wrong",
    ]
    assert in_order(expected, explain(THREE, "--rounds", 1)) == expected


def test_a_vote_against_every_class_is_put_in_words(gdcli):
    words = ("boost", "samples/penguins.csv", "--target", "species", "--rounds", 6)
    (step,) = (step for step in gdcli.json(*words)["rounds"] if step["feature"] is None)
    assert (step["rule"], step["votes"]) == ("no split: every class loses a vote", [-1, -1, -1])


def test_a_tree_shows_the_sums_of_each_node(explain):
    expected = [
        "1 all rows 10 1.0000 0.2000 0.0400",
        "2 node 1, x < 2.5 3 0.3000 0.3000 0.3000 leaf",
        "3 node 1, x >= 2.5 7 0.7000 -0.1000 0.0143",
        "5 node 3, x >= 5.5 4 0.4000 0.2000 0.1000 leaf",
        "x >= 5.5 → 1 (4 rows)",
        "ε = 0.1",
        "1 3 leaves, first split x >= 2.5 0.1000 1.0986 0.6000 0.6000 0.1000",
    ]
    assert in_order(expected, explain(EXAMPLE, "--depth", 2, "--rounds", 1)) == expected


def test_a_trees_record_has_its_first_question_and_its_size(gdcli, write):
    step = gdcli.json("boost", write(EXAMPLE), "--depth", 2)["rounds"][0]
    assert (step["feature"], step["threshold"], step["depth"], step["leaves"]) == ("x", 2.5, 2, 3)
