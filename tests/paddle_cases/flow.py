"""Loops and branches in their many forms. Each model has a folder."""

import os

import numpy as np
import paddle
from saving import IS_PIR, save


def one_sided(self, x, n):
    if x.mean() > 0:
        x = self.step(x)
    return x + n.astype("float32")


def chained(self, x, n):
    if x.mean() > 0:
        y, z = self.step(x), x
    elif n > 0:
        y, z = x * 3, x.sum(1, keepdim=True) + x
    else:
        y, z = x, -x
    return y, z


def branch_in_loop(self, x, n):
    i = paddle.zeros([1], "int64")
    while i < n:
        if x.mean() > 0:
            x = self.step(x) - 1
        else:
            x = x + 0.75
        i += 1
    return x


def loop_in_branch(self, x, n):
    if x.mean() > 0:
        for _ in range(n):
            x = paddle.tanh(self.step(x))
    else:
        x = x * 2
    return x


def nested(self, x, n):
    total = paddle.zeros_like(x)
    for i in range(n):
        for _ in range(i + 1):
            x = paddle.tanh(self.step(x))
            total = total + x
    return total, x


def swapping(self, x, n):
    a, b = x, self.step(x)
    for _ in range(n):
        c = a + b
        a = b
        b = c
    return a, b


def leaving(self, x, n):
    for _ in range(n):
        x = x * 2
        if x.sum() > 20:
            break
    return x


def born_in_loop(self, x, n):
    for _ in range(n + 1):
        y = self.step(x)
        x = x + 1
    return y


def collecting(self, x, n):
    states = []
    for _ in range(n + 1):
        x = paddle.tanh(self.step(x))
        states.append(x)
    return paddle.concat(states, 1), states[0]


def assigning(self, x, n):
    table = paddle.zeros([4, 4])
    for i in range(n):
        table[i] = self.step(x).mean(0) + table.sum(0)
    return table


def born_in_branch(self, x, n):
    if x.mean() > 0:
        y = self.step(x)
    if x.mean() > 0:
        x = x + y
    return x + n.astype("float32")


def other_type_in_loop(self, x, n):
    for _ in range(n + 1):
        best = self.step(x).argmax(1)
        x = x * -2
    return best + 1


def collecting_in_branch(self, x, n):
    states = [x]
    for _ in range(n):
        x = self.step(x) - x
        if x.mean() > 0:
            states.append(x)
    return paddle.concat(states)


paddle.seed(2)
random = np.random.default_rng(2)
for forward in [
    one_sided,
    chained,
    branch_in_loop,
    loop_in_branch,
    nested,
    swapping,
    leaving,
    born_in_loop,
    collecting,
    assigning,
    born_in_branch,
    other_type_in_loop,
    collecting_in_branch,
]:
    if IS_PIR and forward is born_in_branch:
        continue  # Paddle 3 cannot export it.
    layer = type("Flow", (paddle.nn.Layer,), {"forward": forward})()
    layer.step = paddle.nn.Linear(4, 4)
    os.mkdir(forward.__name__)
    save(
        layer,
        {"x": [None, 4], "n": [1]},
        {"x": random.random((3, 4), np.float32), "n": np.array([3])},
        {"x": -random.random((2, 4), np.float32), "n": np.array([2])},
        {"x": -random.random((1, 4), np.float32), "n": np.array([0])},
        stem=f"{forward.__name__}/model",
    )
