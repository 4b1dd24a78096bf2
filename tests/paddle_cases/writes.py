"""PIR programs that write in place or pass lists around, and one with work for each pass."""

import os

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import _C_ops as ops
from paddle.static.nn import cond, while_loop
from saving import predict


def reread(x, n):
    y = x * 2
    before = y + 1
    ops.add_(y, x)
    ops.relu_(y)
    return before, y * 3


def reshaped(x, n):
    y = x + 1
    ops.unsqueeze_(y, [0])
    return paddle.tanh(y), paddle.shape(y)


def in_branch(x, n):
    y = x * 2

    def bump():
        ops.add_(y, x)
        return x + 1

    return cond(x.mean() > 0, bump, lambda: x - 1), y * 1.5


def in_loop(x, n):
    total = x * 0.5

    def body(i):
        ops.add_(total, x)
        return [i + 1]

    [i] = while_loop(lambda i: i < n, body, [paddle.zeros([1], "int64")])
    return i, total * 2


def twins(x, n):
    """Merging the two tables would let one write show in the other."""
    first, second = paddle.zeros([3, 4]), paddle.zeros([3, 4])
    first = ops.add_(first, x.sum(0))
    return first * 1.5, second + x.sum(0) * 2


def carried_twins(x, n):
    def body(i, a, b):
        return [i + 1, ops.add_(a, x.sum(0)), ops.subtract_(b, x.mean(0))]

    start = [paddle.zeros([1], "int64"), paddle.ones([3, 4]), paddle.ones([3, 4])]
    return while_loop(lambda i, a, b: i < n, body, start)[1:]


def unset(x, n):
    """Variables that a loop sets start as equal scalars with different types, as Paddle exports them."""
    start = [paddle.zeros([1], "int64"), paddle.full([], 0.0), paddle.full([], 0.0)]
    start[1].set_type(x.type())
    start[2].set_type(x.sum(0).type())
    return while_loop(lambda i, a, b: i <= n, lambda i, a, b: [i + 1, x * 2, x.sum(0)], start)[1:]


def lists(x, n):
    parts = paddle.split(x, 4, axis=1)
    return paddle.concat(parts[::-1], 1), paddle.stack([parts[1], parts[1]]), paddle.add_n(parts)


def array(x, n):
    states = paddle.tensor.create_array("float32")
    paddle.tensor.array_write(x, paddle.zeros([1], "int64"), states)

    def body(i):
        paddle.tensor.array_write(paddle.tensor.array_read(states, i) * 2, i + 1, states)
        return [i + 1]

    [i] = while_loop(lambda i: i < n, body, [paddle.zeros([1], "int64")])
    return paddle.tensor.array_read(states, i), paddle.tensor.array_length(states)


def masked(x, n):
    return paddle.where(x > 0.5, x, paddle.full([4], -np.inf)), paddle.minimum(x, paddle.full([1], np.inf))


def wasteful(x, n):
    y = F.dropout(paddle.assign(x), training=False).scale(1.0)
    table = (paddle.arange(12, dtype="float32").reshape([3, 4]).T * 0.25).sum(1)
    z = cond(paddle.shape(x)[1] == 4, lambda: F.relu(y) + F.relu(y), lambda: y * 7)
    return (z + table).reshape([-1, paddle.shape(x)[1] // 2]), paddle.assign(x)


paddle.enable_static()
random = np.random.default_rng(3)
samples = [
    {"x": random.random((3, 4), np.float32), "n": np.array([3])},
    {"x": -random.random((2, 4), np.float32), "n": np.array([0])},
]
for build in [
    reread,
    reshaped,
    in_branch,
    in_loop,
    twins,
    carried_twins,
    unset,
    lists,
    array,
    masked,
    wasteful,
]:
    name = build.__name__
    with paddle.static.program_guard(program := paddle.static.Program()):
        inputs = [paddle.static.data("x", [None, 4]), paddle.static.data("n", [1], "int64")]
        for i, output in enumerate(build(*inputs)):
            ops.fetch(output, f"y{i}", i)
            program.global_block().ops[-1].result(0).persistable = True
    os.mkdir(name)
    paddle.core.serialize_pir_program(program, f"{name}/model.json")
    for suffix, sample in zip(["", "2"], samples, strict=True):
        np.savez(f"{name}/inputs{suffix}.npz", **sample)
        np.savez(f"{name}/outputs{suffix}.npz", *predict(f"{name}/model.json", sample))
