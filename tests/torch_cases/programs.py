"""Small torch.export programs that between them use all of the format, and what PyTorch says of each.

NAME.pt2 comes with NAME.json, which describes the program that torch.export.load gives for it, with
NAME.weights.npz, and with the NAME.inputs.npz and NAME.outputs.npz of one run.
"""

import json
import operator
import re
import zipfile

import numpy as np
import torch
from torch import nn
from torch._export.serde import schema, serialize
from torch.export import Dim
from torch.utils import _pytree as pytree

torch.manual_seed(0)


class Arguments(nn.Module):
    def forward(self, x, index):
        a, b, c = x.split(2, dim=1)
        top, _ = a.max(dim=1)
        y = torch.cat([b, c, a], 1).masked_fill(x > 0.5, float("-inf")).clamp(min=-2.5)
        y = nn.functional.gelu(y, approximate="tanh")[:, index].to(torch.bfloat16)
        ones = torch.ones(2, 3, dtype=torch.int32, device="cpu", layout=torch.strided)
        image = x.reshape(1, 2, 6, 1).contiguous(memory_format=torch.channels_last)
        image = nn.functional.interpolate(image, scale_factor=(1.5, 2.0))
        return top, y, ones.sum(1, keepdim=True), image, (x * (1 + 2j)).abs()


class Sizes(nn.Module):
    def forward(self, x, longer, count):
        y = nn.functional.max_pool2d(x, (1, 3), (1, 2)).flatten()
        both = torch.cat([x, longer], 2)
        room = torch.sym_max(x.size(0), 3) * 2 + x.size(2) // 2
        found = (x > 0).nonzero()
        return y, both, x.new_zeros(room, count), found * 2, x / (x.size(2) / 2), x.size(0)


