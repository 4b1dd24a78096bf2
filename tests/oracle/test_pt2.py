"""What nndb reads from a .pt2 archive, against what PyTorch loads from it."""

import json
import random
import zipfile

import numpy as np
import pytest

from driver import ask, nndb, refusal, say
from torch_models import arrays, case

PROGRAMS = ["arguments", "sizes", "weights", "unruled", "blocks", "mapped", "nested"]
DECIDED_BY_DATA = ["nonzero", "mul_1", "new_zeros", "to", "special_bessel_j1"]
MODEL = "models/model.json"
WEIGHTS = "data/weights/model_weights_config.json"


def program(name):
    return case("programs") / f"{name}.pt2"


def truth(name):
    return json.loads((case("programs") / f"{name}.json").read_text())


def members(path):
    """By their names within the root folder."""
    with zipfile.ZipFile(path) as archive:
        return {name.split("/", 1)[-1]: archive.read(name) for name in archive.namelist()}


def write(path, parts, root="model/", compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in parts.items():
            archive.writestr(root + name, data)
    return path


def changed(tmp_path, name, member, change):
    parts = members(program(name))
    tree = json.loads(parts[member])
    change(tree)
    return write(tmp_path / "changed.pt2", {**parts, member: json.dumps(tree)})


def same_argument(ours, theirs, paths):
    if isinstance(theirs, list):
        return len(ours) == len(theirs) and all(
            same_argument(*pair, paths) for pair in zip(ours, theirs, strict=True)
        )
    if not isinstance(theirs, dict):
        return type(ours) is type(theirs) and ours == theirs
    if "value" in theirs:
        return ours["value"] in paths.get(theirs["value"], [theirs["value"]])
    if str(ours).startswith("complex("):
        return complex(*json.loads(f"[{ours[8:-1]}]")) == complex(theirs["text"])
    return str(ours) == theirs["text"].removeprefix("torch.")


@pytest.mark.parametrize("name", PROGRAMS)
def test_nodes_have_the_ops_arguments_scopes_and_lines_that_pytorch_loads(name):
    expected = truth(name)
    tied = ["layers.0.0.weight", "layers.1.0.weight"]
    paths = {arg: tied if path in tied else [path] for arg, path in expected["paths"].items()}
    nodes = {node["name"]: node for node in ask(program(name), "show *")["nodes"] if "within" not in node}
    calls = [node for node in expected["nodes"] if node["arguments"]]
    assert [n for n, node in nodes.items() if node["op"].startswith("aten::") and "." not in n] == [
        node["name"] for node in calls
    ]
    for theirs in calls:
        ours = nodes[theirs["name"]]
        assert ours["op"] == theirs["op"]
        assert list(ours["attributes"]) == list(theirs["arguments"])
        for key, argument in theirs["arguments"].items():
            assert same_argument(ours["attributes"][key], argument, paths), (ours, key)
        module = (theirs["modules"] or [""])[-1]
        assert ours["scope"] == ("" if module.startswith("_empty") else module)
        users = [place for place in theirs["places"] if "programs.py" in place]
        assert ours["source"] == (users or theirs["places"] or [None])[-1]


@pytest.mark.parametrize("name", PROGRAMS)
def test_types_and_shapes_are_those_of_a_run(name):
    expected = truth(name)
    info = ask(program(name), "info")
    assert info["format"] == "pt2"
    assert [value["name"] for value in info["inputs"]] == expected["inputs"]
    for ours, theirs in zip(info["outputs"], expected["outputs"], strict=True):
        assert ours["name"] == theirs or not isinstance(theirs, str)
    sizes = {}
    for value in info["inputs"]:
        sizes |= dict(zip(value["shape"], expected["tensors"].get(value["name"], [0, []])[1], strict=True))
    values = {value["name"]: value for value in ask(program(name), "values")["values"]}
    for key, (dtype, shape) in expected["tensors"].items():
        if key in expected["paths"] or key not in values:
            continue
        assert values[key]["dtype"] == dtype, key
        for formula, size in zip(values[key]["shape"], shape, strict=True):
            try:
                assert eval(str(formula), {str(s): n for s, n in sizes.items()}) == size, key
            except NameError:
                assert name in ("sizes", "unruled") and key in DECIDED_BY_DATA
    assert [row for row in ask(program(name), "check")["problems"] if row["severity"] == "error"] == []


@pytest.mark.parametrize("layout", ["current", "flat", "2.8", "deflated"])
def test_weights_have_the_values_of_the_state_dict(tmp_path, layout):
    path, parts = program("weights"), members(program("weights"))
    pickled = members(program("weights.flat"))
    if layout == "flat":
        path = program("weights.flat")
    elif layout == "2.8":
        kept = {name: data for name, data in parts.items() if not name.startswith("data/")}
        kept["data/weights/model.pt"] = pickled["serialized_state_dict.pt"]
        kept["data/constants/model.pt"] = pickled["serialized_constants.pt"]
        path = write(tmp_path / "old.pt2", kept)
    elif layout == "deflated":
        path = write(tmp_path / "deflated.pt2", parts, compression=zipfile.ZIP_DEFLATED)
    say(path, f"dump is:param -o {tmp_path}/ours.npz")
    ours, theirs = arrays(tmp_path / "ours.npz"), arrays(case("programs") / "weights.weights.npz")
    assert set(theirs) - set(ours) == {"layers.1.0.weight"}
    for name, data in ours.items():
        np.testing.assert_array_equal(data, theirs[name], strict=True)
    users = ask(path, "show layers.0.0.weight")["values"][0]["users"]
    assert len(users) == 2


@pytest.mark.parametrize("name", ["arguments", "sizes", "weights", "blocks", "nested", "mutating"])
def test_a_run_gives_what_the_module_does(tmp_path, name):
    folder = case("programs")
    outputs = [value["name"] for value in ask(program(name), "info")["outputs"]]
    say(program(name), f"run {folder}/{name}.inputs.npz", f"dump is:output -o {tmp_path}/ours.npz")
    ours = arrays(tmp_path / "ours.npz")
    for key, expected in arrays(folder / f"{name}.outputs.npz").items():
        got = ours[outputs[int(key.removeprefix("output"))]]
        if got.dtype.kind == "V":
            got = (got.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
        np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-6)


def test_higher_order_ops_own_their_blocks():
    ops = ask(program("blocks"), "info")["ops"]
    assert (ops["prim::CallMethod"], ops["prim::If"], ops["prim::Loop"]) == (2, 1, 1)
    assert ask(program("blocks"), "show true_graph_0.linear")["nodes"][0]["inputs"][1] == "inner.weight"
    assert ask(program("mapped"), "info")["nested_nodes"] == 2


def test_mutations_become_writes_and_tokens_go():
    info = ask(program("mutating"), "info")
    assert [value["name"] for value in info["inputs"] + info["outputs"]] == ["x", "add_1"]
    writes = ask(program("mutating"), "nodes op:copy_")["nodes"]
    assert [node["inputs"] for node in writes] == [["seen", "add"], ["x", "mul"]]


def test_inputs_that_export_has_fixed_are_named():
    assert 'times = 3\n            mode = "relu"\n            absent = None' in say(program("nested"), "info")


def test_constraints_has_the_ranges_that_the_user_gave():
    batch, _, length = ask(program("sizes"), "info")["inputs"][0]["shape"]
    found = {row["condition"] for row in ask(program("sizes"), "constraints")["constraints"]}
    assert found == {f"{batch} <= 64", f"{length} >= 8", f"{length} <= 512"}


def test_a_declared_shape_counts_only_for_the_inputs_it_was_declared_for():
    def found(*commands):
        (value,) = ask(program("unruled"), *commands, "shape special_bessel_j0")["values"]
        return value["dtype"], value["shape"]

    batch = ask(program("unruled"), "info")["inputs"][0]["shape"][0]
    assert found() == ("float32", [f"2*{batch}", 12])
    assert found(f"bind {batch}=5") == ("float32", [10, 12])
    assert found(f"bind {batch}=1") == found("input x 4x7") == ("float32", [None, None])
    assert found("input x 5x3") == found("input x [n,3]", "bind n=5") == ("float32", [10, 12])
    assert found("input x [n,3]") == ("float32", ["2*n", 12])
    for outside in ("1x3", "65x3", "[n,m]"):
        assert found(f"input x {outside}") == ("float32", [None, None])
    assert found("input x 4x3x2") == found("edit repeat repeats=1,3") == (None, None)
    rows, columns = ask(program("unruled"), "info")["outputs"][1]["shape"]
    assert rows is not None and columns == 2


def test_weights_saved_on_a_gpu_are_the_same(tmp_path):
    parts = members(program("weights"))
    gpu = b'{"type": "cuda", "index": 1}'
    moved = {name: data.replace(b'{"type": "cpu", "index": null}', gpu) for name, data in parts.items()}
    assert gpu in moved[WEIGHTS]
    assert "no differences" in say(write(tmp_path / "gpu.pt2", moved), f"diff {program('weights')}")


def test_bare_infinity_is_read_as_python_reads_it(tmp_path):
    parts = members(program("arguments"))
    parts[MODEL] = parts[MODEL].replace(b'"-Infinity"', b"-Infinity")
    assert "value=-inf" in say(write(tmp_path / "bare.pt2", parts), "nodes op:masked_fill")


@pytest.mark.parametrize(
    "path", ["L['self'].layers[0].cell", "getattr(L['self'].layers, '0')._modules['cell']", "layers.0.cell"]
)
def test_a_module_path_that_older_versions_wrote_as_python_is_a_scope(tmp_path, path):
    def change(tree):
        tree["graph_module"]["graph"]["nodes"][0]["metadata"]["nn_module_stack"] = f"a,,A;b,{path},B"

    assert (
        ask(changed(tmp_path, "weights", MODEL, change), "nodes @0")["nodes"][0]["scope"] == "layers.0.cell"
    )


def first_weight(tree):
    return tree["config"]["turned"]


@pytest.mark.parametrize(
    ("change", "kind", "words"),
    [
        (lambda t: first_weight(t)["tensor_meta"].update(storage_offset={"as_int": 1}), "tensor", "needs 68"),
        (lambda t: first_weight(t)["tensor_meta"].update(strides=[{"as_int": -1}] * 2), "tensor", "strides"),
        (lambda t: first_weight(t)["tensor_meta"].update(sizes=[{"as_int": 2**40}] * 2), "tensor", "shape"),
        (lambda t: first_weight(t).update(path_name="gone"), "missing-weights", "lacks"),
        (lambda t: first_weight(t).update(use_pickle=True), "missing-weights", "pickled"),
    ],
)
def test_a_weight_that_cannot_be_read_is_a_problem_and_the_graph_opens(tmp_path, change, kind, words):
    run = nndb("--json", changed(tmp_path, "weights", WEIGHTS, change), "-c", "check")
    problems = json.loads(run.stdout)["problems"]
    assert any(problem["kind"] == kind and words in problem["message"] for problem in problems), problems


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda t: t["schema_version"].update(major=9), "version 9 of torch.export's schema"),
        (lambda t: t["graph_module"].update(graph=[]), "`graph` is not an object"),
        (lambda t: t["graph_module"]["signature"]["input_specs"].pop(), "signature has"),
        (lambda t: t["graph_module"]["graph"]["nodes"][2]["inputs"][0].update(arg={"as_new": 1}), "as_new"),
    ],
)
def test_a_program_that_cannot_be_read_gets_one_line(tmp_path, change, words):
    (line,) = refusal(changed(tmp_path, "weights", MODEL, change), "info").splitlines()
    assert words in line


