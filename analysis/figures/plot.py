"""Draws one result or problem. `residua plot` evaluates a scene, and then runs this."""

import argparse
from pathlib import Path

import h5py
from matplotlib.figure import Figure

from .domain import domain_rows
from .history import history_rows, summary
from .layout import Row, compose
from .observations import observation_rows
from .ranking import Ranking
from .scene import Scene, read_scene
from .solution import view_rows
from .style import label, save, use_style


def contents(result: h5py.File, scene: Scene) -> tuple[str, list[Row]]:
    """A few words on the result, and its panels."""
    kind = result.attrs["kind"]
    if kind == "ranking":
        ranking = Ranking(result)
        return ranking.summary(), ranking.rows()
    rows = view_rows(scene.views)
    if kind != "training":
        return kind, rows
    return summary(result), rows + observation_rows(result, scene.axes) + history_rows(result)


def draw(name: str, result: Path | None, scene: Path) -> Figure:
    """Without a result, the scene is that of a problem's domain."""
    with h5py.File(scene, locking=False) as file:
        shown = read_scene(file)
    if result is None:
        return compose(f"{label(name)}: domain", domain_rows(shown.patches))
    with h5py.File(result, locking=False) as file:
        words, rows = contents(file, shown)
        return compose(f"{label(name)}: {words}", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("--result", type=Path)
    subject.add_argument("--problem", type=Path)
    parser.add_argument("--scene", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--format", default="png")
    options = parser.parse_args()

    use_style()
    name = (options.result or options.problem).name
    save(draw(name, options.result, options.scene), options.out, options.format)
