"""Runs models in nndb and reads back what they gave."""

import json

import numpy as np

from driver import flags, nndb


def answers(model, *commands, status=0, **options):
    """The JSON answer to each command. A failing one does not stop the rest."""
    run = nndb("--json", "-k", model, *flags(commands), **options)
    assert run.returncode == status, run.stderr
    lines = [json.loads(line) for line in run.stdout.splitlines()]
    assert len(lines) == len(commands), run.stdout + run.stderr
    return lines


def stop_of(answer):
    """Why and at which node a run has stopped; None if it has finished."""
    return answer["stopped"] and (answer["stopped"]["reason"], answer["stopped"]["node"]["name"])


def members(path):
    with np.load(path) as archive:
        return dict(archive)


def assert_same(got, wanted, tolerance=0.0):
    """Lists of arrays that agree in type, shape and every element."""
    assert len(got) == len(wanted)
    for ours, theirs in zip(got, wanted, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if tolerance and ours.dtype.kind == "f":
            scale = np.abs(theirs).max(initial=1, where=np.isfinite(theirs))
            np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance * scale)
        else:
            np.testing.assert_array_equal(ours, theirs)
