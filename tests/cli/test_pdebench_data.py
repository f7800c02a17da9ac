"""The equations that PDEBench's files state, and where they state them."""

import h5py
import numpy as np
import pytest
from hdf5_files import attributes_of, read
from pdebench_files import (
    centres,
    configure,
    random_unet,
    roll_out,
    save_checkpoint,
    write_diffusion_reaction,
    write_flow,
    write_tensor,
)
from solutions import settings

OUT = ("--out", "library.h5", "--truth-out", "truth.h5")


def exact_wins(residua, physics, name, exact, *flags):
    """Against two models that are 5% and 10% too small."""
    np.savez(residua.folder / "m.npz", a=0.95 * exact, b=0.9 * exact, exact=exact)
    models = [f"--model={model}=m.npz:{model}" for model in ("a", "b", "exact")]
    residua("library", physics, "--inputs", name, *models, *OUT, *flags)
    residua("check", "library.h5", "--truth", "truth.h5")
    residua("rank", "library.h5", "--out", "ranking.h5")
    return (read(residua.folder / "ranking.h5")["winner"] == 2).all()


def solve_two_field(w, diffusions, frames, substeps=50):
    """By the midpoint rule on [-1, 1]^2, from w [y, x, field]."""

    def rate(w):
        p, (u, v) = np.pad(w, [(1, 1), (1, 1), (0, 0)], "edge"), w.transpose(2, 0, 1)
        laplacian = (p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2] - 4 * w) / 0.125**2
        return diffusions * laplacian + np.stack([u - u**3 - 0.004 - v, u - v], -1)

    states, h = [w], 0.05 / substeps
    for _ in range((frames - 1) * substeps):
        states.append(states[-1] + h * rate(states[-1] + h / 2 * rate(states[-1])))
    return np.stack(states[::substeps])


def test_each_sample_has_the_coefficients_of_its_config(residua, tmp_path):
    path, diffusions = tmp_path / "mine.h5", [0.01, 0.02]
    starts = write_diffusion_reaction(path, samples=2, frames=20, nx=16, ny=16)[:, 0]
    data = [solve_two_field(w, [d, 0.02], 20) for w, d in zip(starts, diffusions, strict=True)]
    with h5py.File(path, "r+") as f:
        f["0000/data"][:], f["0001/data"][:] = data
    configure(path, diffusions)
    exact = np.stack(data)[:, 9:].swapaxes(2, 3)
    assert exact_wins(residua, "two_field", path, exact, "--cases", "all")
    written = read(tmp_path / "library.h5")
    found = [list(written[f"inputs/{name}"]) for name in ("diffusion_u", "diffusion_v", "k")]
    assert found == [diffusions, [0.02] * 2, [0.004] * 2]

    configure(path, ["${other}"] * 2)
    words = ["library", "two_field", "--inputs", path, "--model", "m=m.npz:a", *OUT]
    assert "attribute config" in residua.refusal(*words)
    residua(*words, *settings("inputs.diffusion_u=0.5"))
    assert read(tmp_path / "library.h5")["inputs/diffusion_u"] == [0.5]


def test_a_study_takes_the_config_too(residua, tmp_path):
    write_diffusion_reaction(tmp_path / "mine.h5", nx=16, ny=16)
    for seed, name in enumerate("ab"):
        save_checkpoint(tmp_path / f"{name}.pt", random_unet(2, 2, seed=seed))
    given = settings("pdebench.data=mine.h5", 'pdebench.models=["a.pt", "b.pt"]')
    for diffusion in (0.01, 0.03):
        configure(tmp_path / "mine.h5", [diffusion] * 10)
        residua("run", "rank-two-field", "--scale", "smoke", "--out", "study", *given)
    results = (tmp_path / "study").rglob("*.h5")
    libraries = [read(path) for path in results if attributes_of(path)["kind"] == "library"]
    assert sorted(library["inputs/diffusion_u"][0] for library in libraries) == [0.01, 0.03]


