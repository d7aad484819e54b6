import pytest

from gdcli.expression.algebra import analyse
from gdcli.expression.parser import parse
from gdcli.expression.polynomial import Omission
from gdcli.expression.printer import to_text
from gdcli.expression.tree import names_in


def analysed(text):
    tree = parse(text)
    return analyse(tree, names_in(tree))


def forms(numbers):
    return [number.form and to_text(number.form) for number in numbers]


def test_the_articles_polynomial():
    analysis = analysed("x^2+x-6")
    (lowest,) = analysis.stationary
    assert to_text(analysis.factors) == "(x + 3)*(x - 2)"
    assert forms(analysis.roots) == ["-3", "2"]
    assert forms([*lowest.point, lowest.value]) == ["-1/2", "-25/4"]


@pytest.mark.parametrize(
    ("text", "points"),
    [
        ("x^4-3x^3+2", [(0, "saddle", False), (2.25, "minimum", True)]),
        ("x^3-3x", [(-1, "maximum", False), (1, "minimum", False)]),
        ("2x^2-x^4", [(-1, "maximum", True), (0, "minimum", False), (1, "maximum", True)]),
        ("(x-1)^4", [(1, "minimum", True)]),
        ("3x", []),
        ("-(x^2)/4+x", [(2, "maximum", True)]),
        ("x^2+x*y+y^2-3x", [(2, "minimum", True)]),
        ("x^2-y^2", [(0, "saddle", False)]),
        ("x*y", [(0, "saddle", False)]),
        ("2x-x^2-y^2-z^2", [(1, "maximum", True)]),
        ("x^2+sqrt(2)x*y+y^2-x", [(1, "minimum", True)]),
        (
            "(x^2-1)^2+1e-20x+5",
            [(-1, "minimum", True), (2.5e-21, "maximum", False), (1, "minimum", False)],
        ),
    ],
)
def test_stationary_points(text, points):
    assert [(p.point[0].value, p.kind, p.is_global) for p in analysed(text).stationary] == points


@pytest.mark.parametrize(
    ("text", "roots"),
    [
        ("x^2-2", ["-sqrt(2)", "sqrt(2)"]),
        ("pi*x^2-x", ["0", "1/pi"]),
        ("x^2-2sqrt(3)x+3", ["sqrt(3)"]),
        ("x^2-2pi*x+pi^2", ["pi"]),
        ("(x-1)^2+1e-30", []),
        ("x^3-pi*x+1", [None] * 3),
    ],
)
def test_roots_are_exact(text, roots):
    assert forms(analysed(text).roots) == roots


def test_a_valley_has_no_single_flat_point():
    assert analysed("x^2+(y-z)^2").stationary is Omission.NOT_APART


@pytest.mark.parametrize(
    ("text", "points"),
    [
        ("x^4+y^4-4xy+1", [(-1, -1, "minimum"), (0, 0, "saddle"), (1, 1, "minimum")]),
        ("xy(12-x-y)", [(0, 0, "saddle"), (0, 12, "saddle"), (4, 4, "maximum"), (12, 0, "saddle")]),
        ("x^4+y^4", [(0, 0, "inconclusive")]),
        ("x^3-3x+y^2+z^2", [(-1, 0, 0, "saddle"), (1, 0, 0, "minimum")]),
        ("x^3+y", []),
    ],
)
def test_critical_points_in_several_variables(text, points):
    found = analysed(text).stationary
    assert [(*(x.value for x in each.point), each.kind) for each in found] == points


def test_critical_points_without_a_closed_form():
    found = analysed("(x^2+y-11)^2+(x+y^2-7)^2").stationary  # Himmelblau's
    assert [each.value.value for each in found if each.kind == "minimum"] == [0] * 4
    (top,) = (each for each in found if each.kind == "maximum")
    assert [x.value for x in top.point] == pytest.approx([-0.270845, -0.923039], abs=1e-6)
    assert len(found) == 9


