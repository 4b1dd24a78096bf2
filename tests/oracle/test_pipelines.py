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
from rewrites import (
    assert_equivalent,
    assert_rewrite,
    assert_same_tensors,
    ops,
    passes_checker,
    rewritten,
    with_weights,
)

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


def test_a_concat_of_empty_operands_keeps_the_shape_of_the_first():
    g = Graph()
    x, y = g.input("x", ["n", "h", 2]), g.input("y", ["n", "w", 2])
    beyond = g.const([2]), g.const([9]), g.const([0])
    first, second = g.Slice(x, *beyond), g.Slice(y, *beyond)
    g.Concat(g.Slice(x, g.const([0]), g.const([0])), second, axis=0)
    g.Slice(g.Concat(first, second, axis=2), g.const([2]), g.const([4]), g.const([2]))
    assert_rewrite(g.model(), "simplify", dict(n=1, h=3, w=5))


@pytest.mark.parametrize("passes", ["simplify", "eliminate-no-ops", "fold-constants"])
@pytest.mark.parametrize(("dtype", "end"), [("int64", 2**63 - 1), ("int64", 2**31 - 1), ("int32", 2**31 - 1)])
def test_a_backward_slice_to_the_largest_integer_still_loads(passes, dtype, end):
    g = Graph()
    zero, back, ends = g.const([0], dtype), g.const([-1], dtype), g.Concat(g.const([end], dtype), axis=0)
    g.Squeeze(g.Slice(g.input("x", [3, 2]), zero, ends, zero, back), g.const([0]))
    assert "Concat" not in ops(assert_rewrite(g.model(), passes))


def loop_over(g, name, first, step):
    """Three rounds of `step`, in a body that calls its carried value `name`."""
    body = Graph(prefix="body_")
    body.input("round", [], "int64")
    going = body.Identity(body.input("going", [], "bool"))
    result = step(body, body.input(name, [2]))
    return g.Loop(g.const(3), g.const(True), first, body=body.block(going, result))


def hidden_input(g, x):
    same = g.Identity(x, name="same")
    return [loop_over(g, x, g.Neg(x), lambda body, own: body.Add(own, same))]


def hidden_output(g, x):
    relu = g.Relu(x)
    loop = loop_over(g, "y", g.Neg(x), lambda body, own: body.Add(own, relu))
    return [loop, g.Identity(relu, outputs="y", name="same")]


def hidden_weight(g, x):
    first, twin = g.const([1.0, 2.0]), g.const([1.0, 2.0])
    return [loop_over(g, first, g.Mul(x, first), lambda body, own: body.Add(own, twin))]


def later_constant(g, x):
    loop = loop_over(g, "own", x, lambda body, own: body.Mul(body.Neg(own, outputs="t"), own))
    return [g.Add(loop, g.Neg(g.const([1.0, 2.0]), outputs="t"))]


@pytest.mark.parametrize(
    ("make", "command"),
    [
        *((make, "pass simplify") for make in (hidden_input, hidden_output, hidden_weight, later_constant)),
        (hidden_input, "remove same"),
        (hidden_output, "remove same"),
    ],
)
def test_a_name_in_a_loop_hides_no_outer_value_that_the_loop_comes_to_read(make, command):
    g = Graph()
    model = g.model(*make(g, g.input("x", [2])))
    assert_equivalent(model, rewritten(model, command))
