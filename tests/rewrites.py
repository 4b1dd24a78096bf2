"""Holds a rewritten model against the original, in ONNX Runtime with its optimizer off."""

import collections
import pathlib
import tempfile

import numpy as np
import onnx

from driver import ask
from judge import random_inputs, session


def rewritten(model, *commands):
    """The model as nndb saves it after the commands."""
    with tempfile.TemporaryDirectory() as folder:
        before, after = pathlib.Path(folder, "before.onnx"), pathlib.Path(folder, "after.onnx")
        before.write_bytes(model.SerializeToString())
        ask(before, *commands, f"save {after}")
        return onnx.load(after)


def passes_checker(model):
    try:
        onnx.checker.check_model(model)
    except onnx.checker.ValidationError:
        return False
    return True


def assert_same_tensors(got, wanted, tolerance):
    if isinstance(wanted, list):
        for pair in zip(got, wanted, strict=True):
            assert_same_tensors(*pair, tolerance)
        return
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    if wanted.dtype.kind == "f":
        scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
        np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance * scale)
    else:
        np.testing.assert_array_equal(got, wanted)


def assert_equivalent(before, after, *all_sizes, feeds=None, tolerance=1e-5):
    """`feeds` maps sizes to inputs that replace the random ones."""
    if passes_checker(before):
        onnx.checker.check_model(after)
    assert [o.name for o in after.graph.output] == [o.name for o in before.graph.output]
    old, new = session(before), session(after)
    for sizes in all_sizes or [{}]:
        inputs = random_inputs(before, sizes) | (feeds(sizes) if feeds else {})
        assert_same_tensors(new.run(None, inputs), old.run(None, inputs), tolerance)


def assert_rewrite(model, passes, *all_sizes, **options):
    """Applies the passes, checks the result against the original at each set of sizes, and gives it."""
    after = rewritten(model, f"pass {passes}")
    assert_equivalent(model, after, *all_sizes, **options)
    return after


def ops(model):
    """The main graph's ops, in order."""
    return [node.op_type for node in model.graph.node]


def op_counts(graph):
    """With those of nested blocks."""
    counts = collections.Counter(node.op_type for node in graph.node)
    for attr in (attr for node in graph.node for attr in node.attribute if attr.HasField("g")):
        counts += op_counts(attr.g)
    return counts


def with_weights(path):
    """A model of the zoo, with seeded weights in place of its absent file, and the sizes it ran at."""
    model, rng = onnx.load(path, load_external_data=False), np.random.default_rng(0)
    for tensor in model.graph.initializer:
        if tensor.data_location == tensor.EXTERNAL:
            shape, dtype = tuple(tensor.dims), onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
            if len(shape) > 1:
                data = rng.standard_normal(shape, np.float32) / np.sqrt(np.prod(shape[1:]))
            else:
                data = rng.uniform(0.1, 0.5, shape)
            array = np.asarray(data if dtype.kind == "f" else np.zeros(shape)).astype(dtype)
            tensor.CopyFrom(onnx.numpy_helper.from_array(array, tensor.name))
    columns = path.with_suffix(".truth.tsv").read_text().split("\n")[0].split("\t")[2:]
    pairs = ([pair.split("=") for pair in column.split(",") if pair] for column in columns)
    return model, [{name: int(size) for name, size in column} for column in pairs]
