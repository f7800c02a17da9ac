"""`mpirun -n N residua train`: one run whose points the ranks share."""

import json
import signal
import time

import h5py
import numpy as np
import pytest
from test_interruptions import ending, started

HEAT = """
fields = ["u"]
domain = { t = [0, 0.1], x = [0, 1] }
equations.pde = "u_t - u_xx"
initial.u = "sin(pi*x)"
boundary = [{ sides = ["x_min", "x_max"], residual = "u" }]
exact.u = "exp(-pi^2*t)*sin(pi*x)"
reference.grid = [11, 21]
"""
ADAM = ("train", "heat.toml", "--optimizer", "adam", "--precision", "float64", "--threads", 1)
ADAM += ("--set", "model={width=8,depth=2}", "--set", "train={batch=64,causal=true}")


@pytest.fixture(autouse=True)
def problem(tmp_path):
    (tmp_path / "heat.toml").write_text(HEAT)


def parameters(path):
    with h5py.File(path) as run:
        return run["state/parameters"][:]


def test_gauss_newton_on_three_ranks_equals_one_and_speaks_once(residua):
    train = ("train", "heat.toml", "--steps", 10, "--threads", 1)
    alone, done = residua.json(*train), residua(*train, "--json", ranks=3)
    assert json.loads(done.stdout)["rel_l2"] == pytest.approx(alone["rel_l2"], rel=1e-4)
    assert done.stderr.count("desk scale") == done.stderr.count("3 ranks shared the points") == 1


def test_ranks_share_one_clock(residua):
    result = residua.json("train", "heat.toml", "--time", 1, "--threads", 1, ranks=2)
    assert result["status"] == "done"
    assert result["ending"] in ("budget", "tolerance", "stall") and result["steps"] > 1


def test_a_checkpoint_resumes_on_another_number_of_ranks(residua, tmp_path):
    train = (*ADAM, "--method", "oracle", "--steps", 600, "--fork", 595)
    train += ("--set", "oracle={rows=32,cg_steps=2}", "--set", "train.checkpoint_seconds=0")
    with started(residua, *train, "--out", "shared.h5", ranks=2) as process:
        while not (tmp_path / "shared.h5.checkpoint").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGUSR1)
        assert ending(process, 75)[1].count("stopped on request") == 1
    train = train[:-2]
    assert "carrying on" in residua(*train, "--out", "shared.h5", ranks=3).stderr
    residua(*train, "--out", "alone.h5")
    assert np.allclose(
        *(parameters(tmp_path / name) for name in ("shared.h5", "alone.h5")), atol=1e-7
    )
    assert "already holds" in residua(*train, "--out", "shared.h5", ranks=2).stderr


def test_bad_input_is_refused_once(residua):
    message = residua(*ADAM, "--set", "train.lrr=1", ranks=2, code=2).stderr
    assert message.count("did you mean `lr`") == 1
