"""Types the prompt lines of each transcript, and compares all that is printed with the rest."""

import pathlib
import subprocess

import pytest

from driver import MODELS, NNDB

PROMPT, MARK = "(nndb) ", "---"


@pytest.mark.parametrize("path", sorted(pathlib.Path(__file__).parent.glob("*.t")), ids=lambda p: p.stem)
def test_transcript(path):
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    typed = [line.removeprefix(PROMPT) for line in lines if line.startswith(PROMPT)]
    words = [word for line in typed for word in ("-c", f"echo {MARK}", "-c", line)]
    run = subprocess.run(
        [NNDB, "-k", *words], cwd=MODELS, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    prompts = iter(typed)
    assert [PROMPT + next(prompts) if line == MARK else line for line in run.stdout.splitlines()] == lines
    assert run.returncode in (0, 1)
