"""Makes one program of all the expressions in a table, and records what Paddle computes for them.

A table, which is the argument, has lines of these kinds:

    sizes n=2 h=6                   the sizes of one run
    input x float32[n,3,h] -1 1     an input, with the least of its numbers and their bound
    let y = x + 1                   a name for the lines that follow
    paddle.sum(x, 1)                an expression that gives a tensor or a list of them

Marks may come before an expression: "2" or "3" keeps it to that version of Paddle, after "?" its shape
need not be known in full, after "=" even its elements must be, and after "~" they are random.
"""

import itertools
import json
import os
import pathlib
import re
import sys

import numpy as np
import paddle
from execute import execute
from saving import EXTENSION, IS_PIR

random = np.random.default_rng(1)
retired_ops = {}
spliced_ops = []


def weight(*shape, low=-1, high=1):
    """A parameter with seeded numbers."""
    numbers = paddle.nn.initializer.Assign(random.uniform(low, high, shape).astype("float32"))
    return paddle.create_parameter(shape, "float32", default_initializer=numbers)


def const(numbers, dtype=None):
    return paddle.assign(np.array(numbers, dtype))


def put(x, index, value):
    """A copy of x after x[index] = value."""
    return paddle.static.setitem(paddle.assign(x), index, value)


def is_input(argument):
    first = argument[0] if isinstance(argument, list) and argument else argument
    return isinstance(first, paddle.static.Variable)


def op(name, slots="Out", /, **arguments):
    """Any op of a ProgramDesc. Tensors are inputs, and the rest attributes.

    `slots` names the outputs, as "Out XShape~ Parts*3": one with ~ is not given back, and * makes a list.
    """
    block = paddle.static.default_main_program().current_block()
    outputs = {
        slot: [block.create_var(dtype="float32") for _ in range(int(slot.partition("*")[2] or 1))]
        for slot in slots.split()
    }
    block.append_op(
        type=name,
        inputs={slot: each for slot, each in arguments.items() if is_input(each)},
        outputs={re.match(r"\w+", slot)[0]: each for slot, each in outputs.items()},
        attrs={attr: each for attr, each in arguments.items() if not is_input(each)},
    )
    results = [each for slot in outputs if "~" not in slot for each in outputs[slot]]
    return results if len(results) > 1 else results[0]


def retired(name, equal, slot="Out", /, **arguments):
    """An op of Paddle 1 that Paddle 2 no longer runs. It stands in for `equal`, in old.pdmodel alone.

    Its inputs must be among what `equal` is computed from.
    """
    result = paddle.assign(equal)
    retired_ops[result.name] = name, slot, arguments
    return result


def write_old_program():
    program = paddle.base.core.ProgramDesc(pathlib.Path("model.pdmodel").read_bytes())
    block = program.block(0)
    for index in range(block.op_size()):
        result = next(iter(block.op(index).output_arg_names()), None)
        if result not in retired_ops:
            continue
        name, slot, arguments = retired_ops[result]
        block._remove_op(index, index + 1)
        old = block._insert_op(index)
        old.set_type(name)
        old.set_output(slot, [result])
        for key, each in arguments.items():
            if is_input(each):
                old.set_input(key, [x.name for x in (each if isinstance(each, list) else [each])])
            else:
                old._set_attr(key, each)
    pathlib.Path("old.pdmodel").write_bytes(program.serialize_to_string())
    if os.path.exists("model.pdiparams"):
        os.link("model.pdiparams", "old.pdiparams")


def tagged(value):
    """An attribute as PIR spells it."""
    if isinstance(value, list):
        return {"#": "0.a_array", "D": [tagged(each) for each in value]}
    tag = {bool: "bool", int: "i32", float: "f32", str: "str", np.int64: "i64", np.float64: "f64"}[
        type(value)
    ]
    return {"#": f"0.a_{tag}", "D": np.asarray(value).item()}


def spliced(name, like, operands, n_results=1, runs=True, **attributes):
    """An op of PIR that Python cannot make, put into the saved program in the place of `like`.

    One that Paddle cannot run on a CPU stands in for `like`, which must then be its equal, in old.json alone.
    """
    spliced_ops.append((name, operands, n_results, runs, attributes))
    return paddle._C_ops.depend(like, [each for each in operands if each is not None])


