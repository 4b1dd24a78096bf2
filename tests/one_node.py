"""Models of a single node, held against ONNX Runtime."""

import copy
import pathlib
import tempfile

import numpy as np
import pytest

from driver import ask
from graphs import Graph
from judge import assert_shapes, judge_value, random_inputs, session, stated_values

# Symbols that tests use, at three sets of sizes.
SIZES = [
    dict(n=1, s=1, t=4, p=2, h=11, w=16),
    dict(n=2, s=3, t=5, p=7, h=12, w=13),
    dict(n=3, s=6, t=2, p=1, h=19, w=21),
]


def ints(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, np.float32)


def one_node(op, inputs, opset=21, version=None, **attrs):
    """Each input is a list (the shape of a float32 input), a tuple of a shape and a type, a NumPy value
    (a constant) or None. `version` is that of the node's domain, if that is not ONNX's."""
    g, names = Graph(opset), []
    for index, given in enumerate(inputs):
        if given is None:
            names.append("")
        elif isinstance(given, np.ndarray | np.generic):
            names.append(g.const(np.asarray(given)))
        else:
            names.append(g.input(f"in{index}", *(given if isinstance(given, tuple) else [given])))
    g.op(op, *names, **attrs)
    if version:
        g.domains[attrs["domain"]] = version
    return g.model()


def assert_exact(op, inputs, sizes=SIZES, **options):
    """Every output is stated in full, and rightly. With any input's shape hidden, nothing stated is wrong."""
    model = one_node(op, inputs, **options)
    assert_shapes(model, *sizes)
    arrays = session(model).run(None, random_inputs(model, sizes[-1]))
    for index in range(len(model.graph.input)):
        vague = copy.deepcopy(model)
        vague.graph.input[index].type.tensor_type.ClearField("shape")
        stated = stated_values(vague)
        for output, array in zip(model.graph.output, arrays, strict=True):
            assert stated[output.name]["dtype"], f"input {index} hides the type of {output.name}"
            judge_value(stated[output.name], array, sizes[-1])


def run_shapes(model, sizes=None):
    """The shapes of the outputs in ONNX Runtime, or None if it refuses the model."""
    try:
        return [list(out.shape) for out in session(model).run(None, random_inputs(model, sizes or SIZES[1]))]
    except Exception as error:
        if "onnxruntime" not in type(error).__module__ and "onnxruntime" not in str(error).lower():
            raise
        return None


def assert_clash(op, inputs, message, **options):
    """ONNX Runtime refuses the node, and `check` gives this reason."""
    model = one_node(op, inputs, **options)
    assert run_shapes(model) is None
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, "model.onnx")
        path.write_bytes(model.SerializeToString())
        problems = ask(path, "check", status=1)["problems"]
    assert any(message in problem["message"] for problem in problems), problems


def case(op, inputs, *rest, **options):
    """A row for parametrize, named after its op."""
    return pytest.param(op, inputs, *rest, options, id=op)
