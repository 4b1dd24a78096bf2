"""Elementwise ops, and the contents that they work out for tensors made of sizes."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from graphs import Graph
from judge import assert_shapes, stated_values

SIZES = [{"n": n, "m": m} for n, m in [(1, 1), (2, 7), (3, 3), (10, 4), (21, 1), (30, 64), (255, 2)]]
FLOAT, INT64 = TensorProto.FLOAT, TensorProto.INT64


def two_sizes(opset=21):
    g = Graph(opset)
    shape = g.Shape(g.input("x", ["n", "m"]))
    return g, g.Gather(shape, g.const(0)), g.Gather(shape, g.const(1))


def assert_contents(g, *names, sizes=SIZES):
    """The runs agree with all that is stated, and every element of these values is stated."""
    stated = assert_shapes(g.model(), *sizes)
    for name in names:
        contents = stated[name].get("contents")
        assert contents and all(element not in (None, "?") for element in contents), stated[name]
    return stated


@pytest.mark.parametrize("op", ["Add", "Sub", "Mul", "Div", "Mod", "Min", "Max", "Equal", "Less", "Greater"])
def test_integer_ops_on_either_sign(op):
    g, n, m = two_sizes()
    signed = g.Sub(n, g.const(5))
    pairs = [(n, m), (signed, g.const(3)), (signed, g.const(-3)), (g.Neg(n), m), (g.const(-7), g.const(2))]
    assert_contents(g, *(g.op(op, a, b) for a, b in pairs))


def test_fmod_follows_the_dividend():
    g, n, m = two_sizes()
    pairs = [(g.Sub(n, g.const(5)), g.const(3)), (n, g.const(-4)), (g.const([-7.5, 7.5]), g.const(2.0))]
    assert_contents(g, *(g.Mod(a, b, fmod=1) for a, b in pairs))


def test_unary_ops_clip_and_powers():
    g, n, m = two_sizes()
    signed = g.Sub(n, m)
    results = [g.op(op, signed) for op in ("Neg", "Abs", "Sign", "BitwiseNot")]
    results += [g.Clip(n, g.const(2), g.const(9)), g.Clip(n, "", m), g.Pow(n, g.const(2))]
    results += [g.Pow(g.const(256), g.const(0.5)), g.Sqrt(g.const(2.0)), g.Reciprocal(g.const(3.0))]
    assert_contents(g, *results)


def test_a_size_is_never_minus_one():
    g, _, _ = two_sizes()
    target = g.Concat(g.Shape("x"), g.const([-1]), axis=0)
    chosen = g.Where(g.Equal(target, g.const(-1)), g.const(1), target)
    assert assert_contents(g, chosen)[chosen]["contents"] == ["n", "m", 1]


def test_undecided_conditions_become_formulas():
    g, n, m = two_sizes()
    small, wide = g.LessOrEqual(n, g.const(3)), g.GreaterOrEqual(m, g.const(4))
    conditions = [g.And(small, wide), g.Or(small, wide), g.Xor(small, wide), g.Not(small)]
    assert_contents(g, *(g.Where(condition, n, m) for condition in conditions))


@pytest.mark.parametrize("rounding", ["Floor", "Ceil", "Identity"])
@pytest.mark.parametrize(
    ("op", "factor"), [("Div", 7), ("Div", -2), ("Mul", 1.5), ("Mul", 0.1), ("Mul", 1 / 3)]
)
def test_sizes_pass_through_floats(op, factor, rounding):
    g = Graph()
    size = g.Cast(g.Shape(g.input("x", ["n"])), to=FLOAT)
    result = g.Cast(g.op(rounding, g.op(op, size, g.const(float(factor)))), to=INT64)
    assert_contents(g, result, sizes=[{"n": n} for n in [*range(1, 130), 209_999, 210_000]])


def test_round_takes_halves_to_even():
    g, n, _ = two_sizes()
    assert_contents(g, *(g.Round(g.Div(g.Cast(n, to=FLOAT), g.const(d))) for d in (2.0, 4.0, -2.0)))


@pytest.mark.parametrize("factor", [0.7, 1.1, 0.3, 0.07, 1 / 49])
def test_floats_that_round_badly_are_not_misstated(factor):
    g = Graph()
    size = g.Cast(g.Shape(g.input("x", ["n"])), to=FLOAT)
    for real in (g.Mul(size, g.const(factor)), g.Mul(g.Div(size, g.const(41.0)), g.const(41.0))):
        g.Floor(real)
        g.Ceil(real)
    assert_shapes(g.model(), *({"n": n} for n in range(1, 300)))


def test_a_size_that_rounding_decides_is_unknown_but_bounded():
    """Detectors scale the shorter side to a fixed length, which floats now and then miss by one."""
    g = Graph()
    sides = g.Cast(g.Shape(g.input("x", ["n", "m"], "bool")), to=FLOAT)
    scale = g.Mul(g.Reciprocal(g.ReduceMin(sides)), g.const(320.0))
    scaled = g.Cast(g.Floor(g.Mul(sides, scale)), to=INT64)
    shorter = g.ReduceMin(scaled)
    sure, close = g.Min(shorter, g.const(200)), g.Min(shorter, g.const(320))
    sizes = [{"n": n, "m": m} for n in range(1, 130) for m in (1, 97, 500)]
    stated = assert_contents(g, sure, sizes=sizes)
    assert "contents" not in stated[scaled] and "contents" not in stated[close]


def test_narrow_types_wrap():
    g, n, _ = two_sizes()
    for code in (TensorProto.INT8, TensorProto.UINT8, TensorProto.UINT32, TensorProto.FLOAT16):
        g.Cast(g.Mul(g.Sub(n, g.const(3)), g.const(33)), to=code)
        g.Cast(g.const([-1, 300, 2049]), to=code)
    narrow = g.Cast(n, to=TensorProto.INT32)
    g.Mul(narrow, g.const(2**30, "int32"))
    g.Add(n, g.const(2**63 - 1))
    assert_contents(g, narrow, g.Add(narrow, narrow), g.Cast(g.const(2**24 + 1), to=FLOAT))


def test_broadcasting_and_result_types():
    g = Graph()
    a, b = g.input("a", ["n", 1, 3]), g.input("b", ["m", 1])
    g.Where(g.Less(a, b), g.Sum(a, b, a), g.Mean(b, a))
    g.PRelu(g.Pow(a, g.const([2, 1, 2])), g.weight(3))
    g.IsNaN(g.Softmax(a))
    g.CastLike(b, g.const(1))
    g.Dropout(a, outputs=2)
    assert_shapes(g.model(), *SIZES)


def test_old_attributes():
    g = Graph(9)
    g.Dropout(g.input("x", ["n", "m"]), outputs=2)
    assert_contents(g, g.Clip(g.Cast(g.Shape("x"), to=FLOAT), min=2.0, max=9.0))


def test_opset_1_as_specified():
    """ONNX Runtime has no kernels this old."""
    g = Graph(1)
    x = g.input("x", ["n", 3, 4, 5])
    expected = {
        g.Add(x, g.weight(3, 4), broadcast=1, axis=1): ("float32", ["n", 3, 4, 5]),
        g.Less(x, g.weight(5), broadcast=1): ("bool", ["n", 3, 4, 5]),
        g.PRelu(x, g.weight(3)): ("float32", ["n", 3, 4, 5]),
        g.Cast(x, to="DOUBLE"): ("float64", ["n", 3, 4, 5]),
        g.Cast(x, to="FLOAT"): ("float32", ["n", 3, 4, 5]),
        g.Reshape(x, shape=[0, -1]): ("float32", ["n", 60]),
        g.Concat(x, x): ("float32", ["n", 6, 4, 5]),
        g.Pad(x, paddings=[0, 0, 1, 0, 0, 0, 2, 0]): ("float32", ["n", 3, 7, 5]),
        g.Tile(x, g.const(2.0), g.const(3.0)): ("float32", ["n", 3, 4, 10]),
    }
    stated = stated_values(g.model())
    assert {name: (stated[name]["dtype"], stated[name]["shape"]) for name in expected} == expected


def test_every_form_of_constant():
    g = Graph()
    numbers = [g.Constant(value_int=3), g.Constant(value_ints=[1, 2]), g.Constant(value_float=0.1)]
    numbers += [
        g.Constant(value_floats=[0.5, 2.0]),
        g.Constant(value=helper.make_tensor("", INT64, [1], [4])),
    ]
    g.Constant(value_string="a")
    g.Constant(value_strings=["a", "b"])
    assert_contents(g, *numbers, sizes=[{}])

    values = helper.make_tensor("values", FLOAT, [1], [5])
    places = helper.make_tensor("places", INT64, [1], [4])
    sparse = g.Constant(sparse_value=helper.make_sparse_tensor(values, places, [2, 3]))
    assert stated_values(g.model())[sparse]["shape"] == [2, 3]


def test_ranges():
    g, n, m = two_sizes()
    for delta in (1, 3, -2):
        g.Range(n, m, g.const(delta))
    g.Range(g.const(0), g.Mul(n, m), m)
    g.Range(g.const(0.5), g.Cast(n, to=FLOAT), g.const(2.0))
    g.Range(g.const(0.0), g.const(0.3), g.const(0.1))
    positions = g.Add(g.Range(g.const(0), n, g.const(1)), g.const(2))
    ends = [g.ReduceMax(positions), g.ReduceMin(g.Sub(m, positions))]
    assert_contents(g, g.Range(n, g.Add(n, g.const(3)), g.const(1)), *ends)


def test_contents_move_with_their_elements():
    g, n, _ = two_sizes()
    row = g.Concat(g.Shape("x"), g.const([5, 0, -2, 7]), axis=0)
    table = g.Reshape(row, g.const([3, 2]))
    places = g.const([[1, 0], [-1, 2]])
    moved = [
        g.Transpose(g.Slice(table, g.const([-1]), g.const([-(2**63)]), g.const([0]), g.const([-1]))),
        g.Tile(table, g.const([2, 2])),
        g.Expand(g.Unsqueeze(table, g.const([1])), g.const([2, 1])),
        g.Pad(table, g.const([1, -1, 0, 2]), n),
        g.Concat(table, table, axis=1),
        *g.Split(table, g.const([1, 2]), outputs=2),
        g.Gather(table, g.const([[1], [-2]]), axis=1),
        g.GatherElements(table, places),
        g.GatherND(table, g.const([[2, 0], [0, -1]])),
        g.GatherND(table, g.const([[1], [0], [1]]), batch_dims=1),
        g.ScatterND(table, g.const([[1]]), g.const([[8, 9]])),
        g.ScatterElements(table, places, places, reduction="add"),
        g.CumSum(table, g.const(0), exclusive=1, reverse=1),
        g.ReduceProd(g.Shape("x")),
        g.ReduceSum(table, g.const([0]), keepdims=0),
        g.ReduceMax(table, g.const([1])),
        g.Compress(row, g.const([True, False, True])),
        g.NonZero(table),
        g.Size("x"),
        *g.TopK(g.const([[3, 9, 3], [1, 0, 4]]), g.const([2]), outputs=2),
    ]
    assert_contents(g, *moved)


def test_partly_known_contents():
    g, _, _ = two_sizes()
    target = g.Concat(g.input("rows", [1], "int64"), g.const([1]), axis=0)
    reshaped = g.Reshape("x", target)
    stated = assert_shapes(g.model(), *SIZES, feeds=lambda sizes: {"rows": np.array([-1])})
    assert stated[reshaped]["shape"][1] == 1


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_one_hot_places_a_size(axis):
    g, n, _ = two_sizes()
    values = g.Concat(g.const([1]), g.Unsqueeze(n, g.const([0])), axis=0)
    repeats = g.Reshape(g.OneHot(g.const([1]), g.const(2), values), g.const([-1]))
    g.Tile("x", repeats)
    assert_contents(g, repeats, g.OneHot(g.const([[0, -1, 2], [3, -3, -4]]), g.const(3), values, axis=axis))


def test_the_larger_half_of_a_size_is_not_empty():
    """A target that might be 0 would copy a size of the data instead."""
    g = Graph()
    image = g.Conv(g.input("x", [1, 1, "n"]), g.weight(3, 1, 4), strides=[4])
    length = g.Shape(image, start=2)
    half = g.Sub(length, g.Div(length, g.const([2])))
    kept = g.Slice(image, g.const([0]), half, g.const([2]))
    flat = g.Reshape(kept, g.Concat(g.const([1]), half, g.const([-1]), axis=0))
    stated = assert_shapes(g.model(), *({"n": n} for n in range(4, 21)))
    assert stated[flat]["shape"][2] == 3


def test_halving_after_padding_to_an_even_size_stays_short():
    g = Graph()
    x = g.input("x", ["n"])
    for _ in range(3):
        pads = g.Concat(g.const([0]), g.Mod(g.Shape(x), g.const([2])), axis=0)
        x = g.Slice(g.Pad(x, pads), g.const([1]), g.const([2**63 - 1]), g.const([0]), g.const([2]))
    stated = assert_shapes(g.model(), *({"n": n} for n in range(1, 18)))
    assert stated[x]["shape"] == ["(n+7)//8"]


def test_division_of_a_size_that_dips_just_below_zero():
    g, n, m = two_sizes()
    dips = [g.Div(g.Sub(n, g.const(k)), divisor) for k in (2, 3, 4) for divisor in (g.const(2), m)]
    stated = assert_contents(g, *dips)
    assert stated[dips[0]]["contents"][0].count("//") == 1
