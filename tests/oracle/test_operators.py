"""The op table against ONNX's schemas, and the rules against ONNX's own tests."""

import re
import subprocess
import sys

import onnx
import pytest

from driver import NNDB, ROOT

DOMAINS = dict(re.findall(r'#define (DOMAIN_\w+) "(.*)"', (ROOT / "ir/graph/op.h").read_text()))
ROW = re.compile(r'OP\(\w+, (\w+), "(\w+)", (\w+), \w+, \{ (\w+), (\w+) \}, \{ (\w+), (\w+) \}')


@pytest.fixture(scope="module")
def table():
    """The rule and the four bounds on arity, by domain and name."""
    text = " ".join(word for path in (ROOT / "ir/graph/ops").glob("*.def") for word in path.read_text().split())
    return {
        (DOMAINS[domain], name): (rule, *(sys.maxsize if bound == "MANY" else int(bound) for bound in bounds))
        for domain, name, rule, *bounds in ROW.findall(text)
    }


def test_every_onnx_op_has_a_rule(table):
    ops = {(schema.domain, schema.name) for schema in onnx.defs.get_all_schemas_with_history()}
    assert sorted(op for op in ops if op not in table or table[op][0] == "infer_unknown") == []


def test_arity_admits_every_opset(table):
    for schema in onnx.defs.get_all_schemas_with_history():
        _, min_in, max_in, min_out, max_out = table[schema.domain, schema.name]
        assert min_in <= schema.min_input and schema.max_input <= max_in, schema.name
        assert min_out <= schema.min_output and schema.max_output <= max_out, schema.name


def test_onnx_node_cases(tmp_path):
    tools = ROOT / "tests" / "tools"
    subprocess.run([sys.executable, tools / "make-node-cases", tmp_path], check=True)
    tool = f"'{NNDB}' --no-init --json {{}} -c values"
    command = [sys.executable, tools / "score-shapes", "-v", "--min", "96", "--tool", tool, tmp_path]
    run = subprocess.run(command, capture_output=True, text=True)
    lines = run.stdout.splitlines()
    assert run.returncode == 0, "\n".join([line for line in lines if line.startswith("  ")] + lines[-1:])
    assert "no answer" not in run.stderr
