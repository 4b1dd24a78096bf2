"""Holds what nndb states against what ONNX Runtime computes."""

import pathlib
import tempfile

import numpy as np
import onnx
import onnxruntime as ort

from driver import ask


def session(model):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    return ort.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


def expose_all(model):
    """A copy in which every result of the main graph is an output."""
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    have = {output.name for output in model.graph.output}
    names = [name for node in model.graph.node for name in node.output if name and name not in have]
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return exposed


def random_inputs(model, sizes, seed=0):
    """Floats lie in [-1, 1); other types hold 0 and 1."""
    rng, feeds = np.random.default_rng(seed), {}
    weights = {tensor.name for tensor in model.graph.initializer}
    for info in model.graph.input:
        if info.name not in weights and info.type.HasField("tensor_type"):
            tensor = info.type.tensor_type
            shape = [sizes[d.dim_param] if d.dim_param else d.dim_value for d in tensor.shape.dim]
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            data = rng.uniform(-1, 1, shape) if dtype.kind == "f" else rng.integers(0, 2, shape)
            feeds[info.name] = np.asarray(data).astype(dtype)
    return feeds


def evaluate(formula, sizes):
    """The number that a stated dimension or element comes to; None if it is unknown or follows data."""
    if not isinstance(formula, str):
        return formula
    try:
        return eval(formula, {"__builtins__": {"min": min, "max": max}}, dict(sizes))
    except NameError:
        return None


def judge_value(stated, array, sizes):
    """Asserts that nothing stated is wrong. True if the type and every dimension are stated."""
    seen = f"{stated} ran as {array.dtype}{list(array.shape)} at {sizes}"
    assert stated["dtype"] in (None, "string" if array.dtype == object else array.dtype.name), seen
    if stated["shape"] is None:
        return False
    dims = [evaluate(dim, sizes) for dim in stated["shape"]]
    assert len(dims) == array.ndim, seen
    assert all(dim in (None, real) for dim, real in zip(dims, array.shape, strict=True)), seen
    if "contents" in stated:
        for element, real in zip(stated["contents"], array.flat, strict=True):
            number = evaluate(element, sizes)
            if number is not None and array.dtype.kind == "f":
                assert np.isclose(number, real, rtol=1e-6), f"{seen}, holding {array}"
            elif number is not None:
                assert number == real, f"{seen}, holding {array}"
    return stated["dtype"] is not None and None not in dims


def stated_values(model, *commands):
    """nndb's VALUEs by name, after the commands."""
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, "model.onnx")
        path.write_bytes(model.SerializeToString())
        return {value["name"]: value for value in ask(path, *commands, "values")["values"]}


def assert_shapes(model, *all_sizes, feeds=None, inexact=()):
    """Runs the model at each set of sizes. No tensor may be stated wrongly, and all but those named
    in `inexact` must be stated in full. `feeds` maps sizes to inputs that replace the random ones."""
    stated, runner = stated_values(model), session(expose_all(model))
    names = [output.name for output in runner.get_outputs()]
    for sizes in all_sizes or [{}]:
        inputs = random_inputs(model, sizes) | (feeds(sizes) if feeds else {})
        for name, array in zip(names, runner.run(names, inputs), strict=True):
            if isinstance(array, np.ndarray):
                exact = judge_value(stated[name], array, sizes)
                assert exact or name in inexact, f"{stated[name]} ran as {array.dtype}{list(array.shape)}"
    return stated
