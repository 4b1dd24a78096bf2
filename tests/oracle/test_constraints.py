"""The conditions that `constraints` states hold exactly when ONNX Runtime's run succeeds."""

import itertools
import random

import pytest

from driver import ask, nndb, say
from graphs import Graph
from judge import random_inputs, session


def runs(runner, model, sizes):
    try:
        runner.run(None, random_inputs(model, sizes))
    except Exception:  # ONNX Runtime's errors have no base class of their own
        return False
    return True


def holds(answer, sizes):
    names = {"__builtins__": {"min": min, "max": max}, **sizes}
    return all(eval(constraint["condition"], names) for constraint in answer["constraints"])


def judged(g, folder, **ranges):
    """The answer, once it has been held against a run at every combination of the sizes."""
    model, answer = g.model(), ask(g.save(folder), "constraints")
    runner = session(model)
    for combination in itertools.product(*ranges.values()):
        sizes = dict(zip(ranges, combination, strict=True))
        assert holds(answer, sizes) == runs(runner, model, sizes), f"{texts(answer)} at {sizes}"
    return answer


def texts(answer):
    return [constraint["text"] for constraint in answer["constraints"]]


def length(g, x, axis):
    return g.Shape(x, start=axis, end=axis + 1)


def unet(levels, join, down, shape=("batch", 1, "height", 32)):
    g = Graph()
    x, skips = g.input("x", shape), []
    for _ in range(levels):
        skips.append(x)
        if down == "floor":
            x = g.Conv(x, g.weight(1, 1, 2, 2), strides=[2, 2])
        else:
            x = g.Conv(x, g.weight(1, 1, 3, 3), strides=[2, 2], pads=[1] * 4)
    for skip in reversed(skips):
        x = g.ConvTranspose(x, g.weight(1, 1, 2, 2), strides=[2, 2])
        x = g.Add(x, skip) if join == "Add" else g.Conv(g.Concat(x, skip, axis=1), g.weight(1, 2, 1, 1))
    return g


def test_five_skip_connections(tmp_path):
    answer = judged(unet(5, "Concat", "floor"), tmp_path, batch=[2], height=range(1, 100))
    assert texts(answer) == ["height % 32 = 0"]
    assert answer["free"] == ["batch"]
    [constraint] = answer["constraints"]
    assert (constraint["op"], constraint["symbols"]) == ("Concat", ["height"])


def test_every_node_that_is_needed_is_named(tmp_path):
    g = Graph()
    x = g.input("x", ["n"])
    for width in (2, 3, 4):
        g.Reshape(x, g.const([-1, width]))
    [constraint] = judged(g, tmp_path, n=range(1, 30))["constraints"]
    assert (constraint["text"], constraint["node_id"], constraint["other_node_ids"]) == ("n % 12 = 0", 2, [1])


@pytest.mark.parametrize("levels", [1, 2, 3])
@pytest.mark.parametrize("down", ["floor", "ceil"])
@pytest.mark.parametrize("join", ["Add", "Concat"])
def test_skip_connections(tmp_path, levels, join, down):
    g = unet(levels, join, down, shape=(1, 1, "height", "width"))
    answer = judged(g, tmp_path, height=range(1, 35), width=[1, 7, 8])
    assert [c["symbols"] for c in answer["constraints"]] == [["height"], ["width"]]


def test_a_cropped_skip_admits_several_remainders(tmp_path):
    g = Graph()
    half = g.Conv(g.input("x", [1, 1, "n"]), g.weight(1, 1, 1), strides=[2])
    low = g.Conv(half, g.weight(1, 1, 1), strides=[16])
    g.Concat(g.ConvTranspose(low, g.weight(1, 1, 16), strides=[16]), half, axis=1)
    assert texts(judged(g, tmp_path, n=range(1, 100))) == ["n % 32 in {0, 31}"]


