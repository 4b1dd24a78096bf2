"""`reduce`. ONNX Runtime and PyTorch judge the files that it writes."""

import json
import os
import shlex
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from test_save_files import contents, needs_strace, save_with_fault

from driver import NNDB, ROOT, ask, nndb, refusal
from faults import BIRTH, chain, middle_sum, outputs_of, program, with_nan_after
from graphs import Graph
from judge import session
from paddle_models import paddle_case, paddle_runs
from running import answers, members, stop_of
from torch_models import ENGINES, case, torch_python

STORY = ROOT / "examples" / "reduce.nndb"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def names(answer):
    return [node["name"] for node in answer["nodes"]]


def has_nan(answer):
    return any(np.isnan(out).any() for out in outputs_of(answer["file"], answer["inputs_file"]))


def test_a_nan_in_the_middle_of_bert():
    model, inputs = onnx.load(case("bert") / "model.onnx"), case("bert") / "inputs.npz"
    name = middle_sum(model)
    onnx.save(with_nan_after(model, name), "bert.onnx")
    run = nndb("--json", "bert.onnx", "-x", STORY)
    _, watched, reduced, info = map(json.loads, run.stdout.splitlines())
    assert stop_of(watched) == ("watch", BIRTH)
    assert names(reduced) == [BIRTH] and info["nodes"] == 1 and has_nan(reduced)
    onnx.checker.check_model("bert.reduced.onnx", full_check=True)
    again = nndb("--json", *shlex.split(reduced["command"])[1:])
    assert stop_of(json.loads(again.stdout.splitlines()[-1])) == ("watch", BIRTH)

    model.graph.output.append(onnx.ValueInfoProto(name=name))
    real = session(model).run([name], members(inputs))[0]
    for command in (f"reduce nan --inputs {inputs}", f"reduce 'watch nan; run {inputs}'"):
        fed = members(ask("bert.onnx", command)["inputs_file"])
        np.testing.assert_allclose(fed[name], real, atol=1e-5)


def test_a_nan_in_pytorch(tmp_path):
    folder, commands = case("bert"), [f"set libtorch {ENGINES}"]
    for file in ("traced.pt", "exported.pt2"):
        commands += [f"load {folder / file}", "edit op:aten::tanh op=aten::log"]
        commands += ["watch nan", f"run {folder}/inputs.npz", "reduce"]
    commands += [f"load {case('surprises')}/Rewritten.pt", "input x 2x3", "reduce nan"]
    commands += [f"load {folder}/traced.pt", "pass inline-calls", "edit op:aten::tanh op=aten::log"]
    commands += [
        f"reduce --inputs {folder}/inputs.npz -o flat.pt",
        "load flat.pt",
        "watch nan",
        "run flat.npz",
    ]
    lines = answers("--no-init", *commands)
    assert lines[-1]["stopped"]["found"] == "nan"
    for watched, reduced in (lines[4:6], lines[9:11]):
        assert watched["stopped"]["node"]["op"] == "aten::log"
        assert [node["op"] for node in reduced["nodes"]] == ["aten::log"]
    assert len(lines[13]["nodes"]) <= 3 and lines[13]["nodes"][-1]["op"] == "aten::sqrt_"
    judge = """
import numpy, torch
for stem in "traced", "exported", "Rewritten":
    inputs = [torch.from_numpy(array) for array in numpy.load(stem + ".reduced.npz").values()]
    assert not inputs[0].isnan().any() and torch.jit.load(stem + ".reduced.pt")(*inputs).isnan().any()
"""
    (tmp_path / "judge.py").write_text(judge)
    torch_python(tmp_path / "judge.py")


def test_a_sound_model_raises_no_alarm_and_nothing_is_written(tmp_path):
    reduced, history = answers(case("bert") / "model.onnx", "reduce nan", "history")
    assert reduced["failure"] is None and history == {"history": []} and not list(tmp_path.iterdir())


def test_undo_brings_the_model_back(tmp_path):
    g = chain()
    g.Sin(g.Log(g.Neg(g.Abs("v11")), name="log"))
    before, reduced, _, after = answers(g.save(tmp_path), "nodes", "reduce", "undo", "nodes")
    assert names(reduced) == ["log"] and before == after


