"""`why` on graphs whose sizes are equal on purpose, so that only real dependence gives the answer."""

import numpy as np
import onnx
import pytest
from onnx import helper

from driver import MODELS, ask, say
from graphs import Graph
from judge import random_inputs, session

ZOO = MODELS / "zoo"


def why(path, name, *before):
    return ask(path, *before, f"why {name}")["values"][0]


def place(origin):
    """A short form: ("input", "x", 0), or ("lost", "Squeeze") for what a node gives rise to."""
    if origin["kind"] in ("input", "weight", "constant"):
        return origin["kind"], origin["value"], origin.get("axis", origin.get("element"))
    return origin["kind"], origin.get("op", origin["value"])


def origins(path, name, *before):
    return [place(axis["origin"]) for axis in why(path, name, *before)["shape_from"]]


def all_origins(axis):
    sides = [side["origin"] for step in axis["steps"] for side in step["with"]]
    return {place(origin) for origin in [axis["origin"], *sides]}


def test_equal_numbers_do_not_mislead(tmp_path):
    g = Graph()
    x = g.Transpose(g.input("x", [8, 8, 8]), perm=[2, 0, 1])
    g.Add(g.MatMul(x, g.weight(8, 8, name="w")), g.weight(8), outputs="y")
    assert origins(g.save(tmp_path), "y") == [("input", "x", 2), ("input", "x", 0), ("weight", "w", 1)]


def shuffled(steps, sizes):
    """Applies (op, a, b) steps that move axes about, directly or through Shape."""
    g = Graph()
    x = g.input("x", sizes)
    for op, order, axis in steps:
        picked = g.Gather(g.Shape(x), g.const(order)) if op in ("reshape", "fill") else None
        if op == "transpose":
            x = g.Transpose(x, perm=order)
        elif op == "reshape":
            x = g.Reshape(x, picked)
        elif op == "fill":
            x = g.ConstantOfShape(picked)
        elif op == "unit":
            x = g.Squeeze(g.Unsqueeze(x, g.const([axis])), g.const([axis]))
        elif op == "mean":
            x = g.Sub(g.ReduceMean(x, g.const([axis])), x)
        else:
            x = g.Add(x, g.Relu(x))
    g.Identity(x, outputs="y")
    return g


@pytest.mark.parametrize("seed", range(12))
def test_origins_agree_with_a_run_at_distinct_sizes(tmp_path, seed):
    rng = np.random.default_rng(seed)
    ops = ["transpose", "reshape", "fill", "unit", "mean", "sum"]
    steps = [(rng.choice(ops), rng.permutation(4).tolist(), int(rng.integers(4))) for _ in range(8)]
    distinct = [2, 3, 5, 7]
    model = shuffled(steps, distinct).model("y")
    real = session(model).run(None, random_inputs(model, {}))[0].shape
    expected = [("input", "x", distinct.index(size)) for size in real]
    assert origins(shuffled(steps, [4] * 4).save(tmp_path, "y"), "y") == expected
    assert origins(shuffled(steps, ["n"] * 4).save(tmp_path, "y"), "y") == expected


def test_changes_are_steps_with_their_attributes(tmp_path):
    g = Graph()
    x = g.Relu(g.input("x", ["n", 3, "h", "w"]))
    conv = g.Conv(x, g.weight(3, 3, 3, 3, name="k"), strides=[2, 1], pads=[1, 1, 1, 1], kernel_shape=[3, 3])
    g.Relu(conv, outputs="y")
    _, channels, height, width = why(g.save(tmp_path), "y")["shape_from"]
    assert place(channels["origin"]) == ("weight", "k", 0)
    (step,) = height["steps"]
    assert (step["op"], step["size"], height["passed_on"]) == ("Conv", "(h+1)//2", 2)
    assert step["attributes"] == {"kernel_shape": [3], "pads": [1, 1], "strides": [2]}
    assert (width["steps"], width["passed_on"]) == ([], 3)


