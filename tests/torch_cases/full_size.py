"""ResNet-50 and BERT-base at their real sizes with random weights, for the benchmarks: a folder each."""

import contextlib
import os

import saving
import torch
import torchvision
from transformers import BertConfig, BertModel


class Bert(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.bert = BertModel(BertConfig())

    def forward(self, input_ids):
        return self.bert(input_ids=input_ids).last_hidden_state


for name, model, inputs in (
    ("ResNet-50", torchvision.models.resnet50(), {"x": torch.rand(1, 3, 224, 224)}),
    ("BERT-base", Bert(), {"input_ids": torch.randint(30000, (1, 128))}),
):
    os.mkdir(name)
    with contextlib.chdir(name):
        saving.save_data(saving.randomize_norms(model).eval(), inputs)
        saving.save_traced(model, inputs)
        saving.save_exported(model, inputs)
        saving.save_onnx(model, inputs)
