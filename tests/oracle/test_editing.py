"""Edits by hand, judged by ONNX Runtime and onnx.checker."""

import random

import numpy as np
import onnx
import pytest

from driver import MODELS, ask, flags, nndb, refusal
from edited import info, nested_model, old_model, snapshots, write
from graphs import Graph
from judge import expose_all, random_inputs, session
from random_graphs import RandomGraph
from rewrites import assert_same_tensors, ops, passes_checker, rewritten, with_weights


def names(items):
    return [item.name for item in items]


def all_values(model, feeds):
    runner = session(expose_all(model))
    return feeds | dict(zip(names(runner.get_outputs()), runner.run(None, feeds), strict=True))


def run(model, **feeds):
    onnx.checker.check_model(model, full_check=True)
    return session(model).run(None, feeds)


def assert_computes(part, values):
    """Fed with the whole model's values, the part gives the whole model's values."""
    runner = session(part)
    got = runner.run(None, {name: values[name] for name in names(runner.get_inputs())})
    assert_same_tensors(got, [values[name] for name in names(part.graph.output)], 1e-5)
    for declared in [*part.graph.input, *part.graph.output]:
        tensor, array = declared.type.tensor_type, values.get(declared.name)
        if array is not None and tensor.HasField("shape"):
            for dim, size in zip(tensor.shape.dim, array.shape, strict=True):
                assert not dim.HasField("dim_value") or dim.dim_value == size


def assert_extracts(path, selections, all_runs):
    commands = [c for selection in selections for c in (f"extract {selection}", "save", "undo")]
    for part in map(onnx.load_from_string, snapshots(path, *commands)):
        ends = [*part.graph.input, *part.graph.output]
        assert passes_checker(part) == all(end.type.tensor_type.HasField("shape") for end in ends)
        for values in all_runs:
            assert_computes(part, values)


def random_selections(model, rng, count):
    """Runs of nodes, scattered nodes, ancestors and neighbourhoods."""
    results = [node.output[0] for node in model.graph.node if node.output[0]]
    for _ in range(count):
        start = rng.randrange(len(results))
        yield rng.choice(
            [
                " ".join(results[start : start + rng.randint(1, 30)]),
                " ".join(rng.sample(results, min(len(results), 5))),
                f"..{results[start]}",
                f"{results[start]}~2",
            ]
        )


@pytest.mark.parametrize("seed", range(8))
def test_parts_of_random_graphs(seed, tmp_path):
    graph = RandomGraph(seed)
    runs = [all_values(graph.model, graph.feeds(sizes)) for sizes in graph.samples]
    assert_extracts(write(tmp_path, graph.model), random_selections(graph.model, graph.rng, 5), runs)


@pytest.mark.parametrize("name", ["bert-legacy", "llama-dynamo", "lstm-legacy", "squeezenet-dynamo"])
def test_parts_of_real_models(name, tmp_path):
    model, all_sizes = with_weights(MODELS / "zoo" / f"{name}.onnx")
    runs = [all_values(model, random_inputs(model, sizes)) for sizes in all_sizes[:2]]
    assert_extracts(write(tmp_path, model), random_selections(model, random.Random(name), 5), runs)


X = np.random.default_rng(0).uniform(-1, 1, (3, 4)).astype(np.float32)
FEEDS = {"x": X, "flag": np.array(True)}


@pytest.mark.parametrize(
    ("selection", "inputs", "outputs", "functions"),
    [
        ("chosen", ["flag", "called", "relu"], ["chosen"], []),
        ("looped", ["chosen", "product"], ["looped"], []),
        ("called", ["product"], ["called"], ["Twice", "Outer"]),
        ("relu negated", ["x", "looped"], ["relu", "negated"], ["Minus"]),
        ("scaled else_result", ["flag", "called", "relu"], ["chosen"], []),
    ],
)
def test_a_part_has_what_its_blocks_capture_and_its_nodes_call(selection, inputs, outputs, functions):
    model = nested_model()
    part = rewritten(model, "remove copy", f"extract {selection}")
    onnx.checker.check_model(part, full_check=True)
    assert sorted(names(part.graph.input)) == sorted(inputs)
    assert (names(part.graph.output), names(part.functions)) == (outputs, functions)
    for flag in (True, False):
        assert_computes(part, all_values(model, FEEDS | {"flag": np.array(flag)}))


