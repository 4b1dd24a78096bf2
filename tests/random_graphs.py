"""Seeded random models in which arithmetic on shapes decides the shapes of other tensors.

Each node is tried in ONNX Runtime as it is drawn, and kept only if it runs at all of the graph's
sample sizes. So a recipe may guess freely, and the finished model is still valid.
"""

import random

import numpy as np
import onnx
from onnx import TensorProto, helper

from graphs import Graph
from judge import session

SYMBOLS = ("batch", "height", "width")
INT64_MAX, INT64_MIN = 2**63 - 1, -(2**63)
MAX_ELEMENTS, MAX_RANK = 20_000, 6


class Refused(Exception):
    """The node does not run at every sample size, or its result is too large."""


def random_sizes(rng):
    return {symbol: rng.choice([1, 2, 3, rng.randint(1, 8), rng.randint(4, 14)]) for symbol in SYMBOLS}


class RandomGraph:
    """`model` runs at each entry of `samples`, and may run at other sizes. `feeds` gives its inputs."""

    def __init__(self, seed, steps=14):
        self.seed, self.rng = seed, random.Random(seed)
        self.g = Graph(self.rng.choice([11, 13, 17, 18, 21]))
        self.samples = [random_sizes(self.rng) for _ in range(3)]
        if self.chance(0.3):  # so that some graphs demand even sizes
            self.samples = [{name: 2 * size for name, size in sizes.items()} for sizes in self.samples]
        self.input_shapes = {"image": ["batch", 4, "height", "width"]}
        for name in ("x", "y"):
            rank = self.rng.randint(1, 3)
            self.input_shapes[name] = [self.rng.choice([*SYMBOLS, *SYMBOLS, 1, 2, 6]) for _ in range(rank)]
        feeds = [self.feeds(sizes) for sizes in self.samples]
        self.arrays = {}  # by value: what it holds at each sample
        for name, shape in self.input_shapes.items():
            self.arrays[self.g.input(name, shape)] = [feed[name] for feed in feeds]
        self.tensors, self.tables, self.numbers = list(self.input_shapes), [], []
        self.pools = []
        for _ in range(steps):
            self.step()
        self.model = self.g.model()

    def feeds(self, sizes):
        rng = np.random.default_rng(self.seed)
        return {
            name: rng.uniform(-1, 1, [sizes.get(dim, dim) for dim in shape]).astype(np.float32)
            for name, shape in self.input_shapes.items()
        }

    def is_valid_run(self, arrays):
        """ONNX Runtime also pools with a window that does not fit, which `constraints` rules out."""
        return all(window_fits(arrays[x], attrs) for x, attrs in self.pools)

    def step(self):
        """Applies a recipe to a float tensor, or to a small integer one that is made of sizes."""
        try:
            if self.chance(0.35):
                self.tables.append(self.rng.choice(ANY_TYPE + ON_TABLES)(self, self.table()))
            else:
                self.tensors.append(self.rng.choice(ANY_TYPE + ON_FLOATS)(self, self.tensor()))
        except Refused:
            pass

    def const(self, values, dtype=None):
        name = self.g.const(values, dtype)
        self.arrays[name] = [onnx.numpy_helper.to_array(self.g.weights[-1])] * len(self.samples)
        return name

    def ints(self, *values):
        return self.const(values, "int64")

    def op(self, op_type, /, *inputs, **attrs):
        outputs = self.g.op(op_type, *inputs, **attrs)
        try:
            results = self.run(self.g.nodes[-1])
        except Refused:
            self.g.nodes.pop()
            raise
        for k, name in enumerate(self.g.nodes[-1].output):
            self.arrays[name] = [result[k] for result in results]
        return outputs

    def run(self, node):
        alone, names = Graph(self.g.opset), [name for name in dict.fromkeys(node.input) if name]
        alone.nodes.append(node)
        for name in names:
            alone.input(name, None, self.arrays[name][0].dtype)
        try:
            runner = session(alone.model())
            results = [
                runner.run(None, {name: self.arrays[name][k] for name in names})
                for k in range(len(self.samples))
            ]
        except Exception as error:  # ONNX Runtime's errors share no narrower class
            raise Refused from error
        for arrays in zip(*results, strict=True):
            if any(a.size > MAX_ELEMENTS or a.ndim > MAX_RANK or a.ndim != arrays[0].ndim for a in arrays):
                raise Refused
        return results

    def with_list(self, op_type, x, name, values, since, **attrs):
        """For an op whose list of integers is an attribute before opset `since`, and then an input."""
        if self.g.opset < since:
            return self.op(op_type, x, **{name: values}, **attrs)
        return self.op(op_type, x, self.ints(*values), **attrs)

    def chance(self, probability):
        return self.rng.random() < probability

    def pick(self, *choices):
        return self.rng.choice(choices)

    def rank(self, x, at_least=0):
        if self.arrays[x][0].ndim < at_least:
            raise Refused
        return self.arrays[x][0].ndim

    def axes(self, rank, count=None):
        """Distinct axes, some counted from the end."""
        if rank < 1:
            raise Refused
        chosen = self.rng.sample(range(rank), count or self.rng.randint(1, min(rank, 2)))
        return [axis - self.pick(0, rank) for axis in chosen]

    def axis(self, x):
        return self.axes(self.rank(x), 1)[0]

    def tensor(self):
        return self.rng.choice(self.tensors[-3:] if self.chance(0.6) else self.tensors)

    def table(self):
        if self.tables and self.chance(0.6):
            return self.rng.choice(self.tables[-3:])
        entries = self.join([self.op("Shape", "image"), self.number(), self.ints(self.rng.randint(-3, 5))])
        return self.op("Reshape", entries, self.ints(*self.pick([6], [2, 3], [3, 2], [1, 3, 2])))

    def join(self, vectors):
        return self.op("Concat", *vectors, axis=0)

    def size(self, x, axis):
        """As a vector of one element, like every number here."""
        return self.op("Gather", self.op("Shape", x), self.ints(axis))

    def sizes(self, x):
        shape = self.op("Shape", x)
        return [self.op("Gather", shape, self.ints(axis)) for axis in range(self.rank(x, 1))]

    def scalar(self, number):
        return self.op("Reshape", number, self.ints())

    def number(self, depth=2):
        """Any small integer that follows the sizes, or a constant."""
        if self.chance(0.2):
            return self.ints(self.rng.randint(-3, 6))
        if self.numbers and self.chance(0.3):
            return self.rng.choice(self.numbers)
        if not depth or self.chance(0.3):
            x = self.tensor()
            return self.size(x, self.axis(x))
        number = self.pick(integer_math, integer_math, float_math, choice)(
            self, self.number(depth - 1), depth - 1
        )
        if any(abs(array[0]) > 200 for array in self.arrays[number]):
            raise Refused
        self.numbers.append(number)
        return number

    def count(self, modulus=5):
        """A number from 0 up to `modulus`, which keeps tensors small at any size."""
        if self.chance(0.5):
            return self.op("Mod", self.number(), self.ints(modulus))
        return self.op("Abs", self.op("Mod", self.number(), self.ints(modulus), fmod=1))


