"""Small TorchScript modules, one for each thing that a file may hold or that `prepare` must mend.

NAME.pt comes with NAME.inputs.npz and NAME.outputs.npz, and with what Python sees of it in NAME.json.
"""

import collections
import copy
import enum
import inspect
import json
import warnings
from typing import Any, NamedTuple, Optional

import numpy as np
import torch
import torch.nn.functional as F
from saving import randomize_norms
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

warnings.simplefilter("ignore")


def flatten(name, data):
    if isinstance(data, dict) or hasattr(data, "_fields"):
        members = data.items() if isinstance(data, dict) else data._asdict().items()
    elif isinstance(data, list | tuple):
        members = enumerate(data)
    else:
        return {name: np.asarray(data)}
    return {
        key: array for part, member in members for key, array in flatten(f"{name}.{part}", member).items()
    }


def save_data(name, judge, inputs):
    np.savez(f"{name}.inputs.npz", **{k: v for key in inputs for k, v in flatten(key, inputs[key]).items()})
    with torch.no_grad():
        outputs = tree_leaves(judge(*copy.deepcopy(list(inputs.values()))))
    np.savez(f"{name}.outputs.npz", **{f"output{i}": np.asarray(o) for i, o in enumerate(outputs)})


def count_ops(block, counts):
    for node in block.nodes():
        counts[node.kind()] += 1
        for inner in node.blocks():
            count_ops(inner, counts)
    return counts


def save(name, script_module, module, **facts):
    script_module.save(f"{name}.pt")
    weights = {**dict(module.named_parameters()), **dict(module.named_buffers())}
    np.savez(f"{name}.weights.npz", **{k: w.detach().float().numpy() for k, w in weights.items()})
    facts["modules"] = [path for path, _ in module.named_modules() if path]
    facts["ops"] = count_ops(torch.jit.load(f"{name}.pt").inlined_graph, collections.Counter())
    with open(f"{name}.json", "w") as file:
        json.dump(facts, file)


def trace(module, inputs):
    return torch.jit.trace(copy.deepcopy(module), tuple(inputs.values()), check_trace=False, strict=False)


def export(name, module, inputs, decompose=False):
    program = torch.export.export(copy.deepcopy(module), tuple(inputs.values()))
    torch.export.save(program.run_decompositions() if decompose else program, f"{name}.pt2")


def line_of(function, text):
    lines, first = inspect.getsourcelines(function)
    number = first + next(i for i, line in enumerate(lines) if text in line)
    return f"{inspect.getsourcefile(function)}:{number}"


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 4)
        self.norm = nn.BatchNorm1d(4)
        self.drop = nn.Dropout()

    def forward(self, x):
        y = self.linear(x)
        return torch.sigmoid(self.drop(self.norm(y)))


class Plain(nn.Module):
    """`wide` is large enough to be left unread, and `turned` does not lie packed in the file."""

    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList([Block(), Block()])
        self.heads = nn.ModuleDict({"first": nn.Linear(4, 4), "tied": nn.Linear(4, 4)})
        self.heads["tied"].weight = self.heads["first"].weight
        self.unused = nn.Linear(2, 2)
        self.wide = nn.Parameter(torch.randn(4, 5000))
        self.turned = nn.Parameter(torch.randn(4, 5000).t() / 100)
        self.register_buffer("part", torch.arange(9.0)[5:])

    def forward(self, x, scale: float = 2.0):
        for block in self.blocks:
            x = block(x)
        for head in self.heads.values():
            x = head(x)
        return x @ self.wide @ self.turned * scale + self.part


plain, inputs = Plain().eval(), {"x": torch.randn(3, 4)}
lines = {
    "sigmoid": line_of(Block.forward, "sigmoid"),
    "linear": line_of(nn.Linear.forward, "F.linear"),
    "linear_caller": line_of(Block.forward, "self.linear"),
}
save_data("plain", plain, inputs)
save("plain-scripted", torch.jit.script(plain), plain, lines=lines)
save("plain-traced", trace(plain, inputs), plain, lines=lines)


