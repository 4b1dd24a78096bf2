"""What `compare` counts as a difference and as a pair, and what `half` lists, on small models."""

import ml_dtypes
import numpy as np
import onnx
import pytest

from driver import ask, refusal, say
from faults import chain
from graphs import Graph
from running import answers
from screen import ENTER, Screen
from torch_models import case

NAN, INF = np.nan, np.inf


def floats(*values):
    return np.array(values, np.float32)


def passing(folder, data):
    """A model whose y is its x."""
    g = Graph()
    g.Identity(g.input("x", data.shape, data.dtype if data.dtype.kind != "U" else object), outputs="y")
    return g.save(folder)


@pytest.mark.parametrize(
    ("ours", "theirs", "options", "wanted"),
    [
        (floats(1, NAN, INF, -INF), floats(1.0001, NAN, INF, -INF), "", None),
        (floats(1, NAN, INF), floats(1, 2, -INF), "", {"max_abs": "inf", "nonfinite": 2, "index": [1]}),
        (floats(1, 2), floats(1, NAN), "--atol 1e30", {"beyond": 1, "elements": ["2", "nan"]}),
        (floats(100, 0), floats(100, 0.01), "", None),
        (floats(100, 0), floats(100, 0.01), "--atol 0.001", {"beyond": 1}),
        (floats(100, 1), floats(101, 1), "--atol 0 --rtol 0.02", None),
        (floats(-3e38, 1), floats(-3e38, 1.5), "", {"max_abs": 0.5}),
        (floats(1, 0.1), np.float16([1, 0.101]), "", None),
        (np.float64([1, 2]), np.float64([1, 2.0001]), "", {"index": [1]}),
        (np.int64([2**62, 1]), np.int64([2**62 + 1, 1]), "--rtol 0.5", {"max_abs": 1, "index": [0]}),
        (np.int64([5, 1]), np.int32([6, 1]), "--atol 1", None),
        (np.uint64([2**64 - 1]), np.int64([-1]), "", {"elements": [str(2**64 - 1), "-1"]}),
        (np.array([True, False]), np.array([True, True]), "", {"elements": ["false", "true"]}),
        (np.array(["a", "b"]), np.array(["a", "c"]), "", {"beyond": 1, "elements": ['"b"', '"c"']}),
        (np.array(["a"]), floats(1), "", {"mismatch": "kind"}),
        (np.zeros((0, 2), "f"), np.zeros((0, 2), "f"), "", None),
        (np.zeros((0, 2), "f"), np.zeros((0, 3), "f"), "", {"mismatch": "shape"}),
        (np.ones((2, 3), "f"), np.ones((3, 2), "f"), "", {"types": ["float32[2, 3]", "float32[3, 2]"]}),
    ],
)
def test_what_counts_as_a_difference(ours, theirs, options, wanted, tmp_path):
    np.savez(tmp_path / "saved.npz", x=ours, y=theirs)
    first = ask(passing(tmp_path, ours), f"compare {tmp_path}/saved.npz {options}", status=bool(wanted))[
        "first"
    ]
    assert (first and {key: first[key] for key in wanted}) == wanted


def test_every_float16_is_read_as_numpy_reads_it(tmp_path):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    np.savez(tmp_path / "saved.npz", x=halves.astype("f"), y=halves)
    (pair,) = ask(passing(tmp_path, halves.astype("f")), f"compare {tmp_path}/saved.npz")["values"]
    assert pair["max_abs"] == 0


def with_exp(folder):
    g = chain()
    g.nodes[7].op_type = "Exp"
    return g.save(folder, name="other.onnx")


def test_two_faults_are_told_from_what_they_pass_on(tmp_path):
    _, answer = answers(chain().save(tmp_path), "edit w2 1", f"compare {with_exp(tmp_path)}", status=1)
    assert (answer["first"]["name"], answer["weights"]) == ("v2", ["w2"])
    assert [pair["differs"] for pair in answer["values"]] == [False] * 2 + [True] * 10
    assert [pair["name"] for pair in answer["values"] if pair["introduced"]["differs"]] == ["v2", "v7"]


