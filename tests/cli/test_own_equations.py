"""Problems as users write them: hard constraints, observations, unknowns and awkward units."""

import hashlib
import json

import h5py
import numpy as np
import pytest

SMALL = """
model = { width = 16, depth = 2 }
train = { steps = 500, batch = 64, lr = 1e-2 }
soap = { refresh = 10 }
polish = { rows = 128 }
oracle = { rows = 64 }
"""

# u = 2 exp(-1.5 t).
DECAY = """
fields = ["u"]
domain = { t = [0, 2] }
parameters = { rate = { guess = 0.5, min = 0 } }
equations = { ode = "u_t + rate*u" }
initial = { u = 2 }
data = [{ file = "readings.csv" }]
"""

# u = sin(k x) + 1 on [0, L], with a Dirichlet and a Robin end.
ROD = """
fields = ["u"]
domain = { x = [0, "L"] }
parameters = { L = 1, k = "2*pi/L" }
equations = { pde = "u_xx + k^2*sin(k*x)" }
boundary = [
  { sides = "x_min", residual = "u - 1" },
  { sides = "x_max", residual = "u_x + (u - 1)/L - k" },
]
exact = { u = "sin(k*x) + 1" }
"""

HARD = """
fields = ["u"]
domain = { t = [0, 1], x = [0, 1] }
equations = { pde = "u_t - 0.1*u_xx" }
transform = { u = "sin(pi*x) + t*x*(1 - x)*net" }
reference = { grid = [11, 17] }
"""


def write_decay(folder, rate=1.5):
    (folder / "decay.toml").write_text(DECAY + SMALL)
    rows = [f"{t},{2 * np.exp(-rate * t)}" for t in np.linspace(0.2, 2, 10)]
    (folder / "readings.csv").write_text("\n".join(["t,u", *rows]))


def predicted(residua, run, **columns):
    rows = [",".join(map(str, row)) for row in zip(*columns.values(), strict=True)]
    (residua.folder / "points.csv").write_text("\n".join([",".join(columns), *rows]))
    residua("predict", run, "--on", "points.csv", "--out", "values.csv")
    return np.genfromtxt(residua.folder / "values.csv", delimiter=",", names=True)


def test_a_learned_parameter_is_reported_stored_and_outlives_its_data(residua, tmp_path):
    write_decay(tmp_path)
    run = residua.json("train", "decay.toml", "--out", "run.h5")
    assert run["parameters"]["rate"] == pytest.approx(1.5, rel=1e-3)
    assert run["rel_l2"] is None and list(run["residuals"]) == ["ode", "initial_u", "data_u"]
    with h5py.File(tmp_path / "run.h5") as file:
        history = file["history/parameters/rate"][:]
        assert history.shape == file["history/step"].shape
        assert history[-1] == file["parameters/rate"][()] == run["parameters"]["rate"]
        digest = hashlib.sha256((tmp_path / "readings.csv").read_bytes()).hexdigest()
        assert json.loads(file.attrs["input_checksums"]) == {"readings.csv": digest}

    (tmp_path / "readings.csv").rename(tmp_path / "moved.csv")
    moved = ["--set", 'data=[{file="moved.csv"}]']
    again = residua("train", "decay.toml", "--out", "run.h5", *moved)
    assert "already holds" in again.stderr
    for line in ("rel-L2   unavailable", "residual ode ", "misfit   data_u ", "learned  rate = 1."):
        assert line in again.stdout
    assert predicted(residua, "run.h5", t=[0, 1])["u"] == pytest.approx([2, 2 / np.e**1.5], 1e-3)
    assert "there is no file readings.csv" in residua.refusal("train", "decay.toml")
    write_decay(tmp_path, rate=1.6)
    assert "readings.csv is not the data" in residua.refusal(
        "train", "decay.toml", "--out", "run.h5"
    )
    assert "`rate`, which is learned" in residua.refusal("reference", "decay.toml", "--out", "r.h5")


def test_a_study_follows_the_contents_of_its_data(residua, tmp_path):
    write_decay(tmp_path)
    (tmp_path / "study.toml").write_text("""
        kind = "training"
        problem = "decay.toml"
        train = { steps = 600, fork = 550, lr = 2e-2 }
        grid = { "train.optimizer" = ["adam", "soap", "kron"], "train.method" = ["oracle"] }
    """)
    command = ["run", "study.toml", "--out", "out"]
    assert residua.json(*command)["computed"] == 6
    rates = []
    for path in (tmp_path / "out").rglob("training-*.h5"):
        with h5py.File(path) as file:
            if file["steps"][()] == 600:
                rates.append(file["parameters/rate"][()])
    assert rates == pytest.approx([1.5] * 3, rel=5e-2)
    short = ["--set", "train.steps=4", "--set", "train.fork=2"]
    assert [residua.json(*command, *short)["computed"] for _ in range(2)] == [6, 0]
    write_decay(tmp_path, rate=1.6)
    assert residua.json(*command, *short)["computed"] == 6


