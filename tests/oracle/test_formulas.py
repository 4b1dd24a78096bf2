"""Formulas are as plain as what the model demands allows."""

from graphs import Graph
from judge import assert_shapes


def test_a_size_is_restated_once_its_sign_is_known():
    g = Graph()
    x = g.input("x", [1, 4, "n"])
    spare = g.Sub(g.Shape(x, start=2), g.const([5]))
    windows = g.Add(g.Div(spare, g.const([2])), g.const([1]), outputs="windows")
    y = g.Conv(x, g.weight(4, 4, 5), strides=[2])
    g.Reshape(y, g.Concat(g.const([-1]), windows, axis=0), outputs="folded")
    stated = assert_shapes(g.model(), {"n": 5}, {"n": 6}, {"n": 20})
    assert stated["folded"]["shape"] == [4, "(n-3)//2"]
