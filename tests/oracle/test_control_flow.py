"""Shapes through If, Loop, Scan, sequences, optionals and functions, judged by ONNX Runtime."""

import numpy as np
import onnx
import onnx.parser
import pytest

from driver import ask
from judge import assert_shapes, evaluate, session, stated_values

SIZES = [{"n": 1, "m": 3}, {"n": 4, "m": 2}, {"n": 7, "m": 7}]
CONSTANTS = """int64 zero = {0}, int64 one = {1}, int64 three = {3}, int64[1] first = {0},
               int64[1] second = {1}, bool yes = {1}, bool no = {0}"""


def parse(inputs, body, functions="", opset=18):
    """A model whose output is `y`, with no declared type."""
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>'
        f"main ({inputs}) => (y) <{CONSTANTS}> {{ {body} }} {functions}"
    )
    for function in model.functions:
        function.domain = "local"
        function.opset_import.extend(model.opset_import[len(function.opset_import) :])
    return model


def problems_of(model, folder, status):
    onnx.save(model, folder / "model.onnx")
    found = ask(folder / "model.onnx", "check", status=status)["problems"]
    return [problem for problem in found if problem["kind"] != "unused"]


def feed(**values):
    return lambda sizes: {name: np.asarray(value) for name, value in values.items()}


BRANCHES = """<then_branch = t () => (a) { a = Concat<axis = 0>(x, x) },
               else_branch = e () => (b) { b = Relu(x) }>"""


@pytest.mark.parametrize("condition", ["yes", "no"])
def test_a_known_condition_picks_its_branch(condition):
    stated = assert_shapes(parse("float[n, m] x", f"y = If({condition}) {BRANCHES}"), *SIZES)
    assert stated["a"]["shape"] == ["2*n", "m"]
    assert stated["b"]["shape"] == ["n", "m"]


@pytest.mark.parametrize("taken", [True, False])
def test_an_open_condition_keeps_what_the_branches_share(taken):
    model = parse("float[n, m] x, bool c", f"y = If(c) {BRANCHES}")
    assert assert_shapes(model, *SIZES, feeds=feed(c=taken), inexact=["y"])["y"]["shape"][1] == "m"


def test_a_condition_on_sizes_is_never_guessed():
    body = f"s = Shape(x) k = Gather(s, zero) c = Greater(k, three) y = If(c) {BRANCHES}"
    assert_shapes(parse("float[n, m] x", body), *SIZES, inexact=["y"])


def test_a_declared_rank_is_not_taken_where_the_branches_differ_in_rank():
    body = """y = If(c) <then_branch = t () => (a) { a = Unsqueeze(x, first) },
                         else_branch = e () => (b) { b = Relu(x) }>"""
    model = parse("float[n, m] x, bool c", body)
    model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("y", 1, ["n", "m"]))
    assert stated_values(model)["y"]["shape"] is None


def test_a_branch_that_clashes_is_not_the_one_taken(tmp_path):
    body = """y = If(c) <then_branch = t () => (a) { a = MatMul(x, x) },
                         else_branch = e () => (b) { b = Transpose(x) }>"""
    model = parse("float[2, 3] x, bool c", body)
    assert stated_values(model)["y"]["shape"] == [3, 2]
    [problem] = problems_of(model, tmp_path, status=0)
    assert problem["severity"] == "warning" and "then_branch cannot run" in problem["message"]


@pytest.mark.parametrize(("condition", "status"), [("yes", 1), ("no", 0)])
def test_a_clash_counts_only_in_a_branch_that_runs(tmp_path, condition, status):
    body = f"""y = If({condition}) <then_branch = t () => (a) {{ a = MatMul(x, x) }},
                                    else_branch = e () => (b) {{ b = Relu(x) }}>"""
    assert len(problems_of(parse("float[2, 3] x", body), tmp_path, status)) == status


GROWING = """<body = b (int64 i, bool go, float[?, ?] acc) => (bool more, next, slice) {
    more = Identity(go)  next = Concat<axis = 0>(acc, x)  slice = Relu(x) }>"""


@pytest.mark.parametrize("count", [1, 3, 500])
def test_a_loop_with_a_known_count(count):
    body = f"k = Constant<value_int = {count}>() y, z = Loop(k, yes, x) {GROWING}"
    stated = assert_shapes(parse("float[n, m] x", body), *SIZES)
    assert stated["slice"]["shape"] == ["n", "m"]
    assert count == 1 or stated["acc"]["shape"] != ["n", "m"]


def test_a_loop_that_counts_a_dimension():
    body = f's = Shape(x) k = Gather(s, one) y, z = Loop(k, "", x) {GROWING}'
    assert_shapes(parse("float[n, m] x", body), *SIZES)


