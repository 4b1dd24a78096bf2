"""Small models in the manner of Paddle's OCR, detection and language toolkits, against Paddle itself."""

import onnx
import pytest

from driver import ask
from judge import judge_value, session
from paddle_models import FORMATS, paddle_case
from running import answers, assert_same, members

# For each input, how the shapes of both samples are spelled.
INPUTS = {
    "ocr": {"image": "n,3,h,w"},
    "detector": {"image": "n,3,h,w", "size": "n,2", "scale": "n,2"},
    "transformer": {"source": "n,s", "target": "n,t"},
}

pytestmark = [pytest.mark.parametrize("name", INPUTS), pytest.mark.parametrize("file", FORMATS)]


def samples(model):
    """The file of each sample's inputs, and Paddle's outputs for it."""
    for suffix in (".npz", "2.npz"):
        yield model.with_name("inputs" + suffix), list(members(model.with_name("outputs" + suffix)).values())


def test_every_shape_is_a_formula_that_holds(name, file):
    model = paddle_case(name, file)
    types = {key: array.dtype for key, array in members(model.with_name("inputs.npz")).items()}
    declarations = [f"input {key} {types[key]}[{dims}]" for key, dims in INPUTS[name].items()]
    *_, info, values, check = answers(model, *declarations, "info", "values", "check")
    assert [each for each in check["problems"] if each["severity"] == "error"] == []
    assert [each for each in values["values"] if each["shape"] is None or None in each["shape"]] == []
    for inputs, outputs in samples(model):
        arrays, sizes = members(inputs), {}
        for key, dims in INPUTS[name].items():
            sizes |= zip(dims.split(","), arrays[key].shape, strict=True)
        for stated, output in zip(info["outputs"], outputs, strict=True):
            is_list_of_detections = name == "detector" and output.ndim == 2
            assert judge_value(stated, output, sizes) != is_list_of_detections


def test_runs_and_conversions_give_paddles_results(name, file, tmp_path):
    model = paddle_case(name, file)
    names = [value["name"] for value in ask(model, f"save {tmp_path}/model.onnx", "info")["outputs"]]
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
    converted = session(onnx.load(tmp_path / "model.onnx"))
    for inputs, outputs in samples(model):
        assert all(output.size for output in outputs)
        answers(model, f"run {inputs}", f"dump is:output -o {tmp_path}/results.npz")
        assert_same([members(tmp_path / "results.npz")[each] for each in names], outputs, tolerance=1e-4)
        assert_same(converted.run(None, members(inputs)), outputs, tolerance=1e-4)
