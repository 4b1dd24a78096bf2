"""Finding engines, building the shim, and choosing a device. Most installations here are mock-ups."""

import json
import os
import shutil
import subprocess

import numpy as np
import onnxruntime
import pytest

from driver import NNDB, ROOT, ask, flags, nndb, refusal, say
from graphs import Graph
from torch_models import ENGINES, arrays, case

SITE = "lib/python3.12/site-packages"
COMPILER = """#!/bin/sh
echo "$@" >>"$0.log"
for word; do case $word in *.cpp) test -f "$word" || exit 3;; esac; done
: >"$word"
"""


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def mock_torch(root, version="2.5.1", config="CXX_STANDARD 17"):
    parts = zip(("MAJOR", "MINOR", "PATCH"), version.split("."), strict=True)
    defines = "".join(f"#define TORCH_VERSION_{part} {number}\n" for part, number in parts)
    write(root / "include/torch/csrc/api/include/torch/version.h", defines)
    write(root / "share/cmake/Torch/TorchConfig.cmake", config)
    return str(write(root / "lib/libtorch_cpu.so"))


def mock_onnxruntime(prefix):
    return str(write(prefix / SITE / "onnxruntime/capi/libonnxruntime.so.1.20.0"))


@pytest.fixture
def installed(tmp_path):
    """Runs a copy of nndb that lies outside the checkout, for a user who has nothing but the system."""
    program = write(tmp_path / "program/nndb")
    shutil.copy(NNDB, program)
    kept = {name: value for name, value in os.environ.items() if "SAN_" in name or name == "G_SLICE"}

    def run(*commands, **variables):
        env = {**kept, "HOME": tmp_path / "home", "PATH": tmp_path / "nothing", **variables}
        command = [program, "--json", "-k", *flags(commands)]
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
        assert done.returncode in (0, 1), done.stderr
        return {**json.loads(done.stdout.splitlines()[-1]), "stderr": done.stderr}

    return run


def found(answer, index, within):
    engine = answer["engines"][index]
    paths = [copy["library"] for copy in (engine, *engine["others"])]
    return [path for path in paths if path and path.startswith(str(within))]


def test_the_checkouts_build_finds_both_with_nothing_set():
    answer = json.loads(nndb("--json", "-c", "engines", env={"PATH": "/nowhere", "HOME": "/nowhere"}).stdout)
    assert [engine["ready"] for engine in answer["engines"]] == [True, True]


def test_the_order_of_the_search(installed, tmp_path):
    prefixes = ["venv", "conda [1]", "other", "pyenv/versions/3.12.4", "home/.local"]
    libraries = [mock_onnxruntime(tmp_path / prefix) for prefix in prefixes]
    mock_onnxruntime(tmp_path / "pyenv/versions/3.1.2")
    write(tmp_path / "pyenv/version", "3.12\n")
    pythons = [
        write(tmp_path / path, "#!/bin/sh\n: >$0.ran") for path in ("other/bin/python", "pyenv/shims/python3")
    ]
    path = ":".join(str(python.parent) for python in pythons)
    answer = installed(
        "engines", VIRTUAL_ENV=tmp_path / "venv", CONDA_PREFIX=tmp_path / prefixes[1], PATH=path
    )
    assert found(answer, 0, tmp_path) == libraries and not list(tmp_path.rglob("*.ran"))
    assert (answer["engines"][0]["ready"], answer["engines"][0]["version"]) == (False, "1.20.0")


def test_a_setting_names_a_library_a_package_or_an_environment(installed, tmp_path):
    package = tmp_path / "venv" / SITE / "torch"
    library = mock_torch(package)
    for path in (library, package, package / "lib", package.parent, tmp_path / "venv"):
        assert installed(f"set libtorch {path}", "engines")["engines"][1]["library"] == library
    mock_torch(tmp_path / "old", "1.13.1")
    write(tmp_path / "bare/libtorch_cpu.so")
    for name, words in {
        "absent": "not exist",
        "program": "is not",
        "old": "not 2.x",
        "bare": "no headers",
    }.items():
        assert words in installed(f"set libtorch {tmp_path / name}")["error"]["message"]


def test_a_missing_engine_says_how_to_get_it(installed, tmp_path):
    engines = installed("engines")["engines"]
    if any(engine["library"] for engine in engines):
        pytest.skip("the system has an engine")
    assert "pip install onnxruntime" in engines[0]["problem"] and "pip install torch" in engines[1]["problem"]
    model = ROOT / "examples" / "resnet18.onnx"
    assert installed(f"load {model}", "shape 191")["values"][0]["shape"] == ["batch", 1000]
    mock_torch(tmp_path / "conda")
    assert "engines build" in installed("engines", CONDA_PREFIX=tmp_path / "conda")["engines"][1]["problem"]


