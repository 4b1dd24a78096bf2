"""Embeddings and a padding mask in the manner of ERNIE, around Paddle's own Transformer."""

import numpy as np
import paddle
from paddle import nn
from saving import save


class Translator(nn.Layer):
    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(30, 8, padding_idx=0), nn.Embedding(20, 8)
        self.norm, self.pooler = nn.LayerNorm(8, 1e-12), nn.Linear(8, 8)
        self.transformer = nn.Transformer(8, 2, 1, 1, 16, activation="gelu")

    def embed(self, ids):
        ones = paddle.ones_like(ids)
        return self.norm(self.words(ids) + self.places(ones.cumsum(1) - ones))

    def forward(self, source, target):
        padding = ((source == 0).astype("float32") * -1e4).unsqueeze([1, 2])
        future = self.transformer.generate_square_subsequent_mask(paddle.shape(target)[1])
        states = self.transformer(self.embed(source), self.embed(target), padding, future, padding)
        return paddle.matmul(states, self.words.weight, transpose_y=True), self.pooler(states[:, 0]).tanh()


def sample(count, source, target):
    ids = {
        "source": random.integers(1, 30, (count, source)),
        "target": random.integers(1, 30, (count, target)),
    }
    ids["source"][0, -2:] = 0
    return ids


paddle.seed(1)
random = np.random.default_rng(1)
save(Translator(), {"source": [None, None], "target": [None, None]}, sample(1, 5, 3), sample(3, 9, 6))
