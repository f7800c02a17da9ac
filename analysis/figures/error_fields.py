"""One problem's reference, beside the error of each of several runs."""

from functools import partial

import h5py
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from .layout import Panel, Row, side_by_side
from .maps import Colours
from .scene import Field
from .style import Array, label, legend, log_axis, log_scale
from .tables import Drawing, Record

DECADES = 4
HEIGHT = 2.3


def drawing(request: Record) -> Drawing:
    with h5py.File(request["data"], locking=False) as file:
        coordinates = {axis: file[axis][()] for axis in file.attrs["axes"].split(",")}
        what = ", ".join(filter(None, [label(file.attrs["field"]), file.attrs["slice"]]))
        reference = Field(f"reference: {what}", coordinates, file["reference"][()], None)
        errors = {int(k): np.abs(error[()]) for k, error in file["errors"].items()}
    names = [
        run["label"] + ("" if k in errors else f" ({run['status']})")
        for k, run in enumerate(request["runs"])
    ]
    rows = (_maps if len(coordinates) == 2 else _lines)(reference, errors, names)
    caption = f"{request['title']}: the reference, and each run's absolute error in {what}."
    return Drawing(label(request["title"], 60), caption, rows)


def _maps(reference: Field, errors: dict[int, Array], names: list[str]) -> list[Row]:
    largest = max(np.nan_to_num(error, posinf=0).max() for error in errors.values()) or 1
    least = min(np.median(np.nan_to_num(error)) for error in errors.values())
    scale = LogNorm(np.clip(least, largest / 10**DECADES, largest / 100), largest, clip=True)
    (across, x), (up, y) = reference.coordinates.items()

    def panel(axes: Axes, k: int) -> None:
        axes.set_title(label(names[k], 44))
        if k not in errors:
            axes.set(xticks=[], yticks=[])
            return
        shown = np.maximum(errors[k].T, scale.vmin or 0)
        mesh = axes.pcolormesh(x, y, shown, norm=scale, cmap="magma", rasterized=True)
        axes.set(xlabel=across, ylabel=up)
        log_axis(axes.figure.colorbar(mesh, ax=axes).ax.yaxis)

    first: Panel = partial(Colours.spanning(reference).draw, field=reference)
    return side_by_side([first, *(partial(panel, k=k) for k in range(len(names)))], HEIGHT)


def _lines(reference: Field, errors: dict[int, Array], names: list[str]) -> list[Row]:
    ((across, x),) = reference.coordinates.items()

    def solution(axes: Axes) -> None:
        axes.plot(x, reference.values, color="black")
        axes.set(xlabel=across, title=reference.name)

    def differences(axes: Axes) -> None:
        lines = [axes.plot(x, errors.get(k, x * np.nan))[0] for k in range(len(names))]
        log_scale(axes, "y", np.concatenate(list(errors.values())))
        axes.set(xlabel=across, title="absolute error")
        if any(names):
            legend(axes, lines, names)

    return [Row([solution, differences])]
