"""Products, normalization, recurrence, attention, quantization, losses, signals and text."""

import itertools
import random

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from graphs import Graph
from judge import assert_shapes, judge_value, random_inputs, stated_values
from one_node import SIZES, assert_clash, assert_exact, case, floats, ints, one_node

TOKENS = ["n", "s", 8]
SCALE, ZERO = np.float32(0.5), np.uint8(0)


def test_matmul_of_all_ranks():
    g = Graph()
    lefts = [[4], ["s", 4], ["n", "s", 4], ["p", 1, "s", 4]]
    rights = [[4], [4, "t"], [1, 4, "t"], ["n", 4, "t"], ["p", "n", 4, "t"]]
    for index, (left, right) in enumerate(itertools.product(lefts, rights)):
        g.MatMul(g.input(f"a{index}", left), g.input(f"b{index}", right))
    assert_shapes(g.model(), *SIZES)


def random_equation(rng):
    """An equation and the shapes of its operands."""
    terms, shapes = [], []
    for _ in range(rng.randint(1, 3)):
        letters = rng.choices("nstpA", k=rng.randint(0, 3))
        shape = [3 if letter == "A" else letter for letter in letters]
        if rng.random() < 0.4:
            place = rng.randint(0, len(letters))
            letters.insert(place, "...")
            shape[place:place] = rng.choice([[], [2], [1], ["w", 2], ["w", 1]])
        terms.append("".join(letters))
        shapes.append(shape)
    equation = " , ".join(terms)
    if rng.random() < 0.6:
        used = sorted(set(filter(str.isalpha, equation)))
        kept = rng.sample(used, rng.randint(0, len(used)))
        if "..." in equation:
            kept.insert(rng.randint(0, len(kept)), "...")
        equation += " -> " + "".join(kept)
    return equation, shapes


def test_einsum_agrees_with_numpy():
    rng, g = random.Random(1), Graph()
    cases = [random_equation(rng) for _ in range(300)]
    for index, (equation, shapes) in enumerate(cases):
        operands = [g.input(f"x{index}_{k}", shape) for k, shape in enumerate(shapes)]
        g.Einsum(*operands, equation=equation, outputs=f"y{index}")
    stated = stated_values(g.model())
    for sizes in SIZES:
        for index, (equation, shapes) in enumerate(cases):
            arrays = [np.ones([sizes.get(dim, dim) for dim in shape], np.float32) for shape in shapes]
            assert judge_value(stated[f"y{index}"], np.asarray(np.einsum(equation, *arrays)), sizes), equation


def recurrent_inputs(gates, directions):
    state, rows = [directions, "n", 5], 5 * gates
    return [["s", "n", 3], [directions, rows, 3], [directions, rows, 5], [directions, 2 * rows], None, state]


@pytest.mark.parametrize(
    "op, inputs, options",
    [
        case("Gemm", [["s", 4], [4, "t"], ["t"]]),
        case("Gemm", [[4, "s"], ["t", 4], ["s", 1]], transA=1, transB=1),
        case("Gemm", [["s", 4], [4, 3], [1]], opset=7),
        case("MatMulInteger", [(TOKENS, "uint8"), ([8, 3], "int8")]),
        case("QLinearMatMul", [(TOKENS, "uint8"), SCALE, ZERO, ([8, 3], "uint8"), SCALE, ZERO, SCALE, ZERO]),
        case("Einsum", [["s", 1], ["p", "t"]], equation="ij,jk"),
        case("Det", [["n", "s", "s"]]),
        case("LayerNormalization", [TOKENS, [8], [8]], outputs=3),
        case("LayerNormalization", [TOKENS, ["s", 1]], axis=1, outputs=3),
        case("RMSNormalization", [TOKENS, [8]], opset=23),
        case("BatchNormalization", [["n", 3, "h"], [3], [3], [3], [3]], training_mode=1, outputs=3),
        case("BatchNormalization", [["n"], [1], [1], [1], [1]], opset=9),
        case("BatchNormalization", [["n", 3, 2], [3, 2], [3, 2], [3, 2], [3, 2]], spatial=0, opset=7),
        case("InstanceNormalization", [["n", 3, "h"], [3], [3]]),
        case("GroupNormalization", [["n", 4, "h"], [4], [4]], num_groups=2),
        case("GroupNormalization", [["n", 4, "h"], [1], [1, 4]], num_groups=2),
        case("LpNormalization", [TOKENS]),
        case("LRN", [["n", 3, "h", "w"]], size=3),
        case("MeanVarianceNormalization", [["n", 3, "h", "w"]]),
        case("RNN", recurrent_inputs(1, 1), hidden_size=5, outputs=2),
        case("GRU", recurrent_inputs(3, 1), hidden_size=5, direction="reverse", outputs=2),
        case("LSTM", recurrent_inputs(4, 2), hidden_size=5, direction="bidirectional", outputs=3),
        case("LSTM", recurrent_inputs(4, 1)[:3], hidden_size=5, outputs=["", "last"], opset=7),
        case("Attention", [["n", 4, "s", 8], ["n", 2, "t", 8], ["n", 2, "t", 6]], opset=23, outputs=4),
        case(
            "Attention",
            [["n", "s", 32], ["n", "t", 16], ["n", "t", 12], None, ["n", 2, "p", 8], ["n", 2, "p", 6]],
            q_num_heads=4,
            kv_num_heads=2,
            opset=23,
            outputs=4,
        ),
        case("RotaryEmbedding", [TOKENS, [9, 2], [9, 2], (["n", "s"], "int64")], num_heads=2, opset=23),
        case("QuantizeLinear", [TOKENS, SCALE], opset=10),
        case("QuantizeLinear", [TOKENS, [8], ([8], "int8")], axis=-1),
        case("QuantizeLinear", [TOKENS, floats(1)], axis=7),
        case("QuantizeLinear", [TOKENS, ["n", "s", 3]], axis=2, block_size=3),
        case("DequantizeLinear", [(TOKENS, "int8"), np.float16(1)]),
        case("DynamicQuantizeLinear", [TOKENS], outputs=3),
        case("NegativeLogLikelihoodLoss", [["n", 3, "s"], (["n", "s"], "int64"), [3]], reduction="none"),
        case("SoftmaxCrossEntropyLoss", [["n", 3], (["n"], "int64")], outputs=2),
        case("DFT", [["n", "h", "w", 1]], onesided=1, opset=17),
        case("DFT", [["n", "h", "w", 1]], onesided=1),
        case("DFT", [["n", "h", "w", 2], np.int64(8), np.int64(1)]),
        case("DFT", [["n", "h", 2]], onesided=1, inverse=1),
        case("STFT", [["n", "w", 1], np.int64(3), None, np.int64(8)]),
        case("STFT", [["n", "w", 2], np.int64(2), ["t"]], onesided=0),
        case("HannWindow", [np.int64(7)], output_datatype=11),
        case("MelWeightMatrix", [*ints(4, 17, 8000), *floats(0, 3000)]),
        case(
            "TfIdfVectorizer",
            [(["n", "s"], "int64")],
            mode="TF",
            min_gram_length=1,
            max_gram_length=1,
            max_skip_count=0,
            ngram_counts=[0],
            ngram_indexes=[5, 0],
            pool_int64s=[0, 1],
        ),
    ],
)
def test_shape(op, inputs, options):
    assert_exact(op, inputs, **options)