# Recipes for numbers.


def integer_math(r, a, depth):
    op = r.pick("Add", "Sub", "Sub", "Mul", "Div", "Div", "Mod", "Min", "Max", "Neg", "Abs", "Sign", "Pow")
    if op in ("Neg", "Abs", "Sign"):
        return r.op(op, a)
    if op == "Pow":
        return r.op(op, a, r.ints(r.pick(0, 1, 2)))
    if op in ("Div", "Mod"):
        b = r.ints(r.pick(2, 3, 4, -2, -3)) if r.chance(0.7) else r.size("image", r.pick(0, 2, 3))
        return r.op(op, a, b, **({"fmod": r.pick(0, 1)} if op == "Mod" else {}))
    return r.op(op, a, r.number(depth))


def float_math(r, a, depth):
    dtype, code = r.pick(("float32", TensorProto.FLOAT), ("float64", TensorProto.DOUBLE))
    real = r.op("Cast", a, to=code)
    for _ in range(r.pick(1, 1, 2, 3)):
        other = r.const([r.pick(2, 3, 7, 0.5, 1.5, -2, 0.25, 0.1, 0.7, 0.3, 1 / 3, 2 / 3, 1.1)], dtype)
        if r.chance(0.2):
            other = r.op("Cast", r.size("image", r.pick(2, 3)), to=code)
        real = r.op(r.pick("Mul", "Mul", "Div", "Div", "Add", "Sub", "Min", "Max"), real, other)
    if r.chance(0.8):
        real = r.op(r.pick("Floor", "Ceil", "Round", "Neg"), real)
    return r.op("Cast", real, to=TensorProto.INT64)


