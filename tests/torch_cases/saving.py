"""Saves a module in each format, with data and the results that PyTorch gives, in the current folder.

`inputs` is a dict of forward's arguments by name, in order.
"""

import numpy as np
import torch
from torch.utils._pytree import tree_leaves

torch.manual_seed(0)


def randomize_norms(module):
    """A new norm layer does nothing, which would hide a mistake in its use."""
    for layer in module.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.running_mean.normal_(0, 0.1)
            layer.running_var.uniform_(0.8, 1.2)
        if isinstance(layer, torch.nn.BatchNorm2d | torch.nn.LayerNorm):
            layer.weight.data.uniform_(0.8, 1.2)
            layer.bias.data.normal_(0, 0.1)
    return module


def save_data(module, *samples):
    """inputs.npz and outputs.npz, then inputs2.npz and so on. Outputs are flattened: output0, ..."""
    for number, inputs in enumerate(samples, 1):
        suffix = number if number > 1 else ""
        np.savez(f"inputs{suffix}.npz", **{name: np.asarray(data) for name, data in inputs.items()})
        with torch.no_grad():
            outputs = tree_leaves(module(*inputs.values()))
        np.savez(f"outputs{suffix}.npz", **{f"output{i}": np.asarray(o) for i, o in enumerate(outputs)})


def save_traced(module, inputs, path="traced.pt"):
    with torch.no_grad():
        traced = torch.jit.trace(module, tuple(inputs.values()), check_trace=False)
    traced.save(path)
    return traced


def save_scripted(module, path="scripted.pt"):
    scripted = torch.jit.script(module)
    scripted.save(path)
    return scripted


def save_frozen(script_module, path="frozen.pt"):
    torch.jit.freeze(script_module.eval()).save(path)


def save_exported(module, inputs, axes=None, path="exported.pt2"):
    """`axes` gives the dynamic ones, as {input: {axis: name}}. torch chooses its own names."""
    dynamic = {name: dict.fromkeys((axes or {}).get(name, ()), torch.export.Dim.DYNAMIC) for name in inputs}
    program = torch.export.export(module, tuple(inputs.values()), dynamic_shapes=dynamic if axes else None)
    torch.export.save(program, path)
    return program


def save_onnx(module, inputs, axes=None, outputs=1, path="model.onnx"):
    with torch.no_grad():
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            path,
            input_names=list(inputs),
            output_names=[f"output{i}" for i in range(outputs)],
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
