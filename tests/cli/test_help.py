"""`residua --help`, and each command's own."""

import re

FLAG = r"--[a-z][a-z-]*"


def test_each_command_has_an_example_that_fits_its_flags(residua):
    commands = re.findall(r"^  (\w+) ", residua("--help").stdout, re.MULTILINE)
    assert "train" in commands
    for command in commands:
        text = residua(command, "--help").stdout
        assert f"\nexample: residua {command} " in text, text
        description, examples = text.split("\nexample: ")
        listed = set(re.findall(rf"^  ({FLAG})", description, re.MULTILINE))
        required = set(re.findall(FLAG, description.splitlines()[0]))
        for example in examples.splitlines():
            assert required <= set(re.findall(FLAG, example)) <= listed, example
