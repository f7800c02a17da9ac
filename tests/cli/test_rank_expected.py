"""The four synthetic libraries, against their expected files and against NumPy."""

import h5py
import numpy as np
import pytest
from hdf5_files import read
from libraries import DATA, assert_agrees

# Correct pairs by the shared response and by the raw residual, all pairs, and correct winners.
COUNTS = {
    "burgers": (168, 110, 168, 6, 4),
    "reaction_diffusion": (163, 109, 168, 5, 2),
    "sine_gordon": (126, 75, 126, 6, 1),
    "two_field": (59, 45, 60, 4, 1),
}
# Where a ranking keeps each expected dataset, if not under the same name without `mean/`.
RENAMED = {
    "true_loss": "truth/loss",
    "true_winner": "truth/winner",
    "raw_residual_energy": "baselines/raw_residual",
    "candidate_correction": "baselines/candidate_correction",
    "variational_common": "baselines/variational_common",
    "variational_adapted": "baselines/variational_adapted",
    "mean/second_step/scores": "refined/scores",
    "mean/second_step/theta": "refined/theta",
    "mean/second_step/trusted": "refined/trusted",
    "medoid/index": "medoid",
}
STEADY = DATA / "reaction_diffusion.h5"


def rank(residua, library, *flags, anchor="mean"):
    printed = residua.json("rank", library, "--out", "ranking.h5", "--anchor", anchor, *flags)
    return printed, read(residua.folder / "ranking.h5")


def objectives(error, reference, cell):
    """Of errors [model, frame, x, y, field] against a reference [frame, x, y, field]."""
    space = (-3, -2)
    energy = cell * (error**2).sum((2, 3, 4))
    rmse = np.sqrt((error**2).mean(space))
    edge = np.ones(error.shape[2:4], bool)
    edge[1:-1, 1:-1] = False
    jx, jy = (np.rint(n * np.fft.fftfreq(n)) for n in edge.shape)
    radius = np.hypot(jx[:, None], jy)
    modes = cell * (abs(np.fft.fft2(error, axes=space)) ** 2).sum(4).mean(1) / edge.size
    return {
        "terminal_l2": energy[:, -1],
        "trajectory_l2": energy.mean(1),
        "rmse": rmse.mean((1, 2)),
        "relative_rmse": (rmse / np.sqrt((reference**2).mean(space))).mean((1, 2)),
        "mean_error": abs(error.mean(space)).mean((1, 2)),
        "boundary_rmse": np.sqrt((error[:, :, edge] ** 2).mean(2)).mean((1, 2)),
        "max_error": abs(error).max((1, 2, 3, 4)),
        "fourier_low": modes[:, radius < 4].sum(1),
        "fourier_middle": modes[:, (radius >= 4) & (radius < 12)].sum(1),
        "fourier_high": modes[:, radius >= 12].sum(1),
    }


