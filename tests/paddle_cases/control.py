"""A loop and a branch that the data decide. The samples take different branches and counts of rounds."""

import numpy as np
import paddle
from saving import save


class Control(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.step = paddle.nn.Linear(8, 8)
        self.head = paddle.nn.Linear(8, 3)

    def forward(self, x, rounds):
        i = paddle.zeros([1], "int64")
        state = x
        while i < rounds:
            state = paddle.tanh(self.step(state)) + x
            i += 1
        if x.mean() > 0:
            y = paddle.nn.functional.relu(state)
        else:
            y = state * 2 - 1
        return self.head(y), i


paddle.seed(1)
random = np.random.default_rng(1)
save(
    Control(),
    {"x": [None, 8], "rounds": [1]},
    {"x": random.random((2, 8), np.float32), "rounds": np.array([3])},
    {"x": -random.random((5, 8), np.float32), "rounds": np.array([1])},
)
