"""Runs under the Python that has torch. Writes seen.json into each case's folder that it is given.

That holds the shapes that Python sees with inputs.npz: for a .pt2 by the name of each node, and for
TorchScript as the op and shape of each tensor at the top of the inlined graph, in order.
"""

import json
import pathlib
import sys

import numpy as np
import torch
import torchvision  # noqa: F401 (its operators)


def exported_shapes(path, inputs):
    seen = {}

    class Recorder(torch.fx.Interpreter):
        def run_node(self, node):
            result = super().run_node(node)
            if node.op == "call_function" and isinstance(result, torch.Tensor):
                seen[node.name] = list(result.shape)
            return result

    Recorder(torch.export.load(path).module()).run(*inputs)
    return seen


def script_shapes(path, inputs):
    module = torch.jit.load(path)
    graph = module.inlined_graph
    made = [node for node in graph.nodes() if node.kind().startswith("aten::") and node.outputsSize() == 1]
    made = [node for node in made if node.output().type().kind() == "TensorType"]
    graph.eraseOutput(0)
    for node in made:
        graph.registerOutput(node.output())
    graph.makeMultiOutputIntoTuple()
    arguments = [
        [data] if "List" in str(each.type) else data
        for data, each in zip(inputs, module.forward.schema.arguments[1:], strict=False)
    ]
    arguments += [None] * (len(module.forward.schema.arguments) - 1 - len(inputs))
    results = torch._C._jit_interpret_graph(graph, (module._c, *arguments))
    return [[node.kind(), list(result.shape)] for node, result in zip(made, results, strict=True)]


for folder in map(pathlib.Path, sys.argv[1:]):
    inputs = [torch.from_numpy(array) for array in np.load(folder / "inputs.npz").values()]
    with torch.no_grad():
        seen = {path.name: script_shapes(path, inputs) for path in folder.glob("*.pt")}
        seen |= {path.name: exported_shapes(path, inputs) for path in folder.glob("*.pt2")}
    (folder / "seen.json").write_text(json.dumps(seen))
