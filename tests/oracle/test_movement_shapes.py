"""The shapes of ops that reshape, cut, join, select and reduce."""

import itertools

import numpy as np
import pytest
from onnx import TensorProto, helper

from driver import nndb, say
from graphs import Graph
from judge import assert_shapes, stated_values

SIZES = [{"n": n, "m": m} for n, m in [(1, 1), (2, 7), (3, 3), (10, 4), (5, 1), (1, 12)]]
INT64_MAX, INT64_MIN = 2**63 - 1, -(2**63)


def size(g, x, axis):
    return g.Gather(g.Shape(x), g.const([axis]))


def vector(g, *entries):
    return g.Concat(*(e if isinstance(e, str) else g.const([e]) for e in entries), axis=0)


@pytest.mark.parametrize("step", [1, 2, -1, -3, INT64_MAX])
def test_slice_clamps(step):
    g = Graph()
    x, m = g.input("x", ["n"]), size(g, g.input("y", ["m"]), 0)
    bounds = [g.const([b]) for b in (0, 2, -1, -4, 2**31 - 1, INT64_MAX, INT64_MIN, INT64_MIN + 1)]
    bounds += [m, g.Neg(m), g.Sub(m, g.const(3))]
    axes, steps = g.const([0]), g.const([step])
    for start, end in itertools.product(bounds, bounds):
        g.Slice(x, start, end, axes, steps)
    assert_shapes(g.model(), *({"n": n, "m": m} for n in range(1, 7) for m in range(1, 8)))


def test_formulas_stay_plain():
    g = Graph()
    x = g.input("x", ["n", "m", 12])
    n, m = size(g, x, 0), size(g, x, 1)
    end, axis = g.const([INT64_MAX]), g.const([1])
    expected = {
        g.Slice(x, g.const([1]), end, axis): ["n", "m-1", 12],
        g.Slice(x, g.const([-1]), end, axis): ["n", 1, 12],
        g.Slice(x, g.const([-1]), g.const([INT64_MIN]), axis, g.const([-1])): ["n", "m", 12],
        g.Reshape(x, vector(g, n, m, -1, 4)): ["n", "m", 3, 4],
        g.Reshape(g.Flatten(x, axis=2), vector(g, -1, m, 12)): ["n", "m", 12],
    }
    stated = assert_shapes(g.model(), *SIZES)
    assert {name: stated[name]["shape"] for name in expected} == expected


def test_reshape_entries_that_may_be_zero_or_minus_one():
    g = Graph()
    x = g.input("x", ["n", 6, "m"])
    m = size(g, x, 2)
    g.Reshape(x, vector(g, 0, g.Mod(m, g.const(3)), -1))
    g.Reshape(x, vector(g, g.Where(g.Less(m, g.const(4)), g.const(-1), m), 6, size(g, x, 0)))
    rest = g.Slice(x, g.const([1]), g.const([INT64_MAX]))
    g.Reshape(rest, vector(g, size(g, rest, 0), m, 6))
    g.Reshape(rest, vector(g, m, size(g, rest, 0), 6), allowzero=1)
    g.Reshape(rest, vector(g, -1, 3))
    assert_shapes(g.model(), *SIZES)


def test_cutting_into_blocks_demands_whole_blocks(tmp_path):
    g = Graph()
    x = g.input("x", ["b", "h", "w", 8])
    rows, columns = (g.Div(size(g, x, axis), g.const([7])) for axis in (1, 2))
    windows = g.Reshape(x, vector(g, size(g, x, 0), rows, 7, columns, 7, 8))
    patches = g.Reshape(g.Transpose(x, perm=[0, 3, 1, 2]), vector(g, 0, 8, rows, 7, columns, 7))
    undone = g.Reshape(windows, vector(g, 0, size(g, x, 1), size(g, x, 2), -1))
    stated = assert_shapes(g.model(), {"b": 1, "h": 7, "w": 21}, {"b": 2, "h": 14, "w": 7})
    assert stated[windows]["shape"] == ["b", "h//7", 7, "w//7", 7, 8]
    assert stated[patches]["shape"] == ["b", 8, "h//7", 7, "w//7", 7]
    assert stated[undone]["shape"] == ["b", "h", "w", 8]
    constraints = say(g.save(tmp_path), "constraints")
    assert "h % 7 = 0" in constraints and "w % 7 = 0" in constraints


