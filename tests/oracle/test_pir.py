"""Reading and saving Paddle 3's PIR, with Paddle's own results as the judge."""

import json
import random
import shutil

import pytest

from driver import ask, nndb, refusal, say
from paddle_models import corpus, paddle_case, paddle_runs
from running import answers, assert_same, members

WRITES = "reread reshaped in_branch in_loop twins carried_twins unset lists array masked wasteful".split()
ROUNDS = 40
MODELS = [("control", ""), ("classifier", ""), *(("writes", name) for name in WRITES)]


def model_of(case, folder=""):
    return paddle_case(case, f"{folder or '.'}/model.json")


def samples(model):
    """Each file of inputs, with Paddle's outputs for it."""
    for inputs in sorted(model.parent.glob("inputs*.npz")):
        yield inputs, list(members(inputs.with_name(inputs.name.replace("in", "out", 1))).values())


def main_ops(program):
    return program["program"]["regions"][0]["blocks"][0]["ops"]


def find_op(program, tag):
    return next(op for op in main_ops(program) if op["#"] == tag)


def attribute(name, tag, data):
    return {"N": name, "AT": {"#": tag, "D": data}}


@pytest.fixture
def altered(tmp_path):
    """Writes a copy of a model, whose JSON a function has changed."""

    def alter(change, model=None):
        model = model or model_of("control")
        program = json.loads(model.read_text())
        change(program)
        for weights in model.parent.glob("model.pdiparams"):
            shutil.copy(weights, tmp_path)
        (tmp_path / "model.json").write_text(json.dumps(program))
        return tmp_path / "model.json"

    return alter


def meaning(path):
    """A program without its ids: each op with what it reads. Lists are taken apart."""
    values, lines = {0: None}, []

    def walk(block):
        for place, argument in enumerate(block["args"]):
            values[argument["#"]] = ["argument", len(lines), place, argument["TT"]]
        for op in block["ops"]:
            operands = [values[operand["%"]] for operand in op.get("I", [])]
            results = op["O"] if isinstance(op["O"], list) else [op["O"]]
            if op["#"] == "0.combine":
                values[results[0]["%"]] = operands
                continue
            if op["#"] == "0.split":
                values.update(zip((result["%"] for result in results), operands[0], strict=True))
                continue
            for place, result in enumerate(results):
                count = len(result["TT"]["D"]) if result["TT"]["#"] == "0.t_vec" else None
                name = f"{len(lines)}.{place}"
                values[result["%"]] = name if count is None else [f"{name}.{i}" for i in range(count)]
            rest = {key: op[key] for key in op.keys() - {"I", "O", "regions"}}
            lines.append([rest, operands, [result["TT"] for result in results]])
            for region in op.get("regions", []):
                lines.append(len(region["blocks"]))
                for inner in region["blocks"]:
                    walk(inner)

    program = json.loads(path.read_text())
    walk(program["program"]["regions"][0]["blocks"][0])
    return program["base_code"], lines


@pytest.mark.parametrize(("case", "folder"), MODELS)
def test_runs_as_paddle_does(case, folder, tmp_path):
    model = model_of(case, folder)
    commands = [
        command
        for i, (inputs, _) in enumerate(samples(model))
        for command in (f"run {inputs}", f"dump is:output -o {tmp_path}/{i}.npz")
    ]
    info, check, *_ = answers(model, "info", "check", *commands)
    assert info["format"] == "paddle-pir"
    assert {problem["kind"] for problem in check["problems"]} <= {"unused", "dead"}
    for i, (_, wanted) in enumerate(samples(model)):
        got = members(tmp_path / f"{i}.npz")
        assert_same([got[output["name"]] for output in info["outputs"]], wanted, 1e-4)