@pytest.mark.parametrize("start", ["zero, yes", "three, no"])
def test_a_loop_that_never_runs(start):
    assert_shapes(parse("float[n, m] x", f"y, z = Loop({start}, x) {GROWING}"), *SIZES, inexact=["z"])


@pytest.mark.parametrize("count", [-1, 0, 1, 5])
def test_a_loop_whose_count_is_data(count):
    model = parse("float[n, 3] x, int64 k", f"y, z = Loop(k, yes, x) {GROWING}")
    stated = assert_shapes(model, *SIZES, feeds=feed(k=count), inexact=["y", "z"])
    rounds = stated["z"]["shape"][0]
    [y] = session(model).run(["y"], {"x": np.ones((2, 3), "f"), "k": np.array(count)})
    assert evaluate(stated["y"]["shape"][0], {"n": 2, rounds: max(count, 0)}) == len(y)


@pytest.mark.parametrize("count", [0, 2])
def test_slices_of_a_loop_that_may_not_run(count):
    model = parse("float[n, 3] x, int64 k", f"z, y = Loop(k, yes, x) {GROWING}")
    rounds, *rest = stated_values(model)["y"]["shape"]
    [y] = session(model).run(["y"], {"x": np.ones((5, 3), "f"), "k": np.array(count)})
    assert (count, *(evaluate(dim, {"n": 5, rounds: count}) for dim in rest)) == y.shape


def test_a_while_loop_on_known_numbers_is_followed_to_its_end():
    body = """left, y = Loop("", yes, three, x) <body = b (int64 i, bool go, int64 k, float[?, ?] acc)
                  => (bool more, less, next) {
              less = Sub(k, one)  more = Greater(less, zero)  next = Concat<axis = 1>(acc, acc) }>"""
    assert assert_shapes(parse("float[n, m] x", body), *SIZES)["y"]["shape"] == ["n", "8*m"]


def test_a_body_that_may_stop_early_has_no_known_count():
    body = """y = Loop(three, "") <body = b (int64 i, bool go) => (bool more, slice) {
              more = Identity(c)  slice = Relu(x) }>"""
    model = parse("float[n, m] x, bool c", body)
    for goes_on in (True, False):
        stated = assert_shapes(model, *SIZES, feeds=feed(c=goes_on), inexact=["y"])
        assert stated["y"]["shape"][1:] == ["n", "m"]


def test_values_that_swap_in_each_round():
    body = """s = Shape(x) k = Gather(s, one) t = Transpose(x)
              y, z = Loop(k, yes, x, t) <body = b (int64 i, bool go, float[?, ?] p, float[?, ?] q)
                  => (bool more, p2, q2) { more = Identity(go)  p2 = Relu(q)  q2 = Relu(p) }>"""
    assert_shapes(parse("float[n, m] x", body), *SIZES, inexact=["y", "z"])


def test_a_clash_in_the_second_round_is_reported_once(tmp_path):
    body = """y = Loop(three, yes, x) <body = b (int64 i, bool go, acc) => (bool more, next) {
              more = Identity(go)  next = MatMul(acc, w) }>"""
    model = parse("float[2, 3] x, float[3, 5] w", body)
    [problem] = problems_of(model, tmp_path, status=1)
    assert "float32[2, 5], float32[3, 5]" in problem["message"]


COLLECT = """s = Shape(x) k = Gather(s, zero) empty = SequenceEmpty()
    all = Loop(k, yes, empty) <body = b (int64 i, bool go, seq(float) so_far) => (bool more, longer) {{
        more = Identity(go)  {piece}  longer = SequenceInsert(so_far, piece) }}>"""


@pytest.mark.parametrize("attributes", ["axis = 1", "axis = -1, new_axis = 1"])
def test_a_sequence_that_grows_by_one_each_round(attributes):
    body = COLLECT.format(piece="piece = Relu(x)") + f" y = ConcatFromSequence<{attributes}>(all)"
    assert_shapes(parse("float[n, m] x", body + " count = SequenceLength(all)"), *SIZES)


def test_members_made_in_different_rounds_are_not_taken_for_equal():
    piece = "end = Unsqueeze(i, first)  piece = Slice(x, first, end)"
    body = COLLECT.format(piece=piece) + " y = SequenceAt(all, zero) z = SequenceAt(all, one)"
    stated = assert_shapes(parse("float[n, m] x", body), *SIZES[1:], inexact=["y", "z"])
    assert stated["y"]["shape"][1] == "m"
    assert stated["y"]["shape"][0] is None or stated["y"]["shape"] != stated["z"]["shape"]


