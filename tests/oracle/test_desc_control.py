"""The variables of a ProgramDesc, in and out of SSA. Paddle judges every result."""

import random

import numpy as np
import onnxruntime
import pytest

from descs import ARRAY, Block
from driver import say
from paddle_models import paddle_case, paddle_runs
from running import answers, assert_same, members

FLOWS = [
    "one_sided",
    "chained",
    "branch_in_loop",
    "loop_in_branch",
    "nested",
    "swapping",
    "leaving",
    "born_in_loop",
    "collecting",
    "assigning",
    "born_in_branch",
    "other_type_in_loop",
    "collecting_in_branch",
]
SEEDS = range(10, 22)
SAMPLES = ["", "2", "3"]
# Any edit takes a save through the writer; these two leave the graph as it was.
TOUCH = ["rename x touched", "rename touched x"]


def run_commands(inputs, outputs):
    return [f"run {inputs}", f"dump is:output -o {outputs}"]


def results(model, folder, inputs, *edits):
    """nndb's outputs in order, after the edits."""
    said = answers(model, *edits, "info", *run_commands(inputs, folder / "got.npz"))
    got = members(folder / "got.npz")
    return [got[output["name"]] for output in said[len(edits)]["outputs"]]


@pytest.mark.parametrize("flow", FLOWS)
def test_a_flow_runs_converts_and_saves(flow, tmp_path):
    model = paddle_case("flow", "model.pdmodel").parent / flow / "model.pdmodel"
    runs = [
        c for s in SAMPLES for c in run_commands(model.parent / f"inputs{s}.npz", tmp_path / f"{s}got.npz")
    ]
    saves = [f"save {tmp_path}/m.onnx", *TOUCH, f"save {tmp_path}/m.pdmodel"]
    info, *_ = answers(model, "info", "check", *runs, *saves)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    for sample in SAMPLES:
        wanted = list(members(model.parent / f"outputs{sample}.npz").values())
        got = members(tmp_path / f"{sample}got.npz")
        assert_same([got[output["name"]] for output in info["outputs"]], wanted, 1e-5)
        assert_same(session.run(None, members(model.parent / f"inputs{sample}.npz")), wanted, 1e-5)
    # A choice between arrays is read as a branch, and written as one.
    assert (tmp_path / "m.pdmodel").read_bytes() == model.read_bytes() or flow == "collecting_in_branch"


def test_paddle_runs_every_flow_once_simplified(tmp_path):
    jobs, wanted = [], []
    for flow in FLOWS:
        source = paddle_case("flow", "model.pdmodel").parent / flow
        answers(source, *TOUCH, "pass simplify", "check", f"save {tmp_path}/{flow}.pdmodel")
        for sample in SAMPLES:
            jobs.append((tmp_path / f"{flow}.pdmodel", members(source / f"inputs{sample}.npz")))
            wanted += members(source / f"outputs{sample}.npz").values()
    assert_same([output for outputs in paddle_runs(*jobs) for output in outputs], wanted, 1e-5)


