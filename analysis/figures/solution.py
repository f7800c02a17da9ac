"""The panels of a solution's views, beside a reference if there is one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np
from matplotlib.axes import Axes

from .layout import Panel, Row
from .maps import Colours, dot_size, finite_values, is_wide, map_rows
from .scene import Field, View
from .style import legend, log_scale

PROFILES = 4
MOST_FRAMES = 12


def view_rows(views: Sequence[View]) -> list[Row]:
    """Views of one panel each share their rows."""
    rows = []
    drawn = [_panels(view) for view in views]
    for (is_lone, _), group in groupby(drawn, lambda d: (_is_lone(d[0]), is_wide(d[1]))):
        blocks = list(group)
        if is_lone:
            rows += map_rows([panels[0][0] for panels, _ in blocks], blocks[0][1])
        else:
            rows += [row for panels, field in blocks for p in panels for row in map_rows(p, field)]
    return rows


def _is_lone(panels: list[list[Panel]]) -> bool:
    return len(panels) == 1 and len(panels[0]) == 1


def _panels(view: View) -> tuple[list[list[Panel]], Field]:
    """Lists of panels, each of which starts a row, and a field that has their shape."""
    field = view.field
    if field.is_scattered and not _lies_in_planes(field, view.held):
        shown = [field] if field.reference is None else [field, field.difference()]
        return [_against_each_axis(each) for each in shown], replace(field, coordinates={})
    frames = field.frames(view.held)
    if view.style == "residual":
        return [_residual_panels(frames)], frames[0]
    if view.style == "streamlines":
        frames = [replace(frame, name=f"streamlines of {field.name}") for frame in frames]
        return [Colours.spanning(*frames).panels(frames)], frames[0]
    if view.style == "cut":
        return [[partial(_curves, frames=frames)]], frames[0]

    compared = [] if field.reference is None else frames
    loose = []
    if view.samples:
        compared = [view.samples.at_all(frame.places) for frame in frames]
        if not all(each.values.size for each in compared):
            compared, loose = [], [_against_each_axis(view.samples.difference())]
    differences = [each.difference() for each in compared]
    if len(frames[0].coordinates) == 1:
        curves = [partial(_curves, frames=each) for each in (frames, differences) if each]
        return [[*curves], *loose], frames[0]
    return _map_panels(frames, compared, differences) + loose, frames[0]


def _map_panels(
    frames: list[Field], compared: list[Field], differences: list[Field]
) -> list[list[Panel]]:
    colours = Colours.spanning(*frames, *compared)
    panels = colours.panels(frames)
    errors = Colours.around_zero(*differences).panels(differences) if differences else []
    if len(frames) > 1:
        return [each for each in (panels, errors) if each]
    (field,) = frames
    if compared and not is_wide(field):
        panels += colours.panels([compared[0].known()])
    panels += errors
    if "t" in field.coordinates and not field.is_scattered:
        times = field.coordinates["t"]
        chosen = np.unique(np.linspace(0, len(times) - 1, PROFILES).round().astype(int))
        panels.append(partial(_curves, frames=[field.at("t", t) for t in times[chosen]]))
    return [panels]


def _residual_panels(frames: list[Field]) -> list[Panel]:
    def size(*fields: Field) -> str:
        return f"|{fields[0].name}|, RMS {np.sqrt(np.mean(finite_values(fields) ** 2)):.1e}"

    if len(frames[0].coordinates) == 1:
        sizes = [replace(f, name=size(*frames), values=np.abs(f.values)) for f in frames]
        return [partial(_curves, frames=sizes, logarithmic=True)]
    sizes = [replace(f, name=size(f), values=np.abs(f.values)) for f in frames]
    return Colours.by_decades(*sizes).panels(sizes)


def _lies_in_planes(field: Field, held: list[str]) -> bool:
    """Whether scattered points make a few frames, none of them empty."""
    counts = [len(np.unique(field.coordinates[axis])) for axis in held]
    return int(np.prod(counts)) <= MOST_FRAMES and all(f.values.size for f in field.frames(held))


def _against_each_axis(field: Field) -> list[Panel]:
    def against(axes: Axes, axis: str) -> None:
        points = field.coordinates[axis]
        axes.scatter(points, field.values, s=dot_size(field), linewidths=0, rasterized=True)
        axes.set(xlabel=axis, title=field.title())

    return [partial(against, axis=axis) for axis in field.coordinates]


def _curves(axes: Axes, frames: list[Field], logarithmic: bool = False) -> None:
    """The title has the places that all share, and the legend the rest."""
    shared = tuple(place for place in frames[0].places if all(place in f.places for f in frames))
    lines, dashed, names = [], [], []
    for frame in frames:
        ((axis, points),) = frame.coordinates.items()
        style = "." if frame.is_scattered else "o-" if len(points) < 10 else "-"
        lines += axes.plot(points, frame.values, style)
        if frame.reference is not None:
            dashed = axes.plot(
                points, frame.reference, "k+" if frame.is_scattered else "k--", linewidth=0.9
            )
        own = replace(frame, places=tuple(p for p in frame.places if p not in shared))
        names.append(", ".join(own.where()) or frame.name.split(", ")[0])
        axes.set(xlabel=axis, title=replace(frame, places=shared).title())
    if logarithmic:
        log_scale(axes, "y", finite_values(frames))
    if len(lines + dashed) > 1:
        legend(axes, lines + dashed, [*names, *["reference"] * len(dashed)])
