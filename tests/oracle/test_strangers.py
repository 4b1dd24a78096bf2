"""Paddle programs and the newer commands, on files that are hostile or merely as people save them."""

import codecs
import json
import os
import pathlib
import re
import resource
import signal
import subprocess
import xml.dom.minidom

import numpy as np
import pytest
from test_save_files import contents, limited, needs_strace, save_with_fault
from test_workers import Session

from descs import Block, affine, record
from driver import NNDB, ask, flags, nndb, refusal, say
from processes import children_of, state_of, wait_until
from running import answers, members


def one_op(path, op_type, inputs, **attrs):
    main = Block()
    main.feed(main.declare("x", (2, 2)))
    main.op(op_type, inputs, {"Out": "y"}, **attrs)
    main.fetch("y")
    return main.save(path)


def weights_of(model):
    """As nndb reads them; None if it refuses the model."""
    run = nndb("--json", model, "-c", f"dump w b -o {model.parent.parent}/weights.npz")
    return (
        None
        if run.returncode
        else [a.tolist() for a in members(model.parent.parent / "weights.npz").values()]
    )


def other_affine():
    main = affine()
    main.weights = {name: -array for name, array in main.weights.items()}
    return main


OLD, NEW = [[2, 3], [10, 20]], [[-2, -3], [-10, -20]]


@pytest.mark.parametrize(
    "op_type, inputs, attrs, words",
    [
        ("relu", {"X" * 300: ["x"] * 100}, {}, "more bytes than the limit of 256"),
        ("relu", {"X": "x"}, {f"a{i}": 1 for i in range(1024)}, "attributes than the limit of 1024"),
        ("sum", {"X": ["x"] * 66000}, {}, "more nodes than the limit of 65536"),
        (
            "rnn",
            {"Input": "x", "PreState": "x", "WeightList": ["x"] * 600},
            {"mode": "GRU", "num_layers": 300},
            "more layers than the limit of 256",
        ),
    ],
    ids=["slot", "attributes", "nodes", "layers"],
)
def test_a_limit_is_named(tmp_path, op_type, inputs, attrs, words):
    model = one_op(tmp_path / "m.pdmodel", op_type, inputs, **attrs)
    assert words in refusal(model, f"save {tmp_path}/m.onnx")


@needs_strace
@pytest.mark.parametrize("name, fault", [("m.pdmodel", "signal=KILL"), ("__model__", "error=ENOSPC")])
def test_a_program_never_gets_the_weights_of_another(tmp_path, name, fault):
    source, seen = other_affine().save(tmp_path / "source" / name), []
    for step in range(1, 6):
        path = affine().save(tmp_path / str(step) / name)
        before = contents(path.parent)
        status = save_with_fault(source, path, "/^rename", f"{fault}:when={step}")
        seen.append(weights_of(path))
        if seen[-1] is None:
            assert "nndb-old-" in refusal(path)
            assert [contents(folder) for folder in path.parent.glob("nndb-old-*")] == [before]
        elif fault != "signal=KILL":
            assert contents(path.parent) == (before if status else contents(source.parent))
    assert (seen[0], seen[-1]) == (OLD, NEW)
    assert all(weights in (OLD, NEW, None) for weights in seen)


@pytest.mark.parametrize(
    "command", ["save m/m.pdmodel", "save m/__model__", "partition --dump m --except log"]
)
def test_a_full_disk_leaves_a_program_as_it_was(tmp_path, command):
    source = other_affine().save(tmp_path / "source" / "m.pdmodel")
    (tmp_path / "m").mkdir()
    answers(affine().save(tmp_path / "old" / "m.pdmodel"), command, cwd=tmp_path)
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    run = nndb(source, "-c", command, cwd=tmp_path, preexec_fn=limited(resource.RLIMIT_FSIZE, 100))
    assert run.returncode == 1 and "too large" in run.stderr
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


@pytest.mark.parametrize("name", ["m.pdmodel", "__model__"])
def test_a_cache_of_links_opens_and_is_not_written_through(tmp_path, name):
    blobs, snapshot = affine().save(tmp_path / "blobs" / name).parent, tmp_path / "snapshot"
    snapshot.mkdir()
    for number, file in enumerate(list(blobs.iterdir())):
        file.rename(blobs / str(number))
        (snapshot / file.name).symlink_to(f"../blobs/{number}")
    before = contents(blobs)
    assert weights_of(snapshot / name) == OLD
    say(other_affine().save(tmp_path / "source" / name), f"save {snapshot / name}")
    assert weights_of(snapshot / name) == NEW and contents(blobs) == before


def test_a_save_spares_the_weights_of_a_program_of_the_other_kind(tmp_path):
    (tmp_path / "m.json").write_text('{"base_code": {}}')
    (tmp_path / "m.pdiparams").write_bytes(record(np.ones(2, np.float32)))
    source = affine().save(tmp_path / "source" / "m.pdmodel")
    assert "holds the weights of" in refusal(source, f"save {tmp_path}/m.pdmodel")


