"""Takes pairs of a model and an .npz of its inputs, and puts Paddle's outputs in the place of each."""

import sys

import numpy as np
from saving import predict

for model, file in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
    np.savez(file, *predict(model, dict(np.load(file))))
