"""to-half and to-float, judged by ONNX's type checker and by ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from driver import MODELS, refusal
from graphs import Graph
from judge import random_inputs, session
from rewrites import assert_same_tensors, op_counts, ops, rewritten, with_weights

FLOAT, HALF, BFLOAT = TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.BFLOAT16


def run(model, inputs):
    dtypes = {
        i.name: helper.tensor_dtype_to_np_dtype(i.type.tensor_type.elem_type) for i in model.graph.input
    }
    return session(model).run(None, {name: array.astype(dtypes[name]) for name, array in inputs.items()})


def converted(model, passes, sizes=None, tolerance=5e-3):
    """Also holds that a second run of the pass finds nothing to do."""
    after = rewritten(model, f"pass {passes}")
    onnx.checker.check_model(after, full_check=True)
    assert [o.name for o in after.graph.output] == [o.name for o in model.graph.output]
    inputs = random_inputs(model, sizes or {})
    for got, wanted in zip(run(after, inputs), run(model, inputs), strict=True):
        assert_same_tensors(got.astype(wanted.dtype), wanted, tolerance)
    assert rewritten(after, f"pass {passes}") == after
    return after


def border_types(model):
    return {info.type.tensor_type.elem_type for info in [*model.graph.input, *model.graph.output]}


def input_types(model, op):
    """Of the first node of this op, as ONNX infers them."""
    graph = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
    types = {i.name: i.type.tensor_type.elem_type for i in [*graph.input, *graph.value_info, *graph.output]}
    types |= {tensor.name: tensor.data_type for tensor in graph.initializer}
    return [types[name] for name in next(n for n in graph.node if n.op_type == op).input if name]


def network(dtype="float32"):
    g = Graph()
    hidden = g.MatMul(g.input("x", [2, 4], dtype), g.weight(4, 4, dtype=dtype))
    g.Add(g.Softmax(hidden), g.Mul(g.Exp(hidden), hidden))
    return g


@pytest.mark.parametrize(
    ("dtype", "passes", "border", "inside", "casts"),
    [
        ("float32", "to-half", FLOAT, HALF, 2),
        ("float32", "to-half keep-io=0", HALF, HALF, 0),
        ("float16", "to-float", FLOAT, FLOAT, 0),
        ("float16", "to-float keep-io=1", HALF, FLOAT, 2),
    ],
)
def test_inputs_and_outputs(dtype, passes, border, inside, casts):
    model = onnx.shape_inference.infer_shapes(network(dtype).model())
    model.graph.value_info.extend([*model.graph.input, *model.graph.output])
    after = converted(model, passes)
    assert border_types(after) == {border}
    names = {info.name for info in [*after.graph.input, *after.graph.output]}
    assert all(i.type.tensor_type.elem_type == border for i in after.graph.value_info if i.name in names)
    assert input_types(after, "MatMul") == [inside, inside]
    assert ops(after).count("Cast") == casts


def test_kept_nodes_share_one_cast():
    after = converted(network().model(), "to-half keep-io=0 keep=op:Softmax keep=op:Exp")
    assert input_types(after, "Softmax") == input_types(after, "Exp") == [FLOAT]
    assert input_types(after, "Mul") == [HALF, HALF]
    assert ops(after).count("Cast") == 3


def test_there_and_back_leaves_no_cast():
    model = network().model()
    assert ops(converted(rewritten(model, "pass to-half keep=op:Exp"), "to-float")) == ops(model)


def test_weights_round_as_numpy_does():
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = (halves[:-1] + halves[1:]) / 2
    numbers = np.concatenate([halves, ties, np.nextafter(ties, 0), -np.nextafter(ties, np.inf), [np.inf]])
    g = Graph()
    g.Add(g.input("x", [1]), g.const(numbers, "float32"))
    for passes, dtype in [(["pass to-half"], np.float16), (["pass to-half", "pass to-float"], np.float32)]:
        weight = onnx.numpy_helper.to_array(rewritten(g.model(), *passes).graph.initializer[0])
        assert weight.tobytes() == numbers.astype(np.float16).astype(dtype).tobytes()


def test_bfloat16():
    g = Graph()
    x = g.input("x", [3])
    g.weights.append(helper.make_tensor("w", BFLOAT, [3], [1.5, -2.0, 2.0**100]))
    after = rewritten(g.model(g.Mul(g.Cast(x, to=BFLOAT), "w")), "pass to-float")
    assert ops(after) == ["Mul"]
    assert run(after, {"x": np.ones(3)})[0].tolist() == [1.5, -2.0, 2.0**100]


def test_attributes_that_name_a_type():
    g = Graph()
    x, fill = g.input("x", [2, 2], "float16"), helper.make_tensor("", HALF, [1], [2])
    zeros = g.Mul(
        g.RandomUniform(shape=[2, 2], dtype=HALF), g.Constant(value=helper.make_tensor("", HALF, [], [0]))
    )
    items = g.SequenceInsert(g.SequenceEmpty(dtype=HALF), g.Add(x, g.ConstantOfShape(g.Shape(x), value=fill)))
    g.Add(g.Add(g.SequenceAt(items, g.const(0)), zeros), g.EyeLike(x, dtype=HALF))
    after = rewritten(g.model(), "pass to-float")
    onnx.checker.check_model(after, full_check=True)
    assert "Cast" not in ops(after)
    assert run(after, {"x": np.ones((2, 2))})[0].tolist() == [[4, 3], [3, 4]]


def test_constant_forms():
    g = Graph()
    x = g.input("x", [2])
    g.Sum(x, g.Constant(value_floats=[1.0, 2.0]), g.Constant(value_float=3.0), g.ConstantOfShape(g.Shape(x)))
    assert input_types(converted(g.model(), "to-half"), "Sum") == [HALF] * 4


def test_what_the_schema_keeps_float():
    g = Graph(13)
    x, scales = g.input("x", [1, 1, 4, 4]), g.const([1.0, 1.0, 2.0, 2.0])
    g.CumSum(g.Celu(g.Mul(g.Resize(g.Mul(x, scales), "", scales), g.const(0.5))), g.const(2))
    after = converted(g.model(), "to-half")
    assert input_types(after, "Resize") == [HALF, FLOAT]
    assert input_types(after, "Mul") == [HALF, HALF]


def test_a_scatter_that_adds_stays_float():
    g = Graph()
    g.ScatterND(g.Neg(g.input("x", [3])), g.const([[1], [1]]), g.weight(2), reduction="add")
    assert input_types(converted(g.model(), "to-half"), "ScatterND")[0] == FLOAT


def test_sizes_stay_exact():
    g = Graph()
    x = g.input("x", ["n"])
    size = g.Floor(g.Mul(g.Cast(g.Shape(x), to=FLOAT), g.const(0.5)))
    g.Slice(x, g.const([0]), g.Cast(size, to=TensorProto.INT64))
    assert input_types(converted(g.model(), "to-half", {"n": 4099}), "Floor") == [FLOAT]


@pytest.mark.parametrize(("number", "dtype"), [(-3.4e38, HALF), (-1e9, HALF), (-np.inf, HALF), (-1e5, FLOAT)])
def test_masks_are_clamped_and_other_large_numbers_kept(number, dtype):
    g = Graph()
    g.Softmax(g.Add(g.Neg(g.input("x", [3])), g.Identity(g.const([0.0, number, 0.0]))))
    after = converted(g.model(), "to-half")
    assert input_types(after, "Softmax") == [dtype]
    assert np.isfinite(onnx.numpy_helper.to_array(after.graph.initializer[0])).all() == np.isfinite(number)


def test_a_tiny_epsilon_does_not_vanish():
    g = Graph()
    zero = g.Mul(g.input("x", [3]), g.const(0.0))
    g.Div(zero, g.Sqrt(g.Add(zero, g.const(1e-20))))
    assert input_types(converted(g.model(), "to-half"), "Div") == [FLOAT, FLOAT]


@pytest.mark.parametrize(("options", "casts"), [("", 3), ("keep=op:Loop", 5)])
def test_loop(options, casts):
    g, body = Graph(), Graph(prefix="body")
    x = g.Relu(g.input("x", [3]))
    body.input("round", [], "int64")
    going = body.Identity(body.input("going", [], "bool"))
    total = body.Add(body.Mul(body.input("total", [3]), body.weight(3)), x)
    results = [helper.make_tensor_value_info(name, FLOAT, [3]) for name in (total, body.Neg(total))]
    g.Loop(g.const(3), "", x, body=body.block(going, *results), outputs=2)
    after = converted(g.model(), f"to-half {options}")
    assert op_counts(after.graph)["Cast"] == casts
    assert op_counts(converted(after, "to-float").graph)["Cast"] == 0


def test_an_unknown_op_keeps_its_types():
    g = Graph()
    g.Relu(g.op("Mystery", g.Neg(g.input("x", [3])), domain="custom"))
    model = g.model(helper.make_tensor_value_info(g.nodes[-1].output[0], FLOAT, [3]))
    after = rewritten(model, "pass to-half")
    assert (input_types(after, "Neg"), input_types(after, "Mystery")) == ([HALF], [FLOAT])


def test_missing_weights_are_reported():
    assert "rolled back" in refusal(MODELS / "zoo" / "resnet18-legacy.onnx", "pass to-half")


@pytest.mark.parametrize("name", ["lstm-legacy", "llama-dynamo"])
def test_real_models(name):
    model, sizes = with_weights(MODELS / "zoo" / f"{name}.onnx")
    for output in model.graph.output:
        output.ClearField("type")
    converted(converted(model, "to-half", sizes[0], 2e-2), "to-float", sizes[0], 2e-2)
