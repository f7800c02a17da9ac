"""The arguments that `rank` and `calibrate` share, as those of `residua library`."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import torch

from . import _native
from ._convert import Array, Problem, nested, plain, tensor
from .errors import refusal

Axes: TypeAlias = str | Mapping[str, str] | None
InitialFrame: TypeAlias = int | Mapping[str, int | None] | None


def request_for(
    physics: Problem,
    inputs: Mapping[str, Array],
    models: Mapping[str, torch.Tensor],
    axes: Axes,
    initial_frame: InitialFrame,
    attributes: Mapping[str, Any],
) -> _native.Request:
    arrays = {name: tensor(values, name) for name, values in inputs.items()}
    numbers = {f"inputs.{key}": float(arrays.pop(key)) for key in inputs if arrays[key].ndim == 0}
    stated = dict.fromkeys(models, axes) if isinstance(axes, str) else dict(axes or {})
    input_axes = {f"inputs.{name}": stated.pop(name) for name in arrays if name in stated}
    is_each = isinstance(initial_frame, Mapping)
    frames: Any = initial_frame if is_each else dict.fromkeys(models, initial_frame)
    for name in (*stated, *frames):
        if name not in models:
            raise refusal(f"no array is named `{name}`", f"name any of {', '.join(models)}")
    request = _native.Request(plain(physics), nested({**attributes, **numbers}), arrays, input_axes)
    for name, values in models.items():
        frame = frames.get(name, 0)
        if frame is not None and frame < 0:
            raise refusal(f"`initial_frame` is {frame}", "give an index from 0, or None")
        request.add_model(name, values, stated.get(name, ""), frame)
    return request


def require_mapping(given: object, name: str, example: str) -> None:
    if not hasattr(given, "items"):
        raise refusal(f"`{name}` is {type(given).__name__}", f"give a dict, as in {example}")