@pytest.mark.parametrize("opset", [9, 11, 13, 18, 21])
def test_lists_as_attributes_and_as_inputs(opset):
    g = Graph(opset)
    x = g.input("x", ["n", 1, "m", 6])

    def node(op, since, attrs=None, **lists):
        if opset < since:
            return g.op(op, x, **lists, **attrs or {})
        return g.op(op, x, *map(g.const, lists.values()), **attrs or {})

    node("Squeeze", 13, axes=[1])
    node("Unsqueeze", 13, axes=[5, 0])
    node("Slice", 10, starts=[1, -4], ends=[5, 100], axes=[0, 3])
    node("Pad", 11, pads=[0, 1, 2, -1, 3, 0, 0, -2])
    node("Split", 13, {"axis": 3, "outputs": 3}, split=[1, 0, 5])
    node("ReduceSum", 13, {"keepdims": 0}, axes=[0, 2])
    node("ReduceL2", 18, axes=[2])
    g.ReduceMax(x, keepdims=0)
    g.ArgMin(x, axis=2, keepdims=0)
    g.TopK(x, k=2, outputs=2) if opset < 10 else g.TopK(x, g.const([2]), outputs=2)
    g.Split(x, axis=3, outputs=2, **({"num_outputs": 2} if opset >= 18 else {}))
    assert_shapes(g.model(), *SIZES)


def test_newer_options():
    g = Graph()
    x, none = g.input("x", ["n", "m", 4]), g.const([], "int64")
    g.Split(x, axis=1, num_outputs=2, outputs=2)
    g.ReduceMean(x, none, noop_with_empty_axes=1)
    g.ReduceMean(x, none)
    g.Pad(x, vector(g, size(g, x, 0), 1), "", g.const([-2]))
    g.CenterCropPad(x, vector(g, 3, size(g, x, 0)), axes=[0, -1])
    for start, end in [(1, 9), (-1, 3), (2, 1), (-9, -1)]:
        g.Shape(x, start=start, end=end)
    assert_shapes(g.model(), *SIZES)


def test_layouts_and_generators():
    g = Graph()
    x, flat = g.input("x", ["n", 8, "m", 2]), g.input("flat", ["n", "m"])
    g.SpaceToDepth(g.DepthToSpace(x, blocksize=2), blocksize=2)
    g.Trilu(g.Transpose(x))
    g.Tile(flat, g.Shape(flat))
    g.Expand(flat, vector(g, g.Sub(size(g, x, 0), g.const(1)), 1, 1))
    g.ReverseSequence(x, g.input("lengths", ["n"], "int64"), batch_axis=0, time_axis=1)
    g.OneHot("lengths", size(g, x, 2), g.const([0.0, 1.0]), axis=0)
    g.EyeLike(flat, dtype=TensorProto.INT64)
    g.Multinomial(flat, sample_size=3)
    g.RandomNormal(shape=[2, 3], dtype=TensorProto.DOUBLE)
    g.RandomUniformLike(x)
    ones = g.ConstantOfShape(size(g, x, 2), value=helper.make_tensor("", TensorProto.INT64, [1], [1]))
    g.NonZero(ones)
    g.NonZero(g.const(3))
    assert_shapes(g.model(), *SIZES)


def test_concat_passes_over_empty_inputs():
    g = Graph()
    x = g.input("x", ["n", "m"])
    g.Concat(g.const(np.zeros((0, 5), "float32")), x, axis=0)
    g.Concat(g.Slice(x, g.const([2]), g.const([INT64_MAX])), x, axis=0)
    assert_shapes(g.model(), *SIZES)


def test_sizes_that_follow_data_keep_the_other_axes():
    g = Graph()
    x, k = g.input("x", ["n", "m", 4]), g.input("k", [1], "int64")
    kept = {
        g.Slice(x, k, g.const([3]), g.const([1])): (0, 2),
        g.TopK(x, k, outputs=2)[1]: (0, 1),
        g.Compress(x, g.input("mask", ["m"], "bool"), axis=1): (0, 2),
        g.Unique(x, axis=0): (1, 2),
        g.Tile(x, vector(g, 1, k, 1)): (0, 2),
        g.Pad(x, vector(g, 0, 0, k, 0, 0, 0)): (0, 1),
    }
    stated = assert_shapes(g.model(), *SIZES, inexact=[*kept, g.nodes[1].output[0]])
    for name, axes in kept.items():
        assert [stated[name]["shape"][axis] for axis in axes] == [["n", "m", 4][axis] for axis in axes]


def test_squeeze_without_axes_needs_to_know_each_size():
    g = Graph()
    unsure = g.Squeeze(g.input("x", ["n", 1, 3]))
    sure = g.Squeeze(g.Concat("x", "x", axis=0))
    stated = assert_shapes(g.model(), *SIZES, inexact=[unsure])
    assert stated[unsure]["shape"] is None and stated[sure]["shape"] == ["2*n", 3]