@pytest.mark.parametrize(("axis_in", "axis_out"), [(0, 0), (1, 1), (-1, -1), (2, 0)])
def test_scan_axes(axis_in, axis_out):
    body = f"""start = ReduceSum<keepdims = 0>(x)
        total, y = Scan<num_scan_inputs = 1, scan_input_axes = [{axis_in}], scan_output_axes = [{axis_out}],
            body = b (sum, row) => (next, scaled) {{
                part = ReduceSum<keepdims = 0>(row)  next = Add(sum, part)
                scaled = Mul(row, next) }}>(start, x)"""
    assert_shapes(parse("float[n, m, 5] x", body), *SIZES)


def test_scan_with_a_batch_axis():
    body = """total, y = Scan<num_scan_inputs = 1, body = b (float[2] sum, float[2] row) => (next, copy) {
              next = Add(sum, row)  copy = Relu(next) }>("", start, x)"""
    assert_shapes(parse("float[n, 2] start, float[n, m, 2] x", body, opset=8), *SIZES)


@pytest.mark.parametrize("position", range(-3, 4))
def test_positions_in_a_sequence(position):
    body = f"""at = Constant<value_int = {position}>()  twice = Concat<axis = 0>(x, x)
        thrice = Concat<axis = 0>(twice, x)  more = Concat<axis = 0>(twice, twice)
        s = SequenceConstruct(x, twice, thrice)  longer = SequenceInsert(s, more, at)
        a = SequenceAt(longer, at)  b = SequenceAt(longer, one)  shorter = SequenceErase(longer, at)
        last = SequenceErase(shorter)  y = ConcatFromSequence<axis = 0>(last)"""
    assert_shapes(parse("float[n, m] x", body), *SIZES)


@pytest.mark.parametrize(
    ("split", "exact"),
    [
        ("<axis = 0>(x)", True),
        ("<axis = 1, keepdims = 0>(x)", True),
        ("<axis = -1>(x, three)", True),
        ("<axis = -1>(x, parts)", True),
        ("<axis = -1, keepdims = 0>(x, parts)", True),
        ("<axis = 0>(x, three)", False),
        ("<axis = 0, keepdims = 0>(x, one)", True),
    ],
)
def test_split_to_sequence(split, exact):
    body = f"""parts = Constant<value_ints = [1, 6]>()  s = SplitToSequence{split}  count = SequenceLength(s)
               end = Sub(zero, one)  y = SequenceAt(s, end)"""
    assert_shapes(parse("float[n, m, 7] x", body), *SIZES, inexact=[] if exact else ["y"])


@pytest.mark.parametrize("source", ["SequenceConstruct(x, twice)", "SplitToSequence(x)"])
def test_sequence_map(source):
    body = f"""twice = Concat<axis = 0>(x, x)  s = {source}
        mapped = SequenceMap<body = b (float[?, ?] member, float[?, ?] extra) => (float[?, ?] joined) {{
            joined = Concat<axis = 0>(member, extra) }}>(s, x)
        y = ConcatFromSequence<axis = 0>(mapped)"""
    assert_shapes(parse("float[n, m] x", body), *SIZES)


def test_optionals():
    body = f"o = Optional(x) has = OptionalHasElement(o) z = OptionalGetElement(o) y = If(has) {BRANCHES}"
    stated = assert_shapes(parse("float[n, m] x", body), *SIZES, inexact=["o"])
    assert stated["o"]["type"] == "optional(float32[n, m])"


JOIN = """
    Join <along: int = 1> (a, b) => (c) { c = Concat<axis: int = @along>(a, b) }
    Twice <side> (a) => (c) { c = local.Join<along: int = @side>(a, a) }
"""


def test_attribute_references_and_defaults():
    body = "p = local.Join(x, x) q = local.Join<along = 0>(x, x) y = local.Twice<side = 0>(p)"
    assert_shapes(parse("float[n, m] x", body, JOIN), *SIZES)


def test_a_reference_to_an_absent_attribute_takes_the_inner_default():
    stated = stated_values(parse("float[n, m] x", "y = local.Twice(x)", JOIN))
    assert stated["y"]["shape"] == ["n", "2*m"]


def test_an_input_left_out_of_a_call_is_left_out_inside():
    function = "Sum (a, axes) => (c) { c = ReduceSum(a, axes) }"
    assert_shapes(parse("float[n, m] x", "z = local.Sum(x, second) y = local.Sum(x)", function), *SIZES)


def test_a_block_passed_to_a_function():
    function = """Pick <first, second> (c) => (r) {
        r = If<then_branch: graph = @first, else_branch: graph = @second>(c) }"""
    branches = BRANCHES.replace("then_branch", "first").replace("else_branch", "second")
    stated = stated_values(parse("float[n, m] x", f"y = local.Pick(yes) {branches}", function))
    assert stated["y"]["shape"] == ["2*n", "m"]