@pytest.mark.parametrize("style", ["slice", "range"])
def test_position_table(tmp_path, style):
    g = Graph()
    x, table = g.input("x", ["batch", "seq", 2]), g.weight(512, 2)
    if style == "slice":
        positions = g.Slice(table, g.const([0]), length(g, x, 1))
    else:
        positions = g.Gather(table, g.Range(g.const(0), g.Squeeze(length(g, x, 1)), g.const(1)))
    g.Add(x, positions)
    answer = judged(g, tmp_path, batch=[1, 3], seq=[1, 2, 511, 512, 513, 1024])
    assert (texts(answer), answer["free"]) == (["seq <= 512"], ["batch"])


def test_position_table_after_a_past(tmp_path):
    g = Graph()
    x, past = g.input("x", ["seq", 2]), g.input("cache", ["past", 2])
    whole = g.Concat(past, x, axis=0)
    g.Add(whole, g.Slice(g.weight(8, 2), g.const([0]), length(g, whole, 0)))
    assert texts(judged(g, tmp_path, seq=range(1, 10), past=range(1, 10))) == ["past+seq <= 8"]


def test_hard_coded_reshape(tmp_path):
    g = Graph()
    g.Reshape(g.input("x", ["batch", 8]), g.const([1, 8]), name="flatten")
    [constraint] = judged(g, tmp_path, batch=range(1, 5))["constraints"]
    assert (constraint["text"], constraint["condition"]) == ("batch = 1", "batch == 1")
    assert (constraint["node"], constraint["op"]) == ("flatten", "Reshape")
    assert say(g.save(tmp_path), "constraints").startswith("batch = 1  @0 Reshape flatten\n")


def test_one_size_settles_another(tmp_path):
    g = Graph()
    x = g.input("x", ["batch", "seq"])
    g.Reshape(x, g.const([6]))
    g.Concat(x, g.weight(2, 1), axis=1)
    assert texts(judged(g, tmp_path, batch=range(1, 7), seq=range(1, 7))) == ["batch = 2", "seq = 3"]


def test_a_product_that_must_be_one(tmp_path):
    g = Graph()
    x = g.Conv(g.input("x", ["batch", 1, "h", "w"]), g.weight(3, 1, 1, 1), strides=[4, 4])
    g.Reshape(x, g.const([1, 3]))
    answer = judged(g, tmp_path, batch=[1, 2], h=range(1, 7), w=range(1, 7))
    assert texts(answer) == ["batch = 1", "h <= 4", "w <= 4"]


def test_patches(tmp_path):
    g = Graph()
    x = g.input("x", ["batch", "h", "w"])
    rows, columns = (g.Div(length(g, x, axis), g.const([4])) for axis in (1, 2))
    g.Reshape(x, g.Concat(length(g, x, 0), rows, columns, g.const([16]), axis=0), allowzero=1)
    answer = judged(g, tmp_path, batch=[1, 2], h=range(1, 13), w=range(1, 13))
    assert texts(answer) == ["h % 4 = 0", "w % 4 = 0"]


def test_stack_of_convolutions(tmp_path):
    g = Graph()
    x = g.input("x", [1, 1, "samples"])
    for kernel, stride in [(10, 5), (3, 2), (3, 2), (3, 2), (3, 2), (2, 2), (2, 2)]:
        x = g.Conv(x, g.weight(1, 1, kernel), strides=[stride])
    answer = judged(g, tmp_path, samples=[1, 9, 10, 80, 240, 399, 400, 401, 16000])
    assert texts(answer) == ["samples >= 400"]


def test_relation_between_symbols(tmp_path):
    g = Graph()
    whole = g.Concat(g.input("cache", [1, "past"]), g.input("x", [1, "seq"]), axis=1)
    mask = g.input("mask", [1, "mask_len"])
    g.Add(g.Add(whole, mask), whole)
    sizes = {"past": [1, 2], "seq": [1, 2], "mask_len": range(1, 6)}
    assert texts(judged(g, tmp_path, **sizes)) == ["mask_len = past+seq or mask_len = 1"]
    g.Concat(whole, mask, axis=0)
    assert texts(judged(g, tmp_path, **sizes)) == ["mask_len = past+seq"]


