"""Quantized layers, whose weights only libtorch can hold: static ones, then dynamic ones."""

import saving
import torch
from torch.ao import quantization


class Quantized(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.static = torch.nn.Sequential(
            quantization.QuantStub(), torch.nn.Conv2d(3, 4, 3), torch.nn.ReLU(), quantization.DeQuantStub()
        )
        self.lstm = torch.nn.LSTM(4, 6)
        self.head = torch.nn.Linear(6, 2)

    def forward(self, x):
        return self.head(self.lstm(self.static(x).flatten(2).permute(2, 0, 1))[0])


model, inputs = Quantized().eval(), {"x": torch.randn(2, 3, 5, 5)}
model.static.qconfig = quantization.get_default_qconfig(torch.backends.quantized.engine)
quantization.prepare(model.static, inplace=True)
model(**inputs)
quantization.convert(model.static, inplace=True)
model = quantization.quantize_dynamic(model, {torch.nn.LSTM, torch.nn.Linear})
saving.save_data(model, inputs)
saving.save_traced(model, inputs)
saving.save_frozen(saving.save_scripted(model))