def choice(r, a, depth):
    b = r.number(depth)
    condition = r.op(r.pick("Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"), a, b)
    if r.chance(0.3):
        other = r.op("Not", r.op("Cast", r.number(0), to=TensorProto.BOOL))
        condition = r.op(r.pick("And", "Or", "Xor"), condition, other)
    if r.chance(0.2):
        return r.op("Cast", condition, to=TensorProto.INT64)
    return r.op("Where", condition, r.pick(a, r.number(0)), r.pick(b, r.number(0)))


# Recipes for tensors of any type.


def reshape(r, x):
    target = r.sizes(x)
    axis, style = r.rng.randrange(len(target)), r.pick("merge", "split", "shuffle")
    if style == "merge" and axis:
        target[axis - 1 : axis + 1] = [r.op("Mul", target[axis - 1], target[axis])]
    elif style == "split":
        for at in sorted({axis, r.rng.randrange(len(target))}, reverse=True):
            factor = r.ints(r.pick(1, 2, 2))
            target[at : at + 1] = [r.op("Div", target[at], factor), factor]
    else:
        r.rng.shuffle(target)
    for special in (r.ints(-1), r.ints(0), r.number(0)):
        if r.chance(0.25):
            target[r.rng.randrange(len(target))] = special
    # With allowzero, a -1 beside a 0 is invalid, though ONNX Runtime runs it.
    literal = r.g.opset >= 14 and r.chance(0.3) and all(r.arrays[size][0][0] >= 0 for size in target)
    return r.op("Reshape", x, r.join(target), **({"allowzero": 1} if literal else {}))


def flatten(r, x):
    return r.op("Flatten", x, axis=r.rng.randint(-r.rank(x), r.rank(x)))


def unsqueeze(r, x):
    return r.with_list("Unsqueeze", x, "axes", r.axes(r.rank(x) + 1, 1), since=13)


def squeeze(r, x):
    return r.op("Squeeze", x) if r.chance(0.2) else r.with_list("Squeeze", x, "axes", [r.axis(x)], since=13)


def transpose(r, x):
    return r.op("Transpose", x, perm=r.rng.sample(range(r.rank(x, 1)), r.rank(x)))


def cut(r, x):
    def bound():
        return r.number() if r.chance(0.5) else r.ints(r.pick(0, 1, 2, -1, -2, -5, 9, INT64_MAX, INT64_MIN))

    axes = r.axes(r.rank(x))
    starts, ends = r.join([bound() for _ in axes]), r.join([bound() for _ in axes])
    steps = r.ints(*(r.pick(1, 1, 1, 2, 3, -1, -1, -2) for _ in axes))
    return r.op("Slice", x, starts, ends, r.ints(*axes), steps)


def pad(r, x):
    pads = [
        r.count() if r.chance(0.25) else r.ints(r.pick(0, 0, 0, 1, 2, -1)) for _ in range(2 * r.rank(x, 1))
    ]
    return r.op("Pad", x, r.join(pads))


def expand(r, x):
    target = [r.pick(size, r.ints(1), r.count()) if r.chance(0.4) else size for size in r.sizes(x)]
    return r.op("Expand", x, r.join([r.count()] * r.pick(0, 1) + target))


