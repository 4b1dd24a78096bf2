"""Reads a drawing in characters as a person would: finds the boxes, and follows every line."""

import dataclasses
import re
import unicodedata

UP, DOWN, LEFT, RIGHT = (0, -1), (0, 1), (-1, 0), (1, 0)
ARMS = {
    "│": {UP, DOWN}, "─": {LEFT, RIGHT}, "|": {UP, DOWN}, "-": {LEFT, RIGHT},
    "╭": {DOWN, RIGHT}, "╮": {DOWN, LEFT}, "╰": {UP, RIGHT}, "╯": {UP, LEFT},
    "├": {UP, DOWN, RIGHT}, "┤": {UP, DOWN, LEFT}, "┬": {LEFT, RIGHT, DOWN}, "┴": {LEFT, RIGHT, UP},
    "┼": {UP, DOWN, LEFT, RIGHT},
}  # fmt: skip
HEADS = {"▼": DOWN, "▶": RIGHT, "◀": LEFT, "v": DOWN, ">": RIGHT, "<": LEFT}
TERMINAL = r"(?:from|to|input|output|weight|undefined|block|\d+ [a-z]+) "
MARKS = r"(?:[-+~*]+ )?"
ONE_ROW = re.compile(rf"\[{MARKS}[^\s\[\]]+ @\d+ *\]|\{{[^}}]*\}}|\({TERMINAL}[^)]*\)")
FIRST_ROW = re.compile(rf"[│|] (?={MARKS}[^\s(\[]+ @\d|{TERMINAL}\S)|[║#] (?=[^\s|│])")
OUTLINES = ["┌┐└┘─│┬", "╭╮╰╯─│┬", "╔╗╚╝═║╤", "++++-|+", "/\\\\/-|+", "####=#+"]


@dataclasses.dataclass(eq=False)
class Box:
    x: int
    y: int
    width: int
    height: int
    title: str


@dataclasses.dataclass
class Line:
    """All that is joined to one place below a box. `ends` has each box reached, with the slots there."""

    source: Box
    label: str
    ends: list


def cells(row):
    """One character for each column. A wide one is followed by a filler; combining marks are dropped."""
    wide = {c for c in row if unicodedata.east_asian_width(c) in "WF"}
    return "".join(c + "_" * (c in wide) for c in row if unicodedata.category(c) not in ("Mn", "Me"))


def step(at, way):
    return at[0] + way[0], at[1] + way[1]


def back(way):
    return -way[0], -way[1]


