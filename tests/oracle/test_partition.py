"""`partition` on ONNX models: the groups, the report, the rewrite, profiles and dumps."""

import os
import re

import numpy as np
import onnx
import pytest

from driver import MODELS, ROOT, ask, flags, nndb, refusal, say
from graphs import Graph
from judge import random_inputs, session
from partitions import assert_acyclic_and_maximal, wiring
from rewrites import assert_equivalent, rewritten, with_weights
from running import answers, assert_same
from screen import Screen

CYCLE = MODELS / "cases" / "partition-cycle.onnx"
RESNET = ROOT / "examples" / "resnet18.onnx"


def groups(model, arguments):
    return [p["nodes"] for p in ask(model, f"partition {arguments}")["partitions"]]


def test_neighbours_stay_apart_where_the_host_lies_between_them():
    first, second = ask(CYCLE, "partition --ops Relu,Add")["partitions"]
    assert [first[key] for key in ("nodes", "inputs", "parameters", "outputs")] == [[0], ["x"], [], ["a"]]
    assert [second[key] for key in ("nodes", "inputs", "outputs")] == [[2], ["a", "b"], ["y"]]
    assert groups(CYCLE, "--except Softmax") == [[0, 1, 2]]
    assert groups(CYCLE, "--ops Relu,Add --min-size 2") == []


def test_groups_merge_across_a_host_node_that_is_not_between_them(tmp_path):
    g = Graph()
    x = g.input("x", [4])
    g.Add(g.Relu(x), g.Erf(g.Tanh(x)))
    assert groups(g.save(tmp_path), "--except Erf") == [[1], [0, 3]]


def test_two_merges_that_are_each_fine_do_not_close_a_cycle_together(tmp_path):
    g = Graph()
    a, b = g.Relu(g.input("x", [4])), g.Relu("x")
    g.Add(a, g.Erf(b))
    g.Add(b, g.Erf(a))
    partitions = ask(g.save(tmp_path), "partition --except Erf")["partitions"]
    assert sorted(len(p["nodes"]) for p in partitions) == [1, 1, 2]
    assert_acyclic_and_maximal(wiring(g.model()), partitions)


def test_a_value_at_a_groups_edge_is_listed_once():
    assert ask(CYCLE, "partition --ops Relu,Add", "values") == ask(CYCLE, "values")


def test_keys_are_fixed_and_tell_like_groups_apart():
    assert ask(CYCLE, "partition --ops Relu,Add")["partitions"][0]["key"] == "57eacbfbb1c5cd96"
    keys = [p["key"] for p in ask(RESNET, "partition --ops Relu")["partitions"]]
    assert len(set(keys)) == 17 and all(re.fullmatch("[0-9a-f]{16}", key) for key in keys)
    again = ask(RESNET, "partition --except Conv", "partition --ops Relu")["partitions"]
    assert sorted(p["key"] for p in again) == sorted(keys)


def test_the_report_has_costs_bytes_reasons_and_cuts(tmp_path):
    g = Graph()
    hidden = g.MatMul(g.Exp(g.input("x", ["n", 8])), g.weight(8, 3, name="w"))
    g.Exp(g.Exp(g.Neg(g.Erf(g.Relu(g.Erf(g.Relu(hidden)))))))
    answer = ask(g.save(tmp_path), "partition --ops MatMul,Relu,Neg --min-size 2")
    (group,) = answer["partitions"]
    figures = [group[key] for key in ("ops", "macs", "parameter_bytes", "input_bytes", "output_bytes")]
    assert figures == [{"MatMul": 1, "Relu": 1}, "24*n", 96, "32*n", "12*n"]
    assert answer["cuts"] == [{"op": "Erf", "cuts": 2, "nodes": 2}, {"op": "Exp", "cuts": 0, "nodes": 3}]
    reasons = {node["id"]: node["reason"] for node in answer["host"]}
    assert sorted(reasons) == [0, 3, 4, 5, 6, 7, 8]
    assert (reasons[3], reasons[4]) == ("the op is not supported", "its group has only 1 op")


