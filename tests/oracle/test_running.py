"""Runs, stepped and not, held against ONNX Runtime and PyTorch themselves."""

import re

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from driver import MODELS, ROOT, ask, nndb, say
from graphs import Graph
from judge import expose_all, session
from running import answers, assert_same, members, stop_of
from torch_models import ENGINES, FORMATS, case

CASES = sorted((MODELS / "cases").glob("*.onnx"))


def info(name, dtype, shape):
    return helper.make_tensor_value_info(name, dtype, shape)


def outputs_both_ways(model, inputs, folder, *first):
    """Those of a plain run and of one that is stepped and watched."""
    plain, stepped = folder / "plain.npz", folder / "stepped.npz"
    got = answers(
        model,
        *first,
        f"run {inputs}",
        f"dump is:output -o {plain}",
        "watch 1e38",
        f"run --step {inputs}",
        "step",
        "delete",
        "run --step " + str(inputs),
        "continue",
        f"dump is:output -o {stepped}",
    )
    assert stop_of(got[-2]) is None
    order = [value["name"] for value in got[-2]["outputs"]]

    def in_order(arrays):
        keys = [key for name in order for key in arrays if key == name]
        keys = keys if len(keys) == len(arrays) else list(arrays)
        return [arrays[key] for key in keys]

    return in_order(members(plain)), in_order(members(stepped))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", ["resnet", "detector", "single_shot", "bert", "gpt2", "control"])
def test_outputs_match_the_framework_stepped_and_unstepped(name, format, tmp_path):
    folder = case(name)
    if not (folder / format).exists():
        pytest.skip("the format cannot hold this model")
    wanted = list(members(folder / "outputs.npz").values())
    if format == "model.onnx":
        wanted = session(onnx.load(folder / format)).run(None, members(folder / "inputs.npz"))
    for got in outputs_both_ways(folder / format, folder / "inputs.npz", tmp_path):
        assert_same(got, wanted, 1e-4 if name == "detector" else 1e-5)


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_every_value_of_a_hard_case_is_that_of_onnx_runtime(path, tmp_path):
    runner = session(expose_all(onnx.load(path)))
    stored = members(path.with_suffix(".npz"))
    inputs = {each.name: stored[each.name] for each in runner.get_inputs()}
    np.savez(tmp_path / "in.npz", **inputs)
    answers(path, f"run {tmp_path}/in.npz", f"dump * -o {tmp_path}/all.npz")
    got, names = members(tmp_path / "all.npz"), [each.name for each in runner.get_outputs()]
    assert_same([got[name] for name in names], runner.run(names, inputs))


def counting_loop(g, x, count, condition=""):
    """Doubles x in each round, while its sum stays under 100, and collects the sums."""
    body = Graph(prefix="body_")
    body.input("round", [], "int64"), body.input("goes_on", [], "bool"), body.input("carried", [2])
    doubled = body.Add("carried", "carried", outputs="doubled", name="double")
    total = body.ReduceSum(doubled, keepdims=0, outputs="total")
    again = body.Less(total, body.const(100.0))
    block = body.block(
        info(again, TensorProto.BOOL, []),
        info(doubled, TensorProto.FLOAT, [2]),
        info(total, TensorProto.FLOAT, []),
    )
    return g.Loop(count, condition, x, body=block, outputs=["last", "totals"], name="loop")


@pytest.mark.parametrize("count", [0, 1, 3, 50])
@pytest.mark.parametrize("condition", [None, True, False])
def test_a_stepped_loop_ends_where_onnx_runtime_ends_it(count, condition, tmp_path):
    g = Graph()
    counting_loop(g, g.input("x", [2]), g.const(count), "" if condition is None else g.const(condition))
    g.Neg("last")
    inputs = {"x": np.float32([1, 2])}
    np.savez(tmp_path / "in.npz", **inputs)
    for got in outputs_both_ways(g.save(tmp_path), tmp_path / "in.npz", tmp_path):
        assert_same(got, session(g.model()).run(None, inputs))


