"""`verify` and `pass --verify`."""

import numpy as np
import onnx
import pytest

from driver import ROOT, ask, nndb, refusal, say
from faults import chain
from graphs import Graph
from judge import session
from paddle_models import paddle_case
from running import answers
from torch_models import ENGINES, case


@pytest.fixture
def model(tmp_path):
    return chain().save(tmp_path)


def test_the_story_raises_no_alarm():
    run = nndb(case("bert") / "model.onnx", "-x", ROOT / "examples" / "verify.nndb")
    assert run.returncode == 0 and "agrees" in run.stdout, run.stderr


def test_a_changed_weight_is_named_with_the_first_value_and_its_error(model, tmp_path):
    x = np.random.default_rng(0).normal(size=(3, 4)).astype(np.float32)
    np.savez(tmp_path / "x.npz", x=x)
    edited = tmp_path / "edited.onnx"
    answer = ask(model, "edit w6 2", f"save {edited}", f"verify {tmp_path}/x.npz", status=1)
    assert (answer["first"]["name"], answer["weights"], answer["agrees"]) == ("v6", ["w6"], False)
    weight = next(w for w in onnx.load(model).graph.initializer if w.name == "w6")
    assert answer["first"]["max_abs"] == pytest.approx((2 - onnx.numpy_helper.to_array(weight)).max(), 1e-5)
    before, after = (session(onnx.load(path)).run(None, {"x": x})[0] for path in (model, edited))
    assert answer["runs"][0]["outputs"][0]["max_abs"] == pytest.approx(np.abs(before - after).max(), 1e-5)
    assert [run["sizes"] for run in answer["runs"]] == [{"batch": 3}, {"batch": 2}]
    assert ask(model, "edit w6 2", "verify --atol 5")["first"] is None


def test_a_changed_weight_counts_though_its_effect_is_faint_or_the_output_tiny(tmp_path):
    g = Graph()
    scaled = g.Mul(g.input("x", [64]), g.const(1.0, name="gain"), outputs="scaled")
    g.Mul(scaled, g.const(1e-9), outputs="y")
    assert ask(g.save(tmp_path), "edit gain 1.0001", "verify", status=1)["first"]["name"] == "scaled"


def test_an_onnx_op_can_be_swapped_and_is_then_found(model):
    first = ask(model, "edit n5 op=Abs", "verify", status=1)["first"]
    assert (first["name"], first["node"]["op"]) == ("v5", "Abs")
    assert "cannot have" in refusal(model, "edit n4 op=Abs")
    assert "no op `Abz`" in refusal(model, "edit n5 op=Abz")


def test_a_nan_is_never_a_small_error(model):
    first = ask(model, "edit w4 nan", "verify", status=1)["first"]
    assert (first["name"], first["relative"], first["cosine"]) == ("v4", "inf", "nan")


def test_a_size_that_is_built_in_shows_at_the_second_size(tmp_path):
    g = Graph()
    g.Reshape(g.input("x", ["batch", 2, 3]), g.const([0, -1], name="shape"), outputs="y")
    answer = ask(g.save(tmp_path), "edit shape [1,-1]", "verify", status=1)
    assert [run["outputs"][0]["differs"] for run in answer["runs"]] == [False, True]
    assert (answer["first"]["name"], answer["first"]["mismatch"]) == ("y", "shape")


def test_making_the_batch_dynamic_is_judged_at_the_size_that_the_model_had(tmp_path):
    g = Graph()
    g.Reshape(g.input("x", [1, 2, 3]), g.const([1, -1], name="shape"), outputs="y")
    answer = ask(g.save(tmp_path), "input x [batch,2,3]", "edit shape [0,-1]", "verify")
    assert [bool(run["skipped"]) for run in answer["runs"]] == [False, True]


def test_values_are_paired_by_what_they_are_and_not_by_name(model):
    swap = ["rename v2 spare", "rename v4 v2", "rename spare v4"]
    assert ask(model, *swap, "remove n7", "verify", status=1)["first"]["name"] == "v8"
    assert ask(model, "edit v5 0.5", "verify", status=1)["first"]["name"] == "v5"
    assert ask(model, "remove n11", "verify", status=1)["first"]["name"] == "v11"


@pytest.mark.parametrize(
    ("edits", "remark"),
    [
        ("rename v11 y; rename x data", "y was v11"),
        ("output add v3", "new outputs"),
        ("output add v3; output drop v11", "dropped outputs, not compared: v11"),
        ("extract n4..n8", "cut at 1 input"),
        ("bind batch=5; extract n4..n8; pass to-half keep-io=0", "float16"),
        ("input x 2x4; edit x 0.25", "input x is a constant"),
    ],
)
def test_a_change_of_the_interface_agrees_and_is_told(model, edits, remark):
    answer = ask(model, *edits.split("; "), "verify")
    assert answer["first"] is None and any(remark in text for text in answer["remarks"])


