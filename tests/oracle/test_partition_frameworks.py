"""Partitions of PyTorch's and Paddle's programs, with those frameworks as the judges."""

import json
import os
import random

import numpy as np
import onnx
import pytest

import torch_outputs
from driver import ask
from judge import session
from paddle_models import FORMATS, SCRIPTS, corpus, paddle_case, paddle_python, paddle_runs
from partitions import assert_acyclic_and_maximal
from running import answers, assert_same, members
from torch_models import arrays, case


def test_writes_in_place_keep_their_order(tmp_path):
    flows, rng = case("flows"), random.Random(0)
    ops = ["add", "t", "slice", "select", "sum", "ones_like", "size", "append", "stack", "prim::If", "mul"]
    names, jobs = [], []
    for file in ["scripted.pt", "exported.pt2", "traps.pt", "sizes.pt"]:
        names += [file.split(".")[0]] * 4
        for number in range(4):
            command = f"partition --{rng.choice(['ops', 'except'])} {','.join(rng.sample(ops, 5))}"
            before = [f"load {flows / file}"] * (not number) + [command]
            jobs.append((before, flows / f"{names[-1]}.inputs.npz"))
    for name, job, outputs in zip(names, jobs, torch_outputs.run_in_nndb(tmp_path, jobs), strict=True):
        torch_outputs.assert_same(outputs, arrays(flows / f"{name}.outputs.npz").values(), job[0][-1])


def test_pytorch_runs_the_partitioned_model_and_each_group(tmp_path):
    resnet, jobs, wanted = case("resnet"), [], []
    (tmp_path / "npu").write_text("ops relu add batch_norm\nops conv2d _convolution attr.stride=1\n")
    for file in ["traced.pt", "exported.pt2"]:
        commands = ["partition --profile npu" + " --dump parts" * file.endswith(".pt2"), f"save {file}.pt"]
        answer = answers(resnet / file, *commands, cwd=tmp_path)[0]
        refused = {(node["op"].removeprefix("aten::"), node["reason"]) for node in answer["host"]}
        assert refused & {("conv2d", "stride is 2, not 1"), ("_convolution", "stride is 2, not 1")}
        assert not any("Constant" in op for op, _ in refused)
        jobs.append((tmp_path / f"{file}.pt", resnet / "inputs.npz"))
        wanted.append(arrays(resnet / "outputs.npz").values())
    # The last group that is entered by one tensor alone, against the unpartitioned run.
    group = [p for p in answer["partitions"] if len(p["inputs"]) == 1 and "aten::conv2d" in p["ops"]][-1]
    commands = [f"run {resnet}/inputs.npz", f"dump {group['inputs'][0]} -o in.npz"]
    answers(resnet / file, *commands, f"dump {' '.join(group['outputs'])} -o out.npz", cwd=tmp_path)
    jobs.append((tmp_path / group["folder"] / "model.pt", tmp_path / "in.npz"))
    wanted.append(arrays(tmp_path / "out.npz").values())
    for job, facts, outputs in zip(jobs, torch_outputs.run_in_torch(tmp_path, jobs), wanted, strict=True):
        torch_outputs.assert_same(facts["outputs"], outputs, job[0])


def sample(model):
    return members(model.parent / "inputs.npz"), list(members(model.parent / "outputs.npz").values())


@pytest.mark.parametrize("file", FORMATS)
def test_paddle_runs_each_dumped_group(file, tmp_path):
    model = paddle_case("classifier", file)
    listing, answer = answers(model, "nodes", "partition --profile dlnne --dump parts", cwd=tmp_path)
    groups = answer["partitions"]
    wiring = {node["id"]: (node["inputs"], node["outputs"]) for node in listing["nodes"]}
    assert len(groups) > 3 and {node["op"] for node in answer["host"]} & {"hard_sigmoid", "hardsigmoid"}
    assert not any(op.startswith("full") for group in groups for op in group["ops"])
    assert_acyclic_and_maximal(wiring, groups)

    names = " ".join(f"'{name}'" for group in groups for name in group["inputs"] + group["outputs"])
    answers(model, f"run {model.parent}/inputs.npz", f"dump {names} -o edges.npz", cwd=tmp_path)
    edges, inner = members(tmp_path / "edges.npz"), "model.json" * file.endswith(".json")
    jobs = [(tmp_path / g["folder"] / inner, {name: edges[name] for name in g["inputs"]}) for g in groups]
    for group, outputs in zip(groups, paddle_runs(*jobs), strict=True):
        assert_same(outputs, [edges[name] for name in group["outputs"]], 1e-4)


