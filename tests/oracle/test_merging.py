"""The passes that merge chains of data movement, judged by ONNX Runtime."""

import itertools
import random

import numpy as np
import pytest
from onnx import helper

from graphs import Graph
from rewrites import assert_rewrite, ops

SIZES = [{"n": 1, "m": 2}, {"n": 4, "m": 3}]
END = 2**63 - 1


def with_axes(g, op, x, axes):
    return g.op(op, x, g.const(axes)) if g.opset >= 13 else g.op(op, x, axes=axes)


def cut(g, x, start, end, axis, step=1):
    if g.opset < 10:
        return g.Slice(x, starts=[start], ends=[end], axes=[axis])
    return g.Slice(x, *(g.const([number]) for number in (start, end, axis, step)))


def reshape(g, x, *targets):
    for target in targets:
        x = g.Reshape(x, g.const(target))
    return x


def squeezes(g, x, *steps):
    for op, axes in steps:
        x = with_axes(g, op, x, axes)
    return x


def joined(g, x):
    return g.Concat(g.Sin(x), g.Cos(x), axis=-1)


S, U = "Squeeze", "Unsqueeze"

# The pass, what it reads from x: float32[n, 1, m, 6], and the ops that it leaves.
CASES = [
    ("transposes", lambda g, x: g.Transpose(g.Transpose(x)), ""),
    (
        "transposes",
        lambda g, x: g.Transpose(g.Transpose(x, perm=[1, 2, 3, 0]), perm=[0, 1, 3, 2]),
        "Transpose",
    ),
    ("reshapes", lambda g, x: reshape(g, x, [-1, 2, 3], [3, -1]), "Reshape"),
    ("reshapes", lambda g, x: reshape(g, x, [-1, 2, 3], [0, 0, 3, 1]), "Reshape"),
    ("reshapes", lambda g, x: reshape(g, x, [0, -1], [0, 1, -1, 6]), ""),
    ("reshapes", lambda g, x: reshape(g, x, [0, -1, 6], [0, 0, 2, 3]), "Reshape"),
    ("reshapes", lambda g, x: g.Flatten(g.Transpose(x, perm=[1, 0, 2, 3]), axis=2), "Reshape"),
    ("reshapes", lambda g, x: g.Flatten(g.Transpose(x, perm=[2, 1, 0, 3])), "Transpose Flatten"),
    ("reshapes", lambda g, x: squeezes(g, x, (U, [0]), (S, [2])), "Reshape"),
    ("reshapes", lambda g, x: g.Gather(with_axes(g, U, x, [2]), g.const(0), axis=2), ""),
    ("squeezes", lambda g, x: squeezes(g, x, (U, [0, 3]), (U, [1, 5])), "Unsqueeze"),
    ("squeezes", lambda g, x: squeezes(g, x, (U, [0, 3]), (S, [3])), "Unsqueeze"),
    ("squeezes", lambda g, x: squeezes(g, x, (U, [0]), (S, [0, 2])), "Squeeze"),
    ("squeezes", lambda g, x: squeezes(g, x, (S, [1]), (U, [1])), ""),
    ("squeezes", lambda g, x: squeezes(g, x, (S, [1]), (U, [0])), "Squeeze Unsqueeze"),
    ("concats", lambda g, x: g.Concat(x, joined(g, x), axis=3), "Sin Cos Concat"),
    ("concats", lambda g, x: g.Concat(g.Concat(x, x, axis=1), x, axis=1), "Concat"),
    ("concats", lambda g, x: g.Concat(*[joined(g, x)] * 2, axis=0), "Sin Cos Concat Concat"),
    ("concats", lambda g, x: g.Concat(*g.Split(x, axis=3, outputs=2), axis=3), ""),
    ("concats", lambda g, x: g.Concat(*g.Split(x, axis=3, outputs=2)[::-1], axis=3), "Split Concat"),
    ("slices", lambda g, x: cut(g, cut(g, x, 1, -1, 3), -3, END, 3), "Slice"),
    ("slices", lambda g, x: cut(g, cut(g, x, 1, END, 0), 1, 2, 0), "Slice"),
    ("slices", lambda g, x: cut(g, cut(g, x, 0, -1, 0), 1, 2, 2), "Slice"),
    ("slices", lambda g, x: cut(g, cut(g, x, 0, -1, 0), -2, END, 0), "Slice Slice"),
    ("slices", lambda g, x: cut(g, joined(g, x), 6, END, 3), "Cos"),
    ("slices", lambda g, x: cut(g, joined(g, x), 1, 3, 3), "Sin Slice"),
    ("slices", lambda g, x: cut(g, joined(g, x), 5, 7, 3), "Sin Cos Concat Slice"),
    ("slices", lambda g, x: g.Gather(joined(g, x), g.const(-2), axis=3), "Cos Gather"),
    (
        "slices",
        lambda g, x: g.Concat(g.Neg(cut(g, x, 2, END, 3)), cut(g, x, 0, 2, 3), axis=3),
        "Split Neg Concat",
    ),
    ("slices", lambda g, x: g.Concat(cut(g, x, 3, END, 3), cut(g, x, 0, 2, 3), axis=3), "Slice Slice Concat"),
]


