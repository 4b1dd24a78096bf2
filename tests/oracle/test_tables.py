"""Tables with names of hundreds of characters, as converters from TensorFlow write them."""

import re

import pexpect
import pytest

from driver import NNDB, ask, flags, say
from graphs import Graph


def fused(block):
    return ";".join(
        f"StatefulPartitionedCall/model/{block}/{op}" for op in ["Conv2D", "BiasAdd", "Relu6"] * 2
    )


INPUT, OUTPUT, TYPE = fused("input") + ":0", fused("second") + ":0", "float32[2, 3]"


@pytest.fixture
def model(tmp_path):
    g = Graph()
    first = g.Relu(g.input(INPUT, [2, 3]), name=fused("first"), outputs=fused("first") + ":0")
    g.Neg(first, name="short", outputs="y")
    g.Abs(first, name="/" + "層" * 200 + "/Abs", outputs=OUTPUT)
    return g.save(tmp_path)


def on_terminal(model, *commands):
    words = ["--no-init", "--color=never", str(model), *flags(commands)]
    text = pexpect.spawn(NNDB, words, dimensions=(24, 80), encoding="utf-8", timeout=120).read()
    return [line.split("\x1b[K")[-1] for line in text.split("\r\n")[:-1]]


def in_columns(line):
    return line.replace("層", "##")


@pytest.mark.parametrize("command", ["nodes", "values", "path is:input y"])
def test_a_name_beside_its_id_gives_way(model, command):
    lines = list(map(in_columns, on_terminal(model, command)))
    assert max(map(len, lines)) <= 80
    assert len({line.index(TYPE) for line in lines}) == 1
    assert any(re.search(r" \.\.\..*first/Relu6", line) for line in lines)


def test_a_name_that_must_be_typed_stays_whole(model):
    lines = on_terminal(model, "info")
    assert f"inputs      {INPUT}" in lines and f"            {OUTPUT}" in lines
    assert len({line.index(TYPE) for line in lines[-4:] if TYPE in line}) == 1
    assert fused("first") in on_terminal(model, "show @0")[0]


def test_figures_stay_in_their_columns(model):
    heading, short, long, figures, _ = on_terminal(model, "verify")
    assert (short.split()[0], long) == ("y", OUTPUT)
    assert len(heading) == len(short) == len(figures) <= 80


def test_the_end_of_a_scope_selects_it(model):
    lines = on_terminal(model, "scopes StatefulPartitionedCall")
    assert max(map(len, lines)) <= 80
    end = [line.split()[0] for line in lines if "..." in line][-1].removeprefix("...")
    assert ask(model, f"nodes 'scope:{end}'")["nodes"][0]["id"] == 0


def test_wide_characters_are_shortened_too(model):
    assert max(len(in_columns(line)) for line in on_terminal(model, "cost --by scope")) <= 80


def test_a_pipe_and_json_have_whole_names(model):
    first, short, _ = say(model, "nodes").splitlines()
    assert first.split()[2] == ask(model, "nodes")["nodes"][0]["name"] == fused("first")
    assert short == f"@1  Neg   short  {TYPE}"


@pytest.mark.parametrize("command", ["half", "compare --optimized"])
def test_names_with_one_end_are_told_apart_by_ids(tmp_path, command):
    g = Graph()
    x = g.input("x", [2, 3])
    names = [f"/layer.{i}/{'attention/' * 8}Mul_output_0" for i in range(2)]
    path = g.save(tmp_path, *(g.Mul(x, g.const(1e30, "float32"), outputs=name) for name in names))
    rows = [line.split() for line in on_terminal(path, command) if line.count("Mul_output_0")]
    assert [ask(path, f"shape {row[0]}")["values"][0]["name"] for row in rows] == names
