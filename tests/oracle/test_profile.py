"""`profile`, held against sizes and counts that follow from the models. Times are only put in order."""

import json

import numpy as np
import pytest
from onnx import TensorProto, helper

from driver import ROOT, refusal, say
from graphs import Graph
from running import answers
from screen import ENTER, ESCAPE, Screen
from torch_models import case

ROWS, WIDTH = 300, 512


@pytest.fixture
def layers(tmp_path):
    """One product that does a thousand times the work of the other."""
    g = Graph()
    x = g.input("x", ["rows", WIDTH])
    wide = g.MatMul(x, g.weight(WIDTH, 1024), name="/body/wide/MatMul")
    thin = g.Slice(wide, g.const([0]), g.const([16]), g.const([1]), name="/body/cut/Slice")
    g.MatMul(thin, g.weight(16, 32), name="/head/MatMul")
    np.savez(tmp_path / "in.npz", x=np.ones((ROWS, WIDTH), np.float32))
    return g.save(tmp_path), f"run {tmp_path / 'in.npz'}"


def test_figures_are_those_of_the_last_runs_sizes(layers):
    model, run = layers
    _, whole = answers(model, run, "profile --runs 3")
    rows = {row["name"]: row for row in whole["rows"]}
    assert whole["rows"][0]["name"] == "/body/wide/MatMul" and whole["runs"] == 3
    assert {name: (row["macs"], row["output_bytes"], row["peak_bytes"]) for name, row in rows.items()} == {
        "/body/wide/MatMul": (ROWS * WIDTH * 1024, ROWS * 1024 * 4, ROWS * (WIDTH + 1024) * 4),
        "/body/cut/Slice": (0, ROWS * 16 * 4, ROWS * (1024 + 16) * 4),
        "/head/MatMul": (ROWS * 16 * 32, ROWS * 32 * 4, ROWS * (16 + 32) * 4),
    }
    assert whole["peak_bytes"] == whole["estimated_peak_bytes"] == ROWS * (WIDTH + 1024) * 4
    assert whole["seconds"] == pytest.approx(sum(row["seconds"] for row in rows.values()))


def test_rows_by_op_by_scope_and_of_a_selection(layers):
    model, _ = layers
    commands = ["--by op", "--by scope", "--depth 1", "scope:body --top 1"]
    found = answers(model, *(f"profile --runs 3 {words}" for words in commands))
    assert [[(row["name"], row["nodes"]) for row in answer["rows"]] for answer in found] == [
        [("MatMul", 2), ("Slice", 1)],
        [("body", 2), ("body.wide", 1), ("body.cut", 1), ("head", 1)],
        [("body", 2), ("head", 1)],
        [("/body/wide/MatMul", 1)],
    ]
    assert found[-1]["nodes"] == 2


def test_the_trace_nests_nodes_in_their_scopes(layers, tmp_path):
    model, run = layers
    answers(model, run, f"profile --runs 1 -o {tmp_path / 'trace.json'}")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    spans = {
        event["args"].get("name") or event["args"]["scope"]: (
            event["ts"],
            round(event["ts"] + event["dur"], 3),
        )
        for event in events
        if event["ph"] == "X"
    }
    wide, cut, head = (spans[name] for name in ("/body/wide/MatMul", "/body/cut/Slice", "/head/MatMul"))
    assert wide[0] < wide[1] <= cut[0] < cut[1] <= head[0] < head[1]
    assert (spans["body"], spans["body.cut"], spans["head"]) == ((wide[0], cut[1]), cut, head)
    memory = [event["args"]["bytes"] for event in events if event["ph"] == "C"]
    assert memory == [ROWS * columns * 4 for columns in (WIDTH + 1024, 1024 + 16, 16 + 32)]


def test_a_loop_counts_each_round_and_a_branch_only_if_taken(tmp_path):
    g, body, taken, other = Graph(), Graph(prefix="b"), Graph(prefix="t"), Graph(prefix="o")
    x = g.input("x", [4])
    body.input("round", [], "int64")
    results = body.Identity(body.input("go", [], "bool")), body.Tanh(body.input("state", [4]))
    y = g.Loop(g.const(7), "", x, body=body.block(*results))
    typed = [helper.make_tensor_value_info(v, TensorProto.FLOAT, [4]) for v in (taken.Relu(y), other.Neg(y))]
    g.If(g.const(True), then_branch=taken.block(typed[0]), else_branch=other.block(typed[1]))
    (answer,) = answers(g.save(tmp_path), "profile --by op --runs 1")
    calls = {row["name"]: row["calls"] for row in answer["rows"]}
    assert calls == {"Loop": 1, "Identity": 7, "Tanh": 7, "If": 1, "Relu": 1}


def test_pytorch_memory_is_the_allocators():
    folder = case("resnet")
    commands = [f"load {folder / 'exported.pt2'}", f"run {folder / 'inputs.npz'}", "profile --runs 1"]
    whole = answers("-k", f"set libtorch {ROOT / '.engines'}", *commands)[-1]
    batch, _, height, width = np.load(folder / "inputs.npz")["x"].shape
    stem = batch * 64 * (height // 2) * (width // 2) * 4
    first, _, relu = sorted(whole["rows"], key=lambda row: row["node"]["id"])[:3]
    assert first["output_bytes"] == pytest.approx(stem, rel=0.02)
    assert relu["node"]["op"] == "aten::relu_" and relu["output_bytes"] < stem / 100
    assert whole["peak_bytes"] == pytest.approx(2 * stem, rel=0.05)


def test_text_fits_the_screen_and_mistakes_are_named(layers):
    model, _ = layers
    lines = say(model, "profile --runs 1", "profile --runs 1 --by scope").splitlines()
    assert max(map(len, lines)) <= 80 and any("@0 MatMul body.wide" in line for line in lines)
    assert "needs --by scope" in refusal(model, "profile --by op --depth 1")
    assert "paused" in refusal(model, "run --step", "profile")
    assert "no/such" in refusal(model, "profile --runs 1 -o no/such/trace.json")


def test_pictures_are_coloured_by_time_until_the_graph_changes(layers, tmp_path):
    model, run = layers
    pictures = [tmp_path / f"{name}.dot" for name in ("before", "profiled", "cleared", "edited")]
    steps = ["echo", "profile --runs 3", "profile --clear", "profile --runs 1; rename x z"]
    say(model, run, *(f"{step}; render -o {file}" for step, file in zip(steps, pictures, strict=True)))
    before, profiled, cleared, edited = (file.read_text() for file in pictures)
    hot = [box for box in profiled.split("];") if "#f59a8c" in box]
    assert len(hot) == 1 and "wide" in hot[0] and profiled.count("of the run") == 3
    assert cleared == before and "of the run" not in edited


def test_the_view_goes_to_the_slowest_node_and_shows_times(layers):
    model, run = layers
    screen = Screen("--tui", model, "-c", run).wait("q quit")
    screen.move(":profile --runs 3 --top 1" + ENTER, to="@0 MatMul")
    screen.move(ESCAPE, to="@0 MatMul").wait("─ time")
    screen.child.close(force=True)
