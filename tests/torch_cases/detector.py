"""torchvision's Faster R-CNN on a MobileNet, which needs torchvision's operator library.

The usual files take one `image`. bare.pt is the detector as torchvision scripts it, which takes
a list (bare_inputs.npz) and gives the same tensors in dicts. torch.export cannot hold it.
"""

import numpy as np
import saving
import torch
from torchvision.models import mobilenet_v3_small
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import _mobilenet_extractor
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead


class OneImage(torch.nn.Module):
    def __init__(self, detector):
        super().__init__()
        self.detector = detector

    def forward(self, image):
        if torch.jit.is_scripting():
            found = self.detector([image])[1][0]
        else:
            found = self.detector([image])[0]
        return found["boxes"], found["labels"], found["scores"]


detector = FasterRCNN(
    _mobilenet_extractor(mobilenet_v3_small(), True, 6),
    min_size=128,
    max_size=192,
    rpn_anchor_generator=AnchorGenerator(((16, 32, 64),) * 3, ((0.5, 1.0, 2.0),) * 3),
    rpn_pre_nms_top_n_test=40,
    rpn_post_nms_top_n_test=20,
    box_head=TwoMLPHead(256 * 7 * 7, 32),
    box_predictor=FastRCNNPredictor(32, 4),
    box_detections_per_img=10,
)
# With the statistics of real activations, scores lie far enough apart for every engine to rank alike.
for layer in detector.modules():
    if isinstance(layer, torch.nn.BatchNorm2d):
        layer.momentum = 1.0
with torch.no_grad():
    detector.backbone(detector.transform(list(torch.rand(4, 3, 128, 160)))[0].tensors)
    detector.roi_heads.box_predictor.cls_score.weight *= 8
model = OneImage(detector).eval()
inputs = {"image": torch.rand(3, 128, 160)}

saving.save_data(model, inputs, {"image": torch.rand(3, 150, 110)})
assert len(np.load("outputs.npz")["output0"]) > 0
np.savez("bare_inputs.npz", **{"images.0": inputs["image"].numpy()})
saving.save_traced(model, inputs)
saving.save_onnx(model, inputs, {"image": {1: "height", 2: "width"}}, outputs=3)
scripted = saving.save_scripted(model)
scripted.detector.save("bare.pt")
saving.save_frozen(scripted)
