"""NumPy and onnx write what nndb reads, and read what it writes."""

import io
import random
import zipfile

import ml_dtypes
import numpy as np
import onnx
import pytest

from driver import ask, flags, nndb, refusal, say
from graphs import Graph

PLAIN = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split()
NARROW = "bfloat16 float8_e4m3fn float8_e5m2 float8_e4m3fnuz int4 uint4 float4_e2m1fn".split()


def sample(dtype, shape=(2, 3, 5)):
    numbers = np.random.default_rng(0).uniform(0, 6, shape)
    if dtype.startswith("complex"):
        numbers = numbers - 2j * numbers[::-1]
    elif dtype == "bool":
        numbers = numbers > 3
    elif not dtype.startswith("u"):
        numbers = numbers - 3
    return np.asarray(numbers).astype(getattr(ml_dtypes, dtype, dtype))


def passing_on(folder, arrays):
    """A model that takes such arrays."""
    g = Graph()
    for name, array in arrays.items():
        g.Identity(g.input(name, array.shape, object if array.dtype.kind in "SU" else array.dtype.name))
    return g.save(folder)


def loaded(path):
    assert zipfile.ZipFile(path).testzip() is None
    with np.load(path) as archive:
        return dict(archive)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_arrays_come_back_whatever_their_layout(tmp_path, save):
    arrays = {"scalar": np.float32(2.5), "empty": np.zeros((0, 3), "int64")}
    arrays |= {"text": np.array([["", "né"], ["日本語", "a b"]]), "bytes": np.array([b"ab", b"c"])}
    arrays["swapped text"] = np.asfortranarray(arrays["text"].astype(">U3"))
    for dtype in PLAIN:
        array = sample(dtype)
        arrays[dtype] = array
        arrays[f"{dtype}/fortran"] = np.asfortranarray(array)
        arrays[f"{dtype}.big"] = array.astype(array.dtype.newbyteorder(">"))
    save(tmp_path / "in.npz", **arrays)
    say(passing_on(tmp_path, arrays), f"run {tmp_path}/in.npz", f"dump is:input -o {tmp_path}/out.npz")
    back = loaded(tmp_path / "out.npz")
    assert back.keys() == arrays.keys() and back.pop("bytes").tolist() == ["ab", "c"]
    for name, array in back.items():
        assert array.dtype.name == arrays[name].dtype.name
        np.testing.assert_array_equal(array, arrays[name], name)


def test_bare_bytes_take_the_type_of_their_input(tmp_path):
    arrays = {dtype: sample(dtype) for dtype in ("bfloat16", "float8_e4m3fn", "float8_e5m2")}
    np.savez(tmp_path / "in.npz", **arrays)
    values = ask(passing_on(tmp_path, arrays), f"run {tmp_path}/in.npz", "print is:input")["values"]
    assert {v["name"]: v["contents"] for v in values} == {
        name: array.astype(float).ravel().tolist() for name, array in arrays.items()
    }


def test_weights_of_every_type_are_written_with_no_engine(tmp_path):
    g = Graph()
    arrays = {dtype: sample(dtype, (3, 5)) for dtype in [*PLAIN, *NARROW, "complex64", "complex128"]}
    arrays["../a name/with é"] = sample("float32", (300, 400))
    for name, array in arrays.items():
        g.Identity(g.const(array, array.dtype, name))
    model, broken = g.save(tmp_path), tmp_path / "libonnxruntime.so"
    broken.touch()
    say(model, f"set onnxruntime {broken}", f"dump is:param -o {tmp_path}/w.npz")
    back = loaded(tmp_path / "w.npz")
    assert {i.compress_type for i in zipfile.ZipFile(tmp_path / "w.npz").infolist()} == {zipfile.ZIP_STORED}
    for name, array in arrays.items():
        np.testing.assert_array_equal(back[name].view(array.dtype), array, name)


def test_single_tensors_come_from_npy_and_pb(tmp_path):
    array = sample("int32", (40, 70))
    np.save(tmp_path / "a.npy", array)
    onnx.save_tensor(onnx.numpy_helper.from_array(array), tmp_path / "raw.pb")
    typed = onnx.helper.make_tensor("x", onnx.TensorProto.INT32, array.shape, array.ravel())
    onnx.save_tensor(typed, tmp_path / "typed.pb")
    with open(tmp_path / "v3.npy", "wb") as file:
        np.lib.format.write_array(file, array, (3, 0))
    model = passing_on(tmp_path, {"x": array})
    for name in ("a.npy", "v3.npy", "raw.pb", "typed.pb"):
        say(model, f"input x {tmp_path / name}", f"dump is:output -o {tmp_path}/y.npy")
        np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), array, strict=True)


@pytest.mark.parametrize(
    "array, words",
    [
        (np.array([{}], object), "pickled"),
        (np.zeros(2, "datetime64[s]"), "M8"),
        (np.zeros(2, [("a", "f4")]), "plain array"),
        (np.zeros(2, ml_dtypes.bfloat16), "bare elements of 2 bytes"),
    ],
)
def test_what_is_no_tensor_is_refused(tmp_path, array, words):
    np.save(tmp_path / "a.npy", array)
    assert words in refusal(passing_on(tmp_path, {"x": sample("float32")}), f"input x {tmp_path}/a.npy")


def test_damaged_files_give_messages(tmp_path):
    rng, array, commands = random.Random(0), np.asfortranarray(sample("float32")), []
    for number in range(300):
        stream, is_archive = io.BytesIO(), number % 3 == 0
        np.savez_compressed(stream, x=array) if is_archive else np.save(stream, array)
        data = bytearray(stream.getvalue())
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(len(data) if is_archive else 80)] = rng.choice(b"\0\xff0199,()>US")
        path = tmp_path / f"{number}.{'npz' if is_archive else 'npy'}"
        path.write_bytes(data[: rng.choice([len(data), rng.randrange(len(data))])])
        commands += [f"input x 2x3x5:float32; run {path}" if is_archive else f"input x {path}"]
    run = nndb("-k", passing_on(tmp_path, {"x": array}), *flags(commands))
    assert run.returncode == 1 and run.stderr.count("error:") > 150


def test_a_failed_dump_leaves_the_old_file(tmp_path):
    model = passing_on(tmp_path, {"a": sample("float32"), "b": sample("float32")})
    (tmp_path / "old.npz").write_text("old")
    assert "outside a size of 2" in refusal(model, f"dump a b[7] -o {tmp_path}/old.npz")
    assert "write an .npz" in refusal(model, f"dump a b -o {tmp_path}/two.npy")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.onnx", "old.npz"]
    assert (tmp_path / "old.npz").read_text() == "old"
