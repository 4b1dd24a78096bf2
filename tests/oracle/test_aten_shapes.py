"""The shapes and costs of ATen's ops, against what PyTorch computed for the same programs."""

import json
import math
import random
import re
import zipfile

import pytest

from driver import ROOT, ask, flags, nndb
from judge import evaluate
from torch_models import case

FAMILIES = "bert gpt2 llama t5 vit swin convnext mobilenet unet wav2vec2 recurrent encoder".split()
EXPORTS = FAMILIES + [f"{name}.core" for name in FAMILIES if name != "recurrent"]


def load(folder, name):
    return json.loads((folder / f"{name}.json").read_text())


def declare(record):
    return [
        f"input {name} {dtype}[{','.join(map(str, shape))}]"
        for name, (dtype, shape) in record["inputs"].items()
    ]


def answers(model, record, *commands):
    """One for each command, once the inputs are declared."""
    run = nndb("--json", model, *flags([*declare(record), *commands]))
    assert run.returncode == 0, run.stderr + run.stdout.splitlines()[-1][:3000]
    return [json.loads(line) for line in run.stdout.splitlines()[-len(commands) :]]


def is_wrong(stated, seen, sizes):
    if stated["dtype"] not in (None, seen["dtype"]):
        return True
    if stated["shape"] is None:
        return False
    dims = [evaluate(dim, sizes) for dim in stated["shape"]]
    elements = [evaluate(element, sizes) for element in stated.get("contents", [])]
    return (
        len(dims) != len(seen["shape"])
        or any(dim not in (None, real) for dim, real in zip(dims, seen["shape"], strict=True))
        or any(
            not math.isclose(element, real, rel_tol=1e-6)
            for element, real in zip(elements, seen.get("contents", []), strict=False)
            if element is not None
        )
    )


def is_known(stated):
    return stated["dtype"] is not None and stated["shape"] is not None and None not in stated["shape"]


def judge_values(model, record):
    """Asserts that no value is stated wrongly, and lists those that are not stated in full."""
    values, check = answers(model, record, "values", "check")
    stated = {value["name"]: value for value in values["values"]}
    wrong = [
        (stated[name], seen["dtype"], seen["shape"], run["sizes"])
        for run in record["runs"]
        for name, seen in run["values"].items()
        if name in stated and is_wrong(stated[name], seen, run["sizes"])
    ]
    assert wrong == []
    assert [problem["message"] for problem in check["problems"] if problem["kind"] == "unknown-op"] == []
    names = [name for name in record["runs"][0]["values"] if name in stated]
    assert len(names) > 0.9 * len(record["runs"][0]["values"])
    return [name for name in names if not is_known(stated[name])], len(names)


def judge_macs(model, record):
    """PyTorch's counter gives 0 for the ops that it does not know."""
    runs = record["runs"]
    values = {value["name"] for value in ask(model, "values")["values"]}
    names = [name for name, macs in runs[0]["macs"].items() if macs and name in values]
    assert len(names) > 20
    costs = answers(model, record, *(f"cost {name}" for name in names))
    assert [
        (name, cost["macs"], run["macs"][name], run["sizes"])
        for name, cost in zip(names, costs, strict=True)
        for run in runs
        if run["macs"].get(name) and evaluate(cost["macs"], run["sizes"]) != run["macs"][name]
    ] == []


@pytest.mark.parametrize("name", ["scripted", "traced"])
def test_each_expression_in_torchscript(name):
    folder = case("operators")
    record = load(folder, name)
    values, shown = answers(folder / f"{name}.pt", record, "values", "show is:output")
    values = {value["name"]: value for value in values["values"]}
    names = [f"output{index}" for index in range(len(record["lines"]))]
    outputs = [values[name] for name in (shown["nodes"][0]["inputs"] if "output" in values else names)]
    assert len(record["lines"]) > 350
    faults = []
    for index, (line, stated) in enumerate(zip(record["lines"], outputs, strict=True)):
        seen = [(run["outputs"][index], run["sizes"]) for run in record["runs"] if run["outputs"][index]]
        if any(is_wrong(stated, *each) for each in seen):
            faults.append(f"{line} is stated wrongly: {stated}")
        elif (
            line[0] != "?"
            and not is_known(stated)
            or line[0] == "="
            and None in stated.get("contents", [None])
        ):
            faults.append(f"{line} is not stated in full: {stated}")
    assert not faults, "\n".join(faults)


def test_each_value_of_the_exported_expressions():
    folder = case("operators")
    record = load(folder, "exported")
    unknown, count = judge_values(folder / "exported.bare.pt2", record)
    assert len(unknown) < 0.02 * count, unknown
    judge_macs(folder / "exported.bare.pt2", record)


@pytest.mark.parametrize("name", EXPORTS)
def test_each_value_of_an_exported_model(name):
    folder = case("families")
    record = load(folder, name)
    unknown, _ = judge_values(folder / f"{name}.bare.pt2", record)
    assert unknown == []
    (cost,) = answers(folder / f"{name}.bare.pt2", record, "cost")
    for run in record["runs"]:
        assert evaluate(cost["macs"], run["sizes"]) == sum(run["macs"].values()) > 0
    ask(folder / f"{name}.pt2", "check")  # which fails if inference contradicts the file


@pytest.mark.parametrize("name", FAMILIES)
def test_a_traced_model(name):
    folder = case("families")
    record = load(folder, f"{name}.traced")
    output, cost, _ = answers(folder / f"{name}.pt", record, "shape output", "cost", "check")
    (run,), (stated,) = record["runs"], output["values"]
    assert is_known(stated) and not is_wrong(stated, run["output"], run["sizes"])
    assert evaluate(cost["macs"], run["sizes"]) == run["macs"]
    assert not cost["uncounted"] and not cost["unsized"]