def test_each_call_has_sizes_of_its_own():
    function = "Find (a) => (c) { c = NonZero(a) }"
    stated = stated_values(parse("float[n] x, float[n] z", "w = local.Find(x) y = local.Find(z)", function))
    assert len({stated["w"]["shape"][1], stated["y"]["shape"][1], None}) == 3


def test_a_clash_in_a_function_is_reported_on_the_call(tmp_path):
    model = parse("float[2, 3] x, float[4, 5] z", "y = local.Join(x, z)", JOIN)
    model.graph.node[0].name = "call"
    [problem] = problems_of(model, tmp_path, status=1)
    assert problem["node"] == "call" and "in function Join: Concat(" in problem["message"]


def test_recursion_is_an_error(tmp_path):
    functions = "F (a) => (b) { b = local.G(a) }  G (a) => (b) { b = local.F(a) }"
    [problem] = problems_of(parse("float[2] x", "y = local.F(x)", functions), tmp_path, status=1)
    assert "calls itself" in problem["message"]


@pytest.mark.parametrize(
    ("depth", "calls"), [(50, "t = local.F{0}(a) b = local.F{0}(t)"), (200, "b = local.F{0}(a)")]
)
def test_calls_that_multiply_or_nest_without_end_are_given_up(tmp_path, depth, calls):
    functions = [f"F{k} (a) => (b) {{ {calls.format(k + 1)} }}" for k in range(depth)]
    model = parse(
        "float[2] x", "y = local.F0(x)", " ".join(functions) + f"F{depth} (a) => (b) {{ b = Relu(a) }}"
    )
    assert [problem["kind"] for problem in problems_of(model, tmp_path, status=0)] == ["limit"]


@pytest.mark.parametrize(
    "body",
    [
        "y = If(yes)",
        "y, z = If(yes) " + BRANCHES,
        "y = Loop(three, yes, x, x) " + GROWING,
        "y, z = Loop(three, yes) " + GROWING,
        "y = Scan<num_scan_inputs = 9, body = b (r) => (s) { s = Relu(r) }>(x)",
        "y = Scan<num_scan_inputs = 1, scan_input_axes = [5], body = b (r) => (s) { s = Relu(r) }>(x)",
        "s = SequenceConstruct(x) y = SequenceAt(s, three)",
        "s = SequenceEmpty() y = SequenceErase(s)",
        "s = SequenceConstruct(x) y = SequenceInsert(s, one)",
        "y = SequenceAt(x, zero)",
        "y = SplitToSequence(x, zero)",
        "y = local.Join(x, x, x)",
    ],
)
def test_malformed_control_flow_is_one_error(tmp_path, body):
    found = problems_of(parse("float[2, 3] x", body, JOIN), tmp_path, status=1)
    assert [problem["severity"] for problem in found] == ["error"]


def test_a_shape_that_is_put_together_from_a_sequence():
    body = """s = Shape(x)  parts = SequenceConstruct(second, s)  target = ConcatFromSequence<axis = 0>(parts)
              y = Reshape(x, target)"""
    assert_shapes(parse("float[n, m] x", body), *SIZES)


def doubled(depth, leaf):
    """Functions of which F0 runs the leaf 2**depth times."""
    calls = [f"F{k} (a) => (b) {{ t = local.F{k + 1}(a) b = local.F{k + 1}(t) }}" for k in range(depth)]
    return " ".join(calls) + f"F{depth} (a) => (b) {{ {leaf} }}"


def test_a_clash_that_many_inner_calls_meet_is_reported_once(tmp_path):
    model = parse("float[2, 3] x", "y = local.F0(x)", doubled(4, "c = MatMul(a, a) b = Relu(a)"))
    [problem] = problems_of(model, tmp_path, status=1)
    assert "the inner dimensions differ: 3 and 2" in problem["message"]


def test_few_nodes_that_each_take_long_are_given_up(tmp_path):
    leaf = 'b = Einsum<equation = "ij' + " " * 200_000 + '">(a)'
    model = parse("float[2, 3] x", "y = local.F0(x)", doubled(16, leaf))
    assert [problem["kind"] for problem in problems_of(model, tmp_path, status=0)] == ["limit"]


def test_sequences_that_hold_each_other_stay_within_the_limit_on_nesting():
    step = "s{1} = SequenceMap<body = b (m{0}) => (r{0}) {{ r{0} = Identity(s{0}) }}>(s{0})"
    steps = " ".join(step.format(k, k + 1) for k in range(100))
    stated = stated_values(parse("float[2] x", f"s0 = SequenceConstruct(x) {steps} y = SequenceLength(s100)"))
    assert stated["s2"]["type"] == "sequence(sequence(sequence(float32[2])))"
    assert max(stated[f"s{k}"]["type"].count("(") for k in range(101)) <= 65
