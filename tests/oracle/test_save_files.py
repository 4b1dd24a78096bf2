"""The files that `save` leaves: external weights, links, and what remains after a failure."""

import itertools
import os
import resource
import shutil
import signal
import subprocess
import time

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import TensorProto, helper, numpy_helper

from driver import NNDB, ask, flags, nndb, refusal, say
from graphs import Graph


def weighted(seed=0):
    """The seed decides both the weights and where they lie in a data file."""
    g, rng = Graph(), np.random.default_rng(seed)
    g.const(rng.random(300 + 2000 * seed), "float32", "unused")
    g.weights.append(helper.make_tensor("halves", TensorProto.FLOAT16, [600], rng.random(600)))
    y = g.Add(g.input("x", ["n", 600]), g.Cast("halves", to=TensorProto.FLOAT))
    y = g.Mul(y, g.Constant(value=numpy_helper.from_array(rng.random(600, "float32"))))
    y = g.Add(g.Sub(y, g.const(rng.random(600), "float32", "large")), g.const([2.0], name="small"))
    return g.model(helper.make_tensor_value_info(y, TensorProto.FLOAT, ["n", 600]))


def write(path, seed=0, location=None):
    model = weighted(seed)
    onnx.save(model, path, save_as_external_data=True, location=location or f"{path.name}.data")
    return path


def outputs(model):
    options = ort.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return ort.InferenceSession(source, options).run(None, {"x": np.ones([1, 600], "float32")})[0].tolist()


def references(path):
    graph = onnx.load(path, load_external_data=False).graph
    tensors = [*graph.initializer, *(attr.t for node in graph.node for attr in node.attribute)]
    return {t.name: {e.key: e.value for e in t.external_data} for t in tensors if t.external_data}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def limited(kind, size):
    return lambda: resource.setrlimit(kind, (size, size))


def hollow_model(path, *sizes):
    """Its weights are holes in a file, but for the last byte."""
    g, offset = Graph(), 0
    for size in sizes:
        weight = TensorProto(name=f"w{offset}", data_type=TensorProto.UINT8, dims=[size])
        weight.data_location = TensorProto.EXTERNAL
        weight.external_data.add(key="location", value="holes")
        weight.external_data.add(key="offset", value=str(offset))
        g.weights.append(weight)
        offset += size
    with open(path.parent / "holes", "wb") as file:
        file.seek(offset - 1)
        file.write(b"\7")
    return g.save(path.parent, g.weights[-1].name, name=path.name)


def test_weights_move_out_and_back_in(tmp_path):
    source, out, back = tmp_path / "source.onnx", tmp_path / "out.onnx", tmp_path / "back.onnx"
    onnx.save(weighted(), source)
    answer = ask(source, f"save {out} --external")
    assert answer["data_file"] == f"{out}.data"
    assert answer["bytes"] == out.stat().st_size + os.path.getsize(f"{out}.data")
    assert set(references(out)) == {"unused", "halves", "large", ""}
    assert all(int(entry["offset"]) % 4096 == 0 for entry in references(out).values())
    onnx.checker.check_model(out, full_check=True)
    assert ask(out, f"save {back} --inline")["data_file"] is None
    assert not references(back)
    assert outputs(out) == outputs(back) == outputs(source)


def test_an_external_model_stays_so_and_loses_nothing(tmp_path):
    source, out = write(tmp_path / "source.onnx"), tmp_path / "elsewhere" / "out.onnx"
    out.parent.mkdir()
    say(source, f"save {out}")
    assert set(references(out)) == set(references(source)) == {"unused", "large"}
    assert onnx.load(out) == onnx.load(source)
    first = contents(out.parent)
    say(source, f"save {out}")
    assert contents(out.parent) == first
    say(out, f"save {out}")
    assert contents(out.parent) == first


def test_tied_weights_are_written_once(tmp_path):
    model = onnx.load(write(tmp_path / "tied.onnx"), load_external_data=False)
    twin = model.graph.initializer.add()
    twin.CopyFrom(model.graph.initializer[0])
    twin.name = "twin"
    onnx.save(model, tmp_path / "tied.onnx")
    say(tmp_path / "tied.onnx", f"save {tmp_path}/out.onnx")
    assert references(tmp_path / "out.onnx")["twin"] == references(tmp_path / "out.onnx")["unused"]


