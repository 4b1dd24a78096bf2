"""torchvision's ResNet-18."""

import saving
import torch
import torchvision

model = saving.randomize_norms(torchvision.models.resnet18()).eval()
inputs = {"x": torch.randn(2, 3, 64, 64)}
axes = {"x": {0: "batch", 2: "height", 3: "width"}}

saving.save_data(model, inputs, {"x": torch.randn(3, 3, 96, 80)})
saving.save_traced(model, inputs)
saving.save_frozen(saving.save_scripted(model))
saving.save_exported(model, inputs, axes)
saving.save_onnx(model, inputs, axes)
