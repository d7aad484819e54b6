"""A million epochs, a fit on a million rows, and the largest ordinary expressions."""

from tests.benchmarks.harness import GDCLI, finish, medians, report, run, script, table_file

flags = ["--lr", "1e-7", "--tol", "0", "--epochs", "1000000", "--format", "csv"]
ours, loop = medians(
    [GDCLI, "descend", "x^2+x-6", *flags], script("peers", "hand_written_loop", 10**6)
)
report("1,000,000 epochs / a hand-written loop: time", ours.seconds, loop.seconds, bar=2)
report("1,000,000 epochs / 100 MiB: peak memory", ours.mebibytes, 100, "MiB", bar=1)

path = table_file("decay", 1_000_000, 2)
fit = [GDCLI, "descend", "y = a*exp(-b*x) + c", "--data", path]
ours, scipy = medians(fit, script("peers", "curve_fit", path), repeats=5)
report("fit 1,000,000 rows / a curve_fit script: time", ours.seconds, scipy.seconds)
report(
    "fit 1,000,000 rows / a curve_fit script: peak memory", ours.mebibytes, scipy.mebibytes, "MiB"
)

LARGE = {
    "2,000 terms": " + ".join(f"x^{n}/{n * n}" for n in range(1, 2001)),
    "300 variables, a bowl": " + ".join(f"(x{n} - {n})^2" for n in range(300)),
    "300 variables, Rosenbrock": " + ".join(
        f"100(x{n + 1} - x{n}^2)^2 + (1 - x{n})^2" for n in range(299)
    ),
}
for what, expression in LARGE.items():
    cost = run([GDCLI, "descend", expression, "--x0", "0.5"], exits=(0, 3))
    print(f"{what:58} {cost.seconds:8.2f} s")
finish()