@pytest.mark.parametrize("seed", range(6))
def test_a_stepped_scan_follows_its_axes_and_directions(seed, tmp_path):
    rng, g, body = np.random.default_rng(seed), Graph(), Graph(prefix="body_")
    axes = [int(axis) for axis in rng.integers(-3, 3, 4)]
    inputs = {"first": np.float32(rng.random((2, 3)))}
    for name, axis in zip("ab", axes, strict=False):
        inputs[name] = np.float32(np.moveaxis(rng.random((4, 2, 3)), 0, axis))
        body.input(f"part_{name}", [2, 3])
    body.inputs.insert(0, info("state", TensorProto.FLOAT, [2, 3]))
    total = body.Add("state", body.Mul("part_a", "part_b"), outputs="total")
    results = [
        info(name, TensorProto.FLOAT, [2, 3])
        for name in (total, body.Neg(total), body.Add("part_a", "part_a"))
    ]
    directions = rng.integers(0, 2, 4).tolist()
    g.Scan(
        *(g.input(name, list(array.shape)) for name, array in inputs.items()),
        body=body.block(*results),
        outputs=3,
        num_scan_inputs=2,
        scan_input_axes=axes[:2],
        scan_output_axes=axes[2:],
        scan_input_directions=directions[:2],
        scan_output_directions=directions[2:],
    )
    np.savez(tmp_path / "in.npz", **inputs)
    for got in outputs_both_ways(g.save(tmp_path), tmp_path / "in.npz", tmp_path):
        assert_same(got, session(g.model()).run(None, inputs))
    assert answers(g.save(tmp_path), "break total", "run", "continue")[-1]["stopped"]["iterations"] == [1]


def test_a_breakpoint_in_a_loop_shows_each_iteration(tmp_path):
    g = Graph()
    counting_loop(g, g.input("x", [2]), g.const(3))
    np.savez(tmp_path / "in.npz", x=np.float32([1, 2]))
    rounds = ["where", "print doubled", "continue"] * 3
    got = answers(g.save(tmp_path), "break total", f"run {tmp_path}/in.npz", *rounds, "print doubled")
    assert [answer["stopped"]["iterations"] for answer in got[2:-1:3]] == [[0], [1], [2]]
    assert [answer["values"][0]["contents"] for answer in got[3::3]] == [[2, 4], [4, 8], [8, 16]]
    assert stop_of(got[-2]) is None
    assert got[-1]["values"][0]["contents"] == [8, 16]


def test_step_enters_a_block_and_next_goes_over_it(tmp_path):
    g = Graph()
    counting_loop(g, g.Relu(g.input("x", [2]), name="before"), g.const(2))
    g.Neg("last", name="after")
    got = answers(
        g.save(tmp_path), "run --step", "step", "step", "step 3", "abort", "run --step", "next", "next"
    )
    names = [answer["stopped"] and answer["stopped"]["node"]["name"] for answer in got]
    assert names == ["before", "loop", "double", "double", None, "before", "loop", "after"]
    assert got[1]["computed"] == [{"name": "relu0_out", "dtype": "float32", "shape": [2]}]


@pytest.mark.parametrize("format", ["model.onnx", "exported.pt2", "traced.pt"])
def test_next_goes_from_module_to_module(format):
    folder = case("resnet")
    got = answers(folder / format, f"run --step {folder}/inputs.npz", *["next"] * 9)
    scopes = [answer["stopped"]["node"]["scope"] or "" for answer in got if answer["stopped"]]
    layers = [scope.split(".")[0] for scope in scopes if scope.startswith("layer")]
    assert layers == ["layer1", "layer2", "layer3", "layer4"]


def test_where_names_the_modules_and_the_source_line():
    folder = case("resnet")
    for format in ("exported.pt2", "scripted.pt"):
        place = answers(
            folder / format, "break op:aten::conv2d&scope:layer2.0.conv2", f"run {folder}/inputs.npz", "where"
        )[-1]
        assert place["modules"] == ["layer2", "layer2.0", "layer2.0.conv2"]
        assert place["inputs"][0]["shape"][1] == 128
        assert re.search(r"\.py:\d+", place["stopped"]["source"])


