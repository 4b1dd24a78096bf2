"""The data that a run starts from: what is given, what is refused, and what nndb makes up."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from driver import MODELS, ask, flags, nndb, refusal, say
from graphs import Graph
from judge import session
from torch_models import arrays, case


def fed(model, folder, *commands):
    say(model, *commands, f"dump is:input -o {folder}/fed.npz")
    return arrays(folder / "fed.npz")


def language_model(folder):
    g = Graph()
    ids = g.input("tokens", ["batch", "length"], "int32")
    rows = g.Gather(g.weight(7, 4), g.Reshape(g.Cast(ids, to=TensorProto.INT64), g.const([0, -1])))
    places = g.Gather(g.weight(40, 4), g.input("position_ids", ["batch", "length"], "int64"))
    mask = g.Unsqueeze(g.input("attention_mask", ["batch", "other"]), g.const([2]))
    g.Mul(g.Add(rows, places), mask)
    return g.save(folder)


def test_made_up_values_are_valid_and_seeded(tmp_path):
    model = language_model(tmp_path)
    data = fed(model, tmp_path, "bind batch=8", "run")
    assert {name: array.shape for name, array in data.items()} == dict.fromkeys(data, (8, 16))
    assert set(data["tokens"].ravel()) == set(range(7)) and (data["attention_mask"] == 1).all()
    assert (data["position_ids"] == np.arange(16)).all()
    assert (fed(model, tmp_path, "bind batch=8")["tokens"] == data["tokens"]).all()
    assert (fed(model, tmp_path, "bind batch=8", "run --seed 5")["tokens"] != data["tokens"]).any()


def test_sizes_follow_the_data_that_is_given(tmp_path):
    model = language_model(tmp_path)
    np.savez(tmp_path / "in.npz", tokens=np.ones((3, 5), "int32"), labels=np.ones(3))
    data = fed(model, tmp_path, f"run {tmp_path}/in.npz")
    assert {array.shape for array in data.values()} == {(3, 5)} and (data["tokens"] == 1).all()
    notes = nndb(model, "-c", f"run {tmp_path}/in.npz").stderr
    assert "labels, which no input" in notes and "lacks position_ids, attention_mask" in notes


def test_sizes_are_ones_that_the_model_accepts(tmp_path):
    g = Graph()
    g.Reshape(g.input("a", [1, "n"]), g.const([-1, 37]))
    g.MatMul(g.input("b", ["rows", "inner"]), g.weight(5000, 2))
    joined = g.Concat(g.input("past", [1, "old"]), g.input("step", [1, "new"]), axis=1)
    g.Concat(joined, g.input("mask", [1, "total"]), axis=0)
    g.Concat(g.input("c", [1, "p"]), g.input("d", [1, "2*q+1"]), axis=0)
    g.Conv(g.input("image", [None] * 4), g.weight(2, 5, 3, 3))
    model = g.save(tmp_path)
    data = fed(model, tmp_path, "run")
    session(onnx.load(model)).run(None, data)
    assert data["image"].shape == (1, 5, 224, 224) and data["d"].shape[1] % 2 == 1


@pytest.mark.parametrize("path", sorted((MODELS / "zoo").glob("*.onnx")), ids=lambda path: path.stem)
def test_the_zoo_gets_sizes_without_a_clash(path, tmp_path):
    data = fed(path, tmp_path)
    declare = [f"input {name} {list(array.shape)}" for name, array in data.items()]
    before, after = (
        nndb("--json", path, *flags([*c, "check"])).stdout.splitlines()[-1] for c in ([], declare)
    )
    assert before == after


@pytest.mark.parametrize(
    "data, words",
    [
        (
            {"tokens": np.ones((2, 3), "int64")},
            "input tokens takes int32[batch, length], but in.npz has int64[2, 3]",
        ),
        ({"tokens": np.ones(3, "int32")}, "but in.npz has int32[3]"),
        (
            {"tokens": np.ones((2, 3), "int32"), "position_ids": np.ones((2, 4), "int64")},
            "length is 3 in tokens",
        ),
        ({"ids": np.ones(3)}, "it has ids, and the model takes tokens"),
    ],
)
def test_wrong_data_is_refused_by_name(tmp_path, data, words):
    np.savez(tmp_path / "in.npz", **data)
    run = nndb(language_model(tmp_path), "-c", "run in.npz", cwd=tmp_path)
    assert run.returncode == 1 and words in run.stderr


def test_a_file_is_held_against_what_was_declared_before_it(tmp_path):
    g = Graph()
    g.Relu(g.input("x", [1, "n"]))
    model, give = g.save(tmp_path), f"input x {tmp_path}/x.npy"
    np.save(tmp_path / "x.npy", np.ones((2, 3), "float32"))
    assert "input x takes float32[1, n]" in refusal(model, give, give, "run")
    assert fed(model, tmp_path, "input x [b,n]", give, "run")["x"].shape == (2, 3)
    np.save(tmp_path / "x.npy", np.ones((1, 3), "float32"))
    assert fed(model, tmp_path, "input x 1x9", give, "run")["x"].shape == (1, 3)
    assert fed(model, tmp_path, give, "undo", "run")["x"].shape == (1, 16)


def test_sequences_optionals_and_strings(tmp_path):
    g = Graph()
    tensor = helper.make_tensor_type_proto(TensorProto.FLOAT, ["n", 2])
    g.inputs.append(helper.make_value_info("seq", helper.make_sequence_type_proto(tensor)))
    g.inputs.append(helper.make_value_info("maybe", helper.make_optional_type_proto(tensor)))
    g.ConcatFromSequence("seq", axis=0, outputs="joined")
    g.OptionalHasElement("maybe", outputs="has")
    g.Cast(g.input("words", [3], object), to=TensorProto.FLOAT)
    model = g.save(tmp_path)
    joined, has = ask(model, "run", "print joined has")["values"]
    assert (joined["shape"], has["contents"]) == ([2, 2], [False])
    parts = {f"seq.{i}": np.full((i + 1, 2), i, "float32") for i in range(3)}
    np.savez(tmp_path / "in.npz", maybe=np.ones((7, 2), "float32"), **parts)
    joined, has = ask(model, f"run {tmp_path}/in.npz", "print joined has")["values"]
    assert (joined["contents"], has["contents"]) == (
        np.concatenate([*parts.values()]).ravel().tolist(),
        [True],
    )


def test_a_frozen_model_says_which_input_commands_it_needs(tmp_path):
    assert "`input x 1x3x224x224`" in refusal(case("resnet") / "frozen.pt", "run")
    np.savez(tmp_path / "floats.npz", input_ids=np.ones((1, 5), "float32"))
    declare = [f"input {name} 9x16" for name in ("input_ids", "attention_mask", "token_type_ids")]
    commands = ["run", f"run {tmp_path}/floats.npz", *declare, "run", f"dump is:input -o {tmp_path}/fed.npz"]
    run = nndb("-k", case("bert") / "frozen.pt", *flags(commands))
    assert "input input_ids 1x16:int64; input attention_mask 1x16:int64" in run.stderr
    assert "input input_ids takes int64, but" in run.stderr and run.stderr.count("error:") == 2
    data = arrays(tmp_path / "fed.npz")
    assert 90 < data["input_ids"].max() < 99 and set(data["token_type_ids"].ravel()) == {0, 1}


@pytest.mark.parametrize("first", [[], ["pass prepare"]], ids=["stored", "prepared"])
def test_members_have_the_same_names_before_and_after_prepare(tmp_path, first):
    np.save(tmp_path / "left.npy", np.float32([1, 2]))
    lists = ["input images 3x4", "input images.1 5", "input table.a.b 2x2:int8"]
    pair = [f"input pair.left {tmp_path}/left.npy", "input pair.right 7"]
    commands = [*lists, *first, *pair, "run", f"dump is:output -o {tmp_path}/out.npz"]
    data = fed(case("arguments") / "containers.pt", tmp_path, *commands)
    assert [data[name].shape for name in ("images.0", "images.1", "table.a.b")] == [(3, 4), (5,), (2, 2)]
    assert [7, 14] in [array.tolist() for array in arrays(tmp_path / "out.npz").values()]


def test_members_take_bound_sizes_and_keep_their_number(tmp_path):
    declare = ["input images [n,2]", "input pair.left [n]", "input table.k [2*n]", "bind n=3"]
    np.savez(tmp_path / "in.npz", **{f"images.{i}": np.ones((3, 2), "float32") for i in range(2)})
    commands = [*declare, f"dump is:input -o {tmp_path}/fed.npz", f"run {tmp_path}/in.npz"]
    assert "input images has 1 member, but" in refusal(case("arguments") / "containers.pt", *commands)
    shapes = {name: array.shape for name, array in arrays(tmp_path / "fed.npz").items()}
    assert shapes == {"images.0": (3, 2), "pair.0": (3,), "pair.1": (), "table.k": (6,)}
    again = nndb(case("arguments") / "containers.pt", "-c", f"run {tmp_path}/fed.npz")
    assert (again.returncode, again.stderr) == (0, "")


def test_python_values_and_defaults(tmp_path):
    given = ["input n 5", "input sizes [2, -3]", "input mode fast"]
    commands = [
        *given,
        "print is:output",
        "input bias 2",
        "input scale -1e3",
        "input on false",
        "print is:output",
    ]
    commands += ["input bias None", "print is:output", "input n 2.5"]
    run = nndb(case("arguments") / "numbers.pt", *flags(commands))
    assert "n is of type int, and `2.5` is no such value" in run.stderr
    first, second, third = run.stdout.split("tuple of 6")[1:]
    for words in ("int = 6", "[ 2  -3]", 'str = "fast"', "[3]  None", "float = 2.5", "bool = true"):
        assert words in first
    assert "[3]  float32[2]" in second and "float = -1000" in second and "bool = false" in second
    assert "[3]  None" in third


def test_an_exported_range_is_kept(tmp_path):
    model = case("arguments") / "bounded.pt2"
    np.savez(tmp_path / "in.npz", x=np.ones((10, 2), "float32"))
    assert "from 5 up to 9, 2], but" in refusal(model, f"run {tmp_path}/in.npz")
    assert fed(model, tmp_path, "run")["x"].shape == (6, 2)
