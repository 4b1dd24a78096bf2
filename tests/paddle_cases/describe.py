"""Prints ProgramDescs as JSON, as Paddle's own messages parse them. It is no case."""

import json
import pathlib
import sys

from paddle.base.proto import framework_pb2


def describe_attr(attr):
    if attr.name == "subgraph":
        # Paddle declares these bytes as a string.
        raw = attr.s if isinstance(attr.s, bytes) else attr.s.encode()
        return describe_block(framework_pb2.BlockDesc.FromString(raw))
    return {"engine_key": attr.s, "parameters": list(attr.strings), "col": attr.i}.get(
        attr.name, attr.block_idx
    )


def describe_block(block):
    ops = [
        {"type": op.type, "attrs": {attr.name: describe_attr(attr) for attr in op.attrs}}
        | {slot.parameter: list(slot.arguments) for slot in [*op.inputs, *op.outputs]}
        for op in block.ops
    ]
    return {"ops": ops, "variables": [variable.name for variable in block.vars]}


programs = [framework_pb2.ProgramDesc.FromString(pathlib.Path(path).read_bytes()) for path in sys.argv[1:]]
print(json.dumps([[describe_block(block) for block in program.blocks] for program in programs]))
