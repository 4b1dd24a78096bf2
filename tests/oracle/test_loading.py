"""Models as the onnx package writes them, and files that are no models."""

import pickle
import random
import shutil
import zipfile

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from driver import MODELS, ask, nndb, refusal, say
from graphs import Graph

RESNET = MODELS / "zoo" / "resnet18-legacy.onnx"
NUMERIC = [code for code in helper.get_all_tensor_dtypes() if code not in (8, 14, 15)]


def value(path, name):
    return ask(path, f"shape '{name}'")["values"][0]


@pytest.mark.parametrize("path", sorted(MODELS.glob("zoo/*.onnx")), ids=lambda path: path.stem)
def test_nodes_and_counts_match_the_file(path):
    graph = onnx.load(path, load_external_data=False).graph
    listed = [node for node in ask(path, "nodes")["nodes"] if "within" not in node]
    assert [(n["name"], n["op"], n["inputs"], n["outputs"]) for n in listed] == [
        (n.name, n.op_type, list(n.input), list(n.output)) for n in graph.node
    ]
    info = ask(path, "info")
    assert info["parameters"] == sum(int(np.prod(tensor.dims)) for tensor in graph.initializer)
    assert [i["name"] for i in info["inputs"]] == [i.name for i in graph.input]
    assert sum(info["ops"].values()) == info["nodes"] == len(listed) + info["nested_nodes"]


@pytest.mark.parametrize("raw", [True, False], ids=["raw", "typed"])
def test_every_element_type_in_both_encodings(tmp_path, raw):
    g, wanted = Graph(opset=25), {}
    for code in NUMERIC:
        dtype = helper.tensor_dtype_to_np_dtype(code)
        signed = not dtype.name.startswith(("u", "bool", "float8_e8"))
        array = np.array([1, -2 if signed else 2, 0.5], np.float32).astype(dtype)
        tensor = numpy_helper.from_array(array) if raw else helper.make_tensor("", code, [3], array)
        tensor.name = dtype.name
        g.weights.append(tensor)
        wanted[dtype.name] = numpy_helper.to_array(tensor).astype(np.float64).tolist()
    stated = {v["name"]: v for v in ask(g.save(tmp_path), "values")["values"]}
    assert {name: v["contents"] for name, v in stated.items()} == wanted
    assert all(v["dtype"] == name and v["shape"] == [3] for name, v in stated.items())
    assert stated["bfloat16"]["dtype"] == np.dtype(ml_dtypes.bfloat16).name


@pytest.mark.parametrize("encoding", ["raw", "varints", "external"])
def test_large_data_is_read_from_disk_when_a_shape_needs_it(tmp_path, encoding):
    sizes = [200 + k for k in range(600)]
    g = Graph()
    parts = g.Split(g.input("x", [sum(sizes)]), g.const(sizes, name="sizes"), outputs=len(sizes))
    if encoding == "varints":
        g.weights[0] = helper.make_tensor("sizes", TensorProto.INT64, [len(sizes)], sizes)
    path = tmp_path / "model.onnx"
    onnx.save(g.model(), path, save_as_external_data=encoding == "external", location="w.bin")
    assert value(path, parts[-1])["shape"] == [sizes[-1]]


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]], ids=["flat", "coordinates"])
def test_sparse_initializer(tmp_path, indices):
    model = Graph().model()
    values = numpy_helper.from_array(np.array([7, 9]), "s")
    model.graph.sparse_initializer.append(
        helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), [2, 3])
    )
    onnx.save(model, tmp_path / "m.onnx")
    assert value(tmp_path / "m.onnx", "s")["contents"] == [0, 7, 0, 0, 0, 9]


def test_every_attribute_kind(tmp_path):
    g, body = Graph(), Graph(prefix="b")
    body.Relu("x", outputs="r")
    tensor = numpy_helper.from_array(np.zeros((2, 300), np.float32))
    sparse = helper.make_sparse_tensor(
        numpy_helper.from_array(np.ones(1, np.int32)), numpy_helper.from_array(np.array([3])), [4]
    )
    kind = helper.make_sequence_type_proto(helper.make_tensor_type_proto(TensorProto.INT64, None))
    plain = dict(f=0.5, i=-3, s="é", fs=[1.5, 2.0], js=[1, 2], ss=["a", "b"])
    g.Custom(
        g.input("x", [1]), domain="my.ops", name="n", t=tensor, ts=[tensor], g=body.block("r"),
        gs=[body.block("r")], sp=sparse, sps=[sparse], tp=kind, tps=[kind], **plain,
    )  # fmt: skip
    (node,) = ask(g.save(tmp_path), "show n")["nodes"]
    assert node["domain"] == "my.ops"
    assert node["attributes"] == plain | dict(
        t="float32[2, 300]", ts=["float32[2, 300]"], g="block @1..@1", gs=["block @2..@2"],
        sp="int32[4]", sps=["int32[4]"], tp="sequence(int64)", tps=["sequence(int64)"],
    )  # fmt: skip


