"""Libraries whose physics is a problem file, and libraries gathered from training results."""

import h5py
import numpy as np
import pytest
import torch
from hdf5_files import read
from libraries import EXPECTED, GIVEN, ONE_STEP, RANK, assert_agrees, result_hash, write

BURGERS = """
fields = ["u"]
[domain]
t = [0, 0.5]
x = [0, 1]
periodic = ["x"]
[parameters]
viscosity = 1
forcing = 0
[equations]
pde = "u_t + u*u_x - viscosity*u_xx - forcing"
"""

WAVE = """# A string
fields = ["u"]
[domain]
t = [0, 1]
x = [0, 1]
[parameters]
c = 1
[equations]
pde = "u_tt - c^2*u_xx"
[initial]
u = "sin(pi*x)"
u_t = 0
[[boundary]]
sides = ["x_min", "x_max"]
residual = "u"
"""

# With U = sin(x + 2 y), f = 5 a U - a_x U_x + U^3.
PLATE = """
fields = ["u"]
domain = { x = [0, 1], y = [0, 1.5] }
parameters = { a = 1, f = 0 }
equations = { pde = "-diff(a*u_x, x) - diff(a*u_y, y) + u^3 - f" }
boundary = { sides = ["x_min", "x_max", "y_min", "y_max"], residual = "u - sin(x + 2*y)" }
"""

HEAT = """
fields = ["u"]
domain = { t = [0, 1], x = [0, 1] }
parameters = { nu = 0.1 }
equations = { pde = "u_t - nu*u_xx" }
initial = { u = "sin(pi*x)" }
boundary = [{ sides = ["x_min", "x_max"], residual = "u" }]
exact = { u = "sin(pi*x)*exp(-nu*pi^2*t)" }
model = { kind = "mlp", width = 16, depth = 2, fourier_features = 0 }
train = { batch = 128, lr = 0.01, optimizer = "adam" }
"""

BARE = dict(physics="equation", length=None, duration=None, substeps=None, task_points=None)
OUT = ("--out", "library.h5")


def spoilt(truth):
    """Models that share one smooth error, and have smaller ones of their own, some rough."""
    random = np.random.default_rng(0)
    shared = 0.03 * np.cos(3 * truth)
    return {
        f"m{i}": truth
        + shared
        + 0.01 * random.normal() * np.sin((2 + i) * truth)
        + 0.002 * (i % 2) * random.normal(size=truth.shape)
        for i in range(5)
    }


def trapezoid(points):
    weights = np.gradient(points)
    weights[[0, -1]] /= 2
    return weights


def assert_ranks_by_true_loss(folder, errors, weights, tolerance):
    losses = np.stack([(e**2 * weights).reshape(len(e), -1).sum(1) for e in errors], 1)
    scores = read(folder / "ranking.h5")["refined/scores"]
    assert_agrees(scores, losses, tolerance)
    assert np.array_equal(scores.argsort(1), losses.argsort(1))


def test_burgers_as_a_problem_ranks_like_the_built_in_physics(residua, tmp_path):
    write(tmp_path, physics="equation", problem=BURGERS)
    residua(*ONE_STEP, "--refine", "--baselines", "--threads", 2)
    found = read(tmp_path / "ranking.h5")
    for ours, theirs in {
        "scores": "mean/scores",
        "proxy": "mean/proxy",
        "refined/scores": "mean/second_step/scores",
        "baselines/raw_residual": "raw_residual_energy",
        "baselines/candidate_correction": "candidate_correction",
    }.items():
        assert_agrees(found[ours], EXPECTED[theirs])
    assert np.array_equal(found["refined/trusted"], EXPECTED["mean/second_step/trusted"])

    write(tmp_path, GIVEN | {"inputs/viscocity": 1.0}, physics="equation", problem=BURGERS)
    assert "did you mean `viscosity`" in residua.refusal(*ONE_STEP)
    write(tmp_path, physics="equation", problem=BURGERS.replace("u*u_x", "v*u_x"))
    assert "library.h5, attribute `problem`: line 11" in residua.refusal(*ONE_STEP)


def test_a_wave_between_walls_is_ranked_checked_and_solved(residua, tmp_path):
    c, t, x = np.array([0.7, 1.2]), np.linspace(0, 1, 9), np.linspace(0, 1, 41)
    phase = np.pi * c[:, None, None] * t[:, None]
    truth = np.sin(np.pi * x) * (np.cos(phase) + np.sin(phase))
    models = spoilt(truth)
    inputs = {"inputs/c": c, "inputs/initial_u_t": np.pi * c[:, None] * np.sin(np.pi * x)}
    candidates = {f"candidates/{name}": values for name, values in models.items()}
    write(tmp_path, inputs | candidates | {"t": t, "x": x, "truth": truth}, problem=WAVE, **BARE)

    checked = residua.json("check", "library.h5", "--truth", "library.h5", "--tolerance", 2e-5)
    assert checked["truth"]["agrees"] and checked["coordinates"] == ["/t", "/x"]
    residua("reference", "library.h5", "--out", "truth.h5")
    assert_agrees(read(tmp_path / "truth.h5")["truth"], truth, 1e-6)
    flags = ("--refine", "--objectives", "--truth", "truth.h5")
    accuracy = residua.json(*RANK, *flags, "--threads", 2)["accuracy"]
    assert accuracy["shared_response"]["strict_pairs"] == {"correct": 20, "total": 20}
    errors = [(values - truth)[:, -1] for values in models.values()]
    assert_ranks_by_true_loss(tmp_path, errors, trapezoid(x), 2e-3)
    threaded = result_hash(tmp_path / "ranking.h5")
    residua(*RANK, *flags, "--threads", 1)
    assert result_hash(tmp_path / "ranking.h5") == threaded