def faulty_chain():
    g = Graph()
    x = g.Mul(g.input("x", [3]), g.const(1e5), name="grow")
    x = g.Reciprocal(g.Relu(x), name="invert")
    x = g.Sub(x, x, name="subtract")
    g.Tanh(g.Reshape(x, g.const([1, 3])))
    return g


def test_a_watch_stops_only_where_something_is_born(tmp_path):
    np.savez(tmp_path / "in.npz", x=np.float32([1, -1, 0.5]))
    model, run = faulty_chain().save(tmp_path), f"run {tmp_path}/in.npz"
    got = answers(model, "watch nan inf 65504", run, "continue", "continue", "print subtract", "continue")
    found = [(stop_of(answer), answer["stopped"]["found"]) for answer in got[1:4]]
    assert found == [
        (("watch", "grow"), "magnitude"),
        (("watch", "invert"), "inf"),
        (("watch", "subtract"), "nan"),
    ]
    assert got[4]["values"][0]["nan"] == 1
    assert stop_of(got[5]) is None
    assert stop_of(answers(model, "watch nan", run)[1]) == ("watch", "subtract")


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("place", [0, 70, 100])
def test_a_watch_finds_one_bad_element_and_names_the_weight(dtype, place, tmp_path):
    g, weight = Graph(), np.ones(101, dtype)
    weight[place] = -np.nan
    g.Add(g.Neg(g.input("x", [101], dtype)), g.const(np.tile(weight, (3, 1)), name="bias"), name="add")
    stopped = answers(g.save(tmp_path), "watch nan", "run")[1]["stopped"]
    assert (stopped["node"]["name"], stopped["inherited_from"]) == ("add", "bias")


def test_a_watch_names_a_small_weight_too(tmp_path):
    g = Graph()
    g.Add(g.input("x", [2]), g.const([1, np.inf], name="bias"))
    assert answers(g.save(tmp_path), "watch inf", "run")[1]["stopped"]["inherited_from"] == "bias"


def test_random_ops_repeat_with_the_seed_however_the_value_is_reached(tmp_path):
    g = Graph()
    noise = g.RandomNormal(shape=[4], outputs="noise")
    g.Add(g.Sub(noise, g.RandomNormal(shape=[4], outputs="other")), g.input("x", [4]), outputs="y")
    commands = [
        "run",
        "print y noise other x",
        "run --step",
        "continue",
        "print y",
        "run --seed 1",
        "print noise",
    ]
    got = answers(g.save(tmp_path), *commands)
    values = {value["name"]: np.float32(value["contents"]) for value in got[1]["values"]}
    assert np.array_equal(values["y"], values["noise"] - values["other"] + values["x"])
    assert np.array_equal(values["y"], np.float32(got[4]["values"][0]["contents"]))
    assert not np.array_equal(values["noise"], values["other"])
    assert not np.array_equal(values["noise"], np.float32(got[6]["values"][0]["contents"]))


def test_a_run_follows_edits_and_holds_them_off_while_paused(tmp_path):
    g = Graph()
    g.Add(g.input("x", [2]), g.const([1.0, 2.0], name="w"), outputs="y", name="add")
    np.savez(tmp_path / "in.npz", x=np.float32([3, 5]))
    run = f"run {tmp_path}/in.npz"
    commands = [
        run,
        "edit w [0,5]",
        "print y",
        "run --step",
        "undo",
        "pass simplify",
        "abort",
        "undo",
        run,
    ]
    got = answers(g.save(tmp_path), *commands, "print y", status=1)
    assert got[2]["values"][0]["contents"] == [3, 10]
    assert all("run is paused" in answer["error"]["message"] for answer in got[4:6])
    assert got[-1]["values"][0]["contents"] == [4, 7]


def test_print_computes_what_precedes_a_failing_node(tmp_path):
    g = Graph()
    early = g.Abs(g.input("x", ["n"]), outputs="early")
    g.Neg(g.Reshape(g.Relu(early), g.const([7, 7]), name="guilty"))
    np.savez(tmp_path / "in.npz", x=np.float32([-1, 2]))
    failed, printed = answers(g.save(tmp_path), f"run {tmp_path}/in.npz", "print early", status=1)
    assert re.match(r"@2 guilty \(Reshape\) failed: .*it was given float32\[2\]", failed["error"]["message"])
    assert ".cc" not in failed["error"]["message"] and ".h:" not in failed["error"]["message"]
    assert printed["values"][0]["contents"] == [1, 2]


