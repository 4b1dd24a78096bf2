"""Writes the model and the data of docs/tutorial.md into a folder. It needs PyTorch:

.engines/bin/python tests/tools/tutorial_model.py examples
"""

import pathlib
import sys

import numpy as np
import torch
from torch import nn

WIDTH, HEADS = 8, 2


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(WIDTH, WIDTH) for _ in range(3))

    def forward(self, x):
        batch, seq, _ = x.shape
        query, key, value = (
            layer(x).view(batch, seq, HEADS, -1).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        mixed = (query @ key.transpose(2, 3) / 2).softmax(-1) @ value
        return mixed.transpose(1, 2).reshape(1, seq, WIDTH)  # The first fault: 1 for batch.


class Mean(nn.Module):
    def forward(self, x, mask):
        mask = mask.unsqueeze(-1)
        return (x * mask).sum(1) / mask.sum(1)  # The second: a row of the mask may be empty.


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.attn = nn.Embedding(32, WIDTH), Attention()
        self.pool, self.head = Mean(), nn.Linear(WIDTH, 3)

    def forward(self, ids, mask):
        x = self.embed(ids)
        return self.head(self.pool(x + self.attn(x), mask))


folder = pathlib.Path(sys.argv[1])
torch.manual_seed(0)
torch.onnx.export(
    Classifier().eval(),
    (torch.zeros(1, 4, dtype=torch.int64), torch.ones(1, 4)),
    folder / "classifier.onnx",
    dynamo=False,
    opset_version=17,
    input_names=["ids", "mask"],
    output_names=["logits"],
    dynamic_axes={"ids": {0: "batch", 1: "seq"}, "mask": {0: "batch", 1: "seq"}, "logits": {0: "batch"}},
)
np.savez(
    folder / "padded.npz",
    ids=np.array([[5, 9, 2, 0], [0, 0, 0, 0]]),
    mask=np.array([[1, 1, 1, 0], [0, 0, 0, 0]], np.float32),
)
