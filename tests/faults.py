"""Models with planted faults."""

import numpy as np
import onnx
from onnx import helper

from graphs import Graph
from judge import session

BIRTH = "planted"


def with_nan_after(model, name):
    """The value's readers get its square root, so a NaN is born wherever it is negative."""
    place = next(i for i, node in enumerate(model.graph.node) if name in node.output)
    for node in model.graph.node:
        node.input[:] = [f"{BIRTH}_out" if read == name else read for read in node.input]
    model.graph.node.insert(place + 1, helper.make_node("Sqrt", [name], [f"{BIRTH}_out"], BIRTH))
    return model


def middle_sum(model):
    """The name of the last sum that is normalized in the first half of a transformer."""
    sums = {node.output[0] for node in model.graph.node if node.op_type == "Add"}
    norms = [node for node in model.graph.node if node.op_type in ("LayerNormalization", "ReduceMean")]
    read = [node.input[0] for node in norms if node.input[0] in sums]
    return read[len(read) // 2]


def chain(length=12, batch="batch"):
    """x, then v0, v1 and so on: each adds the weight of its number, or negates."""
    g = Graph(prefix="more_")
    value = g.input("x", [batch, 4])
    for i in range(length):
        name = f"v{i}"
        if i % 2:
            value = g.Neg(value, outputs=name, name=f"n{i}")
        else:
            value = g.Add(value, g.weight(4, name=f"w{i}"), outputs=name, name=f"n{i}")
    return g


def outputs_of(model, inputs=None):
    """What ONNX Runtime gives for a saved model and its .npz."""
    return session(onnx.load(model)).run(None, dict(np.load(inputs)) if inputs else {})


def program(folder, body):
    """A shell script whose first argument is the model."""
    path = folder / "check.sh"
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path
