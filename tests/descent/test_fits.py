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


def test_agrees_with_nists_certified_values(gdcli, write):
    flags = ("--data", write(BOXBOD), "--x0", "100,0.75", "--tol", 1e-12)
    result = gdcli.json("descend", "y = b1*(1-exp(-b2*x))", *flags)["result"]
    assert result["point"] == pytest.approx({"b1": 213.80940889, "b2": 0.54723748542}, rel=1e-7)
    assert result["standard_errors"] == pytest.approx(
        {"b1": 12.354515176, "b2": 0.10455993237}, rel=1e-6
    )


@pytest.mark.parametrize("rows", [30, 40_000])
def test_a_line_agrees_with_the_closed_form(gdcli, table, rows):
    random = np.random.default_rng(0)
    x = random.uniform(1000, 2000, rows)
    y = 3e-7 * x + 2e-5 * random.standard_normal(rows)
    (m, b), covariance = np.polyfit(x, y, 1, cov=True)
    result = gdcli.json("descend", "y = mx + b", *table(x=x, y=y))["result"]
    assert result["point"] == pytest.approx({"m": m, "b": b}, rel=1e-7, abs=0)
    assert list(result["standard_errors"].values()) == pytest.approx(
        covariance.diagonal()[::-1] ** 0.5, abs=0, rel=1e-7
    )
    assert result["rmse"] == pytest.approx(np.std(y - m * x - b), abs=0, rel=1e-7)
    assert result["r_squared"] == pytest.approx(np.corrcoef(x, y)[0, 1] ** 2)


def test_logistic_regression_on_unscaled_columns(gdcli, table):
    random = np.random.default_rng(0)
    x = random.uniform(100, 300, 400)
    y = (x + 40 * random.logistic(size=400) > 200).astype(float)
    loss = "J(w, b) = -mean(y*ln(sigmoid(w*x+b)) + (1-y)*ln(1-sigmoid(w*x+b)))"
    point = gdcli.json("descend", loss, *table(x=x, y=y))["result"]["point"]
    misses = y - 1 / (1 + np.exp(-point["w"] * x - point["b"]))
    assert [misses.mean(), (misses * x).mean()] == pytest.approx([0, 0], abs=1e-6)


def test_absolute_error_finds_the_median(gdcli, table):
    result = gdcli.json("descend", "sum(abs(y-c))", *table(y=[1.0, 2, 7, 9, 100]))["result"]
    assert result["point"]["c"] == pytest.approx(7, abs=1e-4)


def test_parameters_that_trade_off_have_no_standard_error(gdcli):
    errors = gdcli.json("descend", "y = a*b*x + c", *POINTS)["result"]["standard_errors"]
    assert errors == {"a": None, "b": None, "c": pytest.approx(0.3101 * (10 / 9) ** 0.5, abs=1e-3)}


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


@pytest.mark.parametrize(("name", "flags"), [("b_year", ()), ("years", ("--x0", "years=1"))])
def test_parameters_may_be_named_after_columns(gdcli, name, flags):
    document = gdcli.json(
        "descend", f"body_mass_g = {name}*year + c", "--data", "samples/penguins.csv", *flags
    )
    assert set(document["variables"]) == {name, "c"}
