"""The default solver, as `residua train` and studies use it."""

import json
import math
import os
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
from conftest import ONE_MACHINE, ROOT

SCALES = ROOT / "tests" / "data" / "scales"
HEAT = """
fields = ["u"]
domain = { t = [0, 1], x = [-1, 1], periodic = ["x"] }
parameters.k = 0.1
equations.pde = "u_t - k*u_xx"
initial.u = "sin(pi*x)"
exact.u = "exp(-k*pi^2*t)*sin(pi*x)"
"""


def table(path):
    return np.genfromtxt(path, delimiter=",", names=True)


def predicted(residua, **axes):
    points = np.column_stack(list(axes.values()))
    np.savetxt(residua.folder / "on.csv", points, delimiter=",", header=",".join(axes), comments="")
    residua("predict", "run.h5", "--on", "on.csv", "--out", "values.csv")
    return table(residua.folder / "values.csv")


def of_variation(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth - truth.mean())


def written(residua, text):
    (residua.folder / "problem.toml").write_text(text)
    return "problem.toml"


@pytest.mark.parametrize(
    ("name", "truth", "bound"),
    [
        ("sir_heads", "sir_counts.csv", 1e-4),
        ("cstr_kelvin", "cstr_kelvin.truth.csv", 1e-4),
        ("paper_ageing", "paper_ageing.csv", 1e-4),
        ("quench_kelvin", "quench_kelvin.truth.csv", 1e-3),
    ],
)
def test_problems_in_their_own_units_need_no_settings(residua, name, truth, bound):
    # A reference would only be scored against.
    flags = ("--set", "reference.solver=none", "--out", "run.h5")
    run = residua.json("train", SCALES / f"{name}.toml", *flags)
    expected = table(SCALES / truth)
    axes = [axis for axis in "tx" if axis in expected.dtype.names]
    found = predicted(residua, **{axis: expected[axis] for axis in axes})
    for field in set(expected.dtype.names) - set(axes):
        assert of_variation(found[field], expected[field]) < bound, field
    if name == "paper_ageing":
        assert run["parameters"]["A"] == pytest.approx(7.8e8, rel=1e-4)


def test_a_stiff_transient_gets_short_windows(residua):
    residua("train", SCALES / "robertson.toml", "--set", "reference.solver=none", "--out", "run.h5")
    end = predicted(residua, t=[0.0, 40.0])[-1]
    assert list(end)[1:] == pytest.approx([0.715827, 9.18553e-6, 0.284164], rel=1e-5)


def test_a_small_drop_is_found_above_a_large_pressure(residua):
    residua("train", SCALES / "air_channel.toml", "--out", "run.h5")
    found = predicted(residua, x=[0.0, 1.0], y=[0.05, 0.05])
    assert found["u"] == pytest.approx(0.248253, rel=1e-5)
    assert found["p"] - 101325 == pytest.approx([3.7635e-3, 0], abs=3e-7)


def test_frequencies_are_read_off_the_source(residua):
    assert residua.json("train", SCALES / "helmholtz.toml")["rel_l2"] < 1e-5


def test_it_stops_at_the_tolerance_and_its_estimate_is_near_the_error(residua):
    problem = written(residua, HEAT)
    runs = {bound: residua.json("train", problem, "--tolerance", bound) for bound in (1e-4, 1e-7)}
    for bound, run in runs.items():
        assert run["ending"] == "tolerance" and run["estimated_error"] <= bound
        assert run["rel_l2"] < 10 * bound
    assert runs[1e-4]["steps"] < runs[1e-7]["steps"]
    assert "only Gauss-Newton" in residua.refusal(
        "train", problem, "--tolerance", 1e-3, "--optimizer", "adam"
    )


def test_training_does_not_read_the_solution(residua):
    words = ("train", written(residua, HEAT), "--steps", 30)
    honest = residua.json(*words)
    assert residua.json(*words, "--set", "exact.u=t")["parameter_hash"] == honest["parameter_hash"]


