"""`reduce` beside Polygraphy's `debug reduce`, on a NaN that is born in the middle of a model."""

import contextlib
import pathlib
import shlex
import sys

import numpy as np
import onnx
from measure import MODELS, NNDB, WORK, heading, measure, row, times_faster

from faults import middle_sum, outputs_of, with_nan_after
from judge import random_inputs
from rewrites import with_weights

POLYGRAPHY = str(pathlib.Path(sys.executable).with_name("polygraphy"))


def plant(name: str) -> list[str]:
    """Writes faulty.onnx and inputs.npz, and gives the inputs' shapes as Polygraphy takes them."""
    model, sizes = with_weights(MODELS / "zoo" / f"{name}.onnx")
    sums = [node.output[0] for node in model.graph.node if node.op_type == "Add"]
    place = sums[len(sums) // 2] if name.startswith("resnet") else middle_sum(model)
    onnx.save(with_nan_after(model, place), "faulty.onnx")
    inputs = random_inputs(model, sizes[0])
    np.savez("inputs.npz", **inputs)
    return [f"{key}:{list(array.shape)}".replace(" ", "") for key, array in inputs.items()]


def polygraphy(shapes: list[str]) -> list[str]:
    """Its manual's way to reduce with real tensors: save them all, and feed each cut from that file."""
    save = ["--onnx-outputs", "mark", "all", "--save-inputs", "in.json", "--save-outputs", "out.json"]
    check = [POLYGRAPHY, "run", "polygraphy_debug.onnx", "--onnxrt", "--validate"]
    fed = ["--load-inputs", "all.json"]
    steps = [
        ["run", "faulty.onnx", "--onnxrt", "--input-shapes", *shapes, *save],
        ["data", "merge", "in.json", "out.json", "-o", "all.json"],
        ["debug", "reduce", "faulty.onnx", "-o", "theirs.onnx", "--model-input-shapes", *shapes, *fed],
    ]
    steps[-1] += ["--mode", "bisect", "--check", *check, *fed]
    return ["sh", "-c", " && ".join(shlex.join([POLYGRAPHY, *step]) for step in steps)]


def nodes_in(path: str) -> int:
    return len(onnx.load(path).graph.node)


def reduce(whole: bool) -> None:
    heading("Reduce a model with a NaN", "Model", "Nodes", "nndb", "Polygraphy", "Times faster")
    folder = WORK / "reduce"
    folder.mkdir(exist_ok=True)
    with contextlib.chdir(folder):
        for name in ("resnet18-legacy", "bert-legacy"):
            shapes = plant(name)
            ours = measure([*NNDB, "faulty.onnx", "-c", "reduce nan --inputs inputs.npz -o ours.onnx"])
            assert not ours or any(np.isnan(out).any() for out in outputs_of("ours.onnx", "ours.npz"))
            theirs = measure(polygraphy(shapes))
            cells = [
                cost and f"{cost}, {nodes_in(path)} left"
                for cost, path in ((ours, "ours.onnx"), (theirs, "theirs.onnx"))
            ]
            row(name, nodes_in("faulty.onnx"), *cells, times_faster(ours, theirs))
