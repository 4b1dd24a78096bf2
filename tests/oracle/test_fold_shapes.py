"""fold-shapes, against ONNX Runtime."""

import pytest
from onnx import numpy_helper

from driver import MODELS
from graphs import Graph
from rewrites import assert_rewrite, op_counts, ops, with_weights

SIZES = [{"b": 1, "s": 1, "past": 0}, {"b": 2, "s": 5, "past": 3}, {"b": 3, "s": 2, "past": 0}]


def size(g, x, axis):
    """As exporters write it."""
    return g.Unsqueeze(g.Gather(g.Shape(x), g.const(axis)), g.const([0]))


def target(g, *entries):
    return g.Concat(*(g.const([e]) if isinstance(e, int) else e for e in entries), axis=0)


def folded(g):
    return assert_rewrite(g.model(), "fold-shapes", *SIZES)


def operand(model, index):
    name = model.graph.node[-1].input[index]
    return next(numpy_helper.to_array(t).tolist() for t in model.graph.initializer if t.name == name)


def test_static_sizes_and_decided_comparisons_become_constants():
    g = Graph()
    x = g.input("x", ["b", 6])
    g.Where(g.Greater(size(g, x, 0), g.const(0)), x, g.Cast(size(g, x, 1), to=1))
    assert ops(folded(g)) == ["Where"]


@pytest.mark.parametrize("allowzero", [0, 1])
@pytest.mark.parametrize(
    "entries, wanted",
    [("b s 2 3", [0, 0, 2, 3]), ("b s -1", [0, 0, 6]), ("b*s 6", [-1, 6]), ("b 3 s 2", [0, 3, -1, 2])],
)
def test_reshape_targets(entries, wanted, allowzero):
    g = Graph()
    x = g.input("x", ["b", "s", 6])
    sizes = {"b": lambda: size(g, x, 0), "s": lambda: size(g, x, 1)}
    sizes["b*s"] = lambda: g.Mul(size(g, x, 0), size(g, x, 1))
    g.Reshape(
        x, target(g, *(sizes[e]() if e in sizes else int(e) for e in entries.split())), allowzero=allowzero
    )
    after = folded(g)
    assert (ops(after), operand(after, 1)) == (["Reshape"], wanted)


def test_two_moved_sizes_stay_computed():
    g = Graph()
    x = g.input("x", ["b", "s", 6])
    g.Reshape(x, target(g, size(g, x, 1), size(g, x, 0), 6))
    assert ops(folded(g)) == ["Shape", "Gather", "Reshape"]


def test_no_open_axis_beside_a_size_that_may_be_zero():
    g = Graph()
    x = g.input("cache", ["past", "b", "s"])
    g.Reshape(x, target(g, size(g, x, 0), g.Mul(size(g, x, 1), size(g, x, 2))), allowzero=1)
    assert "Mul" in ops(folded(g))


def test_expand_targets():
    g = Graph()
    x = g.input("x", ["b", 1, "s"])
    g.Expand(x, target(g, 2, size(g, x, 0), 4, size(g, x, 2)))
    after = folded(g)
    assert (ops(after), operand(after, 1)) == (["Expand"], [2, 1, 4, 1])
    g.Expand(x, target(g, size(g, x, 2), 1))
    assert ops(folded(g)) == ["Expand", "Shape", "Concat", "Expand"]


@pytest.mark.parametrize("offset, step, stays", [(0, 1, 0), (2, 2, 0), (-1, 1, 0), (-3, 1, 1), (0, -1, 1)])
def test_slice_ends(offset, step, stays):
    g = Graph()
    x = g.input("x", ["b", "s"])
    g.Slice(x, g.const([0]), g.Add(size(g, x, 1), g.const([offset])), g.const([-1]), g.const([step]))
    assert ("Shape" in ops(folded(g))) == stays


@pytest.mark.parametrize("opset, wanted", [(13, ["Shape", "Gather"]), (15, ["Shape"])])
def test_equal_sizes_are_computed_once_with_few_nodes(opset, wanted):
    g = Graph(opset)
    x = g.input("x", [3, "b", "s"])
    for _ in range(3):
        x = g.Add(x, g.ConstantOfShape(target(g, size(g, x, 1), size(g, x, 2))))
    assert ops(folded(g)) == wanted + ["ConstantOfShape", "Add"] * 3


def test_sizes_of_one_branch_are_not_read_from_elsewhere():
    g, yes, no = Graph(), Graph(prefix="yes"), Graph(prefix="no")
    x = g.input("x", ["b", "s"])
    blocks = [side.block(side.ConstantOfShape(side.Shape(x))) for side in (yes, no)]
    zeros = g.If(g.Greater(size(g, x, 1), g.const(1)), then_branch=blocks[0], else_branch=blocks[1])
    g.Add(zeros, g.ConstantOfShape(g.Shape(x)))
    assert op_counts(folded(g).graph)["ConstantOfShape"] == 3


def test_sizes_that_data_decides_are_not_confused():
    g = Graph()
    x = g.input("x", ["s"])
    counts = [size(g, g.NonZero(test(x, g.const(0.0))), 1) for test in (g.Less, g.Greater)]
    g.ConstantOfShape(target(g, *counts))
    assert op_counts(folded(g).graph)["NonZero"] == 2


@pytest.mark.parametrize("name", ["bert-legacy", "llama-dynamo", "shufflenet-legacy"])
def test_real_exports(name):
    model, sizes = with_weights(MODELS / "zoo" / f"{name}.onnx")
    after = assert_rewrite(model, "fold-if fold-shapes fold-constants", *sizes[:2])
    assert len(after.graph.node) < len(model.graph.node)
