"""Drawings, read back with Graphviz and an XML parser and compared with the ONNX graph."""

import collections
import html
import json
import os
import re
import signal
import struct
import subprocess
import xml.etree.ElementTree as ET

import onnx
import pytest

from driver import MODELS, NNDB, ROOT, ask, nndb, refusal, say
from graphs import Graph
from processes import children_of, wait_until

ZOO = MODELS / "zoo"
RESNET = ZOO / "resnet18-legacy.onnx"
SVG = "{http://www.w3.org/2000/svg}"

Box = collections.namedtuple("Box", "kind lines")


def rows(item):
    cells = re.findall(r"<font[^>]*>(?:<b>)?(.*?)(?:</b>)?</font>", item.get("label", ""))
    return [html.unescape(cell) for cell in cells]


class Drawing:
    """A DOT file as Graphviz parses it. An op goes by its node's name, anything else by its title."""

    def __init__(self, folder, model, words=""):
        path = folder / "picture.dot"
        self.answer = ask(model, f"render {words} -o {path}")
        run = subprocess.run(["dot", "-Tdot_json", path], capture_output=True, check=True)
        graph = json.loads(run.stdout)
        objects = graph.get("objects", [])
        found = {item["_gvid"]: item for item in objects if item["name"].startswith("n")}
        keys = {
            gvid: item["tooltip"] if item.get("tooltip") else rows(item)[0] for gvid, item in found.items()
        }
        self.caption = rows(graph)
        self.all = [Box(item["class"], rows(item)) for item in found.values()]
        self.boxes = dict(zip(keys.values(), self.all, strict=True))
        self.edges = {(keys[edge["tail"]], keys[edge["head"]]): edge for edge in graph.get("edges", [])}
        self.clusters = [
            (rows(item)[0], {keys[gvid] for gvid in item["nodes"]})
            for item in objects
            if item["name"].startswith("cluster")
        ]
        assert len(self.all) == self.answer["boxes"]

    def of_kind(self, kind):
        return {key for key, box in self.boxes.items() if box.kind == kind}

    def label(self, tail, head):
        return " ".join(row.strip() for row in rows(self.edges[tail, head]))


def svg_texts(path):
    return [text.text.replace("\xa0", " ") for text in ET.parse(path).iter(SVG + "text")]


def chain(count, name=lambda i: None):
    g = Graph()
    value = g.input("x", [2])
    for i in range(count):
        value = g.Relu(value, name=name(i))
    return g


@pytest.mark.parametrize("name", ["resnet18-legacy", "resnet18-dynamo", "lstm-legacy", "squeezenet-legacy"])
def test_boxes_and_edges_are_those_of_the_graph(tmp_path, name):
    graph = onnx.load(ZOO / f"{name}.onnx", load_external_data=False).graph
    constants = {weight.name for weight in graph.initializer}
    sources = {value.name: value.name for value in graph.input if value.name not in constants}
    inputs, ops, edges = set(sources), {}, set()
    for node in graph.node:
        if node.op_type == "Constant" or (node.op_type == "Identity" and node.input[0] in constants):
            constants.update(node.output)
            continue
        ops[node.name] = node.op_type
        edges |= {(sources[value], node.name) for value in node.input if value in sources}
        sources |= {value: node.name for value in node.output if value}
    edges |= {(sources[value.name], value.name) for value in graph.output}

    drawing = Drawing(tmp_path, ZOO / f"{name}.onnx")
    assert {key: drawing.boxes[key].lines[0] for key in drawing.of_kind("op")} == ops
    assert drawing.of_kind("input") == inputs
    assert drawing.of_kind("output") == {value.name for value in graph.output}
    assert set(drawing.edges) == edges
    assert drawing.answer["nodes"] == len(graph.node)
    assert not drawing.answer["folded"]