def test_rows_agree_with_the_schemas():
    overloads = {}
    for schema in load(case("operators"), "schemas"):
        overloads.setdefault(re.match(r"[\w:]+", schema)[0], []).append(schema)
    rows = re.findall(r'^ATEN\(\w+, "(\w+)", (.*)', (ROOT / "ir/graph/ops/aten.def").read_text(), re.M)
    assert len(rows) > 300
    for name, traits in rows:
        schemas = overloads.get(f"aten::{name}") or overloads[f"aten::{name}_"]
        if any(re.search(r"\(Tensor\(a( -> \*)?\) .*-> Tensor\((b\|)?a\)", schema) for schema in schemas):
            assert ".view = true" in traits, name
        if any("Generator" in schema for schema in schemas):
            assert ".random = true" in traits, name
        if listed := re.search(r'"([\w ]+)"', traits):
            starts = [re.findall(r" (\w+)(?=[=,)])", schema)[: len(listed[1].split())] for schema in schemas]
            assert listed[1].split() in starts, name


@pytest.mark.parametrize("file", ["traced.pt", "scripted.pt", "exported.pt2"])
def test_resnet_in_each_format(file):
    record = {"inputs": {"x": ("float32", [1, 3, "h", "w"])}}
    why, _, cost = answers(
        case("resnet") / file, record, "why op:aten::max_pool2d", "bind h=224 w=224", "cost"
    )
    story = json.dumps(why["values"][0]["shape_from"][2])
    assert (
        '"kernel_size": [3]' in story and '"stride": [2], "padding": [3]' in story and "conv1.weight" in story
    )
    assert cost["macs"] == 1_814_073_344  # torchvision lists 1.81 G
    assert cost["parameters"] == 11_689_512 + 9_600 + 20  # with the norms' statistics and counters
    # The first norm holds its input and output; the ReLU after it works in place.
    stem, image = 64 * 112 * 112 * 4, 3 * 224 * 224 * 4
    assert cost["peak_bytes"] - 2 * stem in (0, image)
    assert [row["parameters"] for row in cost["rows"] if row["name"] == "aten::linear"] == [513_000]


@pytest.mark.parametrize("file", ["bert.pt", "bert.pt2", "gpt2.pt", "gpt2.core.pt2"])
def test_the_positions_limit_the_sequence(file):
    folder = case("families")
    (found,) = answers(folder / file, load(folder, "bert"), "constraints")
    assert [constraint["text"] for constraint in found["constraints"]] == ["n <= 64"]


@pytest.mark.parametrize(
    ("model", "spec", "cause"),
    [
        ("unet", "float32[1,4,8,8]", "the channels of the data and of the weights differ: 4 and 3"),
        ("unet", "float64[1,3,8,8]", "the types differ: float64 and float32"),
        ("unet", "float32[1,3,1,8]", "the reach of the reflection"),
        ("wav2vec2", "float32[1,9]", "the window does not fit"),
        ("recurrent", "float32[2,5,7]", "the features of the data and of the weights differ: 7 and 8"),
    ],
)
def test_an_input_that_pytorch_refuses(model, spec, cause):
    run = nndb(case("families") / f"{model}.pt2", *flags([f"input x {spec}", "check"]))
    assert run.returncode == 1 and cause in " ".join(run.stdout.split())


ODD = [-(2**63), 2**63 - 1, -(2**31), -70, -3, -1, 0, 1, 2, 5, 64, 65, 2**40]


@pytest.mark.parametrize("seed", range(12))
def test_absurd_arguments_crash_nothing(seed, tmp_path):
    rng = random.Random(seed)
    with zipfile.ZipFile(case("operators") / "exported.bare.pt2") as source:
        members = {name: source.read(name) for name in source.namelist()}
    (name,) = [name for name in members if name.endswith("models/model.json")]
    model = json.loads(members[name])
    graph = model["graph_module"]["graph"]
    for argument in (argument for node in graph["nodes"] for argument in node["inputs"]):
        numbers = {"as_ints": rng.choices(ODD, k=rng.choice([0, 1, 2, 3, 4, 70]))}
        if "as_tensor" in argument["arg"]:
            argument["arg"] = rng.choice(graph["inputs"] + [argument["arg"]] * 6)
        elif rng.random() < 0.5:
            argument["arg"] = rng.choice([numbers, {"as_int": rng.choice(ODD)}, {"as_none": True}])
    with zipfile.ZipFile(tmp_path / "odd.pt2", "w") as odd:
        for member, data in (members | {name: json.dumps(model)}).items():
            odd.writestr(member, data)
    run = nndb(tmp_path / "odd.pt2", *flags(["cost", "why is:output", "check"]))
    assert run.returncode == 1 and "errors" in run.stdout.splitlines()[-1], run.stderr


@pytest.mark.parametrize(("file", "share"), [("traced.pt", 1), ("frozen.pt", 0.8)])
def test_the_detector(file, share):
    """The scripted form also holds what only training runs, and loops over levels of different sizes."""
    record = {"inputs": {"image": ("float32", [3, 128, 160])}}
    values, _ = answers(case("detector") / file, record, "values", "check")
    tensors = [value for value in values["values"] if "type" not in value]
    assert sum(map(is_known, tensors)) >= share * len(tensors)
    assert [1, 256, 2, 3] in [value["shape"] for value in tensors]  # the coarsest level, at a stride of 64