def test_a_name_that_means_something_else_raises_no_alarm(tmp_path):
    a, b = Graph(), Graph()
    matrix, factors = np.float32([[1, 2], [3, -4]]), np.float32([5, 7])
    product = a.MatMul(a.input("x", [3, 2]), a.const(matrix, name="w"), outputs="t")
    a.Relu(a.Mul(product, a.const(factors), outputs="u"), outputs="y")
    b.Relu(b.MatMul(b.input("image", [3, 2]), b.const(matrix * factors, name="w"), outputs="t"), outputs="z")
    answer = ask(a.save(tmp_path), f"compare {b.save(tmp_path, name='b.onnx')}")
    assert [(pair["name"], pair["other"]) for pair in answer["values"]] == [("u", "t"), ("y", "z")]
    assert (answer["weights"], answer["unpaired"], answer["other_unpaired"]) == ([], ["t"], [])


def test_a_weight_that_these_inputs_do_not_reach_is_still_named(tmp_path):
    paths = []
    for last in (0.0, 1.0):
        g = Graph()
        g.Gather(g.const([[1.0, 2.0], [3.0, last]], name="table"), g.input("ids", [1], "int64"))
        paths.append(g.save(tmp_path, name=f"{last}.onnx"))
    np.savez(tmp_path / "ids.npz", ids=[0])
    answer = ask(paths[0], f"compare {paths[1]} --inputs {tmp_path}/ids.npz", status=1)
    assert (answer["first"], answer["weights"]) == (None, ["table"])


def test_an_output_counts_as_the_run_leaves_it():
    """The model doubles it in place, and gives it back in a tuple."""
    folder = case("control")
    (answer,) = answers(folder / "scripted.pt", f"compare {folder}/outputs.npz --inputs {folder}/inputs.npz")
    assert len(answer["values"]) == 2


def test_a_model_that_was_cut_short_is_paired_with_its_part_of_the_whole(tmp_path):
    path = chain().save(tmp_path)
    _, answer = answers(path, "extract ..v5", f"compare {path}")
    assert [(pair["name"], pair["other"]) for pair in answer["values"]] == [
        (f"v{i}", f"v{i}") for i in range(6)
    ]


def test_a_difference_is_reported_though_the_other_run_fails_after_it(tmp_path):
    paths = []
    for axis in (0, 1):
        g = Graph()
        x = g.input("x", [2, 3])
        g.MatMul(g.Concat(x, x, axis=axis, outputs="both"), g.weight(3, 2))
        paths.append(g.save(tmp_path, name=f"{axis}.onnx"))
    first = ask(paths[0], f"compare {paths[1]}", status=1)["first"]
    assert (first["name"], first["types"]) == ("both", ["float32[4, 3]", "float32[2, 6]"])


def test_sequences_and_chance(tmp_path):
    g = Graph()
    x = g.input("x", [4])
    g.SequenceConstruct(g.Add(x, g.RandomNormalLike(x)), g.Neg(x), outputs="list")
    path = g.save(tmp_path)
    g.nodes[-2].op_type = "Exp"
    other = g.save(tmp_path, name="other.onnx")
    same, changed = answers(path, f"compare {path}", f"compare {other}", status=1)
    assert same["first"] is None
    assert (changed["values"][-1]["name"], changed["values"][-1]["member"]) == ("list", "[1]")


def test_values_that_come_in_the_opposite_order_wait_in_a_file(tmp_path):
    """Together they are more than may wait in memory."""
    paths = []
    for order in (1, -1):
        g = Graph()
        x = g.input("x", [1])
        for i in range(5)[::order]:
            wide = g.Expand(x, g.const([16 << 20], name=f"size{i}"), outputs=f"wide{i}", name=f"e{i}")
            g.ReduceMax(wide, outputs=f"y{i}", name=f"r{i}")
        paths.append(g.save(tmp_path, name=f"{order}.onnx"))
    answer = ask(paths[0], f"compare {paths[1]}")
    assert [pair["max_abs"] for pair in answer["values"]] == [0] * 10


