"""Paddle models for the tests, made on first use by the scripts in paddle_cases/, and Paddle as a judge.

The tests' own Python has no Paddle, so a script runs under that of .paddle for PIR, and under that of
.paddle2 for a ProgramDesc.
"""

import os
import pathlib
import tempfile

import numpy as np
import pytest

from driver import ROOT, script_output
from made import made_once
from torch_models import arrays

PADDLE = (ROOT / ".paddle").resolve()
PADDLE2 = (ROOT / ".paddle2").resolve()
SCRIPTS = ROOT / "tests" / "paddle_cases"
FORMATS = ["model.pdmodel", "model.json"]
TABLES = sorted(path.stem.removeprefix("operators_") for path in SCRIPTS.glob("operators_*.txt"))


def paddle_python(*args, pir=True, **options):
    """What the Python that has Paddle 3, or else Paddle 2, prints."""
    return script_output(PADDLE if pir else PADDLE2, *args, variables={"GLOG_minloglevel": "2"}, **options)


def paddle_case(name, file="model.pdmodel"):
    """The file that paddle_cases/NAME.py writes, as a ProgramDesc or as PIR by its extension.

    Its folder is shared: copy a file to change it.
    """
    pir = file.endswith(".json")
    script = SCRIPTS / f"{name}.py"
    sources = [script, SCRIPTS / "saving.py", *SCRIPTS.glob(f"{name}.txt")]
    stem = PADDLE / "cases" / f"{name}-{'pir' if pir else 'desc'}"
    return made_once(stem, sources, lambda draft: paddle_python(script, pir=pir, cwd=draft)) / file


def operators_case(table, file):
    """The folder of the programs that hold all the expressions of a table."""
    pir = file.endswith(".json")
    script, source = SCRIPTS / "operators.py", SCRIPTS / f"operators_{table}.txt"
    return made_once(
        PADDLE / "cases" / f"{source.stem}-{'pir' if pir else 'desc'}",
        [script, source, SCRIPTS / "execute.py"],
        lambda draft: paddle_python(script, source, pir=pir, cwd=draft),
    )


def paddle_runs(*jobs):
    """Paddle's outputs, in order, for each (model, inputs by name). One process takes all, of one kind.

    A model is a .pdmodel or .json file, or a folder with __model__ and a file for each parameter.
    """
    with tempfile.TemporaryDirectory() as scratch:
        files = [f"{scratch}/{i}.npz" for i in range(len(jobs))]
        words = []
        for (model, inputs), file in zip(jobs, files, strict=True):
            np.savez(file, **inputs)
            words += [model, file]
        paddle_python(SCRIPTS / "predict.py", *words, pir=str(jobs[0][0]).endswith(".json"))
        return [list(arrays(file).values()) for file in files]


def paddle_executes(model, inputs):
    """The outputs, in order, of a program that Paddle runs with no rewriting, on an .npz. They are kept."""
    words = SCRIPTS / "execute.py", model, inputs, "results.npz"
    folder = made_once(
        PADDLE / "cases" / "results",
        [*sorted(model.parent.glob(f"{model.stem}.*")), inputs],
        lambda draft: paddle_python(*words, pir=model.suffix == ".json", cwd=draft),
    )
    return list(arrays(folder / "results.npz").values())


def corpus(path=""):
    """A published model under NNDB_CORPUS; without that, the test is skipped."""
    if not os.path.isdir(os.environ.get("NNDB_CORPUS", "")):
        pytest.skip("NNDB_CORPUS does not name the folder of published Paddle models")
    return pathlib.Path(os.environ["NNDB_CORPUS"]) / path
