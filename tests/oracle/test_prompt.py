"""The real prompt on a pseudo-terminal, read through a terminal emulator."""

import pytest

from driver import NNDB, ROOT
from screen import Screen

PROMPT = "(nndb)"


class Terminal(Screen):
    def __init__(self, home, **environment):
        settings = {"TERM": "xterm", "XDG_STATE_HOME": str(home)} | environment
        super().__init__("resnet18.onnx", size=(100, 24), program=[NNDB], cwd=ROOT / "examples", **settings)
        self.wait_for_line(PROMPT)

    def wait_for_line(self, line):
        self.wait(lambda: self.rows[self.emulator.cursor.y] == line)

    def run(self, line, until):
        self.type(line + "\r", until)
        self.wait_for_line(PROMPT)

    def leave(self):
        self.child.sendeof()
        assert self.finish() == 0


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(tmp_path)
    yield terminal
    terminal.child.close(force=True)


def test_the_banner_and_a_prefix(terminal):
    assert "resnet18.onnx: ONNX opset 17, 65 nodes, 11.7 M parameters" in terminal.text
    terminal.run("sha image", until="image  float32[batch, 3, height, width]")
    terminal.run("s", until="`s` is ambiguous")
    terminal.run("nodse", until="did you mean `nodes`?")
    terminal.leave()


def test_completion(terminal):
    for keys, line in [
        ("boun\t", "boundary"),
        ("walk d\t--r\t", "walk dfs --reverse"),
        ("shape im\t", "shape image"),
        ("show /fc\tGemm", "show /fc/Gemm"),
        ("nodes op:Gl\t", "nodes op:GlobalAveragePool"),
        ("nodes op:Conv&sc\tlayer2.0.d\t", "nodes op:Conv&scope:layer2.0.downsample"),
        ("info; values not:is:fo\t", "info; values not:is:foldable"),
        ("source gu\t", "source guard.nndb"),
        ("info > ../exa\tres\t", "info > ../examples/resnet18.onnx"),
        ("bind he\t3", "bind height=3"),
        ("set pager of\t", "set pager off"),
        ("let y = Softpl\t", "let y = Softplus"),
        ("let y = Add(1, im\t", "let y = Add(1, image"),
        ("trace sto\t--fee\tim\t", "trace stop --feed image"),
    ]:
        terminal.child.send("\x15" + keys)
        terminal.wait_for_line(f"{PROMPT} {line}")


def test_a_file_name_with_a_space_is_completed_and_read(terminal, tmp_path):
    (tmp_path / "my script").write_text("echo it ran\n")
    terminal.run(f"source {tmp_path}/my\t", until="\nit ran")


def test_neither_a_trace_nor_the_edits_behind_it_are_dropped_unasked(terminal):
    terminal.run(
        "rename image picture; trace start; let y = Neg([1.0]); trace stop", until="edits are not saved"
    )
    terminal.type("quit\r", until="The trace is not saved")
    terminal.type("y\r", until="The model that was traced has unsaved edits")
    terminal.type("n\r", until="`trace back` returns to them")


def test_history_lasts_from_one_run_to_the_next(terminal, tmp_path):
    terminal.run("echo remembered", until="\nremembered")
    terminal.leave()
    again = Terminal(tmp_path)
    again.child.send("\x1b[A")
    again.wait_for_line(f"{PROMPT} echo remembered")
    again.run("", until="\nremembered")
    again.leave()


def test_ctrl_c_ends_the_line_or_the_command_but_not_the_program(terminal):
    terminal.type("half a line", until="half a line")
    terminal.child.sendintr()
    terminal.wait_for_line(PROMPT)
    terminal.type("!echo started && exec sleep 600; echo too far\r", until="\nstarted")
    terminal.child.sendintr()
    terminal.wait_for_line(PROMPT)
    terminal.run("shape image", until="float32[batch")
    assert "\ntoo far" not in terminal.text and "unknown command" not in terminal.text
    terminal.leave()


def test_ctrl_c_stops_a_script_that_would_run_for_long(terminal, tmp_path):
    (tmp_path / "long").write_text(
        "echo working\n" + "assert count * at-least 1\n" * 1_000_000 + "echo finished"
    )
    terminal.type(f"source {tmp_path}/long\r", until="\nworking")
    terminal.child.sendintr()
    terminal.wait_for_line(PROMPT)
    terminal.run("shape image", until="float32[batch")
    assert "finished" not in terminal.text


def test_only_a_long_answer_is_paged(tmp_path):
    terminal = Terminal(tmp_path, PAGER="echo paged $(grep -c @) nodes")
    terminal.run("nodes op:Gemm", until="/fc/Gemm")
    terminal.run("nodes", until="paged 65 nodes")
    terminal.leave()


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour(tmp_path, no_color, coloured):
    terminal = Terminal(tmp_path, NO_COLOR=no_color)
    terminal.run("nodes op:Gemm", until="/fc/Gemm")
    assert (b"\x1b[36mGemm" in terminal.raw) == coloured
    terminal.leave()


def test_the_prompt_names_the_paused_pipeline(terminal):
    terminal.type("pass --step simplify\r", until="paused in")
    terminal.wait_for_line("(nndb simplify)")
    terminal.run("abort", until="aborted")
    terminal.leave()


QUESTION = "The graph has unsaved edits. Drop them and {}? (y or n)"


@pytest.mark.parametrize(
    ("keys", "action"), [("quit\r", "quit"), ("\x04", "quit"), ("load resnet18.onnx\r", "load")]
)
def test_unsaved_edits_are_dropped_only_after_a_yes(terminal, keys, action):
    terminal.run("rename image picture", until="+ %0")
    terminal.child.send(keys)
    terminal.wait_for_line(QUESTION.format(action))
    terminal.run("n", until="(y or n) n")
    terminal.run("shape is:input", until="picture  float32")
    terminal.child.send(keys)
    terminal.wait_for_line(QUESTION.format(action))
    terminal.child.send("y\r")
    if action == "load":
        terminal.wait_for_line(PROMPT)
        terminal.run("shape is:input", until="image  float32")
        terminal.child.sendeof()
    assert terminal.finish() == 0


@pytest.mark.parametrize("commands", ["undo", "save {}", "save {}; undo; redo", "undo; pass fold-if"])
def test_nothing_is_asked_if_nothing_would_be_lost(terminal, commands, tmp_path):
    terminal.run(f"rename image picture; {commands.format(tmp_path / 'm.onnx')}; echo done", until="\ndone")
    terminal.leave()


def test_an_undo_after_a_save_is_an_unsaved_edit(terminal, tmp_path):
    terminal.type(
        f"rename image picture; save {tmp_path}/m.onnx; undo; quit\r", until=QUESTION.format("quit")
    )
