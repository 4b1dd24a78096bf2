"""The passes that remove nodes and weights, judged by ONNX Runtime."""

import numpy as np
import pytest
from onnx import helper
from onnx.numpy_helper import from_array

from graphs import Graph
from rewrites import assert_rewrite, op_counts, ops, rewritten

SIZES = [{"n": 1}, {"n": 3}]
END = 2**63 - 1


def branches(g, then, otherwise, **options):
    """An If whose blocks are made by two functions of a Graph."""
    blocks = {}
    for name, build in {"then_branch": then, "else_branch": otherwise}.items():
        block = Graph(g.opset, prefix=name[0])
        results = build(block)
        blocks[name] = block.block(*([results] if isinstance(results, str) else results))
    return g.If(g.input("condition", [], "bool"), **blocks, **options)


def both_ways(model, passes):
    for condition in (True, False):
        feeds = {"condition": np.array(condition)}
        after = assert_rewrite(model, passes, *SIZES, feeds=lambda _, feeds=feeds: feeds)
    return after


def test_dead_code_goes_and_inputs_stay():
    g = Graph()
    x = g.input("x", ["n", 4])
    g.Neg(g.Add(g.input("spare", [4]), g.weight(4)))
    g.weight(2)
    after = assert_rewrite(g.model(g.Relu(x)), "eliminate-dead-code", *SIZES)
    assert ops(after) == ["Relu"]
    assert not after.graph.initializer
    assert [i.name for i in after.graph.input] == ["x", "spare"]


def test_broken_dead_code_goes():
    g = Graph()
    x = g.input("x", [4])
    g.Add(x, g.weight(3))
    g.Mystery("nowhere")
    g.Neg("b", outputs="a")
    g.Neg("a", outputs="b")
    assert ops(rewritten(g.model(g.Relu(x)), "pass eliminate-dead-code")) == ["Relu"]


def test_only_called_functions_stay():
    g = Graph()
    imports = [helper.make_opsetid("", 21), helper.make_opsetid("local", 1)]
    for name, op, domain in [("Leaf", "Neg", ""), ("Used", "Leaf", "local"), ("Idle", "Used", "local")]:
        body = [helper.make_node(op, ["a"], ["b"], domain=domain)]
        g.functions.append(helper.make_function("local", name, ["a"], ["b"], body, imports))
    after = assert_rewrite(g.model(g.Used(g.input("x", [4]), domain="local")), "eliminate-dead-code")
    assert [function.name for function in after.functions] == ["Leaf", "Used"]


def test_optional_outputs_go_but_parts_of_a_split_stay():
    g = Graph(13)
    pooled, _ = g.MaxPool(g.input("x", ["n", 2, 4]), kernel_shape=[2], outputs=2)
    half, _ = g.Split(pooled, axis=1, outputs=2)
    after = assert_rewrite(g.model(half), "eliminate-dead-code", *SIZES)
    assert [len(node.output) for node in after.graph.node] == [1, 2]


def test_unread_results_of_an_if_go_and_come_back():
    g = Graph()
    x = g.input("x", ["n"])
    spare = g.Exp(x)

    def block(b):
        return [b.Add(spare, b.const(1.0)), b.Sin(x), b.Cos(x)]

    model = g.model(g.Neg(branches(g, block, lambda b: block(b)[::-1], outputs=3)[1]))
    assert op_counts(both_ways(model, "eliminate-dead-code").graph) == {"If": 1, "Sin": 2, "Neg": 1}
    assert rewritten(model, "pass eliminate-dead-code", "undo") == model
    assert rewritten(model, "pass simplify", "undo", "redo") == rewritten(model, "pass simplify")


def test_constants_are_stored_but_for_results_of_blocks():
    g = Graph()
    x = g.Mul(g.input("x", ["n"]), g.Constant(value_float=2.0))
    y = branches(
        g, lambda b: b.Add(x, b.Constant(value_floats=[3.0])), lambda b: b.Constant(value_floats=[1.0])
    )
    after = both_ways(g.model(y, g.Constant(value_ints=[1, 2])), "store-constants")
    assert op_counts(after.graph) == {"Mul": 1, "If": 1, "Add": 1, "Constant": 1}


def test_identity_stays_only_where_a_result_needs_it():
    g = Graph()
    x = g.input("x", ["n"])
    y = g.Relu(g.Identity(x))
    chosen = branches(g, lambda b: b.Identity(y), lambda b: b.Identity(b.Neg(y)))
    after = both_ways(g.model(g.Identity(y), g.Identity(y), g.Identity(x), chosen), "eliminate-identity")
    assert op_counts(after.graph)["Identity"] == 3


def resize(g, x, scale, **attrs):
    return g.Resize(x, "", g.const([1.0, 1.0, scale]), **attrs)


