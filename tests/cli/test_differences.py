"""`residua reference` on files that only finite differences cover."""

import json

import h5py
import numpy as np
import pytest
from cole_hopf import cole_hopf
from hdf5_files import attributes_of, read
from solutions import rel_l2

# A slab, insulated on the left and cooled on the right at a Biot number of pi/4.
SLAB = """
fields = ["T"]

[domain]
t = [0, 2]
x = [0, 1]

[parameters]
k = "pi/4"

[equations]
heat = "T_t - T_xx"

[initial]
T = "20 + 80*cos(k*x)"

[[boundary]]
sides = ["x_min"]
residual = "T_x"

[[boundary]]
sides = ["x_max"]
residual = "T_x + k*(T - 20)"

[score]
flux = "-T_x"
"""

BLASIUS = """
fields = ["f"]
domain.x = [0, 12]
equations.layer = "f_xxx + f*f_xx/2"
boundary = [{ sides = ["x_min"], residual = "f" }, { sides = ["x_min"], residual = "f_x" },
            { sides = ["x_max"], residual = "f_x - 1" }]
score.shear = "f_xx"
"""

DUCT = """
fields = ["u"]
domain = { x = [-1, 1], y = [-1, 1] }
equations.flow = "u_xx + u_yy + 1"
boundary = [{ sides = ["x_min", "x_max", "y_min", "y_max"], residual = "u" }]
"""

# Nonlinear, and periodic across the cut between ranks.
STRIP = """
fields = ["u", "v"]
domain = { t = [0, 0.05], x = [0, "2*pi"], y = [0, 1], periodic = ["x"] }
equations.transport = "u_t + v_y*u_x - v_x*u_y - 0.1*(u_xx + u_yy)"
equations.stream = "v_xx + v_yy + u"
initial.u = "sin(x)*cos(pi*y) + cos(x)"
boundary = [{ sides = ["y_min", "y_max"], residual = "u_y" },
            { sides = ["y_min", "y_max"], residual = "v" }]
reference.grid = [2, 17, 9]
"""


def solve(residua, text, *words, out="r.h5", **options):
    """The report, and the file's datasets."""
    (residua.folder / "p.toml").write_text(text)
    report = residua.json("reference", "p.toml", "--out", out, *words, **options)
    assert report["source"] == "differences"
    assert attributes_of(residua.folder / out)["estimated_error"] == report["estimated_error"]
    return report, read(residua.folder / out)


def test_a_cooled_slab_and_its_flux(residua):
    report, found = solve(residua, SLAB)
    k, t, x = np.pi / 4, found["t"][:, None], found["x"]
    amplitude = 80 * np.exp(-k * k * t)
    assert rel_l2(found["T"], 20 + amplitude * np.cos(k * x)) < report["estimated_error"] <= 1e-5
    assert rel_l2(found["scores/flux"], amplitude * k * np.sin(k * x)) < report["estimated_error"]


def test_blasius_wall_shear(residua):
    _, found = solve(residua, BLASIUS, "--set", "reference.tolerance=1e-7")
    assert found["scores/shear"][0] == pytest.approx(0.332057336, abs=2e-8)


def test_flow_in_a_square_duct_despite_its_corners(residua):
    report, found = solve(residua, DUCT)
    x, y = found["x"][:, None], found["y"]
    k = (np.arange(2000)[:, None, None] + 0.5) * np.pi
    decay = (np.exp(k * (y - 1)) + np.exp(-k * (y + 1))) / (1 + np.exp(-2 * k))
    series = (1 - x**2) / 2 - (2 * np.sin(k) / k**3 * np.cos(k * x) * decay).sum(axis=0)
    assert rel_l2(found["u"], series) < report["estimated_error"] <= 1e-5


def test_burgers_against_cole_hopf(residua, tmp_path):
    settings = ["--set", "reference.solver=differences", "--set", "parameters.nu=0.02"]
    report = residua.json("reference", "burgers", "--out", "r.h5", *settings)
    assert report["source"] == "differences"
    with h5py.File(tmp_path / "r.h5") as file:
        exact = cole_hopf(file["t"][:], file["x"][:], 0.02)
        assert rel_l2(file["u"][:], exact) < report["estimated_error"] <= 1e-5


