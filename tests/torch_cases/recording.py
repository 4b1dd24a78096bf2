"""Notes what PyTorch computes for every value of an exported program, to hold inference against.

Inputs are given as {name: (dtype, shape)}, where a size is a number or a symbol.
"""

import json
import zipfile

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

torch.manual_seed(0)
torch.set_grad_enabled(False)


def sample(inputs, sizes):
    """Floats lie in [0, 1); other types hold 0 and 1."""
    made = []
    for dtype, shape in inputs.values():
        shape, dtype = [sizes.get(size, size) for size in shape], getattr(torch, dtype)
        made.append((torch.rand(shape) if dtype.is_floating_point else torch.randint(2, shape)).to(dtype))
    return tuple(made)


def describe(tensor):
    seen = {"dtype": str(tensor.dtype).removeprefix("torch."), "shape": list(tensor.shape)}
    if tensor.numel() <= 128 and not tensor.is_complex():
        seen["contents"] = tensor.flatten().tolist()
    return seen


def count_macs(function, *args):
    """With the fused kernels off, as the counter does not look into them."""
    with sdpa_kernel(SDPBackend.MATH), torch.backends.mkldnn.flags(enabled=False):
        with FlopCounterMode(display=False) as counter:
            function(*args)
    return counter.get_total_flops() // 2


class Recorder(torch.fx.Interpreter):
    """Goes on past a node that fails, without the nodes that need it."""

    FAILED = object()

    def __init__(self, module):
        super().__init__(module, garbage_collect_values=False)
        self.values, self.macs = {}, {}

    def run_node(self, node):
        if any(self.env[used] is self.FAILED for used in node.all_input_nodes):
            return self.FAILED
        try:
            result = super().run_node(node)
        except (RuntimeError, IndexError, ValueError, AssertionError):
            return self.FAILED
        if node.op == "call_function" and isinstance(result, torch.Tensor):
            self.values[node.name] = describe(result)
        if node.op == "call_function" and any(word in node.name for word in self.PRODUCTS):
            self.macs[node.name] = count_macs(super().run_node, node)
        return result

    PRODUCTS = ("conv", "linear", "mm", "matmul", "einsum", "tensordot", "attention", "lstm", "gru", "rnn")


def export(module, inputs, sizes):
    auto = torch.export.Dim.AUTO
    dynamic = [
        {axis: auto for axis, size in enumerate(shape) if size in sizes} for _, shape in inputs.values()
    ]
    return torch.export.export(module, sample(inputs, sizes), dynamic_shapes=dynamic)


def strip_declarations(path, bare_path):
    """Leaves the shapes of the inputs and weights alone in the file."""
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(bare_path, "w") as bare:
        for name in source.namelist():
            data = source.read(name)
            if name.endswith("models/model.json"):
                model = json.loads(data)
                graph = model["graph_module"]["graph"]
                given = {arg["as_tensor"]["name"] for arg in graph["inputs"] if "as_tensor" in arg}
                graph["tensor_values"] = {name: graph["tensor_values"][name] for name in sorted(given)}
                data = json.dumps(model)
            bare.writestr(name, data)


def record(name, program, inputs, all_sizes):
    """NAME.pt2, NAME.bare.pt2 and NAME.json."""
    torch.export.save(program, f"{name}.pt2")
    strip_declarations(f"{name}.pt2", f"{name}.bare.pt2")
    stored, runs = program.state_dict | program.constants, []
    for sizes in all_sizes:
        data = iter(sample(inputs, sizes))
        specs = program.graph_signature.input_specs
        recorder = Recorder(program.graph_module)
        recorder.run(
            *(stored[spec.target] if spec.target else next(data) for spec in specs),
            enable_io_processing=False,
        )
        runs.append({"sizes": sizes, "values": recorder.values, "macs": recorder.macs})
    write(name, inputs, runs)


def write(name, inputs, runs, **more):
    with open(f"{name}.json", "w") as file:
        json.dump({"inputs": inputs, "runs": runs, **more}, file)