def test_a_bound_is_stated_as_its_node_has_it(tmp_path):
    g = Graph()
    x = g.input("x", ["n"])
    g.Add(x, g.Slice(g.weight(64), g.const([0]), g.Shape(x)))
    g.Reshape(x, g.const([-1, 5]))
    answer = judged(g, tmp_path, n=range(1, 80))
    assert [(c["text"], c["op"]) for c in answer["constraints"]] == [
        ("n % 5 = 0", "Reshape"),
        ("n <= 64", "Add"),
    ]


def test_contradiction(tmp_path):
    g = Graph()
    x = g.input("x", ["n"])
    g.Reshape(x, g.const([-1, 2]))
    g.Reshape(g.Concat(x, g.weight(1), axis=0), g.const([-1, 4]))
    answer = judged(g, tmp_path, n=range(1, 20))
    assert answer["contradictory"]
    assert [(c["text"], c["conflicts"]) for c in answer["constraints"]] == [
        ("n % 2 = 0", False),
        ("n % 4 = 3", True),
    ]
    assert "no sizes work" in say(g.save(tmp_path), "constraints")
    assert "n is not free" in nndb(g.save(tmp_path), "-c", "assert free n").stderr


def test_what_is_not_about_inputs(tmp_path):
    g = Graph()
    g.Reshape(g.NonZero(g.input("x", ["n"])), g.const([-1, 2]))
    g.op("Mystery", "x", domain="custom")
    answer = ask(g.save(tmp_path), "constraints")
    assert (answer["constraints"], answer["free"]) == ([], ["n"])
    assert (answer["left_out"], answer["unchecked"]) == (1, 1)
    assert "n may not be free" in nndb(g.save(tmp_path), "-c", "assert free n").stderr


def random_step(g, rng, x):
    """Another vector, of a length that follows from this one's and is never zero."""
    size = rng.randint(2, 5)
    match rng.choice(["stride", "pad", "tile", "cut", "conv"]):
        case "stride":
            return g.Slice(x, g.const([0]), g.const([2**62]), g.const([2]), g.const([size]))
        case "pad":
            return g.Pad(x, g.const([0, 0, 0, 0, 0, size]))
        case "tile":
            return g.Tile(x, g.const([1, 1, size]))
        case "cut":
            return g.Slice(x, g.const([0]), g.const([size * 7]), g.const([2]))
        case "conv":
            return g.Conv(x, g.weight(1, 1, size), strides=[rng.randint(1, 3)])


@pytest.mark.parametrize("seed", range(60))
def test_random_graphs(tmp_path, seed):
    rng, g = random.Random(seed), Graph()
    ranges = {"n": range(1, 70)} if seed % 3 else {"n": range(1, 15), "m": range(1, 9)}
    values = [g.input(f"x{name}", [1, 1, name]) for name in ranges]
    for _ in range(5):
        values.append(random_step(g, rng, rng.choice(values)))
    for _ in range(rng.randint(1, 2)):
        a, b = rng.sample(values, 2)
        match rng.choice(["add", "add", "concat", "fold", "square"]):
            case "add":
                values.append(g.Add(a, b))
            case "concat":
                g.Concat(a, b, axis=1)
            case "fold":
                g.Reshape(a, g.const([-1, rng.randint(2, 9)]))
            case "square":
                g.Reshape(g.Mul(g.Transpose(a, perm=[0, 2, 1]), b), g.const([-1, rng.randint(2, 9)]))
    if ask(g.save(tmp_path), "constraints")["unchecked"]:  # a clash at every size
        assert not runs_at_all(g, ranges)
    else:
        judged(g, tmp_path, **ranges)


def runs_at_all(g, ranges):
    try:
        runner = session(g.model())
    except Exception:
        return False
    every = (dict(zip(ranges, sizes, strict=True)) for sizes in itertools.product(*ranges.values()))
    return any(runs(runner, g.model(), sizes) for sizes in every)