@torch.jit.script
class Scaler:
    def __init__(self, factor: float):
        self.factor = factor

    def apply(self, x):
        self.factor += 1.0
        return x * self.factor

    def __enter__(self):
        self.factor *= 2.0
        return self

    def __exit__(self, kind: Any, value: Any, traceback: Any):
        self.factor = 0.5


@torch.jit.interface
class Layer(nn.Module):
    def forward(self, input: Tensor) -> Tensor:
        pass


class Pair(NamedTuple):
    left: Tensor
    right: Tensor


class Mode(enum.Enum):
    FAST = 1
    EXACT = 2


def shifted(x, by: int = 2):
    return x + by


class Features(nn.Module):
    layer: Layer
    offset: Optional[Tensor]  # noqa: UP045
    absent: Optional[Tensor]  # noqa: UP045

    def __init__(self):
        super().__init__()
        self.layer = nn.Tanh()
        self.linear = nn.Linear(4, 4, bias=False)
        self.lstm = nn.LSTM(4, 4)
        self.by_number = nn.ModuleList([nn.Linear(4, 4), nn.Sigmoid()])
        self.by_name = nn.ModuleDict({"soft": nn.Softplus(), "hard": nn.ReLU()})
        self.scaler = Scaler(2.0)
        self.offset, self.absent = torch.randn(4), None
        self.mode, self.calls, self.seen = Mode.EXACT, 0, [7]
        self.register_buffer("total", torch.ones(4))

    def count(self, x):
        warnings.warn("counting", stacklevel=1)
        self.calls += 1
        self.seen.append(self.calls)
        self.total = self.total + x.sum(0)
        return x + self.calls + len(self.seen) + self.total

    def forward(self, x, number: int):
        futures = [torch.jit.fork(shifted, x), torch.jit.fork(self.linear, x)]
        with torch.no_grad():
            x = self.layer.forward(self.count(self.count(x)) / 20)
        scaler = Scaler(3.0)
        with scaler as entered:
            x = entered.apply(x)
        x = self.scaler.apply(self.scaler.apply(scaler.apply(x))) / 50
        picked: Layer = self.by_number[number]
        named: Layer = self.by_name["soft" if number == 0 else "hard"]
        x = named.forward(picked.forward(x))
        offset, absent = self.offset, self.absent
        if offset is not None and absent is None and self.mode == Mode.EXACT:
            x = x + offset
        for future in futures:
            x = x + torch.jit.wait(future)
        return Pair(x, self.lstm(x)[0])


features = torch.jit.script(Features().eval())
features.save("features.pt")
for number in (0, 1):
    inputs = {"x": torch.randn(3, 4), "number": number}
    save_data(f"features{number}", torch.jit.load("features.pt"), inputs)


