"""Published test functions for global optimisation, with bounds and least values.

They go by their names in SciPy's benchmarks (go_benchmark_functions), which take them from Jamil
and Yang, "A Literature Survey of Benchmark Functions for Global Optimization Problems" (2013), and
from Andrea Gavana's collection. Some bounds differ from theirs.
"""

from typing import NamedTuple


class Landscape(NamedTuple):
    formula: str
    bounds: list[tuple[float, float]]
    least: float


def over(count, term, joint=" + "):
    """The term for i = 1 to `count`, with j = i + 1."""
    return joint.join(term.format(i=i, j=i + 1) for i in range(1, count + 1))


def wells():
    """Hartmann's, in three variables."""
    terms = [
        (1, (3, 10, 30), (0.3689, 0.117, 0.2673)),
        (1.2, (0.1, 10, 35), (0.4699, 0.4387, 0.747)),
        (3, (3, 10, 30), (0.1091, 0.8732, 0.5547)),
        (3.2, (0.1, 10, 35), (0.03815, 0.5743, 0.8828)),
    ]
    return " ".join(
        f"- {depth}*exp(-({a}*(x - {p})^2 + {b}*(y - {q})^2 + {c}*(z - {r})^2))"
        for depth, (a, b, c), (p, q, r) in terms
    )


def foxholes(count):
    """Shekel's."""
    centres = [(4, 4, 4, 4), (1, 1, 1, 1), (8, 8, 8, 8), (6, 6, 6, 6), (3, 7, 3, 7), (2, 9, 2, 9)]
    centres += [(5, 5, 3, 3), (8, 1, 8, 1), (6, 2, 6, 2), (7, 3.6, 7, 3.6)]
    widths = [0.1, 0.2, 0.2, 0.4, 0.4, 0.6, 0.3, 0.7, 0.5, 0.5]
    squares = (" + ".join(f"(x{i} - {a})^2" for i, a in enumerate(row, 1)) for row in centres)
    return " ".join(f"- 1/({s} + {c})" for s, c in zip(squares, widths[:count], strict=False))


