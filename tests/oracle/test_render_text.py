"""Drawings in characters, read back line by line and compared with the ONNX graph."""

import collections
import json
import os
import pathlib
import random
import re

import onnx
import pexpect
import pytest
from onnx import TensorProto, helper

from drawings import Drawing, cells
from driver import MODELS, NNDB, ask, flags, nndb, refusal
from torch_models import case

ZOO = MODELS / "zoo"
RESNET = ZOO / "resnet18-legacy.onnx"
SAVED = pathlib.Path(__file__).parent / "drawings"
UTF8 = os.environ | {"LC_ALL": "C.UTF-8"}
DETAILS = ("bare", "low", "normal", "full")
WIDTHS = (20, 110, 9000)  # a list, a few boxes side by side, and any number


def answers(model, commands):
    run = nndb("--json", model, *flags(commands), env=UTF8)
    assert run.returncode == 0, run.stderr
    return [json.loads(line) for line in run.stdout.splitlines()]


def any_look(rng):
    return f"--detail {rng.choice(DETAILS)} --width {rng.choice(WIDTHS)} {rng.choice(['', '--ascii'])}"


def name_of(box):
    """An op's id, or what kind of terminal it is."""
    words = box.title.split()
    if words[0] == "from":
        return f"from {words[2]}"
    return words[0] if words[0] in ("to", "input", "output") else words[1]


class Truth:
    """What the onnx package says of a model. nndb is asked only which id it gives each node."""

    def __init__(self, path):
        self.graph = onnx.load(path, load_external_data=False).graph
        ids = {node["outputs"][0]: f"@{node['id']}" for node in ask(path, "nodes")["nodes"]}
        self.nodes = {ids[node.output[0]]: node for node in self.graph.node}
        self.constants = {tensor.name for tensor in self.graph.initializer}
        self.producers, self.users = {}, collections.defaultdict(set)
        for key, node in self.nodes.items():
            if node.op_type == "Constant" or (node.op_type == "Identity" and node.input[0] in self.constants):
                self.constants.add(node.output[0])
            self.producers |= dict.fromkeys(node.output, key)
            for name in node.input:
                self.users[name].add(key)
        self.ops = [key for key, node in self.nodes.items() if node.output[0] not in self.constants]

    def lines(self, drawn):
        """For each value that the drawn nodes touch, where it comes from and all that it goes to."""
        outputs = {value.name for value in self.graph.output}
        touched = {name for key in drawn for name in (*self.nodes[key].input, *self.nodes[key].output)}
        found = {}
        for name in touched - self.constants - {""}:
            source, ends = self.producers.get(name, "input"), list(self.users[name] & drawn)
            if source in drawn:
                ends += ["to"] * bool(self.users[name] - drawn) + ["output"] * (name in outputs)
            elif source != "input":
                source = f"from {source}"
            if ends:
                found[name] = (source, sorted(ends))
        return found


def ends_of(line):
    return name_of(line.source), sorted(name_of(box) for box, _ in line.ends)


def checked(truth, drawn, answer):
    drawing = Drawing(answer["text"])
    assert not answer["folded"] and len(drawing.boxes) == answer["boxes"], drawing.text
    assert {name_of(box) for box in drawing.boxes if name_of(box)[0] == "@"} == drawn, drawing.text
    assert sorted(map(ends_of, drawing.lines)) == sorted(truth.lines(drawn).values()), drawing.text
    assert max(map(len, drawing.rows)) <= answer["width"]
    return drawing


@pytest.mark.parametrize(
    "name",
    ["resnet18-legacy", "llama-dynamo", "llama-legacy", "swin-legacy", "shufflenet-dynamo", "t5-legacy"],
)
def test_lines_are_the_edges_of_real_models(name):
    rng, truth = random.Random(name), Truth(ZOO / f"{name}.onnx")
    starts = [rng.randrange(len(truth.ops)) for _ in range(14)]
    parts = [set(truth.ops[start : start + rng.randint(1, 36)]) for start in starts]
    commands = [f"render {' '.join(sorted(part))} --limit 300 {any_look(rng)}" for part in parts]
    for part, answer in zip(parts, answers(ZOO / f"{name}.onnx", commands), strict=True):
        checked(truth, part, answer)


