"""What PyTorch models give, in nndb and in PyTorch."""

import json

import numpy as np

from driver import flags, nndb
from torch_models import SCRIPTS, arrays, torch_python


def run_in_nndb(folder, jobs):
    """The flat outputs for each job: some commands, and an .npz of inputs. All share one worker."""
    commands = []
    for number, (before, inputs) in enumerate(jobs):
        commands += [*before, f"run {inputs}", f"dump is:output -o {folder}/nndb{number}.npz"]
    run = nndb("--json", *flags(commands))
    assert run.returncode == 0, run.stderr
    runs = [answer for answer in map(json.loads, run.stdout.splitlines()) if "computed" in answer]
    results = []
    for number, answer in enumerate(runs):
        dumped = arrays(folder / f"nndb{number}.npz")
        names = [output["name"] for output in answer["outputs"]]
        members = {name: [key for key in dumped if key.startswith(f"{name}.")] for name in names}
        results.append(
            [dumped[key] for name in names for key in ([name] if name in dumped else members[name])]
        )
    assert len(results) == len(jobs)
    return results


def run_in_torch(folder, jobs):
    """For each TorchScript file and .npz of inputs, the facts of running.py with the flat `outputs`."""
    targets = [folder / f"torch{number}.npz" for number in range(len(jobs))]
    words = [word for job, target in zip(jobs, targets, strict=True) for word in (*job, target)]
    facts = json.loads(torch_python(SCRIPTS / "running.py", *words).splitlines()[-1])
    return [fact | {"outputs": list(arrays(to).values())} for fact, to in zip(facts, targets, strict=True)]


def assert_same(actual, expected, label):
    expected = list(expected)
    assert len(actual) == len(expected), label
    for number, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
        where = f"{label}, output {number}"
        if wanted.dtype.kind == "f":
            np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-5, strict=True, err_msg=where)
        else:
            np.testing.assert_array_equal(got, wanted, strict=True, err_msg=where)
