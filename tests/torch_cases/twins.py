"""Small models with both ONNX exports, and again with one element of a weight changed."""

import contextlib
import json
import os

import saving
import torch
import torchvision
from transformers import BertConfig, BertModel, LlamaConfig, LlamaModel


class Text(torch.nn.Module):
    def __init__(self, body):
        super().__init__()
        self.body = body

    def forward(self, ids):
        return self.body(
            input_ids=ids, attention_mask=torch.ones_like(ids), use_cache=False
        ).last_hidden_state


sizes = {"vocab_size": 99, "hidden_size": 32, "num_attention_heads": 4, "intermediate_size": 64}
bert = BertModel(
    BertConfig(**sizes, num_hidden_layers=12, max_position_embeddings=16), add_pooling_layer=False
)
llama = LlamaModel(LlamaConfig(**sizes, num_hidden_layers=2, num_key_value_heads=2, initializer_range=0.2))
mobile = torchvision.models.mobilenet_v3_small(width_mult=0.25, num_classes=10).features[:6]
# As many tokens as a head has channels, so that a transposed tensor has the same shape.
ids = {"ids": torch.randint(99, (2, 8))}

for name, model, inputs, weight in (
    ("bert", Text(bert), ids, "body.encoder.layer.9.attention.self.key.weight"),
    ("llama", Text(llama), ids, "body.layers.1.mlp.up_proj.weight"),
    ("mobile", mobile, {"input": torch.randn(1, 3, 32, 32)}, "4.block.1.0.weight"),
):
    os.mkdir(name)
    with contextlib.chdir(name):
        saving.save_data(saving.randomize_norms(model).eval(), inputs)
        saving.save_traced(model, inputs)
        saving.save_onnx(model, inputs)
        program = saving.save_exported(model, inputs)
        torch.onnx.export(program, (), "dynamo.onnx", external_data=False, verbose=False)
        with torch.no_grad():
            model.get_parameter(weight).view(-1)[37] += 0.05
        saving.save_exported(model, inputs, path="changed.pt2")
        saving.save_onnx(model, inputs, path="changed.onnx")
        with open("weight.json", "w") as file:
            json.dump(weight, file)
