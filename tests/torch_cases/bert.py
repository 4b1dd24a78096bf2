"""A small BERT from transformers, whose code cannot be scripted."""

import saving
import torch
from transformers import BertConfig, BertModel


class Bert(torch.nn.Module):
    def __init__(self):
        super().__init__()
        config = BertConfig(
            vocab_size=99,
            hidden_size=32,
            num_hidden_layers=2,
            num_attention_heads=4,
            intermediate_size=64,
            max_position_embeddings=64,
            initializer_range=0.2,
        )
        self.bert = BertModel(config)

    def forward(self, input_ids, attention_mask, token_type_ids):
        out = self.bert(input_ids=input_ids, attention_mask=attention_mask, token_type_ids=token_type_ids)
        return out.last_hidden_state, out.pooler_output


def sample(batch, length):
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[-1, -2:] = 0
    return {
        "input_ids": torch.randint(99, (batch, length)),
        "attention_mask": mask,
        "token_type_ids": torch.randint(2, (batch, length)),
    }


model = saving.randomize_norms(Bert()).eval()
inputs = sample(2, 7)
axes = {name: {0: "batch", 1: "sequence"} for name in inputs}

saving.save_data(model, inputs, sample(3, 11))
saving.save_frozen(saving.save_traced(model, inputs))
saving.save_exported(model, inputs, axes)
saving.save_onnx(model, inputs, axes, outputs=2)
