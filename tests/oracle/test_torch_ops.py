"""The shim's kernels give what PyTorch gives."""

import numpy as np
import pytest

from driver import refusal
from torch_models import arrays, case
from torch_outputs import assert_same, run_in_nndb, run_in_torch

CASES = {
    "resnet": ["traced.pt", "scripted.pt", "frozen.pt", "exported.pt2"],
    "detector": ["traced.pt"],
    "bert": ["traced.pt", "frozen.pt", "exported.pt2"],
    "gpt2": ["traced.pt", "frozen.pt", "exported.pt2"],
    "control": ["scripted.pt", "frozen.pt", "exported.pt2"],
    "language": ["scripted.pt"],
    "promotion": ["exported.pt2"],
    "quantized": ["traced.pt", "scripted.pt", "frozen.pt"],
}


@pytest.mark.parametrize("name", CASES)
def test_outputs_are_those_of_pytorch(name, tmp_path):
    folder = case(name)
    jobs, expected = [], []
    for file in CASES[name]:
        jobs.append(([f"load {folder / file}"], folder / "inputs.npz"))
        expected.append((file, "outputs.npz"))
        # A trace may hold only for its own sizes.
        if file != "traced.pt" and (folder / "inputs2.npz").exists():
            jobs.append(([], folder / "inputs2.npz"))
            expected.append((file, "outputs2.npz"))
    for outputs, (file, stored) in zip(run_in_nndb(tmp_path, jobs), expected, strict=True):
        assert_same(outputs, arrays(folder / stored).values(), f"{file} for {stored}")


def test_a_scripted_detector_gives_what_its_file_gives_in_pytorch(tmp_path):
    """For the second image, PyTorch itself gets other boxes from the file than from the Python module."""
    folder = case("detector")
    jobs = [(folder / "scripted.pt", folder / "inputs2.npz"), (folder / "frozen.pt", folder / "inputs.npz")]
    actual = run_in_nndb(tmp_path, [([f"load {model}"], inputs) for model, inputs in jobs])
    for outputs, judged, job in zip(actual, run_in_torch(tmp_path, jobs), jobs, strict=True):
        assert_same(outputs, judged["outputs"], job)


def test_no_run_sees_the_state_that_another_left(tmp_path):
    folder = case("language")
    inputs = folder / "inputs.npz"
    jobs = [([f"load {folder}/scripted.pt"], inputs), ([], inputs), (["pass prepare"], inputs), ([], inputs)]
    for number, outputs in enumerate(run_in_nndb(tmp_path, jobs)):
        assert_same(outputs, arrays(folder / "outputs.npz").values(), f"run {number}")


def test_a_raised_exception_keeps_its_class_and_text(tmp_path):
    np.savez(tmp_path / "in.npz", x=np.zeros((1, 3, 4), np.float32))
    message = refusal(case("language") / "scripted.pt", f"run {tmp_path}/in.npz")
    assert "ValueError: x has 3 dimensions" in message
    assert "Traceback" not in message


def test_an_error_of_an_op_comes_without_a_backtrace(tmp_path):
    np.savez(tmp_path / "in.npz", x=np.zeros((2, 3, 4), np.float32))
    message = refusal(case("control") / "scripted.pt", f"run {tmp_path}/in.npz")
    assert "cannot be multiplied (3x4 and 8x8)" in message
    assert len(message.splitlines()) < 5
