"""The passes of `prepare`. PyTorch's own outputs are the judge of each."""

import pytest

from driver import ROOT
from scripted import answers, assert_outputs, load, run_into, session

PASSES = [
    "inline-calls",
    "unpool-constants",
    "reset-devices",
    "flatten-inputs",
    "half-to-float",
    "set-eval-mode",
]
TENSOR_OPS = {f"aten::{op}" for op in ("linear", "batch_norm", "dropout", "sigmoid", "matmul")}
CALLS = {"prim::CallMethod", "prim::CallFunction"}


def check_outputs(tmp_path, trials):
    """Each trial is a file, the commands that change it, and the name of its data."""
    commands = []
    for i, (name, changes, data) in enumerate(trials):
        commands += [load(name), *changes, *run_into(data, tmp_path / f"{i}-{name}.npz")]
    session(*commands)
    for i, (name, _, data) in enumerate(trials):
        assert_outputs(tmp_path / f"{i}-{name}.npz", data)


def kinds(check):
    return {problem["kind"] for problem in check["problems"]}


def names(values):
    return [value["name"] for value in values]


@pytest.mark.parametrize("name", ["plain-scripted.pt", "plain-traced.pt"])
def test_prepare_flattens_the_graph_keeps_its_nodes_and_can_be_undone(name, tmp_path):
    runs = [c for p in PASSES[:2] for c in (f"pass {p}", *run_into("plain", tmp_path / f"{p}.npz"))]
    given, _ = answers(load(name), "nodes", *runs, "undo 2", "nodes", "pass prepare", "nodes", "pass prepare")
    stored, undone, prepared = given[1]["nodes"], given[-4]["nodes"], given[-2]["nodes"]
    for each in PASSES[:2]:
        assert_outputs(tmp_path / f"{each}.npz", "plain")
    assert undone == stored
    assert [entry["name"] for entry in given[-3]["passes"]][:2] == PASSES[:2]
    assert given[-1]["rewrites"] == 0

    def computing(nodes):
        return [(n["id"], n["op"], n["scope"]) for n in nodes if n["op"] in TENSOR_OPS]

    assert computing(prepared) == computing(stored)
    assert not CALLS & {node["op"] for node in prepared}
    reads = [name for node in prepared for name in node["inputs"]]
    counts = [reads.count(node["outputs"][0]) for node in prepared if node["op"] == "prim::Constant"]
    # The results of blocks are not among the reads, and a trace has no blocks.
    assert set(counts) <= ({1} if "traced" in name else {0, 1})


def test_the_model_computes_the_same_after_every_rewrite(tmp_path):
    steps = range(1, 11)
    runs = [
        c for n in steps for c in (f"undo -r {n}", *run_into("plain", tmp_path / f"{n}.npz"), f"redo -r {n}")
    ]
    session(load("plain-traced.pt"), "pass prepare", *runs)
    for n in steps:
        assert_outputs(tmp_path / f"{n}.npz", "plain")


def test_an_output_that_is_an_input_keeps_its_name():
    said = session(load("identity.pt"), "pass prepare", "info")
    assert names(said["info"]["inputs"]) == ["input"]


def test_kept_modules_are_single_nodes_with_their_weights(tmp_path):
    said = session(
        load("plain-scripted.pt"),
        "pass prepare keep=Block,torch.nn.modules.linear.Linear",
        *["nodes", "check", *run_into("plain", tmp_path / "outputs.npz")],
    )
    kept = {node["scope"]: node for node in said["nodes"]["nodes"] if "::" not in node["op"]}
    assert {scope: node["op"] for scope, node in kept.items()} == {
        **{"blocks.0": "Block", "blocks.1": "Block"},
        **{"heads.first": "Linear", "heads.tied": "Linear"},
    }
    assert set(kept["heads.tied"]["inputs"][1:]) == {"heads.first.weight", "heads.tied.bias"}
    assert "blocks.1.norm.running_var" in kept["blocks.1"]["inputs"]
    assert_outputs(tmp_path / "outputs.npz", "plain")


