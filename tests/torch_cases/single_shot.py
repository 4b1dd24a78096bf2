"""A one-stage detector that torch.export can hold: the data decides how many boxes pass each step."""

import numpy as np
import saving
import torch
from torch import nn
from torchvision.ops import clip_boxes_to_image, nms

STRIDE, CLASSES = 8, 3


class SingleShot(nn.Module):
    def __init__(self):
        super().__init__()
        stages = [
            nn.Sequential(nn.Conv2d(narrow, wide, 3, 2, 1), nn.BatchNorm2d(wide), nn.ReLU())
            for narrow, wide in [(3, 8), (8, 16), (16, 16)]
        ]
        self.backbone = nn.Sequential(*stages)
        self.classes = nn.Conv2d(16, CLASSES, 3, padding=1)
        self.offsets = nn.Conv2d(16, 4, 3, padding=1)

    def decode(self, offsets):
        rows, columns = torch.arange(offsets.size(1)), torch.arange(offsets.size(2))
        y, x = torch.meshgrid(rows, columns, indexing="ij")
        centres = (torch.stack([x, y]) + 0.5 + offsets[:2]) * STRIDE
        halves = offsets[2:].exp() * STRIDE
        return torch.cat([centres - halves, centres + halves]).flatten(1).t()

    def forward(self, image):
        features = self.backbone(image[None] * 8 - 4)
        boxes = clip_boxes_to_image(self.decode(self.offsets(features)[0]), image.shape[1:])
        scores, labels = (self.classes(features)[0] * 8).sigmoid().flatten(1).max(0)
        scores, best = scores.topk(40)
        passed = torch.nonzero(scores > self.threshold).squeeze(1)
        boxes, labels, scores = boxes[best[passed]], labels[best[passed]], scores[passed]
        kept = nms(boxes, scores, 0.2)
        return boxes[kept], labels[kept], scores[kept]


model = saving.randomize_norms(SingleShot()).eval()
inputs = {"image": torch.rand(3, 96, 128)}
model.threshold = 0.0
model.threshold = model(**inputs)[2][-5:-3].mean().item()

saving.save_data(model, inputs, {"image": torch.rand(3, 110, 70)})
assert 1 < len(np.load("outputs.npz")["output0"]) != len(np.load("outputs2.npz")["output0"]) > 1
saving.save_exported(model, inputs, {"image": {1: "height", 2: "width"}})
