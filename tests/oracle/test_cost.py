"""`cost` against counts made from ONNX Runtime's real shapes and each op's definition."""

import math

import numpy as np
import onnx
import pytest
from onnx import helper

from driver import MODELS, ask, refusal, say
from graphs import Graph
from judge import evaluate, expose_all, random_inputs, session
from one_node import SIZES, one_node

ZOO = MODELS / "zoo"
MS = dict(domain="com.microsoft")
SCALE, ZERO = np.float32(0.1), np.uint8(0)
VIEWS = {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity"}


def saved(model, folder):
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


def bind(sizes):
    return "bind " + " ".join(f"{name}={size}" for name, size in sizes.items())


def u8(*shape):
    return list(shape), "uint8"


# Each count is a function of the real output's shape `y` and the sizes.
LAYERS = [
    ("Conv", [["n", 6, "h", "w"], [4, 3, 3, 2]], dict(group=2, strides=[2, 1]), "prod(y) * 3 * 3 * 2"),
    ("ConvTranspose", [["n", 6, "h"], [6, 2, 3]], dict(group=2, strides=[2]), "n * 6 * h * 2 * 3"),
    ("ConvInteger", [u8("n", 2, "h", "w"), u8(4, 2, 3, 3)], {}, "prod(y) * 18"),
    (
        "QLinearConv",
        [u8("n", 2, "h", "w"), SCALE, ZERO, u8(4, 2, 3, 3), SCALE, ZERO, SCALE, ZERO],
        {},
        "prod(y) * 18",
    ),
    ("FusedConv", [["n", 2, "h", "w"], [4, 2, 1, 3]], dict(activation="Relu", **MS), "prod(y) * 6"),
    ("MatMul", [["n", 1, "s", 5], [3, 5, "t"]], {}, "n * 3 * s * 5 * t"),
    ("MatMul", [[5], ["n", 5, "t"]], {}, "n * 5 * t"),
    ("MatMulInteger", [u8("s", 5), u8(5, 7)], {}, "s * 5 * 7"),
    ("Gemm", [[5, "s"], [7, 5]], dict(transA=1, transB=1), "s * 5 * 7"),
    ("FusedMatMul", [["n", 5, "s"], ["n", 5, 7]], dict(transA=1, **MS), "n * s * 5 * 7"),
    ("FusedMatMul", [[5, "n", "s"], ["n", 5, 7]], dict(transA=1, transBatchA=1, **MS), "n * s * 5 * 7"),
    (
        "MatMulNBits",
        [["s", 32], np.zeros((7, 2, 8), np.uint8), np.ones(14, np.float32)],
        dict(K=32, N=7, bits=4, block_size=16, **MS),
        "s * 32 * 7",
    ),
    ("Einsum", [["n", "s", 5], ["n", "t", 5]], dict(equation="bik, bjk -> bij"), "n * s * t * 5"),
    ("Einsum", [["n", "s", 5], ["n", 5, "t"]], dict(equation="...ik,...kj"), "n * s * t * 5"),
    ("Einsum", [["s", 5]], dict(equation="ij->ji"), "0"),
    ("RNN", [["s", "n", 5], [1, 3, 5], [1, 3, 3]], dict(hidden_size=3), "s * n * 3 * (5 + 3)"),
    ("GRU", [["s", "n", 5], [1, 9, 5], [1, 9, 3]], dict(hidden_size=3), "s * n * 9 * (5 + 3)"),
    (
        "LSTM",
        [["s", "n", 5], [2, 12, 5], [2, 12, 3]],
        dict(hidden_size=3, direction="bidirectional"),
        "2 * s * n * 12 * (5 + 3)",
    ),
    (
        "Attention",
        [["n", 4, "s", 8], ["n", 2, "s", 8], ["n", 2, "s", 6], None, ["n", 2, "p", 8], ["n", 2, "p", 6]],
        dict(opset=23, outputs=3),
        "n * 4 * s * (s + p) * (8 + 6)",
    ),
    (
        "MultiHeadAttention",
        [["n", "s", 16], ["n", "t", 16], ["n", "t", 8]],
        dict(num_heads=2, **MS),
        "n * 2 * s * t * (8 + 4)",
    ),
    (
        "Attention",
        [["n", "s", 6], [6, 24], [24]],
        dict(num_heads=2, **MS),
        "n * s * 6 * 24 + n * 2 * s * s * (4 + 4)",
    ),
]


@pytest.mark.parametrize("op, inputs, options, count", LAYERS, ids=[row[0] for row in LAYERS])
def test_layers(tmp_path, op, inputs, options, count):
    model = one_node(op, inputs, **options)
    cost = ask(saved(model, tmp_path), "cost")
    assert cost["uncounted"] == []
    for sizes in SIZES:
        y = session(model).run(None, random_inputs(model, sizes))[0].shape
        assert evaluate(cost["macs"], sizes) == eval(count, {"prod": math.prod, "y": y}, dict(sizes))


def real_arrays(model, sizes):
    runner, feeds = session(expose_all(model)), random_inputs(model, sizes)
    names = [output.name for output in runner.get_outputs()]
    return feeds | dict(zip(names, runner.run(names, feeds), strict=True))


def real_peak(model, arrays):
    """The most bytes alive at any node, from each buffer's first and last moment."""
    nodes = model.graph.node
    buffer = {info.name: info.name for info in model.graph.input}
    first, last = dict.fromkeys(buffer, -1), dict.fromkeys(buffer, -1)
    for moment, node in enumerate(nodes):
        last.update((buffer[name], moment) for name in node.input if buffer.get(name))
        for name in node.output:
            if node.op_type in VIEWS:
                buffer[name] = buffer.get(node.input[0])
            elif node.op_type != "Constant":
                buffer[name], first[name], last[name] = name, moment, moment
    last.update((buffer[info.name], len(nodes)) for info in model.graph.output)
    return max(
        sum(arrays[name].nbytes for name in first if first[name] <= moment <= last[name])
        for moment in range(len(nodes))
    )


def with_weights(path):
    """The zoo's models come without their large weights, whose values do not matter here."""
    model = onnx.load(path, load_external_data=False)
    for tensor in model.graph.initializer:
        if tensor.external_data:
            zeros = np.zeros(tensor.dims, helper.tensor_dtype_to_np_dtype(tensor.data_type))
            tensor.CopyFrom(onnx.numpy_helper.from_array(zeros, tensor.name))
    return model


@pytest.mark.parametrize(
    "name, sizes",
    [
        ("mobilenetv3-legacy", dict(batch=2, height=65, width=96)),
        ("shufflenet-dynamo", dict(batch=2, height=64, width=96)),
        ("bert-legacy", dict(batch=3, seq=7)),
        ("llama-dynamo", dict(batch=2, seq=5, past=3)),
    ],
)
def test_real_models(name, sizes):
    path = ZOO / f"{name}.onnx"
    model = with_weights(path)
    arrays = real_arrays(model, sizes)
    weights = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    known, macs = arrays | weights, 0
    for node in model.graph.node:
        if node.op_type in ("Conv", "MatMul", "Gemm"):
            each = known[node.input[1]][0].size if node.op_type == "Conv" else known[node.input[0]].shape[-1]
            macs += known[node.output[0]].size * each
    bound, free = ask(path, bind(sizes), "cost --by scope --depth 1"), ask(path, "cost")
    assert bound["macs"] == evaluate(free["macs"], sizes) == macs
    assert sum(row["macs"] for row in bound["rows"]) == macs
    assert bound["peak_bytes"] == real_peak(model, arrays)
    assert evaluate(free["peak_bytes"], sizes) in (None, bound["peak_bytes"])
    assert bound["parameters"] == sum(array.size for array in weights.values())
    assert bound["parameter_bytes"] == sum(array.nbytes for array in weights.values())
    assert max(map(len, say(path, "cost", "cost --by scope").splitlines())) <= 80


@pytest.mark.parametrize("export", ["legacy", "dynamo"])
def test_resnet18_has_its_published_cost(export):
    cost = ask(ZOO / f"resnet18-{export}.onnx", "bind batch=1 height=224 width=224", "cost")
    assert round(cost["macs"] / 1e9, 2) == 1.81
    assert round(cost["parameters"] / 1e6, 1) == 11.7


def test_weights_count_once(tmp_path):
    g = Graph()
    shared = g.weight(4, 4)
    held = g.Constant(value=onnx.numpy_helper.from_array(np.ones((4, 2), np.float32)))
    g.MatMul(g.MatMul(g.MatMul(g.input("x", [1, 4]), shared), shared, name="second"), held)
    g.weight(3)
    path = g.save(tmp_path)
    cost = ask(path, "cost")
    assert (cost["parameters"], cost["constants"], cost["constant_bytes"]) == (19, 8, 32)
    part = ask(path, "cost second")
    assert (part["parameters"], part["macs"], part["nodes"]) == (16, 16, 1)


def test_the_peak_moves_with_the_sizes(tmp_path):
    g = Graph()
    x = g.input("x", ["s", 8])
    scores = g.ReduceSum(g.MatMul(x, g.Transpose(x)), g.const([1]))
    g.Add(g.ReduceSum(g.MatMul(x, g.weight(8, 64)), g.const([1])), scores)
    formula = ask(g.save(tmp_path), "cost")["peak_bytes"]
    for size in 1, 40, 300:
        assert evaluate(formula, dict(s=size)) == real_peak(g.model(), real_arrays(g.model(), dict(s=size)))


def product(prefix, source, columns):
    inner = Graph(prefix=prefix)
    return inner.block(inner.ReduceSum(inner.MatMul(source, inner.weight(4, columns))))


def test_an_if_costs_its_dearer_branch(tmp_path):
    def cost(condition, rows):
        g = Graph()
        a, b = g.input("a", ["s", 4]), g.input("b", [rows, 4])
        condition = g.input("c", [], "bool") if condition is None else g.const(condition)
        g.If(condition, then_branch=product("t", a, 2), else_branch=product("e", b, 50))
        return ask(g.save(tmp_path), "cost")

    assert evaluate(cost(None, "s")["macs"], dict(s=3)) == 3 * 4 * 50
    assert evaluate(cost(True, "s")["macs"], dict(s=3)) == 3 * 4 * 2
    for s, t in (1, 1), (100, 1):
        assert evaluate(cost(None, "t")["macs"], dict(s=s, t=t)) == max(s * 8, t * 200)
    # Both captured inputs are alive beside the product and its sum.
    assert evaluate(cost(False, "s")["peak_bytes"], dict(s=3)) == 4 * (12 + 12 + 150 + 1)


def looped(count):
    body = Graph(prefix="b")
    body.input("i", [], "int64")
    go, state = body.input("go", [], "bool"), body.input("state", None)
    block = body.block(body.Identity(go), body.MatMul(state, "w"))
    g = Graph()
    x = g.input("x", ["s", 4])
    g.weight(4, 4, name="w")
    g.Loop(count(g), "", x, body=block)
    return g


def test_a_loop_costs_each_round(tmp_path):
    fixed = ask(looped(lambda g: g.const(1000)).save(tmp_path), "cost")
    assert evaluate(fixed["macs"], dict(s=3)) == 1000 * 3 * 16
    by_size = ask(looped(lambda g: g.Gather(g.Shape("x"), g.const(0))).save(tmp_path), "cost")
    assert evaluate(by_size["macs"], dict(s=3)) == 3 * 3 * 16
    fed = ask(looped(lambda g: g.input("count", [], "int64")).save(tmp_path), "cost")
    assert [(doubt["op"], "rounds" in doubt["reason"]) for doubt in fed["uncounted"]] == [("Loop", True)]


def test_each_call_costs_what_its_arguments_make_it(tmp_path):
    body = Graph()
    body.Relu(body.MatMul("p", "q"), outputs="r")
    g = Graph()
    g.functions = [
        helper.make_function("f", "F", ["p", "q"], ["r"], body.nodes, [helper.make_opsetid("", 21)])
    ]
    wide = g.op("F", g.input("x", [3, 4]), g.weight(4, 100), domain="f")
    g.op("F", wide, g.weight(100, 2), domain="f")
    cost = ask(g.save(tmp_path), "cost")
    assert cost["macs"] == 3 * 4 * 100 + 3 * 100 * 2
    assert cost["peak_bytes"] == 4 * (12 + 300 + 300)


def test_what_is_unknown_is_said(tmp_path):
    g = Graph()
    g.MatMul(g.op("Mystery", g.input("x", [2, 4]), domain="custom"), g.weight(4, 4))
    path = g.save(tmp_path)
    cost = ask(path, "cost")
    assert [doubt["op"] for doubt in cost["uncounted"]] == ["Mystery", "MatMul"]
    assert cost["unsized"] == 2
    assert say(path, "cost").count("at least") == 2
    assert "--by scope" in refusal(path, "cost --by op --depth 2")


def test_totals_outlast_64_bits_and_the_formula_limit(tmp_path):
    g, side = Graph(), 2**31 - 1
    huge = g.input("huge", [side, side])
    g.MatMul(g.input("wide", [2**20, side]), huge)
    assert int(ask(g.save(tmp_path), "cost")["macs"]) == 2**20 * side**2
    g = Graph()
    for k in range(200):
        g.MatMul(g.input(f"x{k}", [f"s{k}", 4]), g.weight(4, 2))
    path, sizes = g.save(tmp_path), {f"s{k}": k + 1 for k in range(200)}
    assert evaluate(ask(path, "cost")["macs"], sizes) == 8 * sum(sizes.values())
    assert max(map(len, say(path, "cost").splitlines())) <= 80
