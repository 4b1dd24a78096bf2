"""Whole pipelines on whole models: what is saved after each pass must compute what the original did.

Set NNDB_SEEDS to a range such as 0:2000 for a longer search among random graphs.
"""

import json
import os

import numpy as np
import onnx
import pytest

from driver import MODELS, ask, nndb
from graphs import Graph
from judge import random_inputs, session
from random_graphs import RandomGraph
from rewrites import assert_rewrite, assert_same_tensors, ops, passes_checker, rewritten, with_weights

SEEDS = range(*map(int, os.environ.get("NNDB_SEEDS", "100:125").split(":")))
EXPORTS = [
    "bert-dynamo", "bert-legacy", "deberta-legacy", "gpt2-legacy", "llama-dynamo", "llama-legacy",
    "lraspp-legacy", "lstm-legacy", "mobilenetv3-dynamo", "shufflenet-legacy", "squeezenet-dynamo",
    "swin-legacy", "t5-legacy", "vit-dynamo", "wav2vec2-legacy", "hard/swin-dynamo",
]  # fmt: skip


def saved_after_each_pass(path, folder):
    """The names and files of the turns of `simplify` that change the model, checking undo on the way."""
    run = nndb("--json", "-k", path, "-c", "pass --step simplify" + "; next" * 200)
    stops = [json.loads(line).get("stopped") for line in run.stdout.splitlines()]
    passes = [stop["pass"] for stop in stops if stop]
    files = [folder / f"{k}-{name}.onnx" for k, name in enumerate(passes)]
    steps = [command for file in files for command in ("next", f"save {file}")]
    before, after = folder / "before.onnx", folder / "after.onnx"
    ask(path, f"save {before}", "pass --step simplify", *steps, "undo", f"save {after}")
    assert after.read_bytes() == before.read_bytes()
    return files


def assert_each_pass_keeps_outputs(model, all_inputs, folder, tolerance=1e-5):
    path = folder / "model.onnx"
    path.write_bytes(model.SerializeToString())
    original, is_valid = session(model), passes_checker(model)
    wanted = [original.run(None, inputs) for inputs in all_inputs]
    files = saved_after_each_pass(path, folder)
    for file in files:
        saved = onnx.load(file)
        assert passes_checker(saved) or not is_valid, file.name
        assert saved.opset_import == model.opset_import, file.name
        runner = session(saved)
        for inputs, outputs in zip(all_inputs, wanted, strict=True):
            assert_same_tensors(runner.run(None, inputs), outputs, tolerance)
        file.unlink()
    return len(files)


@pytest.mark.parametrize("path", sorted(MODELS.glob("cases/*.onnx")), ids=lambda path: path.stem)
def test_cases_that_other_tools_get_wrong(path, tmp_path):
    model, arrays = onnx.load(path), np.load(path.with_suffix(".npz"))
    inputs = {info.name: arrays[info.name] for info in model.graph.input}
    columns = path.with_suffix(".truth.tsv").read_text().split("\n")[0].split("\t")[2:]
    sizes = [{k: int(v) for k, v in (p.split("=") for p in column.split(",") if p)} for column in columns]
    assert_each_pass_keeps_outputs(model, [inputs, *(random_inputs(model, s) for s in sizes)], tmp_path)
    ask(path, "pass simplify", f"save {tmp_path}/simple.onnx")
    got = session(onnx.load(tmp_path / "simple.onnx")).run(None, inputs)
    assert_same_tensors(got, [arrays[info.name] for info in model.graph.output], 1e-5)
    assert (tmp_path / "simple.onnx").stat().st_size < path.stat().st_size + 4096


@pytest.mark.large
@pytest.mark.parametrize("name", EXPORTS)
def test_exports(name, tmp_path):
    model, all_sizes = with_weights(MODELS / "zoo" / f"{name}.onnx")
    all_inputs = [random_inputs(model, sizes) for sizes in all_sizes[:2]]
    assert_each_pass_keeps_outputs(model, all_inputs, tmp_path, tolerance=1e-4)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graphs(seed, tmp_path):
    graph = RandomGraph(seed)
    assert_each_pass_keeps_outputs(graph.model, [graph.feeds(sizes) for sizes in graph.samples], tmp_path)


def test_a_simplified_decoder_still_takes_its_first_step():
    g = Graph()
    past, new = g.input("k", ["batch", "steps", 4]), g.input("x", ["batch", "seq", 4])
    steps = g.Gather(g.Shape(past), g.const([1]))
    g.Concat(past, new, axis=1)
    g.Where(g.Greater(steps, g.const([0])), new, g.Neg(new))
    g.Reshape(past, g.Concat(g.Gather(g.Shape(past), g.const([0])), steps, g.const([2, 2]), axis=0))
    assert_rewrite(g.model(), "simplify", dict(batch=2, steps=0, seq=3), dict(batch=1, steps=5, seq=1))


def test_a_size_that_is_only_declared_is_not_built_in():
    g = Graph()
    words = g.input("x", ["n", 2])
    opaque = g.ExpandDims(words, g.const(0, "int32"), domain="com.microsoft")
    g.Shape(opaque)
    model = g.model()
    model.graph.value_info.append(onnx.helper.make_tensor_value_info(opaque, 1, [1, 3, 2]))
    assert "Shape" in ops(rewritten(model, "pass simplify"))
