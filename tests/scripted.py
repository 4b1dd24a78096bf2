"""What the tests of TorchScript share. Starting libtorch is slow, so one nndb serves many commands."""

import json

import numpy as np

from driver import flags, nndb
from torch_models import arrays, case

SCRIPTS = case("scripts")


def answers(*commands):
    """The JSON answer to each command, which may be an error, and the standard error."""
    run = nndb("--json", "--keep-going", *flags(commands))
    lines = run.stdout.splitlines()
    assert len(lines) == len(commands), run.stdout + run.stderr
    return [json.loads(line) for line in lines], run.stderr


def session(*commands):
    """The answers by command, of commands that all succeed. Of equal ones, the last counts."""
    given, _ = answers(*commands)
    errors = [(command, a["error"]) for command, a in zip(commands, given, strict=True) if "error" in a]
    assert not errors, errors
    return dict(zip(commands, given, strict=True))


def load(name):
    return f"load {SCRIPTS / name}"


def run_into(data, path):
    return [f"run {SCRIPTS / data}.inputs.npz", f"dump is:output -o {path}"]


def assert_outputs(path, data):
    got, wanted = arrays(path), arrays(SCRIPTS / f"{data}.outputs.npz")
    assert len(got) == len(wanted), list(got)
    for ours, theirs in zip(got.values(), wanted.values(), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5, strict=True, err_msg=str(path))
