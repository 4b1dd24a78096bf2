"""Holds the manual pages against the command table."""

import json
import re
import subprocess

import pytest

from driver import ROOT, ask, nndb

COMMANDS = ask(ROOT / "examples" / "resnet18.onnx", "help")["commands"]


def rendered(mdoc):
    text = subprocess.run(["mandoc", "-Tascii", "-Owidth=400"], input=mdoc, capture_output=True, text=True)
    return re.sub(".\b", "", text.stdout)


def entries(page):
    """The text under each `.It Ic NAME`."""
    pieces = re.split(r"^(?=\.It Ic |\.Sh )", (ROOT / "man" / page).read_text(), flags=re.M)
    return {piece.split()[2]: piece for piece in pieces if piece.startswith(".It Ic ")}


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command["name"])
def test_a_command_is_in_the_manual_with_its_flags_and_an_example(command):
    entry = entries("nndb-commands.7")[command["name"]]
    assert re.search(rf"^(\.Dl |\(nndb[^)]*\) )(.*; )?{command['name']}\b", entry, re.M)
    for flag in command["flags"]:
        assert re.search(rf"Fl -{flag['name']}\b", entry)
        assert not flag["letter"] or re.search(rf"Fl {flag['letter']}\b", entry)


def test_the_manual_has_no_command_that_nndb_lacks():
    assert set(entries("nndb-commands.7")) == {command["name"] for command in COMMANDS}


def test_every_option_is_in_the_manual_and_in_the_usage():
    page, usage = rendered((ROOT / "man" / "nndb.1").read_text()), nndb("--help").stdout
    source = (ROOT / "repl" / "main.c").read_text()
    options = [f"--{name}" for name in re.findall(r'\{ "([a-z-]+)", (?:no|required)_argument', source)]
    options += [f"-{letter}" for letter in re.search(r'argv, "(.*?)"', source)[1].replace(":", "")]
    assert len(options) > 10
    for option in options:
        assert all(re.search(rf"\s{option}\b", text) for text in (page, usage)), option


def test_every_pass_is_in_the_manual_with_its_options_and_a_before_and_after():
    manual, passes = entries("nndb-passes.7"), json.loads(nndb("--json", "-c", "passes").stdout)["passes"]
    assert set(manual) == {entry["name"] for entry in passes}
    for entry in passes:
        assert re.search(r"^before .*^after ", manual[entry["name"]], re.M | re.S), entry["name"]
        assert all(f"Cm {option['name']}" in manual[entry["name"]] for option in entry["options"])
