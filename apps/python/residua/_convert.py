"""Users' arrays and settings, as the native module takes them."""

import os
import sys
import warnings
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from .errors import refusal

Array: TypeAlias = ArrayLike | torch.Tensor
Floats: TypeAlias = NDArray[np.float64]
FilePath: TypeAlias = str | os.PathLike[str]
Problem: TypeAlias = FilePath | Mapping[str, Any]


def tensor(values: Any, name: str) -> torch.Tensor:
    """On the CPU, and sharing its memory unless its layout forbids that."""
    if isinstance(values, torch.Tensor):
        if values.is_complex():
            raise refusal(f"`{name}` is complex", "give its real part")
        return values.detach().cpu().to_dense().resolve_neg()
    if isinstance(values, list | tuple) and values and isinstance(values[0], torch.Tensor):
        values = [tensor(each, name).double().numpy() for each in values]
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "biuf":
        values = np.ma.filled(values.astype(np.result_type(values.dtype, np.float32)), np.nan)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise refusal(f"`{name}` has parts of unequal shapes", "give one array") from error
    if array.dtype.kind not in "biuf":
        found = array.dtype if array.ndim or array.dtype.kind == "c" else type(values).__name__
        raise refusal(f"`{name}` is {found}, not real numbers", "give an array or a tensor of them")
    is_odd = any(stride < 0 or stride % array.itemsize for stride in array.strides)
    if is_odd or not array.dtype.isnative or not array.flags.aligned or array.itemsize > 8:
        kind = np.float64 if array.itemsize > 8 else array.dtype.newbyteorder("=")
        array = np.array(array, dtype=kind, order="C")
    if array.flags.writeable:
        return torch.from_numpy(array)
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "The given NumPy array is not writable"
        )  # None is written.
        return torch.from_numpy(array)


def broadcast(arrays: Mapping[str, Any]) -> tuple[torch.Size, dict[str, torch.Tensor]]:
    """Their common shape, and each as a vector of that many entries."""
    tensors = {name: tensor(values, name) for name, values in arrays.items()}
    try:
        shape = torch.Size(np.broadcast_shapes(*(values.shape for values in tensors.values())))
    except ValueError as error:
        shapes = ", ".join(f"{name} {list(values.shape)}" for name, values in tensors.items())
        remedy = "give arrays of one shape, or for a grid write t[:, None] beside x"
        raise refusal(f"these shapes do not broadcast: {shapes}", remedy) from error
    return shape, {name: values.expand(shape).reshape(-1) for name, values in tensors.items()}


def plain(value: Any, place: str = "") -> Any:
    """What TOML could hold. Entries that are None are left out."""
    if isinstance(value, np.ndarray | np.generic | torch.Tensor):
        value = value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, int) and abs(value) >= 2**63:
        return float(value)
    if isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Mapping):
        return {
            str(key): plain(item, f"{place}.{key}".lstrip("."))
            for key, item in value.items()
            if item is not None
        }
    if isinstance(value, list | tuple | range):
        return [plain(item, place) for item in value]
    remedy = "give a number, an expression as a text, a list or a dict"
    raise refusal(f"`{place or 'the problem'}` cannot be {type(value).__name__}", remedy)


def nested(settings: Mapping[str, Any]) -> dict[str, Any]:
    """With keys such as "train.lr" as tables, as `--set` reads them."""
    root: dict[str, Any] = {}

    def add(table: dict[str, Any], keys: list[str], value: Any) -> None:
        if len(keys) == 1 and not isinstance(value, dict):
            table[keys[0]] = value
            return
        if not isinstance(table.get(keys[0]), dict):
            table[keys[0]] = {}
        if len(keys) > 1:
            add(table[keys[0]], keys[1:], value)
        else:
            for key, item in value.items():
                add(table[keys[0]], [key], item)

    for path, value in plain(settings).items():
        add(root, path.split("."), value)
    return root


class Stream:
    """Where notes and progress go: `sys.stderr`, which a notebook shows under its cell."""

    def __init__(self) -> None:
        self.redraws = type(sys.stderr).__module__.startswith("ipykernel") or sys.stderr.isatty()

    def write(self, text: bytes) -> None:
        sys.stderr.write(text.decode(errors="backslashreplace"))
        sys.stderr.flush()


def stream(progress: bool) -> Stream | None:
    return Stream() if progress and sys.stderr else None
