"""The op table against ONNX's schemas, and the rules against ONNX's own tests."""

import random
import re
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

from driver import NNDB, ROOT, ask, nndb
from graphs import Graph

DOMAINS = dict(re.findall(r'#define (DOMAIN_\w+) "(.*)"', (ROOT / "ir/graph/op.h").read_text()))
ROW = re.compile(r'OP\(\w+, (\w+), "(\w+)", (\w+), \w+, \{ (\w+), (\w+) \}, \{ (\w+), (\w+) \}')


@pytest.fixture(scope="module")
def table():
    """The rule and the four bounds on arity, by domain and name."""
    text = " ".join(
        word for path in (ROOT / "ir/graph/ops").glob("*.def") for word in path.read_text().split()
    )
    return {
        (DOMAINS[domain], name): (rule, *(sys.maxsize if bound == "MANY" else int(bound) for bound in bounds))
        for domain, name, rule, *bounds in ROW.findall(text)
    }


def test_every_onnx_op_has_a_rule(table):
    ops = {(schema.domain, schema.name) for schema in onnx.defs.get_all_schemas_with_history()}
    assert sorted(op for op in ops if op not in table or table[op][0] == "infer_unknown") == []


def test_arity_admits_every_opset(table):
    """The least number of inputs stops at the first optional one, since none of those may be left out."""
    contributed = [
        s for s in get_all_operator_schema() if s.domain == "com.microsoft" and (s.domain, s.name) in table
    ]
    for schema in [*onnx.defs.get_all_schemas_with_history(), *contributed]:
        _, min_in, max_in, min_out, max_out = table[schema.domain, schema.name]
        optional = [index for index, given in enumerate(schema.inputs) if given.option.name == "Optional"]
        assert min_in <= schema.min_input and schema.max_input <= max_in, schema.name
        assert min_in <= min(optional, default=min_in) or schema.name in ("Loop", "Scan"), schema.name
        assert min_out <= schema.min_output and schema.max_output <= max_out, schema.name


def test_edit_doubts_just_the_attributes_that_the_schemas_lack(table, tmp_path):
    histories = {op: [] for domain, op in table if not domain}
    for schema in onnx.defs.get_all_schemas_with_history():
        if not schema.domain:
            histories[schema.name].append(schema)
    for schema in get_all_operator_schema():
        if not schema.domain and histories.get(schema.name) == []:
            histories[schema.name].append(schema)
    names = {op: {"typo"}.union(*(s.attributes for s in history)) for op, history in histories.items()}
    for opset in range(7, onnx.defs.onnx_opset_version() + 1):
        g, edits, lacking = Graph(opset), [], set()
        for op, history in histories.items():
            if earlier := [schema for schema in history if schema.since_version <= opset]:
                g.op(op, name=op)
                edits.append(" ".join([f"edit {op}", *(f"{name}=1" for name in names[op])]))
                current = max(earlier, key=lambda schema: schema.since_version)
                lacking |= {(op, name) for name in names[op] - set(current.attributes)}
        said = nndb(g.save(tmp_path), "-c", "; ".join(edits)).stderr
        assert set(re.findall(r"(\w+) has (?:no|the) attribute `(\w+)`", said)) == lacking, opset


def test_edit_doubts_what_a_change_of_op_leaves_and_what_it_cannot_check(tmp_path):
    g = Graph()
    g.Gelu(g.LeakyRelu(g.input("x", [2]), alpha=0.5, name="leaky"), domain="com.microsoft", name="other")
    path = g.save(tmp_path)
    assert "Relu has no attribute `alpha`; it has none" in nndb(path, "-c", "edit leaky op=Relu").stderr
    assert nndb(path, "-c", "edit leaky op=Relu alpha=").stderr == ""
    assert "`fast` is new to this Gelu" in nndb(path, "-c", "edit other fast=1").stderr


def test_onnx_node_cases(tmp_path):
    tools = ROOT / "tests" / "tools"
    subprocess.run([sys.executable, tools / "make-node-cases", tmp_path], check=True)
    tool = f"'{NNDB}' --no-init --json {{}} -c values"
    command = [sys.executable, tools / "score-shapes", "-v", "--min", "96", "--tool", tool, tmp_path]
    run = subprocess.run(command, capture_output=True, text=True)
    lines = run.stdout.splitlines()
    assert run.returncode == 0, "\n".join([line for line in lines if line.startswith("  ")] + lines[-1:])
    assert "no answer" not in run.stderr


NUMBERS = [0, 1, 1, 1, 2, 2, 3, 4, -1, -2, 65, 2**31, 2**62, 2**63 - 1, -(2**63), -(2**63) + 2**40 + 1]
REALS = [0.0, 0.5, 1.0, 2.0, -1.0, 1e-40, 1e38, float("inf"), float("nan")]
WORDS = [
    "",
    "SAME_UPPER",
    "VALID",
    "not_larger",
    "none",
    "bidirectional",
    "...i,i...->",
    "ii,",
    "->",
    "SPARSE",
]


def absurd_input(g, rng):
    roll, name, length = rng.random(), f"x{len(g.inputs)}", rng.choice([0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 64])
    if roll < 0.15:
        return g.const(rng.choices(NUMBERS, k=length), np.int64)
    if roll < 0.25:
        return g.const(rng.choices(REALS, k=length), np.float32)
    if roll < 0.4:
        return g.input(name, None)
    return g.input(name, rng.choices([0, 1, 1, 2, 2, 4, "n", "n", None, 2**62], k=length))


def absurd_attribute(rng, kind):
    length = rng.choice([1, 1, 2, 2, 2, 3, 4, 4, 70])
    return {
        "INT": rng.choice(NUMBERS),
        "INTS": rng.choices(NUMBERS, k=length),
        "FLOAT": rng.choice(REALS),
        "FLOATS": rng.choices(REALS, k=length),
        "STRING": rng.choice(WORDS),
        "STRINGS": rng.choices(WORDS, k=length),
    }.get(kind)


@pytest.mark.parametrize("opset", [10, 27])
def test_absurd_nodes_are_reported_without_a_crash(table, opset, tmp_path):
    rng, g, attributes = random.Random(opset), Graph(opset), {}
    for schema in [*onnx.defs.get_all_schemas_with_history(), *get_all_operator_schema()]:
        kinds = {name: attribute.type.name for name, attribute in schema.attributes.items()}
        attributes.setdefault((schema.domain, schema.name), {}).update(kinds)
    for (domain, op), (_, min_in, max_in, _, max_out) in sorted(table.items()):
        for _ in range(20 if (domain, op) in attributes else 0):
            inputs = [absurd_input(g, rng) for _ in range(rng.randint(min_in, min(max_in, min_in + 5)))]
            kinds = [pair for pair in sorted(attributes[domain, op].items()) if rng.random() < 0.5]
            attrs = {name: absurd_attribute(rng, kind) for name, kind in kinds}
            outputs = [f"y{len(g.nodes)}_{k}" for k in range(min(max_out, 4))]
            g.nodes.append(onnx.helper.make_node(op, inputs, outputs, domain=domain))
            g.nodes[-1].attribute.extend(
                onnx.helper.make_attribute(name, value) for name, value in attrs.items() if value is not None
            )
    assert len(ask(g.save(tmp_path), "check", status=1)["problems"]) > 1000
