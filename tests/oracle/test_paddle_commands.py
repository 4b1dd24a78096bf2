"""Looking at, editing and simplifying both kinds of Paddle program. Paddle runs what is saved."""

import numpy as np
import pytest

from driver import ask, flags, nndb, refusal, say
from paddle_models import FORMATS, paddle_case, paddle_runs
from running import answers, assert_same, members

pytestmark = pytest.mark.parametrize("file", FORMATS)

FLOWS = "chained branch_in_loop loop_in_branch swapping leaving born_in_loop collecting assigning".split()


def either(file, in_desc, in_pir):
    return in_pir if file.endswith(".json") else in_desc


def first(model, selector):
    return ask(model, f"nodes {selector}")["nodes"][0]


def test_simplified_programs_run_in_paddle(file, tmp_path):
    models = [paddle_case(name, file) for name in ("classifier", "control")]
    models += [paddle_case("flow", f"{name}/{file}") for name in FLOWS]
    jobs, wanted = [], []
    for i, model in enumerate(models):
        saved = tmp_path / f"{i}-{file}"
        before, _, after, _ = answers(model, "check", "pass simplify", "check", f"save {saved}")
        assert len(after["problems"]) <= len(before["problems"]), model
        for inputs in sorted(model.parent.glob("inputs*.npz")):
            jobs.append((saved, members(inputs)))
            wanted.append(members(inputs.with_name(inputs.name.replace("in", "out", 1))).values())
    for job, got, outputs in zip(jobs, paddle_runs(*jobs), wanted, strict=True):
        print(job[0])
        assert_same(got, list(outputs), 1e-4)


def test_what_simplify_removes(file):
    ops = ask(paddle_case("classifier", file), "pass simplify", "info")["ops"]
    assert not ops.keys() & {"batch_norm", "batch_norm_", "dropout", "scale", "reshape", "reshape2"}
    assert all(op.islower() for op in ops)


def test_no_pass_makes_an_op_of_onnx(file):
    model = paddle_case("control", file)
    names = [each["name"] for each in ask(model, "passes")["passes"]]
    *_, check, info = answers(model, "measure", *(f"pass {name}" for name in names), "check", "info")
    assert check["problems"] == []
    assert all(op.islower() for op in info["ops"])
    assert (
        "to-half does not rewrite Paddle's ops; `save FILE.onnx`" in nndb(model, "-c", "pass to-half").stderr
    )


def test_edits_reach_paddle(file, tmp_path):
    """Paddle gives for each edited program what nndb does, which is not what the original gives."""
    model = paddle_case("classifier", file)
    inputs = model.with_name("inputs.npz")
    pool, norm = (
        first(model, "op:pool2d")["id"],
        first(model, either(file, "op:batch_norm", "op:batch_norm_")),
    )
    swish = first(model, either(file, "op:hard_swish", "op:hardswish"))["id"]
    edits = [
        [f"edit @{pool} adaptive=false global_pooling=true pooling_type=max strides=[2,2]"],
        [f"edit @{norm['id']} Bias=0.5 epsilon=0", "edit op:relu op=tanh", f"remove @{swish}"],
        [f"edit op:dropout {either(file, 'dropout_implementation', 'mode')}=downgrade_in_infer"],
        [f"replace {norm['outputs'][0]} {norm['inputs'][0]}", "pass eliminate-dead-code"],
        [f"output add @{pool}", "rename conv2d_0.w_0 zebra", "input image 1x3x64x64"],
        [f"extract ..@{pool}"],
    ]
    jobs, ours = [], []
    for i, commands in enumerate(edits):
        saved, dumped = tmp_path / f"{i}-{file}", tmp_path / f"{i}.npz"
        info = ask(model, *commands, f"save {saved}", f"run {inputs}", f"dump is:output -o {dumped}", "info")
        jobs.append((saved, members(inputs)))
        ours.append([members(dumped)[output["name"]] for output in info["outputs"]])
    [original] = members(model.with_name("outputs.npz")).values()
    for commands, got, theirs in zip(edits, ours, paddle_runs(*jobs), strict=True):
        print(commands)
        assert_same(got, theirs, 1e-4)
        assert got[-1].shape != original.shape or not np.allclose(got[-1], original, atol=1e-3)


def test_edits_that_are_refused(file):
    model = paddle_case("control", file)
    assert "did you mean `tanh`" in refusal(model, "edit op:relu op=tanhh")
    assert "do not fit relu" in refusal(model, "edit op:less_than op=relu")
    assert "cannot become another op" in refusal(model, "edit op:while op=relu")
    assert "has no input 3" in refusal(model, "edit op:relu input3=1")
    assert "not a value of type bool" in refusal(model, "edit op:scale bias_after_scale=2")


