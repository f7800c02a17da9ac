"""VTK files, as meshio reads them."""

import xml.etree.ElementTree as ElementTree

import meshio
import numpy as np
import pytest
from conftest import ROOT

RUN = ROOT / "tests/data/format-1/training.h5"
SWIRL = """
fields = ["u", "v", "w"]
domain = { x = [0, 1], y = [0, 2], z = [0, 3] }
equations = { mass = "u_x + v_y + w_z", turn = "v_x - u_y - 2", lift = "w - x*y" }
exact = { u = "-y", v = "x", w = "x*y" }
reference.grid = [3, 4, 5]
"""
RING = """
fields = ["u"]
domain = { x = [-2, 2], y = [-2, 2], shape = "outer - inner" }
shapes.outer = { kind = "disk", center = [0, 0], radius = 2 }
shapes.inner = { kind = "disk", center = [0, 0], radius = 1 }
equations.laplace = "u_xx + u_yy"
exact.u = "log(x^2 + y^2)/2"
reference.grid = [21, 21]
"""


def test_times_make_a_series_that_has_the_numbers_of_a_table(residua, tmp_path):
    command = ["predict", RUN, "--expr", "slope=u_x", "--out"]
    residua(*command, "a&b.vtu", "--grid", "4,8")
    assert residua.json(*command, "a&b.vtu", "--grid", "3,8")["out"] == "a&b.pvd"
    residua(*command, "u.csv", "--grid", "3,8")
    table = np.genfromtxt(tmp_path / "u.csv", delimiter=",", names=True).reshape(3, 8)
    frames = ElementTree.parse(tmp_path / "a&b.pvd").findall(".//DataSet")
    assert len(list(tmp_path.glob("*.vtu"))) == 3
    for frame, rows in zip(frames, table, strict=True):
        mesh = meshio.read(tmp_path / frame.get("file"))
        assert float(frame.get("timestep")) == rows["t"][0]
        assert mesh.cells_dict["line"].tolist() == [[i, i + 1] for i in range(7)]
        np.testing.assert_array_equal(mesh.points[:, 0], rows["x"])
        np.testing.assert_allclose(mesh.point_data["slope"], rows["slope"], atol=1e-13)

    (tmp_path / "a&b_0001.vtu").write_text("mine")
    assert "--force" in residua.refusal(*command, "a&b.vtu", "--grid", "3,9")
    assert len(meshio.read(tmp_path / "a&b_0000.vtu").points) == 8


def test_a_box_has_upright_cells_and_a_velocity(residua, tmp_path):
    (tmp_path / "swirl.toml").write_text(SWIRL)
    found = residua.json("reference", "swirl.toml", "--out", "s.vtu", "--integrate", "lift=w")
    assert found["integrals"] == {"lift": pytest.approx(3, rel=1e-12)}
    mesh = meshio.read(tmp_path / "s.vtu")
    x, y, _ = mesh.points.T
    np.testing.assert_allclose(mesh.point_data["velocity"], np.c_[-y, x, x * y])
    corners = mesh.points[mesh.cells_dict["hexahedron"]]
    unit = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]]
    steps = (corners - corners[:, :1]) / [1 / 2, 2 / 3, 3 / 4]
    np.testing.assert_allclose(steps, np.broadcast_to(unit, (24, 8, 3)), atol=1e-12)


def test_a_shape_has_its_mesh_and_listed_points_are_vertices(residua, tmp_path):
    (tmp_path / "ring.toml").write_text(RING)
    residua("reference", "ring.toml", "--out", "ring.h5")
    residua("predict", "ring.h5", "--out", "ring.vtu")
    mesh = meshio.read(tmp_path / "ring.vtu")
    np.testing.assert_allclose(np.exp(mesh.point_data["u"]), np.linalg.norm(mesh.points, axis=1))
    a, b, c, *_ = mesh.points[mesh.cells_dict["triangle6"].T]
    assert np.cross(b - a, c - a)[:, 2].sum() / 2 == pytest.approx(3 * np.pi, rel=1e-2)

    (tmp_path / "points.csv").write_text("x,y\n0,0\n0,1\n1.4142136,1.4142136\n2,2\n")
    done = residua("predict", "ring.h5", "--on", "points.csv", "--expr=q=dn(u)", "--out", "p.vtu")
    assert "2 of 4 points lie outside the shape" in done.stderr
    cloud = meshio.read(tmp_path / "p.vtu")
    assert cloud.cells_dict["vertex"].ravel().tolist() == [0, 1, 2, 3]
    np.testing.assert_allclose(cloud.point_data["q"], [np.nan, -1, 0.5, np.nan], rtol=1e-6)
