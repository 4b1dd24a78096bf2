"""A narrow MobileNetV3, with batch and image size left open."""

import numpy as np
import paddle
from saving import save

paddle.seed(1)
random = np.random.default_rng(1)
net = paddle.vision.models.mobilenet_v3_small(scale=0.35, num_classes=10)
# Fresh statistics would let the signal die out on the way.
for layer in net.sublayers():
    if isinstance(layer, paddle.nn.BatchNorm2D):
        layer._momentum = 0.0
net(paddle.randn([8, 3, 64, 64]))
save(
    net,
    {"image": [None, 3, None, None]},
    *({"image": random.standard_normal(shape, np.float32)} for shape in [(1, 3, 64, 64), (2, 3, 50, 70)]),
)
