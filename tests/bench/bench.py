"""Measures nndb beside its peers, as whole processes in one run. Prints Markdown tables."""

import argparse
import json
import pathlib
import re
import shlex
import subprocess
import sys

import onnx
from compare import compare
from measure import MODELS, NNDB, TOOLS, WORK, Cost, big, heading, measure, peer, row, times_faster
from peers import INFERRERS, SIMPLIFIERS
from reducing import reduce
from runs import runs
from tui import tui

from rewrites import op_counts, with_weights


def score(folder: pathlib.Path, command: list[str]) -> str:
    scorer = [sys.executable, str(TOOLS / "score-shapes"), "--tool", shlex.join(command), str(folder)]
    summary = subprocess.run(scorer, capture_output=True, text=True).stdout.splitlines()[-1]
    percent, wrong = re.findall(r"([\d.]+%).* (\d+) wrong", summary)[0]
    return f"{percent} ({wrong})"


def accuracy(whole: bool) -> None:
    heading("Values exactly right (and stated wrongly)", "Models", "nndb", *INFERRERS)
    cases = WORK / "node-cases"
    subprocess.run([sys.executable, TOOLS / "make-node-cases", cases], check=True)
    for folder in (MODELS / "zoo", MODELS / "zoo" / "hard", MODELS / "cases", cases):
        # Starting Python for each of 1,700 operator tests takes a peer about half an hour.
        wanted = whole or folder != cases
        theirs = [score(folder, peer(tool, "{}", "--values")) if wanted else "-" for tool in INFERRERS]
        row(folder.name, score(folder, [*NNDB, "--json", "{}", "-c", "values"]), *theirs)


def check(path: pathlib.Path) -> list[str]:
    return [*NNDB, str(path), "-c", "check"]


def shapes(whole: bool) -> None:
    heading("Load and infer every value", "Model", "nndb", *INFERRERS, "Times faster than the fastest")
    for kind, count in (("decoder", 100_000), ("decoder", 1_000_000), ("heavy", 1500)):
        path = big(kind, count)
        tools = [tool for tool in INFERRERS if whole or tool == "onnx" or kind == "heavy"]
        ours, theirs = measure(check(path)), {tool: measure(peer(tool, path)) for tool in tools}
        cells = [theirs.get(tool, "-") for tool in INFERRERS]
        row(f"{kind} {count}", ours, *cells, times_faster(ours, *theirs.values()))
    capped = measure(["sh", "-c", 'ulimit -d 65536 && exec "$@"', "sh", *check(big("heavy", 1500))])
    row("heavy 1500, ulimit -d 65536", capped, *["-"] * (len(INFERRERS) + 1))


def zoo_models() -> list[pathlib.Path]:
    return sorted(MODELS.glob("zoo/**/*.onnx"), key=lambda path: path.name)


def zoo(whole: bool) -> None:
    heading("Load and infer the zoo", "Model", "nndb", "onnx", "Times faster")
    for path in zoo_models():
        ours, theirs = measure(check(path)), measure(peer("onnx", path), repeat_seconds=1)
        row(path.stem, ours, theirs, times_faster(ours, theirs))


def simplified(tool: str, path: pathlib.Path, repeat_seconds: float) -> tuple[Cost | None, int | None]:
    """The cost, and the nodes that are left."""
    out = WORK / "simplified.onnx"
    ours = [*NNDB, str(path), "-c", "pass simplify", "-c", shlex.join(["save", str(out)])]
    cost = measure(ours if tool == "nndb" else peer(tool, path, out), repeat_seconds)
    return cost, op_counts(onnx.load(out).graph).total() if cost else None


def declare_output_ranks(model: onnx.ModelProto, truth: pathlib.Path) -> None:
    """The zoo declares no shapes, and onnxsim refuses a model whose outputs have none."""
    rows = [line.split("\t") for line in truth.read_text().splitlines()[1:]]
    ranks = {cells[0]: len(json.loads(cells[2])) for cells in rows}
    for output in model.graph.output:
        output.type.tensor_type.shape.SetInParent()
        for _ in range(ranks[output.name]):
            output.type.tensor_type.shape.dim.add()


def simplify(whole: bool) -> None:
    heading("Nodes left by simplifying", "Model", "Before", "nndb", *SIMPLIFIERS)
    path = WORK / "weighted.onnx"
    for source in zoo_models():
        model, _ = with_weights(source)
        declare_output_ranks(model, source.with_suffix(".truth.tsv"))
        onnx.save(model, path)
        left = [simplified(tool, path, 0)[1] for tool in ("nndb", *SIMPLIFIERS)]
        row(source.stem, op_counts(model.graph).total(), *left)


def simplify_speed(whole: bool) -> None:
    heading("Load, simplify and save", "Model", "nndb", *SIMPLIFIERS, "Times faster than the fastest")
    for count in (10_000, 100_000, 1_000_000):
        tools = ["nndb", *SIMPLIFIERS] if count == 10_000 else ["nndb"]
        results = [simplified(tool, big("decoder", count), 4) for tool in tools]
        cells = [cost and f"{cost}, {left} nodes" for cost, left in results] + ["-"] * len(SIMPLIFIERS)
        row(f"decoder {count}", *cells[: 1 + len(SIMPLIFIERS)], times_faster(*(c for c, _ in results)))


def partition(whole: bool) -> None:
    columns = ("Load and infer", "Load and partition", "Ratio", "Microseconds a node")
    heading("Partition without Softmax", "Model", *columns)
    for count in (10_000, 100_000, 1_000_000):
        path = big("decoder", count)
        base, ours = measure(check(path)), measure([*NNDB, str(path), "-c", "partition --except Softmax"])
        ratio = base and ours and f"{ours.seconds / base.seconds:.1f}"
        row(f"decoder {count}", base, ours, ratio, ours and f"{ours.seconds / count * 1e6:.2f}")


PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (accuracy, shapes, zoo, simplify, simplify_speed, partition, runs, compare, reduce, tui)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--whole", action="store_true", help="also the peers' runs that take many minutes")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()}")
    WORK.mkdir(parents=True, exist_ok=True)
    for name in args.parts or PARTS:
        PARTS[name](args.whole)


if __name__ == "__main__":
    main()