def tile(r, x):
    repeats = [r.count(3) if r.chance(0.3) else r.ints(r.pick(1, 1, 2)) for _ in range(r.rank(x, 1))]
    return r.op("Tile", x, r.join(repeats))


def concat(r, x):
    axis = r.axis(x)
    part = r.op("Slice", x, r.number(), r.ints(INT64_MAX), r.ints(axis))
    other = r.tensor() if r.chance(0.3) else x
    if r.rank(other) != r.rank(x):
        raise Refused
    return r.op("Concat", *r.pick([other, part], [part, x, other]), axis=axis)


def split(r, x):
    axis, count = r.axis(x), r.pick(2, 3)
    if r.g.opset >= 13 and r.chance(0.5):
        first = r.count()
        sizes = r.join([first, r.op("Sub", r.size(x, axis), first)])
        return r.pick(*r.op("Split", x, sizes, axis=axis, outputs=2))
    attrs = {"num_outputs": count} if r.g.opset >= 18 else {}
    return r.pick(*r.op("Split", x, axis=axis, outputs=count, **attrs))


def gather(r, x):
    axis = r.axis(x)
    if r.chance(0.5):
        return r.op("Gather", x, r.const(r.pick(0, -1, 1, [0, -1], [[1], [0]])), axis=axis)
    places = r.op("Range", r.const(0), r.scalar(r.pick(r.size(x, axis), r.count())), r.const(r.pick(1, 2)))
    return r.op("Gather", x, r.op("Sub", places, r.const(r.pick(0, 1))), axis=axis)


def gather_or_scatter(r, x):
    rank = r.rank(x, 1)
    if r.chance(0.5):
        indices = r.const([[r.pick(0, -1, 1) for _ in range(r.rng.randint(1, rank))]])
        ops, attrs = ("GatherND", "ScatterND"), {}
    else:
        indices = r.const(np.full([1] * rank, r.pick(0, -1, 1)))
        ops, attrs = ("GatherElements", "ScatterElements"), {"axis": r.axis(x)}
    picked = r.op(ops[0], x, indices, **attrs)
    return picked if r.chance(0.5) else r.op(ops[1], x, indices, r.op("Neg", picked), **attrs)


def reduce(r, x):
    op, keep = r.pick("ReduceSum", "ReduceMax", "ReduceMin", "ReduceMean"), r.pick(0, 1)
    if r.chance(0.2):
        return r.op(op, x, keepdims=keep)
    return r.with_list(op, x, "axes", r.axes(r.rank(x)), 13 if op == "ReduceSum" else 18, keepdims=keep)


def top_k(r, x):
    axis = r.axis(x)
    k = r.op("ReduceMin", r.join([r.size(x, axis), r.count()]))
    return r.op("TopK", x, k, axis=axis, largest=r.pick(0, 1), outputs=2)[0]


def running_sum(r, x):
    return r.op("CumSum", x, r.const(r.axis(x)), exclusive=r.pick(0, 1), reverse=r.pick(0, 1))


def identity(r, x):
    return r.op("Identity", x)


# Recipes for small integer tensors.


def table_math(r, x):
    return r.op(r.pick("Add", "Sub", "Min", "Max"), x, r.pick(r.number(), r.table()))


def clip(r, x):
    return r.op("Clip", x, r.scalar(r.number()), r.scalar(r.number()))


def narrow_and_widen(r, x):
    narrow = r.op(
        "Cast", x, to=r.pick(TensorProto.INT32, TensorProto.INT8, TensorProto.UINT8, TensorProto.BOOL)
    )
    return r.op("Cast", narrow, to=TensorProto.INT64)


def arange(r, _):
    steps = r.op("Range", r.scalar(r.number()), r.scalar(r.number()), r.const(r.pick(1, 1, 2, 3, -1, -2)))
    return r.op(r.pick("Add", "Sub", "Mul"), *r.rng.sample([steps, r.const(r.pick(2, -3))], 2))


def nonzero(r, x):
    return r.op("NonZero", x)


# Recipes for float tensors.


