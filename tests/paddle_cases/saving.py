"""Writes a Paddle model, its inputs and Paddle's results into the current folder."""

import os

import numpy as np
import paddle
import paddle.inference

IS_PIR = not paddle.__version__.startswith("2.")
EXTENSION = ".json" if IS_PIR else ".pdmodel"


def predict(model, inputs):
    """The outputs, in order, of Paddle's predictor with its optimizer off."""
    weights = os.path.splitext(model)[0] + ".pdiparams"
    if os.path.isdir(model):
        config = paddle.inference.Config()
        config.set_model(model)
    else:
        config = paddle.inference.Config(model, weights if os.path.exists(weights) else "")
    config.disable_glog_info()
    config.disable_mkldnn()
    config.switch_ir_optim(False)
    predictor = paddle.inference.create_predictor(config)
    for name in predictor.get_input_names():
        predictor.get_input_handle(name).copy_from_cpu(inputs[name])
    predictor.run()
    return [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]


def save(layer, shapes, *samples, stem="model"):
    """Each sample is a dict of inputs, and goes to inputs.npz and outputs.npz, inputs2.npz and so on."""
    specs = [
        paddle.static.InputSpec(shape, str(samples[0][name].dtype), name) for name, shape in shapes.items()
    ]
    layer.eval()
    paddle.jit.save(paddle.jit.to_static(layer, input_spec=specs, full_graph=True), stem)
    folder = os.path.dirname(stem)
    for i, sample in enumerate(samples):
        suffix = f"{i + 1}.npz" if i else ".npz"
        np.savez(os.path.join(folder, "inputs" + suffix), **sample)
        np.savez(os.path.join(folder, "outputs" + suffix), *predict(stem + EXTENSION, sample))