@pytest.mark.parametrize("text, ranks", [(DUCT, 3), (STRIP, 2)], ids=["steady", "in time"])
def test_several_ranks_agree_with_one(residua, text, ranks):
    # The coarser mesh then has just enough cells for every rank.
    words = ["--set", f"reference.cells={16 * ranks}", "--set", "reference.tolerance=1e-2"]
    _, spread = solve(residua, text, *words, ranks=ranks, out="spread.h5")
    residua.cache = residua.cache / "other"
    _, alone = solve(residua, text, *words)
    assert rel_l2(spread["u"], alone["u"]) < 1e-9


def test_a_singular_corner_fails_with_a_tolerance_that_works(residua, tmp_path):
    text = DUCT.replace('"u" }', '"u - where(y < 1, 0, 1)" }')
    (tmp_path / "p.toml").write_text(text)
    command = ["reference", "p.toml", "--out", "r.h5", "--set", "reference.cells=16"]
    message = residua(*command, code=1).stderr
    assert "singular corner" in message and "reference.tolerance" in message
    assert not (tmp_path / "r.h5").exists()
    reached = float(message.split("differ by ")[1].split(",")[0])
    residua(*command, "--set", f"reference.tolerance={1.1 * reached}")


def test_a_free_constant_fails_on_every_rank(residua, tmp_path):
    text = DUCT.replace("+ 1", "+ x").replace('"u" }', '"where(abs(x) < 1, u_y, u_x)" }')
    (tmp_path / "p.toml").write_text(text)
    done = residua("reference", "p.toml", "--out", "r.h5", code=1, ranks=2)
    assert "do not determine one solution" in done.stderr
    assert not (tmp_path / "r.h5").exists()


def test_bad_files_and_settings_are_refused(residua, tmp_path):
    (tmp_path / "p.toml").write_text(DUCT.replace(', "y_max"', ""))
    command = ["reference", "p.toml", "--out", "r.h5"]
    assert "1 on y_min and 0 on y_max" in residua.refusal(*command)
    (tmp_path / "p.toml").write_text(DUCT)
    assert "even" in residua.refusal(*command, "--set", "reference.cells=33")
    assert "could reach" in residua.refusal(*command, "--set", "reference.refinements=9")


def test_training_is_scored_and_stores_the_solvers_defaults(residua, tmp_path):
    (tmp_path / "p.toml").write_text(BLASIUS)
    run = residua.json("train", "p.toml", "--steps", 3, "--out", "run.h5")
    assert run["rel_l2"] > 0
    with h5py.File(tmp_path / "run.h5") as file:
        reference = json.loads(file.attrs["settings"])["reference"]
    assert {"cells", "refinements", "tolerance"} <= set(reference) and "modes" not in reference


def test_a_layered_material_may_be_sharp_or_smooth(residua, tmp_path):
    (tmp_path / "p.toml").write_text("""
        fields = ["u"]
        domain.x = [0, 1]
        define.a = "where(x < 0.5, 1, 10)"
        equations.flux = "diff(a*u_x, x)"
        boundary = [{ sides = ["x_min", "x_max"], residual = "u - x" }]
    """)
    command = ["reference", "p.toml", "--out", "r.h5"]
    residua(*command)
    with h5py.File(tmp_path / "r.h5") as file:
        assert file["u"][500] == pytest.approx(10 / 11, rel=1e-9)
    residua(*command, "--set", "define.a=1/(0.55 - 0.45*tanh(100*(x - 0.5)))")
    with h5py.File(tmp_path / "r.h5") as file:
        # Half of the way, it has passed the integral of 1/a so far.
        passed = 0.275 + 0.0045 * np.log(np.cosh(50))
        assert file["u"][500] == pytest.approx(passed / 0.55, rel=1e-5)


def test_a_small_source_between_walls_is_not_lost(residua, tmp_path):
    (tmp_path / "p.toml").write_text("""
        fields = ["u"]
        domain = { t = [0, 1], x = [0, 1] }
        equations.heat = "u_t - 0.5*u_xx - 1e4*max(0, 1 - ((x-0.5)^2 + (t-0.5)^2)/0.03^2)^4"
        initial.u = "sin(pi*x)"
        boundary = [{ sides = ["x_min", "x_max"], residual = "u" }]
        reference = { grid = [51, 33], tolerance = 1e-3 }
    """)
    residua("reference", "p.toml", "--out", "r.h5")
    # By the end only the first mode is left, of the initial state and of nearly a point source.
    heat, decay = 1e4 * np.pi * 0.03**2 / 5, np.exp(-(np.pi**2) / 4)
    with h5py.File(tmp_path / "r.h5") as file:
        assert file["u"][-1, 16] == pytest.approx(decay**2 + 2 * heat * decay, rel=2e-3)
