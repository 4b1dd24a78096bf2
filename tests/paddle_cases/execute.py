"""Runs a saved program just as it is. As a script it takes the model, its inputs and a file for the outputs.

The predictor of Paddle 3 always rewrites a program first, and loses an output that equals another.
"""

import os
import sys

import numpy as np
import paddle


def execute(model, inputs):
    paddle.enable_static()
    executor = paddle.static.Executor(paddle.CPUPlace())
    program, feeds, fetches = paddle.static.load_inference_model(os.path.splitext(model)[0], executor)
    fed = {name: inputs[name] for name in feeds}
    return [np.array(each) for each in executor.run(program, fed, fetches, return_numpy=False)]


if __name__ == "__main__":
    np.savez(sys.argv[3], *execute(sys.argv[1], np.load(sys.argv[2])))
