"""Reads any HDF5 file with plain h5py."""

import h5py


def read(path):
    """Every dataset of a file, by name."""
    with h5py.File(path) as file:
        names = []
        file.visit(names.append)
        return {name: file[name][()] for name in names if isinstance(file[name], h5py.Dataset)}


def attributes_of(path):
    """Those of the file's root."""
    with h5py.File(path) as file:
        return dict(file.attrs)
