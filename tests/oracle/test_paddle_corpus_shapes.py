"""Every value of the published programs that come without weights, against Paddle with seeded ones."""

import math
import shutil

import numpy as np
import pytest

from descs import record
from driver import ask
from judge import judge_value
from paddle_models import corpus, paddle_executes
from running import answers, assert_same, members


def write_seeded_weights(model):
    """Vectors are positive, since some are variances."""
    rng = np.random.default_rng(0)
    with open(model.with_suffix(".pdiparams"), "wb") as file:
        for value in sorted(ask(model, "values is:param")["values"], key=lambda each: each["name"]):
            shape = value["shape"]
            assert value["dtype"] == "float32"
            spread = 1 / math.sqrt(math.prod(shape[1:]))
            numbers = rng.normal(0, spread, shape) if len(shape) > 1 else rng.uniform(0.3, 0.6, shape)
            file.write(record(numbers.astype(np.float32)))


@pytest.mark.parametrize(
    ("path", "shape"),
    [
        ("ppocr_v4_rec/inference.pdmodel", (2, 3, 48, 75)),
        ("slanet_while/inference.pdmodel", (2, 3, 70, 100)),
        ("pir_slanet_while/inference.json", (2, 3, 70, 100)),
        ("pir_lcnet_cls/inference.json", (2, 3, 80, 160)),
    ],
)
def test_each_value_outside_the_loop(path, shape, tmp_path):
    source = corpus(path)
    model, exposed = tmp_path / source.name, tmp_path / f"exposed{source.suffix}"
    inputs, ours = tmp_path / "inputs.npz", tmp_path / "ours.npz"
    shutil.copy(source, model)
    write_seeded_weights(model)
    np.savez(inputs, x=np.random.default_rng(1).random(shape, np.float32))

    nodes = ask(model, "show is:input..")["nodes"]
    outermost = " ".join(f"@{node['id']}" for node in nodes if "within" not in node)
    *_, info = answers(model, f"output add {outermost}", f"save {exposed}", "info")
    answers(model, f"run {inputs}", f"dump is:output -o {ours}")
    names = [value["name"] for value in info["outputs"]]
    wanted = dict(zip(names, paddle_executes(exposed, inputs), strict=True))
    sizes = {f"x_dim{axis}": size for axis, size in enumerate(shape)}
    assert len(wanted) > 100
    for stated in info["outputs"]:
        # The count of rounds, which the data decide, is a symbol of its own.
        assert judge_value(stated, wanted[stated["name"]], sizes) or "slice_" in stated["shape"][1], stated
    got = members(ours)
    assert_same(list(got.values()), [wanted[name] for name in got], tolerance=1e-3)
