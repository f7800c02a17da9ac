"""Reads solutions with plain h5py."""

import h5py
import numpy as np
import pytest
from conftest import ROOT

PUBLIC = ROOT.parent / "shared" / "data" / "reference"


def load(path):
    """Every dataset and attribute, by name."""
    with h5py.File(path) as file:
        names = []
        file.visit(names.append)
        datasets = {name: file[name][()] for name in names if isinstance(file[name], h5py.Dataset)}
        return datasets | dict(file.attrs)


def rel_l2(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def public(name):
    if not (PUBLIC / name).exists():
        pytest.skip(f"the public solution {name} of jaxpi2 is not in {PUBLIC}")
    return load(PUBLIC / name)


def reference(residua, *words, **options):
    """What `residua reference` writes, and under "summary" what it prints."""
    summary = residua.json("reference", *words, "--out", "reference.h5", **options)
    return load(residua.folder / "reference.h5") | {"summary": summary}


def settings(*pairs):
    return [word for pair in pairs for word in ("--set", pair)]
