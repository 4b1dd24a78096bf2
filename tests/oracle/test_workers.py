"""An engine that crashes, runs out of memory or is interrupted takes nothing else with it."""

import json
import os
import re
import signal
import subprocess

import pytest
from onnx import TensorProto, helper
from test_prompt import Terminal

from driver import NNDB
from graphs import Graph
from processes import children_of, state_of, wait_until, wait_until_busy
from running import answers
from torch_models import case


@pytest.fixture
def endless(tmp_path):
    """A model with a loop that never ends, after a node that can be printed."""
    g, body = Graph(), Graph(prefix="body_")
    body.input("round", [], "int64"), body.input("goes_on", [], "bool"), body.input("carried", [4])
    results = [
        helper.make_tensor_value_info(body.Identity("goes_on"), TensorProto.BOOL, []),
        helper.make_tensor_value_info(body.Tanh("carried"), TensorProto.FLOAT, [4]),
    ]
    early = g.Relu(g.input("x", [4]), outputs="early")
    g.Loop("", g.const(True), early, body=body.block(*results), name="forever")
    return g.save(tmp_path)


class Session:
    def __init__(self, model):
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.process = subprocess.Popen([NNDB, "--no-init", "--json", "-k", model], text=True, **pipes)

    def send(self, command):
        self.process.stdin.write(command + "\n")
        self.process.stdin.flush()

    def answer(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, command):
        self.send(command)
        return self.answer()

    def start_endless_run(self):
        self.ask("print early")
        (worker,) = children_of(self.process.pid)
        self.send("run")
        wait_until_busy(worker)
        return worker


@pytest.fixture
def session(endless):
    session = Session(endless)
    yield session
    session.process.kill()
    session.process.wait()


@pytest.mark.parametrize("number, words", [(signal.SIGSEGV, "crashed"), (signal.SIGKILL, "out of memory")])
def test_a_worker_that_dies_ends_only_the_command(session, number, words):
    session.ask("rename x image")
    os.kill(session.start_endless_run(), number)
    message = session.answer()["error"]["message"]
    assert "forever (Loop)" in message and words in message
    assert session.ask("print early")["values"][0]["shape"] == [4]
    session.ask("undo")
    assert session.ask("info")["inputs"][0]["name"] == "x"


def test_ctrl_c_names_the_node(session):
    worker = session.start_endless_run()
    session.process.send_signal(signal.SIGINT)
    assert re.fullmatch(r"interrupted in @\d+ forever \(Loop\)", session.answer()["error"]["message"])
    wait_until(lambda: not state_of(worker))


def test_no_worker_outlives_nndb(session):
    worker = session.start_endless_run()
    assert os.getpgid(worker) == worker
    session.process.kill()
    wait_until(lambda: not state_of(worker))


def test_a_paused_run_whose_worker_has_died_says_so(session):
    session.ask("run --step")
    (worker,) = children_of(session.process.pid)
    os.kill(worker, signal.SIGKILL)
    # The last of its threads closes the socket.
    wait_until(lambda: not state_of(worker) and len(os.listdir(f"/proc/{worker}/task")) == 1)
    assert "the run is lost" in session.ask("step")["error"]["message"]
    assert session.ask("run --step")["stopped"]["reason"] == "step"


def test_exhausted_memory_names_the_node(tmp_path):
    g = Graph()
    early = g.Relu(g.input("x", [1]), outputs="early")
    g.ReduceSum(g.Neg(g.Expand(g.Abs(early), g.const([1 << 30]), name="greedy")))
    got = answers(g.save(tmp_path), "set memory 500M", "run", "print early", status=1)
    assert re.match(r"@2 greedy \(Expand\) failed: .*out of memory", got[1]["error"]["message"])
    assert got[2]["values"][0]["shape"] == [1]


def test_exhausted_memory_in_libtorch_names_the_node():
    commands = ["set threads 1", "set memory 1G", "input x 1x3x5000x5000", "run", "input x 1x3x32x32", "run"]
    got = answers(case("resnet") / "exported.pt2", *commands, status=1)
    assert re.match(r"@\d+ \S+ \(aten::conv2d\) failed: .*memory", got[3]["error"]["message"])
    assert got[5]["outputs"][0]["shape"] == [1, 1000]


def test_weights_that_change_on_disk_are_not_used(tmp_path):
    g = Graph()
    g.MatMul(g.input("x", [1, 64]), g.weight(64, 64))
    path = g.save(tmp_path)
    got = answers(path, f"!echo >> {path}", "run", status=1)
    assert "`reload`" in got[1]["error"]["message"]


def test_weights_outlast_a_save_over_their_file(tmp_path):
    g = Graph()
    g.MatMul(g.input("x", [1, 64]), g.weight(64, 64), outputs="y")
    path = g.save(tmp_path)
    before = answers(path, "print y")[0]
    assert answers(path, "rename x a-much-longer-name", f"save {path}", "undo", "print y")[-1] == before


def test_the_prompt_shows_progress_and_comes_back_after_ctrl_c(endless, tmp_path):
    terminal = Terminal(tmp_path)
    terminal.run(f"load {endless}", until="model.onnx: ONNX")
    terminal.type("run\r", until="running @")
    assert re.search(r"\d+% running @\d+ forever \(Loop\)", terminal.text)
    terminal.type("\x03", until="error: interrupted in @")
    assert "running @" not in terminal.text
    terminal.run("print early", until="deviation")
    terminal.leave()
