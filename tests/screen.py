"""The full-screen view on a pseudo-terminal, read through a terminal emulator."""

import contextlib
import os
import re
import select
import termios
import time

import pexpect
import pyte

from driver import NNDB, ROOT
from processes import comes_to_rest

SCREENS = ROOT / "tests" / "screens"
UP, DOWN, RIGHT, LEFT, PAGE_DOWN = "\x1bOA", "\x1bOB", "\x1bOC", "\x1bOD", "\x1b[6~"
ENTER, ESCAPE, BACKSPACE = "\r", "\x1b", "\x7f"

# The private modes that the view turns on: its own screen, the keypad and the mouse.
MODES = {"1049", "1", "1000", "1002", "1006"}


class Emulator(pyte.Screen):
    """With three functions of xterm that ncurses uses and pyte lacks."""

    last = " "

    def draw(self, data):
        self.last = data[-1]
        super().draw(data)

    def repeat(self, count=1):
        self.draw(self.last * count)

    def delete_lines(self, count=None):
        # pyte makes a line on first use, and leaves in place what a missing one should replace.
        for y in range(self.lines):
            self.buffer.setdefault(y, self.buffer.default_factory())
        super().delete_lines(count)

    def scroll(self, count, down):
        top, bottom = self.margins or (0, self.lines - 1)
        y, self.cursor.y = self.cursor.y, top if down else bottom
        for _ in range(max(count, 1)):
            self.reverse_index() if down else self.index()
        self.cursor.y = y

    def scroll_up(self, count=1):
        self.scroll(count, down=False)

    def scroll_down(self, count=1):
        self.scroll(count, down=True)


class Stream(pyte.ByteStream):
    csi = pyte.ByteStream.csi | {"b": "repeat", "S": "scroll_up", "T": "scroll_down"}
    events = pyte.ByteStream.events | {"repeat", "scroll_up", "scroll_down"}


class Screen:
    def __init__(self, *args, size=(80, 24), program=(NNDB, "--no-init"), cwd=ROOT, **environment):
        self.emulator = Emulator(*size)
        self.stream, self.raw = Stream(self.emulator), b""
        settings = {"TERM": "xterm-256color", "INPUTRC": "/dev/null"}
        self.child = pexpect.spawn(
            program[0], [*program[1:], *map(str, args)], cwd=cwd, dimensions=size[::-1],
            env=os.environ | settings | environment,
        )  # fmt: skip
        self.child.delaybeforesend = None
        self.child.ptyproc.delayafterclose = self.child.ptyproc.delayafterterminate = 0.01

    @property
    def rows(self):
        cells, width = self.emulator.buffer, self.emulator.columns
        return ["".join(cells[y][x].data for x in range(width)).rstrip() for y in range(self.emulator.lines)]

    @property
    def text(self):
        return "\n".join(self.rows)

    @property
    def reversed_texts(self):
        """The runs of reverse video: the cursor's box, the chosen row and the status."""
        cells, width = self.emulator.buffer, self.emulator.columns
        row_by_row = (cells[y][x] for y in range(self.emulator.lines) for x in range(width))
        return re.findall(r"[^\0]+", "".join(cell.data if cell.reverse else "\0" for cell in row_by_row))

    @property
    def cursor(self):
        """As the first line of Details has it: `@16 Conv`."""
        found = re.search(r" Details .*\n.*[│|]([@%]\d+ [\w:]+)", self.text)
        return found and found[1]

    def find(self, text):
        """The column and the row."""
        return next((row.index(text), y) for y, row in enumerate(self.rows) if text in row)

    def read(self, timeout):
        """False if nothing came."""
        try:
            data = self.child.read_nonblocking(65536, timeout=timeout)
        except pexpect.TIMEOUT:
            return False
        self.raw += data
        self.stream.feed(data)
        return True

    def wait(self, condition):
        """For a text, or until a function is true. All that has been sent is read first."""
        deadline = time.monotonic() + 60
        while self.read(0) or not (condition in self.text if isinstance(condition, str) else condition()):
            assert time.monotonic() < deadline, f"waiting for {condition}:\n{self.text}"
            self.read(0.1)
        # A screen comes in several writes. No pause marks the last, as a busy machine makes pauses too.
        with contextlib.suppress(pexpect.EOF):
            while comes_to_rest(os.tcgetpgrp(self.child.child_fd)) and self.read(0):
                assert time.monotonic() < deadline, self.text
        return self

    def type(self, keys, until):
        self.child.send(keys)
        return self.wait(until)

    def move(self, keys, to):
        return self.type(keys, lambda: self.cursor == to)

    def mouse(self, *events):
        """Each is a button's code, a column, a row, and M for down or m for up."""
        self.child.send("".join(f"\x1b[<{code};{x + 1};{y + 1}{way}" for code, x, y, way in events))

    def click(self, text):
        self.mouse((0, *self.find(text), "M"), (0, *self.find(text), "m"))

    def resize(self, columns, rows):
        self.emulator.resize(rows, columns)
        self.child.setwinsize(rows, columns)

    def is_restored(self):
        modes = {"25": "h"}
        for numbers, state in re.findall(r"\x1b\[\?([\d;]+)([hl])", self.raw.decode("latin-1")):
            modes |= dict.fromkeys(numbers.split(";"), state)
        return modes["25"] == "h" and all(modes.get(mode) == "l" for mode in MODES)

    def is_cooked(self):
        wanted = termios.ICANON | termios.ECHO
        return termios.tcgetattr(self.child.child_fd)[3] & wanted == wanted

    def finish(self):
        """Waits for the end, and gives the exit status, or minus the signal."""
        try:
            self.wait(lambda: False)
        except pexpect.EOF:
            self.child.wait()
        # pexpect reports the end if the program exits between two of its checks, with output unread.
        with contextlib.suppress(OSError):
            while select.select([self.child.child_fd], [], [], 0)[0] and (
                data := os.read(self.child.child_fd, 65536)
            ):
                self.raw += data
                self.stream.feed(data)
        return -self.child.signalstatus if self.child.signalstatus else self.child.exitstatus

    def match_saved(self, name):
        path = SCREENS / f"{name}.txt"
        if os.environ.get("NNDB_REWRITE_SCREENS"):
            while self.read(2):
                continue
            path.write_text(self.text + "\n")
        saved = path.read_text()
        self.wait(lambda: self.text + "\n" == saved)
