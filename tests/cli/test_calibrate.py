"""`residua calibrate` on data sets whose conventions are known, and `library --calibration`."""

import tomllib

import h5py
import numpy as np
import pytest
import solved_examples as solved
import torch
from hdf5_files import attributes_of, read
from solutions import PUBLIC, settings

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit:DeprecationWarning")

FILES = ["--inputs", "data.npz", "--truth", "data.npz", "--out", "calibration.toml"]
APPLY = ["--inputs", "data.npz", "--calibration", "calibration.toml", "--out", "library.h5"]


def calibrate(residua, physics, *words, code=0, **arrays):
    """What it prints, with the bare values by their names."""
    np.savez(residua.folder / "data.npz", **arrays)
    told = residua.json("calibrate", physics, *FILES, *words, code=code)
    return told | {name: entry["value"] for name, entry in told["values"].items()}


def with_status(told, *statuses):
    return {name for name, entry in told["values"].items() if entry["status"] in statuses}


def test_a_mask_its_grid_and_its_walls_are_found_and_applied(residua, tmp_path):
    mask = solved.media(np.random.default_rng(0), 8, (np.arange(8) + 0.5) / 8) > 0
    medium = np.where(mask, 0.1, 2)
    truth = np.stack([solved.darcy(a, "cell_centred", True, wall_offset=0.1) for a in medium])
    told = calibrate(
        residua, "darcy", "--input", "diffusion=x", "--cases", ":5", x=mask, truth=truth
    )
    assert (told["grid"], told["face_average"], told["refinement"]) == (
        "cell_centred",
        "harmonic",
        1,
    )
    assert told["wall_offset"] == pytest.approx(0.1, rel=1e-4)
    assert with_status(told, "undetermined") == {"inputs.forcing", "length_x", "solution.scale"}
    assert told["discrepancy"] < 1e-5 and len(told["conventions_tried"]) > 6

    class OnTheMask(torch.nn.Module):
        def forward(self, x):
            return x

    torch.jit.trace(OnTheMask(), torch.ones(1)).save(tmp_path / "echo.pt")
    residua("library", "darcy", *APPLY, "--model", "a=data.npz:truth", "--model", "b=echo.pt")
    library = read(tmp_path / "library.h5")
    np.testing.assert_allclose(library["inputs/diffusion"], medium, rtol=1e-4)
    np.testing.assert_array_equal(library["candidates/b"], mask)
    attributes = attributes_of(tmp_path / "library.h5")
    assert (attributes["discrepancy"], attributes["refinement"]) == (told["discrepancy"], 1)
    assert (attributes["grid"], attributes["wall_offset"]) == (told["grid"], told["wall_offset"])


def test_subsampled_solutions_of_the_other_sign_match_a_finer_grid(residua):
    medium = np.exp(solved.media(np.random.default_rng(0), 4, np.linspace(0, 1, 21)))
    truth = -100 * np.stack([solved.darcy(a, "nodes") for a in medium])[:, ::2, ::2]
    told = calibrate(residua, "darcy", diffusion=medium[:, ::2, ::2], forcing=1.0, truth=truth)
    assert (told["grid"], told["face_average"], told["refinement"]) == ("nodes", "arithmetic", 2)
    assert told["inputs.forcing.scale"] == pytest.approx(-100, rel=0.01)
    assert with_status(told, "fitted") == {"inputs.forcing.scale"}


def test_noise_frees_nothing_and_is_measured(residua):
    rng = np.random.default_rng(0)
    initial = solved.waves(rng, 10, 64)
    clean = solved.burgers(initial, 0.1, 1.5, length=6)
    truth = clean + 0.01 * rng.normal(size=clean.shape)
    told = calibrate(residua, "burgers", "--set", "length=6", initial=initial, truth=truth)
    assert with_status(told, "fitted", "corrected") == {"duration", "inputs.viscosity"}
    for name, value in (("duration", 1.5), ("inputs.viscosity", 0.1)):
        error = told["values"][name]["standard_error"]
        assert abs(told[name] - value) < 4 * error < 0.04 * value
    norms = [np.linalg.norm(each[:, -1], axis=1) for each in (truth - clean, truth)]
    noise = np.sqrt(np.mean((norms[0] / norms[1]) ** 2))
    assert told["misfit"] == pytest.approx(noise, rel=0.03)
    assert noise < told["discrepancy"] < 1.5 * noise


