"""`--lr exact` finds the first minimum along its line."""

import numpy as np
import pytest

from gdcli import descend


@pytest.mark.parametrize(
    ("expression", "start", "first"),
    [
        pytest.param("x^4-2x^2+x/100", 3, 0.998748, id="the nearer and shallower valley"),
        pytest.param("x^4-2x^2", 1e5, 1, id="two valleys seen from afar"),
        pytest.param("x^2/100+sin(20x)", 3, 3.0629, id="ripples"),
        pytest.param("x+1/x", 50, 1, id="before a pole"),
        pytest.param("x-ln(x)", 30, 1, id="before the edge of the domain"),
        pytest.param("(x-2)^4", 7, 2, id="a flat bottom"),
        pytest.param("abs(x-2)+x/2", 7, 2, id="a corner"),
        pytest.param("sqrt(abs(x-2))", 7, 2, id="a cusp"),
        pytest.param("max(0,x-2)", 7, 2, id="the edge of a level floor"),
        pytest.param("3x^4+4x^3", 2, -1, id="past an inflection"),
        pytest.param("cosh(x-2)", 500, 2, id="a gradient whose square overflows"),
        pytest.param("1e-30(x-2e9)^2", 1, 2e9, id="far away"),
        pytest.param("1e20+(x-2)^2", 7, 2, id="a fall lost in rounding"),
    ],
)
@pytest.mark.filterwarnings("ignore:The gradient is zero")
def test_an_exact_search_stops_at_the_first_minimum(expression, start, first):
    run = descend(expression, x0=start, lr="exact", epochs=1)
    assert run.epochs[0].next["x"] == pytest.approx(first, rel=1e-5)


def test_an_exact_search_passes_no_valley_of_a_random_polynomial():
    random = np.random.default_rng(0)
    for _ in range(25):
        flat_points, start = np.sort(random.uniform(-3, 3, 5)), random.uniform(3, 30)
        curve = np.polynomial.Polynomial.fromroots(flat_points).integ()
        expression = "+".join(f"({c!r})*x^{n}" for n, c in enumerate(curve.coef.tolist()))
        run = descend(expression, x0=start, lr="exact", epochs=1)
        assert run.epochs[0].next["x"] == pytest.approx(flat_points[-1])
