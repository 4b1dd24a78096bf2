"""Runs and `measure`, beside the engines by themselves and beside pnnx."""

import contextlib
import json
import os
import pathlib
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

import numpy as np
from measure import NNDB, ROOT, heading, measure, row, times_faster

from torch_models import ENGINES, case

FILES = {"model.onnx": "ONNX", "traced.pt": "TorchScript", "exported.pt2": ".pt2"}
THREADS = len(os.sched_getaffinity(0))
TURNS, RUNS_IN_A_TURN = 5, 3
# An engine's threads spin for a while after a run, and would slow whoever comes next.
SETTLING_SECONDS = 0.3


class Server:
    """A process that answers each line with a line of JSON."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process

    def ask(self, line: str) -> dict[str, float]:
        assert self.process.stdin and self.process.stdout
        print(line, file=self.process.stdin, flush=True)
        answer: dict[str, float] = json.loads(self.process.stdout.readline())
        assert "error" not in answer and not answer.get("stopped"), answer
        return answer

    def fastest(self, line: str) -> float:
        time.sleep(SETTLING_SECONDS)
        return min(self.ask(line)["seconds"] for _ in range(RUNS_IN_A_TURN))

    def peak_megabytes(self) -> float:
        """Its own and its workers' together."""
        pid = self.process.pid
        family = [pid, *pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
        statuses = (pathlib.Path(f"/proc/{member}/status").read_text() for member in family)
        return sum(int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) for status in statuses) / 1000


@contextlib.contextmanager
def serve(*command: object) -> Iterator[Server]:
    pipe, words = subprocess.PIPE, [str(word) for word in command]
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True) as process:
        yield Server(process)


def serve_own(path: pathlib.Path) -> contextlib.AbstractContextManager[Server]:
    python = sys.executable if path.suffix == ".onnx" else ENGINES / "bin" / "python"
    return serve(python, ROOT / "tests/bench/own_runs.py", path, path.parent / "inputs.npz", THREADS)


@contextlib.contextmanager
def serve_nndb(path: pathlib.Path, *commands: str) -> Iterator[Server]:
    with serve(*NNDB, "--json") as server:
        for command in (f"set threads {THREADS}", f"load {path}", *commands):
            server.ask(command)
        yield server


def models() -> Iterator[tuple[str, pathlib.Path]]:
    for folder in sorted(case("full_size").iterdir(), reverse=True):
        for file, format in FILES.items():
            yield f"{folder.name}, {format}", folder / file


def input_commands(path: pathlib.Path) -> list[str]:
    arrays = np.load(path.parent / "inputs.npz").items()
    return [f"input {name} {'x'.join(map(str, array.shape))}:{array.dtype}" for name, array in arrays]


def beside(ours: float, theirs: float, unit: str) -> str:
    return f"{ours:.0f} {unit} ({ours / theirs:.2f})"


def run_speed() -> None:
    heading("Computing time of a run", "Model", "The engine alone", "`run`", "With `watch nan`")
    for title, path in models():
        run = f"run {path.parent}/inputs.npz"
        with serve_own(path) as own, serve_nndb(path) as plain, serve_nndb(path, "watch nan") as watched:
            turns = [[side.fastest(run) for side in (own, plain, watched)] for _ in range(TURNS)]
        alone, *ours = (1000 * min(column) for column in zip(*turns, strict=True))
        row(title, f"{alone:.0f} ms", *(beside(each, alone, "ms") for each in ours))


def measure_memory() -> None:
    heading("Peak memory", "Model", "The engine in Python", "`run`", "`measure` (times that of `run`)")
    for title, path in models():
        with serve_own(path) as own:
            own.ask("run")
            theirs = own.peak_megabytes()
        with serve_nndb(path, *input_commands(path), "run") as plain:
            running = plain.peak_megabytes()
        with serve_nndb(path, *input_commands(path)) as measuring:
            assert measuring.ask("measure")["samples"] == 1
            row(
                title,
                f"{theirs:.0f} MB",
                f"{running:.0f} MB",
                beside(measuring.peak_megabytes(), running, "MB"),
            )


def beside_pnnx() -> None:
    heading("From TorchScript to measured shapes", "Model", "`pass prepare; measure`", "pnnx", "Times faster")
    pnnx = next(ENGINES.glob("lib/python3.*/site-packages/pnnx/pnnx"))
    for title, path in models():
        if path.suffix != ".pt":
            continue
        commands = "; ".join(["pass prepare", *input_commands(path), "measure"])
        ours = measure([*NNDB, str(path), "-c", commands])
        ((_, array),) = np.load(path.parent / "inputs.npz").items()
        shape = str(list(array.shape)).replace(" ", "") + ("i64" if array.dtype.kind == "i" else "f32")
        with tempfile.TemporaryDirectory() as folder:
            # It writes beside its input.
            (link := pathlib.Path(folder, path.name)).symlink_to(path)
            theirs = measure([str(pnnx), str(link), f"inputshape={shape}"])
        seconds = [cost and f"{cost.seconds:.2f} s" for cost in (ours, theirs)]
        row(title, *seconds, times_faster(ours, theirs))


def runs(whole: bool) -> None:
    run_speed()
    measure_memory()
    beside_pnnx()
