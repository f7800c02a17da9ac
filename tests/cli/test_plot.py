"""`residua plot`, and what its scripts put into a figure."""

import shutil
import sys
import xml.etree.ElementTree as ElementTree
from itertools import pairwise

import h5py
import numpy as np
import pytest
from conftest import ROOT

sys.path.insert(0, str(ROOT / "analysis"))
from figures.layout import Row, compose
from figures.scene import Field, Patch, View
from figures.solution import view_rows
from figures.style import log_scale, use_style

DECAY = """
fields = ["u"]
domain.t = [0, 1]
equations.ode = "u_t + u"
initial.u = 1
reference.file = "true.csv"
model = { kind = "mlp", width = 8, depth = 1, fourier_features = 0 }
train = { optimizer = "adam", steps = 20, batch = 16 }
"""
PLATE = """
fields = ["u"]
domain = { x = [-1, 1], y = [-1, 1], shape = "box - hole" }
shapes.hole = { kind = "disk", center = [0, 0], radius = 0.4 }
equations.laplace = "u_xx + u_yy"
boundary = [{ name = "held", sides = ["hole", "x_min"], residual = "u - log(x^2 + y^2)" }]
exact.u = "log(x^2 + y^2)"
"""


def texts(svg):
    return [node.text for node in ElementTree.parse(svg).iterfind(".//{*}text")]


def test_a_run_is_drawn_with_its_reference_until_that_changes(residua, tmp_path):
    (tmp_path / "decay.toml").write_text(DECAY)
    (tmp_path / "true.csv").write_text("t,u\n0,1\n0.5,0.6065\n1,0.3679\n")
    error = residua.json("train", "decay.toml", "--out", "run.h5")["rel_l2"]
    assert residua.json("plot", "run.h5", "--out", "run.svg")["reference"]
    wanted = {f"run.h5: 20 steps, rel-L2 {error:.2e}", "u - reference", "ode", "initial_u"}
    assert wanted <= set(texts(tmp_path / "run.svg"))

    (tmp_path / "true.csv").write_text("t,u\n0,1\n1,5\n")
    assert "true.csv: has moved or changed" in residua("plot", "run.h5", "--out", "run.svg").stderr
    assert "u - reference" not in texts(tmp_path / "run.svg")
    assert "did you mean `u`" in residua.refusal("plot", "run.h5", "--field", "U")
    assert {path.name for path in tmp_path.iterdir()} == {
        "decay.toml",
        "true.csv",
        "run.h5",
        "run.svg",
    }


def test_a_ranking_lists_its_models_best_first_with_names_as_written(residua, tmp_path):
    shutil.copy(ROOT / "tests/data/reaction_diffusion.h5", tmp_path / "library.h5")
    odd = [r"$\frac{a$ $b$", "_hidden", "<b>&amp;"]
    with h5py.File(tmp_path / "library.h5", "r+") as library:
        for old, new in zip(list(library["candidates"]), odd, strict=False):
            library["candidates"].move(old, new)
    ranking = residua.json("rank", "library.h5", "--out", "ranking.h5")
    residua("plot", "ranking.h5", "--out", "ranking.svg")
    standings = [ranking["candidate_names"][i] for i in np.argsort(ranking["mean_scores"])]
    assert set(odd) <= set(standings)
    assert [text for text in texts(tmp_path / "ranking.svg") if text in standings] == 2 * standings


def test_what_is_missing_is_named(residua, tmp_path, monkeypatch):
    result = ROOT / "tests/data/format-1/prediction.h5"
    assert ".png, .pdf or .svg" in residua.refusal("plot", result, "--out", "a.h5")
    monkeypatch.setenv("RESIDUA_PYTHON", "no-python")
    assert "no-python: No such file" in residua("plot", result, "--out", "a.png", code=1).stderr
    bare = tmp_path / "bare"
    bare.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
    bare.chmod(0o755)
    monkeypatch.setenv("RESIDUA_PYTHON", str(bare))
    message = residua("plot", result, "--out", "a.png", code=1).stderr
    assert "lacks matplotlib and h5py" in message and "fix: " in message
    assert list(tmp_path.iterdir()) == [bare]