def test_a_fault_in_an_extracted_part_is_found(model):
    assert ask(model, "extract n4..n8", "edit w6 3", "verify", status=1)["first"]["name"] == "v6"


def test_random_ops_draw_alike_or_are_left_out(tmp_path):
    g = Graph()
    x = g.input("x", [8])
    g.Add(x, g.RandomUniformLike(x, outputs="noise"), outputs="noisy")
    g.Mul(x, g.const(2.0, name="two"), outputs="plain")
    path = g.save(tmp_path)
    assert [o["name"] for o in ask(path, "verify")["runs"][0]["outputs"]] == ["noisy", "plain"]
    answer = ask(path, "remove noise", "verify")
    assert [o["name"] for o in answer["runs"][0]["outputs"]] == ["plain"]
    assert "random" in answer["remarks"][0]


def test_a_graph_that_no_longer_runs_is_a_verdict_and_one_that_never_ran_an_error(model, tmp_path):
    answer = ask(model, "edit w6 [1,2,3]", f"save {tmp_path}/broken.onnx", "verify", status=1)
    assert "n6" in answer["runs"][0]["failure"] and answer["weights"] == ["w6"]
    assert "does not run" in ask(tmp_path / "broken.onnx", "verify", status=1)["error"]["message"]


def test_it_leaves_the_history_and_a_paused_run_as_they_were(model):
    script = ["edit w2 1", "edit w4 1", "undo", "run --step --seed 4", "step 3", "history", "print v2"]
    lines = answers(model, *script, "verify", "history", "print v2", "continue", "redo", status=1)
    assert lines[5:7] == lines[8:10] and lines[7]["first"]["name"] == "v2"
    assert lines[10]["stopped"] is None and lines[11] == {"redone": ["edit w4 1"]}


def test_a_pass_that_changes_an_output_is_named_and_rolled_back(tmp_path):
    g = Graph()
    large = g.Mul(g.Identity(g.input("x", [4])), g.const(60000.0))
    g.Mul(large, large, outputs="square")
    path = g.save(tmp_path)
    command = "pass --verify eliminate-identity to-half eliminate-dead-code"
    failure, kept, _, whole = answers(path, command, "info", "undo", "info", status=1)
    assert "to-half failed verification and was rolled back: square" in failure["error"]["message"]
    assert (kept["ops"], whole["ops"]) == ({"Mul": 2}, {"Identity": 1, "Mul": 2})
    assert answers(path, command, "redo", "bisect", status=1)[2]["guilty"]["pass"] == "to-half"
    assert answers(path, "pass --verify to-half", "history", status=1)[1] == {"history": []}
    assert "paused in to-half" in say(path, f"{command} --step", "step")
    assert "needs --verify" in refusal(path, "pass --rtol 1 simplify")


def test_a_pass_is_held_against_the_graph_before_it(tmp_path):
    g = chain()
    g.Sin(g.Identity("v11"))
    assert ask(g.save(tmp_path), "edit w2 7", "pass --verify simplify")["rewrites"] == 1


@pytest.mark.parametrize("file", ["traced.pt", "exported.pt2"])
def test_pytorch(file):
    folder = case("bert")
    start = [f"set libtorch {ENGINES}", f"load {folder / file}", f"run {folder}/inputs.npz"]
    commands = [*start, "pass --verify prepare simplify", "verify", "edit op:aten::tanh op=aten::sin"]
    lines = answers("--no-init", *commands, "verify", status=1)
    assert lines[4]["agrees"] and lines[6]["first"]["node"]["op"] == "aten::sin"


def test_a_value_that_a_fusion_has_given_another_meaning_is_not_blamed():
    commands = ["input image 1x3x32x32", "pass --verify simplify", "edit relu_4 op=tanh", "verify"]
    _, fused, _, answer = answers(paddle_case("classifier", "model.json"), *commands, status=1)
    assert any(run["name"] == "fuse-conv-batchnorm" and run["rewrites"] for run in fused["passes"])
    assert answer["first"]["name"] == "relu_4"


def test_a_difference_in_a_loop_is_found_in_the_round_of_its_birth(tmp_path):
    g, body = Graph(), Graph(prefix="body_")
    body.input("round", [], "int64")
    going, carried = body.input("going", [], "bool"), body.input("carried", [1])
    capped = body.Min(body.Add(carried, body.const(1.0)), body.const(99.0, name="cap"), outputs="capped")
    g.Loop(g.const(20), g.const(True), g.input("x", [1]), body=body.block(body.Identity(going), capped))
    # x is below 1, so the sum passes 6 when 1 has been added for the sixth time.
    first = ask(g.save(tmp_path), "edit cap 6", "verify", status=1)["first"]
    assert (first["name"], first["iteration"]) == ("capped", 5)
