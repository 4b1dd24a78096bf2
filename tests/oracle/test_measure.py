"""Measured shapes and folded constants, held against ONNX Runtime and PyTorch."""

import json
import zipfile

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from driver import ROOT
from graphs import Graph
from judge import expose_all, judge_value, session
from running import answers, assert_same, members
from torch_models import FORMATS, case, torch_python


def by_name(answer):
    return {value["name"]: value for value in answer["values"]}


def seen_from_python(folder):
    if not (folder / "seen.json").exists():
        torch_python(ROOT / "tests" / "shapes_seen.py", folder)
    return json.loads((folder / "seen.json").read_text())


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", ["resnet", "detector", "single_shot", "bert", "gpt2", "control"])
def test_measured_shapes_are_those_seen_from_python(name, format):
    folder = case(name)
    if not (folder / format).exists():
        pytest.skip("the format cannot hold this model")
    got = answers(folder / format, f"run {folder}/inputs.npz", "measure", "values", "nodes")
    first = {key: value["measured"][0] for key, value in by_name(got[2]).items() if "measured" in value}
    assert got[1]["contradicted"] == 0
    if format == "model.onnx":
        model = onnx.load(folder / format)
        runner = session(expose_all(model))
        arrays = runner.run(None, members(folder / "inputs.npz"))
        seen = {
            each.name: list(np.shape(array)) for each, array in zip(runner.get_outputs(), arrays, strict=True)
        }
        computed = [name for node in model.graph.node if node.op_type != "Constant" for name in node.output]
        assert {key: first[key] for key in computed} == {key: seen[key] for key in computed}
    elif format == "exported.pt2":
        seen = seen_from_python(folder)[format]
        shared = seen.keys() & first.keys()
        assert len(shared) > 0.8 * len(seen)
        assert {key: first[key] for key in shared} == {key: seen[key] for key in shared}
    else:
        seen = seen_from_python(folder)[format]
        ours = iter(
            [node["op"], first.get(node["outputs"][0])] for node in got[3]["nodes"] if node["outputs"]
        )
        assert len(seen) > 2
        for expected in seen:
            assert expected in ours


def test_an_exported_detector_leaves_its_counts_to_the_data():
    folder = case("single_shot")
    got = answers(folder / "exported.pt2", "info", f"run {folder}/inputs2.npz", "measure", "values", "check")
    counts = {output["shape"][0] for output in got[0]["outputs"]}
    assert len(counts) == 1 and counts.pop().startswith("nms")
    for output, real in zip(got[0]["outputs"], members(folder / "outputs2.npz").values(), strict=True):
        value = by_name(got[3])[output["name"]]
        assert value["measured"][0] == list(real.shape) and value["shape"] == output["shape"]
    assert got[4]["problems"] == []


def unknown(g, x, **options):
    """ONNX Runtime's SampleOp copies floats, and nndb has no shape rule for it."""
    return g.SampleOp(x, domain="com.microsoft", **options)


def with_unknown_op():
    g = Graph(opset=13)
    copied = unknown(g, g.input("x", ["n", 3, "h", "w"]), outputs="copied")
    shape = g.Shape(copied, outputs="shape")
    channels = g.Gather(shape, g.const(1), outputs="channels")
    batch = g.Gather(shape, g.const(0), outputs="batch")
    ramp = g.Range(g.const(0), channels, g.const(1), outputs="ramp")
    factors = g.Sin(g.Cast(g.Reshape(ramp, g.const([-1, 1, 1])), to=TensorProto.FLOAT), outputs="factors")
    g.Add(g.Mul(copied, factors), g.Cast(batch, to=TensorProto.FLOAT), outputs="y")
    return g


def test_one_sample_makes_numbers_and_two_make_symbols(tmp_path):
    path = with_unknown_op().save(tmp_path)
    assert by_name(answers(path, "values")[0])["copied"]["shape"] is None
    one = answers(path, "input x 1x3x4x5", "measure", "values", "values is:foldable")
    assert one[1]["samples"] == 1 and by_name(one[2])["y"]["shape"] == [1, 3, 4, 5]
    assert {"shape", "batch", "factors"} <= by_name(one[3]).keys()
    two = answers(path, "input x 1x3x4x5 2x3x4x7", "measure", "values", "values is:foldable", "why y")
    assert by_name(two[2])["y"]["shape"] == ["n", 3, 4, "w"]
    assert by_name(two[2])["y"]["measured"] == [[1, 3, 4, 5], [2, 3, 4, 7]]
    assert {"channels", "factors"} <= by_name(two[3]).keys()
    assert not {"shape", "batch"} & by_name(two[3]).keys()
    assert "measured" in json.dumps(two[4]["values"][0]["shape_from"])