@pytest.mark.parametrize("before", [(), ("bind b=4 s=4",)])
def test_sizes_that_cancel_are_no_causes(tmp_path, before):
    g = Graph()
    x = g.input("x", ["b", "s", 24])
    target = g.Concat(g.Shape(x, end=2), g.const([3, -1], name="heads"), axis=0)
    g.Reshape(x, target, outputs="y")
    axes = why(g.save(tmp_path), "y", *before)["shape_from"]
    assert [place(axis["origin"]) for axis in axes[:3]] == [
        ("input", "x", 0),
        ("input", "x", 1),
        ("constant", "heads", 0),
    ]
    assert all_origins(axes[3]) == {("input", "x", 2), ("constant", "heads", 0), ("constant", "heads", 1)}


def test_attributes_and_definitions_are_origins(tmp_path):
    g = Graph()
    g.Unsqueeze(g.RandomNormal(shape=[5, 5]), g.const([0]), outputs="y")
    g.LSTM(g.input("x", ["s", "b", 4]), g.weight(1, 16, 4), g.weight(1, 16, 4), hidden_size=4, outputs="z")
    path = g.save(tmp_path)
    assert origins(path, "y") == [("op", "Unsqueeze")] + [("attribute", "RandomNormal")] * 2
    assert why(path, "z")["shape_from"][3]["origin"]["attributes"] == {"hidden_size": [4]}


def test_float_scales_and_sequences(tmp_path):
    g = Graph()
    x = g.input("x", [1, 2, "h", 6])
    g.Resize(x, "", g.const([1.0, 1.0, 2.0, 2.0], name="scales"), outputs="y")
    pair = g.SequenceConstruct(x, g.input("other", [1, 2, "h", 6]))
    g.SequenceAt(pair, g.const(1), outputs="z")
    path = g.save(tmp_path)
    axes = why(path, "y")["shape_from"]
    for axis in 2, 3:
        assert all_origins(axes[axis]) == {("input", "x", axis), ("constant", "scales", axis)}
    assert origins(path, "z") == [("input", "other", axis) for axis in range(4)]


def test_data_decides(tmp_path):
    g = Graph()
    found = g.Transpose(g.NonZero(g.input("x", ["n", 2])))
    g.Concat(found, found, axis=0, outputs="y")
    (rows, _) = why(g.save(tmp_path), "y")["shape_from"]
    assert place(rows["origin"]) == ("data", "NonZero")
    assert [step["op"] for step in rows["steps"]] == ["Concat"]


def test_the_first_node_to_lose_a_shape_is_named(tmp_path):
    g = Graph()
    x = g.input("x", ["n", 4])
    g.Relu(g.Add(x, g.Squeeze(x)), outputs="squeezed")
    g.Relu(g.Relu(g.op("Mystery", x, domain="custom")), outputs="custom")
    g.Relu(g.MatMul(x, g.weight(5, 5)), outputs="clash")
    g.Relu(g.Relu("nowhere"), outputs="dangling")
    g.Relu(g.input("bare", None), outputs="undeclared")
    g.Relu(g.Relu(g.Relu("round", outputs="back"), outputs="round"), outputs="cyclic")
    path = g.save(tmp_path)
    for name, where, reason in [
        ("squeezed", "Squeeze", "may or may not be 1"),
        ("custom", "Mystery", "unknown"),
        ("clash", "MatMul", "4 and 5"),
        ("dangling", "nowhere", "nothing defines"),
        ("undeclared", "bare", "does not declare"),
        ("cyclic", "Relu", "cycle"),
    ]:
        origin = why(path, name)["rank_from"]["origin"]
        assert place(origin) == ("lost", where)
        assert reason in origin["reason"]
    assert place(why(path, "custom")["dtype_from"]["origin"]) == ("lost", "Mystery")
    assert "dtype_from" not in why(path, "squeezed")


def test_missing_weights_are_blamed_for_their_own_axes_only(tmp_path):
    g = Graph()
    target = g.Concat(g.const([2]), g.const([3], name="gone"), axis=0)
    g.Relu(g.ConstantOfShape(target), outputs="y")
    onnx.external_data_helper.set_external_data(g.weights[1], "absent.bin", 0, 8)
    g.weights[1].ClearField("raw_data")
    kept, lost = why(g.save(tmp_path), "y")["shape_from"]
    assert place(kept["origin"]) == ("constant", "w0", 0)
    assert place(lost["origin"]) == ("lost", "gone")
    assert "missing" in lost["origin"]["reason"]