def test_sequences_optionals_strings_and_functions_pass_between_steps(tmp_path):
    g, body = Graph(), Graph(prefix="f_")
    body.Mul("a", "a", outputs="b")
    opsets = [helper.make_opsetid("", 21)]
    g.functions.append(helper.make_function("own", "Square", ["a"], ["b"], body.nodes, opsets))
    x = g.op("Square", g.input("x", [2]), domain="own")
    items = g.SequenceInsert(g.SequenceInsert(g.SequenceEmpty(), x), "x")
    g.ConcatFromSequence(items, axis=0)
    g.OptionalHasElement(g.Optional(type=helper.make_tensor_type_proto(TensorProto.FLOAT, [2])))
    g.OptionalGetElement(g.Optional(x))
    g.Cast(g.Identity(g.Cast(g.Cast(x, to=TensorProto.INT64), to=TensorProto.STRING)), to=TensorProto.INT64)
    inputs = {"x": np.float32([3, 5])}
    np.savez(tmp_path / "in.npz", **inputs)
    for got in outputs_both_ways(g.save(tmp_path), tmp_path / "in.npz", tmp_path):
        assert_same(got, session(g.model()).run(None, inputs))


def test_an_op_that_expands_only_with_known_shapes_runs_at_two_sizes(tmp_path):
    g = Graph(opset=27)
    g.CausalConvWithState(g.input("x", [2, 4, "n"]), g.input("w", [4, 1, 3]), outputs=["y", "state"])
    commands, wanted = [], []
    for n in (5, 8):
        inputs = {"x": np.float32(np.arange(8 * n).reshape(2, 4, n)), "w": np.ones((4, 1, 3), np.float32)}
        np.savez(tmp_path / f"in{n}.npz", **inputs)
        commands += [f"run {tmp_path}/in{n}.npz", f"dump y -o {tmp_path}/y{n}.npy"]
        wanted += session(g.model()).run(["y"], inputs)
    answers(g.save(tmp_path), *commands)
    assert_same([np.load(tmp_path / f"y{n}.npy") for n in (5, 8)], wanted)


def test_a_model_without_its_weights_names_the_file_and_the_node():
    run = nndb(MODELS / "zoo" / "resnet18-legacy.onnx", "-c", "run")
    assert run.returncode == 1
    assert re.search(r"cannot run @\d+ .*the weight .* cannot be read: .*No such file", run.stderr)


def test_the_places_of_onnx_runtimes_functions_are_those_in_its_header():
    header = next((ENGINES / "include").rglob("onnxruntime_c_api.h"), None)
    if not header:
        pytest.skip("only conda's ONNX Runtime comes with its header")
    text = re.sub(r"/\*.*?\*/|//[^\n]*", "", header.read_text(), flags=re.S)
    table = text[text.index("struct OrtApi {") :].split("\n};")[0].split(";")
    ours = re.findall(r"X\((\d+), (\w+),", (ROOT / "ir/engines/worker/ort_api.h").read_text())
    assert len(ours) > 30
    for place, name in ours:
        assert re.search(rf"\b{name}\b", table[int(place)].replace("ORT_CLASS_RELEASE(", "Release")), name


def test_the_text_of_a_stop_and_of_the_end(tmp_path):
    model = faulty_chain().save(tmp_path)
    np.savez(tmp_path / "in.npz", x=np.float32([1, -1, 0.5]))
    assert say(model, f"run --step {tmp_path}/in.npz", "step").splitlines() == [
        "paused before @0 Mul grow",
        "mul0_out  float32[3]  -1e+05 to 1e+05",
        "paused before @1 Relu relu1",
    ]
    assert re.fullmatch(
        r"tanh5_out  float32\[1, 3\]  1 NaN\nafter `watch nan`, .*\nfinished in .*\n",
        say(model, f"run {tmp_path}/in.npz"),
    )
    assert ask(model, "run --step", "abort", "where") == {"stopped": None}
