"""Files as MATLAB and the safetensors library write them."""

import json

import h5py
import numpy as np


def save_matlab(path, **arrays):
    """As `save -v7.3`: at least two axes, stored in reverse, and text as numbers."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in arrays.items():
            is_text = isinstance(array, str)
            values = np.uint16([*array.encode()]) if is_text else np.float64(array)
            file[name] = np.atleast_2d(values).T
            file[name].attrs["MATLAB_class"] = np.bytes_("char" if is_text else "double")
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file, Platform: GLNXA64".ljust(124) + b"\0\2IM")


def save_safetensors(path, **arrays):
    header, numbers = {"__metadata__": {"format": "pt"}}, b""
    for name, array in arrays.items():
        span = [len(numbers), len(numbers) + array.nbytes]
        kind = f"{array.dtype.kind.upper()}{8 * array.itemsize}"
        header[name] = {"dtype": kind, "shape": array.shape, "data_offsets": span}
        numbers += array.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + numbers)