def test_an_unknown_source_is_learned_in_any_units(residua, tmp_path):
    (tmp_path / "source.toml").write_text(
        """
        fields = ["u", "f"]
        domain = { x = [0, 1000] }
        equations = { pde = "u_xx + f" }
        boundary = [{ sides = ["x_min", "x_max"], residual = "u" }]
        data = [{ file = "readings.csv" }]
        """
        + SMALL
    )
    x = np.linspace(0, 1000, 21)
    rows = [f"{place},{np.sin(np.pi * place / 1000)}," for place in x]
    (tmp_path / "readings.csv").write_text("\n".join(["x,u,f", *rows, "0,,0", "1000,,0"]))
    assert residua.json("check", "source.toml")["observations"] == {"data_u": 21, "data_f": 2}
    residua("train", "source.toml", "--out", "run.h5")
    source = predicted(residua, "run.h5", x=x)["f"] * (1000 / np.pi) ** 2
    np.testing.assert_allclose(source, np.sin(np.pi * x / 1000), atol=0.03)

    (tmp_path / "readings.csv").write_text("x,u\n500,1\n1500,0\n")
    assert "the first at x = 1500" in residua.refusal("check", "source.toml")


def test_a_long_domain_trains_as_well_as_the_unit_one(residua, tmp_path):
    (tmp_path / "rod.toml").write_text(ROD + SMALL)
    brief = ["train", "rod.toml", "--optimizer", "soap"]
    command = [*brief, "--steps", 1500]
    long = ["--set", "parameters.L=1000"]
    unit, scaled = residua.json(*command), residua.json(*command, *long)
    unscaled = residua.json(*command, *long, "--set", "sizes.auto=false", "--out", "run.h5")
    assert max(unit["rel_l2"], scaled["rel_l2"]) < 1e-2 < unscaled["rel_l2"]
    # Residuals are in the file's units. Before training has parted them, the networks are the same.
    start = [*brief, "--steps", 1, "--set", "train.lr=1e-9"]
    at_unit, at_long = (residua.json(*start, *more)["residuals"]["pde"] for more in ([], long))
    assert at_long == pytest.approx(1e-6 * at_unit, rel=1e-3)
    assert "sizes.residuals." in residua.refusal(*command, *long, "--out", "run.h5")


def test_a_hard_constraint_holds_exactly_and_gives_the_solver_its_conditions(residua, tmp_path):
    (tmp_path / "hard.toml").write_text(HARD + SMALL)
    done = residua("train", "hard.toml", "--out", "run.h5", "--json")
    assert json.loads(done.stdout)["rel_l2"] < 1e-3 and "no initial" not in done.stderr
    u = predicted(residua, "run.h5", t=[0, 0.5, 1], x=[0.5, 1, 0.5])["u"]
    assert u[:2] == pytest.approx([1, 0], abs=1e-15)
    assert u[2] == pytest.approx(np.exp(-0.1 * np.pi**2), rel=1e-3)


def test_the_reported_residual_is_that_of_the_prediction(residua, tmp_path):
    (tmp_path / "rod.toml").write_text(ROD + SMALL)
    flags = ["--set", "parameters.L=1000", "--set", "reference.solver=none", "--steps", 20]
    run = residua.json("train", "rod.toml", *flags, "--out", "run.h5")
    x, k = np.arange(1001.0), 2 * np.pi / 1000
    u = predicted(residua, "run.h5", x=x)["u"]
    residual = np.diff(u, 2) + k**2 * np.sin(k * x[1:-1])
    assert run["residuals"]["pde"] == pytest.approx(np.sqrt(np.mean(residual**2)), rel=0.05)
    assert run["residuals"]["boundary"] == pytest.approx(abs(u[0] - 1), abs=1e-5)


def test_check_states_the_equations_and_finds_the_slips(residua, tmp_path):
    (tmp_path / "rod.toml").write_text(ROD)
    done = residua("check", "rod.toml")
    assert "boundary: u - 1 = 0 on x_min" in done.stdout and not done.stderr
    assert "satisfies every residual" in done.stdout
    flipped = ["--set", "equations.pde=u_xx - k^2*sin(k*x)"]
    assert "with the other sign" in residua("check", "rod.toml", *flipped, code=1).stderr
    rounded = ["--set", "exact.u=sin(6.2832*x) + 1"]
    assert "warning: [exact] misses" in residua("check", "rod.toml", *rounded).stderr
    residua("check", "rod.toml", *rounded, "--tolerance", 1e-8, code=1)
    one_end = ["--set", 'boundary=[{sides="x_min", residual="u - 1"}]']
    assert "for u on x_max" in residua.json("check", "rod.toml", *one_end)["warnings"][0]


@pytest.mark.parametrize(
    "name", ["predator-prey", "poisson-3d", "heated-rod", "inverse-transport", "plate"]
)
def test_a_shipped_example_trains_without_a_warning(residua, name):
    done = residua("train", name, "--scale", "smoke", "--json")
    assert np.isfinite(json.loads(done.stdout)["rel_l2"]) and "warning" not in done.stderr
