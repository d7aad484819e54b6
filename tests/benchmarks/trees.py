"""Trees from the command line, against LightGBM at the same depth and threads."""

import tempfile
from pathlib import Path

from tests.benchmarks.harness import GDCLI, compare, finish, run, script, table_file


def trees(path, *flags):
    return [GDCLI, "boost", path, "--rounds", "200", "--depth", "4", *flags]


million = table_file("classes", 1_000_000)
run([GDCLI, "boost", table_file("classes", 30_000), "--depth", "4"])  # fills the kernel cache
peer = script("peers", "lightgbm_script", million, -1, "header", 4)
compare("1,000,000 x 28, depth 4 / LightGBM script", trees(million), peer, 1, 0.6)
with tempfile.TemporaryDirectory() as folder:
    saving = trees(million, "--save", Path(folder, "model.json"))
    compare("With --save, which fits probabilities / without", saving, trees(million), 1.5)
for rows, depth in ((1500, 4), (15_000, 6), (150_000, 6)):
    path = table_file("classes", rows)
    ours = [GDCLI, "boost", path, "--loss", "log", "--rounds", 200, "--depth", depth]
    peer = script("peers", "lightgbm_script", path, -1, "header", depth)
    compare(f"{rows:,} rows, --loss log / LightGBM script", ours, peer)
finish()