# Each reads x: float32[n, 1, 4].
NO_OPS = {
    "dropout": lambda g, x: g.Dropout(x, g.const(0.5), g.const(False)),
    "cast": lambda g, x: g.Cast(x, to=1),
    "cast-like": lambda g, x: g.CastLike(x, g.const(1.0)),
    "reshape": lambda g, x: g.Reshape(x, g.const([-1, 0, 4])),
    "expand": lambda g, x: g.Expand(x, g.const([1, 4])),
    "tile": lambda g, x: g.Tile(x, g.const([1, 1, 1])),
    "slice": lambda g, x: g.Slice(x, g.const([0, -4]), g.const([END, 9]), g.const([0, 2])),
    "pad": lambda g, x: g.Pad(x, g.const([0] * 6)),
    "transpose": lambda g, x: g.Transpose(x, perm=[0, 1, 2]),
    "resize": lambda g, x: resize(g, x, 1.0),
    "concat": lambda g, x: g.Concat(g.const(np.zeros((0, 1, 4), "f")), x, axis=0),
    "split": lambda g, x: g.Split(x, g.const([4]), axis=2),
    "sum": lambda g, x: g.Sum(x),
    "mul": lambda g, x: g.Mul(g.const([1.0] * 4), x),
    "div": lambda g, x: g.Div(x, g.const(1.0)),
    "add": lambda g, x: g.Add(x, g.const([[0.0]])),
    "add-filled": lambda g, x: g.Add(x, g.ConstantOfShape(g.Shape(x))),
    "sub": lambda g, x: g.Sub(x, g.const(0.0)),
    "pow": lambda g, x: g.Pow(x, g.const(1)),
    "where": lambda g, x: g.Where(g.const(False), g.const(2.0), x),
    "where-same": lambda g, x: g.Where(g.Less(x, g.const(0.0)), x, x),
    "neg": lambda g, x: g.Neg(g.Neg(x)),
    "gather": lambda g, x: g.Gather(x, g.const([0, 1, 2, 3]), axis=-1),
    "pool": lambda g, x: g.AveragePool(x, kernel_shape=[1]),
    "reduce": lambda g, x: g.ReduceMean(x, g.const([1])),
}

NEAR_MISSES = {
    "training": lambda g, x: g.Dropout(x, g.const(0.0), g.const(True)),
    "reshape": lambda g, x: g.Reshape(x, g.const([1, -1, 4])),
    "expand": lambda g, x: g.Expand(x, g.const([2, 1])),
    "reverse": lambda g, x: g.Slice(x, g.const([-1]), g.const([-9]), g.const([2]), g.const([-1])),
    "slice": lambda g, x: g.Slice(x, g.const([0]), g.const([2])),
    "shift": lambda g, x: g.Pad(x, g.const([0, 0, 1, 0, 0, -1])),
    "resize": lambda g, x: resize(g, x, 1.2),
    "mul-widens": lambda g, x: g.Mul(x, g.const([[1.0], [1.0]])),
    "mul-adds-axis": lambda g, x: g.Mul(x, g.const([[[[1.0]]]])),
    "mul-mixed": lambda g, x: g.Mul(x, g.const([1.0, 1.0, 1.0, 2.0])),
    "reciprocal": lambda g, x: g.Div(g.const(1.0), x),
    "negation": lambda g, x: g.Sub(g.const(0.0), x),
    "where-widens": lambda g, x: g.Where(g.const(True), x, g.weight(2, 4)),
    "gather": lambda g, x: g.Gather(x, g.const([0, 2, 1, 3]), axis=-1),
    "pool": lambda g, x: g.MaxPool(x, kernel_shape=[1], strides=[2]),
    "reduce": lambda g, x: g.ReduceMean(x, g.const([0])),
}


def between_two_nodes(build):
    g = Graph()
    return g.model(g.Cos(build(g, g.Sin(g.input("x", ["n", 1, 4])))))


@pytest.mark.parametrize("name", NO_OPS)
def test_no_op_goes(name):
    assert ops(assert_rewrite(between_two_nodes(NO_OPS[name]), "eliminate-no-ops", *SIZES)) == ["Sin", "Cos"]


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_near_miss_stays(name):
    model = between_two_nodes(NEAR_MISSES[name])
    assert ops(assert_rewrite(model, "eliminate-no-ops", *SIZES)) == ops(model)


def test_logic_and_cast_like():
    g = Graph()
    x = g.Not(g.Not(g.input("x", ["n"], "bool")))
    y = g.CastLike(g.Or(g.const(False), g.And(x, g.const(True))), g.const(1.0))
    assert ops(assert_rewrite(g.model(g.Relu(g.Relu(y))), "eliminate-no-ops", *SIZES)) == ["Cast", "Relu"]


