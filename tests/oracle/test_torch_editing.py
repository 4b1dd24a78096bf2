"""Listing, drawing and editing PyTorch graphs. An edit is judged by PyTorch on the changed source."""

import html

import numpy as np
import onnx
import pytest

from driver import MODELS, ask, nndb, refusal, say
from torch_models import arrays, case

FORMATS = ["exported.pt2", "scripted.pt"]
EDITS = {
    "padding": "edit op:conv2d padding=0,2",
    "bias": "edit op:conv2d bias=None",
    "slope": "edit op:leaky_relu negative_slope=2",
    "removed": "remove op:leaky_relu",
    "dim": "edit op:softmax dim=0",
    "op": "edit op:softmax op=log_softmax",
    "dtype": "edit op:to dtype=float16",
}


def model(name):
    return case("editing") / name


def run(inputs, outputs):
    return [f"run {inputs}", f"dump is:output -o {outputs}"]


def only_array(path):
    (data,) = arrays(path).values()
    return data


@pytest.mark.parametrize("name", FORMATS)
def test_an_edit_computes_what_the_changed_source_does(tmp_path, name):
    steps = ["pass inline-calls"] if name == "scripted.pt" else []
    for key, edit in EDITS.items():
        steps += [edit, *run(model("inputs.npz"), tmp_path / f"{key}.npz"), "undo"]
    say(model(name), *steps, *run(model("inputs.npz"), tmp_path / "undone.npz"))
    expected = {**arrays(model("variants.npz")), "undone": only_array(model("outputs.npz"))}
    for key in [*EDITS, "undone"]:
        np.testing.assert_allclose(only_array(tmp_path / f"{key}.npz"), expected[key], 1e-3, strict=True)


@pytest.mark.parametrize("name", FORMATS)
def test_an_extract_keeps_the_write_between_its_nodes(tmp_path, name):
    selection = "scope:conv op:leaky_relu"
    answer = ask(model(name), f"extract {selection}", *run(model("inputs.npz"), tmp_path / "y.npz"), "info")
    assert [value["name"] for value in answer["inputs"]] == ["x", "z"]
    activated = arrays(tmp_path / "y.npz")[answer["outputs"][-1]["name"]]
    np.testing.assert_allclose(activated, arrays(model("variants.npz"))["activated"], 1e-5, 1e-6)


def test_an_extract_reads_a_size_from_its_tensor(tmp_path):
    variants = arrays(model("variants.npz"))
    np.savez(tmp_path / "in.npz", leaky_relu=variants["activated"])
    say(model("exported.pt2"), "extract scope:head", *run(tmp_path / "in.npz", tmp_path / "y.npz"))
    np.testing.assert_allclose(only_array(tmp_path / "y.npz"), variants["head"], 1e-5)


def test_an_extract_from_a_call_has_the_python_types_and_the_weights():
    inputs = ask(model("scripted.pt"), "extract op:reshape op:ListConstruct&scope:head")["inputs"]
    assert [value.get("annotation") for value in inputs] in (["int", None], [None, "int"])
    assert ask(model("scripted.pt"), "extract op:conv2d", "info")["parameters"] == 4 * 3 * 3 * 3 + 4


@pytest.mark.parametrize("name", FORMATS)
def test_a_node_shows_its_arguments_and_its_line(name):
    source = (MODELS.parent / "torch_cases" / "editing.py").read_text().splitlines()
    counts = [f"assert count op:{op} is 1" for op in ("conv2d", "aten::conv2d", "add_.Tensor")]
    nodes = ask(model(name), *counts, "show op:conv2d op:to")["nodes"]
    assert "padding=[1, 1]" in nodes[0]["call"] and "dtype=float64" in nodes[1]["call"]
    assert "self.conv(x)" in source[int(nodes[0]["source"].rsplit(":", 1)[1]) - 1]


def test_a_node_of_the_dynamo_exporter_shows_its_line(tmp_path):
    exported = onnx.load(MODELS / "cases" / "cast-twice.onnx")
    trace = 'File "/src/net.py", line 12, in forward\n  x = self.act(x)\n'
    trace += '  File "/lib/site-packages/torch/nn/modules/activation.py", line 143, in forward\n  relu(x)'
    exported.graph.node[0].metadata_props.add(key="pkg.torch.onnx.stack_trace", value=trace)
    onnx.save(exported, tmp_path / "model.onnx")
    assert ask(tmp_path / "model.onnx", "show @0")["nodes"][0]["source"] == "/src/net.py:12"


def test_a_drawing_tucks_constants_into_their_users(tmp_path):
    say(model("scripted.pt"), f"render -o {tmp_path}/graph.dot")
    text = html.unescape((tmp_path / "graph.dot").read_text())
    assert "prim::Constant" not in text and "padding: [1, 1]" in text


def test_diff_tells_literals_apart():
    path = model("exported.pt2")
    assert "no differences" in say(path, f"diff {path}")
    (change,) = ask(path, EDITS["slope"], f"diff {path}")["changed"]
    assert "negative_slope=0.25" in change["before"] and "negative_slope=2.0" in change["after"]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ("op:to dtype=float17", "no dtype"),
        ("op:softmax dim=one", "not a number"),
        ("op:conv2d bias=softmax", "not computed before"),
        ("op:conv2d padding=[1,,2]", "expected a constant"),
        ("op:conv2d groups=", "no argument groups"),
    ],
)
def test_a_bad_edit_is_refused(edit, words):
    assert words in refusal(model("exported.pt2"), f"edit {edit}")


def test_a_value_can_be_an_argument():
    (node,) = ask(model("exported.pt2"), "edit op:reshape shape=[-1,sym_size_int_1]", "show op:reshape")[
        "nodes"
    ]
    assert node["attributes"]["shape"] == [-1, {"value": "sym_size_int_1"}]
    assert nndb(model("exported.pt2"), "-c", "rename softmax odds; assert count odds is 1").returncode == 0
