"""Runs a callable model on a ranking's inputs."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import torch

from . import _native
from ._convert import Array, tensor
from .errors import refusal

Model: TypeAlias = Array | Callable[..., Any]


def bound_inputs(
    model: Callable[..., Any], name: str, inputs: Mapping[str, Any]
) -> tuple[list[str], list[str]]:
    """The inputs that go by position, and those that go by name."""
    arrays = [key for key, values in inputs.items() if np.ndim(values) > 0]
    try:
        signature = inspect.signature(
            model.forward if isinstance(model, torch.nn.Module) else model
        )
    except ValueError:
        return arrays, []
    parameters = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
    named = [p.name for p in parameters if p.name in inputs]
    left = [key for key in dict.fromkeys([*arrays, *inputs]) if key not in named]
    positional: list[str] = []
    keywords: list[str] = []
    follows_default = False
    for parameter in parameters:
        if parameter.kind == parameter.VAR_POSITIONAL:
            positional += [key for key in left if key in arrays and not follows_default]
        elif parameter.name in named:
            by_name = follows_default or parameter.kind == parameter.KEYWORD_ONLY
            (keywords if by_name else positional).append(parameter.name)
        elif parameter.default is not parameter.empty:
            follows_default = True
        elif left and parameter.kind != parameter.KEYWORD_ONLY:
            positional.append(left.pop(0))
        else:
            remedy = f"name its arguments after the inputs, {', '.join(inputs)}"
            raise refusal(f"`{name}` takes `{parameter.name}`, for which there is no input", remedy)
    if not positional and not keywords:
        return ([], list(inputs)) if len(parameters) < len(signature.parameters) else (arrays, [])
    return positional, keywords


@contextmanager
def evaluating(model: Callable[..., Any]) -> Iterator[None]:
    modules = list(model.modules()) if isinstance(model, torch.nn.Module) else []
    modes = [module.training for module in modules]
    try:
        if modules:
            modules[0].eval()
        with torch.no_grad():
            yield
    finally:
        for module, mode in zip(modules, modes, strict=True):
            module.training = mode


def batch_for(model: Callable[..., Any], values: Any, name: str, rows: range) -> Any:
    """A copy, since a model may work in place. A module's has its own type and device."""
    whole = tensor(values, name)
    if whole.ndim == 0 and not isinstance(model, torch.nn.Module):
        return values
    is_shared = whole.ndim == 0 or len(whole) == 1
    batch = (
        whole.expand(len(rows), *whole.shape[1:]) if is_shared else whole[rows.start : rows.stop]
    )
    batch = batch.clone(memory_format=torch.contiguous_format)
    if not isinstance(model, torch.nn.Module):
        return batch.to(values.device) if isinstance(values, torch.Tensor) else batch.numpy()
    for held in chain(model.parameters(), model.buffers()):
        if held.is_floating_point() or held.is_complex():
            return batch.to(held.device, held.dtype.to_real())
    return batch.to(torch.get_default_dtype())


def predictions(model: Model, name: str, inputs: Mapping[str, Any], batch: int) -> torch.Tensor:
    """Of all cases. An array is its own predictions."""
    if not callable(model):
        return tensor(model, name)
    cases = max((len(values) for values in inputs.values() if np.ndim(values) > 0), default=0)
    if cases == 0:
        remedy = "give `inputs` with a case axis, or the model's predictions"
        raise refusal(f"`{name}` is a callable, but no input is an array to run it on", remedy)
    if batch < 1:
        raise refusal(f"`batch` is {batch}", "give the cases that a model takes at once")
    positional, keywords = bound_inputs(model, name, inputs)
    parts = []
    with evaluating(model):
        for first in range(0, cases, batch):
            rows = range(first, min(first + batch, cases))
            given = {key: batch_for(model, inputs[key], key, rows) for key in positional + keywords}
            # On a GPU, convolutions would otherwise have fewer digits than other models' layers.
            found = _native.call_strictly(
                partial(model, *(given[k] for k in positional), **{k: given[k] for k in keywords})
            )
            part = tensor(found, f"the result of {name}")
            if part.ndim == 0 or len(part) != len(rows):
                cause = f"`{name}` gave the shape {list(part.shape)} for {len(rows)} cases"
                raise refusal(cause, "return one array, with the cases along its first axis")
            parts.append(part.clone())
    return torch.cat(parts)
