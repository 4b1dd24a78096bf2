"""Links, walks and boundaries, judged by real runs and by plain searches over the file."""

import json
import random

import numpy as np
import pytest
from onnx import TensorProto, helper

from driver import ask, nndb, say
from graphs import Graph
from judge import expose_all, session


def links(path, name):
    answer = ask(path, f"links {name}")
    return [answer[key] for key in ("inputs", "shape_inputs", "outputs", "foldable", "dead")]


def test_data_and_shape_are_told_apart(tmp_path):
    g = Graph()
    x, mask, target = g.input("x", ["n", 4]), g.input("mask", ["m"]), g.input("target", [2], "int64")
    shape = g.Shape(x, outputs="shape")
    g.Gather(shape, g.const(1), outputs="four")
    g.Gather(shape, g.const(0), outputs="rows")
    g.Size(g.NonZero(mask), outputs="found")
    g.Shape(g.Reshape(x, target), outputs="reshaped")
    g.RandomUniform(shape=[2], outputs="noise")
    g.CastLike(g.const([1]), x, outputs="one")
    g.Relu(g.const([1.0]), outputs="unused")
    path = g.save(tmp_path, "four", "rows", "found", "reshaped", "noise", "one")
    assert links(path, "shape") == [[], ["x"], ["four", "rows"], False, False]
    assert links(path, "four") == [[], ["x"], ["four"], True, False]
    assert links(path, "rows") == [[], ["x"], ["rows"], False, False]
    assert links(path, "found") == [["mask"], [], ["found"], False, False]
    assert links(path, "reshaped") == [["target"], ["x"], ["reshaped"], False, False]
    assert links(path, "noise") == [[], [], ["noise"], False, False]
    assert links(path, "one") == [[], [], ["one"], True, False]
    assert links(path, "unused") == [[], [], [], False, True]
    assert ask(path, "bind n=2", "links rows")["foldable"]
    assert ask(path, "path x rows")["carries"] == "shape"
    assert ask(path, "path mask rows")["linked"] is False


def test_links_go_through_branches_result_by_result(tmp_path):
    g, yes, no = Graph(), Graph(prefix="yes_"), Graph(prefix="no_")
    captured = g.Relu(g.input("a", [2]), outputs="captured", name="outer")
    b, flag = g.input("b", [2]), g.input("flag", [], "bool")
    then_branch = yes.block(yes.Neg(captured), yes.Shape(b))
    g.If(
        flag,
        then_branch=then_branch,
        else_branch=no.block(no.Abs(b), no.Neg(no.Shape(b))),
        outputs=["y", "s"],
    )
    path = g.save(tmp_path, "y", "s")
    assert links(path, "captured") == [["a"], [], ["y"], False, False]
    assert links(path, "y")[:2] == [["a", "b", "flag"], []]
    assert links(path, "s")[:2] == [["flag"], ["b"]]
    assert [node["op"] for node in ask(path, "walk bfs outer")["nodes"]] == ["Relu", "If"]
    assert sorted(ask(path, "boundary op:If")["inputs"]) == ["b", "captured", "flag"]


def test_a_loop_carries_a_link_from_one_state_to_another(tmp_path):
    g, body = Graph(), Graph(prefix="body_")
    body.input("i", [], "int64")
    keep = body.Identity(body.input("go", [], "bool"))
    first, second, third = (body.input(name, [2]) for name in "pqr")
    block = body.block(keep, body.Neg(second), body.Neg(first), body.Neg(third))
    g.Loop(g.const(3), "", *(g.input(name, [2]) for name in "abc"), body=block, outputs=["u", "v", "w"])
    path = g.save(tmp_path, "u", "v", "w")
    assert links(path, "u")[0] == ["a", "b"]
    assert links(path, "c")[2] == ["w"]


def test_links_go_through_a_function(tmp_path):
    g = Graph()
    nodes = [helper.make_node("Shape", ["like"], ["s"]), helper.make_node("Expand", ["v", "s"], ["r"])]
    g.functions.append(
        helper.make_function("my", "Spread", ["v", "like"], ["r"], nodes, [helper.make_opsetid("", 21)])
    )
    g.Spread(g.input("a", [1]), g.input("b", ["n"]), domain="my", outputs="y")
    assert links(g.save(tmp_path), "y")[:2] == [["a"], ["b"]]