class Training(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = randomize_norms(nn.BatchNorm2d(2))
        self.stateless = nn.BatchNorm2d(2, track_running_stats=False)
        self.instance = nn.InstanceNorm2d(2, track_running_stats=True)
        self.per_sample = nn.InstanceNorm2d(2)
        self.drops = nn.Sequential(nn.Dropout2d(), nn.Dropout(inplace=True), nn.AlphaDropout(), nn.RReLU())
        self.gru = nn.GRU(4, 4, 2, dropout=0.5)

    def forward(self, x):
        x = self.drops(self.instance(self.norm(x)) + self.stateless(x) + self.per_sample(x))
        x = F.scaled_dot_product_attention(x, x, x, dropout_p=0.5 if self.training else 0.0)
        return self.gru(x.sum(1))[0]


training, inputs = Training(), {"x": torch.randn(3, 2, 4, 4)}
traced = trace(training, inputs)
traced.load_state_dict(training.state_dict())  # tracing has moved the running statistics
traced.save("training-traced.pt")
torch.jit.script(training).save("training-scripted.pt")
export("training", training, inputs)
save_data("training", training.eval(), inputs)

norm = randomize_norms(nn.Sequential(nn.BatchNorm2d(2), nn.Dropout()))
export("decomposed", norm, {"input": inputs["x"]}, decompose=True)
save_data("decomposed", norm.eval(), {"input": inputs["x"]})


class AlwaysDropping(nn.Module):
    def forward(self, x):
        return F.dropout(x, 0.5, training=True)


torch.jit.script(AlwaysDropping().eval()).save("always-dropping.pt")


class Half(nn.Module):
    def __init__(self, dtype):
        super().__init__()
        self.dtype = dtype
        self.linear = nn.Linear(4, 4)
        self.last = nn.Linear(4, 4)

    def forward(self, x):
        x = F.softmax(self.linear(x).float(), 1).to(self.dtype)
        return self.last(x + torch.full([5], 0.1, dtype=self.dtype)[1:])


for name, dtype in [("half", torch.float16), ("bfloat", torch.bfloat16)]:
    half, x = Half(dtype).to(dtype).eval(), torch.randn(3, 4).to(dtype)
    trace(half, {"x": x}).save(f"{name}-traced.pt")
    torch.jit.script(half).save(f"{name}-scripted.pt")
    export(name, half, {"x": x})
    half.dtype = torch.float32
    save_data(name, half.float(), {"x": x.float()})


class Containers(nn.Module):
    def forward(
        self,
        x,
        nested: tuple[Tensor, tuple[Tensor, Tensor]],
        pair: Pair,
        two: list[Tensor],
        table: dict[str, Tensor],
        many: list[Tensor],
    ):
        first, second = two
        inner, last = nested[1]
        total = x + nested[0] * inner - last + pair[0] / pair[1] + first - second
        return total + table["a"] * table["b"] + torch.stack(many).sum(0), first


inputs = {
    "x": torch.randn(4),
    "nested": (torch.randn(4), (torch.randn(4), torch.randn(1))),
    "pair": Pair(torch.randn(4), torch.randn(4)),
    "two": [torch.randn(4), torch.randn(4)],
    "table": {"a": torch.randn(4), "b": torch.randn(2, 4)},
    "many": [torch.randn(4) for _ in range(3)],
}
save_data("containers-scripted", Containers(), inputs)
torch.jit.script(Containers()).save("containers-scripted.pt")
inputs["pair"] = tuple(inputs["pair"])  # a trace forgets the names
save_data("containers-traced", Containers(), inputs)
trace(Containers(), inputs).save("containers-traced.pt")


class Placed(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 4)

    def forward(self, x):
        return self.linear(x) + torch.ones(4, device=x.device) * torch.tensor([1.0, 2.0, 3.0, 4.0])


class Moving(nn.Module):
    def __init__(self):
        super().__init__()
        self.device = torch.device("cuda:1")

    def forward(self, x):
        on_gpu = x.device == torch.device("cuda:0")
        return x.cuda() + x.to(self.device) + torch.ones(4, device=torch.device("cuda:0")) + int(on_gpu)


placed, inputs = Placed().eval(), {"x": torch.randn(3, 4)}
save_data("placed", placed, inputs)
trace(placed, inputs).save("placed.pt")
torch.jit.script(Moving()).save("moving.pt")
save_data("moving", lambda x: 2 * x + 1, inputs)


class Methods(nn.Module):
    @torch.jit.export
    def decode(self, code):
        return code.exp()

    @torch.jit.export
    def encode(self, data):
        return data.log()


torch.jit.script(Methods()).save("methods.pt")
torch.jit.script(nn.Identity()).save("identity.pt")
torch.jit.script(nn.ParameterList([torch.ones(2)])).save("no-method.pt")
torch.save(plain.state_dict(), "checkpoint.pt")

quantized = torch.ao.quantization.quantize_dynamic(nn.Sequential(nn.Linear(4, 4)).eval())
inputs = {"input": torch.randn(3, 4)}
save_data("quantized", quantized, inputs)
torch.jit.script(quantized).save("quantized-scripted.pt")
torch.jit.freeze(torch.jit.script(quantized)).save("quantized-frozen.pt")
