"""`residua reference`, with its results read by plain h5py."""

import functools
import json

import h5py
import numpy as np
import pytest
from cole_hopf import cole_hopf
from solutions import public, reference, rel_l2, settings

HEAT = """
fields = ["u"]
[domain]
t = [0, 0.5]
x = [0, "2*pi"]
periodic = ["x"]
[equations]
pde = "u_t - u_xx"
[initial]
u = "sin(x)"
[reference]
grid = [3, 5]
"""


@pytest.fixture
def solve(residua):
    return functools.partial(reference, residua)


def test_burgers_matches_cole_hopf_within_its_estimate(solve):
    found = solve("burgers")
    assert np.allclose(found["t"], np.linspace(0, 1, 201), rtol=0, atol=1e-15)
    assert np.allclose(found["x"], np.linspace(-1, 1, 512), rtol=0, atol=1e-15)
    error = rel_l2(found["u"], cole_hopf(found["t"], found["x"], 0.01 / np.pi))
    assert error < found["estimated_error"] < 1e-7
    assert found["summary"]["estimated_error"] == found["estimated_error"]
    assert (found["kind"], found["format_version"]) == ("reference", 1)
    assert json.loads(found["settings"])["parameters"] == {"nu": "0.01/pi"}


def test_set_changes_the_problem(solve):
    found = solve("burgers", "--scale", "smoke", "--set", "parameters.nu=0.05")
    assert rel_l2(found["u"], cole_hopf(found["t"], found["x"], 0.05)) < 1e-4


def test_allen_cahn_matches_the_public_solution(solve):
    expected = public("allen_cahn.h5")
    assert rel_l2(solve("allen-cahn")["u"], expected["u"]) < 3e-5


def test_allen_cahn_on_the_public_solutions_own_points_reproduces_it(solve):
    expected = public("allen_cahn.h5")
    found = solve("allen-cahn", "--set", "reference.modes=511", "--set", "reference.tolerance=1e-3")
    assert rel_l2(found["u"], expected["u"]) < 1e-9


def test_kdv_matches_the_public_solution(solve):
    expected = public("kdv.h5")
    assert rel_l2(solve("kdv")["u"], expected["u"]) < 1e-9


def test_kuramoto_sivashinsky_matches_the_public_solution(solve):
    expected = public("ks.h5")
    assert rel_l2(solve("kuramoto-sivashinsky")["u"], expected["u"]) < 1e-7


def test_gray_scott_has_the_means_of_another_solver(solve):
    shorter = ("domain.t=[0, 1]", "reference.grid=[2, 97, 97]")
    coarse = ("reference.modes=96", "reference.tolerance=0.1")
    found = solve("gray-scott", *settings(*shorter, *coarse), "-ts_rtol", "1e-7")
    means = [found[name][-1, :-1, :-1].mean() for name in "uv"]
    assert means == pytest.approx([0.637400, 0.146489], abs=1e-6)


def test_wave_is_its_exact_solution(solve):
    found = solve("wave")
    t, x = np.pi * found["t"][:, None], np.pi * found["x"]
    assert found["u"].shape == (200, 128)
    exact = np.sin(x) * np.cos(2 * t) + 0.5 * np.sin(4 * x) * np.cos(8 * t)
    assert rel_l2(found["u"], exact) < 1e-14
    assert (found["summary"]["source"], found["summary"]["estimated_error"]) == ("exact", None)


def test_two_ranks_print_once_and_give_the_same_bits(solve):
    alone = solve("burgers", "--scale", "smoke")
    spread = solve("burgers", "--scale", "smoke", "--no-cache", ranks=2)
    assert spread["result_hash"] == alone["result_hash"] and not spread["summary"]["cached"]


