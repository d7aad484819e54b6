import numpy as np
import pytest

POINTS = ("--data", "samples/points.csv")
# NIST's Statistical Reference Datasets: BoxBOD, with its certified values.
BOXBOD = "y,x\n109,1\n149,2\n149,3\n191,5\n213,7\n224,10\n"


@pytest.fixture
def table(write):
    def table(**columns):
        rows = (",".join(map(repr, row)) for row in np.column_stack([*columns.values()]).tolist())
        return "--data", write("\n".join([",".join(columns), *rows]))

    return table


def assert_agrees(result, rows, values, errors):
    """The margin is what comparing losses can resolve, whatever the NumPy or the processor.

    A parameter that is z standard errors off raises the loss by z²/rows of itself, and rounding
    hides up to about 1e-13 of the loss. Ten times that z is allowed.
    """
    z = 10 * (1e-13 * rows) ** 0.5
    for name, value in values.items():
        assert result["point"][name] == pytest.approx(value, rel=0, abs=z * errors[name])
    assert result["standard_errors"] == pytest.approx(errors, rel=z, abs=0)


def test_agrees_with_nists_certified_values(gdcli, write):
    flags = ("--data", write(BOXBOD), "--x0", "100,0.75", "--tol", 1e-12)
    result = gdcli.json("descend", "y = b1*(1-exp(-b2*x))", *flags)["result"]
    values = {"b1": 213.80940889, "b2": 0.54723748542}
    assert_agrees(result, 6, values, {"b1": 12.354515176, "b2": 0.10455993237})


@pytest.mark.parametrize("rows", [30, 40_000])
def test_a_line_agrees_with_the_closed_form(gdcli, table, rows):
    random = np.random.default_rng(0)
    x = random.uniform(1000, 2000, rows)
    y = 3e-7 * x + 2e-5 * random.standard_normal(rows)
    (m, b), covariance = np.polyfit(x, y, 1, cov=True)
    result = gdcli.json("descend", "y = mx + b", *table(x=x, y=y))["result"]
    errors = dict(zip("mb", covariance.diagonal() ** 0.5, strict=True))
    assert_agrees(result, rows, {"m": m, "b": b}, errors)
    assert result["rmse"] == pytest.approx(np.std(y - m * x - b), abs=0, rel=1e-7)
    assert result["r_squared"] == pytest.approx(np.corrcoef(x, y)[0, 1] ** 2)


def test_logistic_regression_on_unscaled_columns(gdcli, table):
    random = np.random.default_rng(0)
    x = random.uniform(100, 300, 400)
    y = (x + 40 * random.logistic(size=400) > 200).astype(float)
    loss = "J(w, b) = -mean(y*ln(sigmoid(w*x+b)) + (1-y)*ln(1-sigmoid(w*x+b)))"
    point = gdcli.json("descend", loss, *table(x=x, y=y))["result"]["point"]
    misses = y - 1 / (1 + np.exp(-point["w"] * x - point["b"]))
    # Each slope is a mean of terms that cancel, so it is judged against their size.
    for terms in (misses, misses * x):
        assert abs(terms.mean()) < 1e-6 * abs(terms).mean()


def test_a_cooling_curve_needs_no_start(gdcli, table):
    """The values are those of SciPy's curve_fit."""
    data = table(t=[0.0, 1, 2, 3, 4], T=[90.0, 70, 56, 45, 38])
    point = gdcli.json("descend", "T = a*exp(-k*t) + c", *data)["result"]["point"]
    assert point == pytest.approx({"a": 71.53, "k": 0.3263, "c": 18.47}, rel=1e-3)
    working = gdcli("descend", "T = a*exp(-k*t) + c", *data, "--x0", 1, "--explain").stdout
    assert "linear parameters" in working


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize(
    "model", ["y = a*X^2 + b*X + c", "y = a*X^3 + b*X^2 + c*X + d", "mean(abs(a*X+b-y))"]
)
def test_timestamps_get_advice_that_works_and_no_false_minimum(gdcli, table, model, start):
    steps = np.arange(20.0)
    data = (*table(x=1.7e9 + 60 * steps, y=(steps - 8) ** 2 / 10 + steps % 3), "--x0", start)
    as_typed = gdcli.json("descend", model.replace("X", "x"), *data, exits=(3,))["result"]
    assert "(x - 1700000000)" in as_typed["message"]
    result = gdcli.json("descend", model.replace("X", "(x - 1700000000)"), *data)["result"]
    assert result["value"] == pytest.approx(2.45 if "abs" in model else 0.634, abs=3e-3)


