"""Training networks, solving classically, and using either solution."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray

from . import _export, _figures, _native
from ._convert import Array, FilePath, Floats, Problem, broadcast, nested, plain, stream, tensor
from .errors import refusal

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ._native import Continuous


def _held(at: Mapping[str, Array]) -> list[str]:
    """As `--at` takes them."""
    values = {axis: tensor(given, axis).double().flatten().tolist() for axis, given in at.items()}
    return [f"{axis}={','.join(map(repr, numbers))}" for axis, numbers in values.items()]


class Solution(ABC):
    """What a trained network and a reference have in common."""

    _native: _native.Trained | _native.Solved
    _name: str

    @cached_property
    def _continuous(self) -> "Continuous":
        return self._native.continuous()

    @property
    def settings(self) -> dict[str, Any]:
        """All that bears on the result, with the defaults filled in."""
        return self._native.settings

    @property
    def axes(self) -> list[str]:
        """The names of the coordinates, and then of any parameters with a range."""
        return self._continuous.axes

    def predict(
        self, expressions: Mapping[str, str] | Sequence[str] = (), **coordinates: Array
    ) -> dict[str, Any]:
        """The fields, and any `expressions` such as {"flux": "-k*u_x"}, by name.

        Give one array or number for each axis. They broadcast, and the results have their shape:
        float64 tensors if any coordinate is a tensor, and otherwise NumPy's arrays. Points outside
        a shape are NaN. An equation's name stands for its residual.
        """
        if set(coordinates) != set(self.axes):
            cause = f"the points have the coordinates {', '.join(coordinates) or 'none'}"
            raise refusal(cause, f"give {', '.join(f'{axis}=...' for axis in self.axes)}")
        if isinstance(expressions, Mapping):
            texts = [f"{name}={text}" for name, text in expressions.items()]
        else:
            texts = [expressions] if isinstance(expressions, str) else list(expressions)
        shape, vectors = broadcast(coordinates)
        found = self._continuous.predict([vectors[axis] for axis in self.axes], texts)
        for given in coordinates.values():
            if isinstance(given, torch.Tensor):
                return {name: values.view(shape).to(given.device) for name, values in found}
        return {name: values.view(shape).numpy() for name, values in found}

    def integrate(self, expression: str, **at: Array) -> Floats:
        """The integral over space of "EXPRESSION", "EXPRESSION@SIDE" or "EXPRESSION@REGION".

        Give rising values of time and of any parameters, as `t=[0, 0.5]`. The result has an axis
        for each that is an array.
        """
        values, coordinates = self._continuous.integrate(expression, _held(at))
        shape = []
        for axis, points in coordinates:
            if axis not in at:
                raise refusal(f"the integral depends on {axis}", f"give its values, as {axis}=...")
            given = tensor(at[axis], axis)
            if given.ndim > 1 or not (given.flatten().double().diff() > 0).all():
                raise refusal(f"the values of {axis} do not rise", "give a sorted vector")
            shape += [len(points)] * given.ndim
        return np.reshape(values, shape)

    def plot(
        self,
        fields: Sequence[str] = (),
        *,
        residual: bool = False,
        streamlines: str | None = None,
        cuts: Sequence[str] = (),
        **at: Array,
    ) -> "Figure":
        """The figure of `residua plot`, with its options: `plot(["u_x"], t=[0, 0.5])`."""
        shown, lines = ([t] if isinstance(t, str) else list(t) for t in (fields, cuts))
        request = _native.FigureRequest(shown, _held(at), lines, streamlines, residual)
        run = self._native if isinstance(self._native, _native.Trained) else None
        return _figures.draw(
            self._name, self.save, lambda path: self._continuous.write_scene(run, request, path)
        )

    def save(self, path: FilePath, *, force: bool = False) -> None:
        """Writes the command's HDF5 file. Only `force` replaces what residua did not write."""
        self._native.save(path, force)

    @abstractmethod
    def __repr__(self) -> str: ...


class Run(Solution):
    """A trained network.

    Attributes:
        verdict: "converged", "doubtful" or "failed".
        warnings: The verdict's causes, each with a remedy.
        estimated_error: The relative L2 error, estimated without a reference.
        rel_l2: The same, measured against one. None if there is none.
        parameters: The learned ones' values, by name.
        parameter_errors: Their standard errors.
        summary: All that `residua train --json` prints.
    """

    def __init__(self, native: _native.Trained, name: str) -> None:
        self._native = self._trained = native
        self._name = name
        self.summary: dict[str, Any] = native.summary
        self.verdict: str | None = self.summary["verdict"]
        self.warnings: list[str] = self.summary["warnings"]
        self.estimated_error: float | None = self.summary["estimated_error"]
        self.rel_l2: float | None = self.summary["rel_l2"]
        self.parameters: dict[str, float] = self.summary["parameters"]
        self.parameter_errors: dict[str, float] = self.summary["parameter_errors"]

    @property
    def history(self) -> dict[str, NDArray[Any]]:
        """Series such as "step", "seconds", "loss" and "rel_l2", with an entry per milestone."""
        return {name: series.numpy() for name, series in self._trained.history().items()}

    def to_torch(self) -> torch.nn.Module:
        """A float64 module from points [..., axes] to fields [..., fields], in physical units.

        Its attributes `axes` and `fields` name those columns. It needs only PyTorch, also after
        `torch.save` or `torch.export`. Outside a shape it extrapolates.
        """
        module = _export.module_of(self._trained.graph(), len(self.axes))
        vars(module).update(axes=self.axes, fields=self._continuous.fields)
        return module

    def __repr__(self) -> str:
        return f"Run of {self._name}\n{self._trained.report().rstrip()}"