@pytest.mark.parametrize("file", FORMATS)
@pytest.mark.parametrize(
    ("name", "ops"),
    [
        ("classifier", "--profile dlnne"),
        ("control", "--except tanh"),
        ("control", "--except mean,reduce_mean"),
    ],
)
def test_a_saved_program_is_read_back_and_runs(name, ops, file, tmp_path):
    model = paddle_case(name, file)
    inputs, wanted = sample(model)
    run = [f"run {model.parent}/inputs.npz", "dump is:output -o"]
    commands = [f"partition {ops}", run[0], f"{run[1]} live.npz", "save out.onnx", f"save {file}"]
    commands += [f"load {file}", run[0], f"{run[1]} back.npz", "check"]
    replies = answers(model, *commands, cwd=tmp_path)
    assert replies[0]["partitions"]
    for results in ("live.npz", "back.npz"):
        assert_same(list(members(tmp_path / results).values()), wanted, 1e-4)
    assert_same(session(onnx.load(tmp_path / "out.onnx")).run(None, inputs), wanted, 1e-4)
    if file.endswith(".pdmodel"):
        again = ask(tmp_path / file, "partition")["partitions"]
        keys = ("key", "parameters")
        assert [[p[k] for k in keys] for p in again] == [
            [p[k] for k in keys] for p in replies[0]["partitions"]
        ]


def test_the_engine_op_and_the_dump_are_laid_out_as_paddle_has_them(tmp_path):
    model = paddle_case("classifier")
    first = ask(model, "partition --profile dlnne")["partitions"][0]["parameters"]
    names = ["a/b", "a.b", "../up", "__model__"]
    renames = [f"rename {old} {new}" for old, new in zip(first, names, strict=False)]
    commands = [*renames, "partition --profile dlnne --dump parts", "save out.pdmodel"]
    groups = answers(model, *commands, cwd=tmp_path)[-2]["partitions"]
    folder = tmp_path / groups[0]["folder"]
    described = paddle_python(
        SCRIPTS / "describe.py", tmp_path / "out.pdmodel", folder / "__model__", pir=False
    )
    blocks, (dumped,) = json.loads(described)

    engines = [op for op in blocks[0]["ops"] if op["type"] == "dlnne_engine"]
    for group, op in zip(groups, engines, strict=True):
        attrs = op["attrs"]
        assert (attrs["engine_key"], attrs["parameters"]) == (group["key"], group["parameters"])
        assert (op["Xs"], op["Ys"]) == (group["inputs"] + group["parameters"], group["outputs"])
        assert attrs["subgraph"]["ops"] == blocks[attrs["sub_block"]]["ops"]
        assert len(attrs["subgraph"]["ops"]) >= len(group["nodes"])
        assert set(op["Xs"] + op["Ys"]) <= set(attrs["subgraph"]["variables"])

    ends = [
        (op["type"], op["attrs"]["col"], op["X"] + op["Out"]) for op in dumped["ops"] if "col" in op["attrs"]
    ]
    assert ends == [("feed", col, ["feed", name]) for col, name in enumerate(groups[0]["inputs"])] + [
        ("fetch", col, [name, "fetch"]) for col, name in enumerate(groups[0]["outputs"])
    ]
    files = set(os.listdir(folder)) - {"__model__"}
    assert len(files) == len(groups[0]["parameters"]) and files <= set(dumped["variables"])
    assert {"a.b", "...up"} <= files
    assert sorted(os.listdir(tmp_path / "parts")) == sorted(group["key"] for group in groups)


def test_a_published_classifier_matches_its_twin_once_partitioned(tmp_path):
    image = np.random.default_rng(0).random((1, 3, 32, 100), np.float32)
    np.savez(tmp_path / "x.npz", x=image)
    commands = ["partition --profile dlnne", "save out.pdmodel", "load out.pdmodel", "run x.npz"]
    answers(corpus("ppocr_v2_cls"), *commands, "dump is:output -o y.npz", cwd=tmp_path)
    twin = session(onnx.load(corpus("ppocr_v2_cls/ch_ppocr_mobile_v2.0_cls_infer.onnx")))
    assert_same(list(members(tmp_path / "y.npz").values()), twin.run(None, {"x": image}), 1e-4)
