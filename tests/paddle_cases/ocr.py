"""A text detector and two readers in the manner of PaddleOCR's DB, CRNN and SVTR, on one backbone."""

import numpy as np
import paddle
from paddle import nn
from paddle.nn import functional as F
from saving import save


def stage(inputs, outputs):
    return nn.Sequential(nn.Conv2D(inputs, outputs, 3, 2, 1), nn.BatchNorm(outputs), nn.Hardswish())


class Detector(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fine, self.coarse, self.gate = nn.Conv2D(8, 8, 1), nn.Conv2D(16, 8, 1), nn.Conv2D(8, 8, 1)
        self.head = nn.Sequential(
            nn.Conv2DTranspose(16, 4, 2, 2), nn.BatchNorm(4, act="relu"), nn.Conv2DTranspose(4, 1, 2, 2)
        )

    def forward(self, fine, coarse):
        coarse = self.coarse(coarse)
        coarse = coarse * F.hardsigmoid(self.gate(F.adaptive_avg_pool2d(coarse, 1)), 0.2, 0.5)
        coarse = F.upsample(coarse, scale_factor=2, mode="nearest", align_mode=1)
        return F.sigmoid(self.head(paddle.concat([self.fine(fine) + coarse, coarse], 1)))


class Mixer(nn.Layer):
    def __init__(self):
        super().__init__()
        self.norm, self.project = nn.LayerNorm(16), nn.Linear(16, 48)
        self.mix = nn.Sequential(nn.Linear(16, 32), nn.Swish(), nn.Dropout(0.1), nn.Linear(32, 16))

    def forward(self, tokens):
        parts = self.project(self.norm(tokens)).reshape([0, -1, 3, 2, 8]).transpose([2, 0, 3, 1, 4])
        attention = F.softmax((parts[0] * 8**-0.5).matmul(parts[1].transpose([0, 1, 3, 2])))
        return tokens + self.mix(attention.matmul(parts[2]).transpose([0, 2, 1, 3]).reshape([0, -1, 16]))


class Ocr(nn.Layer):
    def __init__(self):
        super().__init__()
        self.early, self.late = nn.Sequential(stage(3, 8), stage(8, 8)), stage(8, 16)
        self.detector, self.mixer = Detector(), Mixer()
        self.lstm, self.letters = nn.LSTM(16, 8, 2, "bidirectional"), nn.Linear(16, 11)

    def forward(self, image):
        fine = self.early(image)
        coarse = self.late(fine)
        columns = F.adaptive_max_pool2d(coarse, [1, 5]).squeeze(2).transpose([0, 2, 1])
        tokens = self.mixer(coarse.flatten(2).transpose([0, 2, 1]))
        readings = [F.softmax(self.letters(each), 2) for each in (self.lstm(columns)[0], tokens)]
        return self.detector(fine, coarse), *readings


paddle.seed(1)
random = np.random.default_rng(1)
save(
    Ocr(),
    {"image": [None, 3, None, None]},
    *({"image": random.standard_normal(shape, np.float32)} for shape in [(1, 3, 32, 64), (2, 3, 16, 40)]),
)
