"""The expressions of operators.txt as one module, scripted, traced and exported.

Each format holds those that it can. Its record says which they are, and what they came to.
"""

import json
import pathlib

import recording
import torch
import torchvision  # noqa: F401
from torch.nn import functional as F

INPUTS = {
    "x": ("float32", ["b", 6, "h", "w"]),
    "m": ("float32", ["b", "n", 8]),
    "v": ("float32", ["n"]),
    "i": ("int64", ["b", "n"]),
    "i32": ("int32", ["b", "n"]),
    "u8": ("uint8", ["b", "n"]),
    "k": ("bool", ["b", "n"]),
    "half": ("float16", ["b", "n"]),
    "bf": ("bfloat16", ["b", "n"]),
    "d0": ("float64", []),
    "table": ("float32", [5, 8]),
    "kernel": ("float32", [4, 6, 3, 3]),
}
SIZES = [
    {"b": 3, "n": 7, "h": 12, "w": 15},
    {"b": 2, "n": 10, "h": 17, "w": 10},
    {"b": 1, "n": 1, "h": 5, "w": 4},
    {"b": 4, "n": 2, "h": 9, "w": 9},
]
LINES = [
    line
    for line in pathlib.Path(__file__).with_suffix(".txt").read_text().splitlines()
    if line and not line.startswith("#")
]


def source(lines, head="forward(self, "):
    results = "".join(f"{line.lstrip('?= ')}, " for line in lines)
    return f"def {head}{', '.join(INPUTS)}):\n    return ({results})\n"


def module(lines):
    names = {"torch": torch, "F": F}
    exec(source(lines), names)
    return type("Operators", (torch.nn.Module,), {"forward": names["forward"]})()


def script(lines):
    return torch.jit.CompilationUnit(source(lines, "forward(")).forward


def trace(lines):
    """As it is after a save, which turns the numbers in it into plain tensors."""
    torch.jit.trace(module(lines), samples[0], check_trace=False).save("traced.pt")
    return torch.jit.load("traced.pt")(*samples[0])


def attempt(function, *args):
    try:
        return function(*args)
    except (RuntimeError, IndexError, ValueError, TypeError):
        return None


def describe(outputs):
    return outputs and recording.describe(outputs[0])


samples = [recording.sample(INPUTS, sizes) for sizes in SIZES]

schemas = [str(schema) for schema in torch._C._jit_get_all_schemas()]
pathlib.Path("schemas.json").write_text(json.dumps(schemas))

scripts = {line: function for line in LINES if (function := attempt(script, [line]))}
script(scripts).save("scripted.pt")
with torch.jit.optimized_execution(False):
    runs = [
        {"sizes": sizes, "outputs": [describe(attempt(function, *data)) for function in scripts.values()]}
        for sizes, data in zip(SIZES, samples, strict=True)
    ]
    recording.write("scripted", INPUTS, runs, lines=list(scripts))

    lines = [line for line in LINES if attempt(trace, [line])]
    run = {"sizes": SIZES[0], "outputs": [recording.describe(output) for output in trace(lines)]}
    recording.write("traced", INPUTS, [run], lines=lines)

# The exporter refuses these, or fixes a size for them.
FIXING = ("unbind(1)", "m.split(2, 1)", "m.chunk(2, 1)", "one_hot(i)", "torch.isin", "m.mode")
program = recording.export(
    module([line for line in LINES if not any(part in line for part in FIXING)]), INPUTS, SIZES[0]
)
recording.record("exported", program, INPUTS, SIZES)
