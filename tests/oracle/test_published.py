"""Published exports from Hugging Face: every value against real runs at two input sizes."""

import numpy as np
import onnx
import pytest
from huggingface_hub import hf_hub_download

from driver import ask
from judge import evaluate, expose_all, judge_value, random_inputs, session

MINILM = "Xenova/all-MiniLM-L6-v2"
SENTENCES = [dict(batch_size=1, sequence_length=5), dict(batch_size=3, sequence_length=12)]
PHONEMES = [dict(batch_size=1, phonemes=3), dict(batch_size=2, phonemes=9)]
TOKENS = [dict(sequence_length=3), dict(sequence_length=6)]


def piper_inputs(sizes):
    lengths = np.full(sizes["batch_size"], sizes["phonemes"])
    return dict(input_lengths=lengths, scales=np.float32([0.667, 1, 0.8]))


def kokoro_inputs(sizes):
    return dict(style=np.zeros((1, 256), np.float32), speed=np.float32([4]))


def download(repository, file):
    try:
        return hf_hub_download(repository, file)
    except Exception as error:
        pytest.skip(f"cannot download {file} of {repository}: {error}")


def measure_data_sizes(stated, arrays, sizes):
    """The sizes, and what each symbol for a data-dependent size came to where it first stands alone."""
    sizes = dict(sizes)
    for name, array in arrays.items():
        for dim, real in zip(stated[name]["shape"] or [], array.shape, strict=False):
            if isinstance(dim, str) and dim.isidentifier() and evaluate(dim, sizes) is None:
                sizes[dim] = real
    return sizes


# The floor is the share of values whose sizes are formulas over the input symbols alone.
@pytest.mark.parametrize(
    "repository, file, all_sizes, feeds, floor",
    [
        (MINILM, "onnx/model.onnx", SENTENCES, None, 1),
        (MINILM, "onnx/model_quantized.onnx", SENTENCES, None, 1),
        (
            "rhasspy/piper-voices",
            "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
            PHONEMES,
            piper_inputs,
            0.85,
        ),
        ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model_quantized.onnx", TOKENS, kokoro_inputs, 0.7),
    ],
    ids=["minilm", "minilm-quantized", "piper", "kokoro-quantized"],
)
def test_export(repository, file, all_sizes, feeds, floor):
    path = download(repository, file)
    stated = {value["name"]: value for value in ask(path, "values")["values"]}
    ask(path, "check")
    model = onnx.load(path)
    runner = session(expose_all(model))
    names = [output.name for output in runner.get_outputs()]
    exact, named = set(names), set(names)
    for sizes in all_sizes:
        inputs = random_inputs(model, sizes) | (feeds(sizes) if feeds else {})
        arrays = dict(zip(names, runner.run(names, inputs), strict=True))
        measured = measure_data_sizes(stated, arrays, sizes)
        exact &= {name for name in names if judge_value(stated[name], arrays[name], sizes)}
        named &= {name for name in names if judge_value(stated[name], arrays[name], measured)}
    print(f"{len(names)} values: {len(exact) / len(names):.1%} exact, {len(named) / len(names):.1%} named")
    assert len(exact) >= floor * len(names)
    assert sorted(set(names) - named) == []
