"""`predict` streams, so ten times the rows should take no more memory."""

from tests.benchmarks.harness import GDCLI, finish, medians, report, run, table_file

small = table_file("classes", 100_000)
model = small.with_name("model.json")
run([GDCLI, "boost", small, "--rounds", "200", "--save", model])
commands = (
    [GDCLI, "predict", model, table_file("classes", rows)] for rows in (10_000_000, 1_000_000)
)
many, few = medians(*commands, repeats=1)
report(
    "predict 10,000,000 rows / 1,000,000: peak memory", many.mebibytes, few.mebibytes, "MiB", 1.5
)
report("predict 10,000,000 rows / 1,000,000: time", many.seconds, few.seconds)
finish()
