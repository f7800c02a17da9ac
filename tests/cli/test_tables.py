"""[tables] through the commands, against solutions by quadrature."""

from pathlib import Path

import h5py
import numpy as np
from conftest import Program
from hdf5_files import read
from libraries import RANK
from solutions import reference, rel_l2

NODES = np.array([0, 0.2, 0.45, 0.7, 1])
CONDUCTIVITY = np.array([1, 3, 0.5, 2, 1.5])
ROD = """
fields = ["u"]
domain.x = [0, 1]
tables.k.file = "k.npz"
equations.pde = "diff(k*u_x, x)"
boundary = { sides = ["x_min", "x_max"], residual = "u - x" }
"""


def write_rod(folder: Path, conductivity: np.ndarray = CONDUCTIVITY) -> None:
    (folder / "rod.toml").write_text(ROD)
    np.savez(folder / "k.npz", x=NODES, k=conductivity)


def temperature(x: np.ndarray, conductivity: np.ndarray = CONDUCTIVITY) -> np.ndarray:
    fine = np.linspace(0, 1, 200_001)
    resistance = np.cumsum(np.r_[0, 1 / np.interp((fine[1:] + fine[:-1]) / 2, NODES, conductivity)])
    return np.array(np.interp(x, fine, resistance / resistance[-1]))


def test_a_run_follows_its_table_and_outlives_the_file(residua: Program, tmp_path: Path) -> None:
    write_rod(tmp_path)
    train = ("train", "rod.toml", "--steps", 100, "--out", "run.h5")
    assert residua.json(*train)["rel_l2"] < 1e-4

    changed = CONDUCTIVITY[::-1]
    write_rod(tmp_path, changed)
    assert "holds another run" in residua.refusal(*train)
    solved = reference(residua, "rod.toml")
    assert rel_l2(solved["u"], temperature(solved["x"], changed)) < 1e-6

    (tmp_path / "k.npz").unlink()
    np.savetxt(tmp_path / "points.csv", NODES, header="x")
    residua("predict", "run.h5", "--on", "points.csv", "--out", "u.csv")
    x, u = np.loadtxt(tmp_path / "u.csv", delimiter=",", skiprows=1).T
    assert rel_l2(u, temperature(x)) < 1e-4


def test_arrays_are_read_in_every_layout(residua: Program, tmp_path: Path) -> None:
    x, y = np.linspace(0, 1, 7), np.linspace(0, 2, 6)
    mesh_x, mesh_y = np.meshgrid(x, y)
    values = (1 + mesh_x) * (3 - mesh_y)
    np.save(tmp_path / "bare.npy", values.T)
    np.save(tmp_path / "rows.npy", np.c_[mesh_x.ravel(), mesh_y.ravel(), values.ravel()])
    np.savez_compressed(tmp_path / "meshes.npz", x=mesh_x, y=mesh_y, values=values)
    with h5py.File(tmp_path / "map.h5", "w") as file:
        file.update({"east": x, "north": y[::-1], "rock/k": values[::-1]})
    (tmp_path / "all.toml").write_text("""
        fields = ["a", "b", "c", "d"]
        domain = { x = [0, 1], y = [0, 2] }
        equations = { a = "a", b = "b", c = "c", d = "d" }
        exact = { a = "bare", b = "rows", c = "meshes", d = "map" }
        reference.grid = [5, 4]
        [tables]
        bare.file = "bare.npy"
        rows.file = "rows.npy"
        meshes.file = "meshes.npz"
        map = { file = "map.h5", column = "rock/k", axes = { y = "north", x = "east" } }
    """)
    found = reference(residua, "all.toml")
    for field in "abcd":
        assert rel_l2(found[field], np.outer(1 + found["x"], 3 - found["y"])) < 1e-14


def test_a_library_holds_its_tables(residua: Program, tmp_path: Path) -> None:
    write_rod(tmp_path)
    x = np.linspace(0, 1, 101)
    truth = temperature(x)[None]
    for k in (1, 2, 3):
        np.save(tmp_path / f"m{k}.npy", truth + 0.01 * k * np.sin(k * np.pi * x))
    residua(
        "library", "rod.toml", *(f"--model=m{k}=m{k}.npy" for k in (1, 2, 3)), "--out", "library.h5"
    )
    (tmp_path / "k.npz").unlink()
    residua(*RANK)
    ranking = read(tmp_path / "ranking.h5")
    error = np.sqrt(np.mean((ranking["proxy"] - truth) ** 2))
    assert error < 2 * ranking["proxy_error"][0] < 0.005
