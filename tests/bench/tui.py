"""Times the full-screen view through a pseudo-terminal."""

import os
import pathlib
import random
import select
import statistics
import time

import pexpect
from measure import NNDB, WORK, big, heading, measure, row

# A frame is over when nothing more has come for this long.
FRAME_GAP = 0.005
# Between keys, in seconds. Slow keys land in the work that the view does in a pause.
PACES = {"fast": (0.02, 0.04), "slow": (0.13, 0.3)}

# What is typed to prepare, and the keys that are timed. Each of those changes the screen.
SCENES = {
    "walk": ("", "j" * 60 + "+-JK[]" * 3 + "k" * 22),
    "outline": ("\t", "jl" * 3 + "j" * 20 + "\x06" * 5 + "\x02" * 5),
    "search": ("", "/layers.37/attn/Soft\r/op:Softmax\r" + "n" * 17),
    "folded": ("f", "jj\rjj\rj\x7f\x7f" * 4),
    "step": (":pass --step simplify\r", "s" * 30 + "u" * 10),
}


class View:
    def __init__(self, path: pathlib.Path, size: tuple[int, int]):
        settings = {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8", "XDG_STATE_HOME": str(WORK)}
        command = [*NNDB, "--tui", str(path)]
        self.child = pexpect.spawn(
            command[0], command[1:], dimensions=size[::-1], env=os.environ | settings
        )  # fmt: skip
        # spawn returns when the program has been executed.
        start, shown = time.perf_counter(), b""
        while b"quit" not in shown:
            shown += os.read(self.child.child_fd, 1 << 16)
        self.first_screen = time.perf_counter() - start

    def read_until_quiet(self, seconds: float) -> float:
        """When the last byte came."""
        last = time.perf_counter()
        while select.select([self.child.child_fd], [], [], seconds)[0]:
            os.read(self.child.child_fd, 1 << 16)
            last = time.perf_counter()
        return last

    def press(self, key: str) -> float:
        start = time.perf_counter()
        os.write(self.child.child_fd, key.encode())
        if not select.select([self.child.child_fd], [], [], 30)[0]:
            raise TimeoutError(f"{key!r} did not change the screen")
        return self.read_until_quiet(FRAME_GAP) - start

    def idle(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        while select.select([self.child.child_fd], [], [], max(end - time.perf_counter(), 0))[0]:
            os.read(self.child.child_fd, 1 << 16)


def latencies(path: pathlib.Path, size: tuple[int, int], scene: str, pace: str) -> list[float]:
    view, dice, seconds = View(path, size), random.Random(0), []
    setup, keys = SCENES[scene]
    if setup:
        view.press(setup)
        view.read_until_quiet(1)
    for key in keys:
        view.idle(dice.uniform(*PACES[pace]))
        seconds.append(view.press(key))
    view.child.close(force=True)
    return seconds


def first_screen(path: pathlib.Path) -> float:
    view = View(path, (80, 24))
    view.child.close(force=True)
    return view.first_screen


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:.1f} ms"


def percentile_95(seconds: list[float]) -> str:
    return milliseconds(statistics.quantiles(seconds, n=20, method="inclusive")[-1])


def tui(whole: bool) -> None:
    paths = {count: big("decoder", count) for count in (10_000, 100_000)}
    heading("The first screen of --tui", "Model", "info", "First screen", "Ratio")
    for count, path in paths.items():
        info, screen = measure([*NNDB, str(path), "-c", "info"]), min(first_screen(path) for _ in range(9))
        row(f"decoder {count}", info, milliseconds(screen), info and f"{screen / info.seconds:.2f}")
    heading("From key to screen, 95th percentile", "Model", "Terminal", "Keys", *SCENES, "All")
    for size, pace in (((80, 24), "fast"), ((250, 70), "fast"), ((250, 70), "slow")):
        for count, path in paths.items():
            times = [latencies(path, size, scene, pace) for scene in SCENES]
            cells = map(percentile_95, [*times, sum(times, [])])
            row(f"decoder {count}", f"{size[0]}x{size[1]}", pace, *cells)