class RandomProgram:
    """Few variables, written over and over in nested loops and branches."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.main = Block()
        self.count = 0
        names = [self.main.declare(name) for name in "xabc"]
        self.main.feed("x")
        self.main.weight("w", np.array([0.5, -1], np.float32))
        for i, name in enumerate("abc"):
            self.main.op("scale", {"X": "x"}, {"Out": name}, scale=i - 0.75, bias=0.25)
        self.main.declare("list", kind=ARRAY)
        self.append(self.main, "x")
        self.fill(self.main, names, 0)
        self.main.op(
            "tensor_array_to_tensor",
            {"X": "list"},
            {"Out": self.main.declare("all", [-1]), "OutIndex": self.new(self.main, [-1], "int32")},
            axis=0,
        )
        self.main.fetch("a", "b", "c", "all")

    def new(self, block, shape=(1,), dtype="float32"):
        self.count += 1
        return block.declare(f"t{self.count}", shape, dtype)

    def append(self, block, name):
        length = self.new(block, dtype="int64")
        block.op("lod_array_length", {"X": "list"}, {"Out": length})
        block.op("write_to_array", {"X": name, "I": length}, {"Out": "list"})

    def add_loop(self, block, names, depth):
        done, limit, goes_on = self.new(block), self.new(block), self.new(block, dtype="bool")
        block.fill(done, 0)
        block.fill(limit, self.random.choice([0, 1, 2, 3]))
        block.op("less_than", {"X": done, "Y": limit}, {"Out": goes_on})
        body = Block(block)
        self.fill(body, names, depth + 1)
        body.op("increment", {"X": done}, {"Out": done}, step=1.0)
        body.op("less_than", {"X": done, "Y": limit}, {"Out": goes_on})
        block.loop(goes_on, body)

    def add_branch(self, block, names, depth):
        total, limit, is_taken = self.new(block), self.new(block), self.new(block, dtype="bool")
        block.op("reduce_sum", {"X": self.random.choice(names)}, {"Out": total}, dim=[0], keep_dim=True)
        block.fill(limit, 0.123)
        block.op("less_than", {"X": total, "Y": limit}, {"Out": is_taken})
        body = Block(block)
        self.fill(body, names, depth + 1)
        block.branch(is_taken, body)

    def fill(self, block, outer_names, depth):
        names, pick = list(outer_names), self.random.choice
        for _ in range(self.random.randint(3, 6)):
            kind = pick(["add", "sub", "copy", "local", "append", "loop", "branch"][: 7 if depth < 3 else 5])
            if kind in ("add", "sub"):
                inputs = {"X": pick(names), "Y": pick([*names, "w"])}
                block.op(f"elementwise_{kind}", inputs, {"Out": pick(names)}, axis=-1)
            elif kind == "copy":
                source, target = self.random.sample(names, 2)
                block.op("assign", {"X": source}, {"Out": target})
            elif kind == "local":
                block.op("scale", {"X": pick(names)}, {"Out": (local := self.new(block, [2]))}, scale=0.5)
                names.append(local)
            elif kind == "append":
                self.append(block, pick(names))
            else:
                (self.add_loop if kind == "loop" else self.add_branch)(block, names, depth)


def random_edits(model, seed):
    """Edits that keep old versions alive, and so want more variables than the program has."""
    chance = random.Random(seed)
    values = answers(model, "values")[0]["values"]
    names = [v["name"] for v in values if v["name"].split("#")[0] in ("x", "a", "b", "c", "list")]
    tensors = [name for name in names if not name.startswith("list")]
    # Most values cannot be read from where another is, so these go a short way back.
    places = [chance.randrange(1, len(tensors)) for _ in range(15)]
    tries = [f"replace {tensors[i]} {tensors[max(i - chance.randint(1, 4), 0)]}" for i in places]
    tries += [f"output add {chance.choice(tensors)}" for _ in range(3)]
    # The last always fails, so that the status is the same whichever others do.
    tries += [f"rename {chance.choice(names[2:])} renamed", "remove op:assign", "remove no-such-node"]
    tries += ["pass eliminate-dead-code", "pass eliminate-common-subexpressions"][: seed % 3]
    return tries


def test_random_programs_as_read_and_after_random_edits(tmp_path):
    inputs = {"x": np.array([0.5, -0.75], np.float32)}
    np.savez(tmp_path / "in.npz", **inputs)
    jobs, ours = [], []
    for seed in SEEDS:
        folder = tmp_path / str(seed)
        model = RandomProgram(seed).main.save(folder / "m.pdmodel")
        ours.append(results(model, folder, tmp_path / "in.npz", *TOUCH, f"save {folder}/same.pdmodel"))
        assert (folder / "same.pdmodel").read_bytes() == model.read_bytes(), seed
        commands = [*random_edits(model, seed), f"save {folder}/edited.pdmodel", "info"]
        *_, saved, info, _, dumped = answers(
            model, *commands, *run_commands(tmp_path / "in.npz", folder / "edited.npz"), status=1
        )
        assert "error" not in saved and "error" not in dumped, seed
        got = members(folder / "edited.npz")
        ours.append([got[output["name"]] for output in info["outputs"]])
        assert_same(results(folder / "edited.pdmodel", folder, tmp_path / "in.npz"), ours[-1])
        jobs += [(model, inputs), (folder / "edited.pdmodel", inputs)]
    for got, wanted in zip(ours, paddle_runs(*jobs), strict=True):
        assert_same(got, wanted, 1e-6)


@pytest.mark.parametrize(
    ("flow", "shape"),
    [
        ("chained", "float32[x_dim0, 4]"),
        ("born_in_branch", "float32[x_dim0, 4]"),
        ("other_type_in_loop", "int64[x_dim0]"),
    ],
)
def test_what_may_be_left_unwritten_has_no_say_in_a_shape(flow, shape):
    outputs = say(paddle_case("flow", "model.pdmodel").parent / flow, "values is:output").splitlines()
    assert outputs and all(shape in line for line in outputs)