def test_upper_case_extensions_and_a_home_folder(tmp_path):
    model = affine().save(tmp_path / "é è" / "M.pdmodel")
    for file in list(model.parent.iterdir()):
        file.rename(file.with_name(file.name.upper()))
    x = np.asfortranarray(np.arange(6, dtype=np.float32).reshape(3, 2))
    with open(tmp_path / "X.NPY", "wb") as one, open(tmp_path / "IN.NPZ", "wb") as several:
        np.save(one, x)
        np.savez_compressed(several, x=x[1])
    with open(tmp_path / "Y.NPZ", "wb") as file:
        np.savez_compressed(file, y=x[1] * np.float32([2, 3]) + np.float32([10, 20]))
    (tmp_path / "X.NPY").rename(tmp_path / "é è" / "X.NPY")
    commands = [
        "compare ~/Y.NPZ --inputs ~/IN.NPZ",
        "trace start",
        "let r = Relu(~/'é è'/X.NPY) --dialect onnx",
        "dump r -o ~/R.NPY",
        "trace stop --feed X.NPY",
        "trace back",
        "reduce assert count op:elementwise_add is 0 -o ~/SMALL.PDMODEL",
    ]
    home = os.environ | {"HOME": str(tmp_path)}
    answers(model.parent, *commands, env=home)
    assert (
        nndb("--weights=~/é è/M.PDIPARAMS", model.parent, "-c", "check", env=home).stdout == "no problems\n"
    )
    np.testing.assert_array_equal(np.load(tmp_path / "R.NPY"), x)
    assert "elementwise_add" in say(tmp_path / "SMALL.PDMODEL", "nodes")


def test_pir_may_start_with_a_byte_order_mark(tmp_path):
    program = {"base_code": {"magic": "pir"}, "program": {"regions": [{"blocks": [{"ops": []}]}]}}
    (tmp_path / "m").write_bytes(codecs.BOM_UTF8 + json.dumps(program, indent=4).encode())
    assert ask(tmp_path / "m", "info")["format"] == "paddle-pir"


def test_lines_that_end_in_a_carriage_return_are_not_one_comment(tmp_path):
    model = affine().save(tmp_path / "m.pdmodel")
    (tmp_path / "profile").write_bytes(b"# ours\rops elementwise_add\r")
    assert len(ask(model, f"partition --profile {tmp_path}/profile")["partitions"]) == 1
    (tmp_path / "script").write_bytes(b"# a guard\rassert count op:* is 0\r")
    assert "carriage return" in refusal(model, f"source {tmp_path}/script")


@pytest.mark.parametrize("change", ["rm m.pdiparams", "truncate -s 9 m.pdiparams", "rm m.pdmodel"])
def test_a_change_of_either_file_suggests_a_reload(tmp_path, change):
    run = nndb(affine().save(tmp_path / "m.pdmodel"), *flags([f"!{change}", "info"]), cwd=tmp_path)
    assert f"{change.split()[-1]} has changed on disk; `reload`" in run.stderr


def test_names_stay_text(tmp_path):
    odd = "-../\x1b[31m\r\n\"'<b>&$(touch made)%n\x9b???"
    main = Block()
    main.feed(main.declare(odd + "x"))
    inputs = {"X": odd + "x", "Y": main.weight(odd + "w", np.float32([-7e4, 7e4]))}
    main.op("elementwise_mul", inputs, {"Out": main.declare(odd + "t")}, axis=-1)
    main.op("log", {"X": odd + "t"}, {"Out": main.declare(odd + "y")})
    main.fetch(odd + "y")
    model = main.save(tmp_path / "m.pdmodel")
    model.write_bytes(model.read_bytes().replace(b"???", b"\xff\xc0z"))
    commands = ["half", "profile -o t.json", "partition --except log --dump d", "render -o g.svg", "undo"]
    run = nndb(model, *flags([*commands, "reduce nan --output=-r.onnx"]), cwd=tmp_path)
    assert (run.returncode, run.stderr) == (0, "")
    assert not re.search("[\0-\x09\x0b-\x1f\x7f-\x9f]", run.stdout)
    assert json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    xml.dom.minidom.parse(str(tmp_path / "g.svg"))
    assert all(file.name.isprintable() and file.name[0] != "-" for file in tmp_path.glob("d/*/*"))
    line = run.stdout.splitlines()[-1].removeprefix("reproduce").replace("nndb", NNDB + " --no-init", 1)
    again = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert "NaN in" in again.stdout, again.stderr
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("command", ["partition --except log --dump d --converter", "reduce --exec"])
def test_what_an_outside_program_starts_ends_with_nndb(tmp_path, command):
    (tmp_path / "slow").write_text("#!/bin/sh\nsleep 100 &\necho $! >new\nmv new pid\nwait\n")
    (tmp_path / "slow").chmod(0o755)
    words = [NNDB, "--no-init", affine().save(tmp_path / "m.pdmodel"), "-c", f"{command} ./slow"]
    with subprocess.Popen(words, cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        wait_until((tmp_path / "pid").exists)
        process.send_signal(signal.SIGKILL)
    wait_until(lambda: not state_of(int((tmp_path / "pid").read_text())))


def holdings(pid):
    """Its own memory in kB, and its open files."""
    status = pathlib.Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"RssAnon:\s*(\d+)", status)[1]), len(os.listdir(f"/proc/{pid}/fd"))


def test_a_long_script_does_not_grow(tmp_path):
    model = affine().save(tmp_path / "m.pdmodel")
    script = f"""load {model}; pass simplify; partition --except elementwise_add; verify; undo;
        trace start; run; let a = relu(x); trace stop; trace back; compare {model}; profile --runs 1; half"""
    session = Session(model)

    def after(rounds):
        for command in script.split(";") * rounds:
            assert "error" not in session.ask(command.strip())
        return [holdings(pid) for pid in [session.process.pid, *children_of(session.process.pid)]]

    with session.process:
        early, late = after(10), after(25)
    for (memory, files), (later_memory, later_files) in zip(early, late, strict=True):
        assert later_files == files
        assert later_memory - memory < 400 or "ASAN_OPTIONS" in os.environ  # which holds freed memory back
