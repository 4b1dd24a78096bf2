"""Scripted modules whose inputs are not plain tensors. Each gives back what it was given."""

from typing import NamedTuple

import saving
import torch


class Pair(NamedTuple):
    left: torch.Tensor
    right: int


class Containers(torch.nn.Module):
    def forward(self, images: list[torch.Tensor], pair: Pair, table: dict[str, torch.Tensor]):
        return images, pair.left * pair.right, table


class Numbers(torch.nn.Module):
    def forward(
        self,
        n: int,
        sizes: list[int],
        mode: str,
        bias: torch.Tensor | None,
        scale: float = 2.5,
        on: bool = True,
    ):
        return n + 1, sizes, mode, bias, scale, on


class Bounded(torch.nn.Module):
    def forward(self, x):
        return x + 1


saving.save_scripted(Containers(), "containers.pt")
saving.save_scripted(Numbers(), "numbers.pt")
rows = torch.export.Dim("rows", min=5, max=9)
torch.export.save(
    torch.export.export(Bounded(), (torch.ones(6, 2),), dynamic_shapes=({0: rows},)), "bounded.pt2"
)
