import ast
from graphlib import TopologicalSorter

import pytest

from tests.support import ROOT, shell

MAY_IMPORT = {
    "cli": {"api", "views", "predict", "fitting", "descent", "boosting", "expression", "data"},
    "api": {"views", "predict", "fitting", "descent", "boosting", "expression", "data"},
    "views": {"predict", "fitting", "descent", "boosting", "trees", "expression", "data"},
    "predict": {"fitting", "descent", "boosting", "trees", "expression", "data"},
    "fitting": {"descent", "expression", "data"},
    "descent": {"expression", "data"},
    "boosting": {"trees", "data"},
    "trees": {"data"},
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
    "numba": "trees",
}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path
    for path in (ROOT / "gdcli").rglob("*.py")
}


def imports(module):
    """Everything that a module imports, inside functions and for types too."""
    for node in ast.walk(ast.parse(MODULES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            whole_names = [f"{node.module}.{alias.name}" for alias in node.names]
            yield from (name if name in MODULES else node.module for name in whole_names)


def modules_of(package):
    return [module for module in MODULES if module.startswith(f"gdcli.{package}.")]


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_run_one_way(package):
    found = [name.split(".") for module in modules_of(package) for name in imports(module)]
    packages = {parts[1] for parts in found if parts[0] == "gdcli" and len(parts) > 2}
    assert packages <= MAY_IMPORT[package] | {package}
    assert {HOMES.get(parts[0], package) for parts in found} <= {package}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_no_modules_import_each_other_in_a_circle(package):
    graph = {module: set(imports(module)) for module in modules_of(package)}
    assert set(TopologicalSorter(graph).static_order()) >= set(graph)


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
    assert "gdcli.predict.boosted" in loaded
    assert not loaded & {"gdcli.trees.engine", "gdcli.boosting.training", "numba"}
