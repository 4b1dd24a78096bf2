"""Installs a clone to a prefix and as a .deb, removes the clone, and uses what is left."""

import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pexpect
import pytest

from driver import MODELS, NNDB, ROOT, output_of
from running import assert_same, members
from torch_models import ENGINES, case

COMPLETION = ROOT / "repl" / "completion"


def build_and_install(folder):
    """With clang, as `dev` builds with gcc, and unoptimized, which is several times as quick."""
    clone, build = folder / "clone", folder / "clone" / "build"
    env = {**os.environ, "CCACHE_BASEDIR": str(clone), "CCACHE_DEPEND": "1", "CC": "clang"}
    output_of("git", "clone", "-q", ROOT.as_uri(), clone)
    output_of(
        "cmake", "-S", clone, "-B", build, "-GNinja", "-DCMAKE_BUILD_TYPE=None", "-DNNDB_WERROR=ON", env=env
    )
    output_of("cmake", "--build", build, "--target", "nndb", env=env)
    output_of("cmake", "--install", build, "--prefix", folder / "first place")
    (folder / "first place").rename(folder / "my prefix")
    output_of("cpack", cwd=build, env=env)
    (package,) = build.glob("nndb_*.deb")
    output_of("dpkg-deb", "--extract", package, folder / "root")
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    shutil.rmtree(clone)
    return depends


def use(prefix, folder):
    nndb = [prefix / "bin" / "nndb", "--no-init"]
    examples = prefix / "share" / "nndb" / "examples"
    answer = output_of(*nndb, "--json", examples / "resnet18.onnx", "-c", "shape is:output", cwd=folder)
    assert json.loads(answer)["values"][0]["shape"] == ["batch", 1000]
    output_of(
        *nndb, examples / "resnet18.onnx", "-x", examples / "guard.nndb", "-c", "render -o g.png", cwd=folder
    )
    assert (folder / "g.png").read_bytes().startswith(b"\x89PNG")

    model = MODELS / "cases" / "pad-maxpool.onnx"
    commands = f"run {model.with_suffix('.npz')}; dump is:output -o y.npz"
    output_of(*nndb, model, "-c", commands, cwd=folder, env={**os.environ, "VIRTUAL_ENV": sys.prefix})
    ours, theirs = members(folder / "y.npz"), members(model.with_suffix(".npz"))
    assert_same(list(ours.values()), [theirs[name] for name in ours])

    manual = {page.name for page in (prefix / "share" / "man").glob("man?/*")}
    assert manual == {page.name for page in (ROOT / "man").iterdir()}
    assert {"dlnne.profile", "tensorrt.profile"} <= {path.name for path in prefix.rglob("*.profile")}
    assert (prefix / "share" / "bash-completion" / "completions" / "nndb").exists()


@pytest.mark.large
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is no git checkout")
def test_a_clone_installs_to_a_prefix_and_as_a_package(tmp_path):
    depends = build_and_install(tmp_path)
    assert all(name in depends for name in ("libreadline", "libgvc", "libglib2.0", "libzip"))
    use(tmp_path / "my prefix", tmp_path)
    use(tmp_path / "root" / "usr", tmp_path)
    assert (tmp_path / "my prefix" / "share" / "zsh" / "site-functions" / "_nndb").exists()
    assert (tmp_path / "root" / "usr" / "share" / "zsh" / "vendor-completions" / "_nndb").exists()

    # An installed nndb looks for its shim where `engines build` would have put it.
    (tmp_path / "data" / "nndb").mkdir(parents=True)
    (tmp_path / "data" / "nndb" / "shims").symlink_to(ENGINES / "shims")
    folder = case("resnet")
    commands = (
        f"set libtorch {ENGINES}; load {folder}/traced.pt; run {folder}/inputs.npz; dump is:output -o t.npy"
    )
    env = {**os.environ, "XDG_DATA_HOME": str(tmp_path / "data")}
    output_of(tmp_path / "root" / "usr" / "bin" / "nndb", "-c", commands, cwd=tmp_path, env=env)
    assert_same([np.load(tmp_path / "t.npy")], list(members(folder / "outputs.npz").values()), 1e-4)


SHELLS = {
    "bash": (["--norc"], f"source {COMPLETION}/nndb.bash"),
    "zsh": (["-f"], f"fpath+={COMPLETION}; autoload compinit; compinit -u -D"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_a_shell_completes_options_commands_and_files(shell, tmp_path):
    (tmp_path / "résumé net.onnx").touch()
    env = {**os.environ, "PATH": f"{os.path.dirname(NNDB)}:{os.environ['PATH']}", "TERM": "dumb"}
    child = pexpect.spawn(
        shell, SHELLS[shell][0], cwd=tmp_path, env=env, encoding="utf-8", dimensions=(24, 400)
    )
    child.sendline(f"{SHELLS[shell][1]}; bindkey -e; echo ready$((1+1))")
    child.expect("ready2")
    # Ctrl-A then turns the completed line into one that prints its words.
    child.sendline("nndb --keep\t--color=ne\t-c constr\tré\t\x01printf '<%s>' ")
    child.expect(re.escape("<nndb><--keep-going><--color=never><-c><constraints><résumé net.onnx>"))
    child.close(force=True)


def test_zsh_knows_every_option():
    options = set(re.findall(r"--[a-z-]+", output_of(NNDB, "--help")))
    assert options and options <= set(re.findall(r"--[a-z-]+", (COMPLETION / "_nndb").read_text()))


def test_an_include_that_points_up_is_refused(tmp_path):
    for name, text in {"ir/a.c": '#include "views/b.h"', "views/b.h": "", "views/c.h": ""}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    done = subprocess.run(
        [ROOT / "tests" / "tools" / "check-includes", tmp_path], capture_output=True, text=True
    )
    assert done.stderr.splitlines() == [
        "ir/a.c: ir may not include views/b.h",
        "views/c.h: nothing includes it",
    ]