def sized(name):
    """Each value has a size of its own, so a label says which value it is."""
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, [int(name[1:])])


def save(path, nodes, inputs, outputs, declared=()):
    graph = helper.make_graph(nodes, "g", inputs, outputs, value_info=declared)
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("test", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets), path)
    return path


def tangle(rng, path, with_cycles):
    """Nodes with several inputs and outputs, in scopes that may interleave."""
    values, nodes, scope = ["v1", "v2"], [], ""
    for i in range(rng.randint(2, 22)):
        if rng.random() < 0.3:
            scope = "".join(f"/{rng.choice('abc')}" for _ in range(rng.randint(0, 3)))
        near = values[-rng.choice([2, 5, 99]) :]
        inputs = rng.choices(near, k=rng.choice([1, 1, 2, 2, 3]))
        outputs = [f"v{len(values) + 1 + k}" for k in range(rng.choice([1, 1, 1, 2, 3]))]
        nodes.append(helper.make_node("Op", inputs, outputs, f"{scope}/Op_{i}", domain="test"))
        values += outputs
    for node in rng.choices(nodes, k=3 * with_cycles):
        node.input[0] = rng.choice(values)
    results = sorted({values[-1], rng.choice(values[2:])})
    declared = [sized(name) for name in values[2:] if name not in results]
    return save(path, nodes, map(sized, values[:2]), map(sized, results), declared)


@pytest.mark.parametrize("seed", range(int(os.environ.get("NNDB_DRAWING_SEEDS", 30))))
def test_lines_labels_and_slots_of_random_graphs(seed, tmp_path):
    rng = random.Random(seed)
    path = tangle(rng, tmp_path / "tangle.onnx", with_cycles=seed % 3 == 0)
    truth = Truth(path)
    parts = [
        {key for key in truth.ops if rng.random() < share} or {truth.ops[0]} for share in (1, 1, 0.6) * 3
    ]
    commands = [f"render {' '.join(sorted(part))} --limit 300 {any_look(rng)}" for part in parts]
    for part, answer in zip(parts, answers(path, commands), strict=True):
        drawing = checked(truth, part, answer)
        for line in drawing.lines if answer["detail"] != "bare" else ():
            if seed % 3 == 0 and not re.search(r"\[\d+\]", line.label or ""):
                continue  # nothing is inferred in a cycle
            value = "v" + re.search(r"\[(\d+)\]", line.label)[1]
            assert ends_of(line) == truth.lines(part)[value], drawing.text
            for box, slots in line.ends:
                if slots is not None and name_of(box) in part:
                    places = [
                        str(i) for i, name in enumerate(truth.nodes[name_of(box)].input) if name == value
                    ]
                    assert (slots or "0") == ",".join(places), drawing.text


@pytest.mark.parametrize("name", ["llama-legacy", "swin-legacy", "hard/fasterrcnn-legacy"])
def test_a_large_model_is_folded_to_fit(name):
    truth = Truth(ZOO / f"{name}.onnx")
    for answer in answers(ZOO / f"{name}.onnx", ["render --width 80", "render --width 80 --ascii"]):
        assert answer["folded"] and answer["nodes"] >= len(truth.nodes) and answer["width"] <= 80
        assert len(Drawing(answer["text"]).boxes) == answer["boxes"] <= 100


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.txt")), ids=lambda path: path.stem)
def test_saved_drawings(path):
    """The first line of a file is a model and its commands."""
    head, expected = path.read_text(encoding="utf-8").split("\n", 1)
    model, commands = head.split(" ", 1)
    assert nndb(ZOO / model, "-c", commands, env=UTF8).stdout == expected


def test_arguments_run_into_the_bodies_of_calls():
    """In torch_cases/control.py, the loop's state goes to one Linear in each branch."""
    model = case("control") / "scripted.pt"
    (answer,) = answers(model, ["render --width 9000"])
    (loop,) = (f"@{node['id']}" for node in ask(model, "nodes op:prim::Loop")["nodes"])
    lines = [line for line in Drawing(answer["text"]).lines if loop in line.source.title.split()]
    assert [sorted(box.title.split()[0] for box, _ in line.ends) for line in lines] == [
        ["aten::linear", "aten::linear", "prim::TupleConstruct"]
    ]


