"""The polish, as `residua train` and the study `polish` use it."""

import json

import h5py
import numpy as np
import pytest

HEAT = """
fields = ["u"]
domain = { t = [0, 1], x = [-1, 1], periodic = ["x"] }
equations.pde = "u_t - 0.1*u_xx"
initial.u = "sin(pi*x)"
exact.u = "exp(-0.1*pi^2*t)*sin(pi*x)"
model = { width = 16, depth = 2 }
train = { steps = 400, batch = 128, lr = 0.01 }
polish.rows = 192
"""
SMOKE = ("train", "burgers", "--scale", "smoke")


def stored_train_settings(path):
    with h5py.File(path) as file:
        return json.loads(file.attrs["settings"])["train"]


@pytest.mark.parametrize("flags", [(), ("--model", "piratenet", "--set", "train.windows=2")])
def test_it_takes_a_rough_network_close_to_the_exact_solution(residua, tmp_path, flags):
    (tmp_path / "heat.toml").write_text(HEAT)
    fork = 160 if flags else 360
    native = residua.json("train", "heat.toml", *flags, "--method", "native")
    words = ("train", "heat.toml", *flags, "--method", "polish", "--fork", fork, "--out", "run.h5")
    assert residua.json(*words)["rel_l2"] < min(1e-4, native["rel_l2"] / 10)

    with h5py.File(tmp_path / "grid.h5", "w") as file:
        t = file["t"] = np.linspace(0.013, 0.99, 17)
        x = file["x"] = np.linspace(-0.98, 0.97, 23)
    residua("predict", "run.h5", "--on", "grid.h5", "--out", "u.h5")
    with h5py.File(tmp_path / "u.h5") as file:
        exact = np.outer(np.exp(-0.1 * np.pi**2 * t), np.sin(np.pi * x))
        assert np.abs(file["u"][()] - exact).max() < 3e-4


def test_what_is_named_or_laid_out_decides_the_method(residua, tmp_path):
    cases = {
        (): "gauss-newton",
        ("--optimizer", "soap"): "native",
        ("--fork", "10"): "native",
        ("--set", "train={warmup=2, decay_steps=9}"): "native",
        ("--set", "train.physics=false"): "native",
        ("--model", "mlp"): "polish",  # Its 12,000 weights are too many for Gauss-Newton.
    }
    for index, (flags, method) in enumerate(cases.items()):
        told = residua(*SMOKE, *flags, "--out", f"{index}.h5").stderr
        assert ("add --method polish" in told) == ("--fork" in flags)
        assert stored_train_settings(tmp_path / f"{index}.h5")["method"] == method
    assert "add --method polish" in residua.refusal(*SMOKE, "--out", "5.h5")
    checked = residua.json("check", "burgers", "--scale", "smoke")
    assert checked["settings"]["train"] == stored_train_settings(tmp_path / "0.h5")


def test_a_polished_run_extends_to_the_bits_of_a_longer_one(residua):
    words = (*SMOKE, "--set", "train={warmup=2, decay_steps=9}")
    residua(*words, "--method", "polish", "--steps", 50, "--out", "run.h5")
    longer = (*words, "--method", "polish", "--steps", 55, "--fork", 48)
    extended = residua(*longer, "--out", "run.h5", "--json")
    assert "carrying on from step 50" in extended.stderr
    whole = residua.json(*longer)
    assert json.loads(extended.stdout)["parameter_hash"] == whole["parameter_hash"]


def test_the_study_compares_each_method_with_native_at_equal_time(residua):
    assert residua.json("run", "polish", "--scale", "smoke", "--out", "out")["failed"] == 0
    (study,) = residua.studies("out")
    assert len(study["tables"]["equal_time"]) == 16
    assert residua("run", "polish", "--scale", "paper", "--out", "out", "--dry-run").stdout
