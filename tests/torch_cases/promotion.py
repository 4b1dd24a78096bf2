"""Calls that Python lets pass: numbers for tensors, and arithmetic on symbolic sizes."""

import math

import saving
import torch

aten = torch.ops.aten


class Promotion(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("kept", torch.randn(4))
        self.register_buffer("passing", torch.randn(4), persistent=False)
        self.plain = torch.randn(4)

    def forward(self, x, ids):
        n, mask, half, small = x.shape[0], x > 0, x.half(), ids.to(torch.int8)
        count = mask.sum().item()
        torch._check(count >= 0)
        sizes = [n // 2, (3 - 2 * n) // 4, (1 - 2 * n) % 5, -n, n**2, math.trunc(n / 3), torch.sym_max(n, 6)]
        copied = x.clone()
        copied[:, 1] = 2.5
        copied[mask] = 1
        return (
            half * 0.1 + 1,
            small + 3,
            small * 2.5,
            small // 2,
            ids / 2,
            1 - x,
            2 / (x + 10),
            aten.sub.Tensor(2, small),
            aten.mul.Tensor(0.5, ids),
            aten.div.Tensor_mode(ids, 3, rounding_mode="floor"),
            mask + True,
            mask & True,
            torch.full((2,), True),
            torch.where(mask, True, False),
            torch.where(mask, x, 0),
            mask.masked_fill(mask, False),
            x.masked_fill(mask, -math.inf),
            x * n + n / 4,
            x * torch.sym_float(n) ** 0.5,
            x * torch.sym_ite(n > 4, n, 2 * n),
            torch.cat([torch.full((1,), size) for size in sizes]),
            torch.ones(count, 2).sum(0),
            x[:, ids % 4],
            x.nonzero(),
            copied,
            *x.split([1, 3], 1),
            x.max(1).indices,
            x.var(1, correction=0),
            torch.nn.functional.pad(x, (1, 0), value=1),
            torch.arange(n, dtype=torch.float64) * self.kept[0] + self.passing[1] + self.plain[2],
            (x * 1j).imag,
        )


model = Promotion().eval()
inputs = {"x": torch.randn(5, 4), "ids": torch.tensor([7, -3, 2])}
saving.save_data(model, inputs, {"x": torch.randn(3, 4), "ids": torch.tensor([-8, 1, 0])})
saving.save_exported(model, inputs, {"x": {0: "n"}})