def test_a_given_value_is_corrected_unless_it_is_fixed(residua):
    initial = solved.waves(np.random.default_rng(0), 5, 64)
    data = {"initial": initial, "truth": solved.burgers(initial, 0.1, 1.5, length=6)[:, -1]}
    given = settings("length=6", "duration=1.6", "inputs.viscosity=0.1")
    told = calibrate(residua, "burgers", *given, **data)
    assert told["duration"] == pytest.approx(1.5, rel=1e-3)
    assert with_status(told, "fitted", "corrected") == {"duration"}
    message = residua.refusal("library", "burgers", *APPLY, *given, "--model", "a=data.npz:truth")
    assert "--set duration: is 1.6, but in the calibration it is 1." in message

    fixed = ["--fix", "duration", "--fix", "length", "--fix", "inputs", "--fix", "solution"]
    told = calibrate(residua, "burgers", *given, *fixed, **data)
    assert told["duration"] == 1.6 and told["discrepancy"] > 0.01


def test_normalised_waves_rank_against_their_stored_truth(residua, tmp_path):
    u = solved.waves(np.random.default_rng(0), 4, 24, modes=2)
    initial = np.stack([2 * u, 0 * u], -1)
    truth = (solved.sine_gordon(initial, 0.3, 4, duration=1, frames=5) - 0.5) / 3
    told = calibrate(residua, "sine_gordon", initial=truth[:, 0], truth=truth)
    names = ["duration", "inputs.wave_speed", "inputs.mu", "solution.scale", "solution.offset"]
    assert [told[name] for name in names] == pytest.approx([1, 0.3, 4, 3, 0.5], rel=2e-3)

    np.save(tmp_path / "off.npy", truth + 0.1)
    residua("library", "sine_gordon", *APPLY, "--model", "off=off.npy")
    residua("reference", "library.h5", "--out", "reference.h5")
    for file in ("data.npz", "reference.h5"):
        residua("rank", "library.h5", "--truth", file, "--out", "ranking.h5")
        ranking = read(tmp_path / "ranking.h5")
        np.testing.assert_allclose(ranking["truth/loss"], 2 * 0.3**2, rtol=0.01)
        np.testing.assert_allclose(ranking["scores"], 2 * 0.3**2, rtol=0.05)


def test_every_rate_of_two_fields_is_found(residua):
    rng, x = np.random.default_rng(0), (np.arange(36) + 0.5) / 36
    initial = np.stack([solved.media(rng, 4, x), solved.media(rng, 4, x)], -1)
    truth = solved.two_field(initial, [4e-3, 8e-3], k=-0.05, duration=1)[:, :, 1::3, 1::3]
    truth[1, -1, 0, 0, 0] = np.nan
    told = calibrate(residua, "two_field", initial=truth[:, 0], truth=truth)
    names = ["duration", "inputs.diffusion_u", "inputs.diffusion_v", "inputs.k"]
    assert [told[name] for name in names] == pytest.approx([1, 4e-3, 8e-3, -0.05], rel=0.05)
    assert told["cases"] == [0, 2, 3]


PROBLEM = """
fields = ["u"]
domain = { t = [0, 1], x = [0, 1], periodic = ["x"] }
parameters = { c = 0.5, nu = { guess = 1, min = 0 } }
equations = { e = "u_t + c*u_x - nu*u_xx + u^3" }
initial = { u = "sin(2*pi*x)" }
"""


