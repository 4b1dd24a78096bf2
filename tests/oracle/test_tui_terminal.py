"""The full-screen view on awkward terminals and models, and every way out of it."""

import os
import random
import re
import resource
import signal

import pytest

from driver import MODELS, NNDB, ROOT, nndb
from graphs import Graph
from screen import ESCAPE, SCREENS, Screen

RESNET = "examples/resnet18.onnx"
COLOUR = re.compile(rb"\x1b\[(\d*;)*(3[1-8]|9[0-7])[;m]")


def opened(model=RESNET, *args, **options):
    return Screen("--tui", model, *args, **options).wait("q quit")


def test_q_restores_the_terminal():
    screen = opened()
    assert not screen.is_restored() and not screen.is_cooked()
    screen.child.send("q")
    assert screen.finish() == 0 and screen.is_restored() and screen.is_cooked()


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGQUIT", "SIGABRT", "SIGSEGV"])
def test_a_fatal_signal_restores_the_terminal(name):
    screen = opened().type(":half a li", until="half a li")
    resource.prlimit(screen.child.pid, resource.RLIMIT_CORE, (0, 0))
    screen.child.kill(signal.Signals[name])
    assert screen.finish() != 0 and screen.is_restored() and screen.is_cooked()


def test_suspend_and_resume():
    screen = Screen(program=["sh", "-i"], PS1="ready> ", ENV="").wait("ready>")
    screen.type(f"{NNDB} --no-init --tui {RESNET}\r", until="q quit").move("jj", to="@17 Relu")
    screen.type("\x1a", until="Stopped").wait("ready>")
    assert screen.is_restored() and screen.is_cooked()
    screen.resize(100, 30)
    screen.type("fg\r", until=lambda: "q quit" in screen.rows[29]).move("j", to="@18 MaxPool")
    assert not screen.is_restored()
    screen.type("q", until=screen.is_restored).wait("ready>").type("echo status $?\r", until="status 0")


def test_resizing_even_to_nearly_nothing():
    screen = opened().move("jj", to="@17 Relu")
    screen.resize(250, 70)
    screen.wait(lambda: screen.rows[69].endswith("q quit") and len(screen.rows[69]) == 249)
    screen.resize(30, 8)
    screen.wait("too small")
    screen.resize(1, 1)
    screen.resize(60, 15)
    screen.wait(lambda: "q quit" in screen.rows[14]).move("j", to="@18 MaxPool")
    screen.type(":echo " + "long " * 30 + "end", until="long end")
    screen.resize(80, 24)
    screen.wait(lambda: screen.rows[23].endswith("long end"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": (40, 10)}, "too small: it is 40x10"),
        ({"TERM": "no-such-terminal"}, "`no-such-terminal` is unknown"),
        ({"TERM": "dumb"}, "cannot move its cursor"),
        ({"TERM": ""}, "needs TERM"),
    ],
)
def test_a_terminal_that_will_not_do_is_refused(options, message):
    screen = Screen("--tui", RESNET, **options)
    assert screen.finish() == 1 and message.encode() in screen.raw and screen.is_cooked()


def test_with_json_the_view_shows_text_and_answers_once():
    screen = Screen("--json", RESNET, "-c", "tui").wait("q quit")
    screen.type(":shape image\r", until="image  float32[batch").child.send("q")
    assert screen.finish() == 0 and screen.raw.endswith(b"{}\r\n")


def test_without_a_terminal_or_a_model():
    for args in (["--tui"], ["-c", "tui"]):
        run = nndb(*args, ROOT / RESNET)
        assert run.returncode == 1 and "needs a terminal" in run.stderr and not run.stdout
    assert nndb("--tui").returncode == 2
    screen = Screen(RESNET).wait("(nndb)").type("tui | cat\r", until="needs a terminal")
    screen.type("echo still here\r", until="\nstill here")


@pytest.mark.parametrize(
    ("args", "settings", "coloured"),
    [
        ([], {}, True),
        ([], {"NO_COLOR": "1"}, False),
        (["--color=never"], {}, False),
        ([], {"TERM": "vt220"}, False),
    ],
)
def test_colour(args, settings, coloured):
    screen = opened(RESNET, *args, **settings).move("j", to="@16 Conv")
    screen.type(":nodes\r", until="lines 1-").type("q", until="q quit")
    assert bool(COLOUR.search(screen.raw.partition(b"all there")[2])) == coloured
    assert any("Conv @16" in text for text in screen.reversed_texts)


def odd_names(folder):
    g = Graph()
    x = g.Relu(g.input("输入图像", [1, "宽度"]), name="/编码器/层e\u0301/激活")
    x = g.Tanh(x, name="/" + "很长的名字x" * 3000 + "/end")
    g.Neg(x, name="red\x1b[31m\x1b]0;title\x07\nline\u202e")
    return g.save(folder)


