"""PyTorch models for the tests, made on first use by the scripts in torch_cases/.

The tests' own Python has no torch, so a script runs under that of .engines, in the folder to fill.
"""

import numpy as np

from driver import ROOT, script_output
from made import made_once

ENGINES = (ROOT / ".engines").resolve()
SCRIPTS = ROOT / "tests" / "torch_cases"
FORMATS = ["traced.pt", "scripted.pt", "frozen.pt", "exported.pt2", "model.onnx"]


def torch_python(*args, **options):
    """What the Python that has torch prints."""
    return script_output(ENGINES, *args, variables={"HF_HUB_OFFLINE": "1"}, **options)


def case(name):
    """The folder of what torch_cases/NAME.py writes. It is shared: copy a file to change it."""
    script = SCRIPTS / f"{name}.py"
    source = script.read_bytes()
    helpers = ["saving.py"] + ["recording.py"] * (b"import recording" in source)
    helpers += [table.name for table in SCRIPTS.glob(f"{name}.txt")]
    sources = [script, *(SCRIPTS / file for file in helpers)]
    return made_once(ENGINES / "cases" / name, sources, lambda draft: torch_python(script, cwd=draft))


def arrays(path):
    """The members of an .npz by name, in the order in which they were saved."""
    with np.load(path) as archive:
        return dict(archive)