def test_a_part_reads_sizes_from_its_tensors():
    g = Graph()
    x = g.input("x", ["n", 4])
    rows, columns = (g.Gather(g.Shape(x), g.const(axis)) for axis in (0, 1))
    whole, twice = g.Shape(x), g.Add(rows, rows, outputs="twice")
    y = g.Add(g.Relu(x, outputs="relu"), g.Cast(g.Sub(twice, columns), to=1), outputs="shifted")
    z = g.Reshape(g.Mul(y, g.Cast(rows, to=1)), whole, outputs="z")
    part = rewritten(g.model(z), "extract op:Sub op:Cast shifted..z")
    assert sorted(names(part.graph.input)) == ["relu", "twice"]
    assert_same_tensors(run(part, relu=X, twice=np.array(6)), [(X + 6 - 4) * 3], 1e-6)


def test_a_part_is_lifted_out_of_its_block():
    model = nested_model()
    values = all_values(model, FEEDS)
    branch = rewritten(model, "extract then_copy..then_result")
    assert ops(branch) == ["Identity", "Mul", "Sigmoid", "Add"]
    assert_same_tensors(run(branch, called=values["called"], relu=values["relu"]), [values["chosen"]], 1e-6)

    body, state = rewritten(model, "extract cosine next_state"), values["chosen"]
    for _ in range(3):
        [state] = run(body, state=state, product=values["product"])
    assert_same_tensors(state, values["looped"], 1e-6)


def test_a_part_of_an_old_model_lists_its_weights_as_inputs():
    part = rewritten(old_model(), "extract sum")
    onnx.checker.check_model(part, full_check=True)
    assert sorted(names(part.graph.input)) == ["b", "product"]
    assert_computes(part, all_values(old_model(), {"x": X}))


@pytest.mark.parametrize("edit", ["edit target [-1,12]", "edit flatten input1=[0,-1]"])
@pytest.mark.parametrize("in_node", [False, True])
def test_a_hard_coded_reshape_is_found_and_repaired(edit, in_node, tmp_path):
    g = Graph()
    if in_node:
        g.Constant(value=onnx.numpy_helper.from_array(np.array([1, 12])), outputs="target")
    else:
        g.const([1, 12], name="target")
    flat = g.Reshape(g.input("x", ["batch", 3, 4]), "target", name="flatten")
    g.MatMul(g.Relu(flat), g.weight(12, 5), outputs="y")
    model = onnx.shape_inference.infer_shapes(g.model(info("y", [1, 5])))
    path = write(tmp_path, model)
    assert [(c["node"], c["symbols"]) for c in ask(path, "constraints")["constraints"]] == [
        ("flatten", ["batch"])
    ]
    assert ask(path, edit, "constraints")["constraints"] == []

    repaired, x = rewritten(model, edit), random_inputs(model, {"batch": 3})["x"]
    one_by_one = np.concatenate([run(model, x=row[None])[0] for row in x])
    assert_same_tensors(run(repaired, x=x), [one_by_one], 1e-5)
    for declared in [*repaired.graph.value_info, *repaired.graph.output]:
        assert declared.name == "target" or declared.type.tensor_type.shape.dim[0].dim_param == "batch"


