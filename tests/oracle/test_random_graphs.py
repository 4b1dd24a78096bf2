"""No shape or element that nndb states of a random graph differs from a run in ONNX Runtime.

Set NNDB_SEEDS to a range such as 0:5000 for a longer search.
"""

import os
import random

import pytest

from driver import nndb
from judge import expose_all, judge_value, session, stated_values
from random_graphs import RandomGraph, random_sizes

SEEDS = range(*map(int, os.environ.get("NNDB_SEEDS", "0:25").split(":")))


def runs(graph):
    """Every value by name, at the graph's samples and at those other sizes that it accepts."""
    runner, rng = session(expose_all(graph.model)), random.Random(graph.seed)
    names = [output.name for output in runner.get_outputs()]
    for sizes in graph.samples + [random_sizes(rng) for _ in range(12)]:
        try:
            arrays = runner.run(names, graph.feeds(sizes))
        except Exception:
            if sizes in graph.samples:
                raise
            continue
        results = dict(zip(names, arrays, strict=True))
        if graph.is_valid_run(graph.feeds(sizes) | results):
            yield sizes, results


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_stated_is_wrong(seed, tmp_path):
    graph = RandomGraph(seed)
    stated = stated_values(graph.model)
    exact = [
        judge_value(stated[name], array, sizes)
        for sizes, arrays in runs(graph)
        for name, array in arrays.items()
    ]
    assert any(exact)

    path = tmp_path / "model.onnx"
    path.write_bytes(graph.model.SerializeToString())
    check = nndb(path, "-c", "check")
    assert check.returncode == 0, check.stdout + check.stderr
