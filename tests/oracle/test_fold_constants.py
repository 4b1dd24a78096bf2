"""fold-constants, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

from driver import MODELS
from graphs import Graph
from judge import session
from rewrites import assert_rewrite, ops, rewritten

RNG = np.random.default_rng(0)
END = np.iinfo(np.int64).max
SPECIAL = np.float32([0, -0.0, 1, -1, 0.5, 2.5, -1.5, np.inf, -np.inf, np.nan, 1e-40, 3e38])


def real(*shape, dtype="float32"):
    return RNG.uniform(-4, 4, shape).astype(dtype)


def whole(*shape, dtype="int64", low=-9, high=10):
    return RNG.integers(low, high, shape).astype(dtype)


def case(op, *inputs, **attrs):
    return op, inputs, attrs


def model_of(cases, opset=21):
    g = Graph(opset)
    for op, inputs, attrs in cases:
        g.op(op, *("" if item is None else g.const(item) for item in inputs), **attrs)
    return g.model()


def assert_folded(cases, opset=21, ulps=0):
    before = model_of(cases, opset)
    after = rewritten(before, "pass fold-constants")
    assert ops(after) == []
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in after.graph.initializer}
    for output, wanted in zip(before.graph.output, session(before).run(None, {}), strict=True):
        got = stored[output.name]
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), output.name
        if ulps and got.dtype.kind == "f":
            margin = ulps * np.finfo(got.dtype).eps
            np.testing.assert_allclose(got, wanted, rtol=margin, atol=margin, err_msg=output.name)
        else:
            np.testing.assert_array_equal(got, wanted, output.name)
            assert (np.signbit(got) == np.signbit(wanted))[got == got].all(), output.name


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16"])
def test_float_arithmetic_is_exact(dtype):
    with np.errstate(over="ignore"):
        a = np.concatenate([SPECIAL.astype(dtype), real(40, dtype=dtype)])
    binary = "Add Sub Mul Div Equal Less Greater LessOrEqual GreaterOrEqual".split()
    unary = "Neg Abs Floor Ceil Round IsNaN IsInf".split()
    assert_folded([case(op, a[:, None], a) for op in binary] + [case(op, a) for op in unary])


def test_other_float_ops_are_exact():
    a, b, c = real(3, 1, 7), real(5, 1), real(7)
    assert_folded(
        [case(op, a, b, c) for op in ("Sum", "Mean", "Min", "Max")]
        + [case(op, SPECIAL, np.float32([[np.nan], [0.25]])) for op in ("Min", "Max")]
        + [case("Mod", a, b, fmod=1), case("Sign", a), case("Relu", a), case("Where", b > 0, a, c)]
        + [case("Clip", a, -1.0, 2.0), case("Clip", a, None, 2.0), case("Clip", a, 2.0, 1.0)]
        + [case("IsInf", SPECIAL, detect_negative=0), case("Range", 0.1, 9.0, 0.3)]
    )


def test_transcendental_functions():
    names = "Exp Log Sqrt Reciprocal Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Erf Sigmoid"
    a = real(50)
    assert_folded([case(op, a) for op in names.split()] + [case("Pow", abs(a), a), case("Pow", a, 3)], ulps=4)


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint8"])
def test_integer_arithmetic_wraps(dtype):
    top = np.iinfo(dtype).max
    a, b = np.append(whole(20), [top, top - 1]).astype(dtype), np.int64([[3], [-2], [7]]).astype(dtype)
    binary = "Add Sub Mul Div Mod Min Max Equal Less BitwiseAnd BitwiseOr BitwiseXor".split()
    assert_folded([case(op, a, b) for op in binary] + [case(op, a) for op in ("Abs", "Sign", "BitwiseNot")])


def test_logic_and_bits():
    p, q, bits = real(4, 1) > 0, real(5) > 0, whole(9, dtype="uint32", low=0, high=32)
    assert_folded(
        [case(op, p, q) for op in ("And", "Or", "Xor", "Equal")]
        + [case("Not", p), case("Pow", whole(9), 3), case("Mod", whole(9), -4, fmod=1), case("Neg", whole(3))]
        + [case("BitShift", bits * 999, bits, direction=side) for side in ("LEFT", "RIGHT")]
    )


def test_casts_round_to_nearest():
    floats = np.concatenate([SPECIAL, np.float32([65519, 65520, 2049, 2051, 6e-8, 2.9e-8]), real(200)])
    ints = np.int64([2**53 + 2**29 + 1, -129, 300, 0, END, 2**31])
    T = TensorProto
    assert_folded(
        [case("Cast", floats, to=to) for to in (T.FLOAT16, T.DOUBLE, T.BOOL)]
        + [case("Cast", ints, to=to) for to in (T.FLOAT, T.DOUBLE, T.INT8, T.UINT16, T.INT32, T.BOOL)]
        + [case("Cast", real(30), to=T.INT8), case("CastLike", real(5) > 0, real(1))]
    )
    after = rewritten(model_of([case("Cast", floats, to=T.BFLOAT16)]), "pass fold-constants")
    got = numpy_helper.to_array(after.graph.initializer[0])
    np.testing.assert_array_equal(got.astype("float32"), floats.astype(got.dtype).astype("float32"))


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_movement(dtype):
    a, seven = real(3, 4, 5, dtype=dtype), np.array(7, dtype)
    assert_folded(
        [
            case("Reshape", a, [0, -1]),
            case("Flatten", a, axis=2),
            case("Unsqueeze", a, [0, -1]),
            case("Squeeze", a[:1], [0]),
            case("Identity", a),
            case("Transpose", a),
            case("Transpose", a, perm=[1, 2, 0]),
            case("Concat", a, a[:, :0], a[:, :2], axis=-2),
            case("Split", a, [0, 1, 3], axis=1, outputs=3),
            case("Split", a, axis=2, num_outputs=2, outputs=2),
            case("Slice", a, [1, -1], [END, -END], [0, 2], [1, -2]),
            case("Slice", a, [-99, 99], [2, -99], [1, -1], [END, -1]),
            case("Slice", a, [2], [1]),
            case("Expand", a[:, :1], [2, 1, 3, 1]),
            case("Tile", a, [2, 1, 3]),
            case("Pad", a, [1, -1, 0, 0, 2, -2], seven),
            case("Pad", a, [1, 2], None, [-1]),
            *(case("Pad", a, [1, 0, 2, 2, 3, 0], mode=mode) for mode in ("edge", "reflect", "wrap")),
            case("Trilu", a),
            case("Trilu", a, -1, upper=0),
            case("Gather", a, [[-1, 0], [2, 2]], axis=1),
            case("Gather", a, 1),
            case("GatherElements", a, whole(2, 6, 5, low=-4, high=4), axis=1),
            case("GatherND", a, [[0, -1], [2, 1]]),
            case("GatherND", a, whole(3, 2, 1, low=-4, high=4), batch_dims=1),
            case("ScatterND", a, [[0, -1], [2, 1]], a[0, :2]),
            case("ScatterElements", a, [[[0, -1], [2, 1]]], a[1:2, :2, :2], axis=2),
            case("EyeLike", a[0], k=-1),
            case("NonZero", a.astype("int64").astype(dtype)),
        ]
    )


def test_generators():
    assert_folded(
        [
            case("ConstantOfShape", [3, 7]),
            case("ConstantOfShape", [3, 70], value=numpy_helper.from_array(np.int32([5]))),
            case("ConstantOfShape", [0, 2]),
            case("Range", 900, -3, -4),
            case("OneHot", [[0, -1], [9, 2]], 4, [0.5, 3.0], axis=1),
            case("Shape", real(2, 3)),
        ]
    )


def test_reductions():
    a, n = real(3, 4, 5), whole(3, 4, 5)
    names = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare".split()
    assert_folded(
        [case(f"Reduce{name}", abs(a), [0, -1], keepdims=0) for name in names]
        + [case(f"Reduce{name}", n, [1]) for name in ("Max", "Min", "Prod", "Sum", "L1", "Mean")]
        + [case("ReduceMax", a)]
        + [case("CumSum", x, 1, exclusive=e, reverse=r) for x in (a, n) for e in (0, 1) for r in (0, 1)]
        + [
            case(op, n.astype("float32"), axis=1, select_last_index=last)
            for op in ("ArgMax", "ArgMin")
            for last in (0, 1)
        ]
        + [case("TopK", n, [3], axis=1, largest=largest, outputs=2) for largest in (0, 1)],
        ulps=8,
    )


def test_old_opsets_give_operands_as_attributes():
    a = real(3, 1, 5)
    cases = [
        case("Slice", a, starts=[1], ends=[-1], axes=[2]),
        case("Pad", a, pads=[1, 0, 0, 0, 1, 2], value=1.5),
        case("Clip", a, min=-1.0),
        case("Squeeze", a, axes=[1]),
        case("Split", a, split=[1, 2], outputs=2),
        case("ReduceMax", a, axes=[2]),
        case("TopK", a, k=2, outputs=2),
    ]
    assert_folded(cases, opset=9)


def test_what_runtimes_disagree_on_or_refuse_stays():
    cases = [
        case("Div", [1, 2], [1, 0]),
        case("Div", [-END - 1], [-1]),
        case("Cast", [3e9], to=TensorProto.INT32),
        case("Cast", [np.nan], to=TensorProto.INT64),
        case("Cast", [-1.0], to=TensorProto.UINT8),
        case("Gather", real(300), np.arange(200) * 2),
        case("ReduceMax", SPECIAL),
        case("Less", np.uint64([2**63]), np.uint64([1])),
        case("RandomUniform", shape=[2]),
        case("RandomNormalLike", real(2)),
        case("DequantizeLinear", whole(2, 2, dtype="int8"), 0.5),
        case("Cast", whole(2, 2, dtype="int8"), to=TensorProto.FLOAT),
        case("Cast", real(2, 2, dtype="float16"), to=TensorProto.FLOAT),
        case("ConstantOfShape", [2**31 - 1, 2**31 - 1]),
    ]
    model = model_of(cases)
    assert ops(rewritten(model, "pass fold-constants fold-shapes")) == ops(model)


def test_the_file_does_not_bloat():
    model = onnx.load(MODELS / "cases" / "fold-bloat.onnx")
    assert ops(rewritten(model, "pass fold-constants")) == ["ConstantOfShape", "Add"]
    assert ops(assert_rewrite(model, "fold-constants limit=5M")) == ["Add"]


def test_a_large_weight_is_folded_only_if_the_original_goes():
    g = Graph()
    x, own, shared, parted = g.input("x", [1, 300]), *(g.weight(300, 300) for _ in range(3))
    g.MatMul(x, g.Transpose(own))
    g.MatMul(g.MatMul(x, shared), g.Transpose(shared))
    for start in (0, 100, 200):
        g.MatMul(x, g.Slice(parted, g.const([start]), g.const([start + 100]), g.const([1])))
    model = g.model()
    after = assert_rewrite(model, "fold-constants")
    assert [op for op in ops(after) if op != "MatMul"] == ["Transpose"]
    assert after.ByteSize() <= model.ByteSize()


def test_a_chain_of_large_results_folds_where_its_end_is_small():
    g = Graph()
    ones = g.ConstantOfShape(g.const([400, 400]), value=numpy_helper.from_array(np.float32([1])))
    scaled = g.Mul(ones, g.weight(400))
    chosen = g.Where(g.Less(scaled, g.const(0.5)), ones, scaled)
    g.Add(g.input("x", [400]), g.ReduceMin(chosen, g.const([0])))
    assert ops(assert_rewrite(g.model(), "fold-constants")) == ["Add"]


def test_folding_inside_a_branch_leaves_it_a_result():
    g, yes, no = Graph(), Graph(prefix="yes"), Graph(prefix="no")
    w = g.weight(40)
    yes_block, no_block = yes.block(yes.Neg(yes.Abs(w))), no.block(no.Add(w, no.weight(40)))
    g.If(g.input("c", [], "bool"), then_branch=yes_block, else_branch=no_block)
    after = assert_rewrite(g.model(), "fold-constants", {"c": 0}, {"c": 1}, feeds=condition)
    assert [node.op_type for attr in after.graph.node[0].attribute for node in attr.g.node] == [
        "Constant"
    ] * 2


def condition(sizes):
    return {"c": np.array(sizes["c"], bool)}