@pytest.mark.parametrize("name", COUNTS)
def test_reproduces_every_dataset(residua, name):
    library, truth = DATA / f"{name}.h5", DATA / f"{name}.expected.h5"
    expected = read(truth)
    certify = ["--certify"] if library == STEADY else []
    flags = ["--refine", "--baselines", "--objectives", "--truth", truth, *certify]
    printed, found = rank(residua, library, *flags)
    found["medoid/scores"] = rank(residua, library, anchor="medoid")[1]["scores"]
    for dataset in expected.keys() - {"truth"}:
        ours, theirs = found[RENAMED.get(dataset, dataset.removeprefix("mean/"))], expected[dataset]
        if theirs.dtype.kind == "f":
            is_loose = "certificate" in dataset or "theta" in dataset
            assert_agrees(ours, theirs, 1e-6 if is_loose else 1e-8)
        else:
            assert np.array_equal(ours, theirs), dataset
    trial = residua.json("check", library, "--truth", truth, "--tolerance", 1e-8)["truth"]
    assert trial["agrees"] and len(trial["trials"]) >= 4

    shared = printed["accuracy"]["shared_response"]
    raw = printed["accuracy"]["baselines"]["raw_residual"]
    assert COUNTS[name] == (
        shared["strict_pairs"]["correct"],
        raw["strict_pairs"]["correct"],
        raw["strict_pairs"]["total"],
        shared["exact_top1"]["correct"],
        raw["exact_top1"]["correct"],
    )
    assert printed["warnings"] == []

    cases, models = np.arange(len(found["scores"])), len(found["candidate_names"])
    is_trusted = expected["mean/second_step/trusted"][cases, found["winner"]].sum(1) == models - 1
    assert (found["refined/trusted_winner"] == np.where(is_trusted, found["winner"], -1)).all()
    assert (found["subspace/rank"] == models - 1).all()
    parts = found["truth/proxy_error_inside"] ** 2 + found["truth/proxy_error_perpendicular"] ** 2
    assert_agrees(parts, found["truth/proxy_loss"])
    assert_agrees(found["objectives/terminal_l2/scores"], found["scores"])
    assert (found["baselines/centrality_medoid"][cases, found["medoid"]] == 0).all()
    assert_agrees(found["baselines/centrality_mean"].mean(1), found["correction/spread"] ** 2)
    assert found["panel/winner"] == expected["mean/scores"].mean(0).argmin()
    low, high = found["panel/intervals"].T
    assert (low < found["panel/mean_scores"]).all() and (found["panel/mean_scores"] < high).all()


def test_objectives_are_numpys_and_a_truth_changes_no_score(residua, tmp_path):
    given = read(DATA / "two_field.h5")
    states = np.stack([given[name] for name in given if "candidates/" in name], 1).astype(float)
    cases = [3, 1]
    truth = states[cases].mean(1) + 0.01  # Any trajectory will do as a truth.
    with h5py.File(tmp_path / "truth.h5", "w") as file:
        file["truth"], file["cases"] = truth, cases
    printed, found = rank(residua, DATA / "two_field.h5", "--objectives", "--truth", "truth.h5")
    assert printed["accuracy"]["cases"] == 2 and np.isnan(found["truth/loss"][[0, 2]]).all()
    for case, reference in zip(cases, truth[:, 1:], strict=True):
        wanted = objectives(states[case, :, 1:] - reference, reference, 4 / (20 * 18))
        assert len(wanted) == len(printed["objectives"])
        for name, errors in wanted.items():
            assert found[f"truth/objectives/{name}"][case] == pytest.approx(errors, rel=1e-10), name
    assert (found["scores"] == rank(residua, DATA / "two_field.h5")[1]["scores"]).all()


def test_the_certificates_options_narrow_and_widen_it(residua):
    expected = read(DATA / "reaction_diffusion.expected.h5")
    losses, alone = expected["true_loss"], expected["mean/certificate/upper"]
    gaps = losses[:, :, None] - losses[:, None]

    printed, found = rank(residua, STEADY, "--certify", "--intersect", "--refine")
    assert (found["certificate/lower"] <= gaps).all() and (gaps <= found["certificate/upper"]).all()
    assert printed["certificate"]["decided_pairs"] > (alone < 0).sum() == 151
    assert printed["certificate"]["winner"] == list(expected["true_winner"])
    assert (losses - losses.min(1, keepdims=True) <= found["certificate/regret_bound"]).all()

    given = read(STEADY)
    y = np.stack([given[name] for name in given if "candidates/" in name], 1).astype(float)
    squares = (y[:, :, None] - y[:, None]) ** 2
    distances = np.sqrt(np.trapezoid(np.trapezoid(squares, dx=1 / 29), dx=1 / 33))
    _, found = rank(residua, STEADY, "--certify", "--discrepancy", 10, "--tolerance", 1e6)
    assert_agrees(found["certificate/upper"], alone + 2 * 10 * distances, 1e-6)
    assert (found["certificate/winner"] == -1).all()
    assert (
        found["certificate/tolerant_winner"] == found["certificate/regret_bound"].argmin(1)
    ).all()


def test_other_physics_says_why_it_has_no_certificate(residua):
    message = residua.refusal("rank", DATA / "burgers.h5", "--out", "ranking.h5", "--certify")
    assert "burgers cannot be certified" in message and "/decided" in message
