"""`diff` finds the differences that a test has planted, and no others."""

import collections
import random

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from driver import MODELS, ask, say
from edited import nested_model, old_model, write
from graphs import Graph
from random_graphs import RandomGraph
from rewrites import with_weights

ZOO = sorted((MODELS / "zoo").rglob("*.onnx"))


def blocks_of(graph):
    yield graph
    for attr in (attr for node in graph.node for attr in node.attribute if attr.HasField("g")):
        yield from blocks_of(attr.g)


def disguised(model, seed=0):
    """A copy with every name changed, and with nodes and weights in another order."""
    copy, rng = onnx.ModelProto(), random.Random(seed)
    copy.CopyFrom(model)
    alias = collections.defaultdict(lambda: f"v{rng.getrandbits(48):x}", {"": ""})
    for graph in list(blocks_of(copy.graph)):
        for item in [*graph.input, *graph.output, *graph.value_info, *graph.initializer]:
            item.name = alias[item.name]
        for node in graph.node:
            node.name = f"n{rng.getrandbits(48):x}"
            node.input[:] = [alias[name] for name in node.input]
            node.output[:] = [alias[name] for name in node.output]
        graph.node.sort(key=lambda node: node.name)
        graph.initializer.sort(key=lambda tensor: tensor.name)
    return copy


def differences(folder, old, new):
    """By the names in `new`; what is removed goes by its op."""
    answer = ask(write(folder, new, "new.onnx"), f"diff {write(folder, disguised(old), 'old.onnx')}")
    found = [(sign, item.get("name")) for sign in ("added", "changed") for item in answer[sign]]
    return sorted(found + [("removed", item.get("op")) for item in answer["removed"]], key=str)


@pytest.mark.parametrize("path", ZOO + sorted((MODELS / "cases").glob("*.onnx")), ids=lambda p: p.stem)
def test_names_and_order_make_no_difference(path, tmp_path):
    model = onnx.load(path, load_external_data=False)
    assert differences(tmp_path, model, model) == []


@pytest.mark.parametrize(
    "make", [nested_model, old_model, *(lambda s=s: RandomGraph(s).model for s in range(6))]
)
def test_nor_do_they_in_small_graphs(make, tmp_path):
    model = make()
    assert differences(tmp_path, model, model) == []


def test_twins_are_told_apart_by_their_weights(tmp_path):
    g = Graph()
    x = g.input("x", [2, 4])
    for _ in range(12):
        g.Relu(g.MatMul(x, g.weight(4, 4)))
        g.Mul(x, g.weight(1))
    model = g.model(*(node.output[0] for node in g.nodes if node.op_type == "Relu"))
    assert differences(tmp_path, model, model) == []


def nth(model, op, n):
    nodes = [node for node in model.graph.node if node.op_type == op]
    return nodes[n % len(nodes)]


def rewire(model, old, new):
    users = [node for node in model.graph.node if old in node.input]
    for node in users:
        node.input[:] = [new if name == old else name for name in node.input]
    return [("changed", node.name) for node in users]


def change_weight(model, n):
    matrices = [tensor for tensor in model.graph.initializer if len(tensor.dims) == 2]
    tensor = matrices[n % len(matrices)]
    array = numpy_helper.to_array(tensor).copy()
    array[-1, -1] = np.nextafter(array[-1, -1], np.float32(9))
    tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
    return [("changed", tensor.name)]


def change_attribute(model, n):
    node = nth(model, "LayerNormalization", n)
    next(attr for attr in node.attribute if attr.name == "epsilon").f = 0.5
    return [("changed", node.name)]


def insert_node(model, n):
    source = nth(model, "MatMul", n).output[0]
    users = rewire(model, source, "inserted_out")
    model.graph.node.append(helper.make_node("Relu", [source], ["inserted_out"], "inserted"))
    return [("added", "inserted"), *users]


def remove_node(model, n):
    node = nth(model, "Softmax", n)
    users = rewire(model, node.output[0], node.input[0])
    model.graph.node.remove(node)
    return [("removed", "Softmax"), *users]


