"""What `save` writes, judged by the onnx package and ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from driver import MODELS, ask, refusal, say
from graphs import Graph
from judge import evaluate, expose_all, random_inputs, session

FLOAT = TensorProto.FLOAT
info = helper.make_tensor_value_info


def saved_bytes(folder, model, *commands, flags=""):
    source, target = folder / "source.onnx", folder / "saved.onnx"
    source.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    answer = ask(source, *commands, f"save {target} {flags}")
    assert answer == {"file": str(target), "bytes": target.stat().st_size, "data_file": None}
    return target.read_bytes()


def saved(*args, **options):
    return onnx.load_from_string(saved_bytes(*args, **options))


def assert_unchanged(folder, model):
    assert saved(folder, model) == model
    assert (folder / "saved.onnx").read_bytes() == model.SerializeToString()


def holding(*tensors, **attrs):
    g = Graph()
    g.weights.extend(tensors)
    g.op("Custom", g.input("x", [1]), domain="test", **attrs)
    return g.model()


def shape_of(declared):
    dims = declared.type.tensor_type.shape.dim
    return [getattr(dim, dim.WhichOneof("value")) if dim.WhichOneof("value") else None for dim in dims]


def shapes_in(declarations):
    return {declared.name: shape_of(declared) for declared in declarations}


def messages(message):
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for item in value if field.is_repeated else [value]:
                yield from messages(item)


def sparse(name):
    values = numpy_helper.from_array(np.float32([1, 2]), name)
    return helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64([1, 4]), "at"), [2, 3])


def full_model():
    """One with every kind of message."""
    inner = Graph(prefix="inner")
    block = inner.block(info(inner.Add("x", inner.weight(300)), FLOAT, ["n", None, -1]))
    block.value_info.append(info("x", FLOAT, [1]))
    tensor, kind = numpy_helper.from_array(np.float32([1, 0])), helper.make_tensor_type_proto(FLOAT, [2])
    model = holding(
        numpy_helper.from_array(np.arange(400), "large"),
        helper.make_tensor("words", TensorProto.STRING, [2], [b"a\0b", b"\xff"]),
        **dict(f=0.0, i=0, s=b"", t=tensor, g=block, tp=kind, sp=sparse("s"), floats=[-0.0, 1e-40]),
        **dict(ints=[-1, 2**63 - 1], strings=[b"", b"\0"], ts=[tensor] * 2, gs=[block] * 2),
        **dict(tps=[kind] * 2, sps=[sparse("")] * 2),
    )
    graph, node = model.graph, model.graph.node[0]
    node.attribute.append(AttributeProto(name="none", type=AttributeProto.INTS))
    node.device_configurations.add(configuration_id="two", pipeline_stage=1)
    graph.sparse_initializer.append(sparse("scattered"))
    graph.initializer[0].segment.end = 400
    graph.input.append(info("large", TensorProto.INT64, [400], shape_denotation=["DATA_BATCH"]))
    sequence = helper.make_optional_type_proto(helper.make_sequence_type_proto(kind))
    graph.input.append(helper.make_value_info("list", sequence))
    graph.input.append(helper.make_value_info("map", helper.make_map_type_proto(TensorProto.INT64, kind)))
    graph.input.append(helper.make_sparse_tensor_value_info("few", FLOAT, [2, "n"]))
    graph.input.add(name="thing").type.opaque_type.name = "thing"
    for name in (node.output[0], "nothing", "words", "x", node.output[0]):
        graph.value_info.append(info(name, FLOAT, [len(graph.value_info)]))
    graph.quantization_annotation.add(tensor_name="x").quant_parameter_tensor_names.add(key="k", value="v")
    model.training_info.add(algorithm=block).update_binding.add(key="a", value="b")
    model.configuration.add(name="two", num_devices=2)
    model.domain, model.model_version, model.producer_name = "org.example", 3, "tests"

    call = helper.make_node("LeakyRelu", ["a", ""], ["b", ""], overload="slow")
    call.attribute.append(helper.make_attribute_ref("alpha", AttributeProto.FLOAT))
    call.attribute[0].ref_attr_name = "slope"
    defaults = [helper.make_attribute("slope", 0.5), helper.make_attribute("body", block)]
    for overload in ("", "fast"):
        function = helper.make_function(
            "test", "F", ["a"], ["b"], [call], model.opset_import, ["n"], defaults
        )
        function.overload = overload
        function.value_info.extend([info("b", FLOAT, [1]), info("a", FLOAT, ["n"])])
        model.functions.append(function)
    return model


def test_exported_models_come_back_byte_for_byte(tmp_path):
    models = sorted(MODELS.rglob("*.onnx"))
    say(models[0], *[f"load {path}; save {tmp_path / path.name}" for path in models])
    assert len(models) > 30
    assert [path.name for path in models if path.read_bytes() != (tmp_path / path.name).read_bytes()] == []


def test_every_kind_of_message_survives(tmp_path):
    assert_unchanged(tmp_path, full_model())


@pytest.mark.parametrize("text", ["", "caf\u00e9\0and more"])
def test_doc_strings_and_metadata_survive_at_every_level(tmp_path, text):
    model = full_model()
    for message in list(messages(model)):
        if hasattr(message, "doc_string"):
            message.doc_string = text
        if hasattr(message, "metadata_props"):
            message.metadata_props.add(key="twice", value=text)
            message.metadata_props.add(key="twice")
    assert_unchanged(tmp_path, model)


def test_unknown_fields_survive_at_every_level(tmp_path):
    model = full_model()
    # Fields 100 to 103, one of each wire type.
    unknown = b"\xa0\x06\x96\x01" + b"\xa9\x0612345678" + b"\xb2\x06\x03abc" + b"\xbd\x061234"
    for message in list(messages(model)):
        message.MergeFromString(unknown)
    assert_unchanged(tmp_path, model)


@pytest.mark.parametrize("seed", range(30))
def test_fields_that_are_absent_blank_or_needless_stay_so(tmp_path, seed):
    rng, model = np.random.default_rng(seed), full_model()
    for message in list(messages(model)):
        for field in message.DESCRIPTOR.fields:
            # An attribute's graphs and tensors count only if its type says so.
            if field.message_type or field.is_repeated or field.name in ("type", "ref_attr_name"):
                continue
            if rng.random() < 0.1:
                message.ClearField(field.name)
            elif rng.random() < 0.1:
                setattr(message, field.name, field.default_value)
    assert saved(tmp_path, model) == model


@pytest.mark.parametrize("count", [0, 5, 3000])
def test_each_type_keeps_its_encoding(tmp_path, count):
    tensors = []
    for name, code in TensorProto.DataType.items():
        if code not in (TensorProto.UNDEFINED, TensorProto.STRING):
            array = np.resize([1, -2, 0.5, 100, -1], count).astype(np.float32)
            with np.errstate(invalid="ignore"):
                array = array.astype(helper.tensor_dtype_to_np_dtype(code))
            tensors.append(numpy_helper.from_array(array, f"raw_{name}"))
            tensors.append(helper.make_tensor(name, code, [count], array))
    assert_unchanged(tmp_path, holding(*tensors))


DEFECTS = {
    "short": dict(data_type=FLOAT, dims=[4], raw_data=b"abc"),
    "short and large": dict(data_type=FLOAT, dims=[4000], raw_data=b"a" * 2000),
    "negative": dict(data_type=FLOAT, dims=[-2], float_data=[1]),
    "absurd": dict(data_type=FLOAT, dims=[2**62, 2**62]),
    "unknown type": dict(data_type=99, dims=[2], int32_data=[70000, -1]),
    "wrong field": dict(data_type=FLOAT, dims=[2], int64_data=[1, 2]),
    "wrong field and large": dict(data_type=FLOAT, dims=[2000], int64_data=range(2000)),
    "two fields": dict(data_type=FLOAT, dims=[1], float_data=[1], raw_data=b"abcd"),
    "out of range": dict(data_type=TensorProto.UINT8, dims=[2], int32_data=[300, -1]),
    "too wide": dict(data_type=TensorProto.UINT32, dims=[1], uint64_data=[2**40]),
    "raw strings": dict(data_type=TensorProto.STRING, dims=[1], raw_data=b"a" * 2000),
    "no location": dict(data_type=FLOAT, dims=[1], data_location=TensorProto.EXTERNAL),
    "unused location": dict(data_type=FLOAT, float_data=[1], external_data=[dict(key="location", value="a")]),
    "here and gone": dict(
        data_type=FLOAT,
        dims=[500],
        raw_data=b"a" * 2000,
        data_location=TensorProto.EXTERNAL,
        external_data=[dict(key="location", value="gone")],
    ),
}


@pytest.mark.parametrize("flags", ["", "--external"])
@pytest.mark.parametrize("defect", DEFECTS)
def test_a_defective_tensor_is_left_as_it_is(tmp_path, defect, flags):
    model = holding(TensorProto(name="w", **DEFECTS[defect]))
    assert saved(tmp_path, model, flags=flags) == model


def test_odd_attributes_survive(tmp_path):
    model = holding()
    model.graph.node[0].attribute.extend(
        [
            AttributeProto(name="untyped", ints=[1]),
            AttributeProto(name="empty"),
            AttributeProto(name="undefined", type=AttributeProto.UNDEFINED, i=1),
            AttributeProto(name="mistyped", type=AttributeProto.INT, f=2, strings=[b"a"]),
            AttributeProto(name="both", type=AttributeProto.INT, i=2, ref_attr_name="outer"),
            AttributeProto(name="blank", type=AttributeProto.INT, i=2, ref_attr_name=""),
            AttributeProto(name="hollow", type=AttributeProto.GRAPH),
        ]
    )
    assert_unchanged(tmp_path, model)


def test_the_first_versions_of_the_format_gain_nothing(tmp_path):
    model = holding(numpy_helper.from_array(np.float32([1]), "unlisted"))
    model.ir_version = 2
    model.ClearField("opset_import")
    assert_unchanged(tmp_path, model)


def test_a_broken_graph_keeps_all_its_nodes(tmp_path):
    g = Graph()
    g.Relu("later", outputs="y")
    g.Add(g.input("x", [2]), "dangling", outputs="later")
    g.Neg("b", outputs="a"), g.Neg("a", outputs="b"), g.Abs("x", outputs="twice"), g.Exp("x", outputs="twice")
    model = g.model("y", "undefined")
    model.graph.value_info.append(info("dangling", FLOAT, [2]))
    result = saved(tmp_path, model)
    order = [node.output[0] for node in result.graph.node]
    assert order.index("later") < order.index("y")
    for each in (model, result):
        each.graph.node.sort(key=lambda node: node.name)
    assert result == model


def test_the_extension_chooses_the_format(tmp_path):
    source = MODELS / "cases" / "cast-twice.onnx"
    assert say(source, f"save '{tmp_path}/A b.ONNX'") == f"saved {tmp_path}/A b.ONNX: 100 B\n"
    for name in ("model.pt", "model", "a.onnx/b"):
        assert "must end in .onnx" in refusal(source, f"save {tmp_path}/{name}")
    assert "no folder" in refusal(source, f"save {tmp_path}/nowhere/a.onnx")
    assert "not both" in refusal(source, f"save {tmp_path}/a.onnx --inline --external")
    (tmp_path / "folder.onnx").mkdir()
    assert "not a regular file" in refusal(source, f"save {tmp_path}/folder.onnx")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["A b.ONNX", "folder.onnx"]


def branching(shape=("batch", "seq")):
    """y joins x to itself along its second axis, in either branch of an If."""
    g, branches = Graph(), {}
    x = g.Relu(g.input("x", shape), outputs="positive")
    for side in ("then", "else"):
        b = Graph(prefix=side)
        joined = b.Concat(b.Neg(x, outputs=f"{side}_neg"), x, axis=1)
        branches[f"{side}_branch"] = b.block(info(joined, FLOAT, [shape[0], None]))
    g.If(g.input("flag", [], "bool"), outputs="y", **branches)
    model = g.model(info("y", FLOAT, [shape[0], "2*seq" if shape[1] == "seq" else None]))
    model.graph.value_info.append(info("positive", FLOAT, shape, shape_denotation=["DATA_BATCH", ""]))
    return model


def branch(model):
    return next(attr.g for attr in model.graph.node[1].attribute if attr.name == "then_branch")


def assert_runs(model, shape):
    onnx.checker.check_model(model, full_check=True)
    x = np.ones(shape, np.float32)
    (y,) = session(model).run(None, {"x": x, "flag": np.array(True)})
    assert np.array_equal(y, np.concatenate([-x, x], axis=1))


def test_bound_symbols_become_numbers_everywhere(tmp_path):
    result = saved(tmp_path, branching(), "bind batch=3")
    assert shape_of(result.graph.input[0]) == shape_of(result.graph.value_info[0]) == [3, "seq"]
    assert shape_of(result.graph.output[0]) == [3, "2*seq"]
    assert shape_of(branch(result).output[0])[0] == 3
    assert result.graph.value_info[0].type.tensor_type.shape.dim[0].denotation == "DATA_BATCH"
    assert_runs(result, [3, 5])
    assert shape_of(saved(tmp_path, branching(), "bind seq=4").graph.output[0]) == ["batch", 8]
    assert saved(tmp_path, branching(), "bind seq=4", "bind seq=?") == branching()


def test_symbols_can_be_bound_however_the_file_spells_them(tmp_path):
    result = saved(tmp_path, branching(["batch size", None]), "bind batch_size=2 x_dim1=7")
    assert shape_of(result.graph.input[0]) == [2, 7]
    assert_runs(result, [2, 7])


def test_a_name_that_the_file_misuses_is_not_bound_to_a_wrong_number(tmp_path):
    model = branching()
    model.graph.output[0].type.tensor_type.shape.dim[1].dim_param = "seq"
    result = saved(tmp_path, model, "bind seq=4")
    assert shape_of(result.graph.output[0]) == ["batch", 8]
    assert_runs(result, [1, 4])


def test_a_new_input_shape_leaves_no_stale_size(tmp_path):
    result = saved(tmp_path, branching([1, 4]), "input x [n,6]")
    assert shape_of(result.graph.input[0]) == ["n", 6]
    assert shape_of(result.graph.output[0]) == shape_of(branch(result).output[0]) == ["n", 12]
    assert not result.graph.value_info
    assert_runs(result, [5, 6])


def test_the_type_of_an_unknown_op_outlives_a_new_input_shape(tmp_path):
    g = Graph()
    g.Relu(g.op("Custom", g.input("x", [1, 4]), domain="test", outputs="made"), outputs="y")
    model = g.model(info("y", FLOAT, [1, 4]))
    model.graph.value_info.append(info("made", FLOAT, [1, 4]))
    result = saved(tmp_path, model, "input x 2x4")
    assert shapes_in([*result.graph.value_info, *result.graph.output]) == {
        "made": [None] * 2,
        "y": [None] * 2,
    }
    onnx.checker.check_model(result, full_check=True)


def test_an_edited_model_of_an_old_version_lists_its_weights_as_inputs(tmp_path):
    g = Graph(opset=8)
    model = g.model(info(g.Add(g.input("x", ["n", 3]), g.weight(3, name="w")), FLOAT, ["n", 3]))
    model.ir_version = 3
    result = saved(tmp_path, model, "bind n=2")
    assert shapes_in(result.graph.input) == {"x": [2, 3], "w": [3]}
    onnx.checker.check_model(result, full_check=True)


def test_an_output_without_a_type_gets_one_once_the_model_is_edited(tmp_path):
    g = Graph()
    g.Shape(g.input("x", ["n", 3]), outputs="y")
    result = saved(tmp_path, g.model(), "bind n=2")
    assert list(result.graph.output) == [info("y", TensorProto.INT64, [2])]


def test_shapes_reach_nested_blocks_and_keep_the_spelling_of_symbols(tmp_path):
    result = saved(tmp_path, branching(["batch size", None]), flags="--shapes")
    assert shape_of(result.graph.input[0]) == ["batch size", "x_dim1"]
    assert shapes_in(branch(result).value_info) == {"then_neg": ["batch size", "x_dim1"]}
    assert shape_of(result.graph.output[0]) == ["batch size", "2*x_dim1"]
    assert_runs(result, [2, 3])


def test_shapes_in_a_loop_hold_in_every_round(tmp_path):
    body = Graph(prefix="body")
    body.input("i", [], "int64"), body.input("go", [], "bool"), body.input("grown", [None])
    grown = body.Concat(body.Neg("grown", outputs="negative"), "x", axis=0)
    found = body.ReduceSum(body.NonZero(grown, outputs="places"), keepdims=0)
    g = Graph()
    loop = body.block(body.Identity("go"), grown, found)
    g.Loop(g.const(3), g.const(True), g.input("x", ["n"]), body=loop, outputs=["y", "sums"])
    g.SplitToSequence("y", outputs="pieces")
    model = g.model("y", "sums", "pieces")
    result = saved(tmp_path, model, flags="--shapes")
    assert shapes_in(result.graph.node[0].attribute[0].g.value_info) == {
        "negative": [None],
        "places": [1, None],
    }
    onnx.checker.check_model(result, full_check=True)
    feeds = {"x": np.float32([1, 0])}
    np.testing.assert_equal(session(result).run(None, feeds), session(model).run(None, feeds))


@pytest.mark.parametrize("name", ["squeezenet-legacy", "bert-legacy", "bert-dynamo", "lstm-legacy"])
def test_the_shapes_of_an_export_are_those_that_run(tmp_path, name):
    model = onnx.load(MODELS / "zoo" / f"{name}.onnx", load_external_data=False)
    for weight in model.graph.initializer:
        if weight.external_data:
            zeros = np.zeros(weight.dims, helper.tensor_dtype_to_np_dtype(weight.data_type))
            weight.CopyFrom(numpy_helper.from_array(zeros, weight.name))
    result = saved(tmp_path, model, flags="--shapes")
    onnx.checker.check_model(result, full_check=True)
    symbols = {dim for each in model.graph.input for dim in shape_of(each) if isinstance(dim, str)}
    sizes = {symbol: 2 if "batch" in symbol else 33 + len(symbol) for symbol in symbols}
    feeds, runner = random_inputs(model, sizes), session(expose_all(model))
    arrays = dict(zip([output.name for output in runner.get_outputs()], runner.run(None, feeds), strict=True))
    declared = shapes_in([*result.graph.value_info, *result.graph.output])
    for value, array in arrays.items():
        assert [evaluate(dim, sizes) for dim in declared[value]] == list(array.shape), value
    np.testing.assert_equal(session(result).run(None, feeds), [arrays[o.name] for o in model.graph.output])
