"""Writes small ProgramDescs field by field, for what Paddle's own tools do not make."""

import struct

import numpy as np

CODES = {"bool": 0, "int32": 2, "int64": 3, "float32": 5, "float64": 6}
TENSOR, FEED, FETCH, SCOPES, ARRAY = 7, 9, 10, 11, 13


def varint(number):
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, list):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def description(dtype, shape):
    return field(1, CODES[str(dtype)]) + field(2, list(shape))


def record(array):
    """A tensor as a weights file has it."""
    header = description(array.dtype, array.shape)
    return bytes(16) + struct.pack("<i", len(header)) + header + array.tobytes()


class Variable(str):
    """As an attribute, it names a variable."""


def attr(name, value):
    if isinstance(value, Block):
        kind, number, value = 8, 12, value.index
    elif isinstance(value, list):
        kind, number = (5, 8) if isinstance(value[0], str) else (3, 6)
    else:
        kinds = {int: (0, 3), float: (1, 4), str: (2, 5), bool: (6, 10), Variable: (13, 17)}
        kind, number = kinds[type(value)]
    return field(1, name) + field(2, kind) + field(number, value)


class Block:
    def __init__(self, outer=None):
        self.blocks = outer.blocks if outer else []
        self.index, self.outer = len(self.blocks), outer
        self.variables, self.ops, self.weights = {}, [], {}
        self.reads, self.writes = {}, {}
        self.blocks.append(self)

    def declare(self, name, shape=(2,), dtype="float32", kind=TENSOR, persistable=False):
        described = field(1, kind)
        if kind in (TENSOR, ARRAY):
            described += field(3 if kind == TENSOR else 4, field(1, description(dtype, shape)))
        self.variables[name] = field(1, name) + field(2, described) + field(3, persistable)
        return name

    def weight(self, name, array):
        self.weights[name] = array
        return self.declare(name, array.shape, array.dtype, persistable=True)

    def op(self, op_type, inputs, outputs, **attrs):
        """A slot holds a name or a list of names."""
        encoded = b""
        for number, slots, seen in [(1, inputs, self.reads), (2, outputs, self.writes)]:
            for slot, names in slots.items():
                encoded += field(number, field(1, slot) + field(2, names))
                seen.update(dict.fromkeys([names] if isinstance(names, str) else names))
        self.ops.append(encoded + field(3, op_type) + field(4, [attr(*item) for item in attrs.items()]))

    def feed(self, *names):
        self.declare("feed", kind=FEED, persistable=True)
        for column, name in enumerate(names):
            self.op("feed", {"X": "feed"}, {"Out": name}, col=column)

    def fetch(self, *names):
        self.declare("fetch", kind=FETCH, persistable=True)
        for column, name in enumerate(names):
            self.op("fetch", {"X": name}, {"Out": "fetch"}, col=column)

    def fill(self, name, value, dtype="float32", shape=(1,)):
        self.op("fill_constant", {}, {"Out": name}, value=float(value), dtype=CODES[dtype], shape=list(shape))

    def _own(self, body):
        reads, writes = ([n for n in seen if n not in body.variables] for seen in (body.reads, body.writes))
        return reads, writes, self.declare(f"scopes{body.index}", kind=SCOPES)

    def loop(self, condition, body):
        reads, writes, scopes = self._own(body)
        inputs, outputs = {"Condition": condition, "X": reads}, {"Out": writes, "StepScopes": scopes}
        self.op("while", inputs, outputs, sub_block=body, is_test=True)

    def branch(self, condition, body):
        reads, writes, scopes = self._own(body)
        inputs, outputs = {"Cond": condition, "Input": reads}, {"Out": writes, "Scope": scopes}
        self.op("conditional_block", inputs, outputs, sub_block=body, is_scalar_condition=True)

    def encode(self):
        head = field(1, self.index) + field(2, self.outer.index if self.outer else -1)
        return head + field(3, list(self.variables.values())) + field(4, self.ops)

    def save(self, path):
        """The whole program, with its weights combined for a .pdmodel and otherwise in files of their own."""
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(field(1, [block.encode() for block in self.blocks]) + field(4, field(1, 2006002)))
        records = {name: record(self.weights[name]) for name in sorted(self.weights)}
        if path.suffix == ".pdmodel" and records:
            records = {path.with_suffix(".pdiparams").name: b"".join(records.values())}
        for name, data in records.items():
            (path.parent / name).parent.mkdir(exist_ok=True)
            (path.parent / name).write_bytes(data)
        return path


def affine(weight="w", bias="b"):
    """y = x * [2, 3] + [10, 20]"""
    main = Block()
    main.feed(main.declare("x"))
    for op_type, x, name, numbers, y in [
        ("mul", "x", weight, [2, 3], "t"),
        ("add", "t", bias, [10, 20], "y"),
    ]:
        inputs = {"X": x, "Y": main.weight(name, np.array(numbers, np.float32))}
        main.op(f"elementwise_{op_type}", inputs, {"Out": main.declare(y)}, axis=-1)
    main.fetch("y")
    return main
