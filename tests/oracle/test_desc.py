"""A ProgramDesc's files: opening them, whole or damaged, and saving them for Paddle."""

import json
import shutil

import numpy as np
import onnxruntime
import pytest

from descs import Block, Variable, affine, field, record
from driver import ask, flags, nndb, refusal, say
from paddle_models import corpus, paddle_case, paddle_runs
from running import answers, assert_same, members

X = np.array([1, -1], np.float32)
Y = np.array([12, 17], np.float32)
TOUCH = ["rename is:input touched", "rename touched {}"]


def run(model, folder, inputs, *edits):
    np.savez(folder / "in.npz", **inputs)
    said = answers(model, *edits, "info", f"run {folder}/in.npz", f"dump is:output -o {folder}/out.npz")
    return [members(folder / "out.npz")[output["name"]] for output in said[len(edits)]["outputs"]]


def problems(model, *options):
    return json.loads(nndb("--json", model, *options, "-c", "check").stdout.splitlines()[0])["problems"]


def messages(model):
    return "\n".join(problem["message"] for problem in problems(model))


def names(listed):
    return [item["name"] for item in listed]


def scale(block, source, target, factor=2.0):
    block.op("scale", {"X": source}, {"Out": target}, scale=factor)


@pytest.mark.parametrize("file", ["m.pdmodel", "__model__", "model", "any.name"])
def test_it_opens_by_content_and_by_its_folder(file, tmp_path):
    model = affine().save(tmp_path / "m" / file)
    assert ask(model, "info")["format"] == "paddle"
    assert_same(run(model if file == "any.name" else model.parent, tmp_path, {"x": X}), [Y])


def test_weights_under_old_names_behind_links_or_given(tmp_path):
    source = affine().save(tmp_path / "m.pdmodel")
    for name in ["params", "__params__"]:
        (tmp_path / name).mkdir()
        shutil.copy(source, tmp_path / name / "__model__")
        (tmp_path / name / name).symlink_to(tmp_path / "m.pdiparams")
        assert_same(run(tmp_path / name, tmp_path, {"x": X}, f"save {tmp_path / name}/model"), [Y])
        assert sorted(path.name for path in (tmp_path / name).iterdir()) == sorted(
            ["__model__", "model", name]
        )
    (tmp_path / "m.pdiparams").rename(tmp_path / "elsewhere")
    assert [problem["kind"] for problem in problems(source)] == ["missing-weights"]
    assert problems(source, "--weights", tmp_path / "elsewhere") == []
    separate = affine().save(tmp_path / "separate" / "__model__").parent
    assert_same(run(source, tmp_path, {"x": X}, f"load {source} --weights {separate}", "reload"), [Y])


def test_what_is_opened_by_mistake(tmp_path):
    affine().save(tmp_path / "a.pdmodel")
    assert "open the .pdmodel" in nndb(tmp_path / "a.pdiparams", "-c", "info").stderr
    affine().save(tmp_path / "b.pdmodel")
    assert "holds 2 Paddle programs" in nndb(tmp_path, "-c", "info").stderr


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-3], "tensor w is defective: its data lies past the end"),
        (lambda data: data + b"\0", "it has 1 byte too many (2 tensors)"),
        (lambda data: data[: len(data) // 2], "lies past the end"),
        (lambda data: record(X) + record(np.zeros(3, np.float32)), "float32[3] for `w`, which is float32[2]"),
        (lambda data: b"\xff" * len(data), "no Paddle tensor at byte 0"),
    ],
)
def test_damaged_weights_are_a_problem_and_never_data(damage, message, tmp_path):
    model, weights = affine().save(tmp_path / "m.pdmodel"), tmp_path / "m.pdiparams"
    weights.write_bytes(damage(weights.read_bytes()))
    assert message in messages(model)
    assert "m.pdiparams" in refusal(model, "print w")
    assert "cannot save the weight" in refusal(model, f"save {tmp_path}/copy.pdmodel")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.pdiparams", "m.pdmodel"]


def test_no_weight_is_read_from_outside_the_folder(tmp_path):
    for weight in ["../w", str(tmp_path / "w")]:
        model = affine(weight).save(tmp_path / "m" / "__model__")
        assert (tmp_path / "w").exists()
        assert "outside the model's folder" in messages(model)


def test_weights_become_files_within_the_folder(tmp_path):
    jobs = []
    for i, pair in enumerate([("a/b", "a.b"), ("../w", "__model__"), (".hidden", "w" * 300)]):
        folder = tmp_path / "saved" / str(i)
        folder.mkdir(parents=True)
        say(affine(*pair).save(tmp_path / "m.pdmodel"), f"save {folder}/__model__")
        assert [path.is_file() and path.name[0] != "." for path in folder.iterdir()] == [True] * 3
        jobs.append((folder, {"x": X}))
    assert len(list((tmp_path / "saved").iterdir())) == 3
    assert_same([outputs[0] for outputs in paddle_runs(*jobs)], [Y] * 3)


