"""`--explain`: every sum that it prints is right, and each method shows its own working."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from gdcli import descend
from gdcli.descent.methods import Method
from tests.support import shell

TABLE = "x,y\n1,2\n2,5\n"
BOWL = "2x^2+y^2-2xy-8x+2y+10"


def worked_out(formula):
    for paper, python in (("×", "*"), ("²", "**2"), ("^", "**"), ("√", "sqrt")):
        formula = formula.replace(paper, python)
    formula = re.sub(r"(?<!sqrt)\(([^()]*,[^()]*)\)", r"array([\1])", formula)
    return eval(formula, {"sqrt": np.sqrt, "array": np.array})


@pytest.mark.parametrize("optimizer", Method)
@pytest.mark.parametrize("function", ["x^4+x", "x^4+x*y+(y+1)^2"])
@pytest.mark.parametrize("climb", [False, True])
def test_every_line_adds_up(optimizer, function, climb):
    options = {"optimizer": optimizer, "maximize": climb, "lr": "0.1/t" if climb else "auto"}
    run = descend(f"{'-' * climb}({function})", epochs=3, explain=True, precision=12, **options)
    sums = re.findall(r"^  \S+ = ([^=a-zα∂\n]*[×/+][^=\n]*) = (.+)$", str(run), re.MULTILINE)
    assert len(sums) >= len(run.epochs) * len(run.point)
    for formula, result in sums:
        assert worked_out(formula) == pytest.approx(worked_out(result), rel=1e-6, abs=1e-8)


def lines(expression, **options):
    report = str(descend(expression, explain=True, **{"epochs": 1} | options))
    return [" ".join(line.split()) for line in report.splitlines()]


@pytest.mark.parametrize(
    ("expression", "options", "expected"),
    [
        pytest.param(
            "x^2+4y^2-4xy+5x",
            {"x0": [3, 1], "lr": "exact", "fractions": True},
            [
                "∂f/∂x = 2x - 4y + 5",
                "g_x = ∂f/∂x = 7",
                "g_y = ∂f/∂y = -4",
                "φ(α) = 225α² - 65α + 16",
                "φ'(α) = 450α - 65 = 0",
                "α = 13/90 ≈ 0.144444",
                "x1 = 3 - (13/90) × 7 = 179/90",
                "f(179/90, 71/45) = 407/36",
                "Epoch x y f ∂f/∂x ∂f/∂y |∇f| error rate",
                "1 3 1 16 7 -4 8.0623 1.1645 13/90",
                "End x = 179/90, y = 71/45, f = 407/36",
            ],
            id="an exact step in fractions",
        ),
        pytest.param(
            "-x^4",
            {"lr": "exact", "maximize": True},
            [
                "φ(α) = f(x + α g)",
                "g = f'(1) = -4",
                "φ(α) = -256α^4 + 256α^3 - 96α² + 16α - 1",
                "x1 = 1 + 0.25 × (-4) = 0",
            ],
            id="an exact step up a quartic",
        ),
        pytest.param(
            "exp(x)-2x",
            {"x0": 0, "lr": "exact"},
            ["φ'(α) = exp(α) - 2 = 0", "α = 0.693147"],
            id="an exact step on a curve",
        ),
        pytest.param(
            "2x-exp(x)",
            {"x0": 0, "lr": "exact", "maximize": True},
            ["φ(α) = 2α - exp(α)"],
            id="an exact step up a curve",
        ),
        pytest.param(
            "2x-exp(x)",
            {"x0": 0, "optimizer": "cg", "maximize": True},
            ["φ(α) = -f(x + α d)", "g = -f'(0) = -1", "φ(α) = -(2α - exp(α))"],
            id="other methods climb by descending -f",
        ),
        pytest.param(
            "-3x^2",
            {"lr": "backtrack", "armijo": 0.25, "maximize": True},
            ["φ(α) ≥ φ(0) + c α φ'(0)", "φ(0) = -3, φ'(0) = 36", "0.5 -12.0000 1.5000 no"],
            id="backtracking upwards",
        ),
        pytest.param(
            "3x^2",
            {"lr": "backtrack", "armijo": 0.25},
            [
                "φ(0) = 3, φ'(0) = -36",
                "1 75.0000 -6.0000 no",
                "0.5 12.0000 -1.5000 no",
                "0.25 0.7500 0.7500 yes",
                "x1 = 1 - 0.25 × 6 = -0.5",
            ],
            id="backtracking to a tie",
        ),
        pytest.param(
            "2x^4+y^2-4xy+5y",
            {"x0": 0, "optimizer": "newton", "lr": 1},
            ["H = [ 0 -4 ]", "[ -4 2 ]", "(-4) × d_x + 2 × d_y = -5", "d = (1.25, 0)"],
            id="plain Newton with a Hessian that is not positive",
        ),
        pytest.param(
            "sqrt(1+x^2)",
            {"x0": 3, "optimizer": "newton"},
            ["Epoch x f(x) f'(x) next x error step"],
            id="a damped step",
        ),
        pytest.param(
            BOWL,
            {"x0": -2, "optimizer": "cg", "epochs": 2, "fractions": True},
            ["d = -g = (12, -2)", "β = (124468/7225) / 148 = 841/7225", "f(3, 2) = 0"],
            id="conjugate gradients",
        ),
        pytest.param(
            "x^2/2+y^2",
            {"optimizer": "bfgs", "lr": "1/2", "epochs": 2, "fractions": True},
            ["s = (-1/2, -1)", "y = (-1/2, -2)", "ρ = 1 / (9/4) = 4/9", "B = [ 89/81 -2/81 ]"],
            id="BFGS",
        ),
        pytest.param(
            BOWL,
            {"x0": -2, "optimizer": "coordinate"},
            ["g_x = ∂f/∂x = -12", "x1 = -2 - 0.25 × (-12) = 1", "g_y = ∂f/∂y = -4", "α = 0.5"],
            id="coordinates",
        ),
        pytest.param(
            "y = m*x",
            {"data": "table.csv", "lr": 0.1},
            [
                "Row x y fitted residual loss ∂loss/∂m",
                "1 1.0000 2.0000 1.0000 -1.0000 1.0000 -2.0000",
                "2 2.0000 5.0000 2.0000 -3.0000 9.0000 -12.0000",
                "mean 5.0000 -7.0000",
                "g = f'(1) = -7",
                "m1 = 1 - 0.1 × (-7) = 1.7",
                "f(1.7) = 1.325",
            ],
            id="a fit row by row",
        ),
        pytest.param(
            "sum((m*x - y)^2/2)",
            {"data": "table.csv", "lr": 0.1, "fractions": True},
            ["2 2 5 9/2 -6", "sum 5 -7", "m1 = 1 - (1/10) × (-7) = 17/10"],
            id="a typed loss row by row",
        ),
        pytest.param(
            "y = m*x",
            {"data": "table.csv", "lr": 0.1, "batch": 1, "shuffle": False},
            ["next m = 1 - 0.1 × (-2) = 1.2", "2 2 -10.4000 2.2400", "m1 = 2.24"],
            id="one row at a time",
        ),
    ],
)
def test_shows_its_working(write, expression, options, expected):
    write(TABLE)
    shown = lines(expression, **options)
    assert [line for line in shown if line in expected] == expected


def test_a_fits_derivative_has_the_right_sign(write):
    (line,) = (line for line in lines("y = m*x", data=write(TABLE)) if line.startswith("f'(m)"))
    formula = re.sub(r"(\d)(?=[(a-z])", r"\1*", line.partition(" = ")[2])
    assert eval(formula, {"mean": np.mean, "m": 1, "x": np.r_[1, 2], "y": np.r_[2, 5]}) == -7


def test_only_damped_steps_are_marked():
    damped = descend("(1-x)^2+100(y-x^2)^2", x0=[-1.2, 1], optimizer="newton", epochs=8)
    rows = str(damped).split("\nEpoch  ")[1].splitlines()[1:9]
    for row, epoch in zip(rows, damped.epochs, strict=True):
        full = descend("(1-x)^2+100(y-x^2)^2", x0=epoch.point, optimizer="newton", lr=1, epochs=1)
        assert row.endswith("damped") == (full.epochs[0].next != pytest.approx(epoch.next))
    assert "damped" in rows[1]


def test_the_heading_names_each_partial_derivative():
    assert "Derivative  ∂f/∂x = 2*x\nDerivative  ∂f/∂y = 6*y\n" in str(descend("x^2+3y^2"))


def test_the_gradient_gives_up_its_columns_when_they_do_not_fit():
    assert "Epoch a b c d f |∇f| error" in lines("a^2+b^2+c^2+d^2", lr=0.1)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_method_compiles_as_latex(gdcli, write):
    runs = [
        (BOWL, "--optimizer=gd,newton,cg,bfgs,coordinate", "--lr=exact,backtrack,1/t^2"),
        ("exp(x_1)-2x_1", "--lr=exact"),
        ("y=m*x+b", "--data", write(TABLE), "--batch=1", "--lr=0.1", "--standardize"),
    ]
    flags = ("--fractions", "--explain", "--epochs=2", "--format=latex")
    texts = [gdcli("descend", *run, *flags, exits=(0, 3)).stdout for run in runs]
    bodies = (re.split(r"\\(?:begin|end)\{document\}", text)[1] for text in texts[1:])
    document = texts[0].replace(r"\end{document}", "".join([*bodies, r"\end{document}"]))
    Path("report.tex").write_text(document, "utf-8")
    done = shell("pdflatex -interaction=nonstopmode -halt-on-error report.tex", errors="replace")
    assert done.returncode == 0, done.stdout[-800:]
    assert "Overfull" not in done.stdout


def test_a_small_divisor_keeps_the_digits_that_its_quotient_needs(gdcli):
    words = "x^2-2x", "--x0", 3, "--optimizer", "adam", "--lr", 0.1, "--epochs", 2, "--explain"
    assert "v_hat = 0.03042 / (1 - 0.999^2) = 15.2196" in gdcli("descend", *words).stdout
