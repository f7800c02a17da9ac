"""Fields on a grid or at listed points, beside a reference if there is one."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import h5py
import numpy as np
from layout import Panel, Row
from matplotlib.axes import Axes
from style import Array, label, legend

SLICES = 4
MOST_POINTS = 1 << 22  # Of a grid that is read: more than a figure has pixels.


@dataclass(frozen=True)
class Field:
    name: str
    coordinates: dict[str, Array]
    values: Array
    reference: Array | None
    places: tuple[str, ...] = ()  # Where it was sliced, as "t = 0.5".

    def title(self) -> str:
        return ", ".join([self.name, *self.places])

    def at(self, axis: str, index: int) -> "Field":
        """The slice at one point of an axis, without that axis."""
        where = tuple(index if name == axis else slice(None) for name in self.coordinates)
        return Field(
            self.name,
            {name: points for name, points in self.coordinates.items() if name != axis},
            self.values[where],
            None if self.reference is None else self.reference[where],
            (*self.places, f"{axis} = {self.coordinates[axis][index]:.4g}"),
        )

    def slices(self, axis: str) -> list["Field"]:
        """Times run from first to last. Slices of space avoid the sides, where little happens."""
        last = len(self.coordinates[axis]) - 1
        shares = np.linspace(0, 1, SLICES) if axis == "t" else (np.arange(SLICES) + 0.5) / SLICES
        return [self.at(axis, index) for index in sorted({round(s * last) for s in shares})]

    def difference(self) -> "Field | None":
        if self.reference is None:
            return None
        values = self.values - self.reference
        return replace(self, name=f"{self.name} - reference", values=values, reference=None)


@dataclass(frozen=True)
class Colours:
    """One scale of colours, which the maps of a row share."""

    low: float
    high: float
    name: str

    @staticmethod
    def spanning(field: Field) -> "Colours":
        both = field.values if field.reference is None else [field.values, field.reference]
        finite = np.ma.masked_invalid(both).compressed()
        low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
        return Colours(low, high, "viridis")

    @staticmethod
    def around_zero(fields: Iterable[Field]) -> "Colours":
        spans = [Colours.spanning(field) for field in fields]
        largest = max(max(-span.low, span.high) for span in spans) or 1
        return Colours(-largest, largest, "RdBu_r")

    def draw(self, axes: Axes, field: Field) -> None:
        (across, x), (up, y) = field.coordinates.items()
        mesh = axes.pcolormesh(
            x, y, field.values.T, vmin=self.low, vmax=self.high, cmap=self.name, rasterized=True
        )
        axes.set(xlabel=across, ylabel=up, xlim=(x[0], x[-1]), ylim=(y[0], y[-1]))
        axes.set_title(field.title())
        if across != "t" and 1 / 3 <= (x[-1] - x[0]) / (y[-1] - y[0]) <= 3:
            axes.set_aspect("equal")
        axes.figure.colorbar(mesh, ax=axes)

    def dot(self, axes: Axes, field: Field) -> None:
        """For a field with one value, and one of each coordinate, per point."""
        (across, x), (up, y) = field.coordinates.items()
        dots = axes.scatter(x, y, _dot_size(field), field.values, linewidths=0, rasterized=True)
        dots.set(cmap=self.name, clim=(self.low, self.high))
        axes.set(xlabel=across, ylabel=up, title=field.title())
        axes.figure.colorbar(dots, ax=axes)


def thinning(shape: tuple[int, ...]) -> tuple[slice, ...]:
    """Every so many points along the longest axes, which leaves at most MOST_POINTS."""
    steps = np.ones(len(shape), dtype=int)
    while (left := np.ceil(np.array(shape) / steps)).prod() > MOST_POINTS:
        steps[left.argmax()] *= 2
    return tuple(slice(None, None, int(step)) for step in steps)


def read_field(name: str, axes: list[str], file: h5py.File, reference: h5py.File | None) -> Field:
    """With its axes in rising order."""
    kept = thinning(file[name].shape)
    points = [file[axis][part] for axis, part in zip(axes, kept, strict=True)]
    rising, order = zip(*(np.unique(along, return_index=True) for along in points), strict=True)
    return Field(
        label(name),
        dict(zip(axes, rising, strict=True)),
        file[name][kept][np.ix_(*order)],
        None if reference is None else reference[name][kept][np.ix_(*order)],
    )


def grid_rows(field: Field) -> list[Row]:
    for axis in list(field.coordinates):
        if len(field.coordinates[axis]) == 1 and len(field.coordinates) > 1:
            field = field.at(axis, 0)
    if len(field.coordinates) == 4:
        field = field.at("z", len(field.coordinates["z"]) // 2)
    return {1: _curve_rows, 2: _plane_rows, 3: _slice_rows}[len(field.coordinates)](field)


def point_rows(file: h5py.File, name: str, reference: h5py.File | None) -> list[Row]:
    """Maps where the points lie in planes, and otherwise the values against each axis."""
    coordinates = dict(zip(file["axis_names"].asstr(), file["points"][()].T, strict=True))
    known = None if reference is None else reference["fields"][name][()]
    field = Field(label(name), coordinates, file["fields"][name][()], known)
    shown = [(field, Colours.spanning(field))]
    if known is not None and len(coordinates) == 2:
        shown.append((replace(field, name="reference", values=known), shown[0][1]))
    if difference := field.difference():
        shown.append((difference, Colours.around_zero([difference])))

    if len(coordinates) == 2:
        return [Row([partial(colours.dot, field=each) for each, colours in shown])]
    times = np.unique(coordinates.get("t", []))
    if len(coordinates) == 3 and 0 < len(times) <= SLICES:
        return [
            Row([partial(colours.dot, field=_points_at(each, t)) for t in times])
            for each, colours in shown
        ]
    return [Row([partial(_against, field=each, axis=a) for a in coordinates]) for each, _ in shown]


def _points_at(field: Field, time: float) -> Field:
    now = field.coordinates["t"] == time
    space = {axis: points[now] for axis, points in field.coordinates.items() if axis != "t"}
    return Field(field.name, space, field.values[now], None, (f"t = {time:.4g}",))


def _dot_size(field: Field) -> float:
    return float(np.clip(12000 / len(field.values), 2, 25))


def _against(axes: Axes, field: Field, axis: str) -> None:
    points = field.coordinates[axis]
    axes.scatter(points, field.values, s=_dot_size(field), linewidths=0, rasterized=True)
    axes.set(xlabel=axis, title=field.title())


def _curve_rows(field: Field) -> list[Row]:
    shown = [each for each in (field, field.difference()) if each]
    return [Row([partial(_curves, title=each.title(), curves={each.name: each}) for each in shown])]


def _plane_rows(field: Field) -> list[Row]:
    colours = Colours.spanning(field)
    panels: list[Panel] = [partial(colours.draw, field=field)]
    if field.reference is not None:
        reference = replace(field, name="reference", values=field.reference)
        panels.append(partial(colours.draw, field=reference))
    if difference := field.difference():
        panels.append(partial(Colours.around_zero([difference]).draw, field=difference))
    if "t" in field.coordinates:
        frames = {frame.places[-1]: frame for frame in field.slices("t")}
        panels.append(partial(_curves, title=field.title(), curves=frames))
    return [Row(panels)]


def _slice_rows(field: Field) -> list[Row]:
    def row(slices: list[Field], colours: Colours) -> Row:
        return Row([partial(colours.draw, field=part) for part in slices])

    axis = "t" if "t" in field.coordinates else "z"
    rows = [row(field.slices(axis), Colours.spanning(field))]
    if difference := field.difference():
        slices = difference.slices(axis)
        rows.append(row(slices, Colours.around_zero(slices)))
    return rows


def _curves(axes: Axes, title: str, curves: dict[str, Field]) -> None:
    lines, dashed = [], []
    for curve in curves.values():
        ((axis, points),) = curve.coordinates.items()
        lines += axes.plot(points, curve.values, marker="o" if len(points) < 10 else "")
        if curve.reference is not None:
            dashed = axes.plot(points, curve.reference, "k--", linewidth=0.9)
        axes.set(xlabel=axis, title=title)
    if len(lines + dashed) > 1:
        legend(axes, lines + dashed, [*curves, *["reference"] * len(dashed)])