def test_a_long_report_is_cut_and_fits_the_screen():
    short, whole = (say(RESNET, f"partition --ops Relu,Add {more}") for more in ("", "--all"))
    assert "and 5 more groups" in short and len(re.findall("[0-9a-f]{16}", whole)) == 17
    assert max(map(len, short.splitlines())) <= 80


def test_a_misspelt_op_gets_a_warning():
    run = nndb(CYCLE, "-c", "partition --ops Rleu,Add,Conv")
    assert run.returncode == 0 and run.stderr.count("\n") == 1 and "did you mean `Relu`?" in run.stderr
    assert "--ops" in refusal(CYCLE, "partition")


def test_every_step_leaves_a_whole_model(tmp_path):
    model, sizes = with_weights(MODELS / "zoo" / "squeezenet-legacy.onnx")
    onnx.save(model, tmp_path / "model.onnx")
    commands = [
        "partition --step --except MaxPool,Concat",
        "step 2",
        "save two.onnx",
        "undo",
        "save one.onnx",
    ]
    commands += ["continue", "undo", "diff", "redo", "partition --step --ops Relu", "abort", "partition"]
    replies = answers("model.onnx", *commands, cwd=tmp_path)
    assert replies[0]["stopped"]["reason"] == "step" and replies[5]["stopped"] is None
    assert not replies[7]["added"] + replies[7]["removed"] + replies[7]["changed"]
    assert len(replies[-1]["partitions"]) == replies[5]["rewrites"] > 2
    for count, name in enumerate(["one", "two"], 1):
        partial = onnx.load(tmp_path / f"{name}.onnx")
        assert len(partial.functions) == count
        assert_equivalent(model, partial, sizes[0])


def test_a_breakpoint_stops_before_the_group_of_its_node():
    assert ask(RESNET, "break op:Gemm", "partition --ops Conv,Gemm")["stopped"]["node"]["op"] == "Gemm"


def test_questions_have_the_same_answers_once_partitioned(tmp_path):
    g = Graph()
    x, z = g.input("x", ["n", 4]), g.input("z", ["m", 4])
    fixed = g.Add(g.Erf(g.weight(4)), g.weight(4), outputs="fixed")
    g.Erf(g.Mul(x, fixed, outputs="scaled"), outputs="a")
    g.Expand(g.Gather(g.Mul(z, fixed), g.const([0])), g.Shape("scaled"), outputs="b")
    path = g.save(tmp_path)
    questions = [
        f"{verb} {name}" for verb in ("links", "shape") for name in ("a", "b", "z", "fixed", "scaled")
    ]

    def meaning(answer):
        return [value["shape"] for value in answer["values"]] if "values" in answer else answer

    before, (_, *after) = answers(path, *questions), answers(path, "partition --except Erf", *questions)
    assert list(map(meaning, after)) == list(map(meaning, before))
    assert not ask(path, "partition --except Erf", "check")["problems"]
    say(path, "partition --except Erf", "rename scaled s", "assert linked s b", "assert count scaled* is 0")
    assert "within its group" in refusal(path, "partition --except Erf", "replace scaled x")


@pytest.mark.parametrize("passes", ["simplify", "to-half", "inline-calls"])
def test_passes_work_on_groups_and_leave_them_fit_to_dissolve(passes):
    model, sizes = with_weights(MODELS / "zoo" / "lstm-legacy.onnx")
    for further in ([], ["partition --except Add"]):
        after = rewritten(model, "partition --except LSTM", f"pass {passes}", *further)
        assert_equivalent(model, after, sizes[0], tolerance=2e-2 if passes == "to-half" else 1e-5)


def test_constants_go_with_each_group_that_reads_them(tmp_path):
    g = Graph()
    target = g.Constant(value_ints=[2, 2])
    g.Reshape(g.Erf(g.Reshape(g.input("x", [4]), target)), target)
    partitions = ask(g.save(tmp_path), "partition --ops Reshape")["partitions"]
    assert [(p["nodes"], len(p["inputs"])) for p in partitions] == [([1], 1), ([3], 1)]
    after = rewritten(g.model(), "partition --ops Reshape")
    assert [[node.op_type for node in f.node] for f in after.functions] == [["Constant", "Reshape"]] * 2
    assert len(after.graph.node) == 3
    assert_equivalent(g.model(), after)


