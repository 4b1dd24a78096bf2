"""Sizes that are computed far from where they are used: a scalar and vectors, of both integer types."""

import numpy as np
import paddle
from saving import save


class Sized(paddle.nn.Layer):
    def forward(self, x):
        shape = paddle.shape(x)
        y = paddle.nn.functional.relu(x).reshape([shape[0], -1]).reshape(shape)
        return (
            y,
            y.sum([0, 1, 2]).expand(shape[1:2].astype("int64")),
            y[:, :, 0].tile(shape[:2].astype("int32")),
        )


save(
    Sized(), {"x": [None, None, 4]}, {"x": np.random.default_rng(1).normal(size=(2, 3, 4)).astype("float32")}
)
