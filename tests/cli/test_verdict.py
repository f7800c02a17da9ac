"""What a run says of its own error, and of its learned parameters."""

import json

import h5py
import numpy as np
import pytest
from conftest import ROOT

ILL_POSED = ROOT / "tests" / "data" / "ill-posed"
NO_REFERENCE = ("--set", "reference.solver=none")
WAVE = """
fields = ["u"]
domain = { t = [0, 1], x = [0, 1] }
equations.pde = "u_tt - u_xx"
initial = { u = "sin(pi*x)", u_t = 0 }
boundary = [{ sides = ["x_min", "x_max"], residual = "u" }]
exact.u = "cos(pi*t)*sin(pi*x)"
"""
COOLING = """
fields = ["T"]
domain.t = [0, 4]
initial.T = 1
data = [{ file = "readings.csv" }]
"""


def written(residua, text):
    (residua.folder / "problem.toml").write_text(text)
    return "problem.toml"


def write_readings(residua, **columns):
    rows = np.column_stack(list(columns.values()))
    path = residua.folder / "readings.csv"
    np.savetxt(path, rows, delimiter=",", header=",".join(columns), comments="")


def line_problem(equation):
    return f"""
    fields = ["u"]
    domain.x = [0, 1]
    equations.pde = "{equation}"
    boundary = [{{ sides = ["x_min", "x_max"], residual = "u" }}]
    reference.solver = "none"
    """


@pytest.mark.parametrize(
    ("flags", "verdict"),
    [
        ("--steps 40", "converged"),
        ("--steps 40 --set model={width=4,depth=1}", "doubtful"),
        ("--steps 50 --optimizer adam --set train.windows=2", "failed"),
    ],
)
def test_every_kind_of_run_estimates_its_error(residua, flags, verdict):
    words = ("train", written(residua, WAVE), *flags.split(), "--out", "run.h5")
    run = residua.json(*words)
    assert 1 / 3 < run["estimated_error"] / run["rel_l2"] < 3
    assert run["verdict"] == verdict
    assert ["fix: " in warning for warning in run["warnings"]] == [True] * (verdict != "converged")
    with h5py.File(residua.folder / "run.h5") as file:
        assert file["estimated_error"][()] == run["estimated_error"]
        assert file.attrs["verdict"] == verdict
        assert json.loads(file.attrs["warnings"]) == run["warnings"]
    if verdict == "failed":
        assert residua.json(*words) == run


def test_a_problem_without_a_solution_is_named_before_and_after(residua):
    problem = ILL_POSED / "neumann_no_solution.toml"
    assert "no solution exists" in residua.json("check", problem)["warnings"][0]
    run = residua.json("train", problem, "--steps", 30, *NO_REFERENCE)
    assert run["verdict"] == "failed" and "no solution exists" in run["warnings"][0]


@pytest.mark.parametrize(
    ("equation", "verdict", "cause"),
    [
        ("u_xx + pi^2*u - 1", "failed", "no solution exists"),
        ("u_xx + 4*exp(u)", "failed", "no solution exists"),
        ("u_xx + pi^2*u - sin(2*pi*x)", "doubtful", "not unique"),
        ("u_xx + 9.8*u - 1", "converged", ""),
    ],
)
def test_a_singular_problem_has_no_solution_or_many(residua, equation, verdict, cause):
    run = residua.json("train", written(residua, line_problem(equation)), "--steps", 200)
    assert run["verdict"] == verdict and cause in "".join(run["warnings"])


def test_missing_conditions_are_not_called_converged(residua):
    words = ("train", written(residua, line_problem("u_xx + u_yy - 1")), "--steps", 30)
    assert "not unique" in residua.json(*words, "--set", "domain.y=[0,1]")["warnings"][0]


def test_the_zero_solution_fails_and_is_still_saved(residua):
    done = residua("train", ILL_POSED / "square_well.toml", "--out", "run.h5", code=1)
    assert "warning: zero satisfies" in done.stderr
    assert "error: only the zero solution" in done.stderr
    assert "verdict  failed" in done.stdout and (residua.folder / "run.h5").exists()


