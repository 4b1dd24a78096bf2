"""Times whole processes, and prints tables."""

import dataclasses
import pathlib
import subprocess
import sys
import tempfile
import time

ROOT = pathlib.Path(__file__).resolve().parents[2]
NNDB = [str(ROOT / "build" / "nndb"), "--no-init"]
TOOLS, MODELS = ROOT / "tests" / "tools", ROOT / "tests" / "models"
WORK = ROOT / "build" / "bench"

# A command is repeated until its runs have taken this long, and the fastest counts.
REPEAT_SECONDS, MOST_RUNS = 4, 15


@dataclasses.dataclass
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        duration = f"{1000 * self.seconds:.1f} ms" if self.seconds < 0.1 else f"{self.seconds:.2f} s"
        return f"{duration}, {self.megabytes:.0f} MB"


def peer(tool: str, *words: object) -> list[str]:
    return [sys.executable, str(ROOT / "tests" / "bench" / "peers.py"), tool, *map(str, words)]


def measure(command: list[str], repeat_seconds: float = REPEAT_SECONDS) -> Cost | None:
    """None if the command fails. GNU time gives the peak, as our own would count this process's too."""
    runs: list[float] = []
    with tempfile.NamedTemporaryFile("r") as peak:
        while not runs or (sum(runs) < repeat_seconds and len(runs) < MOST_RUNS):
            start = time.perf_counter()
            if subprocess.run(["time", "-f%M", "-o", peak.name, *command], capture_output=True).returncode:
                return None
            runs.append(time.perf_counter() - start)
        return Cost(min(runs), int(peak.read()) / 1000)


def big(kind: str, count: int) -> pathlib.Path:
    path = WORK / f"{kind}{count}.onnx"
    if not path.exists():
        unfinished = path.with_suffix(".part")
        subprocess.run([sys.executable, TOOLS / "make-big", kind, str(count), unfinished], check=True)
        unfinished.rename(path)
    return path


def heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("| " + " | ".join("fails" if cell is None else str(cell) for cell in cells) + " |", flush=True)


def times_faster(ours: Cost | None, *theirs: Cost | None) -> str:
    """Than the fastest of them."""
    seconds = [cost.seconds for cost in theirs if cost]
    return f"{min(seconds) / ours.seconds:.1f}" if ours and seconds else "-"