def test_a_block_has_stubs_shapes_attributes_and_weights(tmp_path):
    drawing = Drawing(tmp_path, RESNET, "scope:layer2.0")
    before, conv = "/layer1/layer1.1/relu_1/Relu_output_0", "/layer2/layer2.0/conv1/Conv"
    assert drawing.of_kind("from") == {before}
    assert drawing.of_kind("to") == {"/layer2/layer2.0/relu_1/Relu_output_0"}
    assert drawing.clusters == [("layer2.0", drawing.of_kind("op"))]
    assert drawing.label(before, conv) == "float32[batch, 64, (height+3)//4, (width+3)//4]"
    text = "\n".join(drawing.boxes[conv].lines)
    assert "strides [2, 2]" in text and "1: float32[128, 64, 3, 3]" in text
    assert "dilations" not in text


def test_the_picture_in_the_readme_is_what_the_command_draws(tmp_path):
    say(ROOT / "examples" / "resnet18.onnx", f"render scope:layer2.0 -o {tmp_path}/block.svg")
    assert sorted(svg_texts(tmp_path / "block.svg")) == sorted(svg_texts(ROOT / "docs" / "block.svg"))


def test_constants_are_rows_unless_nothing_drawn_reads_them(tmp_path):
    g = Graph()
    target = g.Identity(g.Constant(value_ints=[3, -1], name="target"))
    g.Reshape(g.input("x", [6]), target, name="reshape")
    g.weight(20, 20, name="spare")
    model = g.save(tmp_path)
    drawing = Drawing(tmp_path, model)
    assert drawing.of_kind("op") == {"reshape"} and drawing.of_kind("weight") == {"spare"}
    assert "1: int64[2] = [3, -1]" in drawing.boxes["reshape"].lines
    assert drawing.answer["nodes"] == 3
    assert Drawing(tmp_path, model, "op:Constant").of_kind("op") == {"target"}


def test_inputs_and_outputs_are_told_apart(tmp_path):
    g = Graph()
    x = g.input("x", [6])
    left, right = g.Split(g.Mul(x, x, name="square"), g.const([2, 4]), outputs=2, name="split")
    g.Concat(g.Relu(right, name="relu"), left, axis=0, name="concat")
    drawing = Drawing(tmp_path, g.save(tmp_path))
    assert drawing.edges["x", "square"]["headlabel"] == "0,1"
    assert drawing.edges["split", "concat"]["headlabel"] == "1"
    assert drawing.label("split", "concat") == "out 0: float32[2]"
    assert drawing.label("split", "relu") == "out 1: float32[4]"


def test_blocks_are_clusters_with_what_they_capture(tmp_path):
    g, body, then, otherwise = Graph(), Graph(prefix="b"), Graph(prefix="t"), Graph(prefix="e")
    outer = g.Relu(g.input("x", [2]), name="outer")
    body.input("i", [], "int64")
    go, state = body.input("go", [], "bool"), body.input("state", [2])
    then_branch = then.block(then.Add(state, outer, name="add"))
    else_branch = otherwise.block(otherwise.Neg(state, name="neg"))
    chosen = body.If(go, then_branch=then_branch, else_branch=else_branch, name="if")
    g.Loop(g.input("n", [], "int64"), "", "x", body=body.block(go, chosen), name="loop", outputs="y")
    model = g.save(tmp_path, "y")
    drawing = Drawing(tmp_path, model)
    assert {title.split()[0]: members for title, members in drawing.clusters} == {
        "body": {"i", "go", "state", "if", "add", "neg"},
        "then_branch": {"add"},
        "else_branch": {"neg"},
    }
    wires = "x-outer outer-add state-add state-neg add-if neg-if go-if if-loop go-loop n-loop x-loop loop-y"
    assert set(drawing.edges) == {tuple(wire.split("-")) for wire in wires.split()}
    part = Drawing(tmp_path, model, "loop")
    assert part.of_kind("op") == {"loop", "if", "add", "neg"} and (outer, "add") in part.edges