def tangle(seed):
    """Sums of earlier values, some of which pass on only their size."""
    rng, g = random.Random(seed), Graph()
    values = [g.input(f"x{k}", [f"n{k}"]) for k in range(3)]
    values = [g.ReduceSum(v) if rng.random() < 0.7 else g.Cast(g.Shape(v), to=1) for v in values * 2]
    values.append(g.const([1.0]))
    for _ in range(20):
        values.append(g.Add(rng.choice(values), rng.choice(values)))
    return g, [helper.make_tensor_value_info(v, TensorProto.FLOAT, None) for v in (values[-1], values[-3])]


def answers(path, commands):
    run = nndb("--json", path, input="\n".join(commands))
    assert run.returncode == 0, run.stderr
    return [json.loads(line) for line in run.stdout.splitlines()]


@pytest.mark.parametrize("seed", range(10))
def test_a_link_is_stated_exactly_where_a_change_of_input_shows(tmp_path, seed):
    g, outputs = tangle(seed)
    runner = session(expose_all(g.model(*outputs)))
    names = [output.name for output in runner.get_outputs()]
    base = {f"x{k}": np.ones(2, np.float32) for k in range(3)}

    def changed(name, array):
        pairs = zip(names, runner.run(names, base), runner.run(names, base | {name: array}), strict=True)
        return {value for value, before, after in pairs if not np.array_equal(before, after)}

    by_data = {x: changed(x, np.full(2, 3, np.float32)) for x in base}
    by_shape = {x: changed(x, np.ones(5, np.float32)) for x in base}
    stated = answers(g.save(tmp_path, *outputs), [f"links {name}" for name in names])
    for name, answer in zip(names, stated, strict=True):
        assert answer["inputs"] == [x for x in base if name in by_data[x]]
        assert answer["shape_inputs"] == [x for x in base if name in by_shape[x] - by_data[x]]
        assert answer["foldable"] == (not answer["dead"] and not any(name in by_shape[x] for x in base))


def breadth_first(edges, start):
    order = [start]
    for node in order:
        order += [other for other in edges[node] if other not in order]
    return order


def depth_first(edges, node, before, after):
    before.append(node)
    for other in edges[node]:
        if other not in before:
            depth_first(edges, other, before, after)
    after.append(node)
    return before, after


@pytest.mark.parametrize("seed", range(5))
def test_walks_ranges_and_boundaries_match_plain_searches(tmp_path, seed):
    g, outputs = tangle(seed)
    path, count = g.save(tmp_path, *outputs), len(g.nodes)
    producer = {node.output[0]: k for k, node in enumerate(g.nodes)}
    back = [list(dict.fromkeys(producer[i] for i in node.input if i in producer)) for node in g.nodes]
    forth = [[k for k in range(count) if node in back[k]] for node in range(count)]
    wanted = {}
    for start in range(count):
        for flag, edges in (("", forth), ("--reverse", back)):
            before, after = depth_first(edges, start, [], [])
            wanted[f"walk bfs {flag} @{start}"] = breadth_first(edges, start)
            wanted[f"walk dfs {flag} @{start}"] = before
            wanted[f"walk dfs --post {flag} @{start}"] = after
            wanted[f"walk topo {flag} @{start}"] = sorted(before, reverse=bool(flag))
        between = set(breadth_first(forth, start)) & set(breadth_first(back, count - 1))
        wanted[f"nodes @{start}..@{count - 1}"] = sorted(between)
        wanted[f"nodes @{start}~1"] = sorted({start, *forth[start], *back[start]})
    for command, answer in zip(wanted, answers(path, wanted), strict=True):
        assert [node["id"] for node in answer["nodes"]] == wanted[command], command

    inside = random.Random(seed).sample(range(count), count // 2)
    made = {g.nodes[k].output[0] for k in inside}
    read = {name for k in inside for name in g.nodes[k].input}
    read_outside = {name for k, node in enumerate(g.nodes) if k not in inside for name in node.input}
    weights = {weight.name for weight in g.weights}
    boundary = ask(path, "boundary " + " ".join(f"@{k}" for k in inside))
    assert sorted(boundary["inputs"]) == sorted(read - made - weights)
    assert sorted(boundary["parameters"]) == sorted(read & weights)
    assert sorted(boundary["outputs"]) == sorted(made & (read_outside | {o.name for o in outputs}))


def test_an_exact_name_wins_over_selector_syntax(tmp_path):
    names = ["a..b", "op:Relu", "@0", "x~2", "s&t", "*", "not:x", "two words", "a;b#c", "-dash"]
    g = Graph()
    x = g.input("x", [1])
    for name in names:
        x = g.Relu(x, outputs=name)
    path = g.save(tmp_path)
    for name in names:
        assert say(path, f"shape '{name}'") == f"{name}  float32[1]\n"