@pytest.mark.parametrize("opset", [9, 12, 17])
@pytest.mark.parametrize("kind, build, left", CASES)
def test_chain(kind, build, left, opset):
    g = Graph(opset)
    model = g.model(g.Exp(build(g, g.input("x", ["n", 1, "m", 6]))))
    assert ops(assert_rewrite(model, f"merge-{kind}", *SIZES)) == [*left.split(), "Exp"]


def test_reshape_of_an_empty_cache_keeps_its_meaning():
    g = Graph()
    x = g.input("past_key", ["past", 6])
    g.Reshape(g.Unsqueeze(x, g.const([0])), g.const([0, 0, 2, 3]))
    assert_rewrite(g.model(), "merge-reshapes", {"past": 0}, {"past": 2})


def test_gemm_transposes_its_operands():
    g = Graph()
    a, b = g.Transpose(g.input("a", [3, "n"])), g.Transpose(g.input("b", [3, 5]), perm=[1, 0])
    assert ops(assert_rewrite(g.model(g.Gemm(a, b, transB=1)), "merge-transposes", *SIZES)) == ["Gemm"]


def test_every_pair_of_casts():
    types = ["bool", "uint8", "int8", "int16", "uint32", "int32", "int64", "float16", "float32", "float64"]
    g, feeds = Graph(), {}
    for source in types:
        numbers = np.array([0, 1, -1, 127, 200, -300, 2049, 70001, 2**24 + 1, 2**31 + 5, 2**53 + 1])
        # What a float too large for an integer type becomes is not defined.
        feeds[source] = (np.array([0, 0.1, 1.5, 100.001] * 3)[:11] if "float" in source else numbers).astype(
            source
        )
        g.input(source, [11], source)
    codes = [helper.np_dtype_to_tensor_dtype(np.dtype(name)) for name in types]
    for source, middle, to in itertools.product(types, codes, codes):
        g.Cast(g.Cast(source, to=middle), to=to, outputs=f"{source}_{middle}_{to}")
    after = assert_rewrite(g.model(), "merge-casts", feeds=lambda _: feeds, tolerance=0)
    reads = {node.output[0]: node.input[0] for node in after.graph.node}
    assert reads["int32_7_1"] == "int32"
    assert reads["float16_1_11"] == "float16"
    assert reads["float32_10_1"] != "float32"


@pytest.mark.parametrize(
    "build, left",
    [
        (lambda g, x: g.SequenceAt(g.SequenceConstruct(g.Sin(x), g.Cos(x)), g.const(-1)), "Cos"),
        (lambda g, x: g.SequenceAt(g.SplitToSequence(x, g.const(4), axis=1), g.const(1)), "Slice"),
        (lambda g, x: g.SequenceAt(g.SplitToSequence(x, g.const([1, 2, 3]), axis=-1), g.const(-2)), "Slice"),
        (lambda g, x: g.SequenceAt(g.SplitToSequence(x, axis=1, keepdims=0), g.const(2)), "Gather"),
        (lambda g, x: g.SequenceAt(g.SplitToSequence(x), g.const(-1)), "SplitToSequence SequenceAt"),
        (
            lambda g, x: g.ConcatFromSequence(g.SequenceInsert(g.SequenceConstruct(x), g.Sin(x)), axis=1),
            "Sin Concat",
        ),
        (lambda g, x: g.ConcatFromSequence(g.SequenceInsert(g.SequenceEmpty(), x), axis=0), "Concat"),
        (
            lambda g, x: g.ConcatFromSequence(g.SequenceConstruct(x, x), axis=0, new_axis=1),
            "SequenceConstruct ConcatFromSequence",
        ),
    ],
)
def test_sequence(build, left):
    g = Graph()
    model = g.model(g.Exp(build(g, g.input("x", ["n", 6]))))
    assert ops(assert_rewrite(model, "merge-sequences", *SIZES)) == [*left.split(), "Exp"]


def test_random_pairs_of_slices():
    rng, g = random.Random(0), Graph()
    x = g.input("x", ["n", 5])
    bounds = [*range(-6, 7), END, -END]
    for _ in range(400):
        y = x
        for _ in range(2):
            step = rng.choice([1, 1, 1, 2, -1])
            end = rng.choice(bounds if step > 0 else bounds[:-2])
            y = cut(g, y, rng.choice(bounds), end, rng.choice([0, 1, -1]), step)
    after = assert_rewrite(g.model(), "merge-slices", {"n": 1}, {"n": 4}, {"n": 9})
    assert len(ops(after)) < 600
