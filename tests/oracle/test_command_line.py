"""Options, scripts, redirection, exit codes and JSON."""

import json
import os
import signal
import subprocess
import tempfile

import numpy as np
import onnx
import pytest

from driver import MODELS, NNDB, ROOT, ask, nndb, refusal, say
from graphs import Graph
from rewrites import with_weights

MODEL = ROOT / "examples" / "resnet18.onnx"


def test_commands_and_scripts_run_in_order(tmp_path):
    (tmp_path / "s").write_text("echo two; echo three # not this\n")
    run = nndb("-c", "echo one", "-x", tmp_path / "s", "--command", "echo four\necho five")
    assert (run.returncode, run.stdout.split()) == (0, ["one", "two", "three", "four", "five"])


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["-c", "simplify"], "did you mean `pass simplify`?"),
        (["-c", "to-half"], "did you mean `pass to-half`?"),
        (["-c", "exit"], "did you mean `quit`?"),
        (["-c", "extract downsample"], "did you mean `scope:downsample`?"),
        (["check"], "a command goes after -c"),
    ],
)
def test_a_first_guess_is_told_what_to_type(words, hint):
    assert hint in nndb(MODEL, *words).stderr


def test_standard_input_that_sources_itself_is_stopped():
    run = nndb(input="source -\n" * 100_000)
    assert run.returncode == 1 and "scripts nest deeper than the limit" in run.stderr


def test_a_domain_that_is_not_utf8_stays_in_json(tmp_path):
    g = Graph()
    g.op("Own", g.input("x", [1]), domain="my??")
    model = g.save(tmp_path)
    model.write_bytes(model.read_bytes().replace(b"??", b"\xff!"))
    assert ask(model, "info")["opsets"] == {"ai.onnx": 21, "my\ufffd!": 1}


def test_commands_that_cannot_be_read_are_a_failure(tmp_path):
    folder = os.open(tmp_path, os.O_RDONLY)
    run = nndb(stdin=folder)
    os.close(folder)
    assert run.returncode == 1 and "cannot read the commands: Is a directory" in run.stderr


def test_a_line_of_open_brackets_is_one_word():
    assert nndb(input="echo " + "[" * 20_000).stdout == "[" * 20_000 + "\n"


def test_a_script_stops_at_its_first_failure_and_names_the_line(tmp_path):
    (tmp_path / "inner").write_text("echo a\n\nshape imag\necho b\n")
    (tmp_path / "outer").write_text("source inner\necho c\n")
    run = nndb(MODEL, "-x", "outer", cwd=tmp_path)
    assert (run.returncode, run.stdout) == (1, "a\n")
    assert run.stderr.endswith("inner:3: error: no node or value is named `imag`; did you mean `image`?\n")
    run = nndb("-k", MODEL, "-x", "outer", cwd=tmp_path)
    assert (run.returncode, run.stdout) == (1, "a\nb\nc\n")


def test_a_script_that_sources_itself_is_stopped(tmp_path):
    (tmp_path / "s").write_text("source s\n")
    run = nndb("-x", "s", cwd=tmp_path)
    assert run.returncode == 1 and "limit" in run.stderr


@pytest.mark.parametrize(
    "text", [b"echo a\necho b", b"echo a\r\necho b\r\n", b"\xef\xbb\xbfecho a\n\n\techo\tb  \n"]
)
def test_scripts_as_people_save_them(tmp_path, text):
    (tmp_path / "s").write_bytes(text)
    assert nndb("-x", tmp_path / "s").stdout == "a\nb\n"
    assert nndb(input=text.decode()).stdout == "a\nb\n"


def test_a_utf16_script_is_refused_by_name(tmp_path):
    (tmp_path / "s").write_text("echo a\n", encoding="utf-16")
    run = nndb("-x", tmp_path / "s")
    assert run.returncode == 1 and "UTF-16" in run.stderr


@pytest.mark.parametrize("words", [["--bogus"], ["-c"], ["a", "b"], ["-D", "x"], ["--color=blue"]])
def test_bad_usage_exits_with_2(words):
    run = nndb(*words)
    assert (run.returncode, run.stdout) == (2, "")


def test_a_variable_stays_one_word_and_is_never_run():
    run = nndb("-D", "V=a; echo b", "-c", """echo $V "${V}c" '$V' \\$V; !printf %s "$V" """)
    assert run.stdout == "a; echo b a; echo bc $V $V\na; echo b"
    assert "-D W=VALUE" in nndb("-c", "echo $W").stderr


def test_redirection(tmp_path):
    run = nndb(MODEL, "-c", "echo a > f; echo b >> f; nodes op:Conv | wc -l; !cat f", cwd=tmp_path)
    assert run.stdout.split() == ["20", "a", "b"]
    assert nndb(MODEL, "-c", "shape nothing > f", cwd=tmp_path).returncode == 1
    assert (tmp_path / "f").read_text() == "a\nb\n"
    assert nndb("-c", "echo a > /dev/null").returncode == 0
    assert "no folder" in nndb("-c", "echo a > missing/f", cwd=tmp_path).stderr
    assert "status 3" in nndb("-c", "!exit 3").stderr


def test_a_redirection_replaces_only_what_a_file_holds(tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to("unborn")
    assert nndb("-c", "echo a > private; echo b > link", cwd=tmp_path).returncode == 0
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "link").is_symlink() and (tmp_path / "unborn").read_text() == "b\n"
    with open(tmp_path / "log", "a") as log:
        subprocess.run([NNDB, "--no-init", "-c", "echo a > /dev/stdout; echo b > /dev/fd/1"], stdout=log)
    assert (tmp_path / "log").read_text() == "a\nb\n"