def change_op(model, n):
    node = nth(model, "Erf", n)
    node.op_type = "Sin"
    return [("removed", "Erf"), ("added", node.name)]


CHANGES = [change_weight, change_attribute, insert_node, remove_node, change_op]


@pytest.fixture(scope="module")
def bert():
    return with_weights(MODELS / "zoo" / "bert-legacy.onnx")[0]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "changes", [*([change] for change in CHANGES), CHANGES], ids=[*(c.__name__ for c in CHANGES), "all"]
)
def test_planted_changes_are_found_exactly(bert, changes, seed, tmp_path):
    changed, rng = onnx.ModelProto(), random.Random(seed)
    changed.CopyFrom(bert)
    planted = {found for change in changes for found in change(changed, rng.randrange(100))}
    assert differences(tmp_path, bert, changed) == sorted(planted, key=str)


def test_a_rewritten_model_equals_its_saved_copy(tmp_path):
    copy = tmp_path / "copy.onnx"
    text = say(write(tmp_path, nested_model()), "pass simplify", f"save {copy}", f"diff {copy}")
    assert text.endswith("no differences\n")


def test_changes_inside_blocks_and_functions(tmp_path):
    changed = nested_model()
    then = next(graph for graph in blocks_of(changed.graph) if graph.name == "then_")
    then.initializer[0].raw_data = bytes(16)
    assert differences(tmp_path, nested_model(), changed) == [("changed", "then_w0")]

    changed = nested_model()
    changed.functions[0].node[0].op_type = "Mul"
    text = say(write(tmp_path, changed), f"diff {write(tmp_path, nested_model(), 'old.onnx')}")
    assert text.splitlines()[1:] == [
        "+ function local::Twice, with another body",
        "0 added, 0 removed, 1 changed",
    ]


def test_a_long_row_of_equal_layers(tmp_path):
    """Anything quadratic would run into the driver's time limit."""
    g = Graph()
    x, scale = g.input("x", [4]), g.weight(4)
    for _ in range(10_000):
        x = g.Add(x, g.Softmax(g.Mul(x, scale)))
    old, new = g.model(), g.model()
    planted = remove_node(new, 3000) + remove_node(new, 7000)
    assert differences(tmp_path, old, new) == sorted(planted, key=str)


def test_points_of_the_history(tmp_path):
    path = write(tmp_path, nested_model())
    edits = "pass eliminate-identity", "edit w 0", "rename Relu rectifier"

    def since(point):
        answer = ask(path, *edits, f"diff {point}")
        return [item["name"] for item in answer["changed"] if item["name"] in ("w", "rectifier")], len(
            answer["removed"]
        )

    assert [since(point) for point in ("", "1.1", "1", "2", "3")] == [
        (["w", "rectifier"], 2),
        (["w", "rectifier"], 1),
        (["w", "rectifier"], 0),
        (["rectifier"], 0),
        ([], 0),
    ]


def test_what_a_line_leaves_out_is_compared_too(tmp_path):
    g = Graph()
    g.Add(g.Constant(value_floats=[0.0] * 100, outputs="c"), g.const([0.0] * 100, name="w"))
    path, other = g.save(tmp_path), ",".join(["0"] * 99 + ["1"])
    for edit, count in [(f"edit c value_floats={other}", 1), (f"edit w {other}", 1), ("edit w 0", 0)]:
        assert len(ask(path, edit, "diff")["changed"]) == count


def test_the_nodes_of_a_block_are_removed_with_it(tmp_path):
    answer = ask(write(tmp_path, nested_model()), "remove looped", "diff")
    assert sorted(item["op"] for item in answer["removed"]) == ["Add", "Cos", "Identity", "Loop"]


def test_a_picture_marks_what_differs(tmp_path):
    picture = tmp_path / "diff.dot"
    say(write(tmp_path, nested_model()), "remove Relu", "replace y x", f"render --diff -o {picture}")
    text = picture.read_text()
    # The legend has one more of each. Relu had two users, and Softmax has lost the name y.
    assert [text.count(mark) - 1 for mark in ("+ added", "− removed", "~ changed")] == [1, 1, 3]
