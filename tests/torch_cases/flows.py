"""Programs with views, writes in place, containers and control flow, and what PyTorch makes of them.

The random programs only ever add positive numbers, so an output changes with an input exactly when
it depends on it.
"""

import importlib.util
import json
import pathlib
import random
import sys

import numpy as np
import torch
from torch import nn

HELPERS = """
from typing import Tuple
import torch
from torch import Tensor

def swap(a: Tensor, b: Tensor) -> Tuple[Tensor, Tensor]:
    return b, a

def nest(a: Tensor, b: Tensor) -> Tuple[Tensor, Tuple[Tensor, Tensor]]:
    return a + 1, swap(a, b)

def bump(a: Tensor, b: Tensor) -> Tensor:
    a[1].add_(b[0].sum() + b.sum())
    return b + 1
"""


class Program:
    def __init__(self, name, seed, has_control):
        self.random = random.Random(seed)
        self.name, self.count = name, 0
        self.inputs = [f"{name}_{letter}" for letter in "abcd"]
        self.lines, self.names, self.lists = [], [self.inputs[0]], []
        for name in self.inputs[1:]:
            self.define(f"{name} + 1", "")
        self.statements(4, "")
        if has_control:
            self.block()
        self.statements(4, "")
        self.outputs = self.random.sample(self.names[1:], 3)

    def pick(self):
        return self.random.choice(self.names)

    def fresh(self):
        self.count += 1
        return f"{self.name}_{self.count}"

    def define(self, expression, indent):
        self.names.append(self.fresh())
        self.lines.append(f"{indent}{self.names[-1]} = {expression}")

    def statements(self, count, indent):
        for _ in range(count):
            # No two lines add the same, so two branches never agree by chance.
            a, b, step = self.pick(), self.pick(), len(self.lines)
            values = [f"{a} + {b}", f"{a}.t()", f"{a}[:]", f"torch.ones_like({a}) + {b}"]
            values += [f"{a} + {b}.size(0)", f"swap({a}, {b})[0]", f"nest({a}, {b})[1][1] + 1"]
            values += [f"bump({a}, {b})"] + [f"torch.stack({n}).sum(0)" for n in self.lists]
            writes = [f"{a}[:, 0].add_({b}.sum() + {step})", f"{a}.add_({b} + {step})"]
            writes += [f"{a}.t()[1:].add_({step})"]
            writes += [f"{name}.append({b})" for name in self.lists]
            kind = self.random.random()
            if kind < 0.5:
                self.define(self.random.choice(values), indent)
            elif kind < 0.9 or indent:
                self.lines.append(indent + self.random.choice(writes))
            else:
                self.lists.append(self.fresh())
                self.lines.append(f"{self.lists[-1]} = [{a} + 1]")

    def block(self):
        condition = f"if bool({self.name}_flag.sum() > 0):"
        heads = self.random.choice([[condition, "else:"], [condition], ["for _ in range(6):"]])
        if heads[0] == condition:
            self.inputs.append(f"{self.name}_flag")
        for head in heads:
            outer = list(self.names)
            self.lines.append(head)
            self.statements(4, "    ")
            self.names = outer


def module_of(name, programs):
    inputs = [each for program in programs for each in program.inputs]
    body = [line for program in programs for line in program.lines]
    body.append("return " + ", ".join(each for program in programs for each in program.outputs))
    path = pathlib.Path(f"{name}.py").resolve()
    path.write_text(
        f"{HELPERS}\nclass Model(torch.nn.Module):\n    def forward(self, {', '.join(inputs)}):\n"
        + "".join(f"        {line}\n" for line in body)
    )
    spec = importlib.util.spec_from_file_location(name, path)
    module = importlib.util.module_from_spec(spec)
    sys.modules[name] = module
    spec.loader.exec_module(module)
    return module.Model(), {each: torch.rand(3, 3, dtype=torch.float64) + 1 for each in inputs}


def run(model, feed):
    """The outputs, and the inputs as the run leaves them."""
    inputs = [tensor.clone() for tensor in feed.values()]
    return list(model(*inputs)), inputs


def save_run(name, model, feed):
    np.savez(f"{name}.inputs.npz", **{key: tensor.numpy() for key, tensor in feed.items()})
    np.savez(f"{name}.outputs.npz", *(tensor.numpy() for tensor in run(model, feed)[0]))