@pytest.mark.parametrize(
    "op, inputs, options",
    [
        case("RNN", [["n", 1, 3], *recurrent_inputs(1, 1)[1:4]], hidden_size=5, layout=1, outputs=2),
        case("GRU", [["n", 1, 3], *recurrent_inputs(3, 1)[1:4]], hidden_size=5, layout=1, outputs=2),
        case("LSTM", [["n", 1, 3], *recurrent_inputs(4, 1)[1:4]], hidden_size=5, layout=1, outputs=2),
        case("CausalConvWithState", [["n", 3, "s"], [3, 1, 4], [3], ["n", 3, 3]], opset=27, outputs=2),
        case(
            "LinearAttention",
            [["n", "s", 16], ["n", "s", 8], ["n", "s", 6]],
            q_num_heads=4,
            kv_num_heads=2,
            update_rule="linear",
            opset=27,
            outputs=2,
        ),
        case(
            "FlexAttention", [["n", 4, "s", 8], ["n", 2, "t", 8], ["n", 2, "t", 6]], domain="ai.onnx.preview"
        ),
        case("Adam", [SCALE, np.int64(1), *[["s", 2]] * 4], domain="ai.onnx.preview.training", outputs=3),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_shape_where_onnx_runtime_has_no_kernel(op, inputs, options):
    model = one_node(op, inputs, **options)
    stated = stated_values(model)
    for sizes in SIZES:
        arrays = ReferenceEvaluator(model).run(None, random_inputs(model, sizes))
        for output, array in zip(model.graph.output, arrays, strict=True):
            assert judge_value(stated[output.name], array.astype(np.float32), sizes)


def test_strings():
    g = Graph()
    words = g.input("words", ["t"], object)
    g.StringConcat(words, g.const([["a"], ["b"]], object))
    g.RegexFullMatch(words, pattern="a.*")
    g.StringNormalizer(words, locale="C")
    g.StringNormalizer(words, locale="C", stopwords=["c"], outputs="kept")
    g.StringSplit(words, outputs=["parts", "counts"])

    def feeds(sizes):
        return {"words": np.array(["a b", "c", "d e f", "c", ""][: sizes["t"]], object)}

    stated = assert_shapes(g.model(), *SIZES, feeds=feeds, inexact=["kept", "parts"])
    assert stated["parts"]["shape"][0] == "t"


@pytest.mark.parametrize(
    "op, inputs, message, options",
    [
        case("MatMul", [TOKENS, [7, 3]], "the inner dimensions differ: 8 and 7"),
        case("MatMul", [[2, 3, 4], [5, 4, 3]], "2 and 5"),
        case("MatMul", [TOKENS, []], "a scalar"),
        case("Gemm", [["s", 4], [4, 3]], "the inner dimensions differ: 4 and 3", transB=1),
        case("Gemm", [["s", 4], [4, 3], [4]], "[4] does not broadcast to [s, 3]"),
        case("Einsum", [[2, 3], [4, 5]], "subscript j differ: 3 and 4", equation="ij,jk"),
        case("Einsum", [[2, 3]], "rank 2 but 3 subscripts", equation="ijk"),
        case("Einsum", [[2, 3]], "subscript k is in no input", equation="ij->k"),
        case("LayerNormalization", [TOKENS, [7]], "[7] does not broadcast"),
        case("BatchNormalization", [["n", 3, "h"], [3], [3], [4], [3]], "[4] and [3]"),
        case("LSTM", recurrent_inputs(3, 1), "[1, 15, 3] and [1, 20, 3]", hidden_size=5),
        case("QuantizeLinear", [TOKENS, [7]], "7 and 8", axis=2),
        case("Attention", [[1, 4, 3, 8], [1, 2, 5, 6], [1, 2, 5, 6]], "6 and 8", opset=23),
        case("STFT", [[1, 6, 1], np.int64(4), [8]], "does not fit"),
    ],
)
def test_clash(op, inputs, message, options):
    assert_clash(op, inputs, message, **options)
