"""Runs libFuzzer's targets: usage is `./dev fuzz [--seconds N] [TARGET]...`.

Without --seconds it is a short round with a fixed seed. Either way it first replays findings/, where
each input that once found a fault is kept. A longer search keeps what it learns in the build folder.
"""

import argparse
import os
import pathlib
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

from seeds import LARGEST, SEEDS, subject

from driver import ROOT

BUILD = pathlib.Path(os.environ.get("NNDB_FUZZ_BUILD", ROOT / "build-fuzz"))
SHORT_ROUND = 300
SHORT_ROUND_SEEDS = 60
# A target whose reader refuses nearly everything finds nothing behind the reader.
LEAST_READ = 0.02


def fuzz(target, seconds):
    """Whether it searched, and found nothing."""
    seeds = [seed for seed in SEEDS[target](not seconds) if len(seed) <= LARGEST]
    assert seeds, f"{target} has nothing to start from"
    if not seconds:
        seeds = seeds[:: 1 + len(seeds) // SHORT_ROUND_SEEDS]
    with tempfile.TemporaryDirectory() as name:
        scratch = pathlib.Path(name)
        (scratch / "seeds").mkdir()
        for i, seed in enumerate(seeds):
            (scratch / "seeds" / str(i)).write_bytes(seed)
        (scratch / "subject.onnx").write_bytes(subject().SerializeToString())
        learned = (BUILD if seconds else scratch) / "corpus" / target
        learned.mkdir(parents=True, exist_ok=True)
        run = subprocess.run(
            [
                BUILD / "nndb-fuzz",
                *(f"--target={target}", f"--model={scratch}/subject.onnx", f"--folder={scratch}"),
                *("-close_fd_mask=3", "-timeout=60", "-malloc_limit_mb=1100", "-rss_limit_mb=4096"),
                *(f"-max_len={LARGEST}", f"-artifact_prefix={BUILD}/{target}-", "-print_final_stats=1"),
                "-entropic=0",  # with so many edges, its bookkeeping takes a third of the time
                "-detect_leaks=0",  # a model stays open, so it would look after each input; the exit does
                *([f"-max_total_time={seconds}"] if seconds else ["-seed=1", f"-runs={SHORT_ROUND}"]),
                *(learned, scratch / "seeds", *ROOT.glob(f"tests/fuzz/findings/{target}")),
            ],
            cwd=scratch,
            capture_output=True,
            text=True,
            errors="replace",
        )
        tally = (scratch / "tally").read_text()
    lines = run.stderr.splitlines()
    report = [line for line in lines if "DONE" in line or "written to" in line]
    if run.returncode:
        first = next((i for i, line in enumerate(lines) if re.search("ERROR|runtime error", line)), -60)
        report += lines[first:][:60]
    read = tally.count("1") / max(len(tally), 1)
    print(f"{target}: {read:.0%} of the inputs were read;", "\n".join(report), flush=True)
    return not run.returncode and read >= LEAST_READ


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=0, help="for each target")
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(SEEDS))
    options = parser.parse_args()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda target: fuzz(target, options.seconds), options.targets or SEEDS))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
