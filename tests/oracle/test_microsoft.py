"""ONNX Runtime's own ops: singly, and as its optimizer and its quantizers write them."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnxruntime import quantization

from graphs import Graph
from judge import assert_shapes, random_inputs, stated_values
from one_node import SIZES, assert_clash, assert_exact, case, floats, ints, one_node

MS = "com.microsoft"
TOKENS, IMAGE = ["n", "s", 16], ["n", 4, "h", "w"]
Q = [np.float32(0.5), np.uint8(0)]  # a scale and a zero point
IDS = (["n", "s"], "int32")


def u8(*shape):
    return (list(shape), "uint8")


@pytest.mark.parametrize(
    "op, inputs, options",
    [
        case("Attention", [TOKENS, [16, 24], [24], None, [2, "n", 2, "p", 4]], num_heads=2, outputs=2),
        case("Attention", [TOKENS, [16, 22], [22]], num_heads=2, qkv_hidden_sizes=[8, 8, 6]),
        case("QAttention", [u8(*TOKENS), u8(16, 48), [48], Q[0], Q[0]], num_heads=2),
        case("MultiHeadAttention", [TOKENS, ["n", "t", 16], ["n", "t", 6]], num_heads=2),
        case("MultiHeadAttention", [TOKENS, ["n", 2, "t", 8], ["n", 2, "t", 8]], num_heads=2, outputs=3),
        case(
            "MultiHeadAttention",
            [*[TOKENS] * 3, *[None] * 3, *[["n", 2, "p", 8]] * 2],
            num_heads=2,
            outputs=3,
        ),
        case("RotaryEmbedding", [TOKENS, (["n", "s"], "int64"), [9, 4], [9, 4]]),
        case("SkipLayerNormalization", [TOKENS, ["s", 16], [16], [16], [16]], outputs=4),
        case("SkipSimplifiedLayerNormalization", [TOKENS, TOKENS, [16]], outputs=["y", "", "", "sum"]),
        case("EmbedLayerNormalization", [IDS, IDS, [9, 8], [7, 8], [2, 8], [8], [8], IDS], outputs=3),
        case(
            "QEmbedLayerNormalization",
            [IDS, IDS, u8(9, 8), u8(7, 8), u8(2, 8), u8(8), u8(8), IDS, *[Q[0]] * 5, *[Q[1]] * 5],
            outputs=2,
        ),
        case("Gelu", [TOKENS]),
        case("QuickGelu", [TOKENS]),
        case("FastGelu", [TOKENS]),
        case("BiasGelu", [TOKENS, [16]]),
        case("FusedConv", [IMAGE, [3, 4, 1, 1], [3], ["n", 3, "h", "w"]], activation="Relu"),
        case("FusedGemm", [["s", 4], [3, 4], [3]], transB=1, activation="Relu"),
        case("FusedMatMul", [["n", 4, "s"], ["t", 4]], transA=1, transB=1),
        case("FusedMatMul", [[4], ["n", 4, "t"]], transA=1),
        case("FusedMatMul", [["s", "n", 2, 4], ["t", "n", 2, 4]], transBatchA=1, transBatchB=1, transB=1),
        case("TransposeMatMul", [["n", 4, "s"], [4, "t"]], transA=1),
        case("MoE", [["s", 8], ["s", 2], [2, 8, 8], None, [2, 8, 8]], k=1),
        case("NhwcMaxPool", [u8("n", "h", "w", 3)], kernel_shape=[3, 2], strides=[2, 2], ceil_mode=1),
        case("QuantizeLinear", [TOKENS, Q[0], np.int16(0)]),
        case("DequantizeLinear", [u8(*TOKENS), *Q]),
        case("QLinearConv", [u8("n", "h", "w", 4), *Q, u8(3, 4, 3, 2), *Q, *Q], channels_last=1),
        case("QGemm", [u8("s", 4), *Q, u8(3, 4), *Q], transB=1),
        case("QGemm", [u8("s", 4), *Q, u8(4, 3), *Q, ([3], "int32"), *Q]),
        case("DynamicQuantizeMatMul", [TOKENS, u8(16, 3), *Q, [3]]),
        case("MatMulIntegerToFloat", [u8(*TOKENS), u8(16, 3), Q[0], [3]]),
        case("MatMulInteger16", [(["s", 4], "int16"), ([4, 3], "int16")]),
        case("MatMulNBits", [TOKENS, u8(6, 1, 8), [6]], K=16, N=6, block_size=16),
        case("MatMulBnb4", [TOKENS, u8(64), [8]], K=16, N=8, block_size=16, quant_type=1),
        case("MatMulBnb4", [["s", 8], u8(64), [8]], K=16, N=8, block_size=16, quant_type=1, transB=0),
        case("GatherBlockQuantized", [u8(5, 16), IDS, [5, 2]], block_size=16),
        case("GatherBlockQuantized", [u8(5, 16), IDS, [5, 1]], block_size=16, bits=8),
        case("QLinearAdd", [u8("n", 1, 3), *Q, u8("s", 1), *Q, *Q]),
        case("QLinearMul", [u8(3), *Q, u8("s", 1), *Q, *Q]),
        case("QLinearWhere", [(["n", 1, 1], "bool"), u8("s", 1), *Q, u8(3), *Q, *Q]),
        case("QLinearConcat", [*Q, u8("n", "s"), *Q, u8("n", "t"), *Q], axis=-1),
        case("QLinearLeakyRelu", [u8(*TOKENS), *Q, *Q]),
        case(
            "QLinearAveragePool", [u8(*IMAGE), *Q, *Q], kernel_shape=[2, 3], strides=[2, 2], channels_last=1
        ),
        case("QLinearGlobalAveragePool", [u8(*IMAGE), *Q, *Q], channels_last=1),
        case("CropAndResize", [IMAGE, floats([0, 0, 1, 1]), np.int32([0]), np.int32([2, 3])]),
        case("CDist", [["s", 4], ["t", 4]], metric="euclidean"),
    ],
)
def test_shape(op, inputs, options):
    assert_exact(op, inputs, domain=MS, **options)


def test_simplified_layer_normalization_has_the_type_of_its_scale():
    assert_exact("SimplifiedLayerNormalization", [(TOKENS, "float16"), [16]], outputs=2)


@pytest.mark.parametrize("packed", [False, True])
def test_group_query_attention_with_and_without_a_shared_buffer(packed):
    g = Graph()
    widths = [128] if packed else [64, 32, 32]
    operands = [g.input(f"x{k}", [1, "s", width]) for k, width in enumerate(widths)] + ["", ""]
    past = [g.input(name, [1, 2, "p", 16]) for name in ("keys", "values")]
    total = g.Cast(g.Gather(g.Shape(g.input("mask", [1, "t"])), g.const(1)), to=onnx.TensorProto.INT32)
    last = g.Sub(total, g.const([1], "int32"))
    attrs = dict(num_heads=4, kv_num_heads=2, qk_output=1)
    g.GroupQueryAttention(*operands[:3], *past, last, total, domain=MS, outputs=4, **attrs)
    assert_shapes(g.model(), dict(s=1, p=5, t=6), dict(s=3, p=2, t=5), dict(s=3, p=32, t=3))


@pytest.mark.parametrize(
    "op, inputs, expected, options",
    [
        case("BiasSplitGelu", [TOKENS, [16]], [["n", "s", 8]]),
        case("BiasAdd", [TOKENS, [16], TOKENS], [TOKENS]),
        case("GemmFastGelu", [TOKENS, [16, 5], [5]], [["n", "s", 5]]),
        case("SkipGroupNorm", [IMAGE, [4], [4], IMAGE], [IMAGE, IMAGE], groups=2, channels_last=0, outputs=2),
        case("NhwcConv", [["n", 9, 8, 4], [5, 3, 2, 4]], [["n", 7, 7, 5]]),
        case("NhwcFusedConv", [["n", 9, 8, 4], [5, 4, 3, 2]], [["n", 7, 7, 5]]),
        case("MultiHeadAttention", [["n", "s", 2, 3, 8]], [TOKENS], num_heads=2),
        case("MultiHeadAttention", [TOKENS, ["n", "t", 2, 2, 8]], [TOKENS], num_heads=2),
        case("PackedAttention", [["t", 16], [16, 24], [24], IDS, (["p"], "int32")], [["t", 8]], num_heads=2),
        case("RestorePadding", [["t", 16], IDS], [TOKENS]),
        case("RelativePositionBias", [[32, 4], ints(5), ints(5)], [[1, 4, 5, 5]]),
        case("QLinearReduceMean", [u8(*TOKENS), *Q, *Q], [["n", 16]], axes=[1], keepdims=0),
    ],
)
def test_shape_from_the_schema_where_the_cpu_has_no_kernel(op, inputs, expected, options):
    model = one_node(op, inputs, domain=MS, **options)
    stated = stated_values(model)
    assert [stated[output.name]["shape"] for output in model.graph.output] == expected


@pytest.mark.parametrize(
    "op, inputs, message, options",
    [
        case("BiasGelu", [TOKENS, [8]], "[8] and [16]"),
        case("SkipLayerNormalization", [TOKENS, ["n", "s", 8], [16]], "16 and 8"),
        case("Attention", [TOKENS, [16, 24], [24]], "8 is not a multiple of 3", num_heads=3),
        case("MatMulNBits", [TOKENS, u8(6, 2, 8), [12]], "16 and 32", K=32, N=6, block_size=16),
    ],
)
def test_clash(op, inputs, message, options):
    assert_clash(op, inputs, message, domain=MS, **options)


def convolutional():
    g = Graph(17)
    x = g.Relu(g.Conv(g.input("x", IMAGE), g.weight(8, 4, 3, 3), g.weight(8), strides=[2, 2]))
    y = g.LeakyRelu(g.Conv(x, g.weight(8, 8, 3, 3), pads=[1] * 4))
    x = g.Concat(g.Add(x, y), g.Mul(x, g.Sigmoid(y)), axis=1)
    x = g.AveragePool(g.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1), kernel_shape=[2, 2])
    x = g.Relu(g.Gemm(g.Flatten(g.GlobalAveragePool(x)), g.weight(5, 16), g.weight(5), transB=1))
    g.Softmax(x)
    return g.model()


def sequential():
    g = Graph(17)
    x = g.input("x", TOKENS)
    y = g.Add(g.MatMul(x, g.weight(16, 16)), g.weight(16))
    y = g.Mul(g.Mul(y, g.Add(g.Erf(g.Div(y, g.const(2**0.5))), g.const(1.0))), g.const(0.5))
    x = g.LayerNormalization(g.Add(x, y), g.weight(16), g.weight(16))
    scores = g.Div(g.MatMul(x, g.Transpose(x, perm=[0, 2, 1])), g.const(4.0))
    x = g.MatMul(g.Softmax(scores), x)
    g.LSTM(x, g.weight(1, 20, 16), g.weight(1, 20, 5), hidden_size=5, outputs=3)
    return g.model()


class Samples(quantization.CalibrationDataReader):
    def __init__(self, model):
        self.feeds = iter([random_inputs(model, SIZES[1])])

    def get_next(self):
        return next(self.feeds, None)


def optimized(source, target):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    ort.InferenceSession(source.read_bytes(), options, providers=["CPUExecutionProvider"])


def dynamic(source, target):
    quantization.quantize_dynamic(source, target, weight_type=quantization.QuantType.QUInt8)
    optimized(target, target)


def static(source, target):
    types = dict(activation_type=quantization.QuantType.QUInt8, weight_type=quantization.QuantType.QUInt8)
    form = quantization.QuantFormat.QOperator
    quantization.quantize_static(source, target, Samples(onnx.load(source)), quant_format=form, **types)


@pytest.mark.parametrize(
    "build, convert, ops",
    [
        (convolutional, optimized, {"FusedConv", "FusedGemm"}),
        (convolutional, dynamic, {"ConvInteger"}),
        (convolutional, static, {"QLinearAdd", "QLinearConcat", "QLinearSigmoid", "QLinearSoftmax", "QGemm"}),
        (sequential, optimized, {"BiasGelu", "FusedMatMul"}),
        (sequential, dynamic, {"DynamicQuantizeMatMul", "DynamicQuantizeLSTM"}),
        (sequential, static, {"QLinearMatMul", "QLinearMul"}),
    ],
)
def test_converted_model(build, convert, ops, tmp_path):
    source, target = tmp_path / "source.onnx", tmp_path / "target.onnx"
    onnx.save(onnx.shape_inference.infer_shapes(build()), source)
    convert(source, target)
    model = onnx.load(target)
    assert ops <= {node.op_type for node in model.graph.node}
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.ClearField("type")
    assert_shapes(model, *SIZES)
