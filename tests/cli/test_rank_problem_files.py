"""The default ranking of problem files by differences and volumes, against exact solutions."""

import numpy as np
import pytest
from hdf5_files import read
from libraries import RANK, result_hash, write_library
from numpy import cos, exp, pi, sin

WALLS = '["x_min", "x_max", "y_min", "y_max"]'
ENDS = '["x_min", "x_max"]'


def nodes(points, end=1.0):
    return np.linspace(0, end, points)


def write_models(folder, problem, truth, inputs=None, error=0.02, shift=0.0, **attributes):
    """Model k errs by k times `error`, and is moved by `shift` times 3 - k."""
    pattern = np.random.default_rng(0).normal(size=truth.shape)
    datasets = {f"candidates/m{k}": truth + k * error * pattern + (3 - k) * shift for k in range(4)}
    datasets |= {f"inputs/{name}": values for name, values in (inputs or {}).items()}
    attributes |= {"physics": "equation", "problem": problem}
    write_library(folder, datasets | {"truth": truth}, attributes)


def ranked(residua, *flags):
    """The result, once the models are in their true order."""
    residua(*RANK, *flags)
    found = read(residua.folder / "ranking.h5")
    assert np.all(np.diff(found["scores"]) > 0)
    return found


def assert_decided(found, solution, tolerance):
    assert np.all(found["decided"] + np.eye(4) == 1)
    assert np.abs(found["proxy"] - solution).max() < tolerance


def test_a_large_steady_problem_is_solved_on_a_coarser_grid_by_any_threads(residua, tmp_path):
    x, y = nodes(96)[:, None], nodes(81)
    size = np.array([0.5, 1, 2])[:, None, None]
    u, a = size * sin(2 * pi * x) * cos(pi * y), exp(x + 0 * y + 0 * size)
    f = a * (5 * pi**2 * u - 2 * pi * size * cos(2 * pi * x) * cos(pi * y)) + 30 * u**3
    problem = f"""
        fields = ["u"]
        domain = {{ x = [0, 1], y = [0, 1] }}
        parameters = {{ a = 1, f = 0 }}
        equations.pde = "-diff(a*u_x, x) - diff(a*u_y, y) + 30*u^3 - f"
        boundary = [{{ sides = {ENDS}, residual = "u" }},
                    {{ sides = ["y_min", "y_max"], residual = "u_y" }}]
    """
    write_models(tmp_path, problem, u, {"a": a, "f": f})
    found = ranked(residua, "--threads", 1)
    assert_decided(found, u, 2e-3)
    assert np.all(found["solve/refinement"] < 1)
    assert np.all(np.sqrt(np.mean((found["proxy"] - u) ** 2, (1, 2))) < found["proxy_error"])
    alone = result_hash(tmp_path / "ranking.h5")
    residua(*RANK, "--threads", 2)
    assert result_hash(tmp_path / "ranking.h5") == alone


def test_the_models_pick_the_branch(residua, tmp_path):
    theta = np.array([[1.517164599], [10.938702772]])  # The roots of theta = 2^0.5 cosh(theta / 4).
    u = 2 * np.log(np.cosh(theta / 4) / np.cosh((nodes(65) - 0.5) * theta / 2))
    problem = f"""
        fields = ["u"]
        domain.x = [0, 1]
        equations.bratu = "u_xx + exp(u)"
        boundary = {{ sides = {ENDS}, residual = "u" }}
    """
    write_models(tmp_path, problem, u)
    assert_decided(ranked(residua), u, 2e-3)


