"""The fuse-* passes: where each must fire, and near misses where it must not."""

import itertools
import math

import numpy as np
import onnx
import pytest

from driver import MODELS
from graphs import Graph
from rewrites import assert_rewrite, op_counts, ops, rewritten

SIZES = {"n": 1}, {"n": 3}


def fused(g, passes, *outputs, dtype="float32"):
    tolerance = {"float16": 5e-3, "float32": 1e-5, "float64": 1e-12}.get(dtype, 0)
    return ops(assert_rewrite(g.model(*outputs), passes, *SIZES, tolerance=tolerance))


def assert_left_alone(g, passes, *outputs):
    model = g.model(*outputs)
    assert op_counts(rewritten(model, f"pass {passes}").graph) == op_counts(model.graph)


def layer(g, op="Conv", group=1, bias=True, dtype="float32", **attrs):
    """Has six channels; an image is also six wide."""
    if op == "Gemm":
        x, shape = g.input("x", ["n", 4], dtype), (6, 4) if attrs.get("transB") else (4, 6)
    else:
        x, attrs = g.input("x", ["n", 4, 6, 6], dtype), attrs | {"group": group, "pads": [1] * 4}
        shape = (6, 4 // group, 3, 3) if op == "Conv" else (4, 6 // group, 3, 3)
    return g.op(op, x, g.weight(*shape, dtype=dtype), *[g.weight(6, dtype=dtype)] * bias, **attrs)


def batchnorm(g, x, dtype="float32", **attrs):
    return g.BatchNormalization(x, *(g.weight(6, dtype=dtype) for _ in range(4)), epsilon=0.01, **attrs)


LAYERS = [
    *({"op": op, "group": group} for op in ("Conv", "ConvTranspose") for group in (1, 2)),
    {"op": "Gemm", "transB": 1},
    {"op": "Gemm", "alpha": 0.5, "beta": 3.0},
]


@pytest.mark.parametrize("kind", LAYERS, ids=str)
@pytest.mark.parametrize("bias", [False, True])
def test_batchnorm_and_channel_arithmetic(kind, bias):
    g, shape = Graph(), (6,) if kind["op"] == "Gemm" else (6, 1, 1)
    y = batchnorm(g, g.Mul(g.weight(*shape), layer(g, bias=bias, **kind)))
    g.Sub(g.Add(g.weight(1, *shape), g.Div(y, g.const(3.0))), g.weight(*shape))
    passes = "fuse-conv-mul fuse-conv-batchnorm fuse-conv-mul fuse-conv-add"
    assert fused(g, passes) == [kind["op"]]


@pytest.mark.parametrize(("op", "dtype", "opset"), [("Conv", "float16", 15), ("Gemm", "float64", 9)])
def test_batchnorm_types(op, dtype, opset):
    g = Graph(opset)
    batchnorm(g, layer(g, op, dtype=dtype), dtype)
    after = assert_rewrite(g.model(), "fuse-conv-batchnorm", *SIZES, tolerance=5e-3)
    assert ops(after) == [op]


def test_batchnorm_near_misses():
    g = Graph()
    batchnorm(g, layer(g), training_mode=1, outputs=3)
    assert_left_alone(g, "fuse-conv-batchnorm")
    g = Graph()
    y = layer(g)
    assert_left_alone(g, "fuse-conv-batchnorm", y, batchnorm(g, y))


@pytest.mark.parametrize(("kernel", "norms"), [(1, 0), (5, 2)])
def test_a_shared_weight_is_copied_only_if_small(kernel, norms):
    g = Graph()
    x, w = g.input("x", ["n", 4, 6, 6]), g.weight(6, 4, kernel, kernel)
    batchnorm(g, g.Conv(x, w))
    batchnorm(g, g.Conv(x, w))
    assert fused(g, "fuse-conv-batchnorm").count("BatchNormalization") == norms


@pytest.mark.parametrize("op", ["Add", "Mul"])
@pytest.mark.parametrize("shape", [(6,), (6, 1), (6, 1, 1, 1), (1, 1, 6, 1, 1), (1,) * 5, (6, 6, 6)], ids=str)
def test_a_constant_that_is_not_per_channel(op, shape):
    g = Graph()
    g.op(op, layer(g), g.weight(*shape))
    assert_left_alone(g, "fuse-conv-add fuse-conv-mul")


@pytest.mark.parametrize(("op", "number"), [("Mul", np.inf), ("Div", 0), ("Div", 1e-6), ("Mul", 1e-6)])
def test_a_factor_that_the_weight_cannot_hold(op, number):
    g = Graph()
    g.op(op, layer(g, dtype="float16"), g.const(number, "float16"))
    assert_left_alone(g, "fuse-conv-mul")


@pytest.mark.parametrize("op", ["Sub", "Div"])
def test_the_layer_on_the_right(op):
    g = Graph()
    g.op(op, g.const(2.0), layer(g))
    assert_left_alone(g, "fuse-conv-add fuse-conv-mul")


WIDTHS = [0, 0, 1, 2, 0, 0, 0, 1]
POOL = {"kernel_shape": [4, 4], "strides": [2, 2]}


@pytest.mark.parametrize(
    ("opset", "widths", "pad", "op", "attrs", "fires"),
    [
        (9, WIDTHS, {}, "Conv", {}, True),
        (9, WIDTHS, {"value": 1.0}, "Conv", {}, False),
        (13, WIDTHS, {"value": 0.0}, "Conv", {"pads": [1, 0, 2, 1], "strides": [2, 1]}, True),
        (13, WIDTHS, {"value": 1.0}, "Conv", {}, False),
        (13, WIDTHS, {"mode": "reflect"}, "Conv", {}, False),
        (13, WIDTHS, {}, "Conv", {"auto_pad": "VALID"}, True),
        (13, WIDTHS, {}, "Conv", {"auto_pad": "SAME_UPPER"}, False),
        (13, [0, 0, -1, 0, 0, 0, 1, 0], {}, "Conv", {}, False),
        (13, [1, 0, 1, 0, 0, 0, 1, 0], {}, "Conv", {}, False),
        (18, [1, 2, 3, 0], {"axes": [-1, 2]}, "Conv", {}, True),
        (18, [1, 2], {"axes": [0]}, "Conv", {}, False),
        (13, WIDTHS, {}, "AveragePool", POOL, True),
        (19, WIDTHS, {}, "AveragePool", POOL | {"pads": [1] * 4, "count_include_pad": 1}, True),
        (13, WIDTHS, {}, "AveragePool", POOL | {"pads": [1] * 4}, False),
        (13, WIDTHS, {}, "AveragePool", POOL | {"ceil_mode": 1}, False),
        (13, WIDTHS, {}, "AveragePool", {"kernel_shape": [2, 2]}, False),
        (13, WIDTHS, {}, "MaxPool", POOL, False),
    ],
)
def test_pad(opset, widths, pad, op, attrs, fires):
    g = Graph(opset)
    x = g.input("x", ["n", 4, 6, 6])
    if opset < 11:
        padded = g.Pad(x, pads=widths, **pad)
    else:
        rest = [g.const(pad[key]) if key in pad else "" for key in ("value", "axes")][: 1 + (opset > 17)]
        padded = g.Pad(x, g.const(widths), *rest, mode=pad.get("mode", "constant"))
    g.op(op, padded, *[g.weight(2, 4, 3, 3)] * (op == "Conv"), **attrs)
    assert fused(g, "fuse-pad-conv") == ([op] if fires else ["Pad", op])


def test_pad_before_maxpool_stays():
    model = onnx.load(MODELS / "cases" / "pad-maxpool.onnx")
    assert ops(rewritten(model, "pass fuse-pad-conv")) == ops(model)


@pytest.mark.parametrize(
    ("left", "addend", "dtype", "fires"),
    [
        *((["n", 4], shape, "float32", True) for shape in ([], [5], [1, 5], ["n", 1], ["n", 5])),
        (["n", 4], [5], "float64", True),
        (["n", 4], [5], "float16", True),
        (["n", 4], [5], "int32", False),
        (["n", 4], [1, 1, 5], "float32", False),
        ([1, 4], ["n", 5], "float32", False),
        ([2, "n", 4], [5], "float32", False),
        ([4], [5], "float32", False),
    ],
)
def test_matmul_add(left, addend, dtype, fires):
    g = Graph(13)
    g.Add(g.input("c", addend, dtype), g.MatMul(g.input("x", left, dtype), g.weight(4, 5, dtype=dtype)))
    assert fused(g, "fuse-matmul-add", dtype=dtype) == (["Gemm"] if fires else ["MatMul", "Add"])


def test_gemm_without_addend():
    g = Graph()
    g.Add(layer(g, "Gemm", bias=False, transB=1, alpha=2.0, beta=0.0), g.input("c", ["n", 6]))
    assert fused(g, "fuse-matmul-add") == ["Gemm"]


def layer_norm(g, form, axes=(-1,), shape=(4,), dtype="float32", power=2, second_axes=None):
    """Gives the centred input too."""

    def average(value, axes):
        return g.ReduceMean(value, axes=axes) if g.opset < 18 else g.ReduceMean(value, g.const(axes))

    x, scale, bias = g.input("x", ["n", 4, 4], dtype), *(g.weight(*shape, dtype=dtype) for _ in "sb")
    mean = average(x, axes)
    centred = g.Sub(x, mean)
    square = g.Pow(centred, g.const(power, dtype)) if form == "torch" else g.Mul(centred, centred)
    deviation = g.Sqrt(g.Add(g.const(0.01, dtype), average(square, second_axes or axes)))
    if form == "torch":
        return centred, g.Add(g.Mul(g.Div(centred, deviation), scale), bias)
    if form == "reciprocal":
        return centred, g.Add(bias, g.Mul(scale, g.Mul(g.Reciprocal(deviation), centred)))
    gain = g.Mul(g.Reciprocal(deviation), scale)
    return centred, g.Add(g.Mul(x, gain), g.Sub(bias, g.Mul(mean, gain)))


@pytest.mark.parametrize("form", ["torch", "reciprocal", "tensorflow"])
class TestLayerNorm:
    @pytest.mark.parametrize(
        ("opset", "options"),
        [
            (17, {}),
            (18, {"axes": (2, 1), "shape": (4, 4)}),
            (18, {"shape": (1, 1, 4)}),
            (18, {"shape": ()}),
            (18, {"dtype": "float16"}),
        ],
    )
    def test_fires(self, form, opset, options):
        g = Graph(opset)
        layer_norm(g, form, **options)
        assert fused(g, "fuse-layer-norm", dtype=options.get("dtype", "float32")) == ["LayerNormalization"]

    @pytest.mark.parametrize(
        ("opset", "options"),
        [(16, {}), (18, {"axes": (1,)}), (18, {"second_axes": (1, 2)}), (18, {"dtype": "float64"})],
    )
    def test_near_miss(self, form, opset, options):
        g = Graph(opset)
        layer_norm(g, form, **options)
        assert_left_alone(g, "fuse-layer-norm")

    def test_intermediate_is_an_output(self, form):
        g = Graph()
        assert_left_alone(g, "fuse-layer-norm", *layer_norm(g, form))

    def test_scale_along_another_axis(self, form):
        g = Graph()
        layer_norm(g, form, shape=(4, 1))
        assert "Mul" in fused(g, "fuse-layer-norm")


def test_layer_norm_with_pools_and_a_repeated_difference():
    g = Graph()
    x = g.input("x", ["n", 3, 4])
    mean = g.GlobalAveragePool(x)
    variance = g.GlobalAveragePool(g.Pow(g.Sub(x, mean), g.const(2)))
    g.Mul(g.Sub(x, mean), g.Div(g.const(1.0), g.Sqrt(g.Add(variance, g.const(1e-3)))))
    assert fused(g, "fuse-layer-norm") == ["LayerNormalization"]


def test_layer_norm_needs_a_square():
    g = Graph()
    layer_norm(g, "torch", power=4)
    assert_left_alone(g, "fuse-layer-norm")


def gelu(g, curve, order=(0, 1, 2), dtype="float32", error=1.0, shape=()):
    """Gives the gate too."""

    def number(value):
        return g.const(np.full(shape, value), dtype)

    x, root = g.Mul(g.input("x", ["n", 8], dtype), g.const(3, dtype)), math.sqrt(2 / math.pi) * error
    if curve == "erf":
        bent = g.Erf(g.Div(x, number(math.sqrt(2) * error)))
    elif curve == "pow":
        bent = g.Tanh(g.Mul(number(root), g.Add(x, g.Mul(g.Pow(x, number(3)), number(0.044715)))))
    else:
        bent = g.Tanh(g.Mul(g.Mul(x, number(root)), g.Add(number(1), g.Mul(g.Mul(number(0.044715), x), x))))
    factors = [x, g.Add(bent, number(1)), number(0.5)]
    return factors[1], g.Mul(g.Mul(factors[order[0]], factors[order[1]]), factors[order[2]])


@pytest.mark.parametrize("curve", ["erf", "pow", "factored"])
class TestGelu:
    @pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
    def test_fires(self, curve, order):
        g = Graph(20)
        gelu(g, curve, order)
        assert fused(g, "fuse-gelu") == ["Mul", "Gelu"]

    def test_half(self, curve):
        g = Graph(20)
        gelu(g, curve, dtype="float16")
        assert fused(g, "fuse-gelu", dtype="float16") == ["Mul", "Gelu"]

    @pytest.mark.parametrize(
        ("opset", "options"),
        [(19, {}), (20, {"error": 1.001}), (20, {"shape": (1, 1, 1)}), (20, {"dtype": "float64"})],
    )
    def test_near_miss(self, curve, opset, options):
        g = Graph(opset)
        gelu(g, curve, **options)
        assert_left_alone(g, "fuse-gelu")

    def test_gate_is_an_output(self, curve):
        g = Graph(20)
        assert_left_alone(g, "fuse-gelu", *gelu(g, curve))


@pytest.mark.parametrize(("opset", "six", "fires"), [(14, 6.0, True), (13, 6.0, False), (14, 5.0, False)])
def test_hard_swish(opset, six, fires):
    g = Graph(opset)
    x = g.Mul(g.input("x", ["n", 20]), g.const(5.0))
    g.Mul(g.HardSigmoid(x, alpha=1 / six), x)
    g.Div(g.Mul(x, g.Clip(g.Add(x, g.const(3.0)), g.const(0.0), g.const(six))), g.const(six))
    assert fused(g, "fuse-hard-swish").count("HardSwish") == 2 * fires


@pytest.mark.parametrize(
    ("reduced", "restored", "fires"),
    [([1], [-2], True), ([2, 0], [0, 2], True), ([1], [2], False), ([1], [1, 2], False)],
)
def test_reduce_unsqueeze(reduced, restored, fires):
    g = Graph(13)
    x = g.input("x", ["n", 3, 4])
    g.Unsqueeze(g.ReduceSum(x, g.const(reduced), keepdims=0), g.const(restored))
    g.Unsqueeze(g.ReduceMax(x, axes=reduced, keepdims=0), g.const(restored))
    g.Unsqueeze(g.ArgMax(x, axis=1, keepdims=0), g.const([1]))
    assert fused(g, "fuse-reduce-unsqueeze").count("Unsqueeze") == (0 if fires else 2)


def test_fusion_in_a_branch():
    g, branches = Graph(), {}
    x = g.input("x", ["n", 4, 6, 6])
    outer = g.Conv(x, g.weight(6, 4, 1, 1))
    for name in ("then_branch", "else_branch"):
        b = Graph(prefix=name)
        conv = b.Conv(x, b.weight(6, 4, 1, 1)) if name == "then_branch" else outer
        branches[name] = b.block(batchnorm(b, conv))
    model = g.model(g.If(g.const(True), **branches))
    after = assert_rewrite(model, "fuse-conv-batchnorm", *SIZES)
    assert op_counts(after.graph) == {"If": 1, "Conv": 2, "BatchNormalization": 1}
