"""Faults that are planted in real architectures, and twins that must raise no alarm."""

import json

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnxruntime import quantization

from driver import MODELS, ROOT, ask, nndb
from graphs import Graph
from judge import session
from paddle_models import FORMATS, corpus, paddle_case
from rewrites import with_weights
from running import answers
from torch_models import arrays, case

KEY = "encoder.layer.9.attention.self.key"


def twins(name):
    return case("twins") / name


def sources(answer):
    """The values at which an error is introduced."""
    return [pair["name"] for pair in answer["values"] if pair["introduced"] and pair["introduced"]["differs"]]


def assert_calm(answer, pairs):
    assert (answer["first"], answer["weights"]) == (None, [])
    assert len(answer["values"]) >= pairs


def computed(path, name, inputs):
    model = onnx.load(path)
    model.graph.output.add(name=name)
    return session(model).run([name], arrays(inputs))[0]


def test_a_changed_weight_deep_in_bert_between_two_onnx_files():
    folder = twins("bert")
    before, after, inputs = folder / "model.onnx", folder / "changed.onnx", folder / "inputs.npz"
    (node,) = [
        n for n in onnx.load(before).graph.node if n.name.endswith("layer.9/attention/self/key/MatMul")
    ]
    same, changed = answers(before, f"compare {before}", f"compare {after} --inputs {inputs}", status=1)
    assert_calm(same, 450)
    assert (changed["first"]["name"], changed["weights"]) == (node.output[0], [node.input[1]])
    assert sources(changed) == [node.output[0]]

    ours, theirs = (computed(path, node.output[0], inputs).astype(np.float64) for path in (before, after))
    gap, norm = np.abs(ours - theirs), np.linalg.norm
    assert changed["first"]["max_abs"] == pytest.approx(gap.max(), rel=1e-4)
    assert changed["first"]["relative"] == pytest.approx(norm(gap) / max(norm(ours), norm(theirs)), rel=1e-4)
    assert changed["first"]["cosine"] == pytest.approx(np.vdot(ours, theirs) / norm(ours) / norm(theirs))
    assert changed["first"]["index"] == list(np.unravel_index(gap.argmax(), gap.shape))


@pytest.mark.parametrize(
    ("name", "scope"),
    [("bert", f"body.{KEY}"), ("llama", "body.layers.1.mlp.up_proj"), ("mobile", "4.block.1.1")],
)
def test_a_changed_weight_across_formats(name, scope):
    folder = twins(name)
    others = ["model.onnx", "dynamo.onnx", "traced.pt", "changed.onnx", "changed.pt2"]
    *same, exported, saved = answers(
        folder / "exported.pt2", *(f"compare {folder / other}" for other in others), status=1
    )
    for answer in same:
        assert_calm(answer, 40)
    for answer in (exported, saved):
        assert answer["weights"] == [json.loads((folder / "weight.json").read_text())]
        assert answer["weight_differences"][0]["beyond"] == 1
        assert sources(answer) == [answer["first"]["name"]]
    # The exporter folds a batch norm into its convolution, so the norm's result is the first in common.
    assert exported["first"]["node"]["scope"] == scope


def test_onnx_against_its_source_and_the_other_exporter():
    folder = twins("bert")
    others = ["dynamo.onnx", "outputs.npz", "changed.pt2"]
    _, dynamo, saved, changed = answers(
        folder / "model.onnx",
        f"run {folder}/inputs.npz",
        *(f"compare {folder / other}" for other in others),
        status=1,
    )
    assert_calm(dynamo, 250)
    assert_calm(saved, 1)
    assert changed["first"]["node"]["scope"] == f"body.{KEY}"
    assert [weight["other"] for weight in changed["weight_differences"]] == [f"body.{KEY}.weight"]


def test_gross_faults_are_found_without_names_or_scopes(tmp_path):
    """Each is in a branch that a residual sum then dilutes."""
    path, commands, wanted = twins("bert") / "model.onnx", [], []
    for i, ending in enumerate(["3/attention/output/dense/MatMul", "7/intermediate/intermediate_act_fn/Erf"]):
        model = onnx.load(path)
        (node,) = [node for node in model.graph.node if node.name.endswith(ending)]
        wanted.append((node.output[0], node.input[1:]))
        node.op_type = node.op_type.replace("Erf", "Cos")
        for tensor in model.graph.initializer:
            if tensor.name in node.input:
                tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor)[::-1], tensor.name))
        numbers = {}
        for each in model.graph.node:
            each.name = ""
            for names in (each.input, each.output):
                names[:] = [
                    f"t{numbers.setdefault(n, len(numbers))}" if "::" in n or "/" in n else n for n in names
                ]
        for tensor in model.graph.initializer:
            tensor.name = f"t{numbers[tensor.name]}" if tensor.name in numbers else tensor.name
        onnx.save(model, tmp_path / f"{i}.onnx")
        commands.append(f"compare {tmp_path}/{i}.onnx")
    for answer, (value, weights) in zip(answers(path, *commands, status=1), wanted, strict=True):
        assert (answer["first"]["name"], answer["weights"], sources(answer)) == (value, weights, [value])


@pytest.mark.parametrize("name", ["gpt2-dynamo", "t5-legacy", "wav2vec2-dynamo", "lstm-legacy"])
def test_a_model_agrees_with_itself_optimized_simplified_and_halved(name, tmp_path):
    onnx.save(with_weights(MODELS / "zoo" / f"{name}.onnx")[0], path := tmp_path / "model.onnx")
    optimized, _, simplified, _, halved = answers(
        path, "compare --optimized", "pass simplify", f"compare {path}", "pass to-half", f"compare {path}"
    )
    assert_calm(optimized, 1)
    assert_calm(simplified, 10)
    assert_calm(halved, 10)
    assert 1e-4 < max(pair["relative"] for pair in halved["values"]) < 1e-2