def test_a_wrong_class_or_device_is_refused():
    commands = [
        "pass prepare keep=Block,Linaer",
        "pass reset-devices device=tpu",
        "pass prepare to-half keep=Block",
    ]
    given, _ = answers(load("plain-traced.pt"), *commands)
    causes = [
        "class `Linaer`; did you mean `Linear`?",
        "must be cpu, cuda or cuda:N",
        "means different things",
    ]
    for cause, answer in zip(causes, given[1:], strict=True):
        assert cause in answer["error"]["message"]


def test_devices_are_reset_but_not_those_that_are_compared(tmp_path):
    check_outputs(
        tmp_path, [("moving.pt", [f"pass {name}"], "moving") for name in ("reset-devices", "prepare")]
    )


def test_containers_become_plain_inputs(tmp_path):
    common = ["x", "nested.0", "nested.1.0", "nested.1.1"]
    rest = ["two.0", "two.1", "table.a", "table.b"]
    many = ["many.0", "many.1", "many.2"]
    given, notes = answers(
        *[load("containers-scripted.pt"), "pass prepare", "info"],
        *[f"input {name} 4" for name in many],
        *["pass flatten-inputs", "info"],
        *[load("containers-traced.pt"), "input table.b 2x4", "pass prepare", "info"],
    )
    assert names(given[2]["inputs"]) == [*common, "pair.left", "pair.right", *rest, "many"]
    assert notes.count("note:") == 1 and "input many stays a list" in notes
    assert names(given[7]["inputs"]) == [*common, "pair.left", "pair.right", *rest, *many]
    assert [each["shape"] for each in given[7]["inputs"][-3:]] == [[4]] * 3
    assert names(given[-1]["inputs"]) == [*common, "pair.0", "pair.1", *rest, *many]
    assert not {"prim::TupleUnpack", "prim::ListUnpack", "aten::__getitem__"} & set(given[-1]["ops"])
    files = ["containers-scripted", "containers-traced"]
    check_outputs(
        tmp_path, [(f"{name}.pt", c, name) for name in files for c in ([], ["pass flatten-inputs"])]
    )


def test_half_models_compute_as_their_float_twins(tmp_path):
    files = ["-traced.pt", "-scripted.pt", ".pt2"]
    trials = [(kind + file, ["pass half-to-float"], kind) for kind in ("half", "bfloat") for file in files]
    check_outputs(tmp_path, [*trials, ("half-traced.pt", ["pass prepare keep=Linear"], "half")])


def test_a_module_saved_while_training_computes_as_after_eval(tmp_path):
    files = {"training-traced.pt": "training", "training-scripted.pt": "training", "training.pt2": "training"}
    files["decomposed.pt2"] = "decomposed"
    trials = [(file, ["pass set-eval-mode"], data) for file, data in files.items()]
    trials += [(file, ["pass prepare keep=BatchNorm2d,Sequential"], "training") for file in list(files)[:2]]
    check_outputs(tmp_path, trials)
    given, _ = answers(*[c for file in files for c in (load(file), "check", "pass prepare", "check", "info")])
    for file, before, after, info in zip(files, given[1::5], given[3::5], given[4::5], strict=True):
        assert "training" in kinds(before) and "training" not in kinds(after)
        assert "scripted" in file or not {"aten::add_", "aten::copy_"} & set(info["ops"])


def test_dropout_that_a_script_asks_for_in_either_mode_stays():
    said = session(load("always-dropping.pt"), "pass inline-calls", "pass set-eval-mode", "check")
    assert said["pass set-eval-mode"]["rewrites"] == 0 and "training" not in kinds(said["check"])


def test_prepare_leaves_onnx_alone():
    said = session(f"load {ROOT / 'examples' / 'resnet18.onnx'}", "pass prepare")
    assert said["pass prepare"]["rewrites"] == 0
