"""Paddle's ops, one expression at a time, against Paddle itself. See paddle_cases/operators.py."""

import json
import random
import re

import numpy as np
import onnx
import pytest

from driver import ROOT, ask, flags, nndb
from judge import judge_value, session
from made import made_once
from paddle_models import (
    FORMATS,
    PADDLE,
    SCRIPTS,
    TABLES,
    operators_case,
    paddle_case,
    paddle_executes,
    paddle_python,
)
from running import answers, assert_same, members


class Program:
    """All the expressions of a table, in one of the formats."""

    def __init__(self, table, file):
        self.folder = operators_case(table, file)
        record = json.loads((self.folder / "record.json").read_text())
        self.runs, self.lines = record["runs"], record["lines"]
        self.runnable = self.folder / file
        self.model = next(self.folder.glob(f"old{self.runnable.suffix}"), self.runnable)
        fed = {value["name"] for value in ask(self.model, "info")["inputs"]}
        self.declarations = [f"input {name} {spec}" for name, spec in record["inputs"].items() if name in fed]

    def inputs(self, run):
        return self.folder / f"inputs{run}.npz"

    def outputs(self, run):
        return list(members(self.folder / f"outputs{run}.npz").values())

    def judge_each(self, judge, *columns):
        """Calls the judge for each output, and lists all the expressions for which it fails."""
        faults = []
        for index, (line, *cells) in enumerate(zip(self.lines, *columns, strict=True)):
            try:
                judge(line["marks"], *cells)
            except AssertionError as fault:
                place = self.lines[:index].count(line)
                faults.append(f"result {place} of {line['text']}\n    {' '.join(str(fault).split())[:400]}")
        if faults:
            pytest.fail("\n".join(faults), pytrace=False)

    def judge_results(self, run, results):
        def judge(marks, got, wanted):
            assert not isinstance(got, str), got
            assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
            if "~" not in marks:
                assert_same_numbers(got, wanted)

        self.judge_each(judge, results, self.outputs(run))


def assert_same_numbers(got, wanted):
    is_finite = np.isfinite(wanted)
    assert_same([got[~is_finite]], [wanted[~is_finite]])
    assert_same([got[is_finite]], [wanted[is_finite]], tolerance=2e-5)


@pytest.fixture(scope="module", params=[(table, file) for table in TABLES for file in FORMATS], ids="-".join)
def program(request):
    return Program(*request.param)


def test_shapes_are_exact(program):
    info = ask(program.model, *program.declarations, "info")

    def judge(marks, stated, *arrays):
        for array, sizes in zip(arrays, program.runs, strict=True):
            assert judge_value(stated, array, sizes) or "?" in marks, f"not stated in full: {stated}"
        assert "=" not in marks or None not in stated.get("contents", [None]), f"no elements: {stated}"

    program.judge_each(judge, info["outputs"], *map(program.outputs, range(len(program.runs))))


def test_check_finds_no_fault(program):
    run = nndb("--json", program.model, "-c", "check")
    problems = json.loads(run.stdout)["problems"]
    faults = [each for each in problems if each["severity"] == "error" or each["kind"] == "unknown-op"]
    assert not faults, "\n".join(f"{each['node']}: {each['message']}" for each in faults)


def results_one_by_one(program, run, names, file):
    """Each output, or why nndb cannot compute it. This is slow, and serves to name what fails."""
    files = [file.with_stem(str(index)) for index in range(len(names))]
    steps = [
        [f"extract '..{name}'", f"run {program.inputs(run)}", f"dump '{name}' -o {each}", "undo"]
        for name, each in zip(names, files, strict=True)
    ]
    said = nndb("--json", "-k", program.model, *flags(sum(steps, []))).stdout.splitlines()
    return [
        members(each)[name] if each.exists() else answer
        for name, each, answer in zip(names, files, said[1::4], strict=True)
    ]