class Reference(Solution):
    """A classical solution. `reference["u"]` is a field, or an axis' coordinates.

    Attributes:
        coordinates: The vectors of its grid, or on a shape one entry for each point.
        fields: Their values there.
        estimated_error: The relative L2 error. None for an exact solution.
    """

    def __init__(self, native: _native.Solved, name: str) -> None:
        self._native = self._solved = native
        self._name = name
        self.coordinates: dict[str, Floats] = {k: v.numpy() for k, v in native.coordinates()}
        self.fields: dict[str, Floats] = {k: v.numpy() for k, v in native.fields()}
        for values in (*self.coordinates.values(), *self.fields.values()):
            values.flags.writeable = False  # `predict` and `save` read the same memory.
        self.estimated_error: float | None = native.estimated_error

    def __getitem__(self, name: str) -> Floats:
        return (self.coordinates | self.fields)[name]

    def __repr__(self) -> str:
        text = f"Reference of {self._name}: {', '.join(self.fields)} {self._solved.locations()}"
        error = self.estimated_error
        return text if error is None else f"{text}, estimated error {error:.2g}"


def _name_of(problem: Problem) -> str:
    return "a problem" if isinstance(problem, Mapping) else Path(problem).name


def _observations(
    data: Mapping[str, Any] | Sequence[Mapping[str, Any]],
) -> tuple[list[Any], dict[str, list[tuple[str, torch.Tensor]]]]:
    """Entries of [[data]], and the columns of those that name no file."""
    entries, tables = [], {}
    for index, given in enumerate([data] if hasattr(data, "keys") else data):
        if not hasattr(given, "keys"):
            raise refusal("`data` is not a table", 'give columns by name, as {"t": t, "u": u}')
        entry = dict(given)
        if "file" not in entry:
            name, file = entry.pop("name", None), f"data[{index}]"
            tables[file] = list(broadcast(entry)[1].items())
            entry = {"name": name, "file": file}
        entries.append(entry)
    return entries, tables


def train(
    problem: Problem,
    *,
    time: float | None = None,
    steps: int | None = None,
    tolerance: float | None = None,
    seed: int | None = None,
    optimizer: str | None = None,
    method: str | None = None,
    data: Mapping[str, Array] | Sequence[Mapping[str, Any]] | None = None,
    start: Run | FilePath | None = None,
    settings: Mapping[str, Any] | None = None,
    scale: str = "desk",
    score: bool = True,
    device: str | torch.device = "auto",
    progress: bool = True,
) -> Run:
    """Trains a physics-informed network. Look at the run's `verdict` before you trust it.

    Args:
        problem: A problem file, a shipped name such as "burgers", or a dict of a file's tables.
        time: A budget in seconds. It and the next five are the flags of `residua train`.
        data: Observations, in place of the problem's [[data]]: columns by name, which broadcast,
            or a list of such tables.
        start: A run, or its file, whose network this one starts from.
        settings: As `--set` gives them: {"parameters.nu": 0.02}.
        score: Whether to solve a reference too, for `rel_l2`. Training never reads it.
        progress: Whether notes and progress go to `sys.stderr`.
    """
    if time is not None and steps is not None:
        raise refusal("`steps` and `time` are two budgets", "give one of them")
    name = _name_of(problem)
    if isinstance(problem, Mapping) and "data" in problem:
        data = problem["data"] if data is None else data
        problem = {key: table for key, table in problem.items() if key != "data"}
    entries, tables = (None, {}) if data is None else _observations(data)
    flags = {"time": time, "steps": steps, "tolerance": tolerance, "seed": seed}
    names = {"optimizer": optimizer, "method": method}
    file = {"from": None if isinstance(start, Run) else start}
    given = {f"train.{key}": value for key, value in (flags | names | file).items()}
    overrides = nested({**(settings or {}), **{k: v for k, v in given.items() if v is not None}})
    if entries is not None:
        overrides["data"] = plain(entries, "data")
    first = start._trained if isinstance(start, Run) else None
    trained = _native.train(
        plain(problem), scale, overrides, tables, first, score, str(device), stream(progress)
    )
    return Run(trained, name)


def solve(
    problem: Problem,
    *,
    settings: Mapping[str, Any] | None = None,
    scale: str = "desk",
    cache: bool = True,
    progress: bool = True,
) -> Reference:
    """Solves a problem classically, as `residua reference` does, and through the same cache.

    The arguments are those of `train`.
    """
    name = _name_of(problem)
    if isinstance(problem, Mapping):
        problem = {key: table for key, table in problem.items() if key != "data"}
    overrides = nested(settings or {})
    return Reference(_native.solve(plain(problem), scale, overrides, cache, stream(progress)), name)
