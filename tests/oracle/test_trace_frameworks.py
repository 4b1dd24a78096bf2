"""PyTorch and Paddle load the traces of their ops, and give the models' own results."""

import numpy as np
import pytest

from paddle_models import FORMATS, paddle_case, paddle_runs
from running import answers, members
from torch_models import arrays, case
from torch_outputs import assert_same, run_in_torch

X = np.random.default_rng(0).normal(size=(2, 3)).astype(np.float32)

# A case, its file, and the sample that it is traced with.
TORCH = [
    ("control", "scripted.pt", ""),
    ("control", "scripted.pt", "2"),
    ("control", "exported.pt2", "2"),
    ("language", "scripted.pt", ""),
    ("quantized", "scripted.pt", ""),
]


@pytest.fixture(scope="module")
def torch_traces(tmp_path_factory):
    """For each trace, the answers of `trace stop` and `info`, and PyTorch's outputs."""
    folder = tmp_path_factory.mktemp("traces")
    np.save(folder / "x.npy", X)
    np.savez(folder / "typed.npz", x=-X)
    scripts = {
        trace: ([f"load {case(trace[0]) / trace[1]}", "trace start", f"run {data}", "trace stop"], data)
        for trace in TORCH
        for data in [case(trace[0]) / f"inputs{trace[2]}.npz"]
    }
    typed = [
        "trace start",
        "let a = aten::add(x.npy, 1)",
        "let before = aten::t(a)",
        "let b = aten::mul_(a, 2)",
    ]
    typed += ["let _, c = aten::unbind(aten::cat([a, aten::t(before)], 1))", "trace stop --fetch c"]
    scripts["typed"] = (typed, folder / "typed.npz")
    data = case("scripts") / "features0.inputs.npz"
    scripts["state"] = ([f"load {data.parent}/features.pt", "trace start", f"run {data}", "trace stop"], data)
    data = case("resnet") / "inputs.npz"
    early = [f"load {case('resnet') / 'exported.pt2'}", "trace start", f"run {data}"]
    early += ["let twice = mul(batch_norm, 2)", "dump twice batch_norm relu_ -o early.npz"]
    scripts["early"] = ([*early, "trace stop --fetch twice,batch_norm,relu_"], data)
    commands = [
        c
        for i, (script, _) in enumerate(scripts.values())
        for c in (*script, "info", "check", f"save {i}.pt")
    ]
    given = answers("--no-init", *commands, cwd=folder)
    stops = [i for i, command in enumerate(commands) if command.startswith("trace stop")]
    problems = [problem["message"] for i in stops for problem in given[i + 2]["problems"]]
    assert problems == ["nothing reads the input rounds", "nothing reads the input number"]
    facts = run_in_torch(folder, [(folder / f"{i}.pt", data) for i, (_, data) in enumerate(scripts.values())])
    traces = {
        key: (given[i], given[i + 1], fact["outputs"])
        for key, i, fact in zip(scripts, stops, facts, strict=True)
    }
    return traces | {"folder": folder}


@pytest.mark.parametrize("trace", TORCH, ids=" ".join)
def test_pytorch_gives_the_models_results(torch_traces, trace):
    _, info, outputs = torch_traces[trace]
    assert_same(outputs, arrays(case(trace[0]) / f"outputs{trace[2]}.npz").values(), trace)
    assert info["format"] == "torchscript" and info["nested_nodes"] == 0


def test_a_modules_state_and_objects_start_as_they_were_stored(torch_traces):
    wanted = arrays(case("scripts") / "features0.outputs.npz").values()
    assert_same(torch_traces["state"][2], wanted, "state")


def test_pytorchs_frozen_choices_are_named(torch_traces):
    def frozen(*trace):
        return [(w["kind"], w["depends_on"], w.get("true")) for w in torch_traces[trace][0]["warnings"]]

    assert frozen("control", "scripted.pt", "") == [("loop", "sizes", None), ("branch", "data", 1)]
    assert frozen("control", "exported.pt2", "2") == [("branch", "data", 0)]


def test_writes_in_place_keep_their_order(torch_traces):
    assert_same(torch_traces["typed"][2], [np.hstack([2 * (1 - X), 1 - X])[1]], "typed")
    twice, made, rectified = torch_traces["early"][2]
    assert made.min() < 0
    assert_same([twice, rectified], [2 * made, np.maximum(made, 0)], "early")
    assert_same([twice, made, rectified], members(torch_traces["folder"] / "early.npz").values(), "early")


TYPED = {
    "model.pdmodel": [
        "let h = relu(elementwise_add(matmul_v2(x.npy, [[1, 2], [0, -1], [2, 1]]), [1, -1]))",
        "let y = softmax(scale(concat([h, h], axis=1), scale=2, bias=1), axis=-1)",
        "let c = conv2d(reshape2(x.npy, shape=[1, 1, 2, 3]), [[[[2]]]])",
        "let z = reduce_sum(pool2d(c, ksize=[2, 2], pooling_type=max), dim=[0, 1, 2])",
    ],
    "model.json": [
        "let h = relu(add(matmul(x.npy, [[1, 2], [0, -1], [2, 1]]), [1, -1]))",
        "let y = softmax(scale(concat([h, h], axis=1), scale=2, bias=1))",
        "let c = conv2d(reshape(x.npy, [1, 1, 2, 3]), [[[[2]]]])",
        "let z = sum(pool2d(c, kernel_size=[2, 2]), axis=[0, 1, 2])",
    ],
}


@pytest.mark.parametrize("file", FORMATS)
def test_paddle_gives_the_models_results(tmp_path, file):
    np.save(tmp_path / "x.npy", X)
    samples = [("control", ""), ("control", "2"), ("classifier", "")]
    commands, jobs, wanted = [], [], []
    for number, (name, sample) in enumerate(samples):
        model = paddle_case(name, file)
        data = model.parent / f"inputs{sample}.npz"
        commands += [
            f"load {model}",
            "trace start",
            f"run {data}",
            "trace stop",
            "info",
            f"save {number}{file}",
        ]
        jobs.append((tmp_path / f"{number}{file}", arrays(data)))
        wanted.append(arrays(model.parent / f"outputs{sample}.npz").values())
    commands += ["trace start", *TYPED[file], "trace stop --fetch y,z,x=same", f"save typed{file}"]
    given = answers("--no-init", *commands, cwd=tmp_path)
    h = np.maximum(-X @ np.float32([[1, 2], [0, -1], [2, 1]]) + np.float32([1, -1]), 0)
    powers = np.exp(2 * np.hstack([h, h]) + 1)
    wanted.append(
        [
            powers / powers.sum(1, keepdims=True),
            np.float32([(-2 * X[:, i : i + 2]).max() for i in (0, 1)]),
            -X,
        ]
    )
    for got, expected in zip(paddle_runs(*jobs, (tmp_path / f"typed{file}", {"x": -X})), wanted, strict=True):
        assert_same(got, expected, file)
    assert [w["iterations"] for i in (3, 9) for w in given[i]["warnings"] if w["kind"] == "loop"] == [3, 1]
    assert all(w["depends_on"] == "data" for w in given[3]["warnings"]) and len(given[3]["warnings"]) > 1
    assert "select_input" not in given[4]["ops"] | given[10]["ops"]
    answers(f"0{file}", "check", f"load 1{file}", "check", cwd=tmp_path)
    assert given[4]["nested_nodes"] == 0 and given[4]["format"] == (
        "paddle-pir" if "json" in file else "paddle"
    )