@pytest.mark.parametrize("seed", range(6))
def test_absolute_error_does_not_depend_on_the_columns_units(gdcli, table, seed):
    u, v, noise = np.random.default_rng(seed).standard_normal((3, 40))

    def least(**columns):
        return gdcli.json("descend", "mean(abs(a*u+b*v+c-y))", *table(**columns, y=u - v + noise))[
            "result"
        ]["value"]

    assert least(u=(u + 300) * 1e6, v=v * 1e-3) == pytest.approx(least(u=u, v=v), rel=1e-3)


def test_a_valley_that_runs_off_to_infinity_is_no_minimum(gdcli, table):
    t = np.linspace(0.01, 10, 30)
    data = (*table(t=t, y=(t / 10) ** 1.7), "--x0", "a=-5e5,c=5e5,k=-2e-7")
    result = gdcli.json("descend", "y = a*t^k + c", *data, exits=(0, 3))["result"]
    assert result["verdict"] != "minimum" or result["rmse"] < 1e-6


def test_absolute_error_finds_the_median(gdcli, table):
    result = gdcli.json("descend", "sum(abs(y-c))", *table(y=[1.0, 2, 7, 9, 100]))["result"]
    assert result["point"]["c"] == pytest.approx(7, abs=1e-4)


def test_parameters_that_trade_off_have_no_standard_error(gdcli):
    errors = gdcli.json("descend", "y = a*b*x + c", *POINTS)["result"]["standard_errors"]
    assert errors == {"a": None, "b": None, "c": pytest.approx(0.3101, abs=1e-4)}


def test_mini_batches_are_seeded_and_valued_on_all_rows(gdcli):
    def epochs(*flags):
        return gdcli.json("descend", "y=m*x+b", *POINTS, "--lr", 0.01, "--epochs", 5, *flags)[
            "epochs"
        ]

    whole, batched = epochs(), epochs("--batch", 4)
    assert batched == epochs("--batch", 4) != epochs("--batch", 4, "--seed", 1)
    assert batched[0]["value"] == whole[0]["value"]
    assert epochs("--batch", 99)[-1]["next"] == pytest.approx(whole[-1]["next"])


def test_only_the_columns_in_use_can_lose_a_row(gdcli):
    result = gdcli(
        "descend", "BODY_MASS_G = m*flipper_length_mm + b", "--data", "samples/penguins.csv"
    )
    assert "left out 2 rows" in result.stderr
    assert "342 rows" in result.stdout


@pytest.mark.parametrize(
    ("expression", "code", "words"),
    [
        ("body_mass_g = m*flipper_length + b", 2, "flipper_length_mm"),
        ("body_mass_g = m*year + b*yaer", 2, "Did you mean year"),
        ("body_mass_g = m*year2 + b*year", 2, "Did you mean year"),
        ("body_mass_g = m*YEAR + b*year", 2, "--x0 YEAR=1"),
        ("body_mass_g = m*t + b", 2, "right side"),
        ("m*year + b", 2, "mean("),
        ("body_mass_g = year", 2, "nothing to fit"),
        ("body_mass_g = m*island + b", 1, "'Biscoe' is not a number"),
    ],
)
def test_refusals(gdcli, expression, code, words):
    assert words in gdcli.refusal(
        "descend", expression, "--data", "samples/penguins.csv", code=code
    )


def test_a_column_that_is_kept_as_text_cannot_be_fitted(gdcli):
    flags = ("body_mass_g = m*year + b", "--data", "samples/penguins.csv", "--text")
    assert "--text keeps year as text" in gdcli.refusal("descend", *flags, "year", code=2)
    assert "nosuch" in gdcli.refusal("descend", *flags, "nosuch", code=2)
    assert gdcli.json("descend", *flags, "island")["rows"] == 342