def test_results_are_paddles(program, tmp_path):
    names = [value["name"] for value in ask(program.model, "info")["outputs"]]
    for run in range(len(program.runs)):
        file = tmp_path / "all.npz"
        whole = nndb(program.model, *flags([f"run {program.inputs(run)}", f"dump is:output -o {file}"]))
        if whole.returncode:
            program.judge_results(run, results_one_by_one(program, run, names, file))
            pytest.fail(whole.stderr)
        results = members(file)
        program.judge_results(run, [results[name] for name in names])


def test_the_conversion_runs_in_onnx_runtime(program, tmp_path):
    answers(program.model, f"save {tmp_path}/model.onnx")
    model = onnx.load(tmp_path / "model.onnx")
    onnx.checker.check_model(model, full_check=True)
    runner = session(model)
    for run in range(len(program.runs)):
        inputs = members(program.inputs(run))
        program.judge_results(run, runner.run(None, {x.name: inputs[x.name] for x in runner.get_inputs()}))


def test_paddle_runs_what_is_saved_again(program, tmp_path):
    saved = tmp_path / program.runnable.name
    answers(program.runnable, f"save {saved}")
    program.judge_results(0, paddle_executes(saved, program.inputs(0)))


@pytest.mark.parametrize("file", FORMATS)
def test_every_listed_op_is_run_by_a_test(file):
    """unit/test_definitions.c holds the list against the definitions."""
    table = (ROOT / "docs" / "paddle.md").read_text().partition("| Only in PIR |\n")[2].split("\n\n")[0]
    rows = [line.split("|")[2:5] for line in table.splitlines()]
    listed = {name for row in rows for name in re.findall(r"\w+", f"{row[0]} {row[1 + FORMATS.index(file)]}")}
    models = [Program(name, file).model for name in TABLES]
    if file.endswith(".pdmodel"):  # whose control flow takes ops of its own
        models += paddle_case("flow", file).parent.glob(f"*/{file}")
    used = {name for model in models for name in ask(model, "info")["ops"]}
    assert len(listed) > 200
    assert not listed - used - {name.removesuffix("_") for name in used}


ODD = [-(2**63), 2**63 - 1, -(2**31), 2**31 - 1, -70, -3, -1, 0, 1, 2, 5, 64, 65, 2**40]


def odd_list(rng):
    return str(rng.choices(rng.choice([ODD, [0, 1, 2]]), k=rng.choice([0, 1, 2, 3, 4, 6, 70]))).replace(
        " ", ""
    )


def damage(node, rng):
    """What `edit` is to do to one attribute or input."""
    inputs = [f"input{index}" for index in range(len(node["inputs"]))]
    target = rng.choice([*node["attributes"], *inputs] or ["axis"])
    choices = ["", rng.choice(ODD), odd_list(rng), odd_list(rng), "1e30"]
    return f"edit @{node['id']} {target}={rng.choice(choices)}"


def test_absurd_arguments_crash_nothing(program, tmp_path):
    rng = random.Random(1)
    nodes = ask(program.model, "show not:op:assign")["nodes"]
    edits = [damage(node, rng) for node in nodes if node["op"] != "scale" and rng.random() < 0.6]
    (tmp_path / "script").write_text("\n".join([*edits, "cost", f"save {tmp_path}/odd.onnx", "check"]))
    run = nndb("--json", "-k", program.model, "-x", tmp_path / "script")
    assert run.returncode == 1, run.stderr[-2000:]
    assert len(json.loads(run.stdout.splitlines()[-1])["problems"]) > len(edits) / 20


def test_a_program_desc_of_paddle_3_slices_as_that_does(tmp_path):
    script = SCRIPTS / "backward_slices.py"
    folder = made_once(
        PADDLE / "cases" / script.stem, [script], lambda draft: paddle_python(script, cwd=draft)
    )
    answers(folder / "model.pdmodel", f"run {folder}/inputs.npz", f"dump is:output -o {tmp_path}/y.npz")
    assert_same(list(members(tmp_path / "y.npz").values()), list(members(folder / "outputs.npz").values()))