@pytest.mark.skipif(not os.access("/dev/shm", os.W_OK), reason="no /dev/shm")
def test_a_file_in_shared_memory_is_no_device():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        assert nndb("-c", f"echo a > {folder}/f; echo b > {folder}/f; !cat {folder}/f").stdout == "b\n"


def test_programs_are_waited_for_under_a_parent_that_ignores_its_children():
    run = nndb(
        "-c", "echo a | cat; !exit 3", preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    )
    assert run.stdout == "a\n" and "status 3" in run.stderr


def test_a_closed_pipe_ends_quietly_and_a_full_disk_does_not():
    command = [NNDB, "-c", "help;" * 500]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
    with open("/dev/full", "w") as full:
        assert subprocess.run(command, stdout=full, stderr=subprocess.DEVNULL).returncode == 1


def test_every_example_prints_exactly_one_line_of_json(tmp_path):
    (tmp_path / "resnet18.onnx").write_bytes(
        with_weights(MODELS / "zoo" / "resnet18-legacy.onnx")[0].SerializeToString()
    )
    (tmp_path / "checks.nndb").touch()
    for command in ask(MODEL, "help")["commands"]:
        if command["name"] == "tui":
            continue  # it needs a terminal
        run = nndb("--json", "resnet18.onnx", "-c", command["example"], cwd=tmp_path)
        assert len(run.stdout.splitlines()) == command["example"].count(";") + 1, command["example"]
        assert all("error" not in json.loads(line) for line in run.stdout.splitlines()), run.stderr


def test_json_tells_a_verdict_from_an_error():
    assert ask(MODEL, "assert count op:Conv is 3", status=1)["holds"] is False
    assert "nothing" in ask(MODEL, "shape nothing", status=1)["error"]["message"]
    assert "quote" in ask(MODEL, "echo 'open", status=1)["error"]["message"]
    assert ask(MODEL, "!echo hi") == {"output": "hi\n"}


def test_colour_is_for_terminals_unless_asked_for():
    assert "\x1b" not in say(MODEL, "nodes")
    assert "\x1b[" in nndb("--color=always", MODEL, "-c", "nodes").stdout


def test_the_init_file_runs_first_and_leaves_standard_output_alone(tmp_path):
    (tmp_path / "nndb").mkdir()
    (tmp_path / "nndb" / "init").write_text("set pager off\necho hello\n")
    options = dict(env=os.environ | {"XDG_CONFIG_HOME": str(tmp_path)})
    run = subprocess.run([NNDB, "--json", "-c", "set"], capture_output=True, text=True, **options)
    assert json.loads(run.stdout)["settings"]["pager"] == "off"
    assert json.loads(nndb("--json", "-c", "set", **options).stdout)["settings"]["pager"] == "on"


@pytest.mark.parametrize(
    ("spec", "dtype", "shape"),
    [
        *[
            (spec, "float32", [1, 3, 224, 224])
            for spec in ("1x3x224x224", "1X3X224X224", "1,3,224,224", "(1, 3, 224, 224)", "[1, 3, 224, 224]")
        ],
        ("[batch,3,max_h,2*w]", "float32", ["batch", 3, "max_h", "2*w"]),
        *[(spec, "int64", [1, 128]) for spec in ("[1,128]i64", "1x128:int64", "int64[1, 128]")],
        ("3", "float32", [3]),
        ("(3,)", "float32", [3]),
        ("[]", "float32", []),
        ("1x3x224x224 2x3x256x224", "float32", ["batch", 3, "height", 224]),
    ],
)
def test_input_specs(spec, dtype, shape):
    (stated,) = ask(MODEL, f"input image {spec}", "shape image")["values"]
    assert (stated["dtype"], stated["shape"]) == (dtype, shape)


@pytest.mark.parametrize("spec", ["1x3x", "1xx3", "[1,3", "[1,-4]", "1x3:int65", "NxCxHxW", "absent.npy"])
def test_a_bad_spec_changes_nothing(spec):
    run = nndb("-k", MODEL, "-c", f"input image {spec}", "-c", "shape image")
    assert run.returncode == 1 and spec in run.stderr
    assert run.stdout == "image  float32[batch, 3, height, width]\n"


def test_an_input_takes_its_type_from_a_tensor_file(tmp_path):
    array = np.zeros((2, 3, 40, 50), np.float16)
    np.save(tmp_path / "a.npy", np.asfortranarray(array))
    onnx.save_tensor(onnx.numpy_helper.from_array(array), tmp_path / "a.pb")
    for name in ("a.npy", "a.pb"):
        (stated,) = ask(MODEL, f"input image {tmp_path / name}")["inputs"]
        assert (stated["dtype"], stated["shape"]) == ("float16", [2, 3, 40, 50])


def test_a_failed_bind_binds_nothing():
    assert "did you mean `height`" in refusal(MODEL, "bind batch=1 heigth=3")
    run = nndb("-k", "--json", MODEL, "-c", "bind batch=1 height=-3", "-c", "bind")
    assert json.loads(run.stdout.splitlines()[-1])["bindings"] == {}


def test_the_example_script_passes():
    assert nndb(MODEL, "-x", ROOT / "examples" / "guard.nndb").returncode == 0


def test_a_count_is_of_nodes_or_of_values_as_the_selector_chooses(tmp_path):
    g = Graph()
    g.Split(g.Add(g.input("x", [6]), g.weight(6, name="a.bias")), outputs=3, num_outputs=3)
    counts = {"is:output": 3, "op:Split": 1, "not:op:Split": 1, "x..": 2, "dtype:float32": 6, "*.bias": 1}
    counts |= {"op:Split&is:output": 1, "is:input is:param": 2, "is:dead": 0, "*": 2}
    say(g.save(tmp_path), *(f"assert count {selector} is {count}" for selector, count in counts.items()))