def save_links(name, model, feed):
    """For each input, the outputs and the other inputs that change with it, down either branch."""
    links = {key: {"outputs": set(), "writes": set()} for key in feed}
    for sign in (1, -1):
        base = {key: sign * t if key.endswith("flag") else t for key, t in feed.items()}
        outputs, inputs = run(model, base)
        for key, found in links.items():
            other = run(model, base | {key: base[key] * (-1 if key.endswith("flag") else 2)})
            found["outputs"] |= {i for i, t in enumerate(outputs) if not t.equal(other[0][i])}
            found["writes"] |= {k for i, k in enumerate(feed) if not inputs[i].equal(other[1][i])}
            found["writes"].discard(key)
    pathlib.Path(f"{name}.json").write_text(json.dumps(links, default=sorted))
    save_run(name, model, feed)


class Box:
    def __init__(self, tensor: torch.Tensor, sizes: list[int]):
        self.tensor = tensor
        self.sizes = sizes


def halves(x: torch.Tensor, extra: int | None = None) -> tuple[int, int]:
    if extra is not None:
        return extra, extra
    return x.size(-2) // 2, (x.shape[-1] + 1) // 2


class Sizes(nn.Module):
    """Every output has a size that follows from Python's own values."""

    def __init__(self):
        super().__init__()
        self.mode, self.widths, self.scale = "wide", [2, 5, 3], 1.5

    def forward(self, x: torch.Tensor):
        if x.dim() != 3:
            raise ValueError("expected three axes")
        assert x.size(1) >= 2, "too few rows"
        n, h, w = x.shape
        sizes = list(x.shape[1:]) + [1] * 2
        before = torch.zeros(sizes)
        sizes[0] = 7
        sizes.insert(1, n)
        last = sizes.pop()
        sizes.reverse()
        parts = []
        for width in self.widths:
            parts.append(x[:, :, :1].repeat(1, 1, width))
        if self.mode == "wide":
            parts.extend([x, x])
        steps = []
        for i in range(h):
            steps.append(x[:, i])
        grown = x[0]
        for _ in range(n):
            grown = torch.cat([grown, x[0]])
        turned = x + 1
        early = turned * 2
        turned.unsqueeze_(0)
        turned.transpose_(1, 3)
        named = {"a": x[0], "b": x}
        named["c"] = x[:, 0]
        box = Box(x.flatten(1), [w, 2])
        return (
            before,
            torch.zeros(sizes + [last, len(sizes)]),
            torch.cat(parts, -1),
            torch.stack(steps),
            grown,
            early,
            turned * 2,
            named["c"] + 1,
            torch.zeros(box.sizes) + box.tensor.sum(),
            torch.zeros(halves(x)),
            torch.zeros(max(h, w), min([n, 3]), int(w * self.scale), x.numel() % 4 + 1),
        )


class Traps(nn.Module):
    """Sizes that a write changes behind the back of a careless analysis."""

    def __init__(self):
        super().__init__()
        self.count = 2
        self.register_buffer("calls", torch.zeros((), dtype=torch.int64))

    def forward(self, x: torch.Tensor):
        size = torch.tensor([2, 3])
        size[0].add_(x.size(0))
        first, second = [1], [2, 2]
        either = first if bool(x.sum() > 0) else second
        either.append(4)
        member = x + 1
        holder = [member, x + 2]
        holder[0].unsqueeze_(0)
        nested = [[1], [2]]
        for row in nested:
            row.append(3)
        target = torch.zeros(0)
        torch.add(x, x, out=target)
        self.count = x.size(1)
        self.calls.zero_()
        self.calls.add_(3)
        twin, other = x * 2, x * 2
        twin.add_(1)
        unread = x * 3
        unread[0].add_(x[1])
        return (
            torch.zeros(int(size[0])),
            torch.zeros(first),
            torch.zeros(second),
            member * 2,
            torch.zeros(nested[1]),
            target * 2,
            torch.zeros(self.count),
            torch.zeros(int(self.calls)),
            twin - other,
            torch.zeros_like(unread),
        )


torch.manual_seed(0)
model, feed = module_of("scripted", [Program(f"p{seed}", seed, seed % 4) for seed in range(32)])
torch.jit.script(model).save("scripted.pt")
save_links("scripted", model, feed)

model, feed = module_of("exported", [Program(f"p{seed}", seed, False) for seed in range(50, 62)])
program = torch.export.export(model, tuple(tensor.clone() for tensor in feed.values()))
torch.export.save(program, "exported.pt2")
save_links("exported", model, feed)

for name, model in ("sizes", Sizes()), ("traps", Traps()):
    torch.jit.script(model).save(f"{name}.pt")
    save_run(name, model, {"x": torch.rand(2, 3, 5)})
    save_run(f"{name}2", model, {"x": -torch.rand(4, 7, 2)})
