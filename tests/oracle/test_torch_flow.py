"""Links, sizes and passes where PyTorch writes in place, held against what its runs do."""

import functools
import json
import re

import numpy as np
import pytest

from driver import flags, nndb, refusal, say
from running import answers
from torch_models import arrays, case

PROGRAMS = ["scripted.pt", "exported.pt2"]


def sizes_at(shape, **symbols):
    return shape and [eval(size, symbols) if isinstance(size, str) else size for size in shape]


@functools.cache
def results(model):
    """The names of what the model returns, which in TorchScript are the members of one tuple."""
    info, nodes = answers(model, "info", "nodes is:output")
    if model.suffix == ".pt":
        return nodes["nodes"][0]["inputs"]
    return [value["name"] for value in info["outputs"]]


@pytest.mark.parametrize("file", PROGRAMS)
def test_links_are_exactly_what_changes_with_what(file):
    model = case("flows") / file
    truth, outputs = json.loads(model.with_suffix(".json").read_text()), results(model)
    questions = [f"links {name}" for name in [*outputs, *truth]]
    questions += [f"values {name}.." for name in truth]
    found = dict(zip(questions, answers(model, *questions), strict=True))
    for i, output in enumerate(outputs):
        real = [name for name in truth if i in truth[name]["outputs"]]
        assert found[f"links {output}"]["inputs"] == real, output
    for name, real in truth.items():
        links, later = found[f"links {name}"], found[f"values {name}.."]["values"]
        resized = {other for other in truth if name in found[f"links {other}"]["shape_inputs"]}
        assert set(links.get("writes", [])) == {*real["writes"], *resized} - {name}, name
        assert {outputs[i] for i in real["outputs"]} <= {value["name"] for value in later}, name
        if file == "exported.pt2":
            reached = {outputs[i] for i in real["outputs"]}
            reached |= {o for o in outputs if name in found[f"links {o}"]["shape_inputs"]}
            assert set(links["outputs"]) == reached, name


@pytest.mark.parametrize("file", [*PROGRAMS, "sizes.pt", "traps.pt"])
def test_passes_keep_the_outputs(file, tmp_path):
    model = case("flows") / file
    commands = ["input x [n,h,w]f32"] if model.stem in ("sizes", "traps") else []
    steps = [["pass simplify"], ["undo", "pass prepare simplify"]]
    steps.append([f"save {tmp_path}/saved.pt", f"load {tmp_path}/saved.pt"])
    for i, step in enumerate(steps):
        commands += [*step, f"run {model.with_suffix('.inputs.npz')}", "info"]
        commands.append(f"dump is:output -o {tmp_path}/{i}.npz")
    infos = [answer for answer in answers(model, *commands) if "ops" in answer and "outputs" in answer]
    real = list(arrays(model.with_suffix(".outputs.npz")).values())
    for i, info in enumerate(infos[: len(steps) - 1] + infos[-1:]):
        dumped, names = arrays(tmp_path / f"{i}.npz"), [value["name"] for value in info["outputs"]]
        found = list(dumped.values()) if len(names) == 1 else [dumped[name] for name in names]
        for one, wanted in zip(found, real, strict=True):
            np.testing.assert_allclose(one, wanted, rtol=1e-6, strict=True)


@pytest.mark.parametrize("name", ["sizes", "traps"])
def test_sizes_are_those_of_real_runs(name):
    folder = case("flows")
    model, questions = folder / f"{name}.pt", ["check", "values"]
    edits = ["pass prepare simplify", "values", "undo"]
    found = answers(model, "input x [n,h,w]f32", *questions, *edits, *questions)
    assert found[1:3] == found[-2:]
    assert [problem for problem in found[1]["problems"] if problem["severity"] == "error"] == []
    shapes = {value["name"]: value["shape"] for value in found[2]["values"]}
    for run in (name, f"{name}2"):
        n, h, w = arrays(folder / f"{run}.inputs.npz")["x"].shape
        reals = arrays(folder / f"{run}.outputs.npz").values()
        for value, real in zip(results(model), reals, strict=True):
            shape = sizes_at(shapes[value], n=n, h=h, w=w)
            if name == "sizes":
                assert shape == list(real.shape), value
            elif shape is not None:
                assert all(s in (None, r) for s, r in zip(shape, real.shape, strict=True)), value


def test_a_size_is_stated_only_if_it_holds_in_every_call():
    folder = case("states")
    model, calls = folder / "scripted.pt", json.loads((folder / "shapes.json").read_text())
    _, values, check = answers(model, "input x 3x7", "values", "check")
    shapes = {value["name"]: value["shape"] for value in values["values"]}
    stated = [shapes[name] for name in results(model)]
    assert stated[:3] == calls[0][:3] and check["problems"] == []
    for call in calls:
        for shape, real in zip(stated, call, strict=True):
            assert shape is None or all(s in (None, r) for s, r in zip(shape, real, strict=True))


@pytest.mark.parametrize(("file", "share"), [("scripted.pt", 0.93), ("frozen.pt", 0.88)])
def test_a_scripted_detector_has_most_shapes_without_a_run(file, share):
    folder, commands = case("detector"), []
    for size, inputs in ("3x128x160", "inputs"), ("3x150x110", "inputs2"):
        commands += [f"input image {size}", "values is:unknown", f"run {folder}/{inputs}.npz", "measure"]
        commands += ["values", "check"]
    got = answers(folder / file, *commands)
    for _, unknown, _, measured, values, check in got[:6], got[6:]:
        reached = {v["name"] for v in values["values"] if "measured" in v and "annotation" not in v}
        assert len(reached - {v["name"] for v in unknown["values"]}) > share * len(reached)
        assert measured["contradicted"] == 0 and check["problems"] == []


def test_a_check_in_the_model_is_a_condition_on_its_sizes():
    model = case("flows") / "sizes.pt"
    run = nndb("-k", model, *flags(["input x [n,h,w]f32", "constraints", "bind h=1", "check"]))
    assert "h >= 2" in run.stdout
    assert "too few rows" in run.stdout and run.returncode == 1


def test_why_follows_a_size_through_changes_in_place():
    model = case("flows") / "sizes.pt"
    text = say(model, "input x [n,h,w]f32", f"why {results(model)[6]}")
    assert re.findall(r"from input x, axis (\d)", text) == ["2", "1", "0"]


def test_only_a_write_that_nothing_can_see_is_dead():
    def ops(answer):
        return [node["op"] for node in answer["nodes"] if node["op"] == "aten::add_"]

    model = case("flows") / "traps.pt"
    before, dead, _, after = answers(model, "nodes", "nodes is:dead", "pass eliminate-dead-code", "nodes")
    assert ops(dead) == ["aten::add_"]
    assert ops(after) == ops(before)[:-1]


def test_scripted_resnet_has_every_shape_as_it_is_stored():
    commands = ["input x [b,3,h,w]f32", "values is:unknown", "check", "pass prepare simplify"]
    _, unknown, check, _, info = answers(case("resnet") / "scripted.pt", *commands, "info")
    assert unknown["values"] == check["problems"] == []
    assert info["outputs"][0]["shape"] == ["b", 1000]
    assert not {"prim::If", "prim::CallMethod", "prim::GetAttr"} & set(info["ops"])


@pytest.mark.parametrize("name", ["to-half", "to-float", "raise-opset"])
def test_a_pass_for_onnx_refuses(name):
    assert "ONNX model" in refusal(case("flows") / "exported.pt2", f"pass {name}")
