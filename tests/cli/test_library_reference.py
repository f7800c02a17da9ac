"""`residua reference LIBRARY`, and stationary libraries whose predictions are lifted."""

import h5py
import numpy as np
import pytest
from hdf5_files import read
from libraries import GIVEN, RANK, result_hash, with_entry, write

SOLVE = ("reference", "library.h5", "--out", "truth.h5")
STEADY = dict.fromkeys(("length", "duration", "substeps")) | dict(physics="reaction_diffusion")
TASK = 34


def plane(nx, ny):
    return np.meshgrid(np.linspace(0, 1, nx), np.linspace(0, 1, ny), indexing="ij")


def solution(x, y):
    return np.sin(np.pi * x) * np.sin(2 * np.pi * y)


MODELS = {
    "near": lambda x, y: 1.02 * solution(x, y),
    "off_the_walls": lambda x, y: solution(x, y) + 0.1 * x * (1 + y) + 0.05 * np.sin(np.pi * y),
    "rough": lambda x, y: solution(x, y) + 0.1 * np.sin(7 * np.pi * x) * np.sin(9 * np.pi * y),
}


def lifted_library():
    """Two cases with one manufactured solution, on 34 x 34 nodes; predictions on 9 x 11."""
    x, y = plane(TASK, TASK)
    u, a, gamma = solution(x, y), np.exp(x), np.array([2.0, 9.0])
    flux = 5 * np.pi**2 * u - np.pi * np.cos(np.pi * x) * np.sin(2 * np.pi * y)
    return {
        "x": np.linspace(0, 1, 9),
        "inputs/x": x[:, 0],
        "inputs/diffusion": [a, a],
        "inputs/forcing": a * flux + u + gamma[:, None, None] * u**3,
        "inputs/lambda": 1.0,
        "inputs/gamma": gamma,
    } | {f"candidates/{name}": [model(*plane(9, 11))] * 2 for name, model in MODELS.items()}


def test_a_lifted_library_is_solved_checked_ranked_and_certified(residua, tmp_path):
    write(tmp_path, lifted_library(), **STEADY, task_points=TASK)
    told = residua.json(*SOLVE, "--set", "reference.points=[63,127]")
    truth = read(tmp_path / "truth.h5")
    x, y = plane(TASK, TASK)
    fine, coarse = (np.abs(truth[k] - solution(x, y)).max() for k in ("truth", "truth_coarse"))
    assert fine < 2e-4 and coarse / fine == pytest.approx(4, rel=0.1)
    gaps = np.linalg.norm(truth["truth"] - truth["truth_coarse"], axis=(1, 2))
    relative = gaps / np.linalg.norm(truth["truth"], axis=(1, 2))
    assert told["largest_difference"] == pytest.approx(relative.max())

    checked = residua.json("check", "library.h5", "--truth", "truth.h5")
    assert checked["truth"]["agrees"] and checked["task_shape"] == [TASK, TASK]
    assert sorted(checked["coordinates"]) == ["/inputs/x", "/x"]

    accuracy = residua.json(*RANK, "--certify", "--truth", "truth.h5")["accuracy"]
    assert accuracy["shared_response"]["non_tie_pairs"] == {"correct": 6, "total": 6}
    assert accuracy["indeterminate_pairs"] == 0
    ranking = read(tmp_path / "ranking.h5")
    assert list(ranking["certificate/winner"]) == [0, 0]
    # Each model is a short sine series plus a blend of its walls, so its lift is its formula.
    trapezoid = np.r_[0.5, np.ones(TASK - 2), 0.5] / (TASK - 1)
    for name, dataset in (("truth", "truth/loss"), ("truth_coarse", "truth/coarse_loss")):
        errors = np.stack([model(x, y) - truth[name] for model in MODELS.values()], 1)
        np.testing.assert_allclose(ranking[dataset], errors**2 @ trapezoid @ trapezoid, rtol=1e-10)


def test_ranks_share_stationary_cases_and_change_no_bit(residua, tmp_path, monkeypatch):
    monkeypatch.setenv("OMPI_MCA_mpi_yield_when_idle", "1")  # Other tests share the cores.
    write(tmp_path, lifted_library(), **STEADY, task_points=TASK)
    words = (*SOLVE, "--set", "reference.points=[20,31]")
    said = residua(*words, "-snes_monitor").stderr
    assert "both references are coarser than the task grid" in said and "SNES Function" in said
    alone = read(tmp_path / "truth.h5")
    for ranks in (2, 3):
        residua(*words, ranks=ranks)
        together = read(tmp_path / "truth.h5")
        for name in ("truth", "truth_coarse"):
            np.testing.assert_array_equal(together[name], alone[name])

    failed = residua(*words, "-steady_ksp_max_it", 1, code=1, ranks=2).stderr
    assert "DIVERGED_ITS" in failed and "2 of 2 cases failed" in failed


def test_ranks_share_the_cases_of_burgers_and_a_bad_case_is_left_unknown(residua, tmp_path):
    write(tmp_path, GIVEN | with_entry("inputs/initial", (2, 5), np.nan))
    assert "case 2: NaN or infinity in /inputs/initial" in residua(*SOLVE, code=1).stderr
    alone = result_hash(tmp_path / "truth.h5")
    assert residua.json(*SOLVE, "--threads", 2, code=1, ranks=2)["failed"] == 1
    assert result_hash(tmp_path / "truth.h5") == alone

    # With the models' errors reversed in one coarser reference, that case's order is in doubt.
    with h5py.File(tmp_path / "truth.h5", "r+") as file:
        assert list(np.isnan(file["truth"][()]).all((1, 2)).nonzero()[0]) == [2]
        file["truth_coarse"][0] = 100 * file["truth"][0]
    accuracy = residua.json(*RANK, "--truth", "truth.h5", code=1)["accuracy"]
    ranking = read(tmp_path / "ranking.h5")
    fine, coarse = (
        (loss[:, :, None] - loss[:, None])[:, *np.triu_indices(loss.shape[1], 1)]
        for loss in (ranking["truth/loss"], ranking["truth/coarse_loss"])
    )
    doubtful = np.abs(fine - coarse) >= np.abs(np.abs(fine) - 1e-6)
    assert accuracy["indeterminate_pairs"] == doubtful.sum() > 0
    pairs = accuracy["shared_response"]["non_tie_pairs"]
    assert pairs["total"] - pairs["correct"] >= doubtful.sum()


def test_what_cannot_be_solved_or_lifted_is_refused(residua, tmp_path):
    write(tmp_path)
    assert "has no effect" in residua.refusal(*SOLVE, "--set", "reference.points=[31,47]")
    write(tmp_path, lifted_library(), **STEADY, task_points=None)
    assert "set `input_points` or `task_points`" in residua.refusal(*SOLVE)
    assert not (tmp_path / "truth.h5").exists()


def test_task_points_is_idle_where_the_inputs_lie_on_the_models_grid(residua, tmp_path):
    ones = np.ones((2, 9, 11))
    datasets = {"inputs/diffusion": ones, "inputs/forcing": ones, "inputs/x": None}
    write(tmp_path, lifted_library() | datasets, **STEADY, task_points=TASK)
    checked = residua.json("check", "library.h5")
    assert checked["task_shape"] == [9, 11] and "task_points" not in checked["settings"]
    assert "`task_points` is not read" in checked["notes"][0]