def test_an_initializer_listed_as_an_input_is_a_weight(tmp_path):
    g = Graph()
    g.Add(g.input("x", [3]), g.input("w", [3]))
    g.weight(3, name="w")
    path = g.save(tmp_path)
    assert [i["name"] for i in ask(path, "info")["inputs"]] == ["x"]
    assert [v["name"] for v in ask(path, "values is:param")["values"]] == ["w"]


def test_shuffled_nodes_give_the_same_shapes_in_a_valid_order(tmp_path):
    source = MODELS / "zoo" / "hard" / "swin-dynamo.onnx"
    model = onnx.load(source, load_external_data=False)
    nodes = list(model.graph.node)
    random.Random(0).shuffle(nodes)
    shuffled = helper.make_graph(nodes, "g", model.graph.input, model.graph.output, model.graph.initializer)
    model.graph.CopyFrom(shuffled)
    path = tmp_path / "m.onnx"
    path.write_bytes(model.SerializeToString())
    listed = ask(path, "nodes")["nodes"]
    pending = {name for node in listed for name in node["outputs"]}
    for node in listed:
        assert not pending.intersection(node["inputs"])
        pending.difference_update(node["outputs"])
    assert ask(path, "shape is:output") == ask(source, "shape is:output")


def test_a_cycle_and_a_dangling_name_leave_the_rest_usable(tmp_path):
    g = Graph()
    g.Add(g.input("x", ["n"]), "b", outputs="a")
    g.Relu("a", outputs="b")
    g.Relu("nowhere", outputs="c")
    g.Neg("x", outputs="y")
    path = g.save(tmp_path, "y", "b", "c")
    assert value(path, "y")["shape"] == ["n"]
    assert value(path, "c")["shape"] is None
    assert ask(path, "links a")["outputs"] == ["b"]
    assert len(ask(path, "walk topo")["nodes"]) == 4


def test_missing_weights_give_one_note():
    run = nndb(RESNET, "-c", "info; shape is:output")
    assert run.returncode == 0
    assert len(run.stderr.splitlines()) == 1 and "weights.bin" in run.stderr


@pytest.mark.parametrize("location", ["../secret.bin", "{folder}/secret.bin", "a/../../secret.bin"])
def test_external_data_stays_within_the_folder(tmp_path, location):
    (tmp_path / "secret.bin").write_bytes(np.array([41]).tobytes())
    (tmp_path / "m" / "a").mkdir(parents=True)
    g = Graph()
    g.const([0], name="w")
    onnx.external_data_helper.set_external_data(g.weights[0], location.format(folder=tmp_path))
    g.weights[0].ClearField("raw_data")
    run = nndb(g.save(tmp_path / "m", "w"), "-c", "shape w")
    assert run.stdout == "w  int64[1]\n" and "outside the model's folder" in run.stderr


@pytest.mark.parametrize(
    ("model", "scope", "op"),
    [
        ("resnet18-legacy", "layer2.0.downsample.0", "Conv"),
        ("resnet18-dynamo", "layer2.0.downsample.0", "Conv"),
        ("bert-legacy", "model.encoder.layer.0.attention.self", "Softmax"),
        ("bert-dynamo", "model.encoder.layer.0.attention.self", "Softmax"),
    ],
)
def test_scopes_are_the_modules_of_the_source(model, scope, op):
    nodes = ask(MODELS / "zoo" / f"{model}.onnx", f"nodes scope:{scope}&op:{op}")["nodes"]
    assert [node["scope"] for node in nodes] == [scope]


def archive(path, *names):
    with zipfile.ZipFile(path, "w") as file:
        for name in names:
            file.writestr(name, b"\0")


STRANGERS = {
    "No such file": lambda path: None,
    "empty": lambda path: path.touch(),
    "folder": lambda path: path.mkdir(),
    "truncated": lambda path: path.write_bytes(RESNET.read_bytes()[:5000]),
    "git lfs pull": lambda path: path.write_text("version https://git-lfs.github.com/spec/v1\nsize 9\n"),
    "HTML": lambda path: path.write_text("\n<!DOCTYPE html>\n<html><body>404</body></html>"),
    "text": lambda path: path.write_text('{"error": "not found"}'),
    "PyTorch checkpoint": lambda path: archive(path, "archive/data.pkl", "archive/data/0"),
    "pickle": lambda path: path.write_bytes(pickle.dumps({"w": [1.0]})),
    "safetensors": lambda path: path.write_bytes((8).to_bytes(8, "little") + b'{"w":{}}'),
    "single tensor": lambda path: onnx.save_tensor(numpy_helper.from_array(np.ones(3)), path),
    "not an ONNX model": lambda path: path.write_bytes(b"\xff\x01" * 99),
}


