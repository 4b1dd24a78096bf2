"""A ProgramDesc as Paddle 3 writes it, which ends a backward slice elsewhere than Paddle 2."""

import os

os.environ["FLAGS_enable_pir_api"] = "0"

import numpy as np
import paddle

paddle.enable_static()
x = paddle.static.data("x", [-1, 6], "float32")
parts = [x[:, ::-1], x[:, 4:-100:-1], x[:, 4:-1:-1], x[:, -1:-7:-2]]
executor = paddle.static.Executor(paddle.CPUPlace())
inputs = {"x": np.arange(12, dtype=np.float32).reshape(2, 6)}
paddle.static.save_inference_model("./model", [x], parts, executor)
np.savez("inputs.npz", **inputs)
np.savez("outputs.npz", *executor.run(feed=inputs, fetch_list=parts))
