"""What each target starts from: small models and files of the tests' own, and ONNX's operator tests."""

import io
import json
import pathlib
import re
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


def with_constants(test, is_constant):
    """One of ONNX's operator tests, with some inputs stored in it, as exporters store axes and sizes."""
    model = onnx.load(test / "model.onnx")
    for index, value in enumerate(list(model.graph.input)):
        if value.type.HasField("tensor_type") and is_constant(index):
            model.graph.initializer.append(onnx.load_tensor(test / "test_data_set_0" / f"input_{index}.pb"))
            model.graph.initializer[-1].name = value.name
            model.graph.input.remove(value)
    return model.SerializeToString()


def onnx_seeds(is_short):
    operators = pathlib.Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"
    yield from (file.read_bytes() for file in sorted(MODELS.glob("cases/*.onnx")))
    for test in sorted(operators.iterdir())[:: 40 if is_short else 1]:
        yield with_constants(test, lambda index: index > 0)
        yield with_constants(test, lambda index: True)
    yield from (RandomGraph(seed, 8).model.SerializeToString() for seed in range(20))


def names_in(part):
    """The values that a part of an exported program speaks of."""
    return set(re.findall(r'{"(?:as_)?name": "(\w+)"}', json.dumps(part)))


def cut_program(model, stride):
    """A small program for each output of a large one."""
    graph, signature = model["graph_module"]["graph"], model["graph_module"]["signature"]
    nodes = [(node | {"metadata": {}}, names_in(node["outputs"])) for node in reversed(graph["nodes"])]
    for output, spec in list(zip(graph["outputs"], signature["output_specs"], strict=True))[::stride]:
        needed, kept = names_in(output), []
        for node, made in nodes:
            if made & needed:
                kept.insert(0, node)
                needed |= made | names_in(node["inputs"])
        fed = [i for i, given in enumerate(graph["inputs"]) if names_in(given) & needed]
        part = {"nodes": kept, "inputs": [graph["inputs"][i] for i in fed], "outputs": [output]}
        for table in ("tensor_values", "sym_int_values", "sym_bool_values"):
            part[table] = {name: value for name, value in graph[table].items() if name in needed}
        specs = {"input_specs": [signature["input_specs"][i] for i in fed], "output_specs": [spec]}
        yield model | {"graph_module": {"graph": graph | part, "signature": specs}, "guards_code": []}


def pt2_seeds(is_short):
    with zipfile.ZipFile(case("operators") / "exported.pt2") as archive:
        operators = json.loads(archive.read("exported/models/model.json"))
    for model in cut_program(operators, 20 if is_short else 1):
        yield SEPARATOR.join([json.dumps(model, separators=(",", ":")).encode(), *[b'{"config":{}}'] * 2])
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
    yield b"nodes op:Conv|@1..z&not:is:dynamic; values y*\nwalk dfs y --reverse; path x z\nboundary y\n"
    yield b"cost --by scope --depth 1 --top 2\nscopes; show /layer1/Conv; print w[0, 1:3, ::2]\nhistory y\n"
    yield b"break op:Identity; watch abs > 1e4\npass --step simplify\ncontinue; where; next; redo; abort\n"
    yield b"let a = Add([[1.5, -2]], w)\nlet b, c = Split(a, axis=-1, num_outputs=2)\nedit w 0.5\n"
    yield b"input x (1, 3, 9, 8) 2X3X12X8\nassert count op:Conv at-least 1; pass to-half keep=@0 keep-io=0\n"
    yield b'remove y; output add *; replace w x; assert shape z is [batch,?]; echo "$a" # b\n'


def profile_seeds():
    yield from (path.read_bytes() for path in sorted(ROOT.glob("passes/**/*.profile")))
    yield (ROOT / "examples" / "npu.profile").read_bytes()
    limits = ["types=f32,int64", "ranks=1..4,0", "shapes=static", "in1.ranks=..4", "out0.types=float32"]
    limits += [
        "attr.strides=2..,1",
        "attr.axis=0,true",
        "constant=1",
        "inputs=2",
        "outputs=1",
        "domain=ai.onnx",
    ]
    for limit in limits:
        yield f"ops Conv Concat ai.onnx.Reshape {limit}\nops Relu If Neg Tanh\n".encode()
        yield f"engine e # why\r\nall {limit}\nops Conv \\\n\tRelu Shape Concat".encode()


# Each takes whether a few will do.
SEEDS = {
    "onnx": onnx_seeds,
    "desc": lambda is_short: paddle_seeds("model.pdmodel", is_short),
    "weights": lambda _: weights_seeds(),
    "pir": lambda is_short: paddle_seeds("model.json", is_short),
    "pt2": pt2_seeds,
    "npy": lambda _: npy_seeds(),
    "profile": lambda _: profile_seeds(),
    "commands": lambda _: command_seeds(),
}
