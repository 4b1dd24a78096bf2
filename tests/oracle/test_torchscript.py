"""Opening TorchScript, held against what PyTorch says of the same files."""

import json
import re
import zipfile

import numpy as np
import pytest

from driver import nndb, say
from scripted import SCRIPTS, answers, assert_outputs, load, run_into, session
from torch_models import arrays, case


def rezip(source, target, change=lambda name, data: data, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", compression) as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return target


@pytest.fixture(scope="module", params=["plain-scripted", "plain-traced"])
def plain(request, tmp_path_factory):
    name, folder = request.param, tmp_path_factory.mktemp("plain")
    said = session(
        load(f"{name}.pt"),
        *["info", "nodes", "values"],
        f"dump is:param -o {folder}/weights.npz",
        *run_into("plain", folder / "outputs.npz"),
        *["pass inline-calls", "info # inlined"],
    )
    return said, json.loads((SCRIPTS / f"{name}.json").read_text()), folder


def test_the_ops_are_those_of_the_inlined_graph(plain):
    said, facts, _ = plain
    # PyTorch keeps `self`, and works out the checks of constant arguments such as dropout's rate.
    left_out = {"prim::GetAttr", "prim::Constant", "prim::If", "prim::RaiseException"}
    left_out |= {"aten::format", "aten::lt", "aten::le", "aten::gt"}
    ours, theirs = (
        {op: n for op, n in ops.items() if op not in left_out}
        for ops in (said["info # inlined"]["ops"], facts["ops"])
    )
    assert ours == theirs
    assert said["info"]["ops"]["prim::CallMethod"] >= 10


def test_the_weights_have_their_python_names_and_elements(plain):
    _, _, folder = plain
    ours, theirs = arrays(folder / "weights.npz"), arrays(SCRIPTS / "plain-scripted.weights.npz")
    assert {name for name in ours if not name.startswith("constant")} == set(theirs)
    assert "heads.first.weight" in ours and "heads.tied.weight" not in ours
    for name, weight in theirs.items():
        np.testing.assert_array_equal(ours[name], weight)


def test_the_scopes_are_the_modules_that_run(plain):
    said, facts, _ = plain
    nodes = said["nodes"]["nodes"]
    assert {node["scope"] for node in nodes if node["scope"]} == set(facts["modules"]) - {
        "blocks",
        "heads",
        "unused",
    }
    for node in nodes:
        if node["op"] == "aten::linear":
            assert node["inputs"][2] == f"{node['scope']}.bias"


def test_names_are_unique_and_inputs_are_named_as_in_python(plain):
    said, _, _ = plain
    for listed in said["nodes"]["nodes"], said["values"]["values"]:
        assert len({each["name"] for each in listed}) == len(listed)
    assert [each["name"] for each in said["info"]["inputs"]] in (["x"], ["x", "scale"])


@pytest.mark.parametrize("name", ["plain-scripted", "plain-traced"])
def test_nodes_know_their_line_and_the_line_of_the_user_that_led_there(name):
    lines = json.loads((SCRIPTS / f"{name}.json").read_text())["lines"]
    shown = say(SCRIPTS / f"{name}.pt", "show blocks.0/sigmoid blocks.1.linear/linear")
    places = re.findall(r"(?:source|through) +(\S+:\d+)", shown)
    assert places == [lines["sigmoid"], lines["linear_caller"], lines["linear"]]


def test_the_stored_graph_computes_what_the_module_does(plain):
    assert_outputs(plain[2] / "outputs.npz", "plain")


def test_state_objects_forks_and_picked_modules_run_as_in_pytorch(tmp_path):
    """Each run starts from the stored state again."""
    runs = [(f"features{number}", tmp_path / f"{i}.npz") for i, number in enumerate([0, 1, 1, 0])]
    commands = [run_into(*run) for run in runs]
    session(load("features.pt"), *commands[0], *commands[1], "pass prepare", *commands[2], *commands[3])
    for data, path in runs:
        assert_outputs(path, data)


def test_packed_weights_stay_in_the_engine(tmp_path):
    kinds = ["scripted", "frozen"]
    session(
        *[
            c
            for k in kinds
            for c in (load(f"quantized-{k}.pt"), *run_into("quantized", tmp_path / f"{k}.npz"))
        ]
    )
    for kind in kinds:
        assert_outputs(tmp_path / f"{kind}.npz", "quantized")


def test_an_archive_that_was_zipped_anew_has_the_same_weights(tmp_path):
    path = rezip(SCRIPTS / "plain-traced.pt", tmp_path / "deflated.pt", compression=zipfile.ZIP_DEFLATED)
    session(f"load {path}", *run_into("plain", tmp_path / "outputs.npz"))
    assert_outputs(tmp_path / "outputs.npz", "plain")


def test_a_file_from_a_gpu_opens_and_runs_once_its_devices_are_reset(tmp_path):
    def to_gpu(name, data):
        if name.endswith(".pkl"):
            return data.replace(b"X\3\0\0\0cpu", b"X\6\0\0\0cuda:0")
        return data.replace(b'"cpu"', b'"cuda:0"') if name.endswith(".py") else data

    path = rezip(SCRIPTS / "placed.pt", tmp_path / "gpu.pt", to_gpu)
    assert b"cuda:0" in zipfile.ZipFile(path).read("placed/data.pkl")
    run, dump = run_into("placed", tmp_path / "outputs.npz")
    given, _ = answers(f"load {path}", run, "pass reset-devices", run, dump)
    assert ["error" in answer for answer in given] == [False, True, False, False, False]
    assert_outputs(tmp_path / "outputs.npz", "placed")


def test_a_trace_runs_on_the_shapes_it_was_made_with_and_info_lists_them(tmp_path):
    text = say(SCRIPTS / "containers-traced.pt", "info", "run", f"dump is:input -o {tmp_path}/fed.npz")
    fed, traced = arrays(tmp_path / "fed.npz"), arrays(SCRIPTS / "containers-traced.inputs.npz")
    assert {name: data.shape for name, data in fed.items()} == {
        name: data.shape for name, data in traced.items()
    }
    assert re.search(r"table\.b +float32\[2, 4\]", text) and re.search(r"output\.1 .* first", text)


def test_a_module_opens_at_its_first_method_or_the_one_that_is_named():
    given, notes = answers(
        *[load("methods.pt"), "info"],
        *[load("methods.pt") + " --method encode", "reload", "info"],
        load("methods.pt") + " --method encoed",
    )
    assert (given[1]["ops"], given[4]["ops"]) == ({"aten::exp": 1}, {"aten::log": 1})
    assert notes.count("first method, `decode`") == 1
    assert "no method `encoed`; it has `decode`, `encode`" in given[5]["error"]["message"]
    assert "aten::log" in nndb("--method", "encode", SCRIPTS / "methods.pt", "-c", "nodes").stdout


def test_torchvision_is_loaded_for_a_model_that_needs_it():
    given, notes = answers(f"load {case('detector') / 'frozen.pt'}", "info")
    assert given[1]["ops"]["torchvision::nms"] > 0
    assert notes.count("torchvision/_C") == 1


def test_what_cannot_be_opened_is_refused_with_its_cause(tmp_path):
    def changed(label, suffix, change):
        return rezip(
            SCRIPTS / "placed.pt",
            tmp_path / label,
            lambda name, data: change(data) if name.endswith(suffix) else data,
        )

    whole = (SCRIPTS / "placed.pt").read_bytes()
    (tmp_path / "cut.pt").write_bytes(whole[: len(whole) // 2])
    causes = {
        changed(
            "op.pt", ".py", lambda code: code.replace(b"torch.mul", b"ops.mine.mul")
        ): "needs mine::mul from an operator library; name that with `engines load",
        changed(
            "new.pt", ".py", lambda code: code.replace(b"torch.mul", b"torch.novel")
        ): "does not know aten::novel",
        changed("code.pt", ".py", lambda code: code[:-30] + b"(("): "libtorch cannot load it",
        changed("pickle.pt", "data.pkl", lambda data: data[:40]): "libtorch cannot load it",
        changed("short.pt", "data/0", lambda data: data[:8]): "larger than the data stored for it",
        tmp_path / "cut.pt": "cut.pt: ",
        SCRIPTS / "checkpoint.pt": "checkpoint, which holds weights but no graph",
        SCRIPTS / "no-method.pt": "has no method",
    }
    given, _ = answers(load("identity.pt"), *[f"load {path}" for path in causes], "info")
    for cause, answer in zip(causes.values(), given[1:], strict=False):
        assert cause in answer["error"]["message"] and "\n" not in answer["error"]["message"]
    assert given[-1]["file"].endswith("identity.pt")


@pytest.mark.parametrize(
    ("levels", "calls", "cause"),
    [(70, 1, "nest deeper than the limit of 64"), (40, 2, "the limit of 512 MB")],
)
def test_the_expansion_of_calls_is_bounded(levels, calls, cause, tmp_path):
    name = "f" * 30_000  # long names reach the limit with few nodes

    def add_functions(member, data):
        if not member.endswith("__torch__.py"):
            return data
        code = data.decode().replace("torch.exp(", f"__torch__.{name}0(")
        for i in range(levels + 1):
            inner = f"__torch__.{name}{i + 1}(" * calls + "x" + ")" * calls if i < levels else "x"
            code += f"def {name}{i}(x: Tensor) -> Tensor:\n  return {inner}\n"
        return code.encode()

    (refused,), _ = answers(f"load {rezip(SCRIPTS / 'methods.pt', tmp_path / 'calls.pt', add_functions)}")
    assert cause in refused["error"]["message"]