class Weights(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([nn.Sequential(nn.Linear(4, 4), nn.ReLU()) for _ in range(2)])
        self.layers[1][0].weight = self.layers[0][0].weight
        self.turned = nn.Parameter(torch.randn(4, 4).t())
        self.register_buffer("whole", torch.randn(6, 8))
        self.register_buffer("part", self.whole[2:6, 1::2])
        self.register_buffer("rows", self.whole[1:3])
        self.register_buffer("spread", torch.arange(4.0).expand(4, 4), persistent=False)
        self.register_buffer("nothing", torch.empty(0, 4))
        self.scale = torch.tensor(3, dtype=torch.int16)

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        x = torch.cat([x @ self.turned, self.nothing]) @ self.part @ self.spread
        return x * self.scale + self.rows.sum() + torch.tensor([1.0, 2.0, 3.0, 4.0])


class Blocks(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = nn.Linear(4, 4)

    def forward(self, x):
        with torch.no_grad():
            y = self.inner(x).sin()
        with torch.autocast("cpu", enabled=False):
            y = y.sin() + x
        y = torch.cond(y.sum() > 0, lambda v: self.inner(v).sin(), lambda v: v.sin() * 2, (y,))
        i, y = torch.while_loop(lambda i, v: i < 3, lambda i, v: (i + 1, v.cos() + x), (torch.tensor(0), y))
        return y, i


class Mapped(nn.Module):
    def forward(self, x, y):
        return torch._higher_order_ops.map(lambda row, other: row.sin() + other, x, y)


class Nested(nn.Module):
    def forward(self, pair, table, times, mode, absent):
        y = pair[0] * times + pair[1] + table["bias"]
        return {"sum": y, "rest": (y.relu() if mode == "relu" else y, pair[0], 7, None)}


class Mutating(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("seen", torch.zeros(3))

    def forward(self, x):
        self.seen.add_(x.sum(0))
        x.mul_(2)
        torch.ops.aten._print("seen")
        return x + self.seen


class Unruled(nn.Module):
    """nndb has no shape rules for these ops, so it has only the file's word."""

    def forward(self, x):
        y = torch.special.bessel_j0(x.repeat(2, 4))
        return y, torch.special.bessel_j1(x.nonzero().float())


def save_as_before_2_8(name):
    """The layout that torch.export.load still reads, with weights that torch.save has pickled."""
    artifact = serialize.serialize(torch.export.load(f"{name}.pt2"))
    with zipfile.ZipFile(f"{name}.flat.pt2", "w") as archive:
        archive.writestr("serialized_exported_program.json", artifact.exported_program)
        for part in ("state_dict", "constants", "example_inputs"):
            archive.writestr(f"serialized_{part}.pt", getattr(artifact, part))
        archive.writestr("version", ".".join(map(str, schema.SCHEMA_VERSION)))


def spell(value):
    """A literal argument as JSON, with values by name."""
    if isinstance(value, torch.fx.Node):
        return {"value": value.name}
    if isinstance(value, (list, tuple)):
        return [spell(item) for item in value]
    if value is None or isinstance(value, (bool, int, str)):
        return value
    return {"text": str(value)}


def describe_node(node):
    named = {}
    if isinstance(node.target, torch._ops.OpOverload):
        names = [argument.name for argument in node.target._schema.arguments]
        named = {**dict(zip(names, node.args, strict=False)), **node.kwargs}
    places = re.findall(r'File "(.*)", line (\d+)', node.meta.get("stack_trace") or "")
    return {
        "name": node.name,
        "op": node.target._schema.name if named else node.target.__name__,
        "arguments": {name: spell(value) for name, value in named.items()},
        "modules": [path for path, _ in node.meta.get("nn_module_stack", {}).values()],
        "places": [f"{file}:{line}" for file, line in places],
    }


class Recorder(torch.fx.Interpreter):
    """Notes the type and shape that each tensor has in a real run."""

    def run_node(self, node):
        result = super().run_node(node)
        if isinstance(result, torch.Tensor):
            self.seen[node.name] = [str(result.dtype).removeprefix("torch."), list(result.shape)]
        return result


def save_arrays(path, tensors):
    numbers = {name: torch.as_tensor(t).detach() for name, t in tensors.items() if t is not None}
    np.savez(path, **{n: (t.float() if t.dtype == torch.bfloat16 else t).numpy() for n, t in numbers.items()})


def save(name, model, args, dynamic=None, functional=False):
    program = torch.export.export(model, args, dynamic_shapes=dynamic)
    torch.export.save(program.run_decompositions({}) if functional else program, f"{name}.pt2")
    program = torch.export.load(f"{name}.pt2")
    signature, weights = program.graph_signature, {**program.state_dict, **program.constants}
    given = [spec.arg for spec in signature.input_specs if spec.kind.name == "USER_INPUT"]
    fed = {
        arg.name: data
        for arg, data in zip(given, pytree.tree_leaves(args), strict=True)
        if not isinstance(arg, torch.export.graph_signature.ConstantArgument)
    }
    save_arrays(f"{name}.weights.npz", weights)
    save_arrays(f"{name}.inputs.npz", fed)
    recorder = Recorder(program.graph_module)
    recorder.seen = {}
    if not functional:
        recorder.run(*program._graph_module_flat_inputs(args, {}))
    results = pytree.tree_leaves(model(*args))
    save_arrays(f"{name}.outputs.npz", {f"output{i}": result for i, result in enumerate(results)})
    calls = [n for n in program.graph.nodes if n.op == "call_function" and n.target is not operator.getitem]
    with open(f"{name}.json", "w") as file:
        truth = {
            "inputs": list(fed),
            "outputs": list(signature.user_outputs),
            "paths": {spec.arg.name: spec.target for spec in signature.input_specs if spec.target},
            "nodes": [describe_node(node) for node in calls],
            "tensors": recorder.seen,
        }
        json.dump(truth, file)


batch, length = Dim("batch", min=2, max=64), Dim("length", min=8, max=512)
save("arguments", Arguments(), (torch.randn(2, 6), torch.tensor([0, 5, 2])))
save(
    "sizes",
    Sizes(),
    (torch.randn(4, 3, 11), torch.randn(4, 3, 23), 5),
    {"x": {0: batch, 2: length}, "longer": {0: batch, 2: 2 * length + 1}, "count": Dim.DYNAMIC},
)
save("weights", Weights(), (torch.randn(2, 4),))
save_as_before_2_8("weights")
save("unruled", Unruled(), (torch.randn(4, 3),), {"x": {0: batch}})
save("blocks", Blocks(), (torch.randn(2, 4),))
save("mapped", Mapped(), (torch.randn(3, 4), torch.randn(4)))
save("nested", Nested(), ((torch.randn(2), torch.randn(2)), {"bias": torch.randn(1)}, 3, "relu", None))
save("mutating", Mutating(), (torch.randn(2, 3),), functional=True)