def test_a_reduced_model_can_be_reduced_again(tmp_path):
    g = chain()
    g.Sin(g.Log(g.Neg(g.Abs("v11")), name="log"))
    np.savez("in.npz", x=np.ones((2, 4), np.float32))
    _, first, second = answers(g.save(tmp_path), "run in.npz", "reduce", "reduce")
    assert names(first) == names(second) == ["log"]


def test_constants_become_weights(tmp_path):
    g = chain()
    zero = g.Sub(*[g.Constant(value_float=1.0) for _ in range(2)])
    g.Sin(g.Div("v11", zero, name="div"))
    reduced = ask(g.save(tmp_path), "reduce inf")
    assert names(reduced) == ["div"] and np.isinf(outputs_of(reduced["file"], reduced["inputs_file"])).all()


def test_a_nan_of_an_early_round_is_cut_out_of_its_loop(tmp_path):
    g, body = Graph(), Graph(prefix="body_")
    body.input("round", [], "int64")
    going, carried = body.input("going", [], "bool"), body.input("carried", [2])
    lower = body.Sub(carried, body.const(1.0))
    root = body.Sqrt(lower, name="root")
    results = [
        helper.make_tensor_value_info(body.Identity(going), TensorProto.BOOL, []),
        helper.make_tensor_value_info(body.Mul(root, root), TensorProto.FLOAT, [2]),
    ]
    start = g.Add(g.input("x", [2]), g.const(3.0))
    g.Neg(g.Loop(g.const(9), g.const(True), start, body=body.block(*results)))
    reduced = ask(g.save(tmp_path), "reduce nan")
    assert names(reduced) == ["root"] and has_nan(reduced)
    assert all((-1 < fed).all() and (fed < 0).all() for fed in members(reduced["inputs_file"]).values())


def test_a_node_that_cannot_run_is_told_from_a_later_one(tmp_path):
    g = chain()
    taken = g.Gather("v11", g.Cast(g.Mul("v4", g.const(1e3)), to=TensorProto.INT64), name="gather")
    g.Reshape(taken, g.const([7, 7]))
    reduced = ask(g.save(tmp_path), "reduce run")
    assert names(reduced) == ["gather"]
    with pytest.raises(Exception, match="out of data bounds"):
        outputs_of(reduced["file"], reduced["inputs_file"])


def test_a_clash_behind_a_node_that_cannot_run_gets_seeded_inputs(tmp_path):
    g = chain()
    unknown = g.op("Mystery", "v11", domain="org.example")
    g.Neg(g.Add(g.Sin(unknown), g.weight(3), name="clash"))
    model = g.model()
    model.graph.value_info.append(helper.make_tensor_value_info(unknown, TensorProto.FLOAT, ["batch", 4]))
    onnx.save(model, "model.onnx")
    reduced = ask("model.onnx", "reduce check")
    assert names(reduced) == ["clash"] and reduced["command"] == "nndb model.reduced.onnx -c check"
    assert [fed.shape[1] for fed in members(reduced["inputs_file"]).values()] == [4]


def test_a_pass_that_spoils_the_model(tmp_path):
    g = chain()
    large = g.Add(g.Abs("v11"), g.const(300.0))
    g.Sin(g.Mul(large, large, name="square"))
    reduced = ask(g.save(tmp_path), "reduce 'pass to-half; verify'")
    assert len(reduced["nodes"]) == 1
    assert nndb(*shlex.split(reduced["command"])[1:]).returncode == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_program_that_needs_nodes_far_apart_in_a_random_graph(tmp_path, seed):
    rng, g = np.random.default_rng(seed), Graph()
    values, needed = [g.input("x", ["batch", 4])], sorted(rng.choice(60, 3, replace=False))
    for i in range(60):
        name = f"needed{i}_" if i in needed else f"other{i}"
        values.append(g.Max(values[-1], values[rng.integers(len(values))], name=name))
    tests = " && ".join(f'grep -q needed{i}_ "$1"' for i in needed)
    check = program(tmp_path, f'{tests} && exit 3; grep -q other9 "$1" && exit 4; exit 0')
    reduced = ask(g.save(tmp_path), f"reduce --exec {check} -o small.onnx")
    assert [node.name for node in onnx.load("small.onnx").graph.node] == [f"needed{i}_" for i in needed]
    assert reduced["command"] == f"{check} small.onnx" and reduced["checks"] < 70


