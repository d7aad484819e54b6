"""`--fractions`."""

from fractions import Fraction

import pytest

from gdcli import descend


def table_rows(run):
    lines = str(run).split("\nEpoch  ")[1].split("\n\n")[0].splitlines()[1:]
    return [line.split()[1:] for line in lines]


def test_fractions_last_while_they_can_be_read():
    run, x = descend("x^2+x-6", x0="1/3", lr="0.3/t", fractions=True, epochs=12), Fraction(1, 3)
    rows = table_rows(run)
    for t, row in enumerate(rows[:4], 1):
        rate, slope = Fraction(3, 10 * t), 2 * x + 1
        figures = [x, x * x + x - 6, slope, x - rate * slope, rate * slope, rate]
        assert row == list(map(str, figures))
        x = figures[3]
    assert rows[-1][0] == f"{run.epochs[-1].point['x']:.4f}"


@pytest.mark.parametrize(
    ("options", "second_point"),
    [
        ({"lr": "exact"}, ["5/3", "1/3"]),
        ({"lr": "backtrack"}, ["2", "0"]),
        ({"lr": "1/7", "optimizer": "nesterov", "beta": 0.5}, ["13/7", "1/7"]),
        ({"lr": "1/3", "optimizer": "coordinate"}, ["7/3", "5/9"]),
    ],
)
def test_a_worksheets_step_in_fractions(options, second_point):
    for sign, maximize in (("", False), ("-", True)):
        function = f"{sign}(x^2+3y^2-2xy-4x)"
        run = descend(function, x0=1, fractions=True, epochs=2, maximize=maximize, **options)
        assert table_rows(run)[1][:2] == second_point


@pytest.mark.parametrize(
    ("expression", "options"),
    [
        ("x^3-6x", {"lr": "exact"}),  # the step ends at √2
        ("x^2", {"x0": "pi", "lr": 0.1}),
        ("x^2+exp(x)", {"lr": 0.1}),
        ("x^2", {"optimizer": "adam"}),
        ("x^4-8x", {"x0": 0.1, "optimizer": "newton"}),  # damped
    ],
)
def test_no_fraction_is_made_up(expression, options):
    run = descend(expression, fractions=True, epochs=2, **options)
    assert "/" not in "".join(table_rows(run)[0])
    assert "No epoch can be shown in fractions" in str(run)


@pytest.mark.parametrize(
    ("expression", "options", "following"),
    [
        pytest.param("abs(x-2)+abs(x)/4", {"lr": "1/3"}, "5/4", id="corners"),
        pytest.param("x^4+x", {"optimizer": "newton", "lr": 1}, "7/12", id="Newton"),
        pytest.param("x^2", {"x0": 1e9, "lr": "1/3"}, "333333333.3333", id="too long to read"),
    ],
)
def test_fractions_of_other_steps(expression, options, following):
    assert table_rows(descend(expression, fractions=True, epochs=1, **options))[0][3] == following
