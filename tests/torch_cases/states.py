"""A module that keeps state, with the shapes of its outputs in three calls one after another."""

import json
import pathlib

import saving
import torch
from torch import Tensor


def width_of(thing: Tensor | list[Tensor]) -> int:
    if isinstance(thing, Tensor):
        return thing.size(-1)
    return len(thing)


class States(torch.nn.Module):
    cast: list[Tensor]
    longer: list[Tensor]
    filled_late: list[Tensor]
    appended: list[Tensor]
    cache: list[int] | None

    def __init__(self):
        super().__init__()
        self.cast = [torch.rand(9, 4), torch.rand(5, 4)]
        self.longer, self.filled_late, self.appended = ([torch.rand(20)] for _ in range(3))
        self.grown, self.follower = torch.rand(20), torch.rand(20)
        self.cache = None

    def steady(self, x: Tensor):
        self.cast = [each.to(x.dtype) for each in self.cast]
        levels = dict([(name, x[:, : i + 1]) for i, name in enumerate(["a", "b"])])
        nested = [[level * 2 for level in levels.values()] for _ in [x]]
        return [torch.cat(self.cast), torch.cat(nested[0], 1), torch.zeros(width_of(x), width_of([x, x]))]

    def changing(self):
        found = [self.follower + 1, self.grown + 1]
        found += [torch.cat(self.longer), torch.cat(self.filled_late), torch.cat(self.appended)]
        self.follower = self.grown
        self.grown = torch.cat([self.grown, self.grown])
        self.longer = self.longer + [self.longer[0]]
        late = [self.filled_late[0]]
        self.filled_late = late
        late.append(late[0])
        kept = self.appended
        kept.append(kept[0])
        self.appended = kept
        cache = self.cache
        found.append(torch.zeros(1 if cache is None else len(cache)))
        self.cache = [1, 2]
        rows = [[1]]
        rows.clear()
        for _ in range(2):
            row = [2]
            rows.append(row)
            row.append(3)
        return found + [torch.zeros(rows[0]), torch.zeros(rows[1])]

    def forward(self, x: Tensor):
        a, b, c = self.steady(x)
        d, e, f, g, h, i, j, k = self.changing()
        return a, b, c, d, e, f, g, h, i, j, k


scripted = saving.save_scripted(States())
calls = [[list(output.shape) for output in scripted(torch.rand(3, 7))] for _ in range(3)]
pathlib.Path("shapes.json").write_text(json.dumps(calls))
