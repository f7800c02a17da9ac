"""Libraries whose inputs and models have several resolutions."""

import numpy as np
import solved_examples as solved
from hdf5_files import read
from solutions import settings


def make_library(residua, physics, *words, inputs, models):
    np.savez(residua.folder / "inputs.npz", **inputs)
    np.savez(residua.folder / "models.npz", **models)
    named = [f"--model={name}=models.npz:{name}" for name in models]
    return residua.json("library", physics, "--inputs=inputs.npz", *named, "--out=l.h5", *words)


def rank(residua, truth, *words):
    np.save(residua.folder / "truth.npy", truth)
    residua("rank", "l.h5", "--truth", "truth.npy", "--out", "ranking.h5", *words)
    return read(residua.folder / "ranking.h5")


def test_a_finer_medium_gives_the_proxy_that_the_coarse_one_cannot(residua):
    medium = np.where(solved.media(np.random.default_rng(0), 2, np.arange(24) / 24) > 0, 10.0, 1)
    truth = np.stack([solved.darcy(a, "omit_far_boundary", harmonic=True) for a in medium])
    coarse = np.stack([solved.darcy(a[::3, ::3], "omit_far_boundary", True) for a in medium])
    told = make_library(
        residua,
        "darcy",
        *settings("grid=omit_far_boundary", "face_average=harmonic", "refinement=1"),
        inputs={"diffusion": medium, "forcing": 1.0},
        models={"coarse": coarse, "exact": truth[:, ::3, ::3], "fine": 1.01 * truth},
    )
    assert told["prediction_shape"] == [8, 8]
    assert "`fine` is taken from [24, 24] to the coarsest grid, [8, 8], by sub" in told["notes"][0]
    for known in (truth, truth[:, ::3, ::3]):
        ranking = rank(residua, known)
        assert np.all(ranking["truth/loss"][:, 1] == 0)
        assert np.all(np.argsort(ranking["scores"]) == [1, 2, 0])
    # The paper's step belongs to the models' grid.
    assert np.all(rank(residua, truth, "--anchor", "mean")["scores"].argmin(1) == 0)


def test_a_coarse_model_in_time_is_not_charged_for_what_lies_between_its_points(residua):
    initial = solved.waves(np.random.default_rng(0), 2, 96, modes=8)
    truth = solved.burgers(initial, 0.1, 0.5, length=6)
    told = make_library(
        residua,
        "burgers",
        *settings("length=6", "duration=0.5", "inputs.viscosity=0.1"),
        *("--initial-frame", "exact=none"),
        inputs={"initial": initial},
        models={"exact": truth[:, 1:, ::8], "fine": truth + 1e-3, "middle": truth[..., ::2] + 2e-3},
    )
    assert "exact" not in "".join(told["warnings"])
    ranking = rank(residua, truth)
    np.testing.assert_allclose(ranking["truth/loss"], [[0, 6e-6, 24e-6]] * 2, atol=1e-12)
    assert np.all(np.argsort(ranking["scores"]) == [0, 1, 2])
    residua("check", "l.h5", "--truth", "truth.npy", "--tolerance", 1e-3)
    residua("reference", "l.h5", "--out", "reference.h5")
    solutions = read(residua.folder / "reference.h5")["truth"]
    np.testing.assert_allclose(solutions, truth[..., ::8], atol=1e-3)


def test_cells_are_averaged_and_a_repeated_end_point_is_no_resolution(residua):
    fine = np.random.default_rng(0).normal(size=(2, 3, 12, 12, 2))
    given = ["length_x=1", "length_y=1", "duration=1", "inputs.k=0"]
    words = settings(*given, "inputs.diffusion_u=0.001", "inputs.diffusion_v=0.001")
    means = fine.reshape(2, 3, 6, 2, 6, 2, 2).mean((3, 5))
    inputs = {"initial": means[:, 0]}
    make_library(residua, "two_field", *words, inputs=inputs, models={"m": fine})
    np.testing.assert_allclose(read(residua.folder / "l.h5")["candidates/m"], means, atol=1e-14)

    np.save(residua.folder / "closed.npy", fine[:, :, :7, :7])
    files = ["--inputs=inputs.npz", "--model=m=closed.npy", "--out=l.h5"]
    assert "ending in the inputs' [6, 6, 2]" in residua.refusal(
        "library", "two_field", *files, *words
    )