LANDSCAPES = {
    "Problem02": Landscape("sin(x) + sin(10*x/3)", [(2.7, 7.5)], -1.899599),
    "Problem03": Landscape("-(" + over(5, "{i}*sin({j}*x + {i})") + ")", [(-10, 10)], -12.03124),
    "Problem05": Landscape("-(1.4 - 3*x)*sin(18*x)", [(0, 1.2)], -1.48907),
    "Ackley01": Landscape(
        "-20*exp(-0.2*sqrt((x^2 + y^2)/2)) - exp((cos(2*pi*x) + cos(2*pi*y))/2) + 20 + e",
        [(-35, 35)] * 2,
        0,
    ),
    "Beale": Landscape(
        "(1.5 - x + x*y)^2 + (2.25 - x + x*y^2)^2 + (2.625 - x + x*y^3)^2", [(-4.5, 4.5)] * 2, 0
    ),
    "Bird": Landscape(
        "sin(x)*exp((1 - cos(y))^2) + cos(y)*exp((1 - sin(x))^2) + (x - y)^2",
        [(-6.283185, 6.283185)] * 2,
        -106.7645367,
    ),
    "Branin01": Landscape(
        "(y - 5.1*x^2/(4*pi^2) + 5*x/pi - 6)^2 + 10*(1 - 1/(8*pi))*cos(x) + 10",
        [(-5, 10), (0, 15)],
        0.3978874,
    ),
    "Bukin06": Landscape("100*sqrt(abs(y - 0.01*x^2)) + 0.01*abs(x + 10)", [(-15, -5), (-3, 3)], 0),
    "CrossInTray": Landscape(
        "-0.0001*(abs(sin(x)*sin(y)*exp(abs(100 - sqrt(x^2 + y^2)/pi))) + 1)^0.1",
        [(-10, 10)] * 2,
        -2.0626119,
    ),
    "DropWave": Landscape(
        "-(1 + cos(12*sqrt(x^2 + y^2)))/(0.5*(x^2 + y^2) + 2)", [(-5.12, 5.12)] * 2, -1
    ),
    "Easom": Landscape("-cos(x)*cos(y)*exp(-(x - pi)^2 - (y - pi)^2)", [(-100, 100)] * 2, -1),
    "EggHolder": Landscape(
        "-(y + 47)*sin(sqrt(abs(x/2 + y + 47))) - x*sin(sqrt(abs(x - y - 47)))",
        [(-512, 512)] * 2,
        -959.640663,
    ),
    "GoldsteinPrice": Landscape(
        "(1 + (x + y + 1)^2*(19 - 14*x + 3*x^2 - 14*y + 6*x*y + 3*y^2))"
        "*(30 + (2*x - 3*y)^2*(18 - 32*x + 12*x^2 + 48*y - 36*x*y + 27*y^2))",
        [(-2, 2)] * 2,
        3,
    ),
    "HimmelBlau": Landscape("(x^2 + y - 11)^2 + (x + y^2 - 7)^2", [(-5, 5)] * 2, 0),
    "HolderTable": Landscape(
        "-abs(sin(x)*cos(y)*exp(abs(1 - sqrt(x^2 + y^2)/pi)))", [(-10, 10)] * 2, -19.2085026
    ),
    "Levy13": Landscape(
        "sin(3*pi*x)^2 + (x - 1)^2*(1 + sin(3*pi*y)^2) + (y - 1)^2*(1 + sin(2*pi*y)^2)",
        [(-10, 10)] * 2,
        0,
    ),
    "McCormick": Landscape(
        "sin(x + y) + (x - y)^2 - 1.5*x + 2.5*y + 1", [(-1.5, 4), (-3, 3)], -1.913223
    ),
    "Schaffer02": Landscape(
        "0.5 + (sin(x^2 - y^2)^2 - 0.5)/(1 + 0.001*(x^2 + y^2))^2", [(-100, 100)] * 2, 0
    ),
    "Shubert01": Landscape(
        f"({over(5, '{i}*cos({j}*x + {i})')})*({over(5, '{i}*cos({j}*y + {i})')})",
        [(-10, 10)] * 2,
        -186.7309,
    ),
    "SixHumpCamel": Landscape(
        "(4 - 2.1*x^2 + x^4/3)*x^2 + x*y + (4*y^2 - 4)*y^2", [(-5, 5)] * 2, -1.031628
    ),
    "ThreeHumpCamel": Landscape("2*x^2 - 1.05*x^4 + x^6/6 + x*y + y^2", [(-5, 5)] * 2, 0),
    "Trefethen": Landscape(
        "exp(sin(50*x)) + sin(60*exp(y)) + sin(70*sin(x)) + sin(sin(80*y))"
        " - sin(10*(x + y)) + (x^2 + y^2)/4",
        [(-10, 10)] * 2,
        -3.3068686,
    ),
    "Hartmann3": Landscape(wells(), [(0, 1)] * 3, -3.8627821),
    "Schwefel26": Landscape(
        "3*418.982887 - " + over(3, "x{i}*sin(sqrt(abs(x{i})))", " - "), [(-500, 500)] * 3, 0
    ),
    "Colville": Landscape(
        "100*(x1^2 - x2)^2 + (x1 - 1)^2 + (x3 - 1)^2 + 90*(x3^2 - x4)^2"
        " + 10.1*((x2 - 1)^2 + (x4 - 1)^2) + 19.8*(x2 - 1)*(x4 - 1)",
        [(-10, 10)] * 4,
        0,
    ),
    "Shekel05": Landscape(foxholes(5), [(0, 10)] * 4, -10.1532),
    "Shekel10": Landscape(foxholes(10), [(0, 10)] * 4, -10.53641),
    "StyblinskiTang": Landscape(
        "(" + over(4, "x{i}^4 - 16*x{i}^2 + 5*x{i}") + ")/2", [(-5, 5)] * 4, 4 * -39.1661657
    ),
    "Griewank": Landscape(
        f"({over(5, 'x{i}^2')})/4000 - {over(5, 'cos(x{i}/sqrt({i}))', '*')} + 1",
        [(-100, 100)] * 5,
        0,
    ),
    "Michalewicz": Landscape(
        "-" + over(5, "sin(x{i})*sin({i}*x{i}^2/pi)^20", " - "), [(0, 3.141593)] * 5, -4.687658
    ),
    "Rastrigin": Landscape("50 + " + over(5, "x{i}^2 - 10*cos(2*pi*x{i})"), [(-5.12, 5.12)] * 5, 0),
    "Rosenbrock": Landscape(over(4, "100*(x{j} - x{i}^2)^2 + (1 - x{i})^2"), [(-30, 30)] * 5, 0),
}
