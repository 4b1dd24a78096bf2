"""Stepping through passes, breakpoints and the history."""

import onnx
import pytest

from driver import MODELS, ask, refusal
from edited import info, nested_model, old_model, snapshots, write
from graphs import Graph
from random_graphs import RandomGraph
from rewrites import assert_equivalent


def dense_model():
    """Three Identities, then two layers that fuse-matmul-add turns into Gemms."""
    g = Graph()
    x = g.input("x", ["n", 4])
    for name in "abc":
        x = g.Identity(x, outputs=name, name=f"copy_{name}")
    for name in ("first", "second"):
        x = g.Relu(g.Add(g.MatMul(x, g.weight(4, 4)), g.weight(4), name=name))
    return g.model(info(x, ["n", 4]))


PLAN = "eliminate-dead-code eliminate-identity fuse-matmul-add"


@pytest.fixture
def dense(tmp_path):
    return write(tmp_path, dense_model())


def sample(name):
    if isinstance(name, int):
        graph = RandomGraph(name)
        return graph.model, graph.samples[0]
    return {"nested": nested_model, "old": old_model, "dense": dense_model}[name](), {"n": 3}


@pytest.mark.parametrize("name", ["nested", "old", "dense", 1])
def test_every_state_on_the_way_is_the_same_model(name, tmp_path):
    model, sizes = sample(name)
    path = write(tmp_path, model)
    count = ask(path, "pass simplify")["rewrites"]
    assert count
    before, straight = snapshots(path, "save", "pass simplify", "save")
    forward, back, again = (["step", "save"], ["undo -r", "save"], ["redo -r", "save"])
    states = snapshots(path, "pass --step simplify", "save", *forward * count, *back * count, *again * count)
    assert (states[0], states[count]) == (before, straight)
    assert states[: count + 1] == states[count : 2 * count + 1][::-1] == states[2 * count :]
    for state in states[1 : count + 1]:
        assert_equivalent(model, onnx.load_from_string(state), sizes)


@pytest.mark.parametrize("name", ["zoo/bert-legacy", "zoo/llama-dynamo", "zoo/hard/fasterrcnn-legacy"])
def test_pausing_and_asking_do_not_change_the_result(name, tmp_path):
    path = write(tmp_path, onnx.load(MODELS / f"{name}.onnx", load_external_data=False))
    before, straight, undone = snapshots(path, "save", "pass simplify", "save", "undo", "save")
    questions = "values", "links is:output", "diff", "history is:output", "cost"
    moves = "step 3", *questions, "undo 2", "redo", "break op:Reshape", "continue", *questions, "delete"
    commands = "pass --step simplify", *moves, "abort", "save", "pass --step simplify", *moves, "continue"
    assert [undone, *snapshots(path, *commands, "save")] == [before, before, straight]


def test_abort_keeps_what_could_be_redone(dense):
    commands = "rename a z", "save", "undo", f"pass --step {PLAN}", "step 4", "abort", "redo", "save"
    renamed, redone = snapshots(dense, *commands)
    assert renamed == redone


def stops(path, *breakpoints):
    """Where the plan stops on its way to the end."""
    commands, found = [*(f"break {b}" for b in breakpoints), f"pass {PLAN}"], []
    while stop := ask(path, *commands)["stopped"]:
        found.append((stop["breakpoint"], stop["pass"], stop["rewrite"]))
        commands.append("continue")
    return found


def test_breakpoints(dense):
    assert stops(dense, "fuse-matmul-add") == [(1, "fuse-matmul-add", 4)]
    assert stops(dense, "eliminate-dead-code") == [(1, "eliminate-dead-code", 1)]
    assert stops(dense, "copy_a", "second") == [(1, "eliminate-identity", 1), (2, "fuse-matmul-add", 5)]
    assert stops(dense, "op:Gemm") == [(1, "fuse-matmul-add", 4), (1, "fuse-matmul-add", 5)]
    assert stops(dense, "op:Conv") == []


def test_a_breakpoint_on_weights_that_a_pass_will_make(tmp_path):
    g = Graph()
    g.Add(g.input("x", [1]), g.Constant(value_floats=[1.0]))
    stop = ask(g.save(tmp_path), "break is:param", "pass store-constants")["stopped"]
    assert (stop["reason"], stop["node"]["op"]) == ("breakpoint", "Constant")


def test_what_goes_with_its_block_is_touched(tmp_path):
    path, edit = write(tmp_path, nested_model()), "replace looped chosen"
    stop = ask(path, edit, "break cosine", "pass eliminate-dead-code")["stopped"]
    assert stop["node"]["op"] == "Loop"
    events = ask(path, edit, "pass eliminate-dead-code", "history cosine")["events"]
    assert [(event["event"], event["node"]["op"]) for event in events] == [("removed", "Loop")]


def test_next_finishes_one_pass(dense):
    assert ask(dense, f"pass --step {PLAN}", "next", "where")["stopped"]["pass"] == "fuse-matmul-add"
    assert ask(dense, f"pass --step {PLAN}", "next", "next")["stopped"] is None


def test_the_history_of_a_value(dense):
    def events(name):
        answer = ask(dense, f"pass {PLAN}", "rename add4_out hidden", f"history {name}")
        return [
            (e["number"], e["rewrite"], e["event"], e["node"] and e["node"]["op"]) for e in answer["events"]
        ]

    assert events("copy_a") == [(1, 1, "removed", "Identity")]
    fused = [(1, 4, "removed", "Add"), (1, 4, "made", "Gemm"), (2, 1, "changed", None)]
    assert events("hidden") == events("add4_out") == fused
    assert events("x") == []


def test_a_new_command_takes_the_place_of_rewrites_that_are_undone(dense):
    start = f"pass {PLAN}", "undo -r 4", "pass --step eliminate-dead-code eliminate-identity"
    assert ask(dense, *start, "diff 1")["added"] == []
    assert "no point 1.5" in refusal(dense, *start, "diff 1.5")
    assert [c["rewrites"] for c in ask(dense, *start, "continue", "history")["history"]] == [1, 2]
    before, undone = snapshots(dense, "save", *start, "continue", "undo 2", "save")
    assert before == undone


@pytest.mark.parametrize("command", ["rename a z", "bind n=1", "extract a", "pass simplify"])
def test_edits_wait_while_a_pass_is_paused(dense, command):
    assert "is paused" in refusal(dense, f"pass --step {PLAN}", command)


def test_pipelines(dense):
    [direct] = snapshots(dense, f"pass {PLAN}", "save")
    defined = f"pipeline inner {PLAN}", "pipeline --repeat outer inner"
    assert snapshots(dense, *defined, "pipeline inner outer", "pass outer", "save", failures=1) == [direct]