def test_a_broken_graph_shows_what_is_wrong(tmp_path):
    g = Graph()
    g.Add("nowhere", g.op("Mystery", g.input("x", [2]), domain="acme", name="mystery"), name="add")
    g.Relu("b", outputs="a", name="first")
    g.Relu("a", outputs="b", name="second")
    drawing = Drawing(tmp_path, g.save(tmp_path))
    assert drawing.of_kind("dangling") == {"nowhere"}
    assert "unknown op of acme" in drawing.boxes["mystery"].lines
    assert drawing.label("mystery", "add") == "?"
    assert drawing.edges["mystery", "add"]["color"] != drawing.edges["x", "mystery"]["color"]
    assert {("first", "second"), ("second", "first")} <= set(drawing.edges)


def test_scopes_fold_to_the_deepest_level_that_fits(tmp_path):
    model = chain(240, lambda i: f"/stage{i // 60}/unit{i // 10 % 6}/Relu_{i}").save(tmp_path)
    units = Drawing(tmp_path, model)
    assert [box.lines[:2] for box in units.all if box.kind == "fold"] == [
        [f"unit{i % 6}", "10 nodes"] for i in range(24)
    ]
    assert "240 nodes, folded into 26 boxes" in units.caption
    assert Drawing(tmp_path, model, "--limit 10").of_kind("fold") == {f"stage{i}" for i in range(4)}
    assert not Drawing(tmp_path, model, "--limit 242").answer["folded"]
    assert "folded" in say(model, f"render -o {tmp_path}/a.dot")


@pytest.mark.parametrize(
    ("name", "first"),
    [(lambda i: f"/layers.{i // 2}/Relu_{i}", r"layers\.0 … layers\.\d+"), (lambda i: None, "Relu @0 … .*")],
)
def test_many_siblings_fold_into_runs(tmp_path, name, first):
    drawing = Drawing(tmp_path, chain(3001, name).save(tmp_path))
    folds = [box.lines for box in drawing.all if box.kind == "fold"]
    assert re.fullmatch(first, folds[0][0]) and len(folds) > 8
    assert sum(int(lines[1].split()[0]) for lines in folds) + len(drawing.of_kind("op")) == 3001
    assert len(drawing.edges) == len(drawing.all) - 1


def many_users(g):
    x = g.input("x", [2])
    for _ in range(3000):
        g.Relu(x)


def many_inputs(g):
    g.Concat(*(g.input(f"x{i}", [1]) for i in range(3000)), axis=0)


def many_weights(g):
    g.Sum(*[g.const([i]) for i in range(3000)][::2])


def no_nodes(g):
    for i in range(3000):
        g.input(f"x{i}", [1])


def dense(g):
    values = [g.input("x", [2])]
    for _ in range(150):
        values.append(g.Sum(*values))


def long_names(g):
    g.op("O" * 100_000, g.input("x" * 100_000, ["d" * 100_000] * 8), name="a/" * 50_000, text="t" * 100_000)


@pytest.mark.parametrize("build", [many_users, many_inputs, many_weights, no_nodes, dense, long_names])
def test_any_shape_of_graph_stays_within_the_limit(tmp_path, build):
    g = Graph()
    build(g)
    model, path = g.save(tmp_path), tmp_path / "a.svg"
    for limit in 10, 200:
        answer = ask(model, f"render --limit {limit} -o {path}")
        assert answer["nodes"] == len(g.nodes) and 0 < answer["boxes"] <= limit
        assert max(map(len, svg_texts(path))) < 100


@pytest.mark.parametrize("model", sorted(ZOO.rglob("*.onnx")), ids=lambda path: path.stem)
def test_real_models_are_drawn_quietly(tmp_path, model):
    run = nndb(model, "--json", "-c", f"render --limit 60 -o {tmp_path}/a.svg")
    assert run.returncode == 0 and all(line.startswith("note:") for line in run.stderr.splitlines())
    groups = ET.parse(tmp_path / "a.svg").iter(SVG + "g")
    boxes = [group for group in groups if group.get("class", "").startswith("node")]
    assert len(boxes) == json.loads(run.stdout)["boxes"] <= 60


