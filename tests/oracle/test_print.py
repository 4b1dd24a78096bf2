"""NumPy judges the slices and the statistics that `print` gives."""

import json
import os
import random

import numpy as np
import pytest

from driver import ask, flags, nndb, refusal, say
from graphs import Graph


def holding(folder, **arrays):
    g = Graph()
    for name, array in arrays.items():
        g.Identity(g.const(array, array.dtype, name))
    return g.save(folder)


def random_subscript(rng, shape):
    def bound():
        return rng.choice(["", rng.randint(-7, 7)])

    parts = [
        rng.choice(
            [
                f"{rng.randrange(-size, size)}",
                f"{bound()}:{bound()}",
                f"{bound()}:{bound()}:{rng.choice([-2, -1, 3])}",
            ]
        )
        for size in shape
    ]
    cut = rng.randint(0, len(shape))
    return ", ".join(rng.choice([parts, [*parts[:cut], "...", *parts[cut + 1 :]], parts[: cut or 1]]))


def test_subscripts_mean_what_they_do_in_numpy(tmp_path):
    w, rng = np.arange(120).reshape(2, 3, 4, 5), random.Random(0)
    asked = [f"w[{random_subscript(rng, w.shape)}]" for _ in range(400)] + ["w[1][::2][0, 1]"]
    run = nndb("--json", holding(tmp_path, w=w), *flags(f"print {text}" for text in asked))
    assert run.returncode == 0, run.stderr
    for text, line in zip(asked, run.stdout.splitlines(), strict=True):
        (value,), part = json.loads(line)["values"], eval(text)
        assert (value["shape"], value["contents"]) == (list(part.shape), part.ravel().tolist()), text


@pytest.mark.parametrize("text", ["w[2]", "w[0,0,0]", "w[::0]", "w[a]", "w[,]", "w[0][0][0]", "w[..., ...]"])
def test_a_bad_subscript_is_refused(tmp_path, text):
    assert text in refusal(holding(tmp_path, w=np.ones((2, 3))), f"print {text}")


def test_an_exact_name_wins_over_a_subscript(tmp_path):
    model = holding(tmp_path, **{"w": np.array([1, 2]), "w[0]": np.array([3, 4])})
    values = ask(model, "print w[0] w[1] w[0][1]")["values"]
    assert [value["contents"] for value in values] == [[3, 4], [2], [4]]


def test_statistics_are_those_of_the_finite_elements(tmp_path):
    rng = np.random.default_rng(0)
    spoilt = rng.normal(size=(50, 101)).astype("float32")
    spoilt[3, :5], spoilt[7, 1], spoilt[8, :2], spoilt[9, :4] = np.nan, np.inf, -np.inf, 0
    arrays = {"spoilt": spoilt, "offset": rng.normal(1e9, 1, 9000), "half": rng.normal(size=99).astype("f2")}
    for value in ask(holding(tmp_path, **arrays), "print is:param")["values"]:
        array = arrays[value["name"]].astype(float)
        finite = array[np.isfinite(array)]
        assert (value["min"], value["max"]) == (finite.min(), finite.max())
        assert [value["mean"], value["deviation"]] == pytest.approx([finite.mean(), finite.std()], 1e-9)
        counts = [np.isnan(array).sum(), np.isinf(array).sum(), (array == 0).sum()]
        assert [value["nan"], value["inf"], value["zero"]] == counts
        assert value["histogram"] == np.histogram(finite, 16)[0].tolist()


def test_extreme_and_odd_tensors(tmp_path):
    arrays = {
        "wide": np.array([-1.7e308, 1.7e308]),
        "tiny": np.array([0, 5e-324]),
        "lost": np.array([np.nan, -np.inf]),
        "empty": np.zeros((2, 0)),
        "few": np.array([3, 5, 5, 6]),
        "large": np.array([2**64 - 1, 1], "uint64"),
        "words": np.array(["a\x1b[2J", ""], object),
    }
    model = holding(tmp_path, **arrays)
    values = {value["name"]: value for value in ask(model, "print is:param")["values"]}
    assert (values["wide"]["mean"], values["wide"]["deviation"]) == (0, 1.7e308)
    assert (values["lost"]["contents"], values["lost"]["mean"]) == (["nan", "-inf"], None)
    assert (values["empty"]["contents"], values["few"]["histogram"]) == ([], [1, 0, 2, 1])
    assert values["words"]["contents"] == ["a\x1b[2J", ""]
    text = say(model, "print --all is:param")
    assert "\x1b" not in text and f"max   {2**64 - 1} at [0]" in text


def test_the_text_is_short_and_exact_where_it_can_be(tmp_path):
    model = holding(tmp_path, w=np.arange(3000, dtype="float32").reshape(30, 100), v=np.float32([0.1, 1 / 3]))
    assert say(model, "print w").splitlines()[:5] == [
        "w  float32[30, 100]",
        "  [[   0     1     2  ...    97    98    99]",
        "   [ 100   101   102  ...   197   198   199]",
        "   [ 200   201   202  ...   297   298   299]",
        "   ...",
    ]
    assert "max   2999 at [29, 99]" in say(model, "print w")
    assert say(model, "print v[1]") == f"v[1]  float32[] = {np.float32(1 / 3)!s}\n"
    assert max(map(len, say(model, "print --all w").splitlines())) <= 80
    assert nndb(model, "-c", "print w", env={**os.environ, "LC_ALL": "C"}).stdout.isascii()


def test_many_values_make_a_table(tmp_path):
    arrays = {f"w{i}": np.array([i, i + 2, np.nan]) for i in range(6)}
    lines = say(holding(tmp_path, **arrays), "print is:param").splitlines()
    assert len(lines) == 7 and lines[4].split() == ["w3", "float64[3]", "3", "5", "4", "1", "1", "NaN"]
