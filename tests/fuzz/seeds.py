"""What each target starts from: small models and files of the tests' own, and ONNX's operator tests."""

import io
import json
import pathlib
import tempfile
import zipfile

import numpy as np
import onnx

from descs import affine, field, record
from driver import MODELS, ROOT, ask, nndb
from graphs import Graph
from paddle_models import TABLES, operators_case, paddle_case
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


def take_varint(stream):
    number, shift = 0, 0
    while (byte := stream.read(1)[0]) >= 128:
        number, shift = number | (byte & 127) << shift, shift + 7
    return number | byte << shift


def without_call_stacks(message, path=(1, 4, 4)):
    """They are nine tenths of a ProgramDesc. The path leads through blocks and ops to attributes."""
    stream, kept = io.BytesIO(message), []
    while stream.tell() < len(message):
        tag = take_varint(stream)
        value = stream.read(take_varint(stream)) if tag & 7 else take_varint(stream)
        if tag >> 3 == path[0] and path[1:]:
            value = without_call_stacks(value, path[1:])
        if tag >> 3 != path[0] or path[1:] or b"op_callstack" not in value[:16]:
            kept.append(field(tag >> 3, value))
    return b"".join(kept)


def cut_expressions(model, folder, stride):
    """A small program for each output of a large one."""
    names = [value["name"] for value in ask(model, "info")["outputs"]][::stride]
    script = [f"extract '..{name}'; save {folder}/{i}{model.suffix}\nundo" for i, name in enumerate(names)]
    nndb("-k", model, input="\n".join(script))
    return sorted(folder.glob(f"*{model.suffix}"))


def paddle_seeds(file, is_short):
    with tempfile.TemporaryDirectory() as scratch:
        paths = sorted(paddle_case("flow", file).parent.rglob(file))
        for table in TABLES:
            for model in operators_case(table, file).glob("*" + pathlib.Path(file).suffix):
                if model.stem in ("model", "old"):
                    folder = pathlib.Path(tempfile.mkdtemp(dir=scratch))
                    paths += cut_expressions(model, folder, 40 if is_short else 1)
        for path in paths:
            program, weights = path.read_bytes(), path.with_suffix(".pdiparams")
            if path.suffix == ".pdmodel" and len(program) > 4000:
                program = without_call_stacks(program)
            yield program + SEPARATOR + (weights.read_bytes() if weights.exists() else b"")


def weights_seeds():
    program = field(1, affine().encode())
    for dtype, shape in [("float32", (2,)), ("float32", ()), ("int64", (0, 2)), ("float32", (3, 2))]:
        yield program + SEPARATOR + record(np.ones(2, "float32")) + record(np.ones(shape, dtype))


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


def profile_seeds():
    yield from (path.read_bytes() for path in sorted(ROOT.glob("passes/**/*.profile")))


# Each takes whether a few will do.
SEEDS = {
    "onnx": lambda _: onnx_seeds(),
    "desc": lambda is_short: paddle_seeds("model.pdmodel", is_short),
    "weights": lambda _: weights_seeds(),
    "pir": lambda is_short: paddle_seeds("model.json", is_short),
    "pt2": lambda _: pt2_seeds(),
    "npy": lambda _: npy_seeds(),
    "profile": lambda _: profile_seeds(),
    "commands": lambda _: command_seeds(),
}
