"""`let` runs one op at once. NumPy says what each must give."""

import numpy as np
import pytest

from driver import flags, nndb
from graphs import Graph
from running import answers, assert_same, members

X = np.random.default_rng(0).normal(size=(2, 3)).astype(np.float32)
F = np.float32


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


# What follows `let y =`, and its result.
ONNX = {
    "x": X,
    "'a file.npy'": X,
    "Neg(bare)": -X,
    "[[1, 2], [3, 4]]": np.array([[1, 2], [3, 4]]),
    "[1, 0.5]": F([1, 0.5]),
    "[1,2]:float16": np.float16([1, 2]),
    "3:int32": np.int32(3),
    "[true, False]": np.array([True, False]),
    "-inf": F(-np.inf),
    "Relu( x )": np.maximum(X, 0),
    "Add(x, 1)": X + 1,
    "Sub(1, x)": 1 - X,
    "Mul([1, 2], 0.5)": F([0.5, 1]),
    "Mul([1, 2]:uint8, 3)": np.uint8([3, 6]),
    "MatMul(x, [[1], [2], [3]])": X @ F([[1], [2], [3]]),
    "Gather(x, 1, axis=-1)": X[:, 1],
    "Reshape(x, -1)": X.reshape(-1),
    "Reshape(x, shape=(3, 2))": X.reshape(3, 2),
    "Clip(x, None, 0)": np.minimum(X, 0),
    "Clip(x, max=0)": np.minimum(X, 0),
    "Where(Greater(x, 0), x, -.5)": np.where(X > 0, X, F(-0.5)),
    "Softmax(Mul(x, 2), axis=-1)": softmax(2 * X),
    "LeakyRelu(x, alpha=2)": np.where(X > 0, X, 2 * X),
    "ReduceSum(x, axes=1, keepdims=0)": X.sum(1),
    "ReduceMax(x, axes=[0], keepdims=0) --opset 13": X.max(0),
    "Transpose(x, perm=[1, 0])": X.T,
    "Cast(x, to=float64)": X.astype(np.float64),
    'Pad(x, [0, 1, 0, 1], mode="edge")': np.pad(X, [(0, 0), (1, 1)], "edge"),
    "Einsum(x, x, equation='ij,kj->ik')": X @ X.T,
    "Concat(x, [[1, 2, 3]], axis=0)": np.vstack([X, F([1, 2, 3])]),
    "Range(0, 2, 0.5)": F([0, 0.5, 1, 1.5]),
    "ConstantOfShape([2], value=1.5)": F([1.5, 1.5]),
    "SequenceAt(SplitToSequence(x), 1)": X[1:],
}
TORCH = {
    "aten::neg(bare)": -X,
    "aten::add(x, 1)": X + 1,
    "aten::add(x, x, alpha=2)": 3 * X,
    "aten::sum(x, 1, keepdim=True, dtype=float64)": X.astype(np.float64).sum(1, keepdims=True),
    "aten::cat([x, aten::neg(x)], dim=1)": np.hstack([X, -X]),
    "aten::view(x, [aten::size(x, 1), -1])": X.reshape(3, 2),
    "aten::matmul(x, [1, 2, 3])": X @ F([1, 2, 3]),
    "aten::index_select(x, 1, [2, 0])": X[:, [2, 0]],
    "aten::div(x, 0.25, rounding_mode='floor')": np.floor(X * 4),
    "aten::ones([2], dtype=int32)": np.int32([1, 1]),
    "softmax(x, -1) --dialect torch": softmax(X),
}
PADDLE = {
    "scale(x, scale=2, bias=1) --dialect paddle": 2 * X + 1,
    "elementwise_add(Y=1, X=x) --dialect paddle": X + 1,
    "matmul_v2(x, x, trans_y=true) --dialect paddle": X @ X.T,
    "concat([x, x], axis=1) --dialect paddle": np.hstack([X, X]),
    "cast(x, out_dtype=float64) --dialect paddle": X.astype(np.float64),
    "pd_op.reshape(x, [3, 2])": X.reshape(3, 2),
    "concat([x, x], axis=0) --dialect paddle-pir": np.vstack([X, X]),
}


@pytest.fixture
def folder(tmp_path):
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "a file.npy", X)
    np.savez(tmp_path / "many.npz", x=X)
    (tmp_path / "bare").write_bytes((tmp_path / "x.npy").read_bytes())
    return tmp_path


def session(folder, *commands, status=0):
    """The answers with no model loaded, after x has been named."""
    return answers("--no-init", "let x = x.npy", *commands, status=status, cwd=folder)[1:]


@pytest.mark.parametrize("table", [ONNX, TORCH, PADDLE], ids=["onnx", "torch", "paddle"])
def test_an_op_gives_what_numpy_does(folder, table):
    names = [f"y{i}" for i in range(len(table))]
    lets = [f"let {name} = {text}" for name, text in zip(names, table, strict=True)]
    *given, _ = session(folder, *lets, f"dump {' '.join(names)} -o out.npz")
    for answer, got, wanted in zip(given, members(folder / "out.npz").values(), table.values(), strict=True):
        assert_same([got], [np.asarray(wanted)], 1e-6 if np.isfinite(wanted).all() else 0)
        assert (answer["values"][0]["dtype"], answer["values"][0]["shape"]) == (got.dtype.name, [*got.shape])


