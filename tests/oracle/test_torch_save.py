"""`save FILE.pt` writes TorchScript that PyTorch runs with the same results."""

import shutil

import numpy as np
import pytest

from driver import MODELS, ask, flags, nndb, refusal
from torch_models import arrays, case
from torch_outputs import assert_same, run_in_nndb, run_in_torch

# A case, its file, and what is done to it before it is saved.
SAVES = [
    ("resnet", "traced.pt", ""),
    ("resnet", "scripted.pt", "pass prepare keep=BasicBlock"),
    ("resnet", "exported.pt2", ""),
    ("detector", "scripted.pt", ""),
    ("bert", "traced.pt", "pass prepare"),
    ("bert", "exported.pt2", ""),
    ("gpt2", "frozen.pt", ""),
    ("gpt2", "exported.pt2", ""),
    ("control", "scripted.pt", "pass prepare keep=Linear"),
    ("control", "exported.pt2", ""),
    ("language", "scripted.pt", ""),
    ("language", "scripted.pt", "pass prepare"),
    ("promotion", "exported.pt2", ""),
    ("quantized", "scripted.pt", ""),
    ("quantized", "frozen.pt", ""),
]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """What PyTorch makes of each saved file, and of the files of two cases as they were."""
    folder = tmp_path_factory.mktemp("saved")
    commands, jobs = [], {}
    for number, (name, file, change) in enumerate(SAVES):
        commands += [f"load {case(name) / file}", *filter(None, [change]), f"save {folder}/{number}.pt"]
        jobs[name, file, change] = (folder / f"{number}.pt", case(name) / "inputs.npz")
    for name in ("resnet", "bert"):
        jobs[name] = (case(name) / "traced.pt", case(name) / "inputs.npz")
    run = nndb(*flags(commands))
    assert run.returncode == 0, run.stderr
    facts = run_in_torch(folder, list(jobs.values()))
    return {key: fact | {"path": jobs[key][0]} for key, fact in zip(jobs, facts, strict=True)}


@pytest.mark.parametrize("save", SAVES, ids=" ".join)
def test_pytorch_gives_the_same_results(saved, save):
    assert_same(saved[save]["outputs"], arrays(case(save[0]) / "outputs.npz").values(), save)


def test_nndb_runs_what_it_has_saved(saved, tmp_path):
    saves = [save for save in SAVES if save[0] in ("control", "language", "promotion", "quantized")]
    jobs = [([f"load {saved[save]['path']}"], case(save[0]) / "inputs.npz") for save in saves]
    for save, outputs in zip(saves, run_in_nndb(tmp_path, jobs), strict=True):
        assert_same(outputs, arrays(case(save[0]) / "outputs.npz").values(), save)


def test_the_state_dict_keeps_its_keys(saved):
    for save in SAVES[:3] + SAVES[4:5]:
        assert saved[save]["keys"] == saved[save[0]]["keys"], save
        assert saved[save]["parameters"] == saved[save[0]]["parameters"], save
    assert saved["promotion", "exported.pt2", ""]["keys"] == ["kept"]
    assert "memory.steps" in saved["language", "scripted.pt", ""]["keys"]


def test_inputs_keep_their_names_and_defaults(saved):
    assert saved["language", "scripted.pt", ""]["defaults"] == {"x": None, "rounds": 3}
    assert list(saved["promotion", "exported.pt2", ""]["defaults"]) == ["x", "ids"]


def test_submodules_keep_their_calls_and_sources(saved):
    def convolutions(path):
        nodes = ask(path, "show op:aten::_convolution")["nodes"]
        return [(node["scope"], node["source"]) for node in nodes]

    before = convolutions(saved["resnet"]["path"])
    assert len(before) == 20
    assert convolutions(saved[SAVES[0]]["path"]) == before


def test_an_extracted_part_gives_what_it_gave_in_the_whole(tmp_path):
    folder = case("resnet")
    commands = [f"run {folder}/inputs.npz", "boundary scope:layer2"]
    border = ask(folder / "exported.pt2", commands[1])
    [first], [last] = border["inputs"], border["outputs"]
    commands += [f"dump {first} -o {tmp_path}/in.npz", f"dump {last} -o {tmp_path}/out.npz"]
    ask(folder / "exported.pt2", *commands, "extract scope:layer2", f"save {tmp_path}/part.pt")
    [part] = run_in_torch(tmp_path, [(tmp_path / "part.pt", tmp_path / "in.npz")])
    assert_same(part["outputs"], arrays(tmp_path / "out.npz").values(), "layer2")
    assert part["keys"] and all(key.startswith("layer2.") for key in part["keys"])


def test_a_save_over_the_open_file_leaves_its_weights_to_undo(tmp_path):
    folder = case("control")
    model = shutil.copy(folder / "scripted.pt", tmp_path)
    inputs = folder / "inputs.npz"
    jobs = [([f"load {model}", "remove mul_", f"save {model}", "undo"], inputs), (["reload"], inputs)]
    undone, reloaded = run_in_nndb(tmp_path, jobs)
    doubled, state = arrays(folder / "outputs.npz").values()
    assert_same(undone, [doubled, state], "after undo")
    assert_same(reloaded, [doubled / np.float32(2), state], "after reload")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("save x.onnx", "does not convert PyTorch to ONNX"),
        ("save x.pt2", "only torch.export writes .pt2"),
        ("save x.bin", "must end in .pt"),
        ("save x.pt --external", "--external is for ONNX"),
        ("save x.pt --shapes", "--shapes is for ONNX"),
    ],
)
def test_other_formats_are_refused(command, cause, tmp_path):
    run = nndb(case("control") / "exported.pt2", "-c", command, cwd=tmp_path)
    assert run.returncode == 1 and cause in run.stderr
    assert not list(tmp_path.iterdir())


def test_onnx_is_not_saved_as_torchscript(tmp_path):
    message = refusal(MODELS / "cases" / "cast-twice.onnx", f"save {tmp_path}/x.pt")
    assert "does not convert ONNX to PyTorch" in message


def test_a_failed_save_names_the_node_and_leaves_the_old_file(tmp_path):
    old = tmp_path / "old.pt"
    old.write_text("old")
    message = refusal(case("control") / "scripted.pt", "replace Constant_4 x", f"save {old}")
    assert "select: aten::select.int takes int for dim, not Tensor" in message
    assert old.read_text() == "old" and list(tmp_path.iterdir()) == [old]