def test_a_module_that_is_called_twice_is_not_folded_into_one_box():
    (answer,) = answers(case("resnet") / "traced.pt", ["render @34 --limit 12"])
    assert len(re.findall(r"relu @\d+ \(2 nodes\)", answer["text"])) == 2


def test_a_basic_block_fits_a_small_pane():
    low, plain = answers(RESNET, ["render scope:layer1.0 --detail low", "render scope:layer1.0 --width 80"])
    assert low["width"] <= 50 and low["text"].count("\n") <= 16
    assert plain["detail"] == "normal" and not plain["folded"]


@pytest.mark.parametrize("look", ["--detail normal", "--detail full", "--detail full --ascii"])
def test_odd_names_keep_the_boxes_whole(look, tmp_path):
    names = ["畳み込み層", "e\u0301" * 5, "a" + "\u0301" * 40, "\u0301a", "長" * 300, "x" * 9999,
             "a\x1b[2J\tb\nc", "\u202eabc", "─▶│┌", "🙂\ufe0f\U0001f3fd", "שלום"]  # fmt: skip
    nodes = [helper.make_node("Relu", [f"v{i + 1}"], [f"v{i + 2}"], name) for i, name in enumerate(names)]
    path = save(
        tmp_path / "names.onnx", nodes, [sized("v1")], [onnx.ValueInfoProto(name=nodes[-1].output[0])]
    )
    truth = Truth(path)
    (answer,) = answers(path, [f"render {look}"])
    checked(truth, set(truth.ops), answer)
    assert answer["width"] <= 60 and answer["text"].replace("\n", "").isprintable()
    assert answer["text"].isascii() if "ascii" in look else names[0] in answer["text"]


@pytest.mark.parametrize(("count", "labels"), [(6, [f"[{i + 2}]" for i in range(6)]), (7, ["7 values"])])
def test_many_values_between_two_boxes_share_a_line_that_says_so(count, labels, tmp_path):
    middle = [f"v{i + 2}" for i in range(count)]
    nodes = [helper.make_node("Op", *ends, domain="test") for ends in ((["v1"], middle), (middle, ["v99"]))]
    path = save(tmp_path / "many.onnx", nodes, [sized("v1")], [sized("v99")], map(sized, middle))
    (answer,) = answers(path, ["render --detail low"])
    lines = Drawing(answer["text"]).lines
    assert sorted(line.label for line in lines if ends_of(line) == ("@0", ["@1"])) == labels


def test_ascii_is_used_without_a_utf8_locale():
    text = nndb(RESNET, "-c", "render scope:layer1.0", env=os.environ | {"LC_ALL": "C"}).stdout
    assert text.isascii() and len(Drawing(text).lines) == 6


@pytest.mark.parametrize(
    ("columns", "words", "note"),
    [(44, "", "--detail"), (30, "--detail full", "cut off at column 30"), (80, "", "(to Conv @24")],
)
def test_nothing_is_wider_than_the_terminal(columns, words, note):
    arguments = ["--no-init", str(RESNET), "-c", f"render scope:layer1.0 {words}"]
    env = UTF8 | {"NO_COLOR": "1", "PAGER": "cat"}
    screen = pexpect.spawn(NNDB, arguments, env=env, dimensions=(200, columns), encoding="utf-8").read()
    drawing = screen[screen.index("(from") :]
    assert max(len(cells(row)) for row in drawing.splitlines()) <= columns
    assert note in " ".join(drawing.split())


def test_what_a_pass_changed_is_marked():
    *_, answer = answers(RESNET, ["remove /layer1/layer1.0/relu/Relu", "render --diff --detail bare"])
    titles = {box.title for box in Drawing(answer["text"]).boxes}
    assert {"- Relu @20", "~ Conv @21", "Conv @19"} <= titles


def test_flags_that_do_not_suit_are_refused(tmp_path):
    assert "at most 300 boxes" in refusal(RESNET, "render --limit 301")
    assert "--width" in refusal(RESNET, "render --width 3")
    assert "bare" in refusal(RESNET, "render --detail some")
    assert "without -o" in refusal(RESNET, f"render --ascii -o {tmp_path}/a.svg")
