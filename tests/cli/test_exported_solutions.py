"""References, observations and points from other programs."""

import shutil

import h5py
import numpy as np
import pytest
from conftest import ROOT
from foreign_files import save_matlab
from solutions import load, pinnacle, reference, rel_l2, settings

EXPORTS = ROOT / "tests/data/exports"
QUICK = """model = { kind = "mlp", width = 8, depth = 1 }
train = { optimizer = "adam", steps = 4, batch = 16 }
"""
PLATE = (
    QUICK
    + """fields = ["T"]
domain = { x = [0, 1], y = [0, 1] }
define = { flux = "-2*T_x", source = "x*y" }
equations.heat = "T_xx + T_yy"
boundary = [{ sides = ["x_min", "x_max", "y_min", "y_max"], residual = "T - 300 - 100*x" }]
"""
)
FEW_STEPS = ("--scale", "smoke", "--optimizer", "adam", "--steps", "4")


def plate(x, y):
    return 300 + 50 * x * y + 100 * x


def write_table(path, **columns):
    rows = np.stack(list(columns.values()), 1)
    np.savetxt(path, rows, delimiter=",", header=",".join(columns), comments="")


def predicted(residua, points):
    residua("predict", "run.h5", "--on", points, "--out", "values.csv")
    return np.genfromtxt(residua.folder / "values.csv", delimiter=",", names=True)


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(EXPORTS, tmp_path, dirs_exist_ok=True)
    (tmp_path / "plate.toml").write_text(PLATE)
    return tmp_path


def observing(name):
    return settings(f'data=[{{file="{name}"}}]')


@pytest.mark.parametrize("name", ["comsol_plate.csv", "comsol_plate.txt", "plate_v73.mat"])
def test_an_export_is_a_reference_and_observations(residua, folder, name):
    found = reference(residua, "plate.toml", *settings(f"reference.file={name}"))
    np.testing.assert_array_equal(found["T"], plate(found["x"][:, None], found["y"]))
    checked = residua.json("check", "plate.toml", *observing(name))
    assert checked["observations"] == {"data_T": 25}
    assert ("ndgrid" if "mat" in name else "x (m), y (m), T (K)") in checked["notes"][0]


def test_matlab_version_5_is_named_by_every_command(residua, folder):
    residua("train", "plate.toml", "--out", "run.h5")
    for words in [
        ("check", "plate.toml", *settings("reference.file=plate_v5.mat")),
        ("check", "plate.toml", *observing("plate_v5.mat")),
        ("check", "plate_v5.mat"),
        ("predict", "run.h5", "--on", "plate_v5.mat", "--out", "p.csv"),
        ("rank", "plate_v5.mat", "--out", "r.h5"),
        ("check", ROOT / "tests/data/burgers.h5", "--truth", "plate_v5.mat"),
        ("library", "darcy", "--inputs", "plate_v5.mat", "--model=m=plate_v73.mat", "--out=l.h5"),
    ]:
        message = residua.refusal(*words)
        assert "MATLAB version 5" in message and "-v7.3" in message, words


def test_only_a_truncated_file_is_called_cut_short(residua, folder):
    (folder / "short.h5").write_bytes((folder / "plate_v73.mat").read_bytes()[:1500])
    (folder / "noise.h5").write_bytes(bytes(range(256)))
    (folder / "classic.nc").write_bytes(b"CDF\1" + bytes(60))
    for name, cause in [
        ("short.h5", "is cut short"),
        ("noise.h5", "is not an HDF5 file\n"),
        ("classic.nc", "is a classic netCDF file"),
    ]:
        assert cause in residua.refusal("check", "plate.toml", *settings(f"reference.file={name}"))


def test_matlabs_meshes_need_no_order(residua, folder):
    x, y = np.meshgrid(np.linspace(0, 1, 4), np.linspace(0, 1, 3))
    save_matlab(folder / "mesh.mat", x=x, y=y, T=plate(x, y))
    found = reference(residua, "plate.toml", *settings("reference.file=mesh.mat"))
    np.testing.assert_array_equal(found["T"], plate(x, y).T)
    save_matlab(folder / "mesh.mat", x=x[0], y=y[:, 0], T=plate(x, y))
    assert "ndgrid" in residua.refusal("check", "plate.toml", *settings("reference.file=mesh.mat"))


@pytest.mark.parametrize("name", ["points.csv", "points.h5", "points.mat"])
def test_scattered_points_score_a_run(residua, folder, name):
    x, y = np.random.default_rng(0).random((2, 40))
    write_table(folder / "points.csv", y=y, x=x, T=plate(x, y))
    save_matlab(folder / "points.mat", x=x, y=y[:, None], T=plate(x, y))
    with h5py.File(folder / "points.h5", "w") as file:
        file.update(x=x, y=y, T=plate(x, y))
    run = residua.json(
        "train", "plate.toml", *settings(f"reference.file={name}"), "--out", "run.h5"
    )
    found = predicted(residua, name)["T"]
    assert run["rel_l2"] == pytest.approx(rel_l2(found, plate(x, y)), rel=1e-4)


def test_scattered_points_are_drawn_and_read_again(residua, folder):
    x, y = np.random.default_rng(0).random((2, 40))
    write_table(folder / "points.csv", x=x, y=y, T=plate(x, y))
    reference(residua, "plate.toml", *settings("reference.file=points.csv"))
    checked = residua.json("check", "plate.toml", *observing("reference.h5"))
    assert checked["observations"] == {"data_T": 40}
    residua("train", "plate.toml", *settings("reference.file=reference.h5"), "--out", "run.h5")
    assert residua.json("plot", "run.h5")["reference"]
    residua("predict", "run.h5", "--on", "points.csv", "--out", "values.h5")
    assert residua.json("plot", "values.h5", "--reference", "points.csv")["reference"]


