"""`residua library` on files that NumPy, h5py and PyTorch write."""

import re
import runpy
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
import torch
from conftest import ROOT
from hdf5_files import attributes_of, read
from pdebench_files import (
    random_unet,
    roll_out,
    save_checkpoint,
    write_diffusion_reaction,
    write_flow,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit:DeprecationWarning")
torch.set_num_threads(1)

DATA = ROOT / "tests" / "data"
BURGERS = ["library", "burgers", "--inputs", DATA / "burgers.h5", "--out", "out.h5"]


def models(**files):
    return [word for name, file in files.items() for word in ("--model", f"{name}={file}")]


def assert_refusals(residua, expected):
    """`expected` has pairs of a command's words and a pattern for its message."""
    with ThreadPoolExecutor(2) as pool:
        messages = list(pool.map(lambda pair: residua.refusal(*pair[0]), expected))
    for (_, pattern), message in zip(expected, messages, strict=True):
        assert re.search(pattern, message, re.DOTALL), message
    assert not list(residua.folder.glob("out.h5")) + list(residua.folder.glob(".*.part"))


def test_arrays_as_people_save_them_rank_like_the_library(residua, tmp_path):
    library = read(DATA / "burgers.h5")
    names = sorted(name.removeprefix("candidates/") for name in library if "candidates" in name)
    a, b, c, d, e, f, g, h = (library[f"candidates/{name}"] for name in names)
    np.save(tmp_path / "lr=0.1: best.npy", np.asfortranarray(a.astype(">f8")))
    with open(tmp_path / "b.bin", "wb") as file:
        np.lib.format.write_array(file, b[..., None], version=(3, 0))
    np.savez_compressed(tmp_path / "c.npz", pred=c.transpose(1, 2, 0), other=a)
    with h5py.File(tmp_path / "d.h5", "w") as file:
        dataset = file.create_dataset("run/u", data=d.transpose(0, 2, 1), compression="lzf")
        dataset.dims[1].label, dataset.dims[2].label = "x", "t"
    torch.save(torch.tensor(e)[:, None], tmp_path / "e.pt")
    torch.save({"test": {"u": torch.tensor(f)}, "loss": 0.5}, tmp_path / "f.pt")
    np.savez(tmp_path / "g.npz", np.concatenate([a[:, :2], g], axis=1))
    files = ["lr=0.1: best.npy", "b.bin", "c.npz:pred", "d.h5", "e.pt", "f.pt:test/u", "g.npz"]
    files.append(f"{DATA / 'burgers.h5'}:/candidates/{names[7]}")

    residua(
        *BURGERS,
        *models(**dict(zip(names, files, strict=True))),
        *("--axes", f"{names[2]}=t,x,batch", "--initial-frame", f"{names[6]}=2", "--batch", 4),
    )
    written = read(tmp_path / "out.h5")
    assert written.keys() == library.keys()
    for name, values in library.items():
        np.testing.assert_array_equal(written[name], values, err_msg=name)
    assert h.dtype == written[f"candidates/{names[7]}"].dtype

    residua("rank", "out.h5", "--out", "ranking.h5", "--anchor", "mean")
    expected = read(DATA / "burgers.expected.h5")["mean/scores"]
    np.testing.assert_allclose(read(tmp_path / "ranking.h5")["scores"], expected, rtol=1e-7)


def test_channels_first_missing_frames_some_cases_and_nan(residua, tmp_path):
    rng = np.random.default_rng(0)
    initial = rng.normal(size=(5, 16, 2)).astype(np.float16)
    later = (initial[:, None] + np.arange(1, 4)[:, None, None]).astype(np.float16)
    later[3, 1, 0, 0] = np.nan
    np.savez(tmp_path / "in.npz", initial=initial.transpose(0, 2, 1), mu=np.arange(5)[:, None])
    np.save(tmp_path / "all.npy", later.transpose(0, 3, 1, 2))
    np.save(tmp_path / "some.npy", np.concatenate([later, later[:, -1:] + 1], axis=1)[1:4])
    told = residua.json(
        *("library", "sine_gordon", "--inputs", "in.npz", "--out", "out.h5", "--cases", "1:4"),
        *("--set", "length=6", "--set", "duration=1", "--set", "inputs.wave_speed=2"),
        *("--model", "FNO ü.1=all.npy", "--model", "late=some.npy"),
        *("--axes", "inputs.initial=case,channel,x", "--axes", "FNO ü.1=case,channel,t,x"),
        *("--initial-frame", "FNO ü.1=none"),
    )
    written, attributes = read(tmp_path / "out.h5"), attributes_of(tmp_path / "out.h5")
    np.testing.assert_array_equal(written["inputs/initial"], initial[1:4])
    assert list(written["inputs/mu"]) == [1, 2, 3] and list(written["inputs/wave_speed"]) == [2] * 3
    whole = np.concatenate([initial[:, None], later], axis=1)
    np.testing.assert_array_equal(written["candidates/FNO ü.1"], whole[1:4])
    assert (attributes["length"], told["first_case"], told["cases"]) == (6, 1, 3)
    first, second, third = told["warnings"]
    assert "FNO ü.1 holds NaN or infinity in case 2" in first and "late holds NaN" in second
    assert "frame 0 of late is" in third and "--initial-frame none" in third


def test_unclear_arrays_are_refused_with_a_remedy(residua, tmp_path):
    good = np.ones((6, 9, 64))
    arrays = {"good": good, "turned": good.transpose(0, 2, 1), "few": good[:4], "late": good[:, 1:]}
    np.savez(tmp_path / "a.npz", **arrays)
    np.save(tmp_path / "steps.npy", good.swapaxes(0, 1))
    one = models(m="a.npz:good")
    before = (tmp_path / "a.npz").read_bytes()
    assert_refusals(
        residua,
        [
            ([*BURGERS, *models(m="a.npz")], "4 arrays: few, good, late, turned.*a.npz:NAME"),
            ([*BURGERS, *models(m="a.npz:turned")], r"\[6, 64, 9\].*--axes m=case,x,time"),
            ([*BURGERS, *models(m="a.npz:few")], "has 4 cases.*has 6.*--cases"),
            ([*BURGERS, *models(m="steps.npy")], r"has 9 cases.*\[9, 6, 64\].*--axes m="),
            ([*BURGERS, *one, *models(n="a.npz:late")], "frames differ.*--initial-frame n=none"),
            ([*BURGERS, *one, *one], "`m` is given twice"),
            ([*BURGERS, *one, "--set", "duraton=1"], "did you mean `duration`"),
            ([*BURGERS, *one, "--set", "inputs.viscosity=-1"], "case 0.*viscosity is -1"),
            ([*BURGERS[:-1], "./a.npz", *one], "is an input of this command"),
            (
                ["library", "kdv", *BURGERS[2:], *one],
                "`duration`: is 0.5.*t runs from 0 to 1",
            ),
        ],
    )
    assert (tmp_path / "a.npz").read_bytes() == before


def test_an_optional_input_in_another_form_is_not_taken_for_zero(residua, tmp_path):
    ones = np.ones((2, 8))
    np.save(tmp_path / "m.npy", ones)
    torch.save({"initial": torch.tensor(ones), "forcing": ones}, tmp_path / "numpy.pt")
    nested = {"inputs": {"initial": torch.tensor(ones), "forcing": ones.tolist()}}
    torch.save(nested, tmp_path / "list.pt")
    with h5py.File(tmp_path / "text.h5", "w") as f:
        f["initial"], f["forcing"] = ones, ones.astype("S3")
    with h5py.File(tmp_path / "attribute.h5", "w") as f:
        f["initial"], f.attrs["forcing"] = ones, ones[0]
    words = ["library", "burgers", "--out", "out.h5", *models(m="m.npy"), "--set", "length=1"]
    words += ["--set", "duration=1", "--set", "inputs.viscosity=0.1", "--inputs"]
    assert_refusals(
        residua,
        [
            ([*words, "numpy.pt"], "`forcing`: is not stored as an array.*torch.as_tensor"),
            ([*words, "list.pt"], "`inputs/forcing`: is not stored as an array"),
            ([*words, "text.h5"], "`forcing`: is not stored as an array"),
            ([*words, "attribute.h5"], "attribute forcing: has several entries"),
        ],
    )
    unread = {"forcing": None, "force": ones, "x": torch.arange(8)}
    torch.save({"initial": torch.tensor(ones), **unread}, tmp_path / "unread.pt")
    assert "also holds x, force," in residua.json(*words, "unread.pt")["notes"][0]


@pytest.mark.parametrize("form", ["flag", "number", "field"])
def test_one_forcing_serves_every_medium(residua, tmp_path, form):
    diffusion = np.random.default_rng(0).uniform(1, 2, (3, 9, 7))
    forcing = diffusion[:1] - 1 if form == "field" else 2.0
    stored = {} if form == "flag" else {"forcing": forcing}
    np.savez(tmp_path / "in.npz", diffusion=diffusion, **stored)
    np.save(tmp_path / "m.npy", diffusion)
    flags = ["--set", "inputs.forcing=2"] if form == "flag" else []
    residua("library", "darcy", "--inputs", "in.npz", "--out", "out.h5", *models(m="m.npy"), *flags)
    written = read(tmp_path / "out.h5")
    np.testing.assert_array_equal(written["inputs/diffusion"], diffusion)
    np.testing.assert_array_equal(written["inputs/forcing"], np.broadcast_to(forcing, (3, 9, 7)))


class ByName(torch.nn.Module):
    """In float64, with dropout, in-place work, a print and channels first."""

    def __init__(self):
        super().__init__()
        self.scale = torch.nn.Parameter(torch.tensor(1 / 3, dtype=torch.float64))
        self.dropout = torch.nn.Dropout(0.5)

    def forward(self, gamma, forcing, shift: float = 1.0):
        print("a batch")
        return self.dropout(forcing.mul_(self.scale) * gamma[:, None, None] + shift)[:, None]


class ByPosition(torch.nn.Module):
    def forward(self, a, forcing, rate):
        return (a - forcing * rate[:, None, None]).transpose(1, 2)


class Misfit(torch.nn.Module):
    def forward(self, initial):
        return initial @ torch.ones(5, 5)


class Shuffled(torch.nn.Module):
    def forward(self, nu, initial):
        return initial * nu[:, None]


def test_torchscript_models_are_run_on_the_inputs(residua, tmp_path):
    source = DATA / "reaction_diffusion.h5"
    inputs = {k[7:]: v.astype(float) for k, v in read(source).items() if "inputs" in k}
    torch.jit.script(ByName().train()).save(tmp_path / "name.pt")
    example = (torch.ones(2, 3, 3), torch.ones(2, 3, 3), torch.ones(2))
    torch.jit.trace(ByPosition(), example).save(tmp_path / "position.pt")
    told = residua.json(
        *("library", "reaction_diffusion", "--inputs", source, "--out", "out.h5", "--batch", 4),
        *models(name="name.pt", position="position.pt"),
        *("--axes", "position=case,y,x"),
    )
    written = read(tmp_path / "out.h5")
    by_name = inputs["forcing"] / 3 * inputs["gamma"][:, None, None] + 1
    np.testing.assert_allclose(written["candidates/name"], by_name, rtol=1e-12, atol=1e-12)
    by_position = inputs["diffusion"] - inputs["forcing"] * inputs["lambda"][:, None, None]
    np.testing.assert_allclose(written["candidates/position"], by_position, rtol=1e-5, atol=1e-5)
    assert written["candidates/position"].dtype == np.float32
    assert "`position` is given lambda as `rate`, by position" in told["notes"]


def test_models_that_cannot_be_run_are_refused_with_a_remedy(residua, tmp_path):
    torch.jit.script(Misfit()).save(tmp_path / "misfit.pt")
    torch.jit.script(Shuffled()).save(tmp_path / "shuffled.pt")
    torch.save(torch.nn.Linear(2, 2).state_dict(), tmp_path / "weights.pt")
    # The member by which torch.export.save marks an archive; exporting itself takes seconds.
    (tmp_path / "program").mkdir()
    (tmp_path / "program" / "archive_format").write_text("pt2")
    shutil.make_archive(tmp_path / "exported", "zip", tmp_path, "program")
    assert_refusals(
        residua,
        [
            ([*BURGERS, *models(m="misfit.pt")], r"initial \[6, 64\].*ones\(5, 5\).*multiplied"),
            ([*BURGERS, *models(m="shuffled.pt")], "neither the inputs' names nor their order"),
            ([*BURGERS, *models(m="weights.pt")], "weights but not its code.*torch.jit.script"),
            ([*BURGERS, *models(m="exported.zip")], "torch.export archive.*torch.jit.script"),
        ],
    )


class Creates:
    """Unpickling this creates a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_diffusion_reaction_matches_pytorch_and_runs_nothing(residua, tmp_path):
    data = write_diffusion_reaction(tmp_path / "data.h5", samples=20, lengths=(2, 1.5))
    first, second = random_unet(2, 2, seed=1), random_unet(2, 2, seed=2)
    save_checkpoint(tmp_path / "first.pt", first, loss=np.float32(0.25))
    marker = tmp_path / "created"
    wrapped = {f"module.model.{name}": value for name, value in second.state_dict().items()}
    torch.save({"model_state_dict": wrapped, "extra": Creates(marker)}, tmp_path / "second.pt")
    np.save(tmp_path / "exact.npy", data)
    residua(
        *("library", "two_field", "--inputs", "data.h5", "--out", "out.h5"),
        *models(first="first.pt", second="second.pt", exact="exact.npy"),
        *("--initial-frame", "exact=9", "--axes", "exact=case,time,y,x,field"),
        *("--truth-out", "truth.h5", "--set", "inputs.k=0.5"),
    )
    assert not marker.exists()
    torch.load(tmp_path / "second.pt", weights_only=False)["extra"].close()
    assert marker.exists()

    written, attributes = read(tmp_path / "out.h5"), attributes_of(tmp_path / "out.h5")
    for name, model in (("first", first), ("second", second)):
        expected = roll_out(model, data[18:]).swapaxes(2, 3)
        np.testing.assert_allclose(written[f"candidates/{name}"], expected, rtol=0, atol=1e-5)
    solution = data[18:, 9:].swapaxes(2, 3)
    np.testing.assert_array_equal(written["candidates/exact"], solution)
    np.testing.assert_array_equal(written["inputs/initial"], solution[:, 0])
    np.testing.assert_array_equal(read(tmp_path / "truth.h5")["truth"], solution)
    assert "truth" not in written
    assert [attributes[key] for key in ("length_x", "length_y", "duration")] == [2, 1.5, 0.15]
    assert [written[f"inputs/{k}"][1] for k in ("diffusion_u", "diffusion_v", "k")] == [
        1e-3,
        5e-3,
        0.5,
    ]
    with h5py.File(tmp_path / "out.h5") as f:
        assert f["candidates/first"].attrs["validation_loss"] == 0.25


@pytest.mark.parametrize(
    ("name", "cells", "frames", "strides", "boundary"),
    [
        ("1D_CFD_Shock_Eta1.e-8_Zeta1.e-8_trans_Train.hdf5", (256,), 61, (5, 8), "outflow"),
        (
            "2D_CFD_Rand_M0.1_Eta0.01_Zeta0.01_periodic_128_Train.hdf5",
            (64, 32),
            13,
            (1, 2),
            "periodic",
        ),
    ],
)
def test_flows_match_pytorch(residua, tmp_path, name, cells, frames, strides, boundary):
    data = write_flow(tmp_path / name, cells, samples=20, frames=frames, dt=0.01)
    model = random_unet(len(cells), 2 + len(cells), width=32 if len(cells) == 1 else 4)
    torch.save(model.state_dict(), tmp_path / "unet.pt")
    residua("library", "compressible", "--inputs", name, "--out", "out.h5", *models(u="unet.pt"))

    written, attributes = read(tmp_path / "out.h5"), attributes_of(tmp_path / "out.h5")
    seen = data[:2, :: strides[0], *(np.s_[:: strides[1]] for _ in cells)]
    np.testing.assert_allclose(written["candidates/u"], roll_out(model, seen), rtol=0, atol=1e-5)
    np.testing.assert_array_equal(written["inputs/initial"], seen[:, 9])
    assert (written["inputs/eta"][0], written["inputs/zeta"][0]) == (0.01, 0.02)
    assert (attributes["boundary"], attributes["length_x"]) == (boundary, 1)
    assert attributes["duration"] == pytest.approx(0.03 * strides[0])
    assert ("length_y" in attributes) == (len(cells) == 2)


def test_pdebench_misfits_are_refused_with_a_remedy(residua, tmp_path):
    write_flow(tmp_path / "flow.h5", (128,), frames=61)
    save_checkpoint(tmp_path / "unet.pt", random_unet(2, 2))
    flow = [
        "library",
        "compressible",
        "--inputs",
        "flow.h5",
        "--out",
        "out.h5",
        "--model",
        "u=unet.pt",
    ]
    assert_refusals(
        residua,
        [
            (flow, "boundary is unknown.*--set boundary="),
            ([*flow, "--set", "boundary=periodic"], "2D U-Net from 20 channels.*1D U-Net from 30"),
        ],
    )


def test_the_manual_runs(residua, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_diffusion_reaction("2D_diff-react_NA_NA.h5")
    for seed, suffix in enumerate(["1-step", "PF-20"]):
        save_checkpoint(f"2D_diff-react_NA_NA_Unet-{suffix}.pt", random_unet(2, 2, seed=seed))
    u0 = 0.3 * torch.sin(torch.arange(32) * torch.pi / 16 + torch.arange(3)[:, None])
    network = torch.nn.Conv1d(1, 4, 3, padding=1)
    given = {"network": network, "mean": np.float64(0.1), "std": np.float64(0.2), "u0": u0}

    page = (ROOT / "docs/reference/own-models.md").read_text()
    blocks = re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL)
    assert [language for language, _ in blocks] == ["text", "python", "sh", "sh"]
    script = tmp_path / "export.py"  # TorchScript reads a class's source from its file.
    script.write_text(blocks[1][1])
    runpy.run_path(str(script), given, run_name="export")
    for line in (blocks[2][1] + blocks[3][1]).replace("\\\n", "").splitlines():
        assert "warning" not in residua(*shlex.split(line)[1:]).stderr or " rank " in line

    written = read("library.h5")
    later = (network((u0[:, None] - 0.1) / 0.2) * 0.2 + 0.1).detach().numpy()
    for name in ("saved", "scripted"):
        np.testing.assert_allclose(written[f"candidates/{name}"][:, 1:], later, atol=1e-6)
    assert read("ranking.h5")["scores"].shape == (1, 2)