def test_a_scripted_detector_against_its_trace():
    """Its images pass through lists and objects, and the two number the same names differently."""
    folder = case("detector")
    assert_calm(
        answers(folder / "traced.pt", f"compare {folder}/scripted.pt --inputs {folder}/inputs.npz")[0], 200
    )


def test_a_bad_scale_in_a_quantized_model(tmp_path):
    folder, good, bad = twins("mobile"), tmp_path / "good.onnx", tmp_path / "bad.onnx"
    samples = [None, arrays(folder / "inputs.npz")]
    reader = type("Reader", (), {"get_next": lambda _: samples.pop()})()
    quantization.quantize_static(folder / "dynamo.onnx", good, reader, per_channel=True)
    model = onnx.load(good)
    value = [node for node in onnx.load(folder / "dynamo.onnx").graph.node if node.op_type == "Add"][
        0
    ].output[0]
    next(t for t in model.graph.initializer if t.name == f"{value}_scale").float_data[0] /= 8
    onnx.save(model, bad)
    _, calm, alarmed = answers(
        folder / "dynamo.onnx", f"run {folder}/inputs.npz", f"compare {good}", f"compare {bad}", status=1
    )
    assert_calm(calm, 40)
    assert (alarmed["first"]["name"], sources(alarmed)) == (value, [value])


@pytest.mark.parametrize("file", FORMATS)
def test_a_paddle_model_against_its_conversion(file, tmp_path):
    path, converted, changed = paddle_case("classifier", file), tmp_path / "a.onnx", tmp_path / "b.onnx"
    inputs = f"--inputs {path.parent}/inputs.npz"
    _, same, saved = answers(
        path,
        f"save {converted}",
        f"compare {converted} {inputs}",
        f"compare {path.parent}/outputs.npz {inputs}",
    )
    assert_calm(same, 100)
    assert_calm(saved, 1)
    model = onnx.load(converted)
    node = [node for node in model.graph.node if node.op_type == "Conv"][20]
    (tensor,) = [tensor for tensor in model.graph.initializer if tensor.name == node.input[1]]
    array = numpy_helper.to_array(tensor).copy()
    array.flat[3] += 0.5
    tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
    onnx.save(model, changed)
    (answer,) = answers(path, f"compare {changed} {inputs}", status=1)
    assert answer["weights"] == [tensor.name]
    assert tensor.name in answer["first"]["node"]["inputs"]


def test_a_published_paddle_model_against_its_published_conversion():
    folder = corpus("ppocr_v2_cls")
    assert_calm(answers(folder / "inference.pdmodel", f"compare {next(folder.glob('*.onnx'))}")[0], 150)


def test_the_examples():
    folder, examples = twins("llama"), ROOT / "examples"
    for other, status in (("model.onnx", 0), ("changed.onnx", 1)):
        run = nndb(folder / "dynamo.onnx", "-D", f"OTHER={folder / other}", "-x", examples / "compare.nndb")
        assert run.returncode == status, run.stderr
        assert ("weight    " in run.stdout) == bool(status)
        assert max(map(len, run.stdout.splitlines())) <= 80
    model = twins("mobile") / "model.onnx"
    run = nndb(model, "-D", f"ORIGINAL={model}", "-x", examples / "half.nndb")
    assert run.returncode == 0 and "introduced" in run.stdout, run.stderr


@pytest.mark.parametrize(("gain", "op"), [(1.000005, "Abs"), (1, "Neg")])
def test_between_like_models_a_faint_fault_in_a_tiny_value_is_found(tmp_path, gain, op):
    def model(name, gain, op):
        g = Graph()
        tiny = g.Mul(g.input("x", [64]), g.const(1e-9 * gain), outputs="tiny")
        g.Identity(getattr(g, op)(tiny, outputs="bent"), outputs="y")
        (tmp_path / name).mkdir()
        return g.save(tmp_path / name)

    answer = ask(model("ours", 1, "Abs"), f"compare {model('theirs', gain, op)}", status=1)
    assert answer["first"]["name"] == ("tiny" if op == "Abs" else "bent")


def test_a_fault_in_attention_is_not_laid_on_the_transposed_keys(tmp_path):
    model = onnx.load(twins("bert") / "model.onnx")
    (node,) = [n for n in model.graph.node if n.name.endswith("layer.6/attention/self/Softmax")]
    node.attribute[0].i = 1
    onnx.save(model, tmp_path / "axis.onnx")
    (answer,) = answers(twins("bert") / "exported.pt2", f"compare {tmp_path}/axis.onnx", status=1)
    assert answer["first"]["name"] == "scaled_dot_product_attention_6"


def test_a_faint_change_is_found_in_a_weight_that_has_a_norm_folded_in(tmp_path):
    name, model = "5.block.3.0.weight", onnx.load(twins("mobile") / "dynamo.onnx")
    (tensor,) = [t for t in model.graph.initializer if t.name == name]
    array = numpy_helper.to_array(tensor).copy()
    array.flat[3] += 1e-3
    tensor.CopyFrom(numpy_helper.from_array(array, name))
    onnx.save(model, tmp_path / "faint.onnx")
    (answer,) = answers(twins("mobile") / "exported.pt2", f"compare {tmp_path}/faint.onnx", status=1)
    assert (answer["weights"], answer["first"]["node"]["scope"]) == ([name], "5.block.3.1")