def test_a_declaration_is_said_to_be_trusted(tmp_path):
    g = Graph()
    g.Relu(g.op("Mystery", g.input("x", ["n", 4]), domain="custom", outputs="m"), outputs="y")
    model = g.model()
    model.graph.value_info.append(helper.make_tensor_value_info("m", onnx.TensorProto.FLOAT, ["n", 4]))
    onnx.save(model, tmp_path / "model.onnx")
    assert origins(tmp_path / "model.onnx", "y") == [("declared", "Mystery")] * 2


def test_branches(tmp_path):
    g = Graph()
    a, b = g.input("a", [6, 6]), g.input("b", [6, 6])

    def branch(prefix, source):
        inner = Graph(prefix=prefix)
        return inner.block(inner.Transpose(source))

    for name, condition in ("taken", g.const(False)), ("either", g.input("c", [], "bool")):
        g.If(condition, then_branch=branch(name + "t", a), else_branch=branch(name + "e", b), outputs=name)
    path = g.save(tmp_path)
    assert origins(path, "taken") == [("input", "b", 1), ("input", "b", 0)]
    assert all_origins(why(path, "either")["shape_from"][0]) == {("input", "a", 1), ("input", "b", 1)}


def test_each_call_has_its_own_arguments_and_attributes(tmp_path):
    body = Graph()
    body.Transpose("p", outputs="q")
    body.nodes[0].attribute.append(helper.make_attribute_ref("perm", onnx.AttributeProto.INTS))
    body.nodes[0].attribute[0].ref_attr_name = "order"
    outer = Graph()
    outer.op(
        "Turn", outer.op("Turn", "p", domain="f", order=[1, 0, 2]), domain="f", order=[0, 2, 1], outputs="q"
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("f", 1)]
    g = Graph()
    g.functions = [
        helper.make_function("f", "Turn", ["p"], ["q"], body.nodes, opsets, ["order"]),
        helper.make_function("f", "Twice", ["p"], ["q"], outer.nodes, opsets),
    ]
    g.op("Twice", g.input("a", [5, 5, 5]), domain="f", outputs="y")
    g.op("Turn", g.input("b", [5, 5, 5]), domain="f", order=[2, 1, 0], outputs="z")
    path = g.save(tmp_path)
    assert origins(path, "y") == [("input", "a", axis) for axis in (1, 2, 0)]
    assert origins(path, "z") == [("input", "b", axis) for axis in (2, 1, 0)]


def test_loops(tmp_path):
    body = Graph(prefix="b")
    body.input("i", [], "int64")
    go, state = body.input("go", [], "bool"), body.input("state", None)
    results = body.Identity(go), body.Relu(state), body.Transpose("outer")
    g = Graph()
    g.input("outer", [3, 3])
    g.Loop(g.const(3, name="count"), "", g.input("x", [3]), body=body.block(*results), outputs=["y", "stack"])
    path = g.save(tmp_path)
    assert origins(path, "y") == [("input", "x", 0)]
    assert origins(path, "stack") == [("constant", "count", 0), ("input", "outer", 1), ("input", "outer", 0)]


def test_a_long_chain_is_told_in_a_few_lines(tmp_path):
    g = Graph()
    x, pads = g.input("x", ["n"]), g.const([0, 1])
    for _ in range(3000):
        x = g.Relu(g.Pad(x, pads))
    path = g.save(tmp_path)
    lines = say(path, f"why {x}").splitlines()
    assert len(lines) == 7
    assert "n+3000" in lines[1] and "2996 more changes" in lines[3] and "via 3000 nodes" in lines[-1]
    (axis,) = why(path, x)["shape_from"]
    assert len(axis["steps"]) + axis["steps_left_out"] == 3000


@pytest.mark.parametrize("name", ["resnet18-dynamo", "bert-legacy", "llama-dynamo", "lraspp-legacy"])
def test_every_dimension_of_a_real_model_is_traced(name):
    for value in ask(ZOO / f"{name}.onnx", "why *")["values"]:
        for size, axis in zip(value["shape"], value["shape_from"], strict=True):
            origin = axis["origin"]
            assert origin["kind"] not in ("untraced", "lost"), value
            assert (axis["steps"][0] if axis["steps"] else origin)["size"] == size
            assert isinstance(size, int) or origin["kind"] == "input", value
    assert max(map(len, say(ZOO / f"{name}.onnx", "why is:output").splitlines())) <= 80
