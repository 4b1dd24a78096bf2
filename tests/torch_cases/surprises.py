"""Small scripted modules, each with something that a run could get wrong in silence."""

import saving
import torch
from torch import Tensor


class Ramp(torch.nn.Module):
    """Once folded, it would broadcast a narrower input without complaint."""

    def forward(self, x: Tensor, pair: tuple[Tensor, Tensor]):
        if x.dim() == 2:
            ramp = torch.arange(x.size(1)) + torch.ones_like(pair[0]).sum()
        else:
            raise ValueError("not a matrix")
        return x + ramp + pair[1]


class NamedDevice(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.place = "cuda:1"

    def forward(self, x: Tensor):
        return x.to(self.place) + x.to(torch.device("cuda", 0))


class Rewritten(torch.nn.Module):
    """NaN is born twice: in a write through a view, and in a log after y has been cleaned."""

    def forward(self, x: Tensor):
        y = x * -1
        y[0].sqrt_()
        z = y + 1
        y[0].fill_(-1.0)
        return z, y.log()


for module in (Ramp(), NamedDevice(), Rewritten()):
    saving.save_scripted(module.eval(), f"{type(module).__name__}.pt")
