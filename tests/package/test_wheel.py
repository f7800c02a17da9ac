"""The wheel of `./run wheel`, in a Python environment of its own, outside the checkout."""

import os
import re
import sys

import pytest
from conftest import BIN, ROOT
from installation import call


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Runs one of the environment's programs, and returns what it printed."""
    folder = tmp_path_factory.mktemp("wheel")
    variables = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
    variables |= {"RESIDUA_CACHE": str(folder), "OMP_NUM_THREADS": "1"}
    call(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", folder / "env")

    def run(program, *words):
        return call(folder / "env/bin" / program, *words, cwd=folder, env=variables)

    (wheel,) = (BIN.parent / "wheels").glob("residua-*.whl")
    run("python", "-m", "pip", "install", wheel, "neuraloperator==2.0.0")
    return run


def test_the_command_and_the_package_find_their_problems_and_figures(installed):
    printed = installed("residua", "train", "predator-prey", "--out", "run.h5", "--json")
    installed("residua", "plot", "run.h5")
    script = """if True:
        import pathlib, residua
        assert "site-packages" in residua.__file__
        assert (pathlib.Path(residua.__file__).parent / "py.typed").exists()
        print(residua.train("predator-prey").summary["parameter_hash"], end="")"""
    assert f'"{installed("python", "-c", script)}"' in printed


def example(installed, name):
    return installed("python", ROOT / "examples/python" / name)


def test_the_inverse_example_finds_its_diffusivity(installed):
    value, error = re.search(r"kappa = (\S+) \+- (\S+)", example(installed, "inverse.py")).groups()
    assert abs(float(value) - 0.2) < 3 * float(error) < 0.005


def test_the_oracle_example_solves_its_equation(installed):
    printed = example(installed, "oracle.py")
    assert int(re.search(r"corrected (\d+)", printed)[1]) > 0
    assert float(re.search(r"rel-L2 (\S+)", printed)[1]) < 1e-2


def test_the_operators_example_finds_the_true_order(installed):
    printed = example(installed, "operators.py")
    ranked = re.findall(r"^ +\d .* (fno_\S+)$", printed, re.MULTILINE)
    assert len(ranked) == 3 and f"true errors: {', '.join(ranked)}" in printed


def test_the_stubs_type_a_users_script(installed):
    installed("python", "-m", "mypy", "--strict", ROOT / "examples/python/inverse.py")
    with pytest.raises(AssertionError, match="arg-type"):
        installed("python", "-m", "mypy", "-c", "import residua; residua.train('a', steps='many')")


def test_the_run_time_environment_has_the_same_pins():
    def pins(name):
        found = re.findall(r"^  - (\S+)", (ROOT / name).read_text(), re.MULTILINE)
        return {pin.replace("-devel", "") for pin in found}

    assert pins("environment-runtime.yml") < pins("environment.yml")
