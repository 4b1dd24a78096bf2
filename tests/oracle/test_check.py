"""`check` finds each kind of problem, and reports causes without their echoes."""

import onnx
import pytest
from onnx import TensorProto, helper

from driver import MODELS, ask, say
from graphs import Graph


@pytest.fixture
def check(tmp_path):
    def problems(model, *commands, status):
        (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
        return ask(tmp_path / "model.onnx", *commands, "check", status=status)["problems"]

    return problems


def chain(g, x, length):
    for _ in range(length):
        x = g.Relu(x)
    return x


def declare(model, dtype, shape):
    names = [name for node in model.graph.node for name in node.output]
    model.graph.value_info.extend(helper.make_tensor_value_info(name, dtype, shape) for name in names)
    return model


@pytest.mark.parametrize("path", sorted(MODELS.glob("zoo/**/*.onnx")), ids=lambda path: path.stem)
def test_models_that_run_have_no_errors(path):
    assert all(problem["severity"] == "warning" for problem in ask(path, "check")["problems"])


def test_a_sound_model(tmp_path):
    g = Graph()
    chain(g, g.input("x", ["n"]), 3)
    assert say(g.save(tmp_path), "check").endswith("no problems\n")


def test_each_clash_is_listed_once_with_both_sides(check):
    g = Graph()
    x = g.input("x", ["n", 64])
    chain(g, g.MatMul(x, g.weight(32, 8), name="product"), 5)
    chain(g, g.Add(x, g.const([1]), name=""), 5)
    shape, dtype = check(g.model(), status=1)
    assert (shape["node"], shape["node_id"], shape["kind"]) == ("product", 0, "shape")
    assert "MatMul(float32[n, 64], float32[32, 8])" in shape["message"]
    assert (dtype["node"], dtype["severity"], dtype["kind"]) == ("@6", "error", "type")
    assert "float32 and int64" in dtype["message"]


@pytest.mark.parametrize("inputs", [["x"], ["x", "x", "x"], ["x", ""]])
def test_wrong_inputs(check, inputs):
    g = Graph()
    g.input("x", [2])
    g.Add(*inputs)
    assert [problem["kind"] for problem in check(g.model(), status=1)] == ["arity"]


@pytest.mark.parametrize(
    ("dtype", "shape", "shown", "status"),
    [
        (TensorProto.INT32, ["n", 3], "int32[n, 3]", 1),
        (TensorProto.FLOAT, ["n"], "float32[n]", 1),
        (TensorProto.FLOAT, ["n", 4], "float32[n, 4]", 1),
        (TensorProto.FLOAT, [1, 3], "float32[1, 3]", 0),
    ],
)
def test_a_stale_declaration_is_one_problem(check, dtype, shape, shown, status):
    g = Graph()
    y = chain(g, g.input("x", ["n", 3]), 10)
    model = declare(g.model(helper.make_tensor_value_info(y, dtype, shape)), dtype, shape)
    [problem] = check(model, status=status)
    assert problem["node"] == "relu0"
    assert f"declared {shown} but is float32[n, 3]; likewise 9 later values" in problem["message"]


def test_an_output_is_held_to_its_declaration_until_an_input_is_changed(check):
    g = Graph()
    model = g.model(helper.make_tensor_value_info(g.Relu(g.input("x", [2])), TensorProto.FLOAT, [3]))
    assert [problem["kind"] for problem in check(model, status=1)] == ["declared"]
    assert check(model, "input x 5", status=0) == []


def test_an_output_that_is_declared_to_follow_the_batch_and_does_not(check):
    g = Graph()
    y = g.Reshape(g.input("x", ["batch", 3]), g.const([1, -1]))
    model = g.model(helper.make_tensor_value_info(y, TensorProto.FLOAT, ["batch", "other"]))
    [problem] = check(model, status=0)
    assert "declared float32[batch, other] but is float32[1, 3*batch]" in problem["message"]
    assert check(model, "bind batch=1", status=0) == []


def test_a_dangling_name_gets_a_suggestion(check):
    g = Graph()
    g.Relu(g.input("x", [2]), outputs="hidden")
    y = chain(g, g.Add("hiden", "hiden", name="reader"), 3)
    [error] = [p for p in check(g.model(y), status=1) if p["severity"] == "error"]
    assert (error["node"], error["kind"]) == ("reader", "dangling")
    assert "`hiden`" in error["message"] and "did you mean `hidden`?" in error["message"]


def test_an_output_that_nothing_defines(check):
    g = Graph()
    [problem] = check(g.model(g.input("x", [2]), "absent"), status=1)
    assert problem["node"] is None and "output `absent`" in problem["message"]


def test_a_name_defined_twice(check):
    g = Graph()
    g.Relu(g.input("x", [2]), outputs="y")
    g.Neg("x", outputs="y", name="again")
    assert [(p["node"], p["kind"]) for p in check(g.model("y"), status=1)] == [("again", "redefined")]


def test_one_problem_for_each_cycle(check):
    g = Graph()
    g.Relu(chain(g, g.Add(g.input("x", [2]), "back"), 1000), outputs="back")
    g.Relu(g.Add("back", "b", outputs="a"), outputs="b")
    g.Add("b", "own", outputs="own")
    found = sorted(p["message"] for p in check(g.model(chain(g, "own", 3)), status=1))
    assert found[0] == "a cycle of 1 node: own -> own"
    assert found[1].startswith("a cycle of 1002 nodes: ") and len(found[1]) < 200
    assert found[2:] in (["a cycle of 2 nodes: a -> b -> a"], ["a cycle of 2 nodes: b -> a -> b"])


def test_unknown_ops_are_counted_by_type(check):
    g = Graph()
    x = g.input("x", [2])
    for _ in range(3):
        x = g.op("Mystery", x, domain="custom")
    g.Sofmax(x)
    model = g.model()
    del model.opset_import[1]
    assert [problem["message"] for problem in check(model, status=0)] == [
        "unknown op custom.Mystery (3 nodes)",
        "the model does not import the domain custom (3 nodes)",
        "unknown op Sofmax; did you mean `Softmax`?",
    ]


@pytest.mark.parametrize(("size", "kind", "status"), [(None, "missing-weights", 0), (10, "tensor", 1)])
def test_a_weights_file_that_is_missing_or_short_is_one_problem(tmp_path, size, kind, status):
    g = Graph()
    g.MatMul(g.MatMul(g.input("x", [1, 64]), g.weight(64, 64)), g.weight(64, 64))
    onnx.save(g.model(), tmp_path / "model.onnx", save_as_external_data=True, location="weights.bin")
    (tmp_path / "weights.bin").unlink()
    if size:
        (tmp_path / "weights.bin").write_bytes(bytes(size))
    [problem] = ask(tmp_path / "model.onnx", "check", status=status)["problems"]
    assert problem["kind"] == kind and "(2 tensors)" in problem["message"]


def test_a_tensor_with_too_little_data(check):
    g = Graph()
    g.Relu(g.weight(4, name="w"))
    g.weights[0].raw_data = bytes(3)
    [problem] = check(g.model(), status=1)
    assert problem["kind"] == "tensor" and "tensor w " in problem["message"]


def test_a_dead_chain_is_one_warning(check):
    g = Graph()
    x = g.input("x", [2])
    g.Neg(chain(g, g.Add(x, g.weight(2)), 598), name="end")
    g.input("idle", [1])
    g.weight(1, name="spare")
    dead, *unused = check(g.model(g.Relu(x)), status=0)
    assert dead["node"] == "end" and "599 nodes before it" in dead["message"]
    assert [p["message"] for p in unused] == [
        "nothing reads the input idle",
        "nothing reads the weight spare",
    ]


def test_what_a_block_reads_is_not_dead(check):
    g, branch, other = Graph(), Graph(prefix="t"), Graph(prefix="e")
    captured = g.Relu(g.input("x", [2]))
    branch.Neg("x", name="wasted")
    blocks = {"then_branch": branch.block(branch.Abs(captured)), "else_branch": other.block(other.Abs("x"))}
    y = g.If(g.input("c", [], "bool"), **blocks)
    assert [(p["node"], p["kind"]) for p in check(g.model(y), status=0)] == [("wasted", "dead")]


@pytest.mark.parametrize("name", ["stride", "strides", "dilations", "__internal"])
@pytest.mark.parametrize("opset", [9, 10])
def test_an_attribute_is_doubted_once_if_onnx_refuses_it(check, name, opset):
    g = Graph(opset)
    x = g.input("x", [1, 1, 8, 8])
    for node in ("first", "second"):
        x = g.MaxPool(x, kernel_shape=[1, 1], name=node, **{name: [1, 1]})
    model = g.model(x)
    context = onnx.checker.C.CheckerContext()
    context.ir_version, context.opset_imports = model.ir_version, {"": opset}
    try:
        onnx.checker.check_node(model.graph.node[0], context)
        expected = []
    except onnx.checker.ValidationError:
        expected = [("attribute", "first", True)]
    problems = check(model, status=0)
    assert [(p["kind"], p["node"], f"`{name}`" in p["message"]) for p in problems] == expected
