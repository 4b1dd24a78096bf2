"""raise-opset: each op whose form has changed computes the same in ONNX Runtime afterwards."""

import numpy as np
import onnx
import pytest
from onnx import helper

from driver import refusal
from graphs import Graph
from rewrites import assert_rewrite, op_counts, ops

SIZES = {"n": 1}, {"n": 3}
REDUCTIONS = ["L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]
SCALES = [[1.0, 1.0, 1.5, 2.0], [1.0, 1.0, 0.7, 0.6], [1.0, 1.0, 0.7, 1.7]]


def clips(g, x):
    g.Clip(x, min=-0.5)
    g.Clip(x, max=0.25)
    g.Clip(g.Cast(x, to=onnx.TensorProto.FLOAT16), min=-0.5, max=0.25)


def reductions(g, x):
    for kind in REDUCTIONS:
        g.op(f"Reduce{kind}", g.Abs(x), axes=[1, 3], keepdims=0)
        g.op(f"Reduce{kind}", g.Abs(x))


def softmaxes(g, x):
    for op in ("Softmax", "LogSoftmax", "Hardmax"):
        for attrs in ({}, {"axis": 0}, {"axis": 2}, {"axis": 3}, {"axis": -1}, {"axis": -2}):
            g.op(op, x, **attrs)
        g.op(op, g.GlobalMaxPool(x))


def resizes(g, x):
    for mode in ("nearest", "linear"):
        for scales in SCALES:
            g.Resize(x, g.const(scales), mode=mode)
            g.Resize(x, g.Abs(g.const(scales)), mode=mode)


def normalize(g, x):
    return g.BatchNormalization(x, *(g.weight(4) for _ in range(4)), spatial=1)


def align(g, x):
    return g.RoiAlign(x, g.const([[0.5, 1.0, 3.0, 4.0]]), g.const([0]), output_height=2, output_width=2)


def branch(g, x):
    branches = {}
    for name in ("then_branch", "else_branch"):
        b = Graph(prefix=name)
        branches[name] = b.block(b.Clip(b.Softmax(b.Unsqueeze(b.Clip(x, min=0.1), axes=[0])), max=0.01))
    return g.If(g.const(True), **branches)


CASES = {
    "batchnorm": (7, normalize),
    "branch": (9, branch),
    "clip": (7, clips),
    "dft": (17, lambda g, x: [g.DFT(g.Unsqueeze(x, g.const([4])), **a) for a in ({}, {"axis": 2})]),
    "dropout": (7, lambda g, x: g.Dropout(x, ratio=0.3)),
    "grid": (
        16,
        lambda g, x: [g.GridSample(x, g.input(m, ["n", 2, 2, 2]), mode=m) for m in ("bilinear", "bicubic")],
    ),
    "groupnorm": (18, lambda g, x: g.GroupNormalization(x, g.weight(2), g.weight(2), num_groups=2)),
    "pad": (
        7,
        lambda g, x: [g.Pad(x, pads=[0, 0, 1, 2] * 2, **a) for a in ({"value": 2.0}, {"mode": "edge"})],
    ),
    "reduce": (7, reductions),
    "resize": (10, resizes),
    "resize-sizes": (11, lambda g, x: g.Resize(x, e := g.const([], "float32"), e, g.const([1, 4, 7, 3]))),
    "roi": (10, align),
    "scatter": (9, lambda g, x: g.Scatter(x, g.const([[[[2]]]]), g.const([[[[5.0]]]]), axis=1)),
    "slice": (7, lambda g, x: [g.Slice(x, starts=[0, 1], ends=[9, -1], **a) for a in ({}, {"axes": [3, 1]})]),
    "softmax": (11, softmaxes),
    "split": (7, lambda g, x: [g.Split(x, axis=1, outputs=2, **a) for a in ({}, {"split": [1, 3]})]),
    "squeeze": (7, lambda g, x: g.Squeeze(g.Unsqueeze(x, axes=[0, 2]), axes=[2])),
    "topk": (7, lambda g, x: g.TopK(x, k=2, outputs=2)),
    "upsample": (7, lambda g, x: [g.Upsample(x, scales=SCALES[0], mode=m) for m in ("nearest", "linear")]),
    "upsample-input": (9, lambda g, x: g.Upsample(x, g.Abs(g.const(SCALES[0])))),
}


def build(opset, make):
    g = Graph(opset)
    make(g, g.input("x", ["n", 4, 5, 6]))
    return g


@pytest.mark.parametrize(
    ("name", "target"), [(name, to) for name in CASES for to in (10, 11, 13, 18, 21) if to > CASES[name][0]]
)
def test_same_results(name, target):
    after = assert_rewrite(build(*CASES[name]).model(), f"raise-opset to={target}", *SIZES)
    onnx.checker.check_model(after, full_check=True)
    assert after.opset_import[0].version == target


def test_softmax_over_one_axis_stays_one_node():
    model = build(11, lambda g, x: g.Softmax(x, axis=3)).model()
    assert ops(assert_rewrite(model, "raise-opset", *SIZES)) == ["Softmax"]


def test_unused_mask_goes():
    g = build(7, lambda g, x: g.Dropout(x, outputs=["y", "mask"]))
    assert op_counts(assert_rewrite(g.model("y"), "raise-opset", *SIZES).graph) == {"Dropout": 1}


@pytest.mark.parametrize("target", [8, 9, 12, 15, 21, 24])
def test_oldest_format(target):
    model = build(7, lambda g, x: g.Add(x, g.const(np.ones(6, "float32"), name="w"))).model()
    model.ir_version = 3
    model.graph.input.append(helper.make_tensor_value_info("w", onnx.TensorProto.FLOAT, [6]))
    after = assert_rewrite(model, f"raise-opset to={target}", *SIZES)
    assert after.ir_version == helper.find_min_ir_version_for(after.opset_import)
    assert len(after.graph.input) == (2 if target == 8 else 1)


def call(g, x):
    body = [helper.make_node("Relu", ["a"], ["b"])]
    g.functions.append(helper.make_function("local", "F", ["a"], ["b"], body, [helper.make_opsetid("", 13)]))
    g.op("F", x, domain="local", name="culprit")


def positional_norm(g, x):
    g.BatchNormalization(x, *(g.weight(4, 5, 6) for _ in range(4)), spatial=0, name="culprit")


def training_norm(g, x):
    g.BatchNormalization(x, *(g.weight(4) for _ in range(4)), outputs=5, name="culprit")


def tensorflow_resize(g, x):
    mode = {"coordinate_transformation_mode": "tf_half_pixel_for_nn"}
    g.Resize(x, g.const([], "float32"), g.const(SCALES[0]), name="culprit", **mode)


@pytest.mark.parametrize(
    ("opset", "make", "words"),
    [
        (22, lambda g, x: g.Relu(x), "lowered"),
        (6, lambda g, x: g.Relu(x), "opsets 7 to"),
        (13, call, "culprit: it calls a function; run inline-functions"),
        (7, positional_norm, "culprit: it has statistics for each position"),
        (9, training_norm, "culprit: it is in training mode"),
        (11, tensorflow_resize, "culprit: its mode"),
        (7, lambda g, x: g.Dropout(x, outputs=2, name="culprit"), "culprit: its mask"),
        (9, lambda g, x: g.ImageScaler(x, name="culprit"), "culprit: it was experimental"),
        (9, lambda g, x: g.Mystery(x, name="culprit"), "culprit: it is not a known op"),
    ],
)
def test_refusals(tmp_path, opset, make, words):
    assert words in refusal(build(opset, make).save(tmp_path), "pass raise-opset")