def branching():
    g, then, otherwise = Graph(), Graph(prefix="then"), Graph(prefix="else")
    a, b = g.Relu(g.input("x", [4])), g.Erf("x")
    blocks = {"then_branch": then.block(then.Add(a, b)), "else_branch": otherwise.block(otherwise.Neg(a))}
    g.Tanh(g.If(g.input("c", [], "bool"), **blocks))
    return g.model("tanh3_out")


def test_a_node_with_blocks_is_taken_whole_or_not_at_all(tmp_path):
    onnx.save(branching(), tmp_path / "m.onnx")
    (group,) = ask(tmp_path / "m.onnx", f"partition --except Erf --dump {tmp_path}/d")["partitions"]
    assert group["ops"] == {"Relu": 1, "If": 1, "Tanh": 1} and sorted(group["inputs"]) == [
        "c",
        "erf1_out",
        "x",
    ]
    feeds = {"x": np.float32([1, -2, 3, 0]), "erf1_out": np.float32([1, 1, 1, 1]), "c": np.array(True)}
    dumped = session(onnx.load(f"{group['folder']}/model.onnx"))
    assert_same(dumped.run(None, feeds), [np.tanh(np.float32([2, 1, 4, 1]))], 1e-6)
    (host,) = ask(tmp_path / "m.onnx", "partition --except Neg")["host"]
    assert (host["op"], host["reason"]) == ("If", "Neg within it is refused")
    for ops in ("Erf", "Neg"):
        after = rewritten(branching(), f"partition --except {ops}")
        assert_equivalent(branching(), after, feeds=lambda _: {"c": np.array(True)})


def test_a_group_takes_the_functions_that_it_calls(tmp_path):
    g = Graph()
    g.Relu(g.op("Twice", g.input("x", [4]), domain="local"))
    body = [onnx.helper.make_node("Add", ["a", "a"], ["b"])]
    g.functions = [onnx.helper.make_function("local", "Twice", ["a"], ["b"], body, g.model().opset_import)]
    (group,) = ask(g.save(tmp_path), f"partition --except Erf --dump {tmp_path}/d")["partitions"]
    assert_equivalent(g.model(), onnx.load(f"{group['folder']}/model.onnx"))
    assert_equivalent(g.model(), rewritten(g.model(), "partition --ops Twice"))
    assert ask(g.save(tmp_path), "partition --except Add")["host"][0]["reason"] == "its function holds Add"


def test_an_old_file_gets_a_version_that_has_functions():
    g = Graph(9)
    g.Relu(g.Add(g.input("x", [4]), g.weight(4, name="w")))
    g.input("w", [4])
    model = g.model()
    model.ir_version = 3
    after, feeds = rewritten(model, "partition --ops Add"), random_inputs(model, {})
    assert after.ir_version == 8
    assert_same(session(after).run(None, {"x": feeds["x"]}), session(model).run(None, {"x": feeds["x"]}))


def test_what_is_broken_stays_on_the_host(tmp_path):
    g = Graph()
    g.Add(g.Relu(g.input("x", [4])), "late", outputs="early")
    g.Neg("early", outputs="late")
    g.Add(g.Tanh("early"), g.Abs("nowhere"))
    answer = ask(g.save(tmp_path), "partition --except Erf")
    assert [p["nodes"] for p in answer["partitions"]] == [[0], [3, 5]]
    cycle, dangling = "it is part of a cycle", "nothing defines one of its inputs"
    assert {node["id"]: node["reason"] for node in answer["host"]} == {1: cycle, 2: cycle, 4: dangling}


def test_render_colours_by_group(tmp_path):
    say(CYCLE, "partition --ops Relu,Add", f"render -o {tmp_path}/g.dot")
    dot = (tmp_path / "g.dot").read_text()
    fills = {
        op: re.search(rf'fillcolor="(#\w+)",\s+label=<[^\n]*<b>{op}<', dot)[1]
        for op in ("Relu", "Erf", "Add")
    }
    assert len(set(fills.values())) == 3
    text = nndb("--color=always", CYCLE, *flags(["partition --ops Relu,Add", "render"])).stdout
    keys = re.findall(r"\x1b\[([\d;]+)m[0-9a-f]{16}", text)[:2]
    assert [
        re.search(rf"\x1b\[([\d;]+)m\W+{op}", text[text.index("input") :])[1] for op in ("Relu", "Add")
    ] == keys