def splice(file, with_all):
    """Each op takes the place of a `depend`, whose list holds its operands."""
    program = json.loads(pathlib.Path("model.json").read_text())
    ops = program["program"]["regions"][0]["blocks"][0]["ops"]
    lists = {each["O"][0]["%"]: each["I"] for each in ops if each["#"] == "0.combine"}
    places = [each for each in ops if each["#"] == "1.depend"]
    free_ids = itertools.count(10**6)
    for place, (name, operands, n_results, runs, attributes) in zip(places, spliced_ops, strict=True):
        given = iter(lists[place["I"][1]["%"]])
        if runs or with_all:
            place["#"] = f"1.{name}"
            place["I"] = [{"%": 0} if each is None else next(given) for each in operands]
            place["O"] += [place["O"][0] | {"%": next(free_ids)} for _ in range(n_results - 1)]
            place["A"] = [{"N": key, "AT": tagged(each)} for key, each in attributes.items()]
            place["OA"] = []
        else:
            place |= {"#": "1.assign", "I": place["I"][:1]}
    pathlib.Path(file).write_text(json.dumps(program))


def write_spliced_programs():
    splice("old.json", True)
    splice("model.json", False)
    if os.path.exists("model.pdiparams"):
        os.link("model.pdiparams", "old.pdiparams")
    # Paddle holds each op against its signature as it reads it.
    paddle.base.core.deserialize_pir_program("old.json", paddle.static.Program())


def read_table(path):
    runs, inputs, expressions = [], {}, []
    for line in pathlib.Path(path).read_text().splitlines():
        if line.startswith("sizes "):
            runs.append({name: int(size) for name, size in re.findall(r"(\w+)=(\d+)", line)})
        elif found := re.fullmatch(r"input (\w+) (\w+)\[(.*)\] *(.*)", line):
            name, dtype, dims, bounds = found.groups()
            inputs[name] = dtype, re.findall(r"\w+", dims), [float(x) for x in bounds.split()] or [-1, 1]
        elif line and not line.startswith("#"):
            marks, text = re.fullmatch(r"((?:[23?=~] (?![-+*/<>]))*)(.*)", line).groups()
            if "32"[IS_PIR] not in marks:
                expressions.append((marks, text))
    return runs, inputs, expressions


def sample(dtype, dims, bounds, sizes):
    numbers = random.uniform(*bounds, [sizes[dim] if dim in sizes else int(dim) for dim in dims])
    if dtype == "bool":
        return np.asarray(numbers > 0)
    return np.asarray(numbers if "float" in dtype else np.floor(numbers)).astype(dtype)


def main(table):
    runs, inputs, expressions = read_table(table)
    paddle.enable_static()
    paddle.seed(1)
    feeds = {
        name: paddle.static.data(name, [int(dim) if dim.isdigit() else -1 for dim in dims], dtype)
        for name, (dtype, dims, _) in inputs.items()
    }
    tools = {"paddle": paddle, "nn": paddle.nn, "F": paddle.nn.functional, "C": paddle._C_ops, "np": np}
    tools |= {"at": np.s_} | {tool.__name__: tool for tool in (weight, const, put, op, retired, spliced)}
    tools |= feeds
    fetches, lines, faults = [], [], []
    for marks, text in expressions:
        try:
            if text.startswith("let "):
                exec(text.removeprefix("let "), tools)
                continue
            results = eval(compile(text, text, "eval"), tools)
            for result in results if isinstance(results, list | tuple) else [results]:
                fetches.append(paddle.assign(result))
                lines.append({"marks": marks, "text": text})
        except Exception as error:
            faults.append(f"{text}: {str(error).strip()[-300:]}")
    if faults:
        sys.exit("\n".join(faults))
    executor = paddle.static.Executor(paddle.CPUPlace())
    executor.run(paddle.static.default_startup_program())
    paddle.static.save_inference_model("./model", list(feeds.values()), fetches, executor)
    if retired_ops:
        write_old_program()
    if spliced_ops:
        write_spliced_programs()
    for index, sizes in enumerate(runs):
        arrays = {name: sample(*spec, sizes) for name, spec in inputs.items()}
        np.savez(f"inputs{index}.npz", **arrays)
        np.savez(f"outputs{index}.npz", *execute("./model" + EXTENSION, arrays))
    specs = {name: f"{dtype}[{','.join(dims)}]" for name, (dtype, dims, _) in inputs.items()}
    pathlib.Path("record.json").write_text(json.dumps({"inputs": specs, "runs": runs, "lines": lines}))


main(sys.argv[1])
