"""The references of the shipped flows, against published and independently computed figures."""

import functools

import numpy as np
import pytest
from conftest import Program
from solutions import load, public, reference, rel_l2, settings

UNIFORM = "define.lid=1"
TINY = settings("reference.cells=32", "reference.refinements=0", "reference.tolerance=1")


@pytest.fixture(scope="module")
def cavity(tmp_path_factory):
    """On a grid that holds both centrelines, and in every other node the public files' grid."""
    residua = Program(tmp_path_factory.mktemp("cavity"))

    @functools.cache
    def solve(reynolds, *changes):
        points = 255 if reynolds == 1000 else 511
        grid = f"reference.grid=[{points}, {points}]"
        coarse = ("reference.cells=128", "reference.tolerance=0.1")
        words = settings(f"parameters.Re={reynolds}", grid, *coarse, *changes)
        return reference(residua, "cavity", *words)

    return solve


def peak(values):
    """The maximum of the quartic through the five values around the largest."""
    top = np.argmax(values)
    quartic = np.polyfit(np.arange(-2, 3), values[top - 2 : top + 3], 4)
    return np.polyval(quartic, np.linspace(-1, 1, 2001)).max()


def extrema(flow):
    """min u on x = 0.5, then max v and min v on y = 0.5."""
    middle = len(flow["x"]) // 2
    return [-peak(-flow["u"][middle]), peak(flow["v"][:, middle]), -peak(-flow["v"][:, middle])]


@pytest.mark.parametrize(
    ("reynolds", "expected", "tolerance"),
    [
        (100, [-0.2140417, 0.1795728, -0.2538030], 1e-5),  # Marchi, Suero and Araki 2009
        (1000, [-0.3885698, 0.3769447, -0.5270771], 1e-4),  # Botella and Peyret 1998
    ],
)
def test_the_uniform_lid_has_the_published_extrema(cavity, reynolds, expected, tolerance):
    assert extrema(cavity(reynolds, UNIFORM)) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize(
    ("reynolds", "expected", "tolerance"),
    [
        (100, [-0.21391, 0.17945, -0.25398], 1e-5),
        (1000, [-0.38653, 0.37457, -0.52454], 1e-4),
        (5000, [-0.4425, 0.4423, -0.5698], 1e-3),
    ],
)
def test_the_smooth_lid_has_the_extrema_of_another_solver(cavity, reynolds, expected, tolerance):
    assert extrema(cavity(reynolds)) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize(("reynolds", "tolerance"), [(100, 1e-2), (1000, 4.5e-2), (5000, 5.5e-2)])
def test_the_uniform_lid_matches_the_public_solutions(cavity, reynolds, tolerance):
    expected = public(f"cavity_re{reynolds}.h5")
    found = cavity(reynolds, UNIFORM)
    velocity = np.stack([found["u"], found["v"]])[:, ::2, ::2]
    assert rel_l2(velocity, np.stack([expected["u"], expected["v"]])) < tolerance


def test_the_estimate_covers_the_error_at_the_singular_lid(cavity):
    coarse, fine = cavity(100, UNIFORM, "reference.cells=64"), cavity(100, UNIFORM)
    fields = [np.stack([flow[name] for name in "uvp"]) for flow in (coarse, fine)]
    for stacked in fields:
        stacked[:, :: len(fine["x"]) - 1, :: len(fine["y"]) - 1] = 0
    assert rel_l2(*fields) + fine["estimated_error"] < coarse["estimated_error"]


def test_the_cavity_on_several_ranks_agrees_with_one(residua):
    words = ["cavity", "--no-cache", *TINY]
    alone = reference(residua, *words)
    done = residua("reference", *words, "--out", "viewed.h5", "-snes_view", ranks=2)
    assert "2 MPI processes" in done.stderr and done.stdout.count("wrote") == 1
    spread = load(residua.folder / "viewed.h5")
    for name in "uvp":
        assert rel_l2(spread[name], alone[name]) < 1e-9


def test_ranks_end_together_when_there_is_nothing_to_solve_or_no_solution(residua):
    words = ["reference", "cavity", *TINY, "--out"]
    assert residua(*words, ".", code=2, ranks=2).stderr.count("error: ") == 1
    failed = residua(*words, "out.h5", "-snes_max_it", "1", code=1, ranks=2)
    assert failed.stderr.count("DIVERGED_MAX_IT") == 1
    assert not (residua.folder / "out.h5").exists()


def test_kolmogorov_flow_starts_by_its_recipe_and_gains_the_expected_energy(residua):
    coarse = ("reference.grid=[6, 128, 128]", "reference.modes=128", "reference.tolerance=0.2")
    found = reference(residua, "kolmogorov", *settings(*coarse))
    assert found["summary"]["source"] == "vorticity"
    assert np.array_equal(found["x"], np.arange(128) / 128)
    u, v, vorticity = found["u"], found["v"], found["scores/vorticity"]
    at_origin = [field[0, 0, 0] for field in (u, v, vorticity)]
    assert at_origin == pytest.approx([-0.15133237, -0.70520283, -6.64134044], abs=1e-8)
    energy = np.mean(u**2 + v**2, axis=(1, 2)) / 2
    assert energy[[0, 2, 5]] == pytest.approx([0.125, 0.194397, 0.422470], abs=1e-6)

    waves = [(a, b) for a in range(5) for b in range(-4, 5) if (a, b) > (0, 0)]
    x, y = found["x"][:, None], found["y"]
    state, expected = 42, 0
    for a, b in [(a, b) for a, b in waves if a**2 + b**2 <= 16]:
        state = 48271 * state % 2147483647
        slope = -2 * np.pi * np.sin(2 * np.pi * (a * x + b * y + state / 2147483647))
        expected += 0.04753578132628587 / (a**2 + b**2) * np.stack([b * slope, -a * slope])
    assert rel_l2(np.stack([u[0], v[0]]), expected) < 1e-13


def test_a_small_obstacle_is_not_taken_for_an_empty_cavity(residua):
    drag = "where((x - 0.5)^2 + (y - 0.5)^2 < 1e-4, 1e4, 0)*u"
    flags = settings(f"equations.mom_u=u*u_x + v*u_y + p_x - (u_xx + u_yy)/Re + {drag}")
    command = ["reference", "cavity", "--out", "r.h5", *flags]
    assert "constant coefficients" in residua.refusal(*command, "--set", "reference.solver=cavity")
    coarse = settings("reference.tolerance=1e-2", "reference.grid=[9,9]")
    assert "source elements" in residua(*command, *coarse).stderr