@pytest.mark.parametrize("flag", ["", "--inline", "--external"])
@pytest.mark.parametrize("left", [None, b"cut short"])
def test_references_to_unreadable_weights_stay_and_keep_their_name(tmp_path, flag, left):
    path, data = write(tmp_path / "m.onnx"), tmp_path / "m.onnx.data"
    before, weights = references(path), data.read_bytes()
    data.write_bytes(left) if left else data.unlink()
    run = nndb(path, "-c", f"save {path} {flag}")
    assert run.returncode == 0 and "saved as" in run.stderr
    assert before.items() <= references(path).items()
    assert contents(tmp_path).get(data.name) == left
    data.write_bytes(weights)
    assert outputs(path) == outputs(weighted())


def test_the_open_model_can_be_overwritten_again_and_again(tmp_path):
    path = write(tmp_path / "m.onnx")
    original = onnx.load(path)
    commands = ["bind n=1", f"save {path} --external", "info", "bind n=?", f"save {path}", "info"]
    run = nndb(path, *flags(commands))
    assert (run.returncode, run.stderr) == (0, "")
    assert sorted(contents(tmp_path)) == ["m.onnx", "m.onnx.data"]
    assert onnx.load(path) == original


def test_a_change_by_another_program_is_still_noticed_after_a_save(tmp_path):
    path = write(tmp_path / "m.onnx")
    run = nndb(path, *flags([f"save {path}", f"echo | touch -d yesterday {path}", "info"]))
    assert "changed on disk" in run.stderr


def test_weights_that_have_changed_are_not_saved(tmp_path):
    path = write(tmp_path / "m.onnx")
    message = refusal(path, f"echo more >> {path}.data", f"save {tmp_path}/out.onnx")
    assert "m.onnx.data has changed" in message and "reload" in message
    assert sorted(contents(tmp_path)) == ["m.onnx", "m.onnx.data"]


def test_the_weights_of_a_renamed_source_are_left_alone(tmp_path):
    source = write(tmp_path / "m.onnx").rename(tmp_path / "original")
    for _ in range(2):
        assert ask(source, f"save {tmp_path}/m.onnx --external")["data_file"].endswith("m.onnx.1.data")
        assert outputs(source) == outputs(tmp_path / "m.onnx") == outputs(weighted())
    assert sorted(contents(tmp_path)) == ["m.onnx", "m.onnx.1.data", "m.onnx.data", "original"]


@pytest.mark.parametrize("copy", [shutil.copy, os.link])
def test_the_weights_of_a_backup_are_left_alone(tmp_path, copy):
    path, other = write(tmp_path / "m.onnx"), write(tmp_path / "other.onnx", seed=1)
    copy(path, tmp_path / "m.onnx.bak")
    assert "m.onnx.1.data" in nndb(other, "-c", f"save {path}").stderr
    assert outputs(path) == outputs(other)
    assert outputs(tmp_path / "m.onnx.bak") == outputs(weighted())


