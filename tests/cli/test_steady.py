"""Reaction-diffusion and Darcy libraries, written with h5py and ranked from the command line."""

import numpy as np
import pytest
from hdf5_files import read
from libraries import ONE_STEP, RANK, result_hash, write_library

NX, NY, CASES = 13, 10, 2
MODELS = {"cno": 0.05, "fno": 0.01, "unet": 0.2}  # By the size of their errors.
GRIDS = {
    "nodes": lambda n: np.linspace(0, 1, n),
    "cell_centred": lambda n: (np.arange(n) + 0.5) / n,
    "omit_far_boundary": lambda n: np.arange(n) / n,
}


def solve_darcy(a, f, x, y, harmonic):
    """Dense finite volumes on the points strictly inside the unit square."""
    inside = np.outer((x > 0) & (x < 1), (y > 0) & (y < 1))
    matrix = np.eye(a.size).reshape(a.shape * 2)
    for p in zip(*np.nonzero(inside), strict=True):
        matrix[p][p] = 0
        for axis, points in enumerate((x, y)):
            h = points[1] - points[0]
            for step, wall in ((-1, 0), (1, 1)):
                q = tuple(p + step * np.eye(2, dtype=int)[axis])
                if 0 <= q[axis] < len(points):
                    face = 2 / (1 / a[p] + 1 / a[q]) if harmonic else (a[p] + a[q]) / 2
                    matrix[p][p] += face / h**2
                    matrix[p][q] -= face / h**2
                else:
                    matrix[p][p] += a[p] / (h * abs(wall - points[p[axis]]))
    return np.linalg.solve(matrix.reshape(a.size, -1), (f * inside).ravel()).reshape(a.shape)


def darcy(grid="nodes", harmonic=True):
    """A two-valued medium and float32 predictions, with the solutions that they miss."""
    random = np.random.default_rng(0)
    x, y = GRIDS[grid](NX), GRIDS[grid](NY)
    a = np.where(random.random((CASES, NX, NY)) < 0.5, 3, 12)
    u = np.stack([solve_darcy(each, np.ones((NX, NY)), x, y, harmonic) for each in a])
    datasets = {"x": x, "y": y, "inputs/diffusion": a, "inputs/forcing": np.ones(a.shape)}
    for name, size in MODELS.items():
        datasets[f"candidates/{name}"] = u + size * u.max() * random.normal(size=u.shape)
    return {name: values.astype("f4") for name, values in datasets.items()}, u


def write(folder, datasets, **attributes):
    write_library(folder, datasets, {"physics": "darcy"} | attributes)


@pytest.mark.parametrize(
    ("grid", "attributes"),
    [
        ("nodes", {}),
        ("cell_centred", {"grid": "Cell-centered", "face_average": "Harmonic", "physics": "Darcy"}),
        ("omit_far_boundary", {"grid": np.bytes_("omit_far_boundary"), "face_average": "harmonic"}),
    ],
)
def test_darcy_is_ranked_and_certified_on_each_grid(residua, tmp_path, grid, attributes):
    datasets, u = darcy(grid, harmonic="face_average" in attributes)
    write(tmp_path, datasets, **attributes)
    done = residua(*ONE_STEP, "--certify", "--baselines")
    assert "amounts to a direct solve" in done.stdout + done.stderr
    ranking = read(tmp_path / "ranking.h5")

    x, y = GRIDS[grid](NX), GRIDS[grid](NY)
    weights = np.outer(*((z[1] - z[0]) * np.where(z % 1 == 0, 0.5, 1) for z in (x, y)))
    errors = np.stack([datasets[f"candidates/{name}"] - u for name in MODELS], 1)
    losses = (weights * errors**2).sum((2, 3))
    np.testing.assert_allclose(ranking["proxy"], u, atol=1e-11 * u.max())
    np.testing.assert_allclose(ranking["scores"], losses, rtol=1e-8)
    for end in ("lower", "upper"):
        gaps = losses[:, :, None] - losses[:, None]
        np.testing.assert_allclose(ranking[f"certificate/{end}"], gaps, rtol=1e-7)
    assert list(ranking["certificate/winner"]) == [1] * CASES
    assert list(ranking["baselines/variational_common"].argmin(1)) == [1] * CASES