def test_the_candidates_on_a_rectangle():
    analysis = analyse(parse("x^2-2xy+2y"), ["x", "y"], [(0, 3), (0, 2)])
    found = [*analysis.stationary, *analysis.boundary]
    values = {tuple(x.value for x in each.point): each.value.value for each in found}
    assert values == {(1, 1): 1, (0, 0): 0, (0, 2): 4, (3, 0): 9, (3, 2): 1, (2, 2): 0}
    assert [x.value for x in found[0].minors] == [2, -4]


def test_roots_that_floats_cannot_tell_apart():
    roots = analysed("x^12-2(1000x-1)^2").roots
    assert [root.value for root in roots] == pytest.approx([-4.267, 0.001, 0.001, 4.2666], 1e-4)


def test_the_height_at_a_root_without_a_closed_form():
    lowest = analysed("(x^3-x-1)^2+7").stationary[-1]
    assert (lowest.point[0].value, lowest.value.fraction) == (pytest.approx(1.32471795724), 7)


@pytest.mark.parametrize("text", ["(sin(1)^2+cos(1)^2-1)x^2+x", "(x-sin(1)^2)(x-1+cos(1)^2)"])
def test_a_zero_in_disguise_gives_no_roots(text):
    assert analysed(text).roots is Omission.NOT_EXACT


def test_factors_that_floats_would_round_are_left_out():
    assert analysed("(x-1-1e-20)^2").factors is Omission.NOT_EXACT


@pytest.mark.parametrize(
    ("text", "line"), [("x^2-2sqrt(3)x+3", "x = sqrt(3) ≈ 1.7321\n"), ("x-1-1e-20", "x ≈ 1\n")]
)
def test_only_what_is_equal_gets_an_equals_sign(gdcli, text, line):
    assert line in gdcli("descend", text, "--explain", "--epochs", 1, exits=(0, 3)).stdout


@pytest.mark.parametrize(
    "text",
    [
        "(x-pi)^2(x-sqrt(2))^2(x-e)^2",
        "(x-sqrt(2))(x-sqrt(3))(x-sqrt(5))(x-sqrt(7))",
        "(x+sqrt(2)y+sqrt(3)z)(x-sqrt(5)y+1)(z+y+x)",
        "x^2+((pi-3)^200+1)^200",
        "x^2-2^(1/50)",
    ],
)
def test_what_sympy_would_not_finish_is_never_started(text):
    assert analysed(text) is Omission.TOO_SLOW


def test_the_report_says_what_it_left_out(gdcli):
    report = gdcli("descend", "x^40-y^40", "--explain", "--epochs", 1, exits=(0, 3)).stdout
    assert "The factors are left out: they would take too long" in report
    assert "∂f/∂x = 40x^39" in report


@pytest.mark.parametrize(
    ("constant", "root"),
    [
        ("floor(pi)", "3"),
        ("ceil(-5/2)+relu(-1)", "-2"),
        ("max(pi, 3)*sign(-e)", "-pi"),
        ("abs(1-sqrt(2))", "-1 + sqrt(2)"),
        ("erf(1)", "erf(1)"),
        ("log2(8)+cbrt(-8)", "1"),
        ("ln(2)", "ln(2)"),
    ],
)
def test_a_constant_may_call_any_function(constant, root):
    assert forms(analysed(f"x-({constant})").roots) == [root]


@pytest.mark.parametrize("text", ["sin(x)", "1/x", "x^0.5", "2^x", "x-x", "x^2/tan(pi/2)"])
def test_other_functions_are_left_alone(text):
    assert analysed(text) is None


@pytest.mark.parametrize("text", ["x^1000000", "((x+1)^30)^30", "(x+y+z+w)^40", "x+0.5^1e15"])
def test_huge_polynomials_are_declined(text):
    assert analysed(text) is Omission.TOO_LARGE