def test_branches_and_loops_in_every_format():
    folder = case("control")
    others = sorted(path for path in folder.iterdir() if path.suffix in (".onnx", ".pt2", ".pt"))
    commands = [f"compare {other} --inputs {folder}/inputs.npz" for other in others]
    assert all(answer["values"] for answer in answers(folder / "scripted.pt", *commands))


def test_saved_tensors_are_known_by_their_contents_and_feed_a_sequence(tmp_path):
    text = """<ir_version: 8, opset_import: ["": 17]>
        g (seq(float[2]) s) => (float[4] y) { y = ConcatFromSequence<axis=0>(s) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "model.onnx")
    with open(tmp_path / "saved", "wb") as file:
        np.savez(file, **{"s.0": floats(1, 2), "s.1": floats(3, 4), "y": floats(1, 2, 3, 4)})
    answer = ask(tmp_path / "model.onnx", f"compare {tmp_path}/saved")
    assert [pair["name"] for pair in answer["values"]] == ["y"] and answer["first"] is None


def test_refusals(tmp_path):
    path, g = chain().save(tmp_path), Graph()
    g.Add(g.input("a", [2, 4]), g.input("b", [2, 4]))
    np.savez(tmp_path / "other.npz", p=[1], q=[2])
    for command, message in (
        ("compare", "compare with what"),
        (f"compare {tmp_path}/none.npz", "No such file"),
        (f"compare {tmp_path}/other.npz", "none of its members"),
        (f"compare {path} --atol -1", "--atol must be"),
        ("compare --device tpu", "a device is"),
    ):
        assert message in refusal(path, command)
    assert ask(path, "compare --device cpu")["first"] is None


def test_the_first_difference_becomes_the_cursor(tmp_path):
    path = chain().save(tmp_path)
    screen = Screen("--tui", path).wait("q quit")
    screen.type(f":compare {with_exp(tmp_path)}{ENTER}", until="paired")
    screen.type("q", until="@7 Neg")
    screen.child.close(force=True)


@pytest.mark.parametrize(("option", "narrow"), [("", np.float16), ("--bfloat16", ml_dtypes.bfloat16)])
def test_half_counts_as_numpy_rounds(option, narrow, tmp_path):
    limits = floats(65520, 2**-25, float.fromhex("0x1.ffp127"), 2**-134)
    data = np.concatenate([limits, -np.nextafter(limits, 0), np.nextafter(limits, INF), floats(0, NAN, INF)])
    g = Graph()
    g.Add(g.input("x", [1]), g.const(data, name="w"))
    (weight,) = ask(g.save(tmp_path), f"half is:param {option}")["weights"]
    with np.errstate(over="ignore"):
        rounded = data.astype(narrow).astype("f")
    assert weight["overflow"] == np.sum(np.isinf(rounded) & np.isfinite(data))
    assert weight["vanish"] == np.sum((rounded == 0) & (data != 0))


def test_half_lists_values_in_order_and_passes_over_a_few_small_elements(tmp_path):
    g = Graph()
    x = g.input("x", [3])
    g.Sqrt(g.Mul(x, x, outputs="square"), outputs="root")
    g.Mul(x, g.const(1e-12, name="tiny"), outputs="faint")
    np.savez(tmp_path / "x.npz", x=floats(300, 1, 1e-9))
    path = g.save(tmp_path)
    _, answer, every = answers(path, f"run {tmp_path}/x.npz", "half", "half --all")
    assert [(v["name"], v["overflow"], v["vanish"]) for v in answer["values"]] == [
        ("square", 1, 1),
        ("faint", 0, 3),
    ]
    assert answer["values"][0]["largest"] == 90000
    assert [weight["name"] for weight in answer["weights"]] == ["tiny"]
    assert [value["name"] for value in every["values"]] == ["x", "square", "root", "faint"]
    assert "1 of 1 weight would" in say(path, "half is:param")
