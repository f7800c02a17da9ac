"""The synthetic Burgers library, and copies of it with changes, written with plain h5py."""

from pathlib import Path

import h5py
import numpy as np
from hdf5_files import attributes_of, read

DATA = Path(__file__).resolve().parents[1] / "data"
RANK = ("rank", "library.h5", "--out", "ranking.h5")
ONE_STEP = (*RANK, "--anchor", "mean")


GIVEN = read(DATA / "burgers.h5")
EXPECTED = read(DATA / "burgers.expected.h5")
MODELS = [name for name in GIVEN if name.startswith("candidates/")]
ATTRIBUTES = dict(
    physics="burgers", format_version=1, length=1.0, duration=0.5, substeps=12, task_points=96
)


def write_library(folder, datasets, attributes):
    """Writes library.h5. None leaves a dataset or an attribute out."""
    attributes = {"format_version": 1} | attributes
    with h5py.File(folder / "library.h5", "w") as file:
        file.attrs.update({k: v for k, v in attributes.items() if v is not None})
        file.update({k: v for k, v in datasets.items() if v is not None})


def write(folder, datasets=GIVEN, **attributes):
    """The same, with attributes laid over those of the Burgers library."""
    write_library(folder, datasets, ATTRIBUTES | attributes)


def with_entry(name, index, value):
    values = GIVEN[name].copy()
    values[index] = value
    return {name: values}


def result_hash(path):
    return attributes_of(path)["result_hash"]


def assert_agrees(found, expected, tolerance=1e-8):
    """Case by case, relative to the largest entry."""
    assert found.shape == expected.shape
    found, expected = (each.reshape(len(each), -1) for each in (found, expected))
    assert np.all(np.abs(found - expected).max(1) <= tolerance * np.abs(expected).max(1))
