"""Inputs, predictions and true solutions in every format that is read."""

import numpy as np
import torch
from conftest import ROOT
from foreign_files import save_matlab, save_safetensors
from hdf5_files import read
from solutions import settings

LIBRARY = ROOT / "tests/data/burgers.h5"
TRUTH = read(ROOT / "tests/data/burgers.expected.h5")["truth"]


def test_true_solutions_in_any_format_give_the_same_losses(residua, tmp_path):
    def losses(truth, *flags):
        residua("rank", LIBRARY, "--out", "out.h5", "--truth", truth, *flags)
        return read(tmp_path / "out.h5")["truth/loss"]

    expected = losses(ROOT / "tests/data/burgers.expected.h5")
    np.save(tmp_path / "a.npy", TRUTH[:, None])
    np.savez(tmp_path / "b.npz", u=TRUTH, other=0 * TRUTH)
    torch.save({"y": torch.tensor(TRUTH)}, tmp_path / "c.pt")
    save_safetensors(tmp_path / "d.safetensors", truth=TRUTH[::-1], cases=np.arange(6)[::-1])
    save_matlab(tmp_path / "e.mat", u=TRUTH[::-1], cases=np.arange(6)[::-1], title="mine")
    for name in ["a.npy", "b.npz:u", "c.pt", "d.safetensors", "e.mat"]:
        np.testing.assert_array_equal(losses(name), expected, name)
    np.save(tmp_path / "f.npy", TRUTH.T)
    np.testing.assert_array_equal(losses("f.npy", "--truth-axes", "x,case"), expected)

    assert residua.json("check", LIBRARY, "--truth", "c.pt")["truth"]["agrees"]
    assert "--truth-axes" in residua.refusal("check", LIBRARY, "--truth", "f.npy")
    assert "b.npz:NAME" in residua.refusal("check", LIBRARY, "--truth", "b.npz")


def test_matlab_and_safetensors_make_a_library(residua, tmp_path):
    u = np.random.default_rng(0).random((8, 8, 8))
    viscosity, x = np.linspace(0.1, 0.2, 8), np.arange(8) / 8
    save_matlab(tmp_path / "in.mat", initial=u[:, 0], viscosity=viscosity, x=x)
    save_matlab(tmp_path / "a.mat", u=u)
    save_safetensors(tmp_path / "b.safetensors", u=np.float16(u))
    words = ["library", "burgers", "--inputs", "in.mat", "--out", "out.h5", "--set", "duration=1"]
    residua(*words, "--model", "a=a.mat", "--model", "b=b.safetensors", "--set", "length=1")
    written = read(tmp_path / "out.h5")
    np.testing.assert_array_equal(written["inputs/initial"], u[:, 0])
    np.testing.assert_array_equal(written["inputs/viscosity"], viscosity)
    np.testing.assert_array_equal(written["candidates/a"], u)
    np.testing.assert_array_equal(written["candidates/b"], np.float16(u))

    assert "coordinates run" in residua.refusal(*words, "--model", "a=a.mat", "--set", "length=2")
    save_safetensors(tmp_path / "model.safetensors", **{"fc.weight": u, "fc.bias": x})
    message = residua.refusal(*words, "--model", "a=model.safetensors", "--set", "length=1")
    assert "weights but not its code" in message


def test_the_missing_input_is_one_that_was_not_given(residua, tmp_path):
    np.savez(tmp_path / "in.npz", a=np.ones((2, 5, 4)))
    words = ["library", "darcy", "--inputs", "in.npz", "--model", "m=in.npz", "--out", "out.h5"]
    assert "input `diffusion`" in residua.refusal(*words, *settings("inputs.forcing=1"))
    assert "input `forcing`" in residua.refusal(*words, *settings("inputs.diffusion=1"))
    residua(*words, *settings("inputs.forcing=1", "inputs.diffusion=3"))
    assert np.array_equal(read(tmp_path / "out.h5")["inputs/diffusion"], np.full((2, 5, 4), 3))
