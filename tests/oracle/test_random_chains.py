"""`simplify` keeps the outputs of random chains of data movement, which give it much to merge.

Set NNDB_SEEDS to a range such as 0:5000 for a longer search.
"""

import os
import random

import numpy as np
import pytest
from onnx import numpy_helper

import random_graphs as recipes
from judge import expose_all, session
from rewrites import assert_same_tensors, rewritten

SEEDS = range(*map(int, os.environ.get("NNDB_SEEDS", "0:25").split(":")))
THEMES = [
    [recipes.reshape, recipes.flatten, recipes.squeeze, recipes.unsqueeze, recipes.transpose],
    [recipes.squeeze, recipes.unsqueeze, recipes.gather, recipes.reduce],
    [recipes.cut, recipes.concat, recipes.gather, recipes.split],
    recipes.ANY_TYPE,
]


def is_legal(node, arrays):
    """ONNX Runtime lets an empty operand of a Concat have any shape, which the specification does not."""
    if node.op_type != "Concat":
        return True
    return len({tuple(np.delete(arrays[name].shape, node.attribute[0].i)) for name in node.input}) == 1


class RandomChains(recipes.RandomGraph):
    def run(self, node):
        results = super().run(node)
        for k in range(len(self.samples)):
            if not is_legal(node, {name: self.arrays[name][k] for name in node.input if name}):
                raise recipes.Refused
        return results

    def step(self):
        x = self.tensors[-1] if self.chance(0.7) else self.rng.choice(self.tensors)
        try:
            self.tensors.append(self.rng.choice(THEMES[self.seed % len(THEMES)])(self, x))
        except recipes.Refused:
            pass


@pytest.mark.parametrize("seed", SEEDS)
def test_outputs_stay(seed):
    graph, rng = RandomChains(seed, steps=20), random.Random(seed)
    before, after = session(expose_all(graph.model)), session(rewritten(graph.model, "pass simplify"))
    names = [output.name for output in before.get_outputs()]
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.model.graph.initializer}
    for sizes in graph.samples + [recipes.random_sizes(rng) for _ in range(8)]:
        feeds = graph.feeds(sizes)
        try:
            arrays = weights | feeds | dict(zip(names, before.run(names, feeds), strict=True))
        except Exception:
            if sizes in graph.samples:
                raise
            continue
        if all(is_legal(node, arrays) for node in graph.model.graph.node):
            wanted = [arrays[output.name] for output in graph.model.graph.output]
            assert_same_tensors(after.run(None, feeds), wanted, 1e-5)