def test_a_free_constant_is_not_scored_and_a_pinned_one_is(residua):
    problem = """
    fields = ["u"]
    domain.x = [0, 1]
    equations.pde = "u_xx + pi^2*cos(pi*x)"
    exact.u = "cos(pi*x) + 7"
    [[boundary]]
    sides = ["x_min", "x_max"]
    residual = "u_x"
    """
    run = residua.json("train", written(residua, problem))
    assert run["verdict"] == "converged" and run["rel_l2"] < 1e-5
    pin = '[[boundary]]\nname = "pin"\nsides = ["x_min"]\nresidual = "u - 1"'
    run = residua.json("train", written(residua, problem + pin))
    assert run["verdict"] == "converged"
    assert run["rel_l2"] == pytest.approx(7 / np.sqrt(49.5), rel=1e-3)


def test_only_a_ratio_is_determined_and_the_equation_keeps_its_size(residua):
    run = residua.json("train", ILL_POSED / "unidentifiable.toml")
    k, c = run["parameters"]["k"], run["parameters"]["c"]
    assert k / c == pytest.approx(0.5, rel=0.02) and k > 0.1
    assert run["parameter_errors"] == {"k": None, "c": None}
    assert run["verdict"] == "doubtful" and "only k/c = 0.5" in run["warnings"][-1]


def test_only_a_sum_is_determined(residua):
    t = np.linspace(0.2, 4, 20)
    write_readings(residua, t=t, T=np.exp(-0.5 * t))
    more = 'parameters = { a = { guess = 1 }, b = { guess = 1 } }\nequations.r = "T_t + a*T + b*T"'
    run = residua.json("train", written(residua, COOLING + more))
    assert "only a + b = 0.5 " in run["warnings"][0]


def test_only_a_sum_of_three_is_determined(residua):
    t = np.linspace(0.2, 4, 20)
    write_readings(residua, t=t, T=np.exp(-0.5 * t))
    more = "parameters = { a = { guess = 1 }, b = { guess = 1 }, c = { guess = 1 } }\n"
    more += 'equations.r = "T_t + (a + 2*b - c)*T"'
    run = residua.json("train", written(residua, COOLING + more))
    assert "only a + 2*b - c = 0.5 " in run["warnings"][0]


def test_training_ends_once_its_error_is_lost_in_two_kinds_of_noise(residua):
    t, noise = np.linspace(0.1, 4, 25), np.random.default_rng(0).normal(size=(2, 25))
    excess = 0.7 * np.exp(-0.8 * t)
    write_readings(residua, t=t, T=0.3 + excess + noise[0] / 100, T_t=noise[1] / 30 - 0.8 * excess)
    more = 'parameters = { k = { guess = 2 }, a = { guess = 0 } }\nequations.r = "T_t + k*(T - a)"'
    run = residua.json("train", written(residua, COOLING + more))
    assert run["ending"] == "noise" and run["steps"] < 400
    assert abs(run["parameters"]["k"] - 0.8) < 3 * run["parameter_errors"]["k"] < 0.1


def test_standard_errors_are_those_of_a_regression_on_the_closed_form(residua):
    """What is observed is a definition, of a derivative."""
    t = np.linspace(0.1, 4, 40)

    def loss(k, air):
        return 2 * k * (1 - air) * np.exp(-k * t)

    observed = loss(0.8, 0.3) + 0.01 * np.random.default_rng(0).normal(size=t.size)
    write_readings(residua, t=t, loss=observed)
    more = """
    parameters = { k = { guess = 2, min = 0 }, air = { guess = 0 } }
    define.loss = "-2*T_t"
    equations.rate = "T_t + k*(T - air)"
    """
    run = residua.json("train", written(residua, COOLING + more), "--out", "run.h5")

    best = np.array([0.8, 0.3])
    for _ in range(10):
        slopes = np.column_stack([loss(*(best + 1e-30j * e)).imag / 1e-30 for e in np.eye(2)])
        best += np.linalg.lstsq(slopes, observed - loss(*best))[0]
    covariance = np.sum((observed - loss(*best)) ** 2) / 38 * np.linalg.inv(slopes.T @ slopes)
    errors = np.sqrt(np.diag(covariance))
    for name, value, error in zip(("k", "air"), best, errors, strict=True):
        assert run["parameters"][name] == pytest.approx(value, abs=0.2 * error)
        assert run["parameter_errors"][name] == pytest.approx(error, rel=0.05)
    correlation = covariance[0, 1] / errors.prod()
    assert run["parameter_correlations"]["k"]["air"] == pytest.approx(correlation, abs=0.03)

    residua("plot", "run.h5", "--out", "run.svg")
    figure = (residua.folder / "run.svg").read_text()
    assert all(words in figure for words in ("data_loss", "observed", "fitted", "±"))
