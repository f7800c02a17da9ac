"""Problems on shapes and meshes: references, training, and ranking at points."""

import subprocess

import h5py
import numpy as np
import pytest
from conftest import ROOT

PUBLIC = ROOT.parent / "shared/data/pinnacle"

# Two layers in a ring, which conduct 1 and 4. The flux 2 pi q is the same through both.
PIPE = """
fields = ["u"]
domain.mesh = "pipe.msh"
define = { k = "where(inside(lining), 1, 4)" }
equations.heat = "diff(k*u_x, x) + diff(k*u_y, y)"
boundary = [{ sides = ["bore"], residual = "u - 1" }, { sides = ["skin"], residual = "u" }]
reference.grid = [41, 41]
"""
PIPE_SCRIPT = """
SetFactory("OpenCASCADE");
For k In {1:3}
  Circle(k) = {0, 0, 0, 0.5 + k/2};
  Curve Loop(k) = {k};
EndFor
Plane Surface(1) = {2, 1};
Plane Surface(2) = {3, 2};
Physical Curve("bore") = {1};
Physical Curve("skin") = {3};
Physical Surface("lining") = {1};
Physical Surface("wall") = {2};
Mesh.MeshSizeMax = 0.25;
"""
FLOW = 2 * np.pi / (np.log(1.5) + np.log(2 / 1.5) / 4)

DISK = """
fields = ["u"]
domain = { x = [-1, 1], y = [-1, 1], shape = "plate" }
shapes.plate = { kind = "disk", center = [0, 0], radius = 1 }
parameters.load = 4
equations.pde = "u_xx + u_yy + load"
boundary = [{ sides = ["plate"], residual = "u" }]
"""


def test_a_mesh_of_two_materials_is_solved_and_trained(residua, tmp_path):
    (tmp_path / "pipe.geo").write_text(PIPE_SCRIPT)
    subprocess.run(["gmsh", "-2", "-order", "2", "-v", "0", "pipe.geo"], cwd=tmp_path, check=True)
    (tmp_path / "pipe.toml").write_text(PIPE)
    flow = ["--integrate", "flow=k*dn(u)@bore"]
    solved = residua.json("reference", "pipe.toml", "--out", "solved.h5", *flow)
    assert solved["integrals"]["flow"] == pytest.approx(FLOW, rel=1e-4)

    run = residua.json("train", "pipe.toml", "--steps", 60, "--out", "run.h5")
    assert run["rel_l2"] < 1e-3
    (tmp_path / "pipe.msh").unlink()
    trained = residua.json("predict", "run.h5", *flow)
    assert trained["integrals"]["flow"] == pytest.approx(FLOW, rel=1e-2)


def test_the_cylinder_has_the_published_drag_on_any_number_of_ranks(residua):
    command = ["reference", "cylinder", "--no-cache", "--integrate", "cd=drag@cylinder", "--out"]
    alone = residua.json(*command, "one.h5")["integrals"]["cd"]
    assert alone == pytest.approx(5.5795, rel=5e-4)
    shared = residua.json(*command, "two.h5", ranks=2)["integrals"]["cd"]
    assert shared == pytest.approx(alone, rel=1e-5)


def test_finite_elements_agree_with_pinnacles_four_holes(residua, tmp_path):
    if not PUBLIC.exists():
        pytest.skip("PINNacle's solutions are not at hand")
    x, y, expected = np.loadtxt(PUBLIC / "poisson1_cg_data.dat", comments="%").T
    np.savetxt(tmp_path / "nodes.csv", np.c_[x, y], delimiter=",", header="x,y")
    residua("reference", "four-holes", "--out", "solved.h5")
    residua("predict", "solved.h5", "--on", "nodes.csv", "--out", "u.csv")
    found = np.genfromtxt(tmp_path / "u.csv", delimiter=",", names=True)["u"]
    assert np.linalg.norm(found - expected) < 1e-4 * np.linalg.norm(expected)


def test_check_names_a_piece_without_a_condition(residua, tmp_path):
    (tmp_path / "half.toml").write_text(DISK.replace('"u" }', '"u", where = "x < 0" }'))
    done = residua("check", "half.toml")
    assert "plate" in next(line for line in (done.stdout + done.stderr).split("warning")[1:])


def scattered_in_disk(random, *shape):
    radius, angle = np.sqrt(random.random(shape)), 2 * np.pi * random.random(shape)
    return radius * np.cos(angle), radius * np.sin(angle)


@pytest.mark.parametrize("own_points", [False, True])
def test_models_at_scattered_points_are_ranked(residua, tmp_path, own_points):
    random = np.random.default_rng(0)
    x, y = scattered_in_disk(random, *([3, 500] if own_points else [500]))
    load = np.array([1.0, 4, 9])
    truth = load[:, None] * (1 - x**2 - y**2) / 4
    sizes = {"smooth": 0.03, "noisy": 0.01, "offset": 0.1}
    errors = {"smooth": np.sin(2 * x), "noisy": random.normal(size=x.shape), "offset": 1 + 0 * x}
    (tmp_path / "disk.toml").write_text(DISK)
    np.savez(tmp_path / "inputs.npz", x=x, y=y, load=load)
    for name, size in sizes.items():
        np.save(tmp_path / f"{name}.npy", truth + size * errors[name])
    models = [f"--model={name}={name}.npy" for name in sizes]
    residua("library", "disk.toml", "--inputs", "inputs.npz", *models, "--out", "library.h5")
    residua("rank", "library.h5", "--out", "ranking.h5")
    with h5py.File(tmp_path / "ranking.h5") as ranking:
        np.testing.assert_allclose(ranking["proxy"], truth, atol=1e-4)
        names = ranking["candidate_names"].asstr()[:]
        assert names[np.argsort(ranking["scores"])].tolist() == 3 * [["noisy", "smooth", "offset"]]
        assert ranking["decided"][:].sum() == 3 * 6
    assert "grid" in residua.refusal("rank", "library.h5", "--objectives", "--out", "o.h5")


