"""Real exported models, scored against the shapes recorded from their runs."""

import shlex
import subprocess
import sys

import pytest

from driver import MODELS, NNDB, ROOT


@pytest.mark.parametrize(("folder", "percent"), [("zoo", 100), ("cases", 100), ("zoo/hard", 66)])
def test_values_are_exact_and_none_is_wrong(folder, percent):
    tool = f"{shlex.quote(NNDB)} --no-init --json {{}} -c values"
    score = [sys.executable, ROOT / "tests/tools/score-shapes", "--tool", tool, "--min", str(percent)]
    run = subprocess.run([*score, MODELS / folder], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
