"""Runs the nndb binary under test."""

import hashlib
import json
import os
import pathlib
import subprocess

ROOT = pathlib.Path(__file__).resolve().parent.parent
NNDB = os.environ.get("NNDB", str(ROOT / "build" / "nndb"))
MODELS = ROOT / "tests" / "models"


def output_of(*words, **options):
    """What another program prints. It must succeed."""
    run = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert run.returncode == 0, run.stdout[-3000:] + run.stderr[-6000:]
    return run.stdout


def script_output(environment, script, *args, variables, **options):
    """What a script prints under the Python of a framework's environment, with one thread."""
    env = {**os.environ, "OMP_NUM_THREADS": "1", **variables}
    launcher = ROOT / "tests" / "tools" / "run-and-leave"
    return output_of(environment / "bin" / "python", launcher, script, *args, env=env, **options)


def keep_models(args, folder):
    """The tests' small models reach rules and rewrites that a fuzzer would hardly find by itself."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in args:
        if str(path).endswith(".onnx") and os.path.isfile(path) and os.path.getsize(path) < 20_000:
            model = pathlib.Path(path).read_bytes()
            (folder / hashlib.sha1(model).hexdigest()).write_bytes(model)


def nndb(*args, **options):
    """The finished process, with its output as text."""
    if "NNDB_KEEP_ONNX" in os.environ:
        keep_models(args, pathlib.Path(os.environ["NNDB_KEEP_ONNX"]))
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.run(
        [NNDB, "--no-init", *map(str, args)], capture_output=True, text=True, timeout=120, **options
    )


def flags(commands):
    return [word for command in commands for word in ("-c", command)]


def ask(model, *commands, status=0):
    """The JSON answer to the last command."""
    run = nndb("--json", model, *flags(commands))
    assert run.returncode == status, run.stderr
    lines = run.stdout.splitlines()
    assert len(lines) == len(commands), run.stdout
    return json.loads(lines[-1])


def say(model, *commands, status=0):
    """What the commands print as text."""
    run = nndb(model, *flags(commands))
    assert run.returncode == status, run.stderr
    return run.stdout


def refusal(model, *commands):
    """The message of a command that must fail."""
    run = nndb(model, *flags(commands))
    assert run.returncode == 1, run.stdout + run.stderr
    return run.stderr
