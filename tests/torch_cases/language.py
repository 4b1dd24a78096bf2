"""What TorchScript has beyond tensors: containers, classes, state, loops that end early."""

import enum
from typing import Any, NamedTuple

import saving
import torch
from torch import Tensor


class Mode(enum.Enum):
    LOW = 1
    HIGH = 2


class Pair(NamedTuple):
    low: Tensor
    high: Tensor


class Total:
    def __init__(self, start: Tensor):
        self.sum = start
        self.count = 0

    def add(self, x: Tensor):
        self.sum = self.sum + x
        self.count += 1


@torch.jit.interface
class Layer(torch.nn.Module):
    def forward(self, input: Tensor) -> Tensor:
        pass


def size_of(thing: Any) -> int:
    if isinstance(thing, Tensor):
        return thing.numel()
    if torch.jit.isinstance(thing, list[int]):
        return len(thing)
    return -1


def shift(x: Tensor, by: Tensor | None = None) -> Tensor:
    return x if by is None else x + by


class Memory(torch.nn.Module):
    seen: list[Tensor]
    last: Tensor | None

    def __init__(self):
        super().__init__()
        self.register_buffer("steps", torch.zeros(()))
        self.calls = 0
        self.seen = [torch.ones(4)]
        self.last = None

    def forward(self, x):
        self.calls += 1
        self.steps = self.steps + 2
        self.seen.append(x[0])
        y = shift(x, self.last) * self.calls + self.steps + torch.stack(self.seen).sum(0)
        self.last = x
        return y


class Language(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.shared = torch.nn.Linear(4, 4)
        self.layers = torch.nn.ModuleList([torch.nn.Linear(4, 4), torch.nn.Tanh()])
        self.heads = torch.nn.ModuleDict({"a-b": torch.nn.Sequential(self.shared), "c": torch.nn.ReLU()})
        self.norm = saving.randomize_norms(torch.nn.BatchNorm1d(4))
        self.memory = Memory()
        self.mode = Mode.HIGH
        self.scales = {"één": 0.5, "two": float("inf")}
        self.offset = torch.randn(4)

    def forward(self, x: Tensor, rounds: int = 3):
        if x.dim() != 2:
            raise ValueError(f"x has {x.dim()} dimensions")
        total = Total(torch.zeros_like(x))
        named: dict[str, Tensor] = {}
        sizes = [1, 2]
        for name, head in self.heads.items():
            named[name.upper()] = head(x)
        for i in range(rounds):
            layer: Layer = self.layers[i % 2]
            total.add(layer.forward(self.memory(x)))
            sizes.append(i)
        while True:
            total.add(x)
            if total.count > 5:
                break
        with torch.no_grad():
            promise = torch.jit.fork(shift, self.shared(x), self.offset)
        low, high = torch.jit.wait(promise).chunk(2, 1)
        pair = Pair(low, high)
        chosen = pair.high if self.mode == Mode.HIGH else pair.low
        numbers: list[float] = x[0].tolist()
        label = "%d-%s" % (total.count, self.mode.name)  # noqa: UP031 (it is an op of its own)
        counts = [size_of(x), size_of(sizes), size_of("a"), len(label)]
        return (
            self.norm(total.sum),
            named["A-B"] + named.get("D", named["C"]),
            chosen.clamp(max=self.scales["two"]) * self.scales["één"],
            torch.tensor(sorted(numbers)),
            torch.tensor(counts + sizes[1:]),
            x[[0, 2], 1:] if len((x, rounds, x)[1:]) == 2 else x,
        )


saving.save_scripted(Language().eval())
saving.save_data(torch.jit.load("scripted.pt"), {"x": torch.randn(3, 4), "rounds": 4})
