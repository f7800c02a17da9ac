"""Training with interfaces, point loads, narrow sources and shocks, against exact solutions."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from conftest import ROOT, Program
from numpy.typing import NDArray
from test_gauss_newton import of_variation, predicted, written

Array = NDArray[np.float64]
JUMPS = ROOT / "tests" / "data" / "jumps"
LINE = np.linspace(0, 1, 401)
ACROSS = (LINE * 61.8) % 1
erf = np.vectorize(math.erf)


def trained(residua: Program, problem: str | Path, steps: int) -> Any:
    flags = ("--set", "reference.solver=none", "--out", "run.h5")
    return residua.json("train", problem, "--steps", steps, *flags)


def wall(x: Array, **_: Array) -> Array:
    return np.where(x < 0.5, 20 * x, 9 + 2 * x) / 11


def two_layer(y: Array, **_: Array) -> Array:
    return 293.15 + 200 * (np.minimum(y, 0.5) / 1.38 + np.maximum(y - 0.5, 0) / 400)


def beam(x: Array) -> Array:
    return -np.where(x < 0.5, x**2 * (1.5 - x) / 6, (3 * x - 0.5) / 24)


def spot(x: Array) -> Array:
    s = (x - 0.3) / 5e-4
    bend = 5e-4 * (s * erf(s) + np.exp(-(s**2)) / math.sqrt(math.pi))
    return np.asarray(x * (1 - x) / 2 + 0.15 + 0.2 * x - bend / 2)


def pulse(t: Array, x: Array) -> Array:
    rate = 0.01 * math.pi**2
    added = np.exp(-rate * (t - 0.505)) * (1 + erf((t - 0.505) / 1e-4)) / 2
    return np.asarray(np.sin(math.pi * x) * (np.exp(-rate * t) + added))


@pytest.mark.parametrize(
    ("name", "axes", "truth", "steps"),
    [
        ("wall", {"x": LINE}, wall, 60),
        ("two_layer", {"x": ACROSS, "y": LINE}, two_layer, 50),
        ("two_layer_wall_3d", {"x": LINE, "y": ACROSS, "z": ACROSS[::-1]}, wall, 32),
        ("beam_point_load", {"x": LINE}, beam, 90),
        ("spot", {"x": LINE}, spot, 200),
        ("pulse", {"t": LINE, "x": ACROSS}, pulse, 220),
    ],
)
def test_the_equation_that_is_meant_is_solved(
    residua: Program, name: str, axes: dict[str, Array], truth: Callable[..., Array], steps: int
) -> None:
    assert trained(residua, JUMPS / f"{name}.toml", steps)["verdict"] == "converged"
    found = predicted(residua, **axes)
    assert of_variation(found[found.dtype.names[-1]], truth(**axes)) < 1e-4


def test_two_materials_on_a_ring_agree_with_finite_volumes(residua: Program) -> None:
    cells = 500
    x = (np.arange(cells) + 0.5) / cells
    k = np.where(x < 0.5, 0.01, 0.1)
    slope = cells * (np.roll(np.eye(cells), 1, axis=1) - np.eye(cells))
    rates, modes = np.linalg.eigh(slope.T @ (slope * (2 / (1 / k + 1 / np.roll(k, -1)))[:, None]))
    trained(residua, JUMPS / "ring.toml", 200)
    for t in (0.2, 1.0):
        truth = modes @ (np.exp(-rates * t) * (modes.T @ np.sin(2 * math.pi * x)))
        assert np.abs(predicted(residua, t=np.full(cells, t), x=x)["u"] - truth).max() < 1e-4


KINDS = {
    "a heated disc that conducts 100,000 times better": """
        domain = { x = [-1, 1], y = [-1, 1] }
        define.r2 = "(x - 0.2)^2 + y^2"
        define.k = "where(r2 < 0.09, 1e5, 1)"
        define.U = "where(r2 < 0.09, (0.09 - r2)/4e5, -0.0225*log(r2/0.09))"
        equations.heat = "diff(k*u_x, x) + diff(k*u_y, y) + where(r2 < 0.09, 1, 0)"
        boundary = [{ sides = ["x_min", "x_max", "y_min", "y_max"], residual = "u - U" }]
    """,
    "a steep coefficient, with a flux given on the good conductor": """
        domain.x = [0, 1]
        define.g = "(x - 0.5)/1e-3"
        define.k = "1/(0.5005 - 0.4995*tanh(g))"
        define.U = "0.5005*x - 0.4995e-3*(abs(g) + log(1 + exp(-2*abs(g))) - 500)"
        equations.heat = "diff(k*u_x, x)"
        boundary = [
            { sides = ["x_min"], residual = "u" }, { sides = ["x_max"], residual = "k*u_x - 1" }
        ]
    """,
    "a conductivity that depends on the field": """
        domain.x = [0, 1]
        define.m = "sqrt(46) - 5"
        define.q = "10*(2 - m)"
        define.U = "where(x < 0.5, sqrt(1 + 2*q*x), m + q/5*(x - 0.5))"
        equations.heat = "diff(where(x < 0.5, u, 5)*u_x, x)"
        boundary = [{ sides = ["x_min", "x_max"], residual = "u - 1 - x" }]
    """,
    "a coefficient that jumps where a periodic axis closes": """
        domain = { x = [0, 1], periodic = ["x"] }
        define.U = "x*(1 - x)*(x - 2/3)"
        equations.heat = "diff((1 + x)*u_x, x) - u + U + 9*x^2 - 2*x/3 - 8/3"
    """,
    "an impulse": """
        domain.t = [0, 1]
        define.U = "where(t < 0.5, 0, 2e-4*sin(5*(t - 0.5)))"
        equations.ode = "u_tt + 25*u - diff(where(t < 0.5, 0, 1e-3), t)"
        initial = { u = 0, u_t = 0 }
    """,
    "a small, brief dose": """
        domain.t = [0, 10]
        define.U = "where(t < 3.005, 0, 1e-6*exp(3.005 - t))"
        equations.ode = "u_t + u - where(abs(t - 3.005) < 1e-4, 5e-3, 0)"
        initial.u = 0
    """,
}


@pytest.mark.parametrize("kind", KINDS)
def test_others_of_these_kinds(residua: Program, kind: str) -> None:
    text = 'fields = ["u"]\nexact.u = "U"\n' + KINDS[kind]
    steps = 80 if "disc" in kind else 160
    assert residua.json("train", written(residua, text), "--steps", steps)["rel_l2"] < 1e-4


def test_a_dam_break_is_stokers(residua: Program) -> None:
    run = trained(residua, JUMPS / "dam_break.toml", 130)
    x = np.linspace(5.3, 7, 341)
    found = predicted(residua, t=np.full_like(x, 6), x=x)
    assert found["h"][x < 6] == pytest.approx(0.00253936, rel=0.01)
    assert found["u"][x < 6] == pytest.approx(0.127280, rel=0.01)
    assert x[np.argmax(found["h"] < 0.00177)] == pytest.approx(6.260, abs=0.03)
    # Viscosity has spread the shock, which no residual shows.
    assert run["estimated_error"] > 1e-2 and run["verdict"] == "doubtful"


BURGERS = """
fields = ["u"]
domain = { t = [0, %g], x = [-1, 1], periodic = ["x"] }
equations.pde = "u_t + u*u_x"
initial.u = "0.5 - sin(pi*x)"
"""


@pytest.mark.parametrize(("end", "steps", "bound"), [(0.15, 90, 1e-4), (0.7, 200, 2e-2)])
def test_burgers_before_and_after_it_breaks(
    residua: Program, end: float, steps: int, bound: float
) -> None:
    trained(residua, written(residua, BURGERS % end), steps)
    # Along the characteristics that have not run into the shock, which moves at 0.5.
    start = np.linspace(-1, 1, 400)
    from_shock = start - end * np.sin(math.pi * start)
    kept = from_shock * np.sign(start) > 0.07
    found = predicted(residua, t=np.full(kept.sum(), end), x=from_shock[kept] + 0.5 * end)["u"]
    assert np.abs(found - 0.5 + np.sin(math.pi * start[kept])).max() < bound


@pytest.mark.parametrize(
    ("name", "cause"),
    [("wall", "jumps inside `diff`"), ("spot", "near x = 0.3"), ("dam_break", "shocks")],
)
def test_an_optimizer_is_refused_what_it_would_get_wrong(
    residua: Program, name: str, cause: str
) -> None:
    flags = ("--optimizer", "adam", "--steps", 2, "--set", "reference.solver=none")
    assert cause in residua.refusal("train", JUMPS / f"{name}.toml", *flags)


def test_only_a_flux_that_does_jump_is_refused(residua: Program) -> None:
    text = (JUMPS / "wall.toml").read_text()
    flags = ("--steps", 2, "--set", "reference.solver=none")

    def with_coefficient(k: str) -> str:
        return written(residua, text.replace("where(x < 0.5, 1, 10)", k))

    residua("train", with_coefficient("1 + abs(x - 0.5)"), "--optimizer", "adam", *flags)
    residua("train", with_coefficient("1 + max(u, 0.5)"), *flags)
    assert "tanh" in residua.refusal("train", with_coefficient("where(u < 0.5, 1, 10)"), *flags)