@pytest.mark.parametrize(
    "more",
    [
        "model = { width = 12, depth = 2 }",
        'model = { kind = "piratenet", width = 8, depth = 1 }\ntrain.windows = 2',
        'transform.u = "sin(pi*x) + t*net"',
        'train.curriculum = { parameter = "k", values = [1, 0.3, "k"], steps = [1, 1, 1] }',
        "train.windows = 4\nwindows.trained = 2",
    ],
)
def test_it_honours_what_the_user_gives(residua, more):
    run = residua.json("train", written(residua, HEAT + more), "--steps", 150, "--out", "run.h5")
    assert run["rel_l2"] < 1e-4
    if more.startswith("model = { width"):
        assert set(run["window_sizes"]) == {4 * 12 + 13 * 12 + 13}
    t, x = np.linspace(0, 0.5, 40), np.linspace(-1, 1, 40)
    exact = np.exp(-0.1 * np.pi**2 * t) * np.sin(np.pi * x)
    assert np.abs(predicted(residua, t=t, x=x)["u"] - exact).max() < 3e-4


def test_equations_do_not_yield_to_noise(residua):
    run = residua.json("train", "inverse-transport", "--steps", 150)
    assert run["parameters"] == pytest.approx({"c": 0.7, "D": 0.02}, rel=0.02)
    assert run["rel_l2"] < 1.5e-3  # The readings' noise is 1e-2.


def test_a_power_that_is_not_finite_below_zero_can_start_from_zero(residua):
    problem = """
    fields = ["u"]
    domain.x = [0, 1]
    equations.pde = "u_xx - u^1.2 + pi^2*sin(pi*x) + abs(sin(pi*x))^1.2"
    boundary = [{ sides = ["x_min", "x_max"], residual = "u" }]
    exact.u = "sin(pi*x)"
    """
    assert residua.json("train", written(residua, problem), "--steps", 150)["rel_l2"] < 1e-5


