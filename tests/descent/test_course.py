"""What exercise sheets ask for beyond a rate and a start."""

import math
import re
import shlex

import pytest

from gdcli import descend


def test_gtol_counts_the_steps_taken():
    run = descend("x^2", x0=1, lr=0.25, gtol=0.1)  # the slopes are 2, 1, 1/2, 1/4, 1/8 and 1/16
    assert (len(run.epochs), run.point, run.has_answer) == (5, {"x": 1 / 32}, True)
    assert descend("(x-2)^2", bounds="0:1", x0=0, lr=0.15, gtol=1e-9).point == {"x": 1}


def test_a_short_gradient_on_a_tail_is_no_answer():
    assert not descend("exp(-x)", gtol=0.01).has_answer


def test_backtracking_begins_at_the_first_rate():
    run = descend("x^2", lr="backtrack", first_rate=3, epochs=2)
    assert [epoch.rate for epoch in run.epochs] == [0.75, 0.75]


@pytest.mark.parametrize("maximize", [False, True])
def test_no_epochs_give_the_derivatives_at_the_start(maximize):
    run = descend("x^3+x*y", x0=[2, 5], epochs=0, maximize=maximize)
    result = run.to_dict()["result"]
    assert (run.has_answer, len(run.epochs), run.value) == (True, 0, 18)
    assert (result["gradient"], result["hessian"]) == ({"x": 17, "y": 2}, [[12, 1], [1, 0]])
    assert "  f = 18\n  ∂f/∂x = 17\n  ∂f/∂y = 2\n  H = [ 12  1 ]" in str(run)


@pytest.mark.parametrize(
    ("expression", "point"),
    [
        ("x^3-6x^2+9x+1", {"x": 3}),
        ("maximize 7ln(p)+3ln(1-p)", {"p": 0.7}),
        ("ln(x-5)+1/(x-5)", {"x": 6}),
        ("1/(x-1)^2+(x-1)^2+y^2", {"x": 0, "y": 0}),
    ],
)
def test_a_default_start_of_no_use_is_replaced(expression, point):
    run = descend(expression)
    assert run.point == pytest.approx(point, abs=0.01)
    assert "(no run can start at " in str(run)


@pytest.mark.filterwarnings("ignore:The gradient is zero")
def test_a_typed_start_and_one_on_the_minimum_are_kept():
    assert descend("x^3-6x^2+9x+1", x0=1).verdict == "maximum"
    assert descend("(x-1)^2").epochs[0].point == {"x": 1}
    assert descend("x^2-ln(y-1)+y", x0={"x": 7}).epochs[0].point == {"x": 7, "y": 2}


@pytest.mark.parametrize(
    "line",
    [
        "x^2+10y^2 --x0 10,1 --optimizer nesterov --lr 0.05 --epochs 3 --explain",
        "2x^2+y^2-2xy-8x+2y+10 --x0 -2,-2 --optimizer cg --fractions",
        "2x^2+y^2-2xy-8x+2y+10 --x0 -2,-2 --optimizer bfgs --explain",
        "x^2+2y^2+x*y --x0 0.3,0.7 --optimizer newton --lr 1 --explain",
        "'(x-1.5)^2+(y-5)^2 s.t. y-x<=2, 2x+3y<=11' --explain",
        "'x s.t. x^2+y^2<=1' --explain",
    ],
)
def test_what_is_0_on_paper_is_printed_as_0(gdcli, line):
    assert not re.findall(r"\S+e-(?:1[4-9]|[2-9]\d)", gdcli("descend", *shlex.split(line)).stdout)


def test_a_number_that_is_truly_tiny_keeps_its_digits():
    assert f"{2.0**-59:.4e}" in str(descend("x^2", lr=0.25, tol=0, epochs=60))
    assert f"{math.exp(-50):.4e}" in str(descend("exp(-x)+x^2/10^99", x0=0, lr=50, epochs=2))


@pytest.mark.parametrize("optimizer", ["gd", "newton", "bfgs"])
def test_a_table_of_two_variables_fits_80_columns(optimizer):
    report = str(descend("(1-x)^2+100(y-x^2)^2", x0=[-1.2, 1], optimizer=optimizer))
    table = report[report.index("Epoch") :].partition("\n\n")[0].splitlines()
    assert max(map(len, table)) <= 80
    assert len(table) > 20


def test_a_comparison_shows_its_settings():
    report = str(descend("x^2", x0=[[2], [3]], lr=[0.1, 0.2], tol=0.01))
    for line in ("x = 2", "x = 3", "gd, rate 0.1, tolerance 0.01", "gd, rate 0.2, tolerance 0.01"):
        assert f"  {line}\n" in report
