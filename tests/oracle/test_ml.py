"""The ops of ai.onnx.ml."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from driver import say
from graphs import Graph
from judge import assert_shapes, judge_value, session, stated_values
from one_node import assert_exact, case, ints, one_node

ML = "ai.onnx.ml"
LEAF = dict(nodes_modes=["LEAF"], nodes_values=[0.0])
LEAF |= {f"nodes_{name}": [0] for name in ("treeids", "nodeids", "featureids", "truenodeids", "falsenodeids")}
KERNEL = dict(kernel_params=[0.0] * 3)


def votes(prefix):
    return {f"{prefix}_{name}": [0] for name in ("treeids", "nodeids", "ids")} | {f"{prefix}_weights": [1.0]}


@pytest.mark.parametrize(
    "op, rest, options",
    [
        case("ArrayFeatureExtractor", [ints([0, 1], [1, 2])]),
        case("Binarizer", []),
        case("Imputer", [], imputed_value_floats=[0.0]),
        case("Normalizer", [], norm="MAX"),
        case("Scaler", [], scale=[1.0], offset=[0.0]),
        case("OneHotEncoder", [], cats_int64s=[0, 1, 2, 3]),
        case("FeatureVectorizer", [], inputdimensions=[5]),
        case("LabelEncoder", [], keys_floats=[0.0], values_strings=["a"]),
        case("LabelEncoder", [], keys_floats=[0.0], values_int64s=[1]),
        case("LinearRegressor", [], coefficients=[1.0] * 6, targets=2),
        case(
            "LinearClassifier",
            [],
            coefficients=[1.0] * 3,
            intercepts=[0.0],
            classlabels_ints=[0, 1],
            outputs=2,
        ),
        case("SVMRegressor", [], coefficients=[1.0] * 3, rho=[0.0], **KERNEL),
        case("TreeEnsembleRegressor", [], n_targets=2, **votes("target"), **LEAF),
        case(
            "TreeEnsembleClassifier", [], classlabels_strings=list("abc"), outputs=2, **votes("class"), **LEAF
        ),
    ],
)
def test_a_batch_and_a_single_sample(op, rest, options):
    assert_exact(op, [["n", 3], *rest], domain=ML, version=3, **options)
    single = one_node(op, [[3], *rest], domain=ML, version=3, **options)
    stated = stated_values(single)
    # ONNX's inference, which ONNX Runtime runs first, wants a batch: hide the rank from it.
    single.graph.input[0].type.tensor_type.ClearField("shape")
    arrays = session(single).run(None, {"in0": np.zeros(3, np.float32)})
    for output, array in zip(single.graph.output, arrays, strict=True):
        assert judge_value(stated[output.name], array, {})


@pytest.mark.parametrize("classes", [2, 3, 4])
@pytest.mark.parametrize("kind", ["linear", "votes", "probabilities"])
def test_svm_scores(classes, kind):
    pairs = classes * (classes - 1) // 2
    attrs = dict(coefficients=[1.0] * classes * 3, rho=[0.0])
    if kind != "linear":
        attrs = dict(coefficients=[1.0] * pairs * 2, rho=[0.0] * pairs)
        attrs |= dict(support_vectors=[1.0] * classes * 3, vectors_per_class=[1] * classes)
    if kind == "probabilities":
        attrs |= dict(prob_a=[1.0] * pairs, prob_b=[1.0] * pairs)
    labels = list(range(classes))
    assert_exact(
        "SVMClassifier", [["n", 3]], domain=ML, classlabels_ints=labels, outputs=2, **KERNEL, **attrs
    )


def test_categories_map_both_ways():
    g = Graph()
    attrs = dict(domain=ML, cats_int64s=[0], cats_strings=["a"])
    names = g.CategoryMapper(g.input("x", ["n", 2], "int64"), **attrs)
    g.LabelEncoder(g.CategoryMapper(names, **attrs), domain=ML, classes_strings=["a"])
    assert_shapes(g.model(), dict(n=3))


def test_maps_become_rows():
    g = Graph()
    values = helper.make_tensor_type_proto(TensorProto.FLOAT, [])
    g.inputs.append(helper.make_value_info("x", helper.make_map_type_proto(TensorProto.INT64, values)))
    g.DictVectorizer("x", domain=ML, int64_vocabulary=[1, 2, 3])
    g.CastMap("x", domain=ML, map_form="SPARSE", max_map=6, cast_to="TO_INT64")
    g.CastMap("x", domain=ML, outputs="dense")
    assert_shapes(g.model(), {}, feeds=lambda _: {"x": {1: 0.5, 3: 2.0}}, inexact=["dense"])


def test_zip_map_gives_a_sequence_of_maps(tmp_path):
    g = Graph()
    g.ZipMap(g.input("x", ["n", 2]), domain=ML, classlabels_strings=["a", "b"], outputs="maps")
    assert session(g.model()).get_outputs()[0].type == "seq(map(string,tensor(float)))"
    assert "sequence(map(string, float32" in say(g.save(tmp_path), "shape maps")