@pytest.mark.parametrize(("name", "flags"), [("b_year", ()), ("years", ("--x0", "years=1"))])
def test_parameters_may_be_named_after_columns(gdcli, name, flags):
    document = gdcli.json(
        "descend", f"body_mass_g = {name}*year + c", "--data", "samples/penguins.csv", *flags
    )
    assert set(document["variables"]) == {name, "c"}


@pytest.mark.parametrize("unit", [1e-3, 1e-19])
@pytest.mark.parametrize("text", ["y = a*x + b", "mean((a*x + b - y)^2)"])
def test_small_parameters_are_not_near_just_because_they_are_small(gdcli, table, text, unit):
    x = np.linspace(0.1, 2, 6)
    y = unit * (2 * x + 1 + 0.01 * np.cos(9 * x))
    command = "descend", text, *table(x=x, y=y), "--optimizer"
    assert gdcli.json(*command, "gd", "--lr", 0.1, exits=(3,))["result"]["verdict"] == "stalled"
    slope = gdcli.json(*command, "bfgs")["result"]["point"]["a"]
    assert slope == pytest.approx(np.polyfit(x, y, 1)[0], rel=1e-3, abs=0)


@pytest.mark.parametrize(("unit", "scaled"), [(1e-200, "(y)*1e200"), (1e170, "(y)/1e170")])
def test_data_that_cannot_be_squared_is_refused_with_a_unit_that_works(gdcli, table, unit, scaled):
    x = np.arange(5.0)
    data = table(x=x, y=2 * unit * np.exp(-0.3 * x))
    for text in ("y = a*exp(-k*x)", "mean((a*exp(-k*x) - y)^2)"):
        assert f"type {scaled} in its place" in gdcli.refusal("descend", text, *data, code=1)
    result = gdcli.json("descend", f"{scaled} = a*exp(-k*x)", *data)["result"]
    assert result["point"] == pytest.approx({"a": 2, "k": 0.3})


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("y = a*ln(x) + b", "No start can mend that: leave out such rows"),
        ("y = a/x + b", "No start can mend that: leave out such rows"),
        ("y = ln(x - a) --x0 1 --lr 0.1", "Try another start"),
        ("y = a*exp(-(x - m)^2/s)", "The search found no better start"),
    ],
)
def test_another_start_is_advised_only_where_it_could_help(gdcli, table, text, advice):
    x = np.arange(6.0)
    equation, dashes, flags = text.partition("--")
    flags = (*(dashes + flags).split(), *table(x=x, y=1.1 * (x == 0) - 0.1))
    assert advice in gdcli.json("descend", equation, *flags, exits=(3,))["result"]["message"]


def test_a_start_that_runs_out_of_epochs_is_told_of_the_minimum(gdcli, table):
    x = np.linspace(0.5, 24, 8)
    data = table(x=x, y=10 * 2 ** (-x / 3.5))
    result = gdcli.json("descend", "y = a*2^(-x/h)", *data, "--x0", "h=-1", exits=(3,))["result"]
    assert result["lower_minimum"]["point"] == pytest.approx({"a": 10, "h": 3.5})


@pytest.mark.parametrize(
    ("text", "slope", "intercept", "point"),
    [
        ("y = a*x + b", 2, 0, {"a": 2, "b": 0}),
        ("y = a*x + b", 0, 5, {"a": 0, "b": 5}),
        ("y = x + b", 1, 0, {"b": 0}),
        ("mean((a*x^2 + b*x + c - y)^2)", 1, 0, {"a": 0, "b": 1, "c": 0}),
    ],
)
def test_a_perfect_fit_may_have_a_parameter_of_0(gdcli, table, text, slope, intercept, point):
    x = np.arange(-2.0, 3)
    result = gdcli.json("descend", text, *table(x=x, y=slope * x + intercept))["result"]
    assert (result["verdict"], result["point"]) == ("minimum", pytest.approx(point))
    assert result["epochs"] < 10


def test_a_median_is_confirmed_in_tiny_units(gdcli, table):
    data = table(y=1e-15 * np.array([1.0, 2, 7]))
    result = gdcli.json("descend", "mean(abs(m - y))", *data)["result"]
    assert (result["verdict"], result["point"]["m"] * 1e15) == ("minimum", pytest.approx(2, 1e-2))