def test_points_outside_the_shape_are_refused(residua, tmp_path):
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, 200))
    (tmp_path / "disk.toml").write_text(DISK)
    np.savez(tmp_path / "inputs.npz", x=x, y=y)
    np.save(tmp_path / "a.npy", np.zeros((1, 200)))
    command = ["library", "disk.toml", "--model=a=a.npy", "--model=b=a.npy", "--out", "l.h5"]
    assert "outside the domain" in residua.refusal(*command, "--inputs", "inputs.npz")
    assert "lacks `x`" in residua.refusal(*command)


def test_runs_on_a_shape_are_ranked(residua, tmp_path):
    errors = {
        steps: residua.json("train", "annulus", "--steps", steps, "--out", f"{steps}.h5")["rel_l2"]
        for steps in (4, 25)
    }
    assert errors[25] < errors[4] / 10
    residua("library", "annulus", "--model=short=4.h5", "--model=long=25.h5", "--out", "runs.h5")
    residua("rank", "runs.h5", "--out", "ranking.h5")
    with h5py.File(tmp_path / "ranking.h5") as ranking:
        scores = dict(zip(ranking["candidate_names"].asstr(), ranking["scores"][0], strict=True))
    assert scores["long"] < scores["short"] / 10


def test_trajectories_at_points_are_ranked_unless_their_times_are_others(residua, tmp_path):
    (tmp_path / "heat.toml").write_text("""
        fields = ["u"]
        domain = { t = [0, 0.1], x = [0, 1], y = [0, 1] }
        equations.heat = "u_t - u_xx - u_yy"
        initial.u = "sin(pi*x)*sin(pi*y)"
        boundary = [{ sides = ["x_min", "x_max", "y_min", "y_max"], residual = "u" }]
    """)
    x, y = np.random.default_rng(0).random((2, 300))
    t = np.linspace(0, 0.1, 4)
    for name, rate in {"right": 2 * np.pi**2, "slow": 19}.items():
        frames = np.exp(-rate * t)[:, None] * np.sin(np.pi * x) * np.sin(np.pi * y)
        np.save(tmp_path / f"{name}.npy", frames[None])
    models = ["--model=right=right.npy", "--model=slow=slow.npy"]
    command = ["library", "heat.toml", "--inputs", "inputs.npz", *models, "--out", "library.h5"]
    for wrong in (10 * t**2, 2 * t, 2 * t[1:]):
        np.savez(tmp_path / "inputs.npz", x=x, y=y, t=wrong)
        assert "the declared time axis" in residua.refusal(*command)
    np.savez(tmp_path / "inputs.npz", x=x, y=y, t=t)
    residua(*command)
    residua("rank", "library.h5", "--out", "ranking.h5")
    with h5py.File(tmp_path / "ranking.h5") as ranking:
        right, slow = ranking["scores"][0]
    assert right < slow / 100


def test_a_table_need_only_cover_the_shape(residua, tmp_path):
    (tmp_path / "disk.toml").write_text(
        DISK.replace("parameters.load = 4", 'tables.load.file = "q.npz"')
    )
    radius, angle = np.meshgrid(np.linspace(0.1, 1.01, 8), np.linspace(0, 2 * np.pi, 60)[1:])
    x, y = (radius * np.cos(angle)).ravel(), (radius * np.sin(angle)).ravel()
    np.savez(tmp_path / "q.npz", x=x, y=y, load=4 + x)
    residua("check", "disk.toml")
    np.savez(tmp_path / "q.npz", x=x / 2, y=y, load=4 + x)
    assert "does not cover" in residua.refusal("check", "disk.toml")


def test_check_warns_of_conditions_that_overlap(residua, tmp_path):
    patch = '{ sides = ["plate"], where = "x > 0.5", residual = "u - 1" }'
    (tmp_path / "twice.toml").write_text(DISK.replace('"u" }', f'"u" }}, {patch}'))
    done = residua("check", "twice.toml")
    assert "both hold at x from 0.5 to 1" in done.stdout + done.stderr


def test_a_line_with_a_condition_on_part_of_a_side_is_refused_for_ranking(residua, tmp_path):
    (tmp_path / "rod.toml").write_text("""
        fields = ["u"]
        domain = { t = [0, 1], x = [0, 1] }
        equations.heat = "u_t - u_xx"
        initial.u = 0
        boundary = [{ sides = ["x_min"], residual = "u" },
                    { sides = ["x_max"], where = "t < 0.5", residual = "u - t" },
                    { sides = ["x_max"], where = "t >= 0.5", residual = "u_x" }]
    """)
    np.save(tmp_path / "a.npy", np.zeros((1, 5, 33)))
    residua("train", "rod.toml", "--steps", 1, "--out", "run.h5")
    for file in ("a.npy", "run.h5"):
        models = [f"--model={name}={file}" for name in "ab"]
        assert "two or three axes" in residua.refusal(
            "library", "rod.toml", *models, "--out", "l.h5"
        )