def test_several_names_take_several_results(folder):
    session(
        folder,
        "let _, at = TopK(x, k=1)",
        "let a,b,c=Split(x, axis=1)",
        "let d, e = aten::unbind(x)",
        "let f, g = split(x, num=2, axis=0) --dialect paddle",
        "dump at c e g -o out.npz",
    )
    wanted = [X.argmax(1, keepdims=True), X[:, 2:], X[1], X[1:]]
    assert_same(list(members(folder / "out.npz").values()), wanted)


def test_a_write_in_place_shows_under_every_name(folder):
    session(folder, "let same = x", "let y = aten::mul_(x, 2)", "dump x same y -o out.npz")
    assert_same(list(members(folder / "out.npz").values()), [2 * X] * 3)


REFUSALS = {
    "x = Rleu(x)": "did you mean `Relu`",
    "x = Relu(xx)": "did you mean `x`",
    "x = Add(x)": "takes 2 inputs, not 1",
    "x, y = Relu(x)": "gives 1 result, not 2",
    "x, x = TopK(x, 1)": "named twice",
    "x = Add(x, 1": "expected a comma or )",
    "x = Relu(x) x": "expected the end",
    "x Relu(x)": "expected let NAME =",
    "3 = Relu(x)": "cannot be the name",
    "x = [[1], [2, 3]]": "rows of one length",
    "x = [1]:float33": "`float33` is not a type",
    "x = Add([1]:int32, 0.5)": "not a value of type int32",
    "x = Relu(none.npy)": "none.npy",
    "x = Relu(many.npz)": "an archive of arrays",
    "x = aten::relu(many.npz)": "an archive of arrays",
    "x = MatMul(Relu(x), x)": "MatMul failed",
    "x = Softmax(x, axs=1)": "axs",
    "x = Softmax(axis=1, x)": "without a name follows",
    "x = If(true)": "needs a block",
    "x = " + "Relu(" * 100 + "x" + ")" * 100: "nests deeper",
    "x = aten::add(x)": "(Tensor self, Tensor other",
    "x = aten::add(x, xx)": "named nothing `xx`",
    "x = aten::add.Tensr(x, x)": "has no overload `Tensr`",
    "x = aten::rleu(x)": "did you mean `aten::relu`",
    "x = matmul_v2(x) --dialect paddle": "needs its input Y",
}


def test_a_failure_names_its_cause_and_changes_nothing(folder):
    lets = [f"let {text}" for text in REFUSALS]
    _, *failed, listed, state, _ = session(
        folder, "trace start", *lets, "let", "trace", "dump x -o out.npy", status=1
    )
    for answer, cause in zip(failed, REFUSALS.values(), strict=True):
        assert cause in answer["error"]["message"]
    assert [value["name"] for value in listed["values"]] == ["x"] and state["recorded"] == 0
    assert_same([np.load(folder / "out.npy")], [X])


def test_other_commands_take_the_names_with_no_model(folder):
    given = session(
        folder, "let x = Neg(x)", "shape x", "values", "show x", "print x[1]", "assert shape x is [2,3]f32"
    )
    for answer in given[1:4]:
        assert [(value["name"], value["shape"]) for value in answer["values"]] == [("x", [2, 3])]
    assert given[3]["values"][0]["definition"] == "Neg(x)"
    np.testing.assert_allclose(given[4]["values"][0]["contents"], -X[1])


def test_output_is_redirected_as_ever(folder):
    script = "let y = Add(x.npy, $N) > one.txt; let z = Pad(y, [0,0,0,1], mode='edge') | head -1 # a comment"
    run = nndb("-D", "N=2", *flags([script]), cwd=folder)
    assert run.stdout == "z  float32[2, 4]\n" and (folder / "one.txt").read_text().startswith(
        "y  float32[2, 3]"
    )


def test_arguments_come_from_the_model_which_stays_as_it_is(folder):
    g = Graph(opset=11)
    g.Neg(g.Mul(g.input("x", [2, 3]), g.const(F([1, 2, 3]), name="w"), outputs="/a/Mul:0"), outputs="7")
    np.savez(folder / "in.npz", x=X)
    given = answers(
        g.save(folder),
        "run in.npz",
        "let a = Add(/a/Mul:0, w)",
        "let b = Unsqueeze('7', axes=[0])",
        "let x = Abs(x)",
        "dump a b x -o out.npz",
        "info",
        "reload",
        "show x",
        cwd=folder,
    )
    product = X * F([1, 2, 3])
    assert_same(list(members(folder / "out.npz").values()), [product + F([1, 2, 3]), -product[None], abs(X)])
    assert given[5]["nodes"] == 2 and given[7]["values"][0]["role"] == "input"