@pytest.mark.parametrize("cause", STRANGERS)
def test_a_file_that_is_no_model_gets_one_line_and_the_open_model_stays(tmp_path, cause):
    path = tmp_path / "bad.onnx"
    STRANGERS[cause](path)
    (line,) = refusal(path, "info").splitlines()
    assert cause in line.split("bad.onnx: ")[1]
    run = nndb("-k", RESNET, "-c", f"load {path}", "-c", "shape image")
    assert run.returncode == 1 and run.stdout.startswith("image  float32[batch")


def test_no_damage_to_a_file_crashes_nndb(tmp_path):
    rng, script = random.Random(0), []
    for source in (RESNET, MODELS / "cases" / "if-captures.onnx"):
        whole = source.read_bytes()
        for k in range(300):
            data = bytearray(whole[: rng.randrange(len(whole))] if k % 10 == 0 else whole)
            for _ in range(2 if data else 0):
                data[rng.randrange(len(data))] = rng.randrange(256)
            (tmp_path / f"{source.stem}{k}").write_bytes(data)
            script.append(f"load {source.stem}{k}; values; show *; links is:output; walk dfs; check\n")
    run = nndb("-k", input="".join(script), cwd=tmp_path, errors="replace")
    assert run.returncode == 1
    assert 100 < run.stdout.count(": ONNX") < 600


def test_a_model_rewritten_while_open_suggests_reload(tmp_path):
    path = shutil.copy(RESNET, tmp_path / "m.onnx")
    run = nndb(path, "-c", f"!: > {path}", "-c", "shape is:output")
    assert run.returncode == 0 and "1000" in run.stdout and "`reload`" in run.stderr


def test_names_from_a_model_never_steer_the_terminal(tmp_path):
    g = Graph()
    g.Relu(g.input("in\x1b[2J\x9b\u202e", [1]), name="a\nb", outputs="outXX")
    path = g.save(tmp_path)
    path.write_bytes(path.read_bytes().replace(b"outXX", b"out\xff\xc3"))
    text = say(path, "info", "nodes", "values", "show *", "links *", "path is:input is:output")
    assert all(line.isprintable() for line in text.splitlines())
    assert r"in\x1b[2J\u009b\u202e" in text and r"out\xff\xc3" in text
    assert ask(path, "nodes")["nodes"][0]["name"] == "a\nb"


@pytest.mark.parametrize("fault", ["damaged", "limit of 64"])
def test_a_fault_early_in_a_large_graph_ends_the_load(tmp_path, fault):
    g = Graph()
    x = g.Relu(g.input("x", [1]), name="spoil me")
    g.Constant(value=TensorProto(dims=[1] * (65 if "limit" in fault else 0), data_type=1, float_data=[1]))
    for _ in range(12000):
        x = g.Relu(x)
    path = g.save(tmp_path)
    if fault == "damaged":
        path.write_bytes(path.read_bytes().replace(b"\x08spoil me", b"\x7fspoil me"))
    assert fault in refusal(path, "info").split("model.onnx: ")[1]


def one_node(folder, node, functions=(), **weights):
    x, y = (helper.make_empty_tensor_value_info(name) for name in "xy")
    imports = [helper.make_opsetid("", 18), helper.make_opsetid("own", 1)]
    graph = helper.make_graph([node], "g", [x] if "x" in node.input else [], [y], **weights)
    model = helper.make_model(graph, opset_imports=imports, functions=functions, ir_version=8)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


def test_strings_that_cannot_be_read_are_refused(tmp_path):
    node = helper.make_node("Identity", ["w"], ["y"])
    external = TensorProto(
        name="w", data_type=TensorProto.STRING, dims=[2], data_location=TensorProto.EXTERNAL
    )
    external.external_data.add(key="location", value="model.onnx")
    assert "cannot be external" in refusal(one_node(tmp_path, node, initializer=[external]), "run")
    values = helper.make_tensor("w", TensorProto.STRING, [1], [b"a"])
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64([1])), [2])
    model = one_node(tmp_path, node, sparse_initializer=[sparse])
    assert "sparse tensors of strings" in refusal(model, f"compare {model}")


def test_a_function_that_was_inlined_is_checked_no_more(tmp_path):
    inner = [helper.make_node("Strange", ["a"], ["b"], domain="own")]
    function = helper.make_function("own", "F", ["a"], ["b"], inner, [helper.make_opsetid("own", 1)])
    model = one_node(tmp_path, helper.make_node("F", ["x"], ["y"], domain="own"), [function])
    assert "unknown op own.Strange\n" in say(model, "pass inline-functions", "check")


@pytest.mark.parametrize(
    "attrs, limit",
    [({f"a{i}": i for i in range(1025)}, 1024), ({"blocks": [helper.make_graph([], "b", [], [])] * 65}, 64)],
    ids=["attributes", "blocks"],
)
def test_a_node_of_absurd_size_is_refused(tmp_path, attrs, limit):
    model = one_node(tmp_path, helper.make_node("Wide", ["x"], ["y"], domain="own", **attrs))
    assert f"limit of {limit}" in nndb(model, "-c", "info").stderr