@pytest.mark.parametrize(
    ("axes", "title", "place"),
    [
        ("tx", "u", {}),
        ("xy", "u", {}),
        ("txy", "u, t = 0", {"t": 0}),
        ("xyz", "u, z = 1", {"z": 1}),
        ("txyz", "u, t = 0, z = 4", {"t": 0, "z": 4}),
    ],
)
def test_a_map_shows_the_slice_that_its_labels_name(axes, title, place):
    sizes = {"t": 5, "x": 6, "y": 7, "z": 9}
    coordinates = {axis: np.arange(float(sizes[axis])) for axis in axes}
    coordinates |= {axis: np.array([value, 7.0]) for axis, value in place.items()}

    def u(at):
        return sum(10**k * at[axis] for k, axis in enumerate(axes))

    mesh = dict(zip(axes, np.meshgrid(*coordinates.values(), indexing="ij"), strict=True))
    field = Field("u", coordinates, u(mesh), 3 * u(mesh))
    figure = compose("", view_rows([View("field", field, list(place))]))
    maps = {panel.get_title(): panel for panel in figure.axes if panel.collections}
    across, up = maps[title].get_xlabel(), maps[title].get_ylabel()
    expected = u(place | {across: coordinates[across], up: coordinates[up][:, None]})
    (difference, *_) = (panel for name, panel in maps.items() if " - reference" in name)
    np.testing.assert_array_equal(maps[title].collections[0].get_array(), expected)
    np.testing.assert_array_equal(difference.collections[0].get_array(), -2 * expected)


def test_a_slice_of_a_surface_is_its_outline():
    corners = np.vstack([np.zeros(3), np.eye(3)])
    faces = corners[[[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]]]
    for z in (0, 0.25):
        outline = Patch("", "outline", ["x", "y", "z"], faces).section("z", z)
        lengths = np.linalg.norm(np.diff(outline.simplices, axis=1), axis=-1)
        assert outline.axes == ["x", "y"]
        assert lengths.sum() == pytest.approx((1 - z) * (2 + np.sqrt(2)), rel=1e-6)


def test_a_shape_is_drawn_with_its_sides_and_its_solution(residua, tmp_path):
    (tmp_path / "plate.toml").write_text(PLATE)
    residua("plot", "plate.toml", "--out", "plate.svg")
    wanted = {"hole: held", "x_min: held", "y_max: none", "no condition"}
    assert wanted <= set(texts(tmp_path / "plate.svg"))

    residua("reference", "plate.toml", "--out", "plate.h5")
    extras = ["--field", "-u_x", "--cut", "-1,0:1,0", "--streamlines", "-u_y,u_x", "--residual"]
    residua("plot", "plate.h5", *extras, "--out", "plate.svg")
    drawn = texts(tmp_path / "plate.svg")
    assert {"-u_x", "-u_x, (-1, 0) to (1, 0)", "streamlines of -u_y, u_x"} <= set(drawn)
    assert any(text.startswith("|laplace|, RMS") for text in drawn)


@pytest.mark.parametrize("low", [1.1e-5, 7e-3, 0.016])
@pytest.mark.parametrize("span", [1.2, 2.4, 3.9, 4.1, 9.5, 22, 60])
def test_a_logarithmic_axis_has_two_labels_or_more_and_none_touch(low, span):
    def panel(axes):
        log_scale(axes, "x", np.array([low]))
        axes.set_xlim(low, low * span)

    use_style()
    figure = compose("", [Row([panel, panel])])
    figure.draw_without_rendering()
    axes = figure.axes[0]
    boxes = sorted(
        tuple(text.get_window_extent().intervalx)
        for text in axes.get_xticklabels(which="both")
        if text.get_text() and low <= text.get_position()[0] <= low * span
    )
    assert len(boxes) >= 2
    assert all(left[1] < right[0] for left, right in pairwise(boxes))