def test_each_window_is_scored_on_its_own_scattered_points(residua, tmp_path):
    t, x, u = np.random.default_rng(0).random((3, 50))
    write_table(tmp_path / "points.csv", t=t, x=x, u=u)
    flags = settings("reference.file=points.csv", "train.windows=2")
    run = residua.json("train", "burgers", *FEW_STEPS, *flags, "--out", "run.h5")
    found = predicted(residua, "points.csv")["u"]
    assert run["rel_l2"] == pytest.approx(rel_l2(found, u), rel=1e-4)


def test_derivatives_and_definitions_are_observed(residua, folder):
    x, y = np.random.default_rng(0).random((2, 9))
    slope = 50 * y + 100
    columns = {"T_x (K/m)": slope, "flux": -2 * slope, "source": x * y, "id": x}
    write_table(folder / "seen.csv", x=x, y=y, **columns)
    done = residua("train", "plate.toml", *observing("seen.csv"), "--out", "run.h5")
    assert "T_x (K/m)" in done.stderr and "source, id, which are not used" in done.stderr

    step = 1e-5
    write_table(folder / "near.csv", x=np.r_[x + step, x - step], y=np.r_[y, y])
    right, left = predicted(residua, "near.csv")["T"].reshape(2, -1)
    misfit = np.sqrt(np.mean(((right - left) / (2 * step) - slope) ** 2))
    run = load(folder / "run.h5")
    residuals = dict(zip(map(bytes.decode, run["family_names"]), run["residuals"], strict=True))
    assert residuals["data_T_x"] == pytest.approx(misfit, rel=1e-4)
    assert residuals["data_flux"] == pytest.approx(2 * misfit, rel=1e-4)


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("T,dT/dx", "`dT/dx`, which looks like a derivative"),
        ("T,Tx (K/m)", "looks like a derivative"),
        ("T,T_{x}", "looks like a derivative"),
        ("T,T_x_measured", "looks like a derivative"),
        ("T,probe.T_y (K/m)", "looks like a derivative"),
        ("T,T_z", "looks like a derivative"),
        ("T,T_xxxxx", "stop at order 4"),
        ("T_x,T_measured", "looks like the field T"),
    ],
)
def test_a_column_that_looks_meant_for_us_is_refused(residua, folder, header, cause):
    (folder / "seen.csv").write_text(f"x,y,{header}\n0,0,1,2\n")
    assert cause in residua.refusal("check", "plate.toml", *observing("seen.csv"))


def test_a_remark_on_an_observed_derivative_is_only_named(residua, folder):
    (folder / "seen.csv").write_text("x,y,T_x,T_x_error\n0,0,1,2\n")
    checked = residua.json("check", "plate.toml", *observing("seen.csv"))
    assert checked["observations"] == {"data_T_x": 1} and "T_x_error" in checked["notes"][0]


def test_a_field_under_another_name_is_pointed_out(residua, folder):
    save_matlab(folder / "mine.mat", x=[0, 1], y=[0, 1], Tsol=np.eye(2))
    message = residua.refusal("check", "plate.toml", *settings("reference.file=mine.mat"))
    assert "/T: is missing; the file has Tsol, x, y" in message


def test_pinnacles_burgers_scores_a_run(residua):
    path = pinnacle("burgers1d.dat")
    flags = settings(f"reference.file={path}")
    run = residua.json("train", "burgers", *FEW_STEPS, *flags, "--out", "run.h5")
    known = np.loadtxt(path, comments="%", encoding="utf-8")[:, 1:]
    found = predicted(residua, path)
    np.testing.assert_allclose(found["t"][:11], np.linspace(0, 1, 11))
    assert run["rel_l2"] == pytest.approx(rel_l2(found["u"], known.ravel()), rel=1e-4)


def test_pinnacles_cavity_scores_a_run(residua):
    path = pinnacle("lid_driven_a4.dat")
    flags = settings(f"reference.file={path}", "define.lid=4*x*(1 - x)")
    run = residua.json("train", "cavity", *FEW_STEPS, *flags, "--out", "run.h5")
    known = np.hypot(*np.loadtxt(path, comments="%", encoding="utf-8").T[2:4])
    found = predicted(residua, path)
    assert run["rel_l2"] == pytest.approx(rel_l2(np.hypot(found["u"], found["v"]), known), rel=1e-4)


@pytest.mark.parametrize(
    ("name", "fields"),
    [("poisson1_cg_data.dat", "u"), ("poisson_boltzmann2d.dat", "u"), ("ns_0_obstacle.dat", "uvp")],
)
def test_pinnacles_meshes_are_read(residua, tmp_path, name, fields):
    path = pinnacle(name)
    (tmp_path / "box.toml").write_text(
        f"fields = {list(fields)}\ndomain = {{ x = [-1, 4], y = [-1, 2] }}\nequations.a = 'u_xx'"
    )
    found = reference(residua, "box.toml", *settings(f"reference.file={path}"))
    rows = np.column_stack([found["points"], *(found[f"fields/{field}"] for field in fields)])
    known = np.loadtxt(path, comments="%", encoding="utf-8")
    np.testing.assert_array_equal(rows, np.unique(known, axis=0))
