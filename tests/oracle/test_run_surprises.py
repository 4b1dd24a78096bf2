"""Commands in an order, and models of a kind, where a run could be wrong without failing."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from graphs import Graph
from judge import random_inputs, session
from running import answers, assert_same, stop_of
from torch_models import case

FOLDER = case("surprises")


def ramp_data(path, width):
    np.savez(path, x=np.ones((2, width), "f"), **{"pair.0": np.ones(width, "f"), "pair.1": np.ones(1, "f")})
    return f"run {path}"


@pytest.mark.parametrize("first", ["echo", "pass prepare"])
def test_folding_is_at_the_measured_shapes_and_others_are_refused(first, tmp_path):
    wide, narrow = ramp_data(tmp_path / "wide.npz", 3), ramp_data(tmp_path / "narrow.npz", 1)
    folding = [first, wide, "measure", narrow, "pass fold-measured", narrow, wide, "print is:output"]
    got = answers(FOLDER / "Ramp.pt", *folding, status=1)
    assert got[4]["nodes_after"] < got[4]["nodes_before"]
    assert got[5]["error"]["message"].startswith("input x takes float32[2, 3]")
    assert got[7]["values"][0]["contents"] == [5, 6, 7] * 2


def test_an_archive_still_serves_once_the_inputs_are_flat_and_saved(tmp_path):
    saved = tmp_path / "flat.pt"
    commands = ["pass prepare", f"save {saved}", f"load {saved}", ramp_data(tmp_path / "in.npz", 3)]
    got = answers(FOLDER / "Ramp.pt", *commands, "print is:output")
    assert got[-1]["values"][0]["contents"] == [5, 6, 7] * 2


def test_a_device_that_is_named_by_a_string_is_reset(tmp_path):
    np.savez(tmp_path / "in.npz", x=np.float32([1, 2]))
    run = f"run {tmp_path}/in.npz"
    got = answers(FOLDER / "NamedDevice.pt", run, "pass prepare", run, "print is:output", status=1)
    assert "input x is float32[2]" in got[0]["error"]["message"]
    assert got[-1]["values"][0]["contents"] == [2, 4]


def test_a_watch_follows_writes_through_a_view(tmp_path):
    np.savez(tmp_path / "in.npz", x=np.ones((2, 2), "f"))
    commands = ["watch nan", f"run {tmp_path}/in.npz", "continue", "continue", "print y"]
    got = answers(FOLDER / "Rewritten.pt", *commands)
    assert [stop_of(answer) for answer in got[1:4]] == [("watch", "sqrt_"), ("watch", "log"), None]
    assert "in place" in got[4]["values"][0]["remark"]


@pytest.mark.parametrize("samples", [[], ["input x 1x3 2x3"]])
def test_the_samples_differ_whatever_the_last_run_took(samples, tmp_path):
    g = Graph(opset=13)
    g.SampleOp(g.input("x", ["batch", 3]), domain="com.microsoft", outputs="y")
    np.savez(tmp_path / "in.npz", x=np.ones((2, 3), "f"))
    got = answers(g.save(tmp_path), f"run {tmp_path}/in.npz", *samples, "measure", "shape y")
    assert got[-1]["values"][0]["shape"] == ["batch", 3]


def old_blocks_model():
    """In IR version 3 every weight is an input too, also in a nested block."""

    def block(prefix, op, inputs=(), passed=()):
        inner = Graph(prefix=prefix)
        names = [inner.input(*given) for given in inputs]
        weight = inner.input(inner.const([2.0, 3.0]), [2])
        results = [*map(inner.Identity, passed), inner.op(op, names[-1] if names else "x", weight)]
        return inner.block(*results)

    g = Graph(9)
    x, c = g.input("x", [2]), g.input("c", [], "bool")
    three, true = (g.Constant(value=numpy_helper.from_array(np.array(value))) for value in (3, True))
    rounds = [("i", [], "int64"), ("goes_on", [], "bool"), ("carried", [2])]
    results = [
        g.If(c, then_branch=block("a", "Mul"), else_branch=block("b", "Add")),
        g.If(true, then_branch=block("c", "Sub"), else_branch=block("d", "Add")),
        g.Loop(three, true, x, body=block("e", "Mul", rounds, ["goes_on"])),
        g.Scan(g.Unsqueeze(x, axes=[0]), num_scan_inputs=1, body=block("f", "Div", [("row", [2])])),
    ]
    model = g.model(g.Sum(*results, g.input(g.const([5.0, 7.0]), [2]), outputs="y"))
    model.ir_version = 3
    return model


@pytest.mark.parametrize(
    "commands",
    ["echo", "pass simplify", "pass raise-opset", "partition --except Sum", "trace start; RUN; trace stop"],
)
def test_blocks_that_list_their_weights_as_inputs(commands, tmp_path):
    model, data = old_blocks_model(), {"x": np.float32([1, -2]), "c": np.array(True)}
    onnx.save(model, tmp_path / "old.onnx")
    np.savez(tmp_path / "in.npz", **data)
    (expected,) = session(model).run(None, data)
    run = f"run {tmp_path}/in.npz"
    script = [*commands.replace("RUN", run).split("; "), f"save {tmp_path}/new.onnx", run, "print y"]
    got = answers(tmp_path / "old.onnx", *script, f"run --step {tmp_path}/in.npz", "continue", "print y")
    for printed in (got[-4], got[-1]):
        np.testing.assert_allclose(printed["values"][0]["contents"], expected.ravel(), rtol=1e-6)
    saved = session(onnx.load(tmp_path / "new.onnx"))
    assert not saved.get_overridable_initializers()
    (again,) = saved.run(None, {given.name: data[given.name] for given in saved.get_inputs()})
    np.testing.assert_allclose(again, expected, rtol=1e-6)


def scan_in_a_function():
    body, inner, g = Graph(prefix="b"), Graph(prefix="f"), Graph()
    total = body.Add(body.input("total", None), body.input("row", None))
    sums = inner.Scan("start", "rows", num_scan_inputs=1, body=body.block(total), outputs="sums")
    opsets = [onnx.helper.make_opsetid("", g.opset)]
    g.functions.append(
        onnx.helper.make_function("own", "Sums", ["start", "rows"], [sums], inner.nodes, opsets)
    )
    return g.model(g.Sums(g.input("a", [4]), g.input("b", ["n", 4]), domain="own", outputs="y"))


def scan_in_an_op():
    g = Graph(27)
    query, key, value = (g.input(name, [2, "n", 8]) for name in "qkv")
    heads = {"q_num_heads": 2, "kv_num_heads": 2}
    g.LinearAttention(query, key, value, update_rule="linear", outputs=["y", "state"], **heads)
    return g.model("y")


@pytest.mark.parametrize("make", [scan_in_a_function, scan_in_an_op])
def test_a_scan_that_the_engine_expands_is_told_its_ranks(make, tmp_path):
    model = make()
    data = random_inputs(model, {"n": 3})
    onnx.save(model, tmp_path / "model.onnx")
    np.savez(tmp_path / "in.npz", **data)
    answers(tmp_path / "model.onnx", f"run {tmp_path}/in.npz", f"dump y -o {tmp_path}/y.npy")
    assert_same([np.load(tmp_path / "y.npy")], session(model).run(None, data), 1e-6)