def test_a_weight_replaces_no_other_file(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    model = affine("notes.txt").save(tmp_path / "m" / "m.pdmodel")
    assert "is no weight" in refusal(model, f"save {tmp_path}/__model__")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m", "notes.txt"]
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_the_folder_of_a_model_is_made_unless_the_save_fails(tmp_path):
    model = affine().save(tmp_path / "m.pdmodel")
    assert "--inline are for ONNX" in refusal(model, f"save {tmp_path}/new/__model__ --inline")
    assert "there is no folder" in refusal(model, f"save {tmp_path}/new/deep/__model__")
    assert not (tmp_path / "new").exists()
    say(model, f"save {tmp_path}/new/__model__")
    assert ask(tmp_path / "new", "check")["problems"] == []


def test_versions_and_columns(tmp_path):
    main = Block()
    main.declare("feed", kind=9, persistable=True)
    for column, name in [(1, "late"), (0, "x")]:
        main.op("feed", {"X": "feed"}, {"Out": main.declare(name)}, col=column)
    for source, target in [("x", "x"), ("x", "t"), ("t", "t"), ("t", "y"), ("y", "y")]:
        scale(main, source, main.declare(target))
    main.fetch("y", "late")
    scale(main, "y", "y")
    model = main.save(tmp_path / "m.pdmodel")
    info, values = answers(model, "info", "values")
    assert (names(info["inputs"]), names(info["outputs"])) == (["x", "late"], ["y", "late"])
    assert names(values["values"]) == ["x", "late", "x#1", "t#1", "t", "y#1", "y", "y#2"]
    assert_same(run(model, tmp_path, {"x": X, "late": Y}), [X * 32, Y])


def test_without_feed_and_fetch(tmp_path):
    main = Block()
    for source, target in [("x", "t"), ("t", "y"), ("t", "z"), ("x", "z")]:
        scale(main, main.declare(source), main.declare(target))
    model = main.save(tmp_path / "m.pdmodel")
    info = ask(model, "info")
    assert (names(info["inputs"]), names(info["outputs"])) == (["x"], ["y", "z"])
    assert_same(run(model, tmp_path, {"x": X}), [X * 4, X * 2])


def test_an_unknown_op_is_named_and_kept_with_its_block(tmp_path):
    main = Block()
    main.feed(main.declare("x"))
    body = Block(main)
    scale(body, body.declare("step"), body.declare("next"))
    main.op("recurrent", {"inputs": "x", "empty": []}, {"outputs": main.declare("t")}, sub_block=body)
    main.op("softmux", {"X": "t"}, {"Out": main.declare("u")}, axis=Variable("x"), names=["a", "b"])
    main.op("softmux", {"X": "u"}, {"Out": main.declare("y")})
    main.fetch("y")
    model = main.save(tmp_path / "m.pdmodel")
    assert "unknown op paddle.recurrent" in messages(model)
    assert "unknown op paddle.softmux; did you mean `softmax`? (2 nodes)" in messages(model)
    say(model, *[edit.format("x") for edit in TOUCH], f"save {tmp_path}/copy.pdmodel")
    assert (tmp_path / "copy.pdmodel").read_bytes() == model.read_bytes()


def test_an_input_that_the_definition_lacks_is_not_ignored(tmp_path):
    main = Block()
    main.feed(main.declare("x"))
    main.op("relu", {"X": "x", "Residual": "x"}, {"Out": main.declare("y")})
    main.fetch("y")
    assert "does not know its input Residual" in refusal(main.save(tmp_path / "m.pdmodel"), "run")


def test_a_dangling_name(tmp_path):
    main = Block()
    main.feed(main.declare("image"))
    scale(main, "imago", main.declare("y"))
    main.fetch("y")
    assert "nothing defines the input `imago`; did you mean `image`?" in messages(
        main.save(tmp_path / "m.pdmodel")
    )


def test_blocks_that_cannot_be(tmp_path):
    def refused(main):
        return nndb(main.save(tmp_path / "m.pdmodel"), "-c", "info").stderr

    main = Block()
    body = Block(main)
    body.loop("c", body)
    main.loop("c", body)
    assert "names block 1, which lies around it" in refused(main)
    main = Block()
    main.loop("c", Block(main))
    main.blocks.pop()
    assert "names block 1, which the program does not have" in refused(main)
    main = block = Block()
    for _ in range(70):
        inner = Block(block)
        block.branch("c", inner)
        block = inner
    assert "deeper than the limit of 64" in refused(main)


def test_a_damaged_program_opens_or_is_refused(tmp_path):
    main = affine()
    body = Block(main)
    scale(body, "t", "t")
    main.branch(main.declare("c", [1], "bool"), body)
    main.loop("c", Block(main))
    whole, chance = main.save(tmp_path / "m.pdmodel").read_bytes(), np.random.default_rng(0)
    commands = []
    for i in range(300):
        data = bytearray(whole)
        for place in chance.integers(8, len(whole), 2):
            data[place] = chance.integers(256 if i % 2 else 20)
        (tmp_path / f"{i}.pdmodel").write_bytes(data)
        commands += [f"load {tmp_path}/{i}.pdmodel", "check", f"save {tmp_path}/out.pdmodel --shapes"]
    done = nndb("-k", *flags([*commands, "echo survived"]))
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "survived")
    (tmp_path / "short.pdmodel").write_bytes(whole[:200])
    assert "truncated" in nndb(tmp_path / "short.pdmodel", "-c", "info").stderr