def softmax(x, axis=1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


# What an edit makes of the output, from the values of the model before it.
EDITS = {
    "edit Softmax axis=0": lambda v: softmax(v["negated"], 0),
    "edit Softmax axis=": lambda v: v["y"],
    "edit rounds 1": lambda v: softmax(-(np.cos(v["chosen"]) + v["product"])),
    "edit cosine 2": None,
    "edit then_result 0.5": None,
    "edit looped [[1,2,3,4]]": lambda v: softmax(-np.float32([[1, 2, 3, 4]])),
    "edit w 0.25": None,
    "edit MatMul input1=[[1,0,0,0],[0,1,0,0],[0,0,1,0],[0,0,0,1]]": None,
    "rename relu rectified": lambda v: v["y"],
    "rename state carried": lambda v: v["y"],
    "rename then_result outcome": lambda v: v["y"],
    "rename y probabilities": lambda v: v["y"],
    "rename MatMul dense": lambda v: v["y"],
    "replace looped product": lambda v: softmax(-v["product"]),
    "replace y x": lambda v: v["x"],
    "replace y w": None,
    "replace y offset": None,
    "replace y looped": lambda v: v["looped"],
    "replace next_state relu": lambda v: softmax(-v["relu"]),
    "replace next_state state": lambda v: softmax(-v["chosen"]),
    "remove Softmax": lambda v: v["negated"],
    "remove negated y": lambda v: v["looped"],
    "remove op:Identity": lambda v: v["y"],
    "remove next_state cosine": lambda v: softmax(-v["chosen"]),
    "output add relu w x": lambda v: v["y"],
    "input x [3,4]": lambda v: v["y"],
    "bind n=3": lambda v: v["y"],
    "extract ..y": lambda v: v["y"],
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_saved_undone_and_redone(edit, tmp_path):
    model = nested_model()
    before, edited, undone, redone = snapshots(
        write(tmp_path, model), "save", edit, "save", "undo", "save", "redo", "save"
    )
    assert undone == before and redone == edited
    assert edited != before or edit == "extract ..y"
    got, values = run(onnx.load_from_string(edited), **FEEDS)[0], all_values(model, FEEDS)
    if EDITS[edit]:
        assert_same_tensors(got, EDITS[edit](values), 1e-5)
    else:
        assert got.shape != values["y"].shape or not np.allclose(got, values["y"])


@pytest.mark.parametrize(
    ("edit", "wanted"),
    [
        ("edit b 0", lambda v: v["product"].clip(0)),
        ("edit Add input1=[0]", lambda v: v["product"].clip(0)),
        ("edit b [[0]]", lambda v: v["product"].clip(0)),
        ("edit product 0", None),
        ("rename b bias", lambda v: v["y"]),
        ("remove sum b", lambda v: v["product"].clip(0)),
    ],
)
def test_edits_of_an_old_model(edit, wanted, tmp_path):
    model = old_model()
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 3
    before, edited, undone = snapshots(write(tmp_path, model), "save", edit, "save", "undo", "save")
    bias = onnx.numpy_helper.to_array(model.graph.initializer[1])
    wanted = wanted(all_values(model, {"x": X})) if wanted else np.tile(bias, (3, 1))
    assert undone == before
    assert_same_tensors(run(onnx.load_from_string(edited), x=X), [wanted], 1e-6)


REFUSED = {
    "edit Softmax axis=0 axis=[1,2]": "takes one value",
    "edit rounds 1.5": "not a value of type int64",
    "edit w [[1,2],[3]]": "rows of one length",
    "edit state 0": "input of a block",
    "edit chosen then_branch=": "can be removed",
    "edit Relu input1=0": "cannot have an input 1",
    "rename relu product": "already",
    "rename Relu MatMul": "already",
    "rename op:Identity one": "one is needed",
    "replace relu looped": "cycle",
    "replace copy relu": "cycle",
    "replace relu scaled": "inside a block",
    "remove Softmax w": "still used",
    "remove still": "must stay",
    "output add cosine": "inside a block",
    "output drop y": "needs an output",
    "extract w": "no node",
    "bind n=2 m=3": "m",
}


@pytest.mark.parametrize("edit", REFUSED)
def test_a_failed_edit_changes_nothing(edit, tmp_path):
    path = write(tmp_path, nested_model())
    assert REFUSED[edit] in refusal(path, edit)
    commands = "save", "pass eliminate-identity", "save", "undo", edit, "save", "redo", "save"
    before, edited, after_failure, redone = snapshots(path, *commands, failures=1)
    assert after_failure == before != edited == redone


def sizes_of(declared):
    return [dim.dim_param or dim.dim_value for dim in declared.type.tensor_type.shape.dim]


@pytest.mark.parametrize(
    ("commands", "shape"),
    [
        (["bind n=3"], [3, 4]),
        (["input x [rows,4]"], ["rows", 4]),
        (["input x 1x4", "input x [rows,4]", "bind rows=3"], [3, 4]),
    ],
)
def test_input_and_bind_are_saved(commands, shape):
    saved = rewritten(nested_model(), *commands)
    assert sizes_of(saved.graph.input[0]) == sizes_of(saved.graph.output[0]) == shape
    assert_same_tensors(run(saved, **FEEDS), run(nested_model(), **FEEDS), 0)


def test_an_input_that_is_made_a_constant_is_an_input_no_more():
    saved = rewritten(nested_model(), "edit flag true")
    assert names(saved.graph.input) == ["x"]
    assert_same_tensors(run(saved, x=X), run(nested_model(), **FEEDS), 0)


@pytest.mark.parametrize(
    ("op", "change", "wanted"),
    [
        ("ReduceSum", "axes=1 keepdims=0", X.sum(1)),
        ("LeakyRelu", "alpha=2", np.where(X < 0, 2 * X, X)),
        ("Transpose", "perm=0,1", X),
    ],
)
def test_a_new_attribute_has_the_kind_that_its_op_wants(op, change, wanted):
    g = Graph(opset=11)
    g.op(op, g.input("x", [3, 4]), outputs="y")
    model = onnx.shape_inference.infer_shapes(g.model())
    assert_same_tensors(run(rewritten(model, f"edit y {change}"), x=X), [wanted], 1e-6)


def test_a_likely_slip_in_an_attribute_s_name_is_noted(tmp_path):
    assert "did you mean `axis`" in nndb(write(tmp_path, nested_model()), "-c", "edit y axes=0").stderr


def test_replace_moves_what_comes_too_late():
    g = Graph()
    g.Neg(g.Relu(g.input("x", [3, 4]), outputs="early"), outputs="y")
    g.Abs(g.Sin("x"), outputs="late")
    saved = rewritten(g.model(info("y", [3, 4])), "replace early late")
    assert_same_tensors(run(saved, x=X), [-np.abs(np.sin(X))], 1e-6)


def test_a_replaced_output_does_not_take_its_heir_s_name():
    saved = rewritten(nested_model(), "replace y looped")
    assert [node.output[0] for node in saved.graph.node[-3:]] == ["y", "negated", "y_replaced"]


def broken(*nodes):
    g = Graph()
    g.input("x", [3, 4])
    for op, inputs, output in nodes:
        g.op(op, *inputs.split(), outputs=output)
    return g.model(info("y", [3, 4]))


CYCLE = broken(("Add", "x back", "sum"), ("Neg", "sum", "back"), ("Abs", "back", "y"))
DEAD_CYCLE = broken(("Neg", "b", "a"), ("Neg", "a", "b"), ("Abs", "x", "y"))
DANGLING = broken(("Add", "x lost", "sum"), ("Neg", "sum", "y"))
TWICE = broken(("Neg", "x", "t"), ("Relu", "t", "t"), ("Add", "t x", "y"))


@pytest.mark.parametrize(
    ("model", "repair", "wanted"),
    [
        (CYCLE, "remove sum", np.abs(X)),
        (CYCLE, "edit sum input1=[1]:float32", np.abs(X + 1)),
        (CYCLE, "replace sum x", np.abs(X)),
        (DEAD_CYCLE, "remove a b", np.abs(X)),
        (DANGLING, "replace lost x", -2 * X),
        (DANGLING, "edit lost 1:float32", -(X + 1)),
        (DANGLING, "remove sum", -X),
        (TWICE, "rename %1 first", (-X).clip(0) + X),
        (TWICE, "rename %2 second", (-X).clip(0) + X),
        (TWICE, "remove op:Neg", X.clip(0) + X),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_model_is_repaired(model, repair, wanted, tmp_path):
    path = write(tmp_path, model)
    before, edited, undone = snapshots(path, "save", repair, "save", "undo", "save")
    assert undone == before
    assert_same_tensors(run(onnx.load_from_string(edited), x=X), [wanted], 1e-6)
    ask(path, repair, "check")
    assert nndb(path, *flags([repair, "undo", "check"])).stdout.endswith(nndb(path, "-c", "check").stdout)


def test_a_dangling_result_of_a_block_is_repaired():
    g = Graph()
    branches = {
        name: Graph(prefix=name).block(info("lost", [3, 4])) for name in ("then_branch", "else_branch")
    }
    g.input("x", [3, 4])
    g.If(g.input("flag", [], "bool"), outputs="y", **branches)
    model = g.model(info("y", [3, 4]))
    model.graph.node.append(onnx.helper.make_node("Neg", ["lost"], ["unused"]))
    model.graph.node.reverse()
    assert_same_tensors(run(rewritten(model, "replace lost x"), **FEEDS), [X], 0)


def test_removing_a_long_residual_chain(tmp_path):
    """Anything quadratic would run into the driver's time limit."""
    g = Graph()
    x = g.input("x", [4])
    for _ in range(30_000):
        x = g.Add(x, g.Relu(x))
    assert ask(g.save(tmp_path), "remove op:Add", "boundary op:Relu")["inputs"] == ["x"]


def test_a_huge_constant_is_refused(tmp_path):
    g = Graph()
    g.Relu(g.input("x", [1 << 20, 1 << 20]))
    assert "limit" in refusal(g.save(tmp_path), "edit x 0")


def test_the_largest_unsigned_numbers_are_shown_and_typed(tmp_path):
    g = Graph()
    g.Add(g.input("x", [2], "uint64"), g.const([2**64 - 1, 5], "uint64", "w"))
    (change,) = ask(g.save(tmp_path), f"edit w [1,{2**63}]")["changed"]
    assert change["before"].endswith(f"[{2**64 - 1}, 5]") and change["after"].endswith(f"[1, {2**63}]")