def test_the_shim_is_built_as_its_libtorch_needs(installed, tmp_path):
    mock_torch(tmp_path / "venv")
    config = 'set(TORCH_CXX_FLAGS "-D_GLIBCXX_USE_CXX11_ABI=0")\nCXX_STANDARD 20'
    library = mock_torch(tmp_path / "cu,da", config=config)
    write(tmp_path / "cu,da/lib/libtorch_cuda.so")
    compiler, log = write(tmp_path / "cxx", COMPILER), tmp_path / "cxx.log"
    env = {"CXX": f"{compiler} -pipe", "CONDA_PREFIX": tmp_path / "cu,da"}
    installed("engines build", **env)
    *compiles, link = log.read_text().splitlines()
    assert len(compiles) == len(list((ROOT / "ir/engines/shim").glob("*.cpp")))
    assert all(line.startswith("-pipe -std=c++20 -D_GLIBCXX_USE_CXX11_ABI=0") for line in compiles)
    assert f"-rpath -Xlinker {tmp_path}/cu,da/lib" in link and "--no-as-needed -ltorch -ltorch_cuda" in link
    assert "-soname,libtorch_python.so" in link

    engine = installed("engines", VIRTUAL_ENV=tmp_path / "venv", **env)["engines"][1]
    assert engine["library"] == library and engine["shim"].startswith(f"{tmp_path}/home/.local/share/nndb/")
    os.remove(engine["shim"])
    installed("engines build", **env)
    assert len(log.read_text().splitlines()) == len(compiles) + 2
    mock_torch(tmp_path / "cu,da", "2.6.0")
    assert "engines build" in installed("engines", **env)["engines"][1]["problem"]


def test_a_failed_build_shows_why_and_leaves_nothing(installed, tmp_path):
    mock_torch(tmp_path / "torch")
    commands = [f"set libtorch {tmp_path}/torch", "engines build"]
    assert "install g++" in installed(*commands)["error"]["message"]
    answer = installed(
        *commands, CXX=write(tmp_path / "cxx", "#!/bin/sh\necho one >&2; echo two >&2; exit 1")
    )
    assert "one\ntwo\n" in answer["stderr"] and ".cpp" in answer["error"]["message"]
    assert not [path for path in (tmp_path / "home").rglob("*") if path.is_file()]


@pytest.fixture
def relu(tmp_path):
    g = Graph()
    g.Relu(g.const([-1.0, 2.0]), outputs="y")
    return g.save(tmp_path)


def test_another_onnxruntime_through_the_setting(relu):
    assert ask(relu, "engines")["engines"][0]["version"] == onnxruntime.__version__
    if not (ENGINES / "conda-meta").exists():
        pytest.skip("there is only PyPI's")
    choose = f"set onnxruntime {ENGINES}"
    assert ask(relu, choose, "engines")["engines"][0]["version"] != onnxruntime.__version__
    assert ask(relu, choose, "run", "print y")["values"][0]["contents"] == [0, 2]


def test_settings(relu):
    settings = ask(relu, "set threads 3", "set memory 1.5GiB")["settings"]
    assert (settings["threads"], settings["memory"], settings["libtorch"]) == ("3", "1536M", "auto")
    for command in ("set threads 0", "set memory 12", "set memory 4X", "device gpu", "device cuda:-1"):
        assert command.split()[-1] in refusal(relu, command)
    assert "paused" in refusal(relu, "run --step", "set threads 1")


def test_an_operator_library_that_does_not_load_is_forgotten(tmp_path):
    commands = [
        f"engines load {write(tmp_path / 'ops.so')}",
        "engines load absent",
        "engines load torchvision",
    ]
    run = nndb("--json", "-k", *flags([*commands, "engines"]))
    broken, absent, loaded, listed = map(json.loads, run.stdout.splitlines())
    assert "ops.so" in broken["error"]["message"] and "`absent`" in absent["error"]["message"]
    assert listed["libraries"] == loaded["libraries"] and "torchvision" in listed["libraries"][0]


@pytest.mark.parametrize("name", ["model.onnx", "exported.pt2"])
def test_a_gpu_that_is_not_there_is_refused(name):
    run = nndb("-k", case("control") / name, "-c", "device cuda:99", "-c", "device")
    assert (run.returncode, run.stdout) == (1, "cpu\n") and "cannot run on cuda:99" in run.stderr


@pytest.mark.parametrize("name", ["model.onnx", "scripted.pt", "exported.pt2"])
@pytest.mark.parametrize("commands", [["run {}"], ["watch nan", "run {}"]], ids=["plain", "watched"])
def test_cuda_gives_the_cpus_results(name, commands, tmp_path):
    folder = case("control")
    if not os.path.exists("/dev/nvidiactl") or nndb(folder / name, "-c", "device cuda").returncode:
        pytest.skip("no GPU, or no engine for it")
    commands = [command.format(folder / "inputs.npz") for command in commands]
    say(folder / name, "device cuda", *commands, f"dump is:output -o {tmp_path}/y.npz")
    results = sorted(arrays(tmp_path / "y.npz").items())
    for (_, result), expected in zip(results, arrays(folder / "outputs.npz").values(), strict=True):
        np.testing.assert_allclose(result, expected, atol=1e-2)