def test_fine_flow_has_no_default_stride(residua, tmp_path):
    name = "2D_CFD_Turb_M0.1_Eta1e-08_Zeta1e-08_periodic_512_Train.hdf5"
    data = write_flow(tmp_path / name, (512, 512), samples=1, frames=11)
    np.save(tmp_path / "m.npy", data[:, 9:, ::32, ::32])
    words = ["library", "compressible", "--inputs", name, "--model", "m=m.npy", *OUT]
    assert "--set cell_stride=" in residua.refusal(*words)
    study = ["run", "rank-flow-2d", "--out", "study", *settings(f"pdebench.data={name}")]
    assert "`pdebench.cell_stride`" in residua.refusal(*study)
    residua(*words, *settings("cell_stride=32"))


def test_burgers_has_the_viscosity_nu_over_pi(residua, tmp_path):
    nu, name = 0.4 / np.pi, "1D_Burgers_Sols_Nu0.4.hdf5"
    t, x = 0.01 * np.arange(71)[:, None], np.pi * centres(256, -1, 2)
    heat = np.linspace(0.5, 0.8, 10)[:, None, None] * np.exp(-nu * np.pi**2 * t)
    data = np.float32(2 * nu * np.pi * heat * np.sin(x) / (1 + heat * np.cos(x)))  # Cole-Hopf
    write_tensor(tmp_path / name, data, {}, dt=0.01)
    assert exact_wins(residua, "burgers", name, data[:, 45::5, ::4])
    assert read(tmp_path / "library.h5")["inputs/viscosity"] == pytest.approx([nu])

    model = random_unet(1, 1)
    save_checkpoint(tmp_path / "unet.pt", model)
    words = ["library", "burgers", "--inputs", "renamed.h5", "--model", "u=unet.pt", *OUT]
    write_tensor(tmp_path / "renamed.h5", data, {"Nu": 0.4}, dt=0.01)
    residua(*words)
    written = read(tmp_path / "library.h5")
    expected = roll_out(model, data[:1, ::5, ::4, None])[..., 0]
    np.testing.assert_allclose(written["candidates/u"], expected, atol=1e-5)
    assert written["inputs/viscosity"] == pytest.approx([nu])

    for attributes, cause in [
        ({}, "--set inputs.viscosity="),
        ({"beta": 1.0}, "advection"),
        ({"Nu": 0.5, "rho": 1.0}, "1D diffusion-reaction"),
    ]:
        write_tensor(tmp_path / "renamed.h5", data, attributes, dt=0.01)
        assert cause in residua.refusal(*words)


def solve_darcy(a, wall):
    """-div(a grad u) = 1 on the unit square. A wall's face has `wall` times its cell's a."""
    n = len(a)
    steps = np.diff(np.eye(n + 2)[:, 1:-1], axis=0)
    matrix = 0
    for gradient, b, is_y in [
        (np.kron(steps, np.eye(n)), a, 0),
        (np.kron(np.eye(n), steps), a.T, 1),
    ]:
        faces = np.vstack([wall * b[0], (b[1:] + b[:-1]) / 2, wall * b[-1]])
        matrix += gradient.T @ ((faces.T if is_y else faces).reshape(-1, 1) * gradient)
    return np.linalg.solve(n * n * matrix, np.ones(n * n)).reshape(n, n)


@pytest.mark.parametrize("wall", [0.5, 2], ids=["PDEBench's walls", "walls on the faces"])
def test_darcy_has_the_forcing_beta_and_its_solvers_walls(residua, tmp_path, wall):
    diffusion = np.random.default_rng(0).choice([0.1, 1], (20, 4, 4)).repeat(4, 1).repeat(4, 2)
    data = np.stack([10 * solve_darcy(a, wall) for a in diffusion])[:, None]
    name = "2D_DarcyFlow_beta10.0_Train.hdf5"
    write_tensor(tmp_path / name, data, {"beta": 10.0}, nu=diffusion)
    assert exact_wins(residua, "darcy", name, data)
    written = read(tmp_path / "library.h5")
    np.testing.assert_array_equal(written["inputs/diffusion"], np.float32(diffusion[:2]))
    assert (written["inputs/forcing"] == 10).all()
    residua("rank", "library.h5", "--out", "ranking.h5", "--certify", "--anchor", "mean")
    assert read(tmp_path / "ranking.h5")["scores"][:, 2].max() < 1e-12
