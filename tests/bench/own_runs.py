"""Runs MODEL on INPUTS.npz in its own framework for each line that it reads, and prints the seconds."""

import json
import sys
import time
from collections.abc import Callable

import numpy as np


def in_onnx_runtime(path: str, inputs: dict[str, object], threads: int) -> Callable[[], object]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda: session.run(None, inputs)


def in_pytorch(path: str, inputs: dict[str, object], threads: int) -> Callable[[], object]:
    import torch

    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    module = torch.export.load(path).module() if path.endswith(".pt2") else torch.jit.load(path)
    tensors = [torch.from_numpy(array) for array in inputs.values()]
    return lambda: module(*tensors)


def main() -> None:
    path, inputs, threads = sys.argv[1:]
    prepare = in_onnx_runtime if path.endswith(".onnx") else in_pytorch
    run = prepare(path, dict(np.load(inputs)), int(threads))
    for _ in sys.stdin:
        start = time.perf_counter()
        run()
        print(json.dumps({"seconds": time.perf_counter() - start}), flush=True)


if __name__ == "__main__":
    main()