def test_layers_that_move_from_case_to_case_and_a_narrow_source_are_seen(residua, tmp_path):
    # The source is too narrow for the models' grid, and adds 1 to the flux k u_x.
    k, edge, x = np.array([[3.0], [40.0]]), np.array([[0.31], [0.58]]), nodes(17)
    u = np.minimum(x, edge) + np.maximum(np.minimum(x, 0.78) - edge, 0) / k
    problem = """
        fields = ["u"]
        domain.x = [0, 1]
        parameters = { k = 1, edge = 0.5, w = 0.002 }
        equations.pde = "diff(where(x < edge, 1, k)*u_x, x) + exp(-((x - 0.78)/w)^2)/w/sqrt(pi)"
        boundary = [{ sides = "x_min", residual = "u" }, { sides = "x_max", residual = "u_x" }]
    """
    write_models(tmp_path, problem, u, {"k": k[:, 0], "edge": edge[:, 0]}, error=1e-3)
    assert_decided(ranked(residua), u, 1e-4)


def test_errors_of_a_billionth_are_ordered_over_a_trajectory(residua, tmp_path):
    u = (sin(pi * nodes(33)) * exp(-0.1 * pi**2 * nodes(11)[:, None]))[None]
    problem = f"""
        fields = ["u"]
        domain = {{ t = [0, 1], x = [0, 1] }}
        equations.pde = "u_t - 0.1*u_xx"
        initial.u = "sin(pi*x)"
        boundary = {{ sides = {ENDS}, residual = "u" }}
    """
    write_models(tmp_path, problem, u, error=1e-9, task="trajectory")
    assert_decided(ranked(residua), u, 3e-10)


def test_long_implicit_steps_do_not_damp_a_fast_wave_away(residua, tmp_path):
    x, t = nodes(129), nodes(2, 0.3)[:, None]
    u = (sin(pi * x) * cos(pi**2 * t) + 0.2 * sin(6 * pi * x) * cos(36 * pi**2 * t))[None]
    problem = f"""
        fields = ["u"]
        domain = {{ t = [0, 0.3], x = [0, 1] }}
        equations.beam = "u_tt + u_xxxx"
        initial.u_t = 0
        boundary = [{{ sides = {ENDS}, residual = "u" }}, {{ sides = {ENDS}, residual = "u_xx" }}]
    """
    write_models(tmp_path, problem, u, {"initial": u[:, 0]})
    assert_decided(ranked(residua), u[:, -1], 1e-2)


SHALLOW_WATER = f"""
fields = ["h", "q"]
domain = {{ t = [0, 0.1], x = [0, 1] }}
parameters = {{ g = 9.81, right = 1 }}
define.b = 0
initial = {{ h = "where(x < 0.5, 1, right)", q = 0 }}
boundary = {{ sides = {ENDS}, residual = "q" }}
[equations]
mass = "h_t + q_x"
momentum = "q_t + diff(q^2/h + g*h^2/2, x) + g*h*b_x"
"""


def dam_break(right, t):
    """Stoker's solution, for a depth of 1 on the left. No node lies on the shock at the end."""
    g, c = 9.81, 9.81**0.5
    depths = np.linspace(right, 1, 100_001)
    mismatch = (depths - right) * np.sqrt(g / 2 * (1 / depths + 1 / right))
    middle = np.interp(0, mismatch - 2 * (c - np.sqrt(g * depths)), depths)
    speed = 2 * (c - np.sqrt(g * middle))
    s = (nodes(48) - 0.5) / max(t, 1e-9)
    zones = [s < -c, s < speed - np.sqrt(g * middle), s < middle * speed / (middle - right)]
    h = np.select(zones, [1, (2 * c - s) ** 2 / (9 * g), middle], right)
    return np.stack([h, h * np.select(zones, [0, 2 / 3 * (s + c), speed], 0)], -1)


