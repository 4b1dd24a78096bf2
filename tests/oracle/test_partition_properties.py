"""Partitions of random graphs are acyclic and maximal, and compute what the model did.

Set NNDB_SEEDS to a range such as 0:5000 for a longer search.
"""

import os
import random

import numpy as np
import onnx
import pytest

from graphs import Graph
from judge import session
from partitions import assert_acyclic_and_maximal, run_in_pieces, wiring
from random_graphs import RandomGraph
from running import answers, assert_same, members

SEEDS = range(*map(int, os.environ.get("NNDB_SEEDS", "0:8").split(":")))
UNARY, BINARY = ["Relu", "Tanh", "Erf", "Neg", "Sigmoid"], ["Add", "Sub", "Max", "Min"]


def tangle(rng, count):
    """Edges both short and long, weights, shared constants, dead ends and several outputs."""
    g = Graph(17)
    values = [g.input("x", [4]), g.input("z", [4])]
    fixed = [g.weight(4), g.Constant(value_floats=[0.5] * 4), g.Constant(value_floats=[-1.0] * 4)]
    reach = rng.choice([2, 4, 10, count])

    def operand():
        return rng.choice(values if rng.random() < 0.15 else values[-reach:])

    for _ in range(count):
        if rng.random() < 0.4:
            values.append(g.op(rng.choice(UNARY), operand()))
        elif rng.random() < 0.1:
            halves = g.Split(operand(), outputs=2)
            values.append(g.Concat(halves[1], rng.choice(halves), axis=0))
        else:
            second = rng.choice(fixed) if rng.random() < 0.2 else operand()
            values.append(g.op(rng.choice(BINARY), operand(), second))
    return g.model(*rng.sample(values[2:-1], 4), values[-1])


def some_ops(rng, model):
    ops = sorted({node.op_type for node in model.graph.node})
    return rng.sample(ops, max(1, round(len(ops) * rng.choice([0.5, 0.7, 0.9]))))


def assert_ports(model, partition):
    nodes, inside = model.graph.node, set(partition["nodes"])
    given = {name for at in inside for name in nodes[at].output}
    read = {name for at in inside for name in nodes[at].input if name} - given
    weights = {tensor.name for tensor in model.graph.initializer}
    constants = {node.output[0] for node in nodes if node.op_type == "Constant"}
    outside = {name for at, node in enumerate(nodes) if at not in inside for name in node.input}
    assert sorted(partition["parameters"]) == sorted(read & weights)
    assert read - weights - constants <= set(partition["inputs"]) <= read - weights
    assert sorted(partition["outputs"]) == sorted(given & (outside | {o.name for o in model.graph.output}))


@pytest.mark.parametrize("seed", SEEDS)
def test_groups_are_acyclic_and_maximal(seed, tmp_path):
    rng = random.Random(seed)
    cases, commands = [], []
    for number in range(8):
        model = tangle(rng, rng.choice([8, 25, 60, 150]))
        onnx.save(model, tmp_path / f"{number}.onnx")
        for ops in (some_ops(rng, model) for _ in range(3)):
            cases.append((model, ops))
            commands += [f"load {tmp_path}/{number}.onnx", f"partition --ops {','.join(ops)}"]
            commands += [f"partition --ops {','.join(ops)} --min-size 3"]
    replies = answers(tmp_path / "0.onnx", *commands)
    for (model, ops), answer, large in zip(cases, replies[1::3], replies[2::3], strict=True):
        partitions = answer["partitions"]
        supported = [at for at, node in enumerate(model.graph.node) if node.op_type in ops]
        assert sorted(at for p in partitions for at in p["nodes"]) == supported
        assert_acyclic_and_maximal(wiring(model), partitions)
        assert all(len(p["nodes"]) >= 3 for p in large["partitions"])
        assert_acyclic_and_maximal(wiring(model), large["partitions"])
        for partition in partitions:
            assert_ports(model, partition)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_pieces_and_the_whole_give_the_original_outputs(seed, tmp_path):
    rng = random.Random(seed)
    if seed % 2:
        graph = RandomGraph(seed, steps=8)
        model, feeds = graph.model, graph.feeds(graph.samples[0])
    else:
        model = tangle(rng, 30)
        feeds = {name: np.float32([rng.uniform(-2, 2) for _ in range(4)]) for name in "xz"}
    onnx.save(model, tmp_path / "model.onnx")
    np.savez(tmp_path / "inputs.npz", **feeds)
    commands = [
        f"partition --ops {','.join(some_ops(rng, model))} --min-size {rng.choice([1, 1, 2])} --dump parts",
        "save whole.onnx",
        "run inputs.npz",
        "dump is:output -o outputs.npz",
        "undo",
        "save undone.onnx",
    ]
    partitions = answers("model.onnx", *commands, cwd=tmp_path)[0]["partitions"]
    wanted, ours = session(model).run(None, feeds), members(tmp_path / "outputs.npz")
    assert sorted(os.listdir(tmp_path / "parts")) == sorted(p["key"] for p in partitions)
    assert_same(run_in_pieces(model, partitions, tmp_path / "parts", feeds), wanted)
    assert_same(session(onnx.load(tmp_path / "whole.onnx")).run(None, feeds), wanted)
    assert_same([ours[output.name] for output in model.graph.output], wanted)
    assert onnx.load(tmp_path / "undone.onnx") == model
