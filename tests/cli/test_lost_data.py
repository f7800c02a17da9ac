"""Loads, jumps and narrow data are trained or refused, and never dropped."""

import math

import numpy as np
import pytest
from conftest import ROOT, Program
from test_gauss_newton import predicted, written

HEAD = """
fields = ["u"]
reference.solver = "none"
define.step = "where(x < 0.37, 0, 1)"
define.k = "where(x < 0.37, 1, 10)"
"""
ROD = """
domain.x = [0, 1]
boundary = [{ sides = ["x_min", "x_max"], residual = "u - x" }]
equations.pde = "%s"
"""
PLATE = """
domain = { x = [0, 1], y = [0, 1] }
boundary = [{ sides = ["x_min", "x_max", "y_min", "y_max"], residual = "u" }]
equations.pde = "u_xx + u_yy + %s"
"""
HEAT = """
domain = { t = [0, 1], x = [0, 1] }
boundary = [{ sides = ["x_min", "x_max"], residual = "u_x + %s" }]
initial.u = "1 + %s"
equations.pde = "u_t - u_xx + %s"
"""
REFUSED = {
    "in a function": (ROD % "sinh(diff(k*u_x, x))", "within a function"),
    "in a product": (PLATE % "diff(step, x)*diff(where(y < 0.6, 0, 1), y)", "a product"),
    "in a condition": (HEAT % ("diff(where(t < 0.4, 0, 1), t)", 0, 0), "a condition cannot"),
    "in the initial state": (HEAT % (0, "diff(step, x)", 0), "`initial_u`"),
    "at the first instant": (HEAT % (0, 0, "diff(where(t > 0, 1, 0), t)"), "at t_min"),
    "times what it makes jump": (ROD % "u_xx + k_x/k*u_x", "multiplies u_x"),
    "too steep": (ROD % "diff((2 + tanh((x - 0.37)/1e-14))*u_x, x)", "near x = 0.37"),
    "too brief": (HEAT % (0, 0, "where(abs(t - 0.4) < 1e-11, 5e10, 0)"), "near t = 0.4"),
    "too brief to be seen": (HEAT % (0, 0, "1e13*exp(-((t - 0.4)/1e-13)^2)"), "near t = 0.4"),
    "at a learned place": (
        ROD % "u_xx + 1e6*exp(-((x - c)/1e-6)^2)" + "parameters.c = { guess = 0.3 }",
        "known values",
    ),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_check_refuses_what_training_would_drop(residua: Program, kind: str) -> None:
    text, cause = REFUSED[kind]
    message = residua.refusal("check", written(residua, HEAD + text))
    assert cause in message and "problem.toml" in message


def test_check_refuses_what_an_optimizer_would_get_wrong(residua: Program) -> None:
    wall = ROOT / "tests" / "data" / "jumps" / "wall.toml"
    assert "an optimizer" in residua.refusal("check", wall, "--set", "train.optimizer=adam")


def test_the_product_rule_and_a_load_of_zero_are_trained(residua: Program) -> None:
    text = HEAD + ROD % "k*u_xx + k_x*u_x + 0*diff(step, x)"
    residua("train", written(residua, text), "--steps", 40, "--out", "run.h5")
    assert predicted(residua, x=np.array([0.37, 1]))["u"][0] == pytest.approx(0.37 / 0.433, 1e-4)


def test_check_shows_a_learned_dipole_and_has_no_warning_of_it(residua: Program) -> None:
    (residua.folder / "readings.csv").write_text("x,u\n0.5,1\n")
    more = 'parameters.a = { guess = 1 }\ndata = [{ file = "readings.csv" }]'
    text = HEAD + ROD % "u_xx + a*diff(step, x, x)" + more
    found = residua.json("check", written(residua, text))
    assert found["equations"]["pde"] == "u_xx + a*diff(diff(where(x < 0.37, 0, 1), x), x)"
    assert found["warnings"] == []


def test_a_spot_between_the_points_of_a_quadrature_balances_a_sink(residua: Program) -> None:
    text = """
    domain.x = [0, 1]
    boundary = [{ sides = ["x_min", "x_max"], residual = "u_x" }]
    equations.pde = "u_xx + exp(-((x - 0.3)/1e-7)^2)/(1e-7*sqrt(pi)) - 1"
    """
    assert residua.json("check", written(residua, HEAD + text))["warnings"] == []


def test_a_pulse_that_decays_from_its_start_is_found(residua: Program) -> None:
    text = """
    fields = ["u"]
    reference.solver = "none"
    domain.t = [0, 1]
    initial.u = 1
    equations.ode = "u_t + u - where(t > 0.4, exp(-(t - 0.4)/1e-6)/1e-6, 0)"
    """
    residua("train", written(residua, text), "--steps", 200, "--out", "run.h5")
    found = predicted(residua, t=np.array([0.3, 1]))["u"]
    assert found == pytest.approx([math.exp(-0.3), math.exp(-1) + math.exp(-0.6)], rel=1e-3)


@pytest.mark.parametrize(
    "source",
    ["exp(-sqrt((x - 0.3)^2 + (y - 0.6)^2)/1e-4)/(2e-8*pi)", "exp(-abs(x - y - 0.1)/1e-6)/2e-6"],
)
def test_a_source_with_a_cusp_is_not_stepped_over(residua: Program, source: str) -> None:
    # Each is about as strong as the even source, which alone is fitted within these steps.
    problem = written(residua, HEAD + PLATE % f"1 + {source}")
    assert residua.json("train", problem, "--steps", 25)["estimated_error"] > 0.1
