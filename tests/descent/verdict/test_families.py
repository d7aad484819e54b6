"""Seeded functions whose truth is known by construction. Those in [ ] are multiplied out."""

import random
import re

import pytest
import sympy

CHAIN = "+".join(f"(x{n}-x{n + 1}-1)^2" for n in range(1, 11))
WITHOUT_A_MINIMUM = {
    "valley with a faint tilt": "[(a*x+p*y)^2 + x/10^9]",
    "tilted bent valley": "[(y-a*x^2)^2 + p*x]",
    "tilted ridge": "a*abs(x-p*y) + y/100",
    "tilted cone": "sqrt((x-p)^2+y^2) + 2*y",
    "tilted chain": CHAIN + "+x1/a",
    "tail along a diagonal": "(x-y)^2 + a*exp(-x-y)",
    "tail beside a corner": "abs(x-p) + a/(1+y^2)",
    "tail that cancels": "sqrt(x^2+a) - x",
    "odd power": "[(x-p)^5 + c]",
    "turned inflection": "[(x-y)^2 + (x+y-p)^3]",
    "hyperbola": "[(x*y-a)^2 + x^2]",
    "pole in the plane": "ln((x-p-0.1)^2 + (y-q)^2)",
    "slope on a huge constant": "x/a + 10^18",
}
WITH_A_MINIMUM_OF_C = {
    "sextic": "[(x-p)^6 + c]",
    "circle": "[(x^2+y^2-a-2)^2 + c]",
    "crossing valleys": "[(x-p)^2*(y-q)^2 + c]",
    "plane": "[(x+p*y+q*z-a)^2 + c]",
    "flat valley": "[(x+p*y)^4 + c]",
    "valley with an irrational slant": "x^2 - 2*sqrt(3)*x*y + 3*y^2 + c",
    "winding valley": "(y-sin(x))^2 + c",
    "chain": CHAIN + "+c",
    "pyramid": "max(abs(x-p), abs(y-q)) + c",
    "ridge": "abs(x+p*y-q) + c",
    "bent ridge": "abs(x-1) + a*abs(y-x^2) + c",
    "cone": "sqrt((x-p)^2 + a*(y-q)^2 + (z-x)^2) + c",
    "trough": "max(0,x-p) + max(0,p-3-x) + c",
    "flat cosine": "cos(x-p) + (x-p)^2/2 - 1 + c",
    "far and flat": "(x-10^5*p)^4 + c",
    "unequal scales": "10^12*(x-p)^2 + (y-q)^2/10^6 + c",
}


def drawn(pattern):
    chance = random.Random(pattern)
    numbers = {name: chance.choice([-1, 1]) * chance.randint(1, 5) for name in "cpq"}
    numbers["a"] = chance.randint(1, 5)
    text = re.sub(r"\b[acpq]\b", lambda name: f"({numbers[name[0]]})", pattern)
    return str(sympy.expand(text[1:-1])) if text.startswith("[") else text, numbers["c"]


@pytest.mark.parametrize("family", WITHOUT_A_MINIMUM)
def test_no_minimum_is_found_or_promised(gdcli, family):
    text, _ = drawn(WITHOUT_A_MINIMUM[family])
    flags = ("--optimizer", "newton", "--epochs", 150)
    result = gdcli.json("descend", text, *flags, exits=(0, 3))["result"]
    assert result["verdict"] != "minimum"
    assert not re.search("the minimum|reaches a minimum", result["message"].lower())


@pytest.mark.parametrize("family", WITH_A_MINIMUM_OF_C)
def test_the_minimum_is_recognised(gdcli, family):
    text, least = drawn(WITH_A_MINIMUM_OF_C[family])
    result = gdcli.json("descend", text, "--optimizer", "newton")["result"]
    assert result["value"] == pytest.approx(least, abs=1e-3)
    assert f"where f = {least}." in result["message"]