def test_an_archive_without_a_program_says_so(tmp_path):
    assert "AOTInductor" in refusal(write(tmp_path / "aot.pt2", {"archive_format": "pt2"}), "info")
    (tmp_path / "cut.pt2").write_bytes(program("weights").read_bytes()[:9000])
    assert "truncated" in refusal(tmp_path / "cut.pt2", "info")


def places(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list) and key not in ("metadata", "module_call_graph", "device"):
            yield from places(tree[key])


def damage_json(rng, text):
    tree = json.loads(text)
    spots = list(places(tree))
    for holder, key in rng.sample(spots, 2):
        other, other_key = rng.choice(spots)
        alike = [h[k] for h, k in spots if k == key]
        odd = [None, -1, 0, 2**63 - 1, -(2**63), 1e300, "", "x", "Add(", True, [], {}, other[other_key]]
        holder[key] = json.loads(json.dumps(rng.choice(rng.choice([odd, alike]))))
    return json.dumps(tree)


def damage_bytes(rng, data):
    data = bytearray(data)
    for _ in range(3):
        data[rng.randrange(len(data))] = rng.randrange(256)
    return bytes(data)


def damaged(rng, path, number):
    name = rng.choice([*PROGRAMS, "mutating"])
    if number % 8 == 0:
        path.write_bytes(damage_bytes(rng, program(name).read_bytes()))
    elif number % 8 == 1:
        parts = members(program("weights.flat"))
        path.write_bytes(parts["serialized_state_dict.pt"])
        inner = members(path)
        write(path, {**inner, "data.pkl": damage_bytes(rng, inner["data.pkl"])})
        write(path, {**parts, "serialized_state_dict.pt": path.read_bytes()}, root="")
    else:
        member = WEIGHTS if number % 8 == 2 else MODEL
        parts = members(program("weights" if member == WEIGHTS else name))
        write(path, {**parts, member: damage_json(rng, parts[member])})


def test_no_damage_to_an_archive_crashes_nndb(tmp_path):
    rng, script = random.Random(0), []
    for number in range(240):
        damaged(rng, tmp_path / f"{number}.pt2", number)
        script.append(f"load {number}.pt2\nnodes; show *; links is:output; diff {program('weights')}\n")
        script.append("check\nconstraints\ncost\nextract op:*&not:@1\n")
    run = nndb("-k", input="".join(script), cwd=tmp_path, errors="replace")
    assert run.returncode == 1
    assert 90 < run.stdout.count(": torch.export") < 240
