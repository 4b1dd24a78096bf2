"""A module that writes through a view, and what PyTorch computes once its source is changed."""

import numpy as np
import saving
import torch
from torch.nn import functional


class Head(torch.nn.Module):
    def forward(self, y, rows: int):
        return y.reshape(rows, -1).softmax(1)


class Edited(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv2d(3, 4, 3, padding=1)
        self.head = Head()

    def forward(self, x, z):
        y = self.conv(x)
        y[:, 0].add_(z)
        return self.head(functional.leaky_relu(y, 0.25), x.size(0)).to(torch.float64)


def variant(x, z, padding=1, bias=True, slope=0.25, dim=1, last=torch.softmax, dtype=torch.float64):
    y = functional.conv2d(x, model.conv.weight, model.conv.bias if bias else None, padding=padding)
    y[:, 0].add_(z)
    return last(functional.leaky_relu(y, slope).reshape(len(x), -1), dim).to(dtype)


model = Edited().eval().requires_grad_(False)
inputs = {"x": torch.randn(2, 3, 5, 5), "z": torch.randn(1)}
x, z = inputs.values()
written = model.conv(x)
written[:, 0].add_(z)
activated = functional.leaky_relu(written, 0.25)

saving.save_data(model, inputs)
saving.save_scripted(model)
saving.save_exported(model, inputs, {"x": {0: "batch"}})
np.savez(
    "variants.npz",
    padding=variant(x, z, padding=(0, 2)),
    bias=variant(x, z, bias=False),
    slope=variant(x, z, slope=2.0),
    removed=variant(x, z, slope=1.0),
    dim=variant(x, z, dim=0),
    op=variant(x, z, last=torch.log_softmax),
    dtype=variant(x, z, dtype=torch.float16),
    activated=activated,
    head=model.head(activated, len(x)),
)
