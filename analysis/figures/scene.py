"""What `residua plot` has evaluated, as jobs/figures/scene.hpp describes it."""

import json
from dataclasses import dataclass, replace
from itertools import product

import h5py
import numpy as np
from numpy.typing import NDArray

from .style import Array, label


@dataclass(frozen=True)
class Patch:
    """Segments or triangles, of shape [n, corners, axes]."""

    name: str
    style: str
    axes: list[str]
    simplices: Array

    def section(self, axis: str, value: float) -> "Patch":
        """Triangles in space become the segments in which they meet a plane."""
        if axis not in self.axes or len(self.axes) != 3:
            return self
        k = self.axes.index(axis)
        low, high = self.simplices[..., k].min(), self.simplices[..., k].max()
        # Off the plane of a face, and towards the middle.
        height = self.simplices[..., k] - (value + 1e-7 * (0.499 * low + 0.501 * high - value))
        following = np.roll(height, -1, axis=1)
        crosses = (height < 0) != (following < 0)
        share = height[crosses] / (height - following)[crosses]
        start, end = self.simplices[crosses], np.roll(self.simplices, -1, axis=1)[crosses]
        points = np.delete(start + share[:, None] * (end - start), k, axis=1)
        others = [name for name in self.axes if name != axis]
        return replace(self, axes=others, simplices=points.reshape(-1, 2, 2))


@dataclass(frozen=True)
class Field:
    """Values on a grid, or at scattered points, which have one of each coordinate."""

    name: str
    coordinates: dict[str, Array]
    values: Array
    reference: Array | None
    is_scattered: bool = False
    flow: Array | None = None  # The components of a vector, along a last axis.
    patches: tuple[Patch, ...] = ()
    places: tuple[tuple[str, float], ...] = ()  # Where it was sliced.

    def where(self) -> list[str]:
        return [f"{label(axis, 12)} = {value:.4g}" for axis, value in self.places]

    def title(self) -> str:
        lines = [self.name]
        for place in self.where():
            if len(lines[-1] + place) > 42:
                lines[-1] += ","
                lines.append(place)
            else:
                lines[-1] += f", {place}"
        return "\n".join(lines)

    def at(self, axis: str, value: float) -> "Field":
        """The slice at one value of an axis, without that axis."""
        distances = np.abs(self.coordinates[axis] - value)
        others = {name: points for name, points in self.coordinates.items() if name != axis}
        kept: tuple[slice | int | NDArray[np.bool_], ...]
        if self.is_scattered:
            kept = (distances <= 1e-6 * np.ptp(self.coordinates[axis]) + 1e-7 * abs(value),)
            others = {name: points[kept] for name, points in others.items()}
        else:
            nearest = int(distances.argmin())
            kept = tuple(nearest if name == axis else slice(None) for name in self.coordinates)
            value = self.coordinates[axis][nearest]
        return replace(
            self,
            coordinates=others,
            values=self.values[kept],
            reference=None if self.reference is None else self.reference[kept],
            flow=None if self.flow is None else self.flow[kept],
            patches=tuple(patch.section(axis, value) for patch in self.patches),
            places=(*self.places, (axis, value)),
        )

    def at_all(self, places: tuple[tuple[str, float], ...]) -> "Field":
        field = self
        for axis, value in places:
            field = field.at(axis, value)
        return field

    def frames(self, held: list[str]) -> list["Field"]:
        """A slice for each combination of the values that these axes have."""
        values = product(*(np.unique(self.coordinates[axis]) for axis in held))
        return [self.at_all(tuple(zip(held, each, strict=True))) for each in values]

    def known(self) -> "Field":
        """Its reference, which it must have."""
        assert self.reference is not None
        return replace(self, name="reference", values=self.reference, reference=None)

    def difference(self) -> "Field":
        values = self.values - self.known().values
        return replace(self, name=f"{self.name} - reference", values=values, reference=None)


@dataclass(frozen=True)
class View:
    style: str
    field: Field
    held: list[str]
    samples: Field | None = None  # Where the reference is known at scattered points alone.


@dataclass(frozen=True)
class Scene:
    axes: list[str]
    views: list[View]
    patches: tuple[Patch, ...]


def read_scene(file: h5py.File) -> Scene:
    contents = json.loads(file.attrs["contents"])
    patches = tuple(
        Patch(patch["name"], patch["style"], contents["patch_axes"], file[f"patches/{k}"][()])
        for k, patch in enumerate(contents["patches"])
    )
    views = []
    for k, view in enumerate(contents["views"]):
        name = label(view["name"], 60)
        field = _field(file[f"views/{k}"], name, view["axes"], view["is_scattered"], patches)
        samples = None
        if f"samples/{k}" in file:
            samples = _field(file[f"samples/{k}"], name, view["axes"], True, patches)
        if view["style"] == "streamlines":
            flow = np.stack([field.values, field.known().values], axis=-1)
            field = replace(field, values=np.linalg.norm(flow, axis=-1), reference=None, flow=flow)
        views.append(View(view["style"], field, view["held"], samples))
    return Scene(contents["axes"], views, patches)


def _field(
    group: h5py.Group, name: str, axes: list[str], is_scattered: bool, patches: tuple[Patch, ...]
) -> Field:
    coordinates = {axis: group[f"axes/{a}"][()] for a, axis in enumerate(axes)}
    values, *others = group["values"][()]
    return Field(name, coordinates, values, next(iter(others), None), is_scattered, None, patches)