def test_a_steady_library_is_built_from_predictions_and_coefficient_fields(residua, tmp_path):
    x, y = np.linspace(0, 1, 21), np.linspace(0, 1.5, 27)
    angle = x[:, None] + 2 * y
    slope = np.array([0.5, -0.4, 2.0])[:, None, None]
    a = 1 + slope * x[:, None] + 0 * y
    truth = np.sin(angle) + 0 * a
    np.savez(tmp_path / "inputs.npz", a=a, f=5 * a * truth - slope * np.cos(angle) + truth**3)
    models = spoilt(truth)
    np.savez(tmp_path / "models.npz", **models)
    (tmp_path / "plate.toml").write_text(PLATE)
    named = [word for name in models for word in ("--model", f"{name}=models.npz:{name}")]
    residua("library", "plate.toml", "--inputs", "inputs.npz", *named, *OUT)
    with h5py.File(tmp_path / "library.h5") as file:
        assert file.attrs["physics"] == "equation" and file.attrs["problem"] == PLATE

    residua(*RANK, "--refine", "--baselines")
    weights = trapezoid(x)[:, None] * trapezoid(y)
    assert_ranks_by_true_loss(tmp_path, [m - truth for m in models.values()], weights, 2e-3)

    np.save(tmp_path / "nameless.npy", a)
    np.savez(tmp_path / "capital.npz", a=a, F=a)
    for file in ("nameless.npy", "capital.npz"):
        refusal = residua.refusal("library", "plate.toml", "--inputs", file, *named, *OUT)
        assert "lacks the input" in refusal

    finer = ("--set", "task_points=[41,30]")
    residua("library", "plate.toml", "--inputs", "inputs.npz", *named, *finer, *OUT)
    residua(*RANK, "--refine")
    exact = np.sin(np.linspace(0, 1, 41)[:, None] + 2 * np.linspace(0, 1.5, 30))
    assert_agrees(read(tmp_path / "ranking.h5")["refined/proxy"], np.stack([exact] * 3), 1e-4)


class Decay(torch.nn.Module):
    def forward(self, k, initial):
        return initial[:, None] * torch.exp(-k[:, None] * torch.linspace(0.0, 1.0, 5))


@pytest.mark.filterwarnings("ignore:.*torch.jit:DeprecationWarning")
def test_an_ordinary_equation_ranks_a_scripted_model(residua, tmp_path):
    problem = 'fields = ["u"]\ndomain.t = [0, 1]\nparameters.k = 1\nequations.ode = "u_t + k*u"'
    (tmp_path / "ode.toml").write_text(problem)
    start, k, t = np.array([0.1, 0.3]), np.array([1.0, 2.0]), np.linspace(0, 1, 5)
    np.savez(tmp_path / "inputs.npz", initial=start, k=k)
    torch.jit.script(Decay()).save(tmp_path / "linear.pt")
    truth = 1 / (1 / start[:, None] + k[:, None] * t)
    np.save(tmp_path / "near.npy", 1.01 * truth)
    named = ("--model", "linear=linear.pt", "--model", "near=near.npy")
    changed = ("--set", "equations.ode=u_t + k*u^2")
    residua("library", "ode.toml", "--inputs", "inputs.npz", *named, *changed, *OUT)
    residua(*RANK, "--refine", "--objectives")
    errors = [start * np.exp(-k) - truth[:, -1], 0.01 * truth[:, -1]]
    assert_ranks_by_true_loss(tmp_path, errors, 1, 1e-4)


def test_training_results_are_ranked_by_their_true_errors(residua, tmp_path):
    (tmp_path / "heat.toml").write_text(HEAT)
    errors = {
        name: residua.json("train", "heat.toml", "--out", f"{name}.h5", "--steps", steps)["rel_l2"]
        for name, steps in {"a": 100, "b": 600, "c": 5}.items()
    }
    gather = ["library", "heat.toml", *OUT]
    gather += [word for name in errors for word in ("--model", f"{name}={name}.h5")]
    assert "halving this grid" in residua.json(*gather)["notes"][0]
    ranking = residua.json(*RANK)
    assert ranking["panel"]["model"] == min(errors, key=errors.get)
    rate = 0.2 * np.pi**2
    squared_norm = (1 - np.exp(-rate)) / rate / 2
    estimates = np.sqrt(np.array(ranking["mean_scores"]) / squared_norm)
    np.testing.assert_allclose(estimates, list(errors.values()), rtol=0.05)

    rewritten = ("--set", "equations.pde=2*u_xx - 20*u_t", "--set", "grid=[5,9]")
    assert residua.json(*gather, *rewritten)["prediction_shape"] == [5, 9]
    for change, difference in {
        "parameters.nu=0.2": "its nu is 0.1, and the problem's 0.2",
        "initial.u=sin(2*pi*x)": "`initial_u`",
        "equations.pde=u_t - nu*u_xx + u": "`pde`",
    }.items():
        message = residua.refusal(*gather, "--set", change)
        assert "a.h5: was trained on another problem" in message and difference in message
