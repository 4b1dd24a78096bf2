"""Two heads in the manner of PaddleDetection: PP-YOLO's with anchors, and PP-YOLOE's without."""

import numpy as np
import paddle
from paddle import nn
from paddle.nn import functional as F
from paddle.vision import ops
from saving import IS_PIR, save


def multiclass_nms(boxes, scores):
    settings = {
        "score_threshold": 0.3,
        "nms_top_k": 20,
        "keep_top_k": 8,
        "nms_threshold": 0.5,
        "normalized": False,
        "nms_eta": 1.0,
        "background_label": -1,
    }
    if IS_PIR:
        return paddle._C_ops.multiclass_nms3(boxes, scores, None, *settings.values())[::2]
    block = paddle.static.default_main_program().current_block()
    found, places, counts = [block.create_var(dtype=dtype) for dtype in ("float32", "int32", "int32")]
    outputs = {"Out": found, "Index": places, "NmsRoisNum": counts}
    block.append_op(
        type="multiclass_nms3", inputs={"BBoxes": boxes, "Scores": scores}, outputs=outputs, attrs=settings
    )
    return found, counts


class Detector(nn.Layer):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2D(3, 8, 3, 2, 1), nn.Mish(), nn.Conv2D(8, 8, 3, 4, 1), nn.Silu())
        self.anchored, self.classes = nn.Conv2D(16, 16, 1), nn.Conv2D(16, 3, 1)
        self.distances, self.expectation = nn.Conv2D(16, 20, 1), nn.Conv2D(5, 1, 1, bias_attr=False)
        self.expectation.weight.set_value(np.arange(5, dtype="float32").reshape(1, 5, 1, 1))

    def with_anchors(self, features, size):
        boxes, scores = ops.yolo_box(self.anchored(features), size, [10, 13, 30, 20], 3, 0.1, 8)
        return ops.matrix_nms(boxes, scores.transpose([0, 2, 1]), 0.2, 0.2, -1, 8, background_label=-1)[:2]

    def without_anchors(self, features, scale):
        height, width = paddle.shape(features)[2], paddle.shape(features)[3]
        rows, columns = paddle.meshgrid(paddle.arange(height), paddle.arange(width))
        points = paddle.stack([columns, rows], -1).cast("float32").reshape([-1, 2]) + 0.5
        odds = self.distances(features).reshape([-1, 4, 5, height * width]).transpose([0, 2, 3, 1])
        near, far = paddle.split(self.expectation(F.softmax(odds, 1)).squeeze(1), 2, -1)
        boxes = paddle.concat([points - near, points + far], -1) * 8 / scale.tile([1, 2]).unsqueeze(1)
        return multiclass_nms(boxes, F.sigmoid(self.classes(features)).flatten(2))

    def forward(self, image, size, scale):
        features = self.stem(image)
        features = paddle.concat([features, F.max_pool2d(features, 5, 1, 2)], 1)
        return *self.with_anchors(features, (size / scale).cast("int32")), *self.without_anchors(
            features, scale
        )


def sample(count, *size):
    return {
        "image": random.standard_normal((count, 3, *size), np.float32),
        "size": np.float32([size] * count),
        "scale": random.uniform(0.5, 2, (count, 2)).astype("float32"),
    }


paddle.seed(1)
random = np.random.default_rng(1)
shapes = {"image": [None, 3, None, None], "size": [None, 2], "scale": [None, 2]}
save(Detector(), shapes, sample(1, 32, 48), sample(2, 40, 24))