def test_a_dam_break_is_ranked_solved_and_checked(residua, tmp_path):
    right = np.array([0.2, 0.5])
    truth = np.array([[dam_break(h, t) for t in nodes(3, 0.1)] for h in right])
    write_models(tmp_path, SHALLOW_WATER, truth, {"right": right}, error=0.04)
    found = ranked(residua)
    assert found["decided"][:, 0, 1:].all()
    assert np.abs(found["proxy"] - truth[:, -1]).mean() < 3e-3
    ranked(residua, "--anchor", "mean")
    assert residua.json("check", "library.h5", "--truth", "library.h5")["truth"]["agrees"]
    residua("reference", "library.h5", "--out", "solved.h5")
    assert np.abs(read(tmp_path / "solved.h5")["truth"] - truth).mean() < 3e-4

    # Without its fluxes the law does not say how fast the shock runs.
    expanded = SHALLOW_WATER.replace("diff(q^2/h + g*h^2/2, x)", "2*q*q_x/h + (g*h - q^2/h^2)*h_x")
    write_models(tmp_path, expanded, truth, {"right": right})
    assert "not written as a conservation law" in residua(*RANK, code=1).stderr


def test_a_lake_stays_at_rest_over_a_bed_with_kinks(residua, tmp_path):
    bed = np.maximum(0, 0.5 - 20 * (nodes(50) - 0.5) ** 2)[None]
    lake = np.stack([1 - bed, 0 * bed], -1)
    write_models(tmp_path, SHALLOW_WATER, np.stack([lake] * 2, 1), {"b": bed, "initial": lake})
    assert np.abs(ranked(residua)["proxy"][..., 1]).max() < 1e-12


def test_a_conservation_law_keeps_its_accuracy_until_it_breaks(residua, tmp_path):
    x, size = nodes(65)[:-1], np.array([[0.1], [0.9]])
    # Lax and Oleinik: the characteristic through x starts where its action is least.
    starts = np.linspace(-1, 2, 3001)
    action = (
        (x[:, None] - starts) ** 2 + 0.1 * starts - size[..., None] * cos(2 * pi * starts) / 2 / pi
    )
    y = starts[action.argmin(-1)]
    for _ in range(5):
        y -= (y + 0.5 * (0.1 + size * sin(2 * pi * y)) - x) / (1 + pi * size * cos(2 * pi * y))
    u = np.stack([0.1 + size * sin(2 * pi * x), 2 * (x - y)], 1)
    problem = """
        fields = ["u"]
        domain = { t = [0, 0.5], x = [0, 1], periodic = ["x"] }
        equations.pde = "u_t + u*u_x"
    """
    write_models(tmp_path, problem, u, {"initial": u[:, 0]}, error=np.array([[[1e-6]], [[0.03]]]))
    assert_decided(ranked(residua), u[:, -1], 2e-2)


def test_a_free_constant_does_not_count_and_an_unbalanced_source_fails(residua, tmp_path):
    u = (cos(pi * nodes(33)[:, None]) * cos(2 * pi * nodes(40)))[None]
    problem = f"""
        fields = ["u"]
        domain = {{ x = [0, 1], y = [0, 1] }}
        parameters.f = 0
        equations.pde = "u_xx + u_yy + f"
        boundary = [{{ sides = {ENDS}, residual = "u_x" }},
                    {{ sides = ["y_min", "y_max"], residual = "u_y" }}]
    """
    write_models(tmp_path, problem, u, {"f": 5 * pi**2 * u}, shift=1)
    assert_decided(ranked(residua), u, 2e-3)
    write_models(tmp_path, problem, u, {"f": 5 * pi**2 * u + 20})
    assert "do not balance" in residua(*RANK, code=1).stderr


