"""Input symbols, fresh symbols, declared types and broadcasting."""

import itertools
import keyword

import pytest
from onnx import TensorProto, helper

from driver import ask
from graphs import Graph
from judge import assert_shapes, evaluate, stated_values


def symbols_of(*spellings):
    g = Graph()
    g.Relu(g.input("x", spellings))
    return stated_values(g.model())["x"]["shape"]


def test_every_spelling_becomes_an_identifier_of_its_own():
    spellings = ["batch size", "batch_size", "batch-size", "batch.size", "p2o.DynamicDimension.0", "lambda"]
    spellings += [
        "lambda_",
        "min",
        "3d",
        "7",
        "2+2",
        "a-a",
        "(batch_size)",
        "höhe",
        "高",
        "宽",
        "%",
        "x_dim19",
    ]
    symbols = symbols_of(*spellings, -1, None, "?", "?", "None", "None", "-1", "-1")
    assert len(set(symbols)) == len(symbols)
    assert all(s.isascii() and s.isidentifier() and not keyword.iskeyword(s) and s != "min" for s in symbols)
    assert (symbols[1], symbols[4], symbols[17], symbols[18]) == (
        "batch_size",
        "p2o_DynamicDimension_0",
        "x_dim19",
        "x_dim18",
    )


def test_the_same_spelling_is_the_same_symbol():
    assert symbols_of("batch size", "batch size") == ["batch_size", "batch_size"]


@pytest.mark.parametrize("formula", ["past + 1", "2*s0", "past + s0", "past-1", "past-s0", "(s0 + 1)//2"])
def test_a_formula_is_read_over_its_symbols(formula):
    sizes = {"past": 11, "s0": 5}
    assert evaluate(symbols_of(formula, "past", "s0")[0], sizes) == eval(formula, sizes)


def test_a_binding_may_be_zero(tmp_path):
    g = Graph()
    g.Concat(g.input("old", ["past", 4]), g.input("new", ["past + 1", 4]), axis=0, outputs="y")
    assert ask(g.save(tmp_path), "bind past=0", "shape y")["values"][0]["shape"] == [1, 4]


def test_fresh_symbols_do_not_depend_on_the_order_of_questions(tmp_path):
    g = Graph()
    x = g.input("x", ["nonzero_1"])
    g.NonZero(x, outputs="a")
    g.NonZero(g.input("y", [5]), outputs="b")
    path = g.save(tmp_path)
    alone = ask(path, "shape b")["values"][0]["shape"]
    assert alone == ask(path, "shape a", "shape b")["values"][0]["shape"]
    assert alone[1] not in (None, "nonzero_1", ask(path, "shape a")["values"][0]["shape"][1])


def after_unknown_op(declared):
    g = Graph()
    g.Relu(g.op("Mystery", g.input("x", ["n", 3]), domain="custom", outputs="m"), outputs="y")
    model = g.model()
    model.graph.value_info.append(helper.make_tensor_value_info("m", TensorProto.FLOAT16, declared))
    return model


def test_inference_carries_on_from_a_declaration_after_an_unknown_op():
    stated = stated_values(after_unknown_op(["n", "2*n", 5, "other", None]))["y"]
    assert (stated["dtype"], stated["shape"]) == ("float16", ["n", "2*n", 5, None, None])


def test_declared_sizes_are_stale_once_an_input_is_changed():
    stated = stated_values(after_unknown_op(["n", 5]), "input x [n,4]")["y"]
    assert (stated["dtype"], stated["shape"]) == ("float16", [None, None])


def test_a_declaration_does_not_override_inference():
    g = Graph()
    y = g.Relu(g.input("x", ["n", 3]))
    stated = assert_shapes(g.model(helper.make_tensor_value_info(y, TensorProto.FLOAT, [1, 3])), {"n": 1})
    assert stated[y]["shape"] == ["n", 3]


def test_broadcasting_is_exact_where_sizes_may_be_zero_or_one():
    g = Graph()
    a, b = g.input("a", ["n"]), g.input("b", ["m"])
    tails = [g.Slice(x, g.const([1]), g.const([2**62])) for x in (a, b)]
    cases = {(0, 0): (a, b), (1, 0): (tails[0], b), (0, 1): (a, tails[1]), (1, 1): tails}
    for (cut_n, cut_m), operands in cases.items():
        g.nodes[2:] = []
        g.Add(*operands)
        pairs = itertools.product(range(1, 5), repeat=2)
        fits = [(n, m) for n, m in pairs if n - cut_n == m - cut_m or 1 in (n - cut_n, m - cut_m)]
        assert_shapes(g.model(), *({"n": n, "m": m} for n, m in fits))


def test_what_an_ancestor_demands_tells_a_size_from_zero():
    g = Graph()
    pooled = g.Conv(g.input("x", [1, 1, "h", "w"]), g.weight(2, 1, 5, 5), strides=[2, 2])
    area = g.ReduceProd(g.Shape(pooled, start=2))
    flat = g.Reshape(pooled, g.Concat(g.const([2]), area, axis=0))
    stated = assert_shapes(g.model(), {"h": 5, "w": 6}, {"h": 12, "w": 9})
    assert not any(word in stated[flat]["shape"][1] for word in ("min", "max"))


def test_selections_by_one_mask_have_one_size(tmp_path):
    g = Graph()
    mask = g.input("mask", ["n"], "bool")
    g.Add(g.NonZero(mask, outputs="a"), g.NonZero(mask, outputs="b"), outputs="sum")
    g.NonZero(g.Not(mask), outputs="rest")
    path = g.save(tmp_path)
    a, b, total, rest = (
        ask(path, f"shape {name}")["values"][0]["shape"] for name in ("a", "b", "sum", "rest")
    )
    assert a == b == total != rest and a[1].isidentifier()
