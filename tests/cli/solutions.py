"""Reads solutions with plain h5py."""

import numpy as np
import pytest
from conftest import ROOT
from hdf5_files import attributes_of, read

PUBLIC = ROOT.parent / "shared" / "data" / "reference"


def load(path):
    """Every dataset and attribute, by name."""
    return read(path) | attributes_of(path)


def rel_l2(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def public(name):
    if not (PUBLIC / name).exists():
        pytest.skip(f"the public solution {name} of jaxpi2 is not in {PUBLIC}")
    return load(PUBLIC / name)


def pinnacle(name):
    path = PUBLIC.parent / "pinnacle" / name
    if not path.exists():
        pytest.skip(f"the public solution {name} of PINNacle is not in {path.parent}")
    return path


def reference(residua, *words, **options):
    """What `residua reference` writes, and under "summary" what it prints."""
    summary = residua.json("reference", *words, "--out", "reference.h5", **options)
    return load(residua.folder / "reference.h5") | {"summary": summary}


def settings(*pairs):
    return [word for pair in pairs for word in ("--set", pair)]