def test_unknown_fields_survive_an_edit(tmp_path):
    main = affine()
    main.ops[1] += field(99, "of an op")
    main.variables["t"] += field(99, "of a variable")
    model = main.save(tmp_path / "m.pdmodel")
    model.write_bytes(model.read_bytes() + field(99, "of the program"))
    say(model, "edit op:elementwise_mul axis=0", f"save {model}")
    assert all(text in model.read_bytes() for text in [b"of an op", b"of a variable", b"of the program"])


def test_paddle_runs_what_edits_leave(tmp_path):
    model = paddle_case("classifier")
    inputs = members(model.parent / "inputs.npz")
    (name,) = inputs
    edits = [
        [f"rename {name} picture", "rename is:output scores"],
        ["remove op:batch_norm", "pass eliminate-dead-code"],
        ["pass simplify"],
        ["output add op:batch_norm"],
        ["extract @0 @1 @2"],
    ]
    jobs, ours = [], []
    for i, commands in enumerate(edits):
        fed = {"picture": inputs[name]} if i == 0 else inputs
        (tmp_path / str(i)).mkdir()
        saves = [f"save {tmp_path}/{i}.pdmodel", f"save {tmp_path}/{i}/__model__"]
        ours += run(model, tmp_path, fed, *commands, *saves) * 2
        jobs += [(tmp_path / f"{i}.pdmodel", fed), (tmp_path / str(i), fed)]
    assert_same(ours[:1], list(members(model.parent / "outputs.npz").values()), 1e-5)
    assert_same([output for outputs in paddle_runs(*jobs) for output in outputs], ours, 1e-5)


def test_the_source_is_the_users_line():
    shown = say(corpus("ppocr_v2_cls"), "show @4")
    assert "PaddleOCR_rc/ppocr/modeling/backbones/det_mobilenet_v3.py:181" in shown
    assert "backbone.blocks.expand_conv.bn" in shown


@pytest.mark.parametrize(
    "file",
    [
        "fit_a_line/__model__",
        "mtcnn_pnet_separate/__model__",
        "ppocr_v2_cls/inference.pdmodel",
        "ppocr_v4_rec/inference.pdmodel",
        "slanet_while/inference.pdmodel",
    ],
)
def test_a_published_model_is_sound_and_is_saved_as_it_was(file, tmp_path):
    model = corpus(file)
    assert {problem["kind"] for problem in problems(model)} <= {"missing-weights"}
    (name,) = names(ask(model, "info")["inputs"])
    say(model, *[edit.format(name) for edit in TOUCH], f"save {tmp_path / model.name}")
    for original in model.parent.iterdir():
        assert original.suffix == ".onnx" or (tmp_path / original.name).read_bytes() == original.read_bytes()


def test_published_models_give_paddles_results_and_their_twins(tmp_path):
    chance = np.random.default_rng(0)
    jobs = [
        (corpus("fit_a_line"), {"x": chance.random((3, 13), np.float32)}),
        (corpus("mtcnn_pnet_separate"), {"image": chance.random((2, 3, 12, 12), np.float32)}),
        (corpus("ppocr_v2_cls/inference.pdmodel"), {"x": chance.random((2, 3, 32, 100), np.float32)}),
    ]
    for (model, inputs), wanted in zip(jobs, paddle_runs(*jobs), strict=True):
        got = run(model, tmp_path, inputs)
        assert_same(got, wanted, 1e-4)
    twin = onnxruntime.InferenceSession(corpus("ppocr_v2_cls/ch_ppocr_mobile_v2.0_cls_infer.onnx"))
    assert_same(got, twin.run(None, inputs), 1e-4)