def test_a_comparison_must_name_the_same_value(tmp_path):
    model = chain().save(tmp_path)
    assert "n6" in names(ask(model, "edit w6 3", f"reduce compare {model}"))


def test_another_exception_of_python_is_another_failure(tmp_path):
    (tmp_path / "check.py").write_text(
        "import sys\nmodel = open(sys.argv[1], 'rb').read()\nmodel.index(b'n0')\nassert b'n2' not in model\n"
    )
    assert names(ask(chain(4).save(tmp_path), f"reduce --exec {sys.executable} -- -S check.py")) == [
        "n0",
        "n2",
    ]


def test_a_nan_in_a_loop_of_paddle():
    _, reduced = answers(paddle_case("control"), "edit op:tanh op=log", "reduce")
    assert [node["op"] for node in reduced["nodes"]] == ["log"]
    inputs = members(reduced["inputs_file"])
    assert np.isnan(paddle_runs((reduced["file"], inputs))[0][0]).any()


def test_a_program_that_looks_only_at_outputs_comes_to_the_birth(tmp_path):
    g = chain()
    value = g.Log(g.Neg(g.Abs("v11")), name="log")
    for _ in range(9):
        value = g.Sin(value)
    check = program(tmp_path, f'! {NNDB} --no-init "$1" -c "run $2" | grep NaN')
    reduced = ask(g.save(tmp_path), f"reduce --match NaN --exec {check} {{}} {{inputs}}")
    assert names(reduced) == ["log"] and has_nan(reduced)


@pytest.mark.parametrize(("stall", "stopped"), [("sleep 60", "time-limit"), ("kill -INT $PPID", "interrupt")])
def test_the_best_so_far_is_kept(tmp_path, stall, stopped):
    check = program(tmp_path, f'grep -q n1 "$1" || exit 0; grep -q n4 "$1" || {stall}; exit 1')
    limit = 2 if stopped == "time-limit" else 600
    reduced = ask(chain(10).save(tmp_path), f"reduce --time-limit {limit} --exec {check}")
    assert reduced["stopped"] == stopped and {"n1", "n4"} < set(names(reduced))
    assert [node.name for node in onnx.load(reduced["file"]).graph.node] == names(reduced)
    assert stopped == "time-limit" or reduced["nodes_after"] == 5


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("reduce -o model.onnx", "is the model itself"),
        ("reduce -o small.pt", "must end in .onnx"),
        ("reduce -o absent/small.onnx", "absent"),
        ("reduce shape nothing", "cannot be tested"),
        ("reduce nan --inputs absent.npz", "absent.npz"),
        ("reduce --exec false --match text", "does not match"),
        ("reduce --exec", "needs a program"),
        ("pass --step to-half; reduce", "is paused"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, command, message):
    assert message in refusal(chain().save(tmp_path), command)
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]


@needs_strace
def test_a_model_is_never_left_with_the_inputs_of_another(tmp_path):
    source, reducing = chain(1).save(tmp_path), "reduce assert count op:Add is 0 -o"
    old = {"small.onnx": source.read_bytes(), "small.npz": b"earlier inputs"}
    full = [("fsync", f"error=ENOSPC:when={step}") for step in (1, 2)]
    for place, (calls, fault) in enumerate([*full, *[("/^rename", f"signal=KILL:when={n}") for n in (2, 3)]]):
        folder = tmp_path / str(place)
        folder.mkdir()
        for name, data in old.items():
            (folder / name).write_bytes(data)
        status = save_with_fault(source, folder / "small.onnx", calls, fault, reducing)
        if calls == "fsync":
            assert (status, contents(folder)) == (1, old)
        else:
            assert "nndb-old-" in refusal(folder / "small.onnx")
            assert [contents(kept) for kept in folder.glob("nndb-old-*")] == [old]


def test_no_room_for_the_real_tensors_is_named(tmp_path):
    run = nndb(
        chain().save(tmp_path), "-c", "reduce assert count op:Neg is 0", env=os.environ | {"TMPDIR": "absent"}
    )
    assert run.returncode == 1 and "cannot keep tensors in absent" in run.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]