def test_a_problem_file_gets_its_parameter_and_its_duration(residua, tmp_path):
    def rate(u):
        return 0.01 * solved.derivative(u, 2) - 0.5 * solved.derivative(u, 1) - u**3

    (tmp_path / "mine.toml").write_text(PROBLEM)
    initial = solved.waves(np.random.default_rng(0), 3, 32, modes=2)
    truth = solved.march(rate, initial, 0.8, 3, 60)
    told = calibrate(residua, "mine.toml", initial=initial, truth=truth)
    assert (told["inputs.nu"], told["duration"]) == pytest.approx((0.01, 0.8), rel=1e-3)
    assert with_status(told, "given") == {"inputs.c"}

    words = ["library", "mine.toml", *APPLY, "--model", "a=data.npz:truth"]
    residua(*words)
    residua("check", "library.h5", "--truth", "data.npz", "--tolerance", 1e-3)
    assert "for another problem" in residua.refusal(*words, "--set", "parameters.c=1")


def test_another_equation_is_called_wrong(residua, tmp_path):
    initial = solved.waves(np.random.default_rng(0), 4, 16)
    truth = solved.march(lambda u: solved.derivative(u, 3), initial, 0.002, 3, 100)
    told = calibrate(residua, "burgers", initial=initial, truth=truth, code=1)
    assert told["verdict"] == "wrong"
    assert tomllib.loads((tmp_path / "calibration.toml").read_text())["discrepancy"] > 0.1


def test_masks_and_edited_calibrations(residua, tmp_path):
    mask = np.random.default_rng(0).random((3, 5, 5)) > 0.5
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file["x"], file["y"], file["three"] = mask, 1.0 * mask, mask + 1 * mask[::-1]
    library = ["library", "darcy", "--inputs", "data.h5", "--model", "a=data.h5:y", "--out", "l.h5"]
    message = residua.refusal(*library, "--input", "diffusion=x", "--set", "inputs.forcing=1")
    assert "`diffusion` holds only 0 and 1" in message and "`residua calibrate`" in message

    text = """physics = "darcy"
        points = [10, 10]
        discrepancy = 0.01
        refinement = 2
        inputs.forcing = 1
        inputs.diffusion = { array = "x", mask = [0, 1], values = [3, 12] }"""
    (tmp_path / "c.toml").write_text(text)
    library += ["--calibration", "c.toml"]
    residua(*library)
    np.testing.assert_array_equal(read(tmp_path / "l.h5")["inputs/diffusion"], 3 + 9 * mask)
    attributes = attributes_of(tmp_path / "l.h5")
    assert attributes["discrepancy"] == 0.02 and "refinement" not in attributes
    assert "holds 2, but was calibrated" in residua.refusal(*library, "--input", "diffusion=three")
    (tmp_path / "c.toml").write_text(text.replace("discrepancy", "discrepency"))
    assert "did you mean `discrepancy`" in residua.refusal(*library)


@pytest.mark.parametrize(
    ("name", "share"), [("darcy16", 0.86), ("darcy32", 0.97), ("burgers", 0.99)]
)
def test_neuraloperators_data_sets_are_ranked_without_a_hint(residua, tmp_path, name, share):
    folder = PUBLIC.parent / "neuraloperator" / name
    if not folder.exists():
        pytest.skip(f"neuraloperator's sample data is not in {folder.parent}")
    physics = name.rstrip("0123456789")
    inputs = [physics, "--inputs", folder / "inputs.npz"]
    named = ["--input", "diffusion=x"] if physics == "darcy" else []
    residua("calibrate", *inputs, *named, "--truth", folder / "truth.npy", "--out", "c.toml")
    models = [f"--model={file.stem}={file}" for file in folder.glob("*fno*.npy")]
    residua("library", *inputs, *models, "--cases=10:", "--calibration=c.toml", "--out=l.h5")
    np.save(tmp_path / "truth.npy", np.load(folder / "truth.npy")[10:])
    residua("rank", "l.h5", "--truth", "truth.npy", "--out", "ranking.h5")

    ranking = read(tmp_path / "ranking.h5")
    i, j = np.triu_indices(len(models), 1)
    scores, losses = ranking["scores"], ranking["truth/loss"]
    is_right = (scores[:, i] < scores[:, j]) == (losses[:, i] < losses[:, j])
    assert is_right.mean() >= share
    decided = ranking["decided"][:, i, j] == 1
    assert decided.any()
    assert (decided & ~is_right).sum() <= decided.sum() / 200