def test_a_link_is_followed_and_permissions_are_kept(tmp_path):
    real, link = write(tmp_path / "v1.onnx"), tmp_path / "latest.onnx"
    link.symlink_to(real.name)
    real.chmod(0o640)
    os.chmod(f"{real}.data", 0o604)
    say(write(tmp_path / "other.onnx", seed=1), f"save {link}")
    assert link.is_symlink() and outputs(link) == outputs(real) == outputs(weighted(1))
    assert [os.stat(path).st_mode & 0o777 for path in (real, f"{real}.data")] == [0o640, 0o604]
    ask(real, f"save {tmp_path}/new.onnx")
    (tmp_path / "plain").touch()
    assert (tmp_path / "new.onnx").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_weights_are_never_written_through_a_link_into_a_cache(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshot"
    blobs.mkdir(), snapshot.mkdir()
    path = write(snapshot / "m.onnx")
    for name, blob in (("m.onnx", "11"), ("m.onnx.data", "22")):
        (snapshot / name).rename(blobs / blob)
        (snapshot / name).symlink_to(f"../blobs/{blob}")
    weights = (blobs / "22").read_bytes()
    data = ask(path, f"save {path} --external")["data_file"]
    assert sorted(contents(blobs)) == ["11", "22"] and (blobs / "22").read_bytes() == weights
    assert path.is_symlink() and not os.path.islink(data)
    assert outputs(onnx.load(path)) == outputs(weighted())


@pytest.mark.parametrize("flag, limit", [("--inline", 5000), ("--external", 5000), ("", 100), ("", 20000)])
def test_a_full_disk_leaves_the_old_files(tmp_path, flag, limit):
    """At the last limit the weights fit and the model does not."""
    path, model = write(tmp_path / "m.onnx"), weighted(1)
    model.doc_string = "x" * 30000
    onnx.save(model, tmp_path / "other.onnx", save_as_external_data=True, location="other.data")
    before = contents(tmp_path)
    for target in (path, tmp_path / "new.onnx"):
        full = limited(resource.RLIMIT_FSIZE, limit)
        run = nndb(tmp_path / "other.onnx", "-c", f"save {target} {flag}", preexec_fn=full)
        assert run.returncode == 1 and "File too large" in run.stderr
        assert contents(tmp_path) == before


@pytest.mark.parametrize("flag", ["", "--inline"])
def test_ctrl_c_leaves_the_old_files(tmp_path, flag):
    source, folder = hollow_model(tmp_path / "big.onnx", 2_000_000_000), tmp_path / "out"
    folder.mkdir()
    path = write(folder / "m.onnx")
    before = contents(folder)
    with subprocess.Popen([NNDB, "--no-init", source, "-c", f"save {path} {flag}"]) as process:
        while process.poll() is None and len(os.listdir(folder)) == len(before):
            time.sleep(0.001)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert contents(folder) == before


def save_with_fault(source, path, calls, fault, saving="save"):
    trace = ["strace", "-qo/dev/null", f"-etrace={calls}", f"-einject={calls}:{fault}"]
    # LeakSanitizer cannot run under a tracer.
    environment = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
    command = [*trace, NNDB, "--no-init", source, "-c", f"{saving} {path}"]
    return subprocess.run(command, env=environment, capture_output=True, timeout=60).returncode


needs_strace = pytest.mark.skipif(
    not shutil.which("strace") or subprocess.run(["strace", "true"], capture_output=True).returncode,
    reason="strace cannot run here",
)


@needs_strace
@pytest.mark.parametrize("location", ["m.onnx.data", "weights"])
@pytest.mark.parametrize("fault", ["signal=KILL", "error=ENOSPC"])
def test_the_model_has_its_own_weights_whichever_rename_is_the_last(tmp_path, location, fault):
    source, old, new = write(tmp_path / "source.onnx", seed=1), outputs(weighted(0)), outputs(weighted(1))
    seen = []
    for step in range(1, 6):
        (tmp_path / str(step)).mkdir()
        path = write(tmp_path / str(step) / "m.onnx", location=location)
        before = contents(path.parent)
        status = save_with_fault(source, path, "/^rename", f"{fault}:when={step}")
        seen.append([old, new].index(outputs(path)))
        if fault != "signal=KILL":
            assert (status, seen[-1]) == (0, 1) or (status, contents(path.parent)) == (1, before)
            assert not list(path.parent.glob(".*"))
    assert [key for key, _ in itertools.groupby(seen)] == [0, 1]


@needs_strace
def test_a_file_system_without_hard_links_will_do(tmp_path):
    source, path = write(tmp_path / "source.onnx", seed=1), write(tmp_path / "m.onnx")
    assert save_with_fault(source, path, "/^link", "error=EPERM") == 0
    assert outputs(path) == outputs(source)
    assert sorted(path.name for path in tmp_path.glob("m.*")) == ["m.onnx", "m.onnx.1.data"]


@pytest.mark.large
def test_weights_stream_in_bounded_memory(tmp_path):
    source, out = hollow_model(tmp_path / "big.onnx", 50_000_000), tmp_path / "out.onnx"
    run = nndb(source, "-c", f"save {out} --inline", preexec_fn=limited(resource.RLIMIT_DATA, 32 << 20))
    assert run.returncode == 0, run.stderr
    assert onnx.load(out).graph.initializer[0].raw_data == (tmp_path / "holes").read_bytes()
    out.unlink()


def test_a_model_past_2_gb_cannot_be_inline(tmp_path):
    source = hollow_model(tmp_path / "big.onnx", 2**30, 2**30)
    assert "2 GB" in refusal(source, f"save {tmp_path}/out.onnx --inline")
    assert sorted(os.listdir(tmp_path)) == ["big.onnx", "holes"]


def length_prefix(field, size):
    """The head of a field of this size, as protobuf encodes it."""
    return bytes([field << 3 | 2]) + onnx.ModelProto(ir_version=size).SerializeToString()[1:]


def test_weights_go_external_past_2_gb(tmp_path):
    """Writing them would take too long, so the disk fills, and the error tells where they were going."""
    size, source = 2**31, tmp_path / "big.onnx"
    head = TensorProto(name="w", data_type=TensorProto.UINT8, dims=[size]).SerializeToString()
    head += length_prefix(9, size)
    for field in (5, 7):
        head = length_prefix(field, len(head) + size) + head
    source.write_bytes(onnx.ModelProto(ir_version=10).SerializeToString() + head)
    os.truncate(source, source.stat().st_size + size)
    run = nndb(source, "-c", f"save {tmp_path}/out.onnx", preexec_fn=limited(resource.RLIMIT_FSIZE, 1 << 20))
    assert "out.onnx.data: File too large" in run.stderr