def test_paddle_runs_what_is_saved(tmp_path):
    """As it was read, and after an edit, which has the writer work out types and guard writes."""
    jobs, wanted = [], []
    for i, model in enumerate(model_of(*each) for each in MODELS):
        paths = [tmp_path / f"{i}-{state}.json" for state in ("same", "edited")]
        say(
            model,
            f"save {paths[0]}",
            "pass simplify",
            "rename @0 first" if i < 2 else "info",
            f"save {paths[1]}",
        )
        for inputs, outputs in samples(model):
            jobs += [(path, members(inputs)) for path in paths]
            wanted += [outputs] * 2
    for job, got, outputs in zip(jobs, paddle_runs(*jobs), wanted, strict=True):
        print(job[0])
        assert_same(got, outputs, 1e-4)


@pytest.mark.parametrize("case", ["control", "classifier"])
def test_a_save_gives_the_same_bytes(case, tmp_path):
    model = model_of(case)
    say(model.parent, f"save {tmp_path}/model.json")
    for name in ("model.json", "model.pdiparams"):
        assert (tmp_path / name).read_bytes() == model.with_name(name).read_bytes()


@pytest.mark.parametrize("folder", ["pir_lcnet_cls", "pir_slanet_while"])
def test_published_programs(folder, tmp_path):
    model = corpus(folder) / "inference.json"
    check, _ = answers(model, "check", f"save {tmp_path}/model.json")
    assert [problem["message"][:14] for problem in check["problems"]] == ["the weights in"]
    assert meaning(tmp_path / "model.json") == meaning(model)


def test_structure():
    nodes = ask(model_of("control"), "nodes")["nodes"]
    loop = next(node for node in nodes if node["op"] == "while")
    assert loop["inputs"] == ["", "less_than_0", "full_0", "x"]
    assert [node["op"] for node in nodes if node.get("within") == loop["id"]][:3] == ["matmul", "add", "tanh"]
    assert (nodes[-1]["scope"], nodes[-1]["outputs"]) == ("Linear_1", ["fetch_name_0"])
    [joined] = ask(model_of("writes", "lists"), "show op:concat")["nodes"]
    assert joined["input_slots"][:4] == ["X"] * 4
    assert joined["inputs"][:4] == [f"split_with_num_0.{i}" for i in (3, 2, 1, 0)]


def test_names_outlive_an_edit(tmp_path):
    saved = tmp_path / "model.json"
    before = ask(model_of("classifier"), "pass simplify", "rename relu_3 mine", f"save {saved}", "nodes")
    assert [node["outputs"] for node in ask(saved, "nodes")["nodes"]] == [
        node["outputs"] for node in before["nodes"]
    ]


def test_bound_sizes_are_saved(tmp_path):
    say(model_of("control"), "bind x_dim0=2", f"save --shapes {tmp_path}/model.json")
    program = json.loads((tmp_path / "model.json").read_text())
    fed = find_op(program, "1.data")
    assert attribute("shape", "1.a_intarray", [2, 8]) in fed["A"]
    assert fed["O"][0]["TT"]["D"][1] == find_op(program, "1.if")["O"][0]["TT"]["D"][1] == [2, 8]


def test_what_is_unknown_survives(altered, tmp_path):
    def estrange(program):
        find_op(program, "1.while")["#"] = "3.repeat"
        find_op(program, "1.if")["#"] = "onednn_op.choose"
        find_op(program, "onednn_op.choose")["regions"].append({"#": "region_9", "blocks": []})
        mean = find_op(program, "1.mean")
        mean["#"], mean["extra"] = "1.median_of_sorts", [1, 2]
        mean["I"] += [{"%": 0}]
        mean["O"] += [{"%": 900, "TT": {"#": "1.t_selected_rows", "D": [1]}}, {"%": 901, "TT": {"#": "NULL"}}]
        mean["OA"][0]["AT"]["D"] *= 3
        mean["A"] += [
            attribute("turn", "0.a_c64", [1.5, -2.0]),
            attribute("mixed", "0.a_array", [{"#": "0.a_i32", "D": 1}, {"#": "0.a_str", "D": "a\0b"}]),
            attribute("large", "0.a_i64", 2**62 + 1),
            attribute("scalar", "1.a_scalar", ["int32", 4]),
            attribute("where", "1.a_place", [2, 1, ""]),
            {"N": "far", "AT": {"#": "0.a_f32", "VD": "-INF"}},
        ]

    model = altered(estrange)
    check, _ = answers(model, "check", f"save {tmp_path}/again.json")
    unknown = [each["message"] for each in check["problems"] if each["message"].startswith("unknown op")]
    assert [message.split()[2] for message in unknown] == [
        f"pd_op.{name}" for name in ("custom_op.repeat", "median_of_sorts", "onednn_op.choose")
    ]
    assert meaning(tmp_path / "again.json") == meaning(model)


