"""What the tests of editing, stepping and diff share."""

import onnx
from onnx import helper

from driver import flags, nndb
from graphs import Graph


def info(name, shape, dtype=onnx.TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, dtype, shape)


def function(name, build):
    body = Graph(prefix="f_")
    result = build(body, "a")
    opsets = [helper.make_opsetid(*pair) for pair in {"": 21, **body.domains}.items()]
    return helper.make_function("local", name, ["a"], [result], body.nodes, opsets)


def nested_model():
    """With an If, a Loop, functions that call each other, and every value declared."""
    g = Graph()
    g.functions = [
        function("Twice", lambda f, a: f.Add(a, a)),
        function("Outer", lambda f, a: f.Tanh(f.Twice(a, domain="local"))),
        function("Minus", lambda f, a: f.Neg(a)),
    ]
    x = g.input("x", ["n", 4])
    g.input("flag", [], "bool")
    relu = g.Relu(g.Identity(x, outputs="copy"), outputs="relu", name="Relu")
    product = g.MatMul(relu, g.weight(4, 4, name="w"), outputs="product", name="MatMul")
    called = g.Outer(product, domain="local", outputs="called")

    then, otherwise = Graph(prefix="then_"), Graph(prefix="else_")
    scaled = then.Mul(then.Identity(called, outputs="then_copy"), then.weight(4), outputs="scaled")
    then.Add(then.Sigmoid(scaled, outputs="squashed"), relu, outputs="then_result")
    otherwise.Sub(called, g.weight(4, name="offset"), outputs="else_result")
    g.If(
        "flag",
        then_branch=then.block(info("then_result", ["n", 4])),
        else_branch=otherwise.block(info("else_result", ["n", 4])),
        outputs="chosen",
    )

    body = Graph(prefix="body_")
    body.input("round", [], "int64")
    body.Identity(body.input("goes_on", [], "bool"), outputs="still")
    body.Add(body.Cos(body.input("state", ["n", 4]), outputs="cosine"), product, outputs="next_state")
    results = info("still", [], onnx.TensorProto.BOOL), info("next_state", ["n", 4])
    g.Loop(g.const(3, name="rounds"), "", "chosen", body=body.block(*results), outputs="looped")
    g.Softmax(g.Minus("looped", domain="local", outputs="negated"), axis=1, outputs="y", name="Softmax")
    return onnx.shape_inference.infer_shapes(g.model(info("y", ["n", 4])))


def old_model():
    """Of IR version 3, where every weight is an input too."""
    g = Graph(opset=8)
    g.input("x", ["n", 4])
    for name, shape in ("w", (4, 4)), ("b", (4,)):
        g.input(g.weight(*shape, name=name), shape)
    total = g.Add(g.MatMul("x", "w", outputs="product"), "b", outputs="sum", name="Add")
    g.Relu(g.Identity(total, outputs="copy"), outputs="y")
    model = g.model(info("y", ["n", 4]))
    model.ir_version = 3
    return model


def write(folder, model, name="model.onnx"):
    (folder / name).write_bytes(model.SerializeToString())
    return folder / name


def snapshots(path, *commands, failures=0):
    """Runs the commands, and gives the bytes that each bare `save` among them writes."""
    files = [path.with_name(f"state{i}.onnx") for i in range(commands.count("save"))]
    names = iter(files)
    run = nndb("-k", path, *flags(f"save {next(names)}" if c == "save" else c for c in commands))
    assert (run.stderr.count("error: "), run.returncode) == (failures, min(failures, 1)), run.stderr
    return [file.read_bytes() for file in files]