def test_adaptive_maxima_are_not_guessed(file):
    edit = "edit op:pool2d pooling_type=max adaptive=true global_pooling=false"
    assert "adaptive maxima" in refusal(paddle_case("classifier", file), edit, "run")


def test_views_name_slots_and_hide_noise(file, tmp_path):
    model = paddle_case("classifier", file)
    [conv] = ask(model, "show @0")["nodes"]
    assert (conv["input_slots"], conv["output_slots"]) == (["Input", "Filter"], ["Output"])
    shown = say(model, "show @0")
    assert "Filter = conv2d_0.w_0" in shown and "padding_algorithm" in shown
    line = say(model, "edit @0 groups=3")
    assert "groups=3" in line and "padding_algorithm" not in line
    assert say(model, "edit @0 use_cudnn=false").endswith(", now use_cudnn=False\n")
    say(model, f"render op:pool2d~1 -o {tmp_path}/near.dot")
    picture = (tmp_path / "near.dot").read_text()
    assert "pooling_type" in picture
    assert not any(word in picture for word in ("full_int_array", "cudnn", "mkldnn", "NCHW"))


def test_constants_fold_as_paddle_computes_them(file, tmp_path):
    model = paddle_case("flow", f"one_sided/{file}")
    inputs = members(model.with_name("inputs.npz"))
    constants = [f"edit {name} {str(data.tolist()).replace(' ', '')}" for name, data in inputs.items()]
    ops = ask(model, *constants, "pass simplify", f"dump is:output -o {tmp_path}/y.npz", "info")["ops"]
    assert not ops.keys() & {"if", "conditional_block", "mean", "reduce_mean", "cast"}
    wanted = list(members(model.with_name("outputs.npz")).values())
    assert_same(list(members(tmp_path / "y.npz").values()), wanted, 1e-5)


def test_a_run_steps_through_paddle_ops(file):
    model = paddle_case("control", file)
    run = nndb(model, *flags(["break op:tanh", f"run {model.with_name('inputs.npz')}", "where", "step"]))
    assert run.returncode == 0, run.stderr
    assert "tanh" in run.stdout and "Tanh" not in run.stdout


def test_squeeze_goes_by_the_sizes_of_a_run(file, tmp_path):
    np.save(tmp_path / "x.npy", np.zeros((1, 1, 3), np.float32))
    dialect = either(file, "paddle", "paddle-pir")
    op = either(file, "squeeze2", "squeeze")
    lets = [f"let {name} = {op}(x.npy, axes={axes})" for name, axes in [("every", []), ("first", [0])]]
    saving = ["trace stop --feed x --fetch every,first", "input x [n,1,3]", f"save {file}"]
    answers("--no-init", f"set dialect {dialect}", "trace start", *lets, *saving, cwd=tmp_path)
    jobs = [(tmp_path / file, {"x": np.ones((size, 1, 3), np.float32)}) for size in (1, 2)]
    for (model, inputs), wanted in zip(jobs, paddle_runs(*jobs), strict=True):
        np.savez(tmp_path / "x.npz", **inputs)
        answers(model, "run x.npz", "dump is:output -o y.npz", cwd=tmp_path)
        assert_same([members(tmp_path / "y.npz")[name] for name in ("every", "first")], wanted)
    shown = say(tmp_path / file, "extract ..every", "shape every", "constraints")
    assert "float32[x_dim0, 3]" in shown and "x_dim0 >= 2" in shown


def test_the_places_of_weights_cannot_be_chosen(file, tmp_path):
    assert "are for ONNX" in refusal(paddle_case("control", file), f"save {tmp_path / file} --external")


def test_no_mask_is_dead(file):
    problems = ask(paddle_case("flow", f"collecting_in_branch/{file}"), "check")["problems"]
    assert not [each for each in problems if "this cast" in each["message"]]


def test_a_part_reads_sizes_from_its_own_tensors(file, tmp_path):
    model = paddle_case("sized", file)
    whole, saved, dumped = model.with_name("inputs.npz"), tmp_path / file, tmp_path / "y.npz"
    relu = first(model, "op:relu")["id"]
    info = ask(model, f"extract @{relu}..", "info")
    assert [each["name"] for each in info["inputs"]] == ["x"]
    answers(model, f"extract @{relu}..", f"save {saved}", f"run {whole}", f"dump is:output -o {dumped}")
    wanted = list(members(model.with_name("outputs.npz")).values())
    assert_same(list(members(dumped).values()), wanted)
    assert_same(paddle_runs((saved, members(whole)))[0], wanted)
