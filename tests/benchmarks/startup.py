"""The articles' two commands, against importing the libraries that any such tool needs."""

import sys

from tests.benchmarks.harness import GDCLI, finish, medians, report

imports, descend, boost = medians(
    [sys.executable, "-c", "import numpy, click, rich.console, rich.table"],
    [GDCLI, "descend", "x^2+x-6", "--x0", "1", "--lr", "0.15"],
    [GDCLI, "boost", "samples/data.csv", "--thresholds", "1:1:9"],
    repeats=21,
)
report("descend / imports", descend.seconds, imports.seconds, bar=1.5)
report("boost / imports", boost.seconds, imports.seconds, bar=2)
finish()