@pytest.mark.parametrize("samples", [[], ["input x 1x3x8x8 2x3x9x9"]])
def test_what_two_samples_show_holds_at_a_third_size(samples, tmp_path):
    g = with_unknown_op()
    stated = by_name(answers(g.save(tmp_path), *samples, "measure", "values")[-1])
    runner = session(expose_all(g.model()))
    arrays = runner.run(None, {"x": np.zeros((5, 3, 2, 11), np.float32)})
    for each, array in zip(runner.get_outputs(), arrays, strict=True):
        assert judge_value(stated[each.name], array, {"n": 5, "h": 2, "w": 11})


def test_a_size_that_data_decides_is_not_taken_for_fixed(tmp_path):
    g = Graph(opset=13)
    found = g.Cast(g.NonZero(g.Relu(g.input("x", [40]))), to=TensorProto.FLOAT, outputs="found")
    g.Shape(unknown(g, found, outputs="copied"), outputs="shape")
    np.save(tmp_path / "x.npy", np.float32([1] * 7 + [0] * 33))
    got = answers(g.save(tmp_path), f"input x {tmp_path}/x.npy", "measure", "values", "links shape")
    for name in ("found", "copied"):
        assert by_name(got[2])[name]["measured"] == [[1, 7]]
        assert not isinstance(by_name(got[2])[name]["shape"][1], int)
    assert not got[3]["foldable"]


def test_constants_are_written_for_numpy_and_folded(tmp_path):
    g = with_unknown_op()
    commands = ["input x 1x3x4x5 2x3x6x7", f"measure --constants {tmp_path}/c.npz", "pass fold-measured"]
    got = answers(g.save(tmp_path), *commands, f"save {tmp_path}/folded.onnx", "undo", "info")
    with zipfile.ZipFile(tmp_path / "c.npz") as archive:
        assert {member.compress_type for member in archive.infolist()} == {zipfile.ZIP_STORED}
    constants, inputs = members(tmp_path / "c.npz"), {"x": np.ones((4, 3, 2, 2), np.float32)}
    assert list(constants) == got[1]["constants"] and {"ramp", "factors"} <= constants.keys()
    assert_same(list(constants.values()), session(expose_all(g.model())).run(list(constants), inputs))
    folded = onnx.load(tmp_path / "folded.onnx")
    assert [node.op_type for node in folded.graph.node] == [
        "SampleOp",
        "Shape",
        "Gather",
        "Mul",
        "Cast",
        "Add",
    ]
    assert_same(session(folded).run(None, inputs), session(g.model()).run(None, inputs))
    assert got[-1]["nodes"] == len(g.nodes)


@pytest.mark.parametrize("format", ["traced.pt", "exported.pt2"])
def test_a_pytorch_model_computes_the_same_once_folded(format, tmp_path):
    folder = case("gpt2")
    samples = []
    for name, array in members(folder / "inputs.npz").items():
        np.save(tmp_path / f"{name}.npy", array)
        samples.append(f"input {name} {tmp_path}/{name}.npy")
    commands = [
        "pass prepare",
        *samples,
        "measure",
        "pass fold-measured",
        "run",
        f"dump is:output -o {tmp_path}/y.npz",
    ]
    got = answers(folder / format, *commands)
    assert got[-3]["nodes_after"] < got[-3]["nodes_before"] - 20
    assert_same(
        list(members(tmp_path / "y.npz").values()), list(members(folder / "outputs.npz").values()), 1e-5
    )


def test_check_reports_a_measured_shape_that_contradicts_the_stated_one(tmp_path):
    g = Graph(opset=13)
    g.Neg(g.Relu(unknown(g, g.input("x", ["n", 3]), outputs="copied")))
    model = g.model()
    model.graph.value_info.append(helper.make_tensor_value_info("copied", TensorProto.FLOAT, ["n", 4]))
    onnx.save(model, tmp_path / "m.onnx")
    got = answers(tmp_path / "m.onnx", "measure", "check", status=1)
    (message,) = [problem["message"] for problem in got[1]["problems"] if "measured" in problem["message"]]
    assert message == "copied was measured as float32[1, 3] but is declared float32[n, 4] at n=1"
    assert got[0]["contradicted"] == 1


def test_an_edit_drops_the_measurement_and_undo_brings_it_back(tmp_path):
    steps = ["measure", "rename y z", "pass simplify", "input x 9x3x2x2", "undo"]
    got = answers(
        with_unknown_op().save(tmp_path), *[word for step in steps for word in (step, "shape copied")]
    )
    assert [answer["values"][0]["shape"] is not None for answer in got[1::2]] == [
        True,
        True,
        True,
        False,
        True,
    ]


def test_a_failed_measure_changes_nothing(tmp_path):
    g = Graph(opset=13)
    g.Reshape(unknown(g, g.input("x", ["n"])), g.const([2]), name="narrow")
    commands = ["input x 2 3", f"measure --constants {tmp_path}/c.npz", "values", "pass fold-measured"]
    got = answers(g.save(tmp_path), *commands, status=1)
    assert got[1]["error"]["message"].startswith("with the second sample, @1 narrow (Reshape) failed")
    assert not any("measured" in value for value in got[2]["values"])
    assert "use `measure` first" in got[3]["error"]["message"]
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]
