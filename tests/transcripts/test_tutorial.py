"""Follows docs/tutorial.md, and compares all that is printed, but for times, with what it shows."""

import os
import pathlib
import re
import shutil
import subprocess

from driver import NNDB, ROOT

PROMPT, SHELL, MARK = re.compile(r"\(nndb[^)]*\) "), "$ ", "---"


def shown_lines(page):
    return [line[4:] for line in (ROOT / page).read_text().splitlines() if line.startswith("    ")]


def printed(command, folder):
    path = f"{pathlib.Path(NNDB).parent}:{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "LC_ALL": "C.UTF-8", "XDG_CONFIG_HOME": str(folder)}
    run = subprocess.run(
        command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    return [line for line in run.stdout.splitlines() if line]


def follow(lines, folder):
    """What is typed at the prompt is one session, and the shell's commands come after it."""
    typed = [line for line in lines if PROMPT.match(line)]
    words = [word for line in typed for word in ("-c", f"echo {MARK}", "-c", PROMPT.sub("", line, 1))]
    prompts = iter(typed)
    seen = [next(prompts) if line == MARK else line for line in printed([NNDB, *words], folder)]
    for line in lines:
        if line.startswith(SHELL):
            seen += [line, *printed(["sh", "-c", line.removeprefix(SHELL)], folder)]
    return seen


def untimed(lines):
    return [re.sub("^finished in .*", "finished", line) for line in lines]


def test_the_tutorial(tmp_path):
    lines = shown_lines("docs/tutorial.md")
    assert untimed(follow(lines, shutil.copytree(ROOT / "examples", tmp_path / "copy"))) == untimed(lines)
