"""Draws one result. `residua plot` checks the files, evaluates a network, and then runs this."""

import argparse
import json
from pathlib import Path

import h5py
from history import history_rows, summary
from layout import Row, compose, side_by_side
from observations import observation_rows
from ranking import Ranking
from solution import grid_rows, point_rows, read_field
from style import label, save, use_style


def open_file(path: Path | None) -> h5py.File | None:
    return None if path is None else h5py.File(path, locking=False)


def field_rows(result: h5py.File, solution: h5py.File, options: argparse.Namespace) -> list[Row]:
    settings = json.loads(result.attrs["settings"])
    names = options.field or settings["fields"]
    reference = open_file(options.reference)
    if "axis_names" in solution and "fields" in solution:
        rows = [row for name in names for row in point_rows(solution, name, reference)]
    else:
        axes = [axis for axis in "txyz" if axis in settings["domain"]]
        fields = [read_field(name, axes, solution, reference) for name in names]
        rows = [row for field in fields for row in grid_rows(field)]
    if all(len(row.panels) == 1 for row in rows):
        return side_by_side([row.panels[0] for row in rows])
    return rows


def contents(result: h5py.File, options: argparse.Namespace) -> tuple[str, list[Row]]:
    """A few words on the result, and its panels."""
    kind = result.attrs["kind"]
    if kind == "ranking":
        ranking = Ranking(result)
        return ranking.summary(), ranking.rows()
    prediction = open_file(options.prediction)
    if kind != "training":
        return kind, field_rows(result, prediction or result, options)
    fields = [] if prediction is None else field_rows(result, prediction, options)
    return summary(result), fields + observation_rows(result) + history_rows(result)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--result", type=Path, required=True)
    parser.add_argument("--prediction", type=Path, help="the fields to draw, if not the result's")
    parser.add_argument("--reference", type=Path, help="a solution at the same points")
    parser.add_argument("--field", action="append")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--format", default="png")
    options = parser.parse_args()

    use_style()
    words, rows = contents(open_file(options.result), options)
    save(compose(f"{label(options.result.name)}: {words}", rows), options.out, options.format)


if __name__ == "__main__":
    main()
