"""A small GPT-2 from transformers, whose code cannot be scripted. Its head is tied to its embedding."""

import saving
import torch
from transformers import GPT2Config, GPT2LMHeadModel


class Gpt2(torch.nn.Module):
    def __init__(self):
        super().__init__()
        config = GPT2Config(
            vocab_size=99,
            n_embd=32,
            n_layer=2,
            n_head=4,
            n_positions=64,
            initializer_range=0.2,
            bos_token_id=0,
            eos_token_id=0,
        )
        self.gpt2 = GPT2LMHeadModel(config)

    def forward(self, input_ids, attention_mask):
        return self.gpt2(input_ids=input_ids, attention_mask=attention_mask, use_cache=False).logits


def sample(batch, length):
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[-1, -2:] = 0
    return {"input_ids": torch.randint(99, (batch, length)), "attention_mask": mask}


model = saving.randomize_norms(Gpt2()).eval()
inputs = sample(2, 7)
axes = {name: {0: "batch", 1: "sequence"} for name in inputs}

saving.save_data(model, inputs, sample(3, 11))
saving.save_frozen(saving.save_traced(model, inputs))
saving.save_exported(model, inputs, axes)
saving.save_onnx(model, inputs, axes)
