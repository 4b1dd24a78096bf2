"""fold-if and inline-functions, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import parser

from driver import MODELS, refusal
from judge import session
from rewrites import assert_rewrite, op_counts, ops, rewritten

SIZES = [{"n": 1}, {"n": 3}]


def parse(text):
    return parser.parse_model(f'<ir_version: 10, opset_import: ["": 18, "f": 1]> {text}')


def function(text, options="", imports='"": 18, "f": 1'):
    return f'<domain: "f", {options} opset_import: [{imports}]> {text}\n'


def test_a_condition_on_a_static_size_is_decided():
    model = onnx.load(MODELS / "cases" / "squeeze-as-if.onnx")
    assert ops(assert_rewrite(model, "fold-if", {"B": 2, "H": 1, "W": 3})) == ["Squeeze"]


def test_a_condition_on_a_dynamic_size_is_not():
    model = parse("""g (float[n] x) => (float[n] y) <int64 one = {1}> {
        s = Size(x)  c = Equal(s, one)
        y = If(c) <then_branch = a () => (float[n] t) { t = Neg(x) },
                   else_branch = b () => (float[n] t) { t = Abs(x) }> }""")
    assert "If" in ops(assert_rewrite(model, "fold-if", *SIZES))


@pytest.mark.parametrize("holds", [0, 1])
def test_nested_branches_with_weights_and_shared_names(holds):
    def choice(condition, first, second):
        return f"""If({condition}) <then_branch = a () => (float[n] r) {first},
                                    else_branch = b () => (float[n] r) {second}>"""

    plain = "<float w = {2}> { t = Mul(x, w)  r = Neg(t) }"
    other = "<float w = {3}> { t = Add(x, w)  r = Abs(t) }"
    undecided = f"{{ u = {choice('d', plain, other)}  r = Relu(u) }}".replace("r) <", "q) <")
    undecided = undecided.replace("r = Neg", "q = Neg").replace("r = Abs", "q = Abs")
    model = parse(f"""g (float[n] x, bool d) => (float[n] y) <bool c = {{{holds}}}> {{
        p = {choice("c", plain, undecided)}
        v = {choice("c", undecided, other)}
        t = Sub(p, v)  y = Exp(t) }}""")
    for d in (False, True):
        after = assert_rewrite(model, "fold-if", *SIZES, feeds=lambda _, d=d: {"d": np.array(d)})
    assert op_counts(after.graph)["If"] == 1
    assert rewritten(model, "pass fold-if", "undo") == rewritten(model)


def test_results_that_repeat_or_are_weights():
    model = parse("""g (float[n] x) => (float[n] a, float[n] b, float w, float[n] z) <bool c = {1}> {
        a, b, w, k = If(c) <
            then_branch = t () => (float[n] r, float[n] r, float p, float p) <float p = {2}> { r = Neg(x) },
            else_branch = e () => (float[n] r, float[n] r, float q, float q) <float q = {1}> { r = Abs(x) }>
        z = Mul(b, k) }""")
    after = rewritten(model, "pass fold-if")
    onnx.checker.check_model(after, full_check=True)
    x = np.float32([1, -2])
    got = session(after).run(None, {"x": x})
    assert [array.tolist() for array in got] == [[-1, 2], [-1, 2], 2, [-2, 4]]


def test_attributes_defaults_and_missing_inputs():
    model = parse(
        """g (float[n] x, bool d) => (float[n] y) <float top = {0.5}> {
            a = f.Leak <slope = 0.3> (x, d, top)
            b = f.Leak(a, d)
            y = f.Outer <gain = 2.0> (b, d) }"""
        + function("""Leak <slope: float = 0.1> (v, c, limit) => (out) {
            t = Clip(v, , limit)
            out = If(c) <then_branch = a () => (float[n] r) { r = LeakyRelu <alpha: float = @slope> (t) },
                         else_branch = b () => (float[n] r) { r = Elu <alpha: float = @slope> (t) }> }""")
        + function("""Outer <gain, unset> (v, c) => (out) {
            t = f.Leak <slope: float = @gain> (v, c)
            out = Selu <alpha: float = @unset> (t) }""")
    )
    for d in (False, True):
        after = assert_rewrite(model, "inline-functions", *SIZES, feeds=lambda _, d=d: {"d": np.array(d)})
    assert ops(after) == ["Clip", "If"] * 3 + ["Selu"]
    assert not after.functions
    assert rewritten(model, "pass inline-functions", "undo") == rewritten(model)


def test_overloads():
    model = parse(
        "g (float[n] x) => (float[n] y) { t = f.F:a(x)  y = f.F:b(t) }"
        + function("F (v) => (r) { r = Neg(v) }", 'overload: "a",')
        + function("F (v) => (r) { r = Exp(v) }", 'overload: "b",')
    )
    assert ops(assert_rewrite(model, "inline-functions", *SIZES)) == ["Neg", "Exp"]


def test_imports_are_added_but_never_changed():
    model = parse(
        "g (float[n] x) => (float[n] y) { t = f.New(x)  u = f.Same(t)  y = f.Old(u) }"
        + function("New (v) => (r) { r = ai.onnx.ml.Binarizer(v) }", imports='"ai.onnx.ml": 1')
        + function("Same (v) => (r) { r = Neg(v) }", imports='"": 14')
        + function("Old (v) => (r) { r = ReduceMax <axes = [0]> (v) }", imports='"": 14')
    )
    after = rewritten(model, "pass inline-functions")
    assert (ops(after), [f.name for f in after.functions]) == (["Binarizer", "Neg", "Old"], ["Old"])
    assert {(o.domain, o.version) for o in after.opset_import} == {("", 18), ("f", 1), ("ai.onnx.ml", 1)}


@pytest.mark.parametrize("last, words", [("f.F0(v)", "recursive"), ("Neg(v)", "limit of 4194304 nodes")])
def test_endless_expansion_is_refused(tmp_path, last, words):
    text = "g (float[n] x) => (float[n] y) { y = f.F0(x) }"
    for k in range(40):
        text += function(f"F{k} (v) => (r) {{ t = f.F{k + 1}(v)  r = f.F{k + 1}(t) }}")
    onnx.save(parse(text + function(f"F40 (v) => (r) {{ r = {last} }}")), tmp_path / "model.onnx")
    assert words in refusal(tmp_path / "model.onnx", "pass inline-functions")