def test_persistable_data_is_a_weight(altered):
    def as_data(program):
        ops = main_ops(program)
        flags = [attribute("persistable", "0.a_array", [{"#": "0.a_bool", "D": True}])]
        name = attribute("name", "0.a_str", ops[0]["A"][3])
        ops[0] = {"#": "1.data", "I": [], "O": [ops[0]["O"]], "A": [name], "OA": flags}

    weight = "print linear_1.b_0"
    assert say(altered(as_data), weight) == say(model_of("control"), weight)


def test_a_write_through_a_view_is_refused(altered):
    def write_to_view(program):
        find_op(program, "1.tanh").update({"#": "1.tanh_", "I": [{"%": 6}]})

    assert "after a write to a view" in refusal(
        altered(write_to_view, model_of("writes", "reshaped")), "info"
    )


def test_an_extra_operand_is_not_ignored(altered):
    model = altered(lambda program: find_op(program, "1.add")["I"].append({"%": 1}))
    assert "operand" in refusal(model, "run")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda p: p["base_code"].update(magic="other"), "not a Paddle program"),
        (lambda p: p["base_code"].update(version=99), "version 99 of PIR"),
        (lambda p: p["program"].update(regions=[]), "0 regions"),
        (lambda p: find_op(p, "1.mean").pop("I"), "`I` of 1.mean is missing"),
        (lambda p: find_op(p, "1.mean").pop("#"), "an op has no name"),
        (lambda p: find_op(p, "1.mean")["O"][0].update({"%": "7"}), "id of a value is not an integer"),
        (lambda p: find_op(p, "1.mean")["O"][0].update({"%": 1}), "two values have the id 1"),
        (lambda p: find_op(p, "1.mean").update({"#": "0.split"}), "members that no list has"),
        (lambda p: find_op(p, "1.data").update(A=[]), "has no name"),
    ],
)
def test_refusals(altered, change, message):
    assert message in refusal(altered(change), "info")


def test_a_cut_file_and_a_dangling_id(altered, tmp_path):
    model = altered(lambda program: find_op(program, "1.mean")["I"][0].update({"%": 13}))
    problems = ask(model, "check", status=1)["problems"]
    assert problems[0]["message"].startswith("nothing defines the input `id_13`")
    assert "nothing defines `id_13`" in refusal(model, f"save {tmp_path}/again.json")
    assert not (tmp_path / "again.json").exists()
    model.write_text(model.read_text()[:900])
    assert "damaged at byte 900" in refusal(model, "info")


def test_damage_never_crashes(altered, tmp_path):
    chance = random.Random(7)
    strangers = [None, 0, -1, 3, 2**62, 0.5, "", "1.while", "0.combine", "0.t_vec", "2.yield", [], {}, [[]]]

    def places(holder):
        for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
            yield holder, key
            if isinstance(holder[key], dict | list):
                yield from places(holder[key])

    def damage(program):
        spots = list(places(program["program"]))
        for holder, key in chance.sample(spots, 3):
            other, its = chance.choice([spot for spot in spots if spot[1] == key])
            holder[key] = json.loads(json.dumps(chance.choice([chance.choice(strangers), other[its]])))

    commands = ["check", "render", "pass simplify", f"save {tmp_path}/again.json"]
    for _ in range(ROUNDS):
        model = altered(damage, model_of(*chance.choice([MODELS[0], *MODELS[2:]])))
        run = nndb("-k", model, *(word for command in commands for word in ("-c", command)))
        assert run.returncode in (0, 1), model.read_text()
