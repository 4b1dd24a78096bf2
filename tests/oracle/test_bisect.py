"""`bisect`, and the checks that it shares with `reduce`."""

import json
import math
import os
import shlex

import pexpect
import pytest

from driver import NNDB, ROOT, ask, nndb, refusal
from faults import chain, program
from processes import wait_until
from running import answers
from screen import Screen
from torch_models import ENGINES, case

RENAMES = [f"rename v{i} u{i}" for i in range(10)]


@pytest.fixture
def model(tmp_path):
    return chain().save(tmp_path)


def test_one_bad_edit_among_hundreds_of_rewrites():
    story = ROOT / "examples" / "bisect.nndb"
    run = nndb("--json", case("gpt2") / "model.onnx", "-D", "LAYER=h.1", "-x", story, "-c", "redo")
    assert run.returncode == 0, run.stderr
    *_, found, verified, redone = map(json.loads, run.stdout.splitlines())
    assert found["rewrites"] > 400 and found["checks"] <= math.ceil(math.log2(found["rewrites"])) + 2
    assert found["guilty"]["command"].startswith("edit op:Softmax") and found["guilty"]["number"] == 2
    assert len(found["diff"]["changed"]) == 1
    assert verified["agrees"] and redone["redone"] == [found["guilty"]["command"]]


@pytest.mark.parametrize("place", [0, 4, 10])
def test_the_edit_is_found_wherever_it_lies(model, place):
    edits = [*RENAMES[:place], "edit w2 5", *RENAMES[place:]]
    *_, found, history = answers(model, *edits, "bisect", "history")
    assert found["guilty"]["number"] == place + 1
    assert [entry["state"] for entry in history["history"]] == ["done"] * place + ["undone"] * (11 - place)


def test_a_line_of_commands_finds_a_rewrite_within_a_pass():
    check = "assert count op:Identity at-least 5"
    commands = ["pass simplify", f"bisect {check}", check, "redo -r", check]
    _, found, before, _, after = answers(case("bert") / "model.onnx", *commands, status=1)
    assert found["guilty"]["pass"] == "eliminate-identity"
    assert before["holds"] and not after["holds"]


def test_nothing_is_guilty_while_the_check_passes(model):
    for edits in ([], RENAMES):
        assert ask(model, *edits, "bisect")["guilty"] is None


def test_a_failure_leaves_the_position(model):
    checks = ["'assert count op:Neg is 0'", "chekc", "'load other.onnx'", "--exec ./absent", "'shape'"]
    lines = answers(model, *RENAMES, "history", *[f"bisect {c}" for c in checks], "history", status=1)
    assert lines[10] == lines[-1]
    words = ["fails the check already", "did you mean", "cannot use `load`", "absent", "missing"]
    for line, word in zip(lines[11:], words, strict=False):
        assert word.lower() in line["error"]["message"].lower()


def test_a_check_may_edit_print_and_quit(model, tmp_path):
    script = tmp_path / "check.nndb"
    script.write_text(
        "remove n9\nundo\nremove n11\nlet twice = Add(x, x)\ninfo | cat\n!echo noise >&2\nverify --atol 100\n"
    )
    check = shlex.quote(f"source {script}; set threads 1; assert count op:Neg is 5; quit")
    edits = [*RENAMES[:3], "remove n5", *RENAMES[6:], "remove n3", "undo"]
    run = nndb("--json", model, "-c", "; ".join([*edits, f"bisect {check}", "redo 6", "info"]))
    assert (run.returncode, run.stderr) == (0, "")
    found, redone, info = map(json.loads, run.stdout.splitlines()[len(edits) :])
    assert found["guilty"]["command"] == "remove n5"
    assert redone["redone"][-1] == "remove n3" and info["ops"] == {"Add": 6, "Neg": 4}
    script.write_text(f"load {model}\n")
    assert "cannot load" in refusal(model, "remove n5", f"bisect source {script}")


def test_a_program_gets_the_model_and_its_inputs_without_a_shell(model, tmp_path):
    log = tmp_path / "it's a log; $x"
    check = program(tmp_path, 'test -s "$2" && echo "$1" >> "$3" || exit 9; echo noise; ! grep -q u6 "$1"')
    words = shlex.join([str(check), "{}", "{inputs}", str(log)])
    found = ask(model, *RENAMES, f"bisect --exec {words}")
    assert found["guilty"]["command"] == "rename v6 u6" and "status 1: noise" in found["failure"]
    paths = log.read_text().splitlines()
    assert len(paths) == found["checks"] and not os.path.exists(os.path.dirname(paths[0]))


def test_graphs_that_cannot_be_tested_are_stepped_around(model, tmp_path):
    skips = 'grep -q u3 "$1" && ! grep -q u5 "$1" && exit 125'
    found = ask(model, *RENAMES, f"bisect --exec {program(tmp_path, skips + '; ! grep -q u8 $1')}")
    assert found["guilty"]["command"] == "rename v8 u8"
    found = ask(model, *RENAMES, f"bisect --exec {program(tmp_path, skips + '; ! grep -q u4 $1')}")
    assert found["guilty"] is None and [s["command"] for s in found["suspects"]] == RENAMES[3:6]


def test_ctrl_c_puts_the_graph_back(model, tmp_path):
    check = program(
        tmp_path, 'grep -q u9 "$1" && exit 1; grep -q u0 "$1" || exit 0; echo WAITS > $0.up; sleep 60'
    )
    child = pexpect.spawn(NNDB, ["--no-init", str(model), "-c", "; ".join(RENAMES), "-i"], encoding="utf-8")
    child.expect_exact("(nndb) ")
    child.sendline(f"bisect --exec {check}")
    wait_until((tmp_path / "check.sh.up").exists)
    child.sendintr()
    child.expect("interrupted")
    child.sendline("assert count u? is 10; echo all there")
    child.expect(r"[\r\n]all there")
    child.close(force=True)


def test_torchscript_starts_where_its_inputs_are_declared():
    start = [f"set libtorch {ENGINES}", f"load {case('bert')}/traced.pt"]
    inputs = ["input input_ids 2x7:int64", "input attention_mask 2x7:int64"]
    edits = ["pass inline-calls", "edit op:aten::tanh op=aten::log", "pass simplify"]
    lines = answers("--no-init", *start, *inputs, *edits, "bisect", "redo 2", "bisect nan")
    assert lines[-3]["guilty"]["command"] == lines[-1]["guilty"]["command"] == edits[1]


def test_each_answer_becomes_the_cursor(model, tmp_path):
    screen = Screen("--tui", model, "-c", "remove n3; edit w8 3", cwd=tmp_path).wait("q quit")
    screen.move(":verify\r", to="@4 Add")
    screen.move(":bisect 'info; verify'\r", to="@3 Neg").wait("guilty")
    screen.move(":reduce assert count *9 is 0\r", to="@9 Neg").wait("reproduce")
    screen.child.close(force=True)


def test_a_flag_of_the_check_gets_a_hint(tmp_path):
    assert "put `--` before" in refusal(chain().save(tmp_path), "bisect --exec sh -c true")
