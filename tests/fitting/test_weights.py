"""Error bars, weights, penalties, bounds and the figures that judge a fit, against their peers."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.optimize import curve_fit, least_squares
from sklearn.linear_model import Lasso, LogisticRegression, Ridge

from gdcli import DataError, GdcliWarning, UsageError, descend, load

DECAY = "y = a*exp(-k*x) + c"
random = np.random.default_rng(0)
X = np.linspace(0, 3000, 30)
ERRORS = 0.2 + X / 4000
COOLING = {"x": X, "y": 60 * np.exp(-0.0014 * X) + 20 + random.normal(0, ERRORS), "s": ERRORS}
LINE = {"x": X, "y": 3 + X / 1000 + random.normal(0, ERRORS), "s": ERRORS}


def decay(x, a, c, k):
    return a * np.exp(-k * x) + c


def figures(by_name):
    return np.array([*by_name.values()])


@pytest.mark.parametrize(
    ("options", "sigma"),
    [
        ({"sigma": "s"}, ERRORS),
        ({"sigma": 0.5}, np.full(30, 0.5)),
        ({"sigma": "0.01*y"}, 0.01 * COOLING["y"]),
        ({"weight": "7/s^2"}, ERRORS),
    ],
)
def test_weighted_fits_agree_with_scipy(options, sigma):
    is_known = "sigma" in options
    point, covariance = curve_fit(decay, X, COOLING["y"], (60, 20, 0.001), sigma, is_known)
    run, errors = descend(DECAY, data=COOLING, **options), np.sqrt(covariance.diagonal())
    assert figures(run.point) == pytest.approx(point, rel=1e-5)
    assert figures(run.standard_errors) == pytest.approx(errors, rel=1e-4)
    reach = stats.norm.ppf(0.975) if is_known else stats.t.ppf(0.975, 27)
    assert figures(run.intervals)[:, 1] == pytest.approx(point + reach * errors, rel=1e-5)
    squares = (((decay(X, *point) - COOLING["y"]) / sigma) ** 2).sum()
    assert run.chi_squared == (pytest.approx(squares) if is_known else None)


@pytest.mark.parametrize("standardize", [False, True])
def test_a_weighted_line_agrees_with_statsmodels(standardize):
    peer = sm.WLS(LINE["y"], sm.add_constant(X), 1 / (X + 500) ** 2).fit()
    options = {"weight": "1/(x + 500)^2", "standardize": standardize, "save": "fit.json"}
    run = descend("y = b + m*x", data=LINE, **options)
    assert (run.r_squared, run.residual_sum) == pytest.approx((peer.rsquared, peer.ssr))
    assert run.aic == pytest.approx(peer.aic + 2)  # R counts the variance too
    (row,) = load("fit.json").predict({"x": [700]}, interval=0.9).to_pylist()
    (ends,) = peer.get_prediction([1, 700], weights=1200**-2).conf_int(obs=True, alpha=0.1)
    assert [row["lower"], row["upper"]] == pytest.approx(ends)


def test_a_weighted_logistic_fit_is_the_quasibinomial_one():
    random = np.random.default_rng(0)
    x, w = random.normal(size=200), random.uniform(1, 3, 200)
    table = {"x": x, "w": w, "y": 1.0 * (x + random.logistic(size=200) > 0)}
    peer = sm.GLM(table["y"], sm.add_constant(x), sm.families.Binomial(), var_weights=w)
    run = descend("y = sigmoid(b + m*x)", data=table, loss="log", weight="w")
    assert figures(run.standard_errors) == pytest.approx(peer.fit(scale="X2").bse)
    assert run.residual_sum == pytest.approx(peer.fit().deviance)


def test_whole_weights_of_a_logistic_fit_count_cases():
    x, y = np.repeat([1.0, 2, 3], 2), np.tile([0.0, 1], 3)
    cases, text = np.array([50, 7, 31, 29, 4, 56]), "y = sigmoid(b + m*x)"
    counted = descend(text, data={"x": x, "y": y, "n": cases}, loss="log", weight="n")
    listed = descend(text, data={"x": x.repeat(cases), "y": y.repeat(cases)}, loss="log")
    assert figures(counted.intervals) == pytest.approx(figures(listed.intervals))
    assert (counted.accuracy, counted.aic) == pytest.approx((listed.accuracy, listed.aic))
    assert f"{listed.accuracy:.1%}, by weight" in str(counted.fit)


def test_a_long_logistic_table_agrees_with_statsmodels():
    x, noise = np.random.default_rng(0).logistic(size=(2, 60_000))
    table = {"x": x, "y": 1.0 * (x + noise > 1)}
    peer = sm.Logit(table["y"], sm.add_constant(x)).fit(disp=0)
    run = descend("y = sigmoid(b + m*x)", data=table, loss="log")
    assert figures(run.intervals) == pytest.approx(peer.conf_int())
    assert run.aic == pytest.approx(peer.aic)
    assert run.epochs[0].point["m"] == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(("cell", "option"), [(0, "sigma"), (-1, "sigma"), (-1, "weight")])
def test_a_bad_error_bar_is_refused_by_its_line(gdcli, write, cell, option):
    table = write(f"x,y,s\n1,2,1\n2,,1\n3,6,{cell}\n4,9,1\n")
    assert "line 4" in gdcli.refusal("descend", "y = m*x", "--data", table, f"--{option}=s", code=1)


def test_a_row_of_no_weight_is_left_out():
    with pytest.warns(GdcliWarning, match="1 row with a weight of 0"):
        assert descend("y = b + m*x", data=LINE, weight="x").degrees_of_freedom == 27


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (DECAY, {"sigma": "s", "weight": "s"}, "Give one"),
        (DECAY, {"sigma": "a*x"}, "formula of columns"),
        (DECAY, {"sigma": 0}, "above 0"),
        (DECAY, {"sigma": ERRORS}, "as text"),
        (DECAY, {"sigma": "s", "loss": "log"}, "0 or a 1"),
        (DECAY, {"penalty": "x*a^2"}, "parameters alone"),
        ("mean((m*x - y)^2)", {"weight": "s"}, "needs an equation"),
    ],
)
def test_refusals(text, options, words):
    with pytest.raises(UsageError, match=words):
        descend(text, data=COOLING, **options)


@pytest.mark.filterwarnings("ignore:--interval takes")
def test_a_new_rows_interval_needs_its_own_error():
    fit = descend("y = b + m*x", data=LINE, sigma="s").fit
    (row,) = fit.predict({"x": [1500], "s": [100]}, interval=0.95).to_pylist()
    assert row["upper"] - row["prediction"] == pytest.approx(196, abs=0.01)
    assert fit.predict({"x": [1500]}).to_pylist() == [{"prediction": row["prediction"]}]
    with pytest.raises(DataError, match="lacks s"):
        fit.predict({"x": [1500]}, interval=0.95)


@pytest.mark.parametrize(("scale", "words"), [(0.5, "improbably large"), (3, "improbably small")])
def test_wrong_error_bars_are_told_of(scale, words):
    run = descend(DECAY, data=COOLING, sigma=f"{scale}*s")
    chance = stats.chi2.sf(run.chi_squared, 27)
    assert words in run.message
    assert run.fit.fits.first.quality.chi_squared_chance == pytest.approx(chance)


def regression(rows, columns, term):
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1))
    table = {f"x{n}": values for n, values in enumerate(x.T)}
    right = "b + " + " + ".join(f"w{n}*x{n}" for n in range(columns))
    penalty = "0.1*(" + " + ".join(term.format(f"w{n}") for n in range(columns)) + ")"
    return x, x[:, :3] @ [1, -2, 0.5] + random.logistic(size=rows), table, right, penalty


@pytest.mark.parametrize(("rows", "columns"), [(100, 40), (6, 9)])
def test_a_lasso_agrees_with_scikit_learn_and_its_zeros_are_exact(rows, columns):
    x, y, table, right, penalty = regression(rows, columns, "|{}|")
    peer = Lasso(0.05, tol=1e-13, max_iter=10**6).fit(x, y)
    run = descend(f"y = {right}", data=table | {"y": y}, penalty=penalty)
    assert run.verdict == "minimum"
    assert figures(run.point)[1:] == pytest.approx(peer.coef_, rel=1e-6, abs=0)
    assert run.degrees_of_freedom == rows - 1 - np.count_nonzero(peer.coef_)
    assert np.isnan(figures(run.standard_errors)).all()


def test_ridge_keeps_predict_and_standardize_and_counts_effective_parameters():
    x, y, table, right, penalty = regression(30, 5, "{}^2")
    z = stats.zscore(x)
    descend(f"y = {right}", data=table | {"y": y}, penalty=penalty, standardize=True, save="f.json")
    fit, peer, squares = load("f.json"), Ridge(3).fit(z, y), np.linalg.svd(z)[1] ** 2
    assert fit.predict(table)["prediction"].to_pylist() == pytest.approx(peer.predict(z))
    likelihood = 30 * (np.log(2 * np.pi * np.mean((peer.predict(z) - y) ** 2)) + 1)
    assert fit.to_dict()["aic"] == pytest.approx(likelihood + 4 + 2 * sum(squares / (squares + 3)))
    with pytest.raises(UsageError, match="penalty"):
        fit.predict(table, interval=0.9)


def test_a_penalty_gives_separable_classes_a_minimum():
    x, y, table, right, penalty = regression(8, 5, "{}^2")
    peer = LogisticRegression(C=1 / 1.6, tol=1e-12).fit(x, y > 0)
    run = descend(
        f"y = sigmoid({right})", data=table | {"y": 1 * (y > 0)}, loss="log", penalty=penalty
    )
    assert figures(run.point)[1:] == pytest.approx(peer.coef_[0], abs=1e-5)
    assert run.accuracy == peer.score(x, y > 0)


def test_a_parameter_on_its_bound_is_a_constant_to_the_others():
    bounded = descend(DECAY, data=COOLING, bounds="c=22:")
    fixed = descend("y = a*exp(-k*x) + 22", data=COOLING)
    assert bounded.point == pytest.approx(fixed.point | {"c": 22})
    errors = fixed.standard_errors | {"c": np.nan}
    assert bounded.standard_errors == pytest.approx(errors, nan_ok=True, rel=1e-4)
    assert bounded.aic == pytest.approx(fixed.aic)


def test_standard_errors_follow_a_constraint():
    tied = descend(DECAY, data=COOLING, subject_to="a + c = 80").standard_errors
    plain = descend("y = a*exp(-k*x) + 80 - a", data=COOLING).standard_errors
    assert tied == pytest.approx(plain | {"c": plain["a"]}, rel=1e-4)


def test_the_search_keeps_to_the_bounds():
    """A peak with a dip in its top is fitted best with a negative height."""
    x = np.linspace(0, 10, 60)

    def peaks(a, b, m, n):
        return a * np.exp(-((x - m) ** 2) / 4) + b * np.exp(-((x - n) ** 2))

    y = peaks(5, -3, 4, 4) + peaks(0, 0.5, 0, 8.5)
    text = "y = a*exp(-(x-m)^2/4) + b*exp(-(x-n)^2)"
    assert descend(text, data={"x": x, "y": y}).point["b"] < 0
    run = descend(text, data={"x": x, "y": y}, bounds="a=0:,b=0:,n=0:10")
    starts = ([4, 1, 4, n] for n in range(1, 10))
    peers = (least_squares(lambda p: peaks(*p) - y, start, bounds=(0, 10)) for start in starts)
    assert figures(run.point) == pytest.approx(min(peers, key=lambda fit: fit.cost).x, rel=1e-3)


@pytest.mark.parametrize(
    "loss",
    [
        "mean((M - y)^2/s^2)",
        "sum(abs(y - a*exp(-k*x) - c))",
        "mean(M - y*ln(M))",
        "maximize -mean((M - y)^2/(2*v^2) + ln(v))",
        "mean((M/y - 1)^2)",
    ],
)
def test_a_typed_loss_gets_the_search(loss):
    run = descend(loss.replace("M", "(a*exp(-k*x) + c)"), data=COOLING)
    assert run.has_answer
    assert run.epochs[0].point["k"] == pytest.approx(0.0014, rel=0.05)
    assert run.point["k"] == pytest.approx(0.0014, rel=0.03)


def test_a_likelihood_gets_the_search():
    z = np.random.default_rng(0).normal([500, 580], 10, (50, 2)).ravel()
    run = descend("-mean(ln(exp(-(z-m)^2/200) + exp(-(z-n)^2/200)))", data={"z": z})
    assert sorted(run.point.values()) == pytest.approx([z[::2].mean(), z[1::2].mean()], abs=0.01)
