"""The synthetic Burgers library, and copies of it with changes, written with plain h5py."""

from pathlib import Path

import h5py
import numpy as np

DATA = Path(__file__).resolve().parents[1] / "data"
RANK = ("rank", "library.h5", "--out", "ranking.h5")


def read(path):
    """Every dataset of a file, by name."""
    with h5py.File(path) as file:
        names = []
        file.visit(names.append)
        return {name: file[name][()] for name in names if isinstance(file[name], h5py.Dataset)}


GIVEN = read(DATA / "burgers.h5")
EXPECTED = read(DATA / "burgers.expected.h5")
MODELS = [name for name in GIVEN if name.startswith("candidates/")]
ATTRIBUTES = dict(
    physics="burgers", format_version=1, length=1.0, duration=0.5, substeps=12, task_points=96
)


def write(folder, datasets=GIVEN, **attributes):
    """Writes library.h5. None leaves a dataset or an attribute out."""
    with h5py.File(folder / "library.h5", "w") as file:
        file.attrs.update({k: v for k, v in (ATTRIBUTES | attributes).items() if v is not None})
        for name, values in datasets.items():
            if values is not None:
                file[name] = values


def with_entry(name, index, value):
    values = GIVEN[name].copy()
    values[index] = value
    return {name: values}


def result_hash(path):
    with h5py.File(path) as file:
        return file.attrs["result_hash"]


def assert_agrees(found, expected, tolerance=1e-8):
    """Case by case, relative to the largest entry."""
    assert found.shape == expected.shape
    found, expected = (each.reshape(len(each), -1) for each in (found, expected))
    assert np.all(np.abs(found - expected).max(1) <= tolerance * np.abs(expected).max(1))
