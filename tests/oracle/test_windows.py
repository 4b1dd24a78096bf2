"""Convolution, pooling and resizing, swept over their attributes."""

import random

import numpy as np
import pytest

from graphs import Graph
from judge import assert_shapes, evaluate, session, stated_values
from one_node import assert_clash, assert_exact, case, floats, ints, one_node


def random_window(rng, op):
    """The inputs after the data, and the attributes."""
    kernel, stride = rng.randint(1, 5), rng.randint(1, 4)
    attrs = dict(kernel_shape=[kernel], strides=[stride], dilations=[rng.choice([1, 1, 2, 3])])
    if rng.random() < 0.4:
        attrs["auto_pad"] = rng.choice(["VALID", "SAME_UPPER", "SAME_LOWER"])
    else:
        attrs["pads"] = [rng.randrange(kernel), rng.randrange(kernel)]
    if op == "ConvTranspose":
        attrs["output_padding"] = [rng.randrange(stride)]
    elif op != "Conv":
        return [], attrs | dict(ceil_mode=rng.randint(0, 1))
    return [np.ones((2, 2, kernel), np.float32)], attrs


@pytest.mark.parametrize("op", ["Conv", "ConvTranspose", "MaxPool", "AveragePool", "LpPool"])
def test_windows_at_every_small_size(op):
    """A fixed size gives what the run gives; the formula does wherever it says that the window fits."""
    rng, compared = random.Random(op), 0
    for _ in range(40):
        weights, attrs = random_window(rng, op)
        g = Graph(19)
        rest = [g.const(weight) for weight in weights]
        for size in ["w", *range(1, 18)]:
            g.op(op, g.input(f"x{size}", [1, 2, size]), *rest, outputs=f"y{size}", **attrs)
        stated = stated_values(g.model())
        runner = session(one_node(op, [(None, "float32"), *weights], opset=19, **attrs))
        for size in range(1, 18):
            try:
                real = list(runner.run(None, {"in0": np.ones((1, 2, size), np.float32)})[0].shape)
            except Exception:
                continue
            compared += 1
            assert stated[f"y{size}"]["shape"] == real, (attrs, size)
            formula = evaluate(stated["yw"]["shape"][2], {"w": size})
            assert formula == real[2] or ("Pool" in op and formula < 1), (attrs, size, stated["yw"])
    assert compared > 400


IMAGE = ["n", 4, "h", "w"]
BYTES = (IMAGE, "uint8")
SCALE, ZERO = np.float32(0.5), np.uint8(0)


@pytest.mark.parametrize(
    "op, inputs, options",
    [
        case("Conv", [IMAGE, [6, 2, 3, 2], [6]], group=2, strides=[2, 3], pads=[1, 0, 2, 1]),
        case("Conv", [IMAGE, [6, 4, "s", 2]], opset=7),
        case("Conv", [["n", 2, "h", "w", 5], [3, 2, 2, 2, 2]], strides=[1, 2, 3], auto_pad="SAME_LOWER"),
        case("ConvTranspose", [IMAGE, [4, 3, 3, 3], [6]], group=2, strides=[2, 2], output_padding=[1, 0]),
        case("ConvTranspose", [["n", 1, 3, 3], [1, 2, 3, 3]], strides=[3, 2], output_shape=[10, 8]),
        case("ConvInteger", [BYTES, ([2, 4, 3, 3], "uint8")], strides=[2, 1]),
        case("QLinearConv", [BYTES, SCALE, ZERO, ([2, 4, 3, 3], "uint8"), SCALE, ZERO, SCALE, ZERO]),
        case("DeformConv", [["n", 2, 5, 5], [3, 2, 2, 2], ["n", 8, 4, 4], [3], ["n", 4, 4, 4]], opset=19),
        case("MaxPool", [IMAGE], kernel_shape=[2, 3], strides=[2, 2], pads=[1] * 4, ceil_mode=1, outputs=2),
        case("MaxPool", [IMAGE], kernel_shape=[3, 3], strides=[2, 2], opset=7),
        case("GlobalAveragePool", [IMAGE]),
        case("GlobalMaxPool", [["n", 3, "w"]]),
        case("GlobalLpPool", [IMAGE]),
        case("MaxUnpool", [IMAGE, (IMAGE, "int64")], kernel_shape=[2, 3], strides=[2, 2], pads=[0, 1, 0, 0]),
        case("MaxUnpool", [[1, 1, 2, 2], ([1, 1, 2, 2], "int64"), ints(1, 1, 5, 5)], kernel_shape=[2, 2]),
        case("Col2Im", [["n", 12, 4], ints(4, 5), ints(2, 2)], strides=[2, 2]),
        case("Resize", [IMAGE, floats(1, 1, 2, 0.5)], opset=10),
        case("Resize", [IMAGE, floats(), floats(), ints(1, 4, 5, 6)], opset=11),
        case("Resize", [IMAGE, None, floats(3, 1.5)], axes=[-1, 2]),
        case("Resize", [IMAGE, None, None, ints(7, 9)], axes=[3, 2]),
        case(
            "Resize",
            [IMAGE, floats(0, 0, 0.2, 0.2, 1, 1, 0.6, 0.6), floats(1, 1, 2, 2)],
            mode="linear",
            coordinate_transformation_mode="tf_crop_and_resize",
        ),
        case("Upsample", [IMAGE], scales=[1.0, 1.0, 2.0, 1.5], opset=7),
        case("Upsample", [IMAGE, floats(1, 1, 2, 3)], opset=9),
        case("GridSample", [IMAGE, ["n", "s", "t", 2]]),
        case("AffineGrid", [[2, 3, 4], ints(2, 1, 4, 5, 6)]),
        case("RoiAlign", [[2, 4, "h", "w"], ["s", 4], (["s"], "int64")], output_height=2),
        case("MaxRoiPool", [IMAGE, np.zeros((3, 5), np.float32)], pooled_shape=[2, 3]),
        case("NonMaxSuppression", [["n", "s", 4], ["n", 2, "s"]]),
    ],
)
def test_shape(op, inputs, options):
    assert_exact(op, inputs, **options)