def test_dropout_stays_for_its_mask():
    g = Graph()
    g.Dropout(g.input("x", [4]), outputs=2)
    assert ops(assert_rewrite(g.model(), "eliminate-no-ops")) == ["Dropout"]


@pytest.mark.parametrize(
    "op, zero, stays", [("Add", 0.0, 1), ("Add", -0.0, 0), ("Sub", 0.0, 0), ("Sub", -0.0, 1)]
)
def test_zero_stays_where_a_division_sees_its_sign(op, zero, stays):
    g = Graph()
    g.Reciprocal(g.Neg(g.op(op, g.input("x", [2]), g.const(zero))))
    after = assert_rewrite(g.model(), "eliminate-no-ops", feeds=lambda _: {"x": np.float32([0.0, -0.0])})
    assert ops(after).count(op) == stays


@pytest.mark.parametrize(
    "build, left",
    [
        (lambda g, x: g.Sub(g.Expand(g.weight(4), g.Shape(x)), x), "Sub"),
        (lambda g, x: g.Mul(x, g.ConstantOfShape(g.Shape(x), value=from_array(np.float32([3])))), "Mul"),
        (lambda g, x: g.Where(g.Less(x, g.ConstantOfShape(g.const([4]))), x, g.Neg(x)), "Less Neg Where"),
        (lambda g, x: g.Add(*(g.Expand(g.weight(1), g.Shape(x)) for _ in "ab")), "Shape Expand Add"),
        (lambda g, x: g.Add(*[g.Expand(g.weight(1), g.Shape(x))] * 2), "Shape Expand Add"),
        (lambda g, x: g.Add(x, g.Expand(g.weight(4), g.const([2, 4]))), "Expand Add"),
        (lambda g, x: g.Add(x, g.ConstantOfShape(g.const([3, 1, 4]))), "ConstantOfShape Add"),
    ],
)
def test_broadcast(build, left):
    model = between_two_nodes(build)
    assert ops(assert_rewrite(model, "eliminate-broadcasts", *SIZES)) == ["Sin", *left.split(), "Cos"]


def test_repeated_subgraphs_are_merged():
    g = Graph()
    a, b = g.input("a", ["n", 4]), g.input("b", [4])
    left, right = (g.HardSigmoid(g.Add(*pair), alpha=0.3, beta=0.1) for pair in [(a, b), (b, a)])
    g.nodes[-1].attribute.reverse()
    g.Sum(left, right, g.HardSigmoid(g.Add(a, b), alpha=0.4, beta=0.1), g.Sub(a, b), g.Sub(b, a))
    after = assert_rewrite(g.model(), "eliminate-common-subexpressions", *SIZES)
    assert op_counts(after.graph) == {"Add": 1, "HardSigmoid": 2, "Sub": 2, "Sum": 1}


def test_look_alikes_are_not_merged():
    g = Graph(13)
    x = g.input("x", [6])
    g.Relu(x), g.Relu(x)
    g.Concat(g.Split(x, outputs=2)[0], g.Split(x, outputs=3)[0], axis=0)
    g.Add(g.RandomUniformLike(x), g.RandomUniformLike(x))
    g.Add(g.Mystery(x, domain="other"), g.Mystery(x, domain="other"))
    assert ops(rewritten(g.model(), "pass eliminate-common-subexpressions")) == ops(g.model())


def test_blocks_share_outer_values_but_not_each_other_s():
    g = Graph()
    x = g.input("x", ["n"])
    outer = g.Sin(x)

    def block(b):
        return b.Add(b.Sin(x), b.Cos(x))

    y = g.Sum(outer, branches(g, block, block), g.Cos(x))
    counts = op_counts(both_ways(g.model(y), "eliminate-common-subexpressions").graph)
    assert (counts["Sin"], counts["Cos"]) == (1, 3)


def test_only_weights_equal_to_the_bit_are_shared():
    g = Graph()
    data = np.arange(300_000, dtype="f")
    late, signed = data.copy(), data.copy()
    late[-1], signed[0] = 7, -0.0
    arrays = [data, late, signed, data.reshape(1, -1), data.view("int32"), late, data]
    for array in arrays:
        g.Neg(g.const(array))
    after = assert_rewrite(g.model(), "eliminate-duplicate-weights")
    assert [node.input[0] for node in after.graph.node] == ["w0", "w1", "w2", "w3", "w4", "w1", "w0"]


def test_weights_of_blocks_give_way_only_to_visible_ones():
    g = Graph()
    x = g.Add(g.input("x", ["n"]), g.const(2.0))

    def block(b):
        return b.Mul(b.Add(x, b.const(2.0)), b.const(3.0))

    after = both_ways(g.model(branches(g, block, block)), "eliminate-duplicate-weights")
    assert [len(attr.g.initializer) for attr in after.graph.node[1].attribute] == [1, 1]
