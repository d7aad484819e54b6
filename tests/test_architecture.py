import ast

import pytest

from tests.support import ROOT, shell

MAY_IMPORT = {
    "cli": {"api", "views", "descent", "boosting", "expression", "data"},
    "api": {"views", "descent", "boosting", "expression", "data"},
    "views": {"descent", "boosting", "expression", "data"},
    "descent": {"expression", "data"},
    "boosting": {"data"},
    "expression": set(),
    "data": set(),
}
HOMES = {
    "click": "cli",
    "rich": "views",
    "matplotlib": "views",
    "plotext": "views",
    "sympy": "expression",
    "mpmath": "expression",
    "numba": "boosting",
}


def imports(package):
    for path in (ROOT / "gdcli" / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.split(".")


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_run_one_way(package):
    found = list(imports(package))
    ours = {parts[1] for parts in found if parts[0] == "gdcli" and len(parts) > 1}
    assert ours <= MAY_IMPORT[package] | {package, "checks", "errors", "parallel", "saving"}
    assert {HOMES.get(parts[0], package) for parts in found} <= {package}


def loaded_by(arguments):
    done = shell(f"python -v -m gdcli {arguments}")
    assert done.returncode == 0
    return {line.split("'")[1] for line in done.stderr.splitlines() if line.startswith("import '")}


def test_small_runs_load_no_heavy_library():
    heavy = {"numba", "sympy", "mpmath", "matplotlib", "plotext"}
    descend, boost = loaded_by("descend x^2"), loaded_by("boost samples/penguins.csv --target sex")
    assert "numpy" in descend & boost
    assert not descend & {*heavy, "pyarrow"}
    assert not boost & heavy


def test_predict_loads_no_training_code(gdcli):
    gdcli("boost", "samples/data.csv", "--save", "model.json")
    loaded = loaded_by("predict model.json samples/data.csv")
    assert "gdcli.boosting.model.prediction" in loaded
    assert not loaded & {"gdcli.boosting.learners.engine", "gdcli.boosting.training", "numba"}