class Drawing:
    """Fails unless every box is whole, and every line runs from one box to arrowheads at others."""

    def __init__(self, text):
        self.text, self.rows = text, [cells(row) for row in text.splitlines()]
        self.boxes, self.owners, self.traced, self.passed = [], {}, set(), set()
        self.find_boxes()
        self.lines = [self.trace(box, at) for box in self.boxes for at in self.pins(box)]
        assert self.passed <= self.traced, text
        for y, row in enumerate(self.rows):
            for x, c in enumerate(row):
                is_line = c == "|" or (not c.isascii() and (c in ARMS or c in HEADS))
                assert not is_line or (x, y) in self.traced or (x, y) in self.owners, f"{x}, {y}\n{text}"

    def at(self, at):
        x, y = at
        return self.rows[y][x] if 0 <= y < len(self.rows) and 0 <= x < len(self.rows[y]) else " "

    def add(self, box):
        self.boxes.append(box)
        for y in range(box.y, box.y + box.height):
            for x in range(box.x, box.x + box.width):
                assert self.owners.setdefault((x, y), box) is box, self.text

    def find_boxes(self):
        for y, row in enumerate(self.rows):
            for match in FIRST_ROW.finditer(row):
                if (match.start(), y) not in self.owners:
                    self.find_outline(match.start(), y - 1)
            for match in ONE_ROW.finditer(row):
                if (match.start(), y) not in self.owners:
                    self.add(Box(match.start(), y, len(match[0]), 1, match[0][1:-1].strip()))

    def find_outline(self, x, y):
        for a, b, c, d, across, down, pin in (map(re.escape, outline) for outline in OUTLINES):
            top = y >= 0 and re.match(rf"{a}{across}(?:{across}|[\d,…]|\.\.\.)*{b}", self.rows[y][x:])
            if not top or self.at((x + 1, y + 1)) != " " or not re.fullmatch(down, self.at((x, y + 1))):
                continue
            rows = [row[x : x + len(top[0])] for row in self.rows[y + 1 :]]
            inside = next(i for i, row in enumerate(rows) if not re.fullmatch(rf"{down} .* {down}", row))
            if not inside:
                return
            assert re.fullmatch(rf"{c}(?:{across}|{pin})*{d}", rows[inside]), self.text
            self.add(Box(x, y, len(top[0]), inside + 2, rows[0][1:-1].strip()))
            return

    def is_apart(self, at):
        """Whether it is no part of a word."""
        return not any(re.match(r"[\w()]", self.at(step(at, way))) for way in (LEFT, RIGHT))

    def is_joint(self, at):
        has_dash = "-" in (self.at(step(at, LEFT)), self.at(step(at, RIGHT)))
        return self.at(at) == "+" and at not in self.owners and has_dash and self.is_apart(at)

    def arms(self, at):
        if at in self.owners:
            return set()
        if not self.is_joint(at):
            return ARMS.get(self.at(at), set())
        free = [way for way in (UP, DOWN, LEFT, RIGHT) if step(at, way) not in self.owners]
        return {way for way in free if self.joins(step(at, way), way)}

    def joins(self, at, way):
        is_head = HEADS.get(self.at(at)) == way and step(at, way) in self.owners
        return is_head or (way[1] and self.is_joint(at)) or self.at(at) == ("|" if way[1] else "-")

    def pins(self, box):
        y = box.y + box.height
        below = [(x, y) for x in range(box.x + 1, box.x + box.width - 1)]
        pins = [at for at in below if UP in ARMS.get(self.at(at), ()) or self.is_short_line(at)]
        if box.height > 1:
            assert pins == [at for at in below if self.at(step(at, UP)) in "┬╤+"], self.text
        return pins

    def is_short_line(self, at):
        return self.at(at) in "▼v" and self.is_apart(at) and step(at, DOWN) in self.owners

    def trace(self, source, pin):
        line, todo, own = Line(source, None, []), [(pin, DOWN)], set()
        while todo:
            at, way = todo.pop()
            if not way[1] and self.at(at) in "│|":
                self.passed.add(at)
                at = step(at, way)
                assert self.at(at) in "─-", self.text
            assert at not in self.traced, f"two lines meet at {at}\n{self.text}"
            self.traced.add(at)
            own.add(at)
            if self.at(at) in HEADS:
                assert HEADS[self.at(at)] == way and step(at, way) in self.owners, self.text
                line.ends.append((self.owners[step(at, way)], self.slots(at, way)))
                continue
            arms = self.arms(at)
            assert back(way) in arms and len(arms) > 1, f"a loose end at {at}\n{self.text}"
            todo += [(step(at, arm), arm) for arm in arms if arm != back(way)]
        line.label = self.label(pin, own)
        return line

    def slots(self, head, way):
        x, y = step(head, DOWN if way == DOWN else UP)
        if self.owners[step(head, way)].height == 1:
            return None
        return re.match(r"[\d,]*", self.rows[y][x:] if way == DOWN else self.at((x, y)))[0]

    def label(self, at, own):
        """What stands beside the line where it leaves its box, or where its dots lead."""
        while at in own:
            row, x = self.rows[at[1]], at[0]
            match = re.match(r"(?:(?:[·.][│|])*[·.])? (out \d+: )?(\w*\[[^\]@]*\]|\d+ values)", row[x + 1 :])
            if match and not (row[x + 1] in "·." and re.search(r"[│|][·.]$", row[:x])):
                return match[2]
            at = step(at, DOWN)
        return None