def activation(r, x):
    return r.op(r.pick("Relu", "Tanh", "Sigmoid", "Abs", "Neg"), x)


def broadcast(r, x):
    return r.op(r.pick("Add", "Mul", "Max", "Sub"), x, r.tensor())


def filled(r, _):
    value = helper.make_tensor("value", TensorProto.FLOAT, [1], [0.5])
    return r.op("ConstantOfShape", r.join([r.count(9) for _ in range(r.pick(1, 2))]), value=value)


def float_range(r, _):
    limit = r.op("Cast", r.scalar(r.number()), to=TensorProto.FLOAT)
    return r.op("Range", r.const(r.pick(0.0, 0.5, -1.0)), limit, r.const(r.pick(1.0, 0.5, 3.0, 0.3, -2.0)))


def select_positive(r, x):
    flat = r.op("Reshape", x, r.ints(-1))
    positive = r.op("Greater", flat, r.const(0.0))
    if r.chance(0.5):
        return r.op("Compress", flat, positive)
    return r.op("Gather", flat, r.op("NonZero", positive))


def matmul(r, x):
    return r.op(
        "MatMul", x, r.op("Transpose", x, perm=[*range(r.rank(x, 2) - 2), r.rank(x) - 1, r.rank(x) - 2])
    )


def image(r, x):
    """`x` if it can pass for a batch of images that is not empty, and otherwise the input."""
    arrays = r.arrays[x]
    fits = all(a.ndim == 4 and a.size and a.shape[1] == arrays[0].shape[1] for a in arrays)
    return x if fits else "image"


def window(r):
    kernel = [r.pick(1, 2, 3), r.pick(1, 3)]
    attrs = {"kernel_shape": kernel, "strides": [r.pick(1, 2, 3), r.pick(1, 2)]}
    if r.chance(0.2):
        return attrs | {"auto_pad": r.pick("SAME_UPPER", "SAME_LOWER", "VALID")}
    return attrs | {"pads": [r.rng.randrange(size) for size in kernel * 2]}


def window_fits(array, attrs):
    pads = attrs.get("pads", [0] * 4)
    return attrs.get("auto_pad", "").startswith("SAME") or all(
        array.shape[2 + axis] + pads[axis] + pads[2 + axis] >= attrs["kernel_shape"][axis] for axis in (0, 1)
    )


def conv(r, x):
    x, attrs = image(r, x), window(r)
    channels = r.arrays[x][0].shape[1]
    op, lead = r.pick(("Conv", [4, channels]), ("Conv", [4, channels]), ("ConvTranspose", [channels, 4]))
    weight = np.random.default_rng(r.seed).uniform(-0.3, 0.3, lead + attrs["kernel_shape"])
    return r.op(op, x, r.const(weight, "float32"), **attrs)


def pool(r, x):
    x, attrs = image(r, x), window(r)
    if not all(window_fits(array, attrs) for array in r.arrays[x]):
        raise Refused
    pooled = r.op(r.pick("MaxPool", "AveragePool"), x, ceil_mode=r.pick(0, 1), **attrs)
    r.pools.append((x, attrs))
    return pooled


def resize(r, x):
    scales = r.const([1.0, 1.0, r.pick(2.0, 0.5, 1.5), r.pick(1.0, 2.0)])
    return r.op("Resize", image(r, x), r.const([], "float32"), scales)


def shuffle_pixels(r, x):
    return r.op(r.pick("DepthToSpace", "SpaceToDepth"), image(r, x), blocksize=2)


ANY_TYPE = [reshape, reshape, reshape, flatten, unsqueeze, squeeze, transpose, cut, cut, cut, pad, expand]
ANY_TYPE += [tile, concat, split, gather, gather_or_scatter, reduce, top_k, running_sum, identity]
ON_TABLES = [table_math, table_math, clip, narrow_and_widen, arange, arange, nonzero]
ON_FLOATS = [activation, broadcast, broadcast, filled, float_range, select_positive, matmul]
ON_FLOATS += [conv, conv, pool, pool, resize, shuffle_pixels]