def test_boxes_that_survive_follow_the_data():
    model = one_node("NonMaxSuppression", [["n", "t", 4], ["n", 2, "t"], ints(3)], outputs="kept")
    rows, columns = assert_shapes(model, dict(n=2, t=9), inexact=["kept"])["kept"]["shape"]
    assert isinstance(rows, str) and columns == 3


def test_scales_round_as_float32_does():
    scales = sorted({np.float32(p / q) for p in range(1, 20) for q in (1, 2, 3, 5, 6, 7, 10, 16, 300)})
    g = Graph()
    x, fixed = g.input("x", ["w"]), g.input("fixed", [90])
    for index, scale in enumerate(scales):
        g.Resize(x, "", g.const([scale]), outputs=f"y{index}")
        g.Resize(fixed, "", g.const([scale]))
    names = [f"y{index}" for index in range(len(scales))]
    stated = assert_shapes(g.model(), *[dict(w=w) for w in (300, 301, 630, 4200)], inexact=names)
    sizes = np.arange(1, 100_000)
    for name, scale in zip(names, scales, strict=True):
        formula = stated[name]["shape"][0]
        assert formula is not None or scale not in floats(0.25, 0.5, 1.5, 2, 3, 1 / 3, 1 / 300, 0.1)
        if formula is not None:
            rounded = (sizes.astype(np.float32) * scale).astype(np.int64)
            assert np.array_equal(evaluate(formula, {"w": sizes}), rounded), (scale, formula)


@pytest.mark.parametrize("policy", ["not_larger", "not_smaller"])
def test_aspect_ratio(policy):
    rng, g = random.Random(policy), Graph()
    for index in range(60):
        x = g.input(f"x{index}", [1, 1, rng.randint(8, 40), rng.randint(8, 40)])
        sizes = g.const([rng.randint(5, 50), rng.randint(5, 50)])
        g.Resize(x, "", "", sizes, axes=[2, 3], keep_aspect_ratio_policy=policy)
    assert_shapes(g.model())


def test_sizes_from_data_keep_the_other_axes():
    model = one_node("Resize", [IMAGE, None, None, ([2], "int64")], axes=[2, 3], outputs="y")
    stated = assert_shapes(model, dict(n=2, h=3, w=4), feeds=lambda _: {"in3": ints(5, 6)}, inexact=["y"])
    assert stated["y"]["shape"][:2] == ["n", 4]


@pytest.mark.parametrize(
    "op, inputs, message, options",
    [
        case("Conv", [IMAGE, [6, 3, 3, 3]], "differ: 4 and 3"),
        case("Conv", [IMAGE, [6, 4, 3, 3], [5]], "differ: [5] and [6]"),
        case("Conv", [IMAGE, [5, 2, 3, 3]], "5 is not a multiple of 2", group=2),
        case("Conv", [IMAGE, [6, 4, 3]], "rank 4 but the weights have rank 3"),
        case("Conv", [[1, 4, 2, 9], [6, 4, 3, 3]], "does not fit"),
        case("Conv", [IMAGE, [6, 4, 3, 3]], "strides is [0, 1]", strides=[0, 1]),
        case("Conv", [IMAGE, ([6, 4, 3, 3], "float16")], "float32 and float16"),
        case("ConvTranspose", [IMAGE, [3, 4, 3, 3]], "differ: 4 and 3"),
        case("MaxPool", [IMAGE], "kernel_shape has 3 entries", kernel_shape=[2, 2, 2]),
        case("Resize", [IMAGE, None, floats(2, 2)], "differ: 2 and 4"),
        case("Resize", [IMAGE, None, floats(1, 1, 0, 2)], "must be positive"),
        case("Resize", [IMAGE, None, floats(1, 1, 2, 2), ints(1, 4, 3, 3)], "both scales and sizes"),
        case("Col2Im", [[1, 4, 5], ints(3, 3), ints(2, 2)], "differ: 5 and 4"),
        case("NonMaxSuppression", [[1, 5, 4], [1, 2, 6]], "[1, 2, 6] and [1, ?, 5]"),
    ],
)
def test_clash(op, inputs, message, options):
    assert_clash(op, inputs, message, **options)
