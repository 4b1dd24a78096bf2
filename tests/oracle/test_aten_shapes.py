"""The shapes and costs of ATen's ops, against what PyTorch computed for the same programs."""

import json
import math

import pytest

from driver import ask, flags, nndb
from judge import evaluate
from torch_models import case

FAMILIES = "bert gpt2 llama t5 vit swin convnext mobilenet unet wav2vec2 recurrent encoder".split()
EXPORTS = FAMILIES + [f"{name}.core" for name in FAMILIES if name != "recurrent"]


def load(folder, name):
    return json.loads((folder / f"{name}.json").read_text())


def declare(record):
    return [f"input {name} {dtype}[{','.join(map(str, shape))}]" for name, (dtype, shape) in record["inputs"].items()]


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
    names = [name for name, macs in runs[0]["macs"].items() if macs]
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
        elif line[0] != "?" and not is_known(stated) or line[0] == "=" and None in stated.get("contents", [None]):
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
    judge_macs(folder / f"{name}.bare.pt2", record)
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
