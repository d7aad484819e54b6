"""`predict` beside a script of pyarrow and LightGBM, and its memory as tables and models grow.

With --huge, it also predicts 10,000,000 rows, which take 2.7 GB of disk.
"""

import sys

from tests.benchmarks.harness import GDCLI, finish, medians, report, run, script, table_file

training, million = table_file("classes", 20_000), table_file("classes", 1_000_000)


def trained(name, table, *flags):
    model = table.with_name(f"{name}.json")
    run([GDCLI, "boost", table, *flags, "--save", model])
    return model


def beside_lightgbm(what, depth, rounds, table, bar=None):
    ours = trained(f"depth-{depth}", training, "--depth", depth, "--rounds", rounds)
    theirs = ours.with_suffix(".txt")
    run(script("peers", "lightgbm_save", training, theirs, depth, rounds))
    commands = [GDCLI, "predict", ours, table], script("peers", "lightgbm_predict", theirs, table)
    gdcli, peer = medians(*commands)
    report(f"predict {what} / LightGBM: time", gdcli.seconds, peer.seconds, bar=bar)
    report(f"predict {what} / LightGBM: memory", gdcli.mebibytes, peer.mebibytes, "MiB")
    return ours


stumps = beside_lightgbm("1,000,000 rows, 200 stumps", 1, 200, million, bar=0.5)
beside_lightgbm("100,000 rows, 400 trees of depth 8", 8, 400, table_file("classes", 100_000))

many_classes = trained("many-classes", table_file("hundred_classes", 20_000, 2))
for flags in ([], ["--probabilities", "--why", "--reasons", 2]):
    cost = run([GDCLI, "predict", many_classes, table_file("hundred_classes", 400_000, 2), *flags])
    report(
        f"predict 100 classes{', all columns' * bool(flags)} / limit", cost.mebibytes, 300, "MiB", 1
    )

if "--huge" in sys.argv:
    tables = table_file("classes", 10_000_000), million
    for name, flags in {"predict": [], "--top 100": ["--top", 100, "--reasons", 3]}.items():
        many, few = medians(*([GDCLI, "predict", stumps, t, *flags] for t in tables), repeats=1)
        what = f"{name}, 10,000,000 rows / 1,000,000"
        report(f"{what}: memory", many.mebibytes, few.mebibytes, "MiB", 1.5)
        report(f"{what}: time", many.seconds, few.seconds)
finish()