@pytest.mark.parametrize("stored", [False, True])
def test_a_position_table_bounds_the_length(stored, tmp_path):
    g = Graph()
    seq = size(g, g.input("x", ["seq"]), 0)
    if stored:
        positions = g.Slice(g.const(np.arange(600)[None]), g.const([0]), seq, g.const([1]))
    else:
        positions = g.Unsqueeze(g.Range(g.const(0), g.Squeeze(seq), g.const(1)), g.const([0]))
    g.Gather(g.weight(514, 2), g.Cast(g.Add(positions, g.const(2)), to=TensorProto.INT32))
    model = g.save(tmp_path)
    assert nndb(model, "-c", "bind seq=512", "-c", "check").returncode == 0
    assert nndb(model, "-c", "bind seq=513", "-c", "check").returncode == 1
    assert "seq <= 512" in say(model, "constraints")


CLASHES = {
    "the types differ: float32 and int64": lambda g, x: g.Add(x, g.const(1)),
    "the condition must be bool, not float32": lambda g, x: g.Where(x, x, x),
    "must be int64, not int32": lambda g, x: g.Reshape(x, g.const([-1], "int32")),
    "the element counts differ: the data has 6*n": lambda g, x: g.Reshape(x, g.const([0, 5])),
    "do not fill [n, 4, -1] evenly": lambda g, x: g.Reshape(x, g.const([0, 4, -1])),
    "more than one -1": lambda g, x: g.Reshape(x, g.const([-1, -1])),
    "copies axis 2, but the data has rank 2": lambda g, x: g.Reshape(x, g.const([0, 0, 0])),
    "axis 1 has size 6, not 1": lambda g, x: g.Squeeze(x, g.const([1])),
    "name one twice": lambda g, x: g.Unsqueeze(x, g.const([0, -4])),
    "is not a permutation": lambda g, x: g.Transpose(x, perm=[1, 1]),
    "index -7 is out of range for an axis of size 6": lambda g, x: g.Gather(x, g.const([0, -7]), axis=1),
    "axis 2 is out of range": lambda g, x: g.ReduceSum(x, g.const([2])),
    "not joined differ: 6 and 5": lambda g, x: g.Concat(x, g.weight(1, 5), axis=0),
    "the ranks differ: 2 and 1": lambda g, x: g.Concat(x, g.weight(6), axis=0),
    "size of the axis differ: 5 and 6": lambda g, x: g.Split(x, g.const([2, 3]), axis=1, outputs=2),
    "the step along axis 0 is 0": lambda g, x: g.Slice(x, *[g.const([0])] * 4),
    "pads has 2 entries": lambda g, x: g.Pad(x, g.const([1, 1])),
    "negative size": lambda g, x: g.Expand(x, g.const([-1, 6])),
    "7 is more than 6": lambda g, x: g.TopK(x, g.const([7]), outputs=2),
    "delta is 0": lambda g, x: g.Range(*[g.const(0)] * 3),
    "the updates have shape [6]": lambda g, x: g.ScatterND(x, g.const([[0]]), g.weight(6)),
}


@pytest.mark.parametrize("message", CLASHES)
def test_clashes_are_named(message, tmp_path):
    g = Graph()
    CLASHES[message](g, g.input("x", ["n", 6]))
    assert message in " ".join(say(g.save(tmp_path), "check", status=1).split())


def test_extreme_numbers_in_a_file_are_survived():
    g = Graph()
    inputs = [
        g.input("x", ["n", 2**40]),
        g.const([[1, 2], [INT64_MAX, INT64_MIN]]),
        g.const(np.zeros((0, 2), "int64")),
    ]
    for x, a in itertools.product(inputs, [INT64_MAX, INT64_MIN, INT64_MIN + 2**40 + 1, 2**62, -1, 0, 64]):
        one, pair = g.const([a]), g.const([a, a])
        for (
            op
        ) in "Reshape Expand Tile Gather GatherND Squeeze Unsqueeze ReduceSum CumSum CenterCropPad".split():
            g.op(op, x, one)
            g.op(op, x, pair)
        for op in "Add Sub Mul Div Mod Pow Less Equal BitShift Compress".split():
            g.op(op, x, one)
        for op in "Flatten Concat ArgMax Softmax Unique".split():
            g.op(op, x, axis=a)
        g.Slice(x, one, one, g.const([1]), one)
        g.Slice(x, g.const([1]), one, g.const([0]), one)
        g.Pad(x, g.const([a, a, 1, 1]))
        g.Split(x, pair, outputs=2)
        g.TopK(x, one, outputs=2)
        g.Shape(x, start=a, end=a)
        g.Range(g.const(1), one, one)
        g.ConstantOfShape(pair)
        g.GatherND(x, pair, batch_dims=a)
    survivor = g.Relu("x")
    assert stated_values(g.model())[survivor]["shape"] == ["n", 2**40]
