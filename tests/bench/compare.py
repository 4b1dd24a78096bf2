"""`compare` beside Polygraphy's `run` with every value marked as an output."""

import pathlib
import shlex
import shutil
import sys
import tempfile

from measure import NNDB, Cost, heading, measure, row, times_faster
from runs import serve

from torch_models import case

POLYGRAPHY = str(pathlib.Path(sys.executable).with_name("polygraphy"))


def ours(model: pathlib.Path, other: pathlib.Path) -> Cost | None:
    """With the memory of nndb and its worker together."""
    cost = measure([*NNDB, str(model), "-c", shlex.join(["compare", str(other)])])
    with serve(*NNDB, "--json") as server:
        server.ask(shlex.join(["load", str(model)]))
        server.ask(shlex.join(["compare", str(other)]))
        return cost and Cost(cost.seconds, server.peak_megabytes())


def polygraphy(model: pathlib.Path, *words: object) -> list[str]:
    return [POLYGRAPHY, "run", str(model), "--onnxrt", "--onnx-outputs", "*", *map(str, words)]


def compare(whole: bool) -> None:
    """Polygraphy compares two files through saved outputs. One file with itself is its best case."""
    columns = ["Polygraphy, two files", "Polygraphy, one file twice", "Times faster", "Times less memory"]
    heading("Compare every value of two ONNX files", "Model", "nndb", *columns)
    for folder in sorted(case("full_size").iterdir(), reverse=True):
        with tempfile.TemporaryDirectory() as scratch:
            model, saved = folder / "model.onnx", pathlib.Path(scratch, "outputs.json")
            other = pathlib.Path(shutil.copy(model, scratch))
            steps = polygraphy(model, "--save-outputs", saved), polygraphy(other, "--load-outputs", saved)
            two = measure(["sh", "-c", " && ".join(map(shlex.join, steps))])
            own, one = ours(model, other), measure(polygraphy(model, "--onnxrt"))
        peaks = [cost.megabytes for cost in (one, two) if cost]
        less = f"{min(peaks) / own.megabytes:.1f}" if own and peaks else "-"
        row(folder.name, own, two, one, times_faster(own, one, two), less)