def test_wide_and_long_names_keep_the_panes_apart(tmp_path):
    screen = opened(odd_names(tmp_path)).wait("输入图像")
    column = screen.find("│─ Outline")[0]
    for keys, cursor in (("j", "@0 Relu"), ("j+", "@1 Tanh"), ("j+", "@2 Neg"), ("/激活\r", "@0 Relu")):
        screen.move(keys, to=cursor)
        screen.wait(lambda: all(screen.emulator.buffer[y][column].data == "│" for y in range(21)))
    screen.type(":echo 你好\x02\x02", until=lambda: screen.emulator.cursor.x == 6 and "你好" in screen.text)
    assert b"title\x07" not in screen.raw and "\u202e".encode() not in screen.raw


def test_without_utf8_every_byte_is_ascii(tmp_path):
    for model in (RESNET, odd_names(tmp_path)):
        screen = opened(model, LC_ALL="C").type("jb+f:render\r", until="= render")
        screen.type("qP\r?", until="= Keys")
        assert screen.raw.isascii()


def test_a_shell_command_gets_the_terminal():
    screen = opened()
    screen.type(":!echo ready | tr a-z A-Z && head -1 | tr a-z A-Z\r", until="READY")
    assert screen.is_restored()
    screen.type("this\r", until="THIS").wait("Press any key")
    screen.type("x", until="q quit").move("j", to="@16 Conv")
    assert not screen.is_restored()


def test_long_work_shows_itself_and_is_interrupted(tmp_path):
    (tmp_path / "long").write_text("assert count * at-least 1\n" * 1_000_000)
    screen = opened().type(f":source {tmp_path}/long\r", until="Ctrl-C interrupts")
    screen.type("\x03", until="q quit").type(":info | sleep 600\r", until="Ctrl-C interrupts")
    screen.type("\x03", until="error: ").type("\x03", until="nothing is running")
    screen.type(":half", until=":half").type("\x03", until="q quit").move("j", to="@16 Conv")


def test_a_large_graph_gets_its_figures_when_the_keys_pause(tmp_path):
    g = Graph()
    x, weight = g.input("x", [1, 4]), g.weight(4, 4)
    for layer in range(3000):
        x = g.MatMul(g.Identity(x), weight, name=f"/layers/{layer}/MatMul")
    screen = opened(g.save(tmp_path), size=(160, 40)).wait("no problems").wait("48.0 k")
    screen.move("/layers/2999/\r", to="@5999 MatMul").wait("x (data)")
    screen.type(":pass simplify\r" + ESCAPE, until="3000 nodes, edited").wait("no problems")
    screen.wait(lambda: "Identity" not in "".join(row[:32] for row in screen.rows[:25]))


def broken_models(folder):
    cycle, empty = Graph(), Graph()
    cycle.Add(cycle.Relu("later"), "nowhere", outputs="later")
    return [cycle.save(folder, "later", name="cycle.onnx"), empty.save(folder, name="empty.onnx")]


@pytest.mark.parametrize("seed", range(*map(int, os.environ.get("NNDB_SEEDS", "0:4").split(":"))))
def test_random_keys_break_nothing(seed, tmp_path):
    models = [MODELS / "cases/if-captures.onnx", MODELS / "zoo/lstm-legacy.onnx", *broken_models(tmp_path)]
    dice, screen = random.Random(seed), opened(models[seed % 4], cwd=tmp_path)
    keys = [*"jjjkkhlo12gG \x02\r\r\x7f[]nNeE*f+-JKHL.ScAbuU<>\t\tzO?", "P\rs", "/a\r", "/is:param\r"]
    keys += [f":{line}\r" for line in ("pass simplify", "remove @1", "extract ..@2", "output add @0")]
    for _ in range(150):
        screen.child.send(dice.choice(keys))
        place = dice.randrange(80), dice.randrange(24)
        screen.mouse(*dice.choice([[], [], [], [(0, *place, "M"), (0, *place, "m")], [(65, *place, "M")]]))
        screen.read(0)
    screen.type("\x15\r:echo sur'viv'ed\r", until="survived")


SAVED = {
    "resnet-80x24": (RESNET, (80, 24), ":bind height=224 width=224\r\x1b/layer2.0/conv2\r.", {}),
    "resnet-stepping-ascii": (RESNET, (80, 24), "P\rss", {"LC_ALL": "C"}),
    "llama-250x70": ("tests/models/zoo/llama-dynamo.onnx", (250, 70), "/op:Softmax\r", {}),
    "swin-folded": ("tests/models/zoo/swin-legacy.onnx", (120, 36), "f", {}),
    "detector-branch": ("tests/models/zoo/hard/fasterrcnn-legacy.onnx", (120, 36), "/op:If\r\ro", {}),
}


@pytest.mark.parametrize("name", SAVED)
def test_saved_screens(name):
    model, size, keys, settings = SAVED[name]
    screen = opened(model, size=size, **settings)
    screen.child.send(keys)
    screen.match_saved(name)


def test_the_readme_shows_a_true_capture():
    lines = (SCREENS / "resnet-80x24.txt").read_text()
    assert f"```\n{lines}```\n" in (ROOT / "README.md").read_text()
