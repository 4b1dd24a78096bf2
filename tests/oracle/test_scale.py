"""Graphs on which recursion overflows the stack, or a search without marks never ends."""

import subprocess
import sys

import pytest

from driver import NNDB, ROOT, ask, nndb

pytestmark = pytest.mark.large


def make_big(folder, kind, count):
    path = folder / f"{kind}.onnx"
    subprocess.run(
        [sys.executable, ROOT / "tests" / "tools" / "make-big", kind, str(count), path], check=True
    )
    return path


def test_a_ladder_with_more_paths_than_could_be_followed(tmp_path):
    path = make_big(tmp_path, "ladder", 200)
    assert ask(path, "links @0")["dead"] and ask(path, "links @599")["inputs"] == ["x"]
    assert len(ask(path, "path x @599")["path"]) == 401
    assert len(ask(path, "walk dfs --reverse @599")["nodes"]) == 600


def test_every_question_on_a_chain_of_a_million(tmp_path):
    counted = [
        "nodes",
        "walk bfs",
        "walk dfs --post",
        "walk topo --reverse",
        "path @0 y",
        "values x..y&not:x",
    ]
    others = "info; show y; scopes; links @5; boundary x..y; check; why y; cost; constraints; render -o g.svg"
    run = nndb(
        make_big(tmp_path, "chain", 1_000_000),
        "-c", "shape y; bind batch=2; input x [batch,7,16]; assert shape y is [2,7,16]; assert linked x y",
        "-c", f"{others}; assert count @0~2000000 is 1000000",
        "-c", "; ".join(f"{command} | wc -l" for command in counted),
        cwd=tmp_path,
    )  # fmt: skip
    assert run.returncode == 0, run.stderr
    assert run.stdout.startswith("y  float32[batch, seq, 16]\n")
    assert run.stdout.split()[-len(counted) :] == ["1000000"] * len(counted)


def test_weights_stay_on_disk(tmp_path):
    path = make_big(tmp_path, "heavy", 128)
    run = subprocess.run(["sh", "-c", 'ulimit -d 16384; "$0" "$1" -c check', NNDB, path], capture_output=True)
    assert run.returncode == 0, run.stderr


def test_too_little_memory_gives_a_message_and_a_status(tmp_path):
    path = make_big(tmp_path, "chain", 100_000)
    for kilobytes in (4000, 9000, 20000):
        script = f'ulimit -d {kilobytes}; "$0" "$1" -c "check; pass simplify"'
        run = subprocess.run(["sh", "-c", script, NNDB, path], capture_output=True, text=True)
        assert run.returncode == 1 and "out of memory" in run.stderr