def test_identical_models_leave_only_a_tolerant_winner(residua, tmp_path):
    datasets, _ = darcy(harmonic=False)
    write(tmp_path, datasets | {"candidates/fno_copy": datasets["candidates/fno"]})
    certificate = residua.json(*RANK, "--certify", "--intersect", "--tolerance", 0)["certificate"]
    assert certificate["winner"] == [-1] * CASES
    assert certificate["tolerant_winner"] == [1] * CASES


def test_threads_and_ranks_change_no_bit(residua, tmp_path):
    # Large enough for the libraries to split a sum over threads if they were let.
    random = np.random.default_rng(1)
    shape = (3, 191, 181)
    datasets = {f"candidates/{name}": 0.1 * random.normal(size=shape) for name in MODELS}
    datasets["inputs/diffusion"] = np.exp(random.normal(size=shape))
    datasets["inputs/forcing"] = 50 + random.normal(size=shape)
    datasets |= {"inputs/lambda": 1.0, "inputs/gamma": [1.0, 5.0, 0.0]}
    write(tmp_path, datasets, physics="reaction_diffusion")
    hashes = set()
    for threads, ranks in ((1, None), (3, None), (1, 2)):
        residua(*RANK, "--certify", "--threads", threads, ranks=ranks)
        hashes.add(result_hash(tmp_path / "ranking.h5"))
    assert len(hashes) == 1


def test_an_unconverged_solve_fails_its_case(residua, tmp_path):
    write(tmp_path, darcy()[0])
    for option, reason in (("max_it", "DIVERGED_ITS"), ("rtol", "left a relative error")):
        value = {"max_it": 1, "rtol": 0.1}[option]
        residua(*RANK, f"-steady_ksp_{option}", value, code=1)
        ranking = read(tmp_path / "ranking.h5")
        assert list(ranking["winner"]) == [-1] * CASES
        assert reason in ranking["failure"][0].decode()


def test_a_diverged_model_cannot_spoil_a_linear_solve(residua, tmp_path):
    datasets, u = darcy(harmonic=False)
    wild = {"candidates/wild": 1e20 * datasets["candidates/unet"]}
    write(tmp_path, datasets | wild, length=2.0, gamma=5.0)
    notes = residua(*ONE_STEP).stderr
    assert "`length` is not read" in notes and "`gamma` is not read" in notes
    np.testing.assert_allclose(read(tmp_path / "ranking.h5")["proxy"], u, atol=1e-9 * u.max())


def with_hole(datasets):
    datasets["inputs/diffusion"][1, 4, 7] = 0
    return {}


CUBIC = {"physics": "reaction_diffusion"}


@pytest.mark.parametrize(
    ("change", "attributes", "words"),
    [
        (with_hole, {}, ["/inputs/diffusion, case 1", "x index 4, y index 7", "logarithm"]),
        (lambda _: {"inputs/gamma": [0.0, 2.0]}, {}, ["gamma, case 1", "reaction_diffusion"]),
        (lambda _: {"inputs/lambda": -1.0, "inputs/gamma": 0.0}, CUBIC, ["lambda is -1", "sign"]),
        (lambda _: {}, {"grid": "cell_centred"}, ["/x", "`grid`, now cell_centred"]),
        (lambda _: {}, {"length_y": 2}, ["/y", "`length_y`, now 2"]),
        (lambda _: {}, {"grid": "staggered"}, ["nodes, cell_centred, omit_far_boundary"]),
    ],
)
def test_a_bad_library_is_refused_with_place_and_remedy(
    residua, tmp_path, change, attributes, words
):
    datasets, _ = darcy()
    datasets |= change(datasets)
    write(tmp_path, datasets, **attributes)
    message = residua.refusal(*RANK)
    assert all(word in message for word in ["library.h5", *words]), message