AWKWARD = {
    "a dip to 1e-7": """
        domain.t = [0, 1]
        equations.rate = "u_t + 50*sin(2*pi*t)*u"
        initial.u = 1
        exact.u = "exp(25/pi*(cos(2*pi*t) - 1))"
    """,
    "a tank that runs dry": """
        domain.t = [0, 3]
        equations.rate = "u_t + sqrt(u)"
        initial.u = 1
        exact.u = "max(1 - t/2, 0)^2"
        train.steps = 1000
    """,
    "a level that a poor contact holds": """
        domain.x = [0, 0.01]
        equations.heat = "400*u_xx + 1e5"
        boundary = [
          { sides = ["x_min"], residual = "u_x" },
          { sides = ["x_max"], residual = "400*u_x + 25*(u - 293)" },
        ]
        exact.u = "333 + 125*(1e-4 - x^2)"
    """,
    "a large exponential transform": """
        domain.t = [0, 5]
        equations.rate = "u_t + u"
        initial.u = 1e6
        transform.u = "exp(net)"
        exact.u = "1e6*exp(-t)"
    """,
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_scales_need_no_settings(residua, name):
    problem = written(residua, 'fields = ["u"]' + AWKWARD[name])
    assert residua.json("train", problem)["rel_l2"] < 1e-4


def test_late_species_of_a_long_chain_do_not_hold_it_up(residua):
    names = [f"c{k}" for k in range(16)]
    lines = [f"fields = {names}", "domain.t = [0, 20]", "train.tolerance = 1e-4"]
    for k, name in enumerate(names):
        lines += [
            f'equations.{name} = "{name}_t + {name} - {names[k - 1] if k else 0}"',
            f"initial.{name} = {int(k == 0)}",
            f'exact.{name} = "t^{k}*exp(-t)/{math.factorial(k)}"',
        ]
    assert residua.json("train", written(residua, "\n".join(lines)))["rel_l2"] < 1e-3


def test_what_cannot_be_solved_is_not_passed_off(residua):
    ode = 'fields = ["u"]\ndomain.t = [0, 2]\ninitial.u = 1\nreference.solver = "none"\n'
    problem = written(residua, ode + 'equations.rate = "u_t - log(-1 - u^2)"')
    assert "`rate`" in residua.refusal("train", problem)
    problem = written(residua, ode + 'equations.rate = "u_t - u^2"')
    assert residua.json("train", problem, "--steps", 1500)["estimated_error"] > 0.1


def test_an_optimizers_settings_are_checked_but_change_nothing(residua):
    words = ("train", written(residua, HEAT), "--steps", 20)
    plain = residua.json(*words, "--out", "run.h5")
    told = residua(*words, "--set", "train.lr=1", "--set", "weights.pde=9", "--out", "run.h5")
    assert "no use for train.lr, [weights]" in told.stderr and "already holds" in told.stderr
    assert plain["steps"] == 20
    assert "train.lr" in residua.refusal(*words, "--set", "train.lr=-1")


def test_shipped_problems_give_it_no_settings_and_their_whole_domain(residua):
    for name in ("gray-scott", "kuramoto-sivashinsky", "cavity"):
        settings = residua.json("check", name)["settings"]
        assert settings["train"].pop("headline") == list(settings.get("score", settings["fields"]))
        defaults = {"method": "gauss-newton", "seed": 0, "windows": 1, "tolerance": 1e-6}
        assert settings["train"] == defaults
        assert not {"model", "windows", "weights"} & set(settings)


def test_an_interrupted_run_carries_on_to_the_same_bits(residua):
    words = ["train", written(residua, HEAT), "--steps", "300"]
    saving = [*words, "--set", "train.checkpoint_seconds=0.2", "--out", "run.h5"]
    environment = os.environ | ONE_MACHINE
    with subprocess.Popen([residua.program, *saving], cwd=residua.folder, env=environment) as run:
        while run.poll() is None and not (residua.folder / "run.h5.checkpoint").exists():
            time.sleep(0.02)
        run.send_signal(signal.SIGTERM)
    assert run.returncode == 75
    resumed = residua(*saving, "--json")
    assert "carrying on from step" in resumed.stderr
    residua(*words, "--out", "whole.h5")
    with h5py.File(residua.folder / "run.h5") as a, h5py.File(residua.folder / "whole.h5") as b:
        assert a.attrs["result_hash"] == b.attrs["result_hash"]
        assert a["history/rel_l2"][-1] == json.loads(resumed.stdout)["rel_l2"]
    assert "another run" in residua.refusal(*words[:-1], 400, "--out", "run.h5")
    residua("plot", "run.h5")


def test_it_is_a_studys_default_unless_the_grid_tunes_an_optimizer(residua):
    problem = written(residua, HEAT)
    for axis, method in (("parameters.k", "gauss-newton"), ("train.lr", "native")):
        study = f'kind = "training"\nproblem = "{problem}"\ntrain.steps = 60\n'
        (residua.folder / "study.toml").write_text(f'{study}grid."{axis}" = [0.1, 0.01]')
        assert residua.json("run", "study.toml", "--out", method)["failed"] == 0
        runs = []
        for path in (residua.folder / method).rglob("*.h5"):
            with h5py.File(path) as file:
                if file.attrs["kind"] == "training":
                    runs.append((json.loads(file.attrs["settings"])["train"], file["rel_l2"][()]))
        assert [train["method"] for train, _ in runs] == [method] * 2
        assert all((error < 1e-3) == (method == "gauss-newton") for _, error in runs)
        assert residua.studies(method)


def test_a_study_compares_it_with_an_optimizer_at_equal_time(residua):
    study = f"""
    kind = "training"
    problem = "{written(residua, HEAT)}"
    equal_time = true
    pointwise = true
    train.steps = 40
    grid."train.method" = ["native", "gauss-newton"]
    """
    (residua.folder / "study.toml").write_text(study)
    assert residua.json("run", "study.toml", "--out", "out")["failed"] == 0
    (found,) = residua.studies("out")
    assert len(found["tables"]["equal_time"]) == 1