ODD_NAMES = {
    **{name: name for name in ["a\"b'c", "<b>x</b>", "a&b &amp; &#65;", "{a|b}", "]]>--", "名前 é", "%s%n"]},
    **{name: name for name in [r"\N\G\E\T\H\L", r"a\nb\lc", "end\\", r"two\\", '\\"']},
    "a\nb\x1b[0m": r"a\x0ab\x1b[0m",
    "\u202e\uffff": r"\u202e\uffff",
    "bad~~": r"bad\xff\xc0",
}


@pytest.mark.parametrize("name", ODD_NAMES)
def test_names_stay_text(tmp_path, name):
    g = Graph()
    g.op(name, g.input(name, [2]), name="n", outputs="y")
    model = tmp_path / "model.onnx"
    model.write_bytes(g.model().SerializeToString().replace(b"~~", b"\xff\xc0"))
    run = nndb(model, "-c", f"render -o {tmp_path}/a.svg; render -o {tmp_path}/a.dot")
    assert (run.returncode, run.stderr) == (0, "")
    dot = subprocess.run(["dot", "-Tsvg", "-O", tmp_path / "a.dot"], capture_output=True)
    assert (dot.returncode, dot.stderr) == (0, b"")
    for path in tmp_path / "a.svg", tmp_path / "a.dot.svg":
        assert svg_texts(path).count(ODD_NAMES[name]) == 2
        tips = [link.get("{http://www.w3.org/1999/xlink}title") for link in ET.parse(path).iter(SVG + "a")]
        assert ODD_NAMES[name] in [tip.replace("\xa0", " ") for tip in tips]


@pytest.mark.parametrize(
    ("extension", "format", "start"),
    [
        ("SVG", "svg", b"<?xml"),
        ("Png", "png", b"\x89PNG"),
        ("pdf", "pdf", b"%PDF"),
        ("dot", "dot", b"digraph"),
        ("gv", "dot", b"digraph"),
    ],
)
def test_each_format_gives_the_same_bytes_every_time(tmp_path, extension, format, start):
    first, second = tmp_path / f"a.{extension}", tmp_path / f"b.{extension}"
    answer = ask(RESNET, f"render scope:layer2 -o {first}")
    assert answer == {"file": str(first), "format": format, "nodes": 11, "boxes": 13, "folded": False}
    ask(RESNET, "values", f"render -o {tmp_path}/c.dot", f"render scope:layer2 -o {second}")
    assert first.read_bytes().startswith(start) and first.read_bytes() == second.read_bytes()
    assert b"CreationDate" not in first.read_bytes()


def test_a_png_too_tall_to_read_is_folded(tmp_path):
    answer = ask(chain(500).save(tmp_path), f"render --limit 600 -o {tmp_path}/a.png")
    width, height = struct.unpack(">II", (tmp_path / "a.png").read_bytes()[16:24])
    assert answer["folded"] and width > 150 and height < 32767


def test_mistakes_are_named_and_write_nothing(tmp_path):
    for command in f"render -o {tmp_path}/a.jpg", f"render -o {tmp_path}/svg":
        assert ".svg, .png, .pdf, .dot or .gv" in refusal(RESNET, command)
    assert "--limit" in refusal(RESNET, f"render --limit 1 -o {tmp_path}/a.svg")
    assert "op:Nothing" in refusal(RESNET, f"render op:Nothing -o {tmp_path}/a.svg")
    assert "no folder" in refusal(RESNET, f"render -o {tmp_path}/absent/a.svg")
    assert not list(tmp_path.iterdir())


def test_ctrl_c_ends_the_layout_and_keeps_the_old_file(tmp_path):
    path = tmp_path / "a.svg"
    path.write_text("old")
    command = [NNDB, "--no-init", ZOO / "swin-legacy.onnx", "-c", f"render --limit 100000 -o {path}"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        (layout,) = wait_until(lambda: children_of(process.pid))
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.communicate(timeout=60)[1]
    assert path.read_text() == "old"
    with pytest.raises(ProcessLookupError):
        os.kill(layout, 0)
