"""Tiny models with many kinds of op, from which the fuzzers start."""

import os

import numpy as np
import paddle
import paddle.nn.functional as F
from saving import save


class Formula(paddle.nn.Layer):
    def __init__(self, formula, *layers):
        super().__init__()
        self.formula, self.layers = formula, paddle.nn.LayerList(layers)

    def forward(self, x):
        return self.formula(x, *self.layers)


def windows(x, conv, norm, deconv):
    y = F.max_pool2d(F.hardswish(norm(conv(x))), 2, ceil_mode=True)
    return F.adaptive_avg_pool2d(F.interpolate(deconv(y), scale_factor=2, mode="bilinear"), 2)


def movement(x):
    a, b = paddle.split(x.transpose([0, 2, 1, 3]), 2, axis=2)
    joined = paddle.concat([a, F.pad(b, [1, 1, 0, 0])[..., 1:-1]], 1)
    return joined.reshape([paddle.shape(x)[0], -1]).unsqueeze(1).tile([1, 2, 1])[:, ::2]


def indexing(x):
    flat = x.flatten(1)
    values, places = flat.topk(2)
    chosen = paddle.gather(flat, paddle.arange(3), axis=1).cumsum(1)
    return paddle.where(values > 0, values, chosen.mean(1, keepdim=True)), F.one_hot(places.argmax(1), 3)


def sequences(x, recurrent, norm, linear):
    states, _ = recurrent(x.mean(1))
    return F.softmax(paddle.matmul(norm(states), F.gelu(linear(states)), transpose_y=True))


nn = paddle.nn
paddle.seed(1)
MODELS = [
    Formula(windows, nn.Conv2D(4, 2, 3, 2, 1), nn.BatchNorm2D(2), nn.Conv2DTranspose(2, 2, 2, 2)),
    Formula(movement),
    Formula(indexing),
    Formula(sequences, nn.GRU(6, 3), nn.LayerNorm(3), nn.Linear(3, 3)),
]
for model in MODELS:
    stem = os.path.join(model.formula.__name__, "model")
    save(model, {"x": [None, 4, 6, 6]}, {"x": np.ones((2, 4, 6, 6), np.float32)}, stem=stem)
