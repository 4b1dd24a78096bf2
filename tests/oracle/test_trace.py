"""A trace of ONNX's ops is a static program that ONNX Runtime runs with the model's results."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from driver import ROOT, flags, nndb
from graphs import Graph
from judge import expose_all, session
from rewrites import ops
from running import answers, assert_same, members
from torch_models import arrays, case

F = np.float32
X = np.random.default_rng(0).normal(size=(2, 3)).astype(F)


def traced(folder, model, data, *commands, stop=""):
    """The answer of `trace stop`, and the saved trace, which the checker has passed."""
    np.savez(folder / "in.npz", **data)
    commands = commands or ["trace start", "run in.npz"]
    *_, answer, problems, _ = answers(
        model, *commands, f"trace stop {stop}", "check", "save t.onnx", cwd=folder
    )
    saved = onnx.load(folder / "t.onnx")
    onnx.checker.check_model(saved, full_check=True)
    assert all("nothing reads the input" in problem["message"] for problem in problems["problems"])
    return answer, saved


def assert_like_model(saved, model, data):
    assert_same(session(saved).run(None, data), session(onnx.load(model)).run(None, data), 1e-6)


def frozen(answer):
    return [
        (w["node"]["op"], w["depends_on"], w.get("iterations", w.get("true"))) for w in answer["warnings"]
    ]


def arm(prefix, op, x):
    g = Graph(prefix=prefix)
    return g.block(g.op(op, x))


def branch(g, condition, x):
    stem = f"b{len(g.nodes)}"
    return g.If(condition, then_branch=arm(f"{stem}t", "Relu", x), else_branch=arm(f"{stem}e", "Neg", x))


def test_an_exported_loop_and_branch_are_frozen_and_named(tmp_path):
    model = case("control") / "model.onnx"
    for sample, taken in (("", 1), ("2", 0)):
        data = arrays(case("control") / f"inputs{sample}.npz")
        answer, saved = traced(tmp_path, model, data)
        assert_same(
            session(saved).run(None, data),
            list(arrays(case("control") / f"outputs{sample}.npz").values()),
            1e-5,
        )
        assert frozen(answer) == [("Loop", "sizes", 5), ("If", "data", taken)]
        assert ops(saved).count("Tanh") == 5 and not {"If", "Loop"} & set(ops(saved))
        names = [info.name for info in expose_all(saved).graph.output]
        results = dict(zip(names, session(expose_all(saved)).run(None, data), strict=True))
        declared = [*saved.graph.value_info, *saved.graph.output]
        assert {info.name for info in declared} == set(names)
        for info in declared:
            assert tuple(dim.dim_value for dim in info.type.tensor_type.shape.dim) == results[info.name].shape


@pytest.mark.parametrize("opset", [11, 21])
@pytest.mark.parametrize("count", [0, 3])
def test_a_loop_is_unrolled_with_its_scan_outputs_and_growing_shapes(tmp_path, opset, count):
    g, body = Graph(opset), Graph(prefix="b")
    x = g.input("x", [2, 3])
    number, more, state = (
        body.input("i", [], "int64"),
        body.input("more", [], "bool"),
        body.input("s", [None, 3]),
    )
    row = body.Mul(x, body.Cast(number, to=TensorProto.FLOAT))
    block = body.block(
        body.Identity(more), body.Concat(state, row, axis=0), helper.make_tensor_value_info(row, 1, [2, 3])
    )
    g.Loop(g.input("n", [], "int64"), "", x, body=block, outputs=["grown", "rows"])
    data = {"x": X, "n": np.array(count)}
    answer, saved = traced(tmp_path, g.save(tmp_path), data)
    assert_like_model(saved, tmp_path / "model.onnx", data | {"x": X + 1})
    assert frozen(answer) == [("Loop", "data", count)] and "Loop" not in ops(saved)
    assert [value["shape"] for value in answer["outputs"]] == [[2 + 2 * count, 3], [count, 2, 3]]


def test_a_scan_is_unrolled_along_any_axis_in_either_direction(tmp_path):
    g, body = Graph(), Graph(prefix="b")
    total = body.Add(body.input("s", [2]), body.input("part", [2]))
    ways = {
        "scan_input_axes": [-1],
        "scan_input_directions": [1],
        "scan_output_axes": [1, 0],
        "scan_output_directions": [0, 1],
    }
    block = body.block(total, body.Neg(total), body.Abs(total))
    g.Scan(g.const([1.0, 2.0]), g.input("x", [2, "n"]), body=block, num_scan_inputs=1, outputs=3, **ways)
    answer, saved = traced(tmp_path, g.save(tmp_path), {"x": X})
    assert_like_model(saved, tmp_path / "model.onnx", {"x": X * 3})
    assert frozen(answer) == [("Scan", "sizes", 3)] and "Scan" not in ops(saved)


def test_only_what_other_feeds_could_change_is_warned_of(tmp_path):
    g = Graph()
    x = g.input("x", [2, 3])
    fixed = branch(g, g.Greater(g.Size(x), g.const(1)), x)
    g.Identity(fixed, outputs="early")
    g.Identity(branch(g, g.input("flag", [], "bool"), fixed), outputs="late")
    model, data = g.save(tmp_path), {"x": X, "flag": np.array(False)}
    answer, saved = traced(tmp_path, model, data)
    assert frozen(answer) == [("If", "data", 0)] and [i.name for i in saved.graph.input] == ["x", "flag"]
    assert frozen(traced(tmp_path, model, data, stop="--fetch early")[0]) == []
    assert frozen(traced(tmp_path, model, data, stop="--feed x")[0]) == []
    text = nndb(model, *flags(["trace start", "run in.npz", "trace stop"]), cwd=tmp_path).stderr
    assert "warning: the branch @6 if4 (If) depends on data, and is frozen as false" in text


def test_a_run_of_no_op_is_a_trace_too(tmp_path):
    g = Graph()
    g.input("x", [2, 3])
    onnx.save(g.model(*g.inputs), tmp_path / "model.onnx")
    _, saved = traced(tmp_path, tmp_path / "model.onnx", {"x": X})
    assert_same(session(saved).run(None, {"x": X}), [X])


def test_a_function_is_replaced_by_its_body(tmp_path):
    inner = helper.make_node("LeakyRelu", ["a"], ["b"])
    inner.attribute.append(
        helper.make_attribute_ref("alpha", onnx.AttributeProto.FLOAT, ref_attr_name="slope")
    )
    outer = helper.make_node("Leak", ["a"], ["b"], domain="my")
    outer.attribute.append(helper.make_attribute_ref("slope", onnx.AttributeProto.FLOAT, ref_attr_name="k"))
    g, imports = Graph(), [helper.make_opsetid("", 21), helper.make_opsetid("my", 1)]
    g.functions.append(helper.make_function("my", "Leak", ["a"], ["b"], [inner], imports, ["slope"]))
    g.functions.append(helper.make_function("my", "Outer", ["a"], ["b"], [outer], imports, ["k"]))
    g.Outer(g.Outer(g.input("x", [2, 3]), domain="my", k=2.0), domain="my", k=3.0)
    _, saved = traced(tmp_path, g.save(tmp_path), {"x": X})
    assert_like_model(saved, tmp_path / "model.onnx", {"x": X})
    assert ops(saved) == ["LeakyRelu"] * 2 and not saved.functions


def test_a_branch_within_a_function_is_resolved_at_each_call(tmp_path):
    g, body = Graph(), Graph(prefix="f")
    result = branch(body, body.Greater(body.ReduceSum("a", keepdims=0), body.Constant(value_float=0.0)), "a")
    g.functions.append(
        helper.make_function("my", "F", ["a"], [result], body.nodes, [helper.make_opsetid("", 21)])
    )
    g.F(g.F(g.input("x", [2, 3]), domain="my"), domain="my")
    answer, saved = traced(tmp_path, g.save(tmp_path), {"x": -abs(X)})
    assert_like_model(saved, tmp_path / "model.onnx", {"x": -2 * abs(X)})
    assert ops(saved) == ["Neg", "Relu"] and frozen(answer) == [("If", "data", 1)]


def test_sequences_blocks_that_run_whole_and_sizes_that_follow_data(tmp_path):
    g, body = Graph(), Graph(prefix="b")
    x = g.input("x", [2, 3])
    block = body.block(
        helper.make_tensor_value_info(body.Add(body.input("row", [1, 3]), g.Neg(x)), 1, [2, 3])
    )
    g.ConcatFromSequence(g.SequenceMap(g.SplitToSequence(x), body=block), axis=0)
    g.Shape(g.NonZero(g.Relu(x)))
    answer, saved = traced(tmp_path, g.save(tmp_path), {"x": X})
    assert_like_model(saved, tmp_path / "model.onnx", {"x": abs(X)})
    assert "SequenceMap" in answer["remarks"][0]
    (found,) = [node.output[0] for node in saved.graph.node if node.op_type == "NonZero"]
    (info,) = [info for info in saved.graph.value_info if info.name == found]
    assert [dim.HasField("dim_value") for dim in info.type.tensor_type.shape.dim] == [True, False]


@pytest.fixture
def chain(tmp_path):
    """y = -|P1 * (x + z)|"""
    g = Graph()
    total = g.Add(g.input("x", ["n", 3]), g.input("z", [3]), outputs="total")
    g.Neg(
        g.Abs(g.Mul(total, g.const([1.0, 2.0, 3.0], name="P1"), outputs="scaled"), outputs="size"),
        outputs="y",
    )
    return g.save(tmp_path)


DATA, W = {"x": X, "z": F([1, 0, -1])}, F([1, 2, 3])


def test_names(tmp_path, chain):
    _, saved = traced(
        tmp_path, chain, DATA, stop="--feed x=P2 --fetch y=out --fetch y=again,x=same --prefix P"
    )
    assert [node.output[0] for node in saved.graph.node] == ["P0", "P3", "P4", "out", "again", "same"]
    assert [tensor.name for tensor in saved.graph.initializer] == ["z", "P1"]
    y = -abs(W * (2 * X + DATA["z"]))
    assert_same(session(saved).run(None, {"P2": 2 * X}), [y, y, 2 * X], 1e-6)


def test_a_feed_in_the_middle_cuts_off_what_made_it(tmp_path, chain):
    _, saved = traced(tmp_path, chain, DATA, stop="--feed total --feed P1=w --fetch size")
    assert ops(saved) == ["Mul", "Abs"] and not saved.graph.initializer
    assert_same(session(saved).run(None, {"total": X, "w": -W}), [abs(X * W)])


def test_runs_and_lets_make_one_program(tmp_path, chain):
    np.savez(tmp_path / "other.npz", x=2 * X, z=DATA["z"])
    commands = [
        "trace start",
        "run in.npz",
        "let first = y",
        "run other.npz",
        "let d = Div(Sub(first, y), P1)",
    ]
    _, saved = traced(tmp_path, chain, DATA, *commands)
    assert [i.name for i in saved.graph.input] == ["x", "z", "x_1"] and len(saved.graph.initializer) == 1
    got = session(saved).run(["d"], {"x": X, "z": 0 * W, "x_1": 5 * X})
    assert_same(got, [4 * abs(X)], 1e-6)


def test_a_let_can_be_the_input_of_a_run(tmp_path, chain):
    np.save(tmp_path / "raw.npy", X)
    commands = ["trace start", "let ready = Mul(raw.npy, 2)", "input x ready", "run"]
    _, saved = traced(tmp_path, chain, DATA, *commands)
    assert_same(session(saved).run(None, {"raw": -X, "z": W}), [-abs(W * (W - 2 * X))], 1e-6)


def test_paused_runs(tmp_path, chain):
    _, saved = traced(tmp_path, chain, DATA, "trace start", "run --step in.npz", "step", "step")
    assert_same(session(saved).run(["scaled"], DATA), [W * (X + DATA["z"])])
    _, saved = traced(tmp_path, chain, DATA, "break op:Abs", "run in.npz", "trace start", "continue")
    assert ops(saved) == ["Abs", "Neg"]
    assert_same(session(saved).run(["y"], {"scaled": X}), [-abs(X)])


def test_states_and_the_way_back(tmp_path, chain):
    commands = [
        "trace",
        "trace stop",
        "rename size magnitude",
        "trace start",
        "trace start",
        "trace stop",
        "run",
    ]
    commands += ["trace stop --fetch magnitud", "trace", "trace stop", "info", "reload", "trace back", "undo"]
    commands += ["trace back", "trace start", "run", "trace reset", "trace"]
    given = answers(chain, *commands, status=1)
    errors = {i: answer["error"]["message"] for i, answer in enumerate(given) if "error" in answer}
    assert list(errors) == [1, 4, 5, 7, 11, 14] and "did you mean `magnitude`" in errors[7]
    assert [(given[i]["recording"], given[i]["recorded"]) for i in (0, 8, 18)] == [
        (False, 0),
        (True, 4),
        (False, 0),
    ]
    assert given[10]["inputs"][0]["shape"] == [1, 3] and given[12]["file"] == str(chain)


def test_a_trace_outlasts_what_it_was_made_from(tmp_path, chain):
    np.savez(tmp_path / "in.npz", **DATA)
    commands = [
        "trace start",
        "run in.npz",
        "let w = P1",
        f"load {ROOT}/examples/resnet18.onnx",
        "trace stop",
    ]
    commands += [
        "trace start",
        "run",
        "let k = Mul(y, w)",
        f"load {chain}",
        "trace stop",
        "run",
        "dump k -o k.npz",
    ]
    answers(chain, *commands, cwd=tmp_path)
    assert_same([members(tmp_path / "k.npz")["k"]], [-abs(W * (X + DATA["z"])) * W], 1e-6)


def test_dialects_and_opsets_that_do_not_mix_are_refused():
    commands = ["trace start", "let a = Softmax([[1.0, 2.0]]) --opset 11", "let b = Neg(a)"]
    commands += [
        "let c = relu(b) --dialect paddle",
        "trace stop",
        "trace stop --fetch b",
        "trace stop --feed b",
    ]
    *_, kinds, opsets, cut = answers("--no-init", *commands, status=1)
    assert "Softmax of ONNX and relu of Paddle" in kinds["error"]["message"]
    assert "Softmax ran at opset 11" in opsets["error"]["message"] and cut["format"] == "paddle"


def test_the_example_builds_a_model(tmp_path):
    assert nndb("-x", ROOT / "examples" / "trace.nndb", cwd=tmp_path).returncode == 0
    saved = onnx.load(tmp_path / "typed.onnx")
    onnx.checker.check_model(saved, full_check=True)
    hidden = np.maximum(X @ F([[0.2, -0.1], [0.4, 0.3], [-0.5, 0.8]]) + 1, 0)
    scores = np.exp(hidden) / np.exp(hidden).sum(1, keepdims=True)
    assert_same(session(saved).run(None, {"features": X}), [scores, scores.argmax(1)], 1e-6)
