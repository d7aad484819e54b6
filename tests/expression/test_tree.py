import copy
import pickle

import pytest

from gdcli.expression.derivative import gradient
from gdcli.expression.parser import parse
from gdcli.expression.program import evaluate
from tests.support import shell


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_of_a_deep_tree_keeps_its_derivative(clone):
    tree = clone(parse("pi+" + "+".join(["x"] * 3000)))
    assert evaluate(gradient(tree, "x")[0]) == 3000


def test_a_pickled_tree_keeps_its_derivative_in_another_process(write):
    write(pickle.dumps(parse("x^2+x-6")), "tree.pickle")
    script = (
        "import pickle, sys; from gdcli.expression.derivative import gradient;"
        "from gdcli.expression.printer import to_text;"
        "print(to_text(gradient(pickle.load(sys.stdin.buffer), 'x')[0]))"
    )
    assert shell(f'python -c "{script}" < tree.pickle').stdout == "2*x + 1\n"