def test_a_second_solve_comes_from_the_cache_unless_petsc_options_differ(residua, solve, tmp_path):
    (tmp_path / "heat.toml").write_text(HEAT)
    first, again = solve("heat.toml"), solve("heat.toml", "-ts_monitor")
    assert (first["summary"]["cached"], again["summary"]["cached"]) == (False, True)
    for name in ("result_hash", "estimated_error", "settings"):
        assert again[name] == first[name]
    other = solve("heat.toml", "-ts_arkimex_type", "4")
    assert other["result_hash"] != first["result_hash"]
    assert other["petsc_options"] == "-ts_arkimex_type 4"
    assert len(list(residua.cache.glob("references/*.h5"))) == 2


def test_petsc_options_reach_the_solver_and_its_estimate_sees_them(solve, tmp_path):
    (tmp_path / "heat.toml").write_text(HEAT)
    euler = ["-ts_type", "beuler", "-ts_adapt_type", "none", "-ts_time_step", "0.05"]
    found = solve("heat.toml", "--set", "reference.tolerance=0.1", *euler)
    # The finer solve takes 20 steps of 0.025.
    assert found["u"][-1, 1] == pytest.approx(1.025**-20, rel=1e-9)
    error = rel_l2(found["u"], np.exp(-found["t"])[:, None] * np.sin(found["x"]))
    assert found["estimated_error"] == pytest.approx(error, rel=0.1)


def test_a_plain_file_is_found_beside_its_problem_and_never_overwritten(residua, solve, tmp_path):
    folder = tmp_path / "my case"
    folder.mkdir()
    (folder / "heat.toml").write_text(HEAT + 'file = "mine.h5"')
    u = np.arange(6, dtype=np.float32).reshape(2, 3)
    with h5py.File(folder / "mine.h5", "w") as file:
        file.update(t=[0, 0.5], x=np.float32([[0, 1, 2 * np.pi]]), u=u)
    found = solve(folder / "heat.toml")
    assert np.array_equal(found["u"], u)
    assert list(json.loads(found["input_checksums"])) == [str(folder / "mine.h5")]
    refusal = residua.refusal("reference", folder / "heat.toml", "--out", folder / "mine.h5")
    assert "is an input" in refusal


def test_another_kind_of_file_is_never_replaced(residua, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "would be replaced" in residua.refusal("reference", "wave", "--out", "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_failed_solve_leaves_the_earlier_result(residua, tmp_path):
    residua("reference", "wave", "--out", "out.h5")
    earlier = (tmp_path / "out.h5").read_bytes()
    coarse = ["--set", "reference.modes=64", "--set", "reference.refinements=0"]
    failed = residua("reference", "allen-cahn", "--out", "out.h5", *coarse, code=1)
    assert "32 and 64 modes differ by" in failed.stderr
    assert (tmp_path / "out.h5").read_bytes() == earlier


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("reference.mode=64", "did you mean `modes`?"),
        ("parameter.nu=0.1", "did you mean `parameters`?"),
        ("parameters.nu=0.01/pie", "did you mean `pi`?"),
        ("equations.more=u_x", "fourier: there is not one equation per field"),
        ("reference.solver=cavity", "`cavity` does not cover the problem"),
    ],
)
def test_refusals(residua, tmp_path, setting, message):
    assert message in residua.refusal("reference", "burgers", "--out", "out.h5", "--set", setting)
    assert not (tmp_path / "out.h5").exists()


def test_an_initial_state_with_branches_is_solved(residua, tmp_path):
    (tmp_path / "heat.toml").write_text("""
        fields = ["u"]
        domain = { t = [0, 0.1], x = [0, 1], periodic = ["x"] }
        equations = { pde = "u_t - u_xx" }
        initial = { u = "abs(sin(pi*x))^4" }
    """)
    residua("reference", "heat.toml", "--out", "heat.h5")
    with h5py.File(tmp_path / "heat.h5") as file:
        t, x = file["t"][:][:, None], file["x"][:]
        modes = [np.cos(k * x) * np.exp(-(k**2) * t) for k in (2 * np.pi, 4 * np.pi)]
        np.testing.assert_allclose(file["u"][:], 3 / 8 - modes[0] / 2 + modes[1] / 8, atol=1e-6)
