"""What each target starts from: small models and files of the tests' own, and ONNX's operator tests."""

import io
import json
import pathlib
import zipfile

import numpy as np
import onnx

from driver import MODELS, ROOT
from graphs import Graph
from paddle_models import paddle_case
from random_graphs import RandomGraph
from torch_models import case

SEPARATOR = b"\n=next file=\n"
LARGEST = 60_000


def subject():
    """The model on which commands, profiles and data are tried."""
    g, taken, other = Graph(), Graph(prefix="t"), Graph(prefix="o")
    x = g.input("x", ["batch", 3, "height", 8])
    y = g.Relu(g.Conv(x, g.weight(4, 3, 3, 3, name="w"), name="/layer1/Conv", strides=[2, 2]), outputs="y")
    flat = g.Reshape(g.Identity(y), g.Concat(g.Shape(x, end=1), g.const([-1]), axis=0))
    branches = {"then_branch": taken.block(taken.Neg(flat)), "else_branch": other.block(other.Tanh(flat))}
    return g.model(g.If(g.input("c", [], "bool"), outputs="z", **branches))


def onnx_seeds():
    operators = pathlib.Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"
    files = [*MODELS.glob("cases/*.onnx"), *operators.glob("*/model.onnx")]
    yield from (file.read_bytes() for file in sorted(files))
    yield from (RandomGraph(seed, 8).model.SerializeToString() for seed in range(20))


def pt2_seeds():
    for path in sorted([*case("programs").glob("*.pt2"), case("control") / "exported.pt2"]):
        with zipfile.ZipFile(path) as archive:
            members = {name.rsplit("/", 1)[-1]: archive.read(name) for name in archive.namelist()}
        names = ["model.json", "model_weights_config.json", "model_constants_config.json"]
        names += [f"weight_{i}" for i in range(len(members)) if f"weight_{i}" in members]
        if all(name in members for name in names):
            graph = json.loads(
                members["model.json"], object_hook=lambda o: o | {"metadata": {}} if "target" in o else o
            )
            members["model.json"] = json.dumps(graph, separators=(",", ":")).encode()
            yield SEPARATOR.join(members[name] for name in names)
        yield path.read_bytes()


def paddle_seeds(extension):
    for name in ("control", "assorted"):
        for path in sorted(paddle_case(name, f"model{extension}").parent.rglob(f"*{extension}")):
            weights = path.with_suffix(".pdiparams")
            yield path.read_bytes() + SEPARATOR + (weights.read_bytes() if weights.exists() else b"")


def npy_seeds():
    data = np.arange(108).reshape(4, 3, 3, 3)
    arrays = [data.astype(dtype) for dtype in ("<f4", ">f8", "f2", "i8", "u1", "?", "c8", "U3", "S3")]
    for array in [*arrays, np.asfortranarray(arrays[0]), np.float32(1), np.zeros((0, 3))]:
        for save in (
            np.save,
            lambda f, a: np.savez(f, x=a, c=True),
            lambda f, a: np.savez_compressed(f, x=a),
        ):
            save(file := io.BytesIO(), array)
            yield file.getvalue()


def command_seeds():
    for line in (ROOT / "man" / "nndb-commands.7").read_text().splitlines():
        if line.startswith((".Dl ", "(nndb")):
            yield line.split(" ", 1)[1].encode()
    yield b"input x [n,3,h,8]f32\nbind n=2\nwhy z\nconstraints\nlinks y\nextract x..y\nundo\n"
    yield b"pass --step simplify; step; diff\nedit @0 strides=[1,1]; rename y q; shape 'op:Conv&not:q~2'\n"
    yield b'remove y; output add *; replace w x; assert shape z is [batch,?]; echo "$a" # b\n'


SEEDS = {
    "onnx": onnx_seeds,
    "desc": lambda: paddle_seeds(".pdmodel"),
    "weights": lambda: paddle_seeds(".pdmodel"),
    "pir": lambda: paddle_seeds(".json"),
    "pt2": pt2_seeds,
    "npy": npy_seeds,
    "profile": lambda: (path.read_bytes() for path in sorted(ROOT.glob("passes/**/*.profile"))),
    "commands": command_seeds,
}
