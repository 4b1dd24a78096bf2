"""Runs TorchScript files in PyTorch. It is no case: torch_outputs.run_in_torch calls it.

The arguments come in threes: a model, the .npz of its inputs by name, and the .npz to write.
"""

import json
import sys

import numpy as np
import torch
import torchvision  # noqa: F401 (for its operators)
from torch.utils._pytree import tree_leaves

facts = []
for path, source, target in zip(*[iter(sys.argv[1:])] * 3, strict=True):
    model = torch.jit.load(path)
    inputs = {name: torch.from_numpy(x) if x.ndim else x.item() for name, x in np.load(source).items()}
    with torch.no_grad():
        np.savez(target, *map(np.asarray, tree_leaves(model(**inputs))))
    arguments = model.forward.schema.arguments[1:]
    facts.append(
        {
            "keys": list(model.state_dict()),
            "parameters": [name for name, _ in model.named_parameters()],
            "defaults": {argument.name: argument.default_value for argument in arguments},
        }
    )
print(json.dumps(facts))
