"""A loop, a branch that depends on data, and a write in place. The second sample takes the other branch."""

import saving
import torch


class Control(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = torch.nn.Linear(8, 8)
        self.positive = torch.nn.Linear(8, 4)
        self.negative = torch.nn.Linear(8, 4)

    def forward(self, x):
        state = torch.zeros_like(x[0])
        for i in range(x.size(0)):
            state = torch.tanh(self.cell(state) + x[i])
        if bool(x.sum() > 0):
            y = self.positive(state)
        else:
            y = self.negative(state)
        y.mul_(2.0)
        return y, state


class Exportable(Control):
    """The same for torch.export, which unrolls the loop and so fixes the number of steps."""

    def forward(self, x):
        state = torch.zeros_like(x[0])
        for i in range(x.size(0)):
            state = torch.tanh(self.cell(state) + x[i])
        y = torch.cond(x.sum() > 0, lambda s: self.positive(s), lambda s: self.negative(s), (state,))
        y.mul_(2.0)
        return y, state


model, exportable = Control().eval(), Exportable().eval()
exportable.load_state_dict(model.state_dict())
inputs = {"x": torch.randn(5, 2, 8) + 0.5}

saving.save_data(model, inputs, {"x": torch.randn(5, 3, 8) - 0.5}, {"x": torch.randn(7, 4, 8) + 0.5})
scripted = saving.save_scripted(model)
saving.save_frozen(scripted)
saving.save_exported(exportable, inputs, {"x": {1: "batch"}})
saving.save_onnx(scripted, inputs, {"x": {0: "steps", 1: "batch"}}, outputs=2)