def test_a_selection_from_several_groups_is_drawn_in_one_piece():
    def stubs(selection):
        text = ask(CYCLE, "partition --ops Relu,Add", f"render {selection} --detail bare")["text"]
        return sorted(re.findall(r"\((.*?)\)", text))

    assert stubs("op:Relu op:Erf op:Add") == ["block input 0 x", "to engine @4"]
    assert stubs("op:Relu op:Add") == ["block input 0 x", "block input 1 b", "to engine @3", "to engine @4"]


def layers():
    g = Graph()
    x = g.input("x", ["n", 4, 8, 8])
    g.Conv(x, g.weight(4, 4, 3, 3), name="plain")
    g.Conv(x, g.weight(4, 2, 1, 1), group=2, strides=[1, 2], name="grouped")
    g.Conv(x, g.input("w", [4, 4, 3, 3]), name="fed")
    g.LeakyRelu(g.input("v", [5], "float16"), alpha=0.1, name="half")
    g.Resize(x, "", g.const([1.0, 1, 2, 2]), mode="linear", name="resize")
    return g


@pytest.mark.parametrize(
    ("limits", "refused"),
    [
        ("types=f32", {"half": "its type is float16, not f32"}),
        ("ranks=2..", {"half": "its rank is 1, not 2.."}),
        ("in2.ranks=2", {"resize": "the rank of input 2 is 1, not 2"}),
        ("attr.group=1 attr.alpha=0.1", {"grouped": "group is 2, not 1"}),
        ("attr.strides=..1", {"grouped": "strides is 2, not ..1"}),
        ("attr.mode=nearest,cubic", {"resize": "mode is linear, not nearest,cubic"}),
        ("constant=1", {"fed": "input 1 is not a constant"}),
        ("inputs=1,2", {"resize": "the number of inputs is 3, not 1,2"}),
        (
            "shapes=static",
            dict.fromkeys(["plain", "grouped", "fed", "resize"], "the shape of an input is dynamic"),
        ),
    ],
)
def test_a_profile_limits_nodes(limits, refused, tmp_path):
    (tmp_path / "npu").write_text(f"ops Conv LeakyRelu Resize\nall {limits}\n")
    host = ask(layers().save(tmp_path), f"partition --profile {tmp_path}/npu")["host"]
    assert {node["name"]: node["reason"] for node in host} == refused


def test_a_profile_may_come_from_any_editor(tmp_path):
    text = "\ufeff# ours\r\n\r\nengine npu\r\nops\tConv, Resize \\\r\n"
    text += "  attr.group=1 # dense" + "\r" * 300_000 + "ops Conv attr.group=2"
    (tmp_path / "npu").write_bytes(text.encode())
    commands = [f"partition --profile {tmp_path}/npu --ops LeakyRelu --except Resize", "info"]
    answer, info = answers(layers().save(tmp_path), *commands)
    assert [node["name"] for node in answer["host"]] == ["resize"] and info["ops"]["npu"] == 4


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Conv", "npu:2: a line starts with ops"),
        ("ops Conv type=f32", "npu:2: unknown limit `type`; did you mean `types`?"),
        ("ops Conv group=1", "npu:2: unknown limit `group`; for an attribute, write attr.group"),
        ("ops Conv types=flaot32", "did you mean `float32`?"),
        ("ops Conv ranks = 4", "npu:2: write a limit without spaces"),
        ("ops Conv ranks=3, 4", "npu:2: a value is missing"),
        ("ops Conv ranks=5..4", "npu:2: expected a number or a range"),
        ("engine a/b", "npu:2: `engine` takes one name"),
        ("", "lists no op"),
        ("ops \0", "is no profile"),
    ],
)
def test_a_bad_profile_is_refused_with_its_line(line, message, tmp_path):
    (tmp_path / "npu").write_text(f"# first\n{line}\n")
    assert message in refusal(CYCLE, f"partition --profile {tmp_path}/npu")