FLOW = """
fields = ["u", "v", "p"]
parameters.nu = 0.1
[equations]
x = "{0}u*u_x + v*u_y + p_x - nu*(u_xx + u_yy)"
y = "{1}u*v_x + v*v_y + p_y - nu*(v_xx + v_yy)"
mass = "u_x + v_y"
"""
GIVEN_VELOCITY = f"""
boundary = [{{ sides = {WALLS}, residual = "u - U" }}, {{ sides = {WALLS}, residual = "v - V" }}]
"""
X, Y, T = nodes(17)[:, None], nodes(17), nodes(2, 0.5)[:, None, None]
DECAY = exp(-0.8 * T)
RATE = 5 - np.sqrt(25 + 4 * pi**2)
SQUARE = "domain = { x = [0, 1], y = [0, 1] }\n"
IN_TIME = "domain = { t = [0, 0.5], x = [0, 1], y = [0, 1] }\n"
CHANNEL = f"""
boundary = [{{ sides = ["x_min", "y_min", "y_max"], residual = "u - 4*y*(1 - y)" }},
            {{ sides = {WALLS}, residual = "v" }}, {{ sides = "x_max", residual = "p" }}]
"""
FLOWS = {
    "kovasznay": (
        SQUARE
        + f'define = {{ U = "1 - exp({RATE}*x)*cos(2*pi*y)", '
        + f'V = "{RATE}/2/pi*exp({RATE}*x)*sin(2*pi*y)" }}'
        + GIVEN_VELOCITY
        + FLOW.format("", ""),
        [
            1 - exp(RATE * X) * cos(2 * pi * Y),
            RATE / 2 / pi * exp(RATE * X) * sin(2 * pi * Y),
            -exp(2 * RATE * X) / 2 + 0 * Y,
        ],
        [0, 0, 1],
    ),
    "channel": (
        SQUARE + CHANNEL + FLOW.format("", ""),
        [4 * Y * (1 - Y) + 0 * X, 0 * X * Y, 0.8 * (1 - X) + 0 * Y],
        [0, 0, 0],
    ),
    "taylor_green": (
        IN_TIME
        + 'define = { U = "-cos(2*x)*sin(2*y)*exp(-0.8*t)", V = "sin(2*x)*cos(2*y)*exp(-0.8*t)" }\n'
        + 'initial = { u = "U", v = "V" }'
        + GIVEN_VELOCITY
        + FLOW.format("u_t + ", "v_t + "),
        [
            -cos(2 * X) * sin(2 * Y) * DECAY,
            sin(2 * X) * cos(2 * Y) * DECAY,
            -(cos(4 * X) + cos(4 * Y)) / 4 * DECAY**2,
        ],
        [0, 0, 1],
    ),
    "vorticity": (
        IN_TIME
        + f"""
        fields = ["w", "psi"]
        define.P = "cos(2*x)*cos(2*y)*exp(-0.8*t)"
        initial.w = "8*P"
        boundary = [{{ sides = {WALLS}, residual = "psi - P" }},
                    {{ sides = {ENDS}, residual = "psi_x - P_x" }},
                    {{ sides = ["y_min", "y_max"], residual = "psi_y - P_y" }}]
        equations.w = "w_t + psi_y*w_x - psi_x*w_y - 0.1*(w_xx + w_yy)"
        equations.psi = "psi_xx + psi_yy + w"
        """,
        [8 * cos(2 * X) * cos(2 * Y) * DECAY, cos(2 * X) * cos(2 * Y) * DECAY],
        [0, 0],
    ),
}


@pytest.mark.parametrize("name", FLOWS)
def test_flows_between_walls(residua, tmp_path, name):
    problem, fields, free = FLOWS[name]
    truth = np.stack(fields, -1)[None]
    write_models(tmp_path, problem, truth, shift=np.array(free))
    found = ranked(residua)
    assert np.all(found["decided"] + np.eye(4) == 1)
    error = (found["proxy"] - (truth[:, -1] if "t = [" in problem else truth))[0, 1:-1]
    assert np.abs(error - error.mean((0, 1)) * free).max() < 1e-2


def test_a_flow_that_lacks_a_condition_or_an_outlet_is_refused(residua, tmp_path):
    problem, fields, _ = FLOWS["channel"]
    truth = np.stack(fields, -1)[None]
    write_models(tmp_path, problem.replace(WALLS, '["x_min", "y_min", "y_max"]'), truth)
    assert "1 condition on x_max" in residua.refusal(*RANK)
    write_models(tmp_path, problem.replace('residual = "p"', 'residual = "u"'), truth)
    assert "no solution exists" in residua.refusal(*RANK)