def test_the_shipped_profiles():
    assert "built in are dlnne, tensorrt" in refusal(CYCLE, "partition --profile tensor")
    assert len(groups(RESNET, "--profile tensorrt")) == 1
    text = (ROOT / "passes" / "partition" / "profiles" / "tensorrt.profile").read_text()
    listed = {word for line in re.findall("^ops (.*)", text, re.M) for word in line.split() if word.isalnum()}
    retired = {"ImageScaler", "ParametricSoftplus", "ScaledTanh"}
    assert {op for op in listed - retired if not onnx.defs.has(op)} <= {"TensorScatter"}


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def test_the_converter_gets_each_folder_as_it_is_spelled(tmp_path):
    script(tmp_path / "my tool", 'echo "noise"; echo "$# $1" >> log; test -f "$1/model.onnx"')
    command = "partition --ops Relu,Add --dump 'a b;$(touch c)' --converter './my tool'"
    partitions = answers(CYCLE, command, cwd=tmp_path)[0]["partitions"]
    assert (tmp_path / "log").read_text().splitlines() == [f"1 a b;$(touch c)/{p['key']}" for p in partitions]
    assert sorted(os.listdir(tmp_path)) == ["a b;$(touch c)", "log", "my tool"]


def test_a_failing_converter_is_reported_by_key_and_changes_no_graph(tmp_path):
    good, bad = (p["key"] for p in ask(CYCLE, "partition --ops Relu,Add")["partitions"])
    script(tmp_path / "tool", f'case "$1" in *{bad}) exit 3;; esac')
    commands = ["partition --ops Relu,Add --dump d --converter ./tool", "info"]
    failure, info = answers(CYCLE, *commands, cwd=tmp_path, status=1)
    assert f"{bad} (status 3)" in failure["error"]["message"] and good not in failure["error"]["message"]
    assert info["nodes"] == 3 and sorted(os.listdir(tmp_path / "d")) == sorted([good, bad])
    assert "no program" in refusal(CYCLE, f"partition --ops Add --dump {tmp_path}/e --converter 'no such'")
    assert not (tmp_path / "e").exists()


def test_a_dump_keeps_other_files_and_follows_no_link(tmp_path):
    first, second = (p["key"] for p in ask(CYCLE, "partition --ops Relu,Add")["partitions"])
    (tmp_path / "d" / first).mkdir(parents=True)
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "d" / first / "engine.plan").write_text("kept")
    (tmp_path / "d" / first / "model.onnx").symlink_to(tmp_path / "elsewhere" / "model.onnx")
    (tmp_path / "d" / second).symlink_to(tmp_path / "elsewhere")
    command = f"partition --ops Relu,Add --dump {tmp_path}/d"
    assert "symbolic link" in refusal(CYCLE, command)
    assert (tmp_path / "d" / first / "model.onnx").is_symlink()
    (tmp_path / "d" / second).unlink()
    say(CYCLE, command)
    assert sorted(os.listdir(tmp_path / "d")) == sorted([first, second]) and not os.listdir(
        tmp_path / "elsewhere"
    )
    assert (tmp_path / "d" / first / "engine.plan").read_text() == "kept"
    onnx.checker.check_model(onnx.load(tmp_path / "d" / first / "model.onnx"), full_check=True)


def test_the_example_tells_its_story():
    run = nndb(RESNET, "-x", ROOT / "examples" / "partition.nndb", cwd=ROOT / "examples")
    assert run.returncode == 0, run.stderr
    assert re.findall(r"^(\d+) groups? with", run.stdout, re.M) == ["2", "1"]


def test_the_full_screen_view_colours_by_group():
    screen = Screen("--tui", RESNET, "-c", "partition --except MaxPool,Add", size=(120, 40))
    labels = ["group 1 @", "MaxPool @", "group 2 @"]
    screen.wait(lambda: all(label in screen.text for label in labels))
    colours = [screen.emulator.buffer[y][x].fg for x, y in map(screen.find, labels)]
    screen.child.close(force=True)
    assert colours == ["blue", "default", "green"]
