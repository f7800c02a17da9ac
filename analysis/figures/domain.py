"""A problem's domain, with its named sides and regions, and the pieces that have no condition."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from mpl_toolkits.mplot3d.art3d import Poly3DCollection

from .layout import Row
from .scene import Patch
from .style import Array, label

# Red is kept for what has no condition.
SIDE_COLOURS = ["C0", "C1", "C2", "C4", "C5", "C9", "C8", "C6"]
REGION_COLOURS = ["#c6dbef", "#fdd0a2", "#c7e9c0", "#dadaeb", "#fff7bc", "#fde0ef"]
BARE_COLOUR = "red"
MOST_LISTED = 40


def domain_rows(patches: Sequence[Patch]) -> list[Row]:
    corners = _corners(patches)
    extent = np.ptp(corners, axis=0)
    height = {1: 1.8, 2: float(np.clip(5.5 * extent[-1] / extent[0] + 1, 2.6, 5)), 3: 5}
    listed = min(len(patches), MOST_LISTED // 2)
    panel = partial(_draw_space if len(extent) == 3 else _draw_plane, patches=patches)
    return [Row([panel], max(height[len(extent)], 0.2 * listed), stretch=2.3)]


def _corners(patches: Sequence[Patch]) -> Array:
    dimension = len(patches[0].axes)
    return np.concatenate([patch.simplices.reshape(-1, dimension) for patch in patches])


def _coloured(patches: Sequence[Patch]) -> list[tuple[Patch, str]]:
    sides, regions = cycle(SIDE_COLOURS), cycle(REGION_COLOURS)

    def colour(patch: Patch) -> str:
        if patch.style == "region":
            return next(regions) if patch.name else "0.94"
        return {"outline": "0.4", "bare": BARE_COLOUR}.get(patch.style) or next(sides)

    return [(patch, colour(patch)) for patch in patches]


def _list_names(axes: Axes, patches: Sequence[Patch]) -> None:
    entries: dict[str, Artist] = {}
    for patch, colour in sorted(_coloured(patches), key=lambda pair: pair[0].style != "bare"):
        name = label(patch.name, 48)
        if patch.style == "region" and name:
            entries[f"inside({name})"] = Rectangle((0, 0), 1, 1, color=colour)
        elif patch.style == "bare":
            entries[name] = Line2D([], [], color=colour, linewidth=7, alpha=0.35)
        elif name:
            entries[name] = Line2D([], [], color=colour if patch.simplices.size else "none")
    names = list(entries)[:MOST_LISTED]
    axes.legend(
        [entries[name] for name in names],
        names,
        title="side: its conditions",
        alignment="left",
        loc="center left",
        bbox_to_anchor=(1.12 if axes.name == "3d" else 1.02, 0.5),
        ncols=1 + (2 * len(names) > MOST_LISTED),
        frameon=False,
    )


def _draw_plane(axes: Axes, patches: Sequence[Patch]) -> None:
    names = patches[0].axes
    corners = _corners(patches)
    for patch, colour in _coloured(patches):
        simplices = patch.simplices
        if len(names) == 1:  # The ends of an interval become strokes across it.
            simplices = np.dstack([simplices, np.broadcast_to([-1, 1], simplices.shape[:2])])
        if patch.style == "region":
            axes.add_collection(PolyCollection(list(simplices), color=colour, linewidths=0.4))
            continue
        lines = LineCollection(_joined(simplices), colors=colour, zorder=2)
        widths = {"outline": 0.8, "side": 2.2, "bare": 9}
        lines.set(linewidth=widths[patch.style], alpha=0.35 if patch.style == "bare" else 1)
        axes.add_collection(lines)
        if patch.style == "side" and simplices.size:
            _name_side(axes, patch, simplices.mean(axis=1), colour)
    if len(names) == 1:
        axes.plot([corners.min(), corners.max()], [0, 0], color="0.4")
        axes.set(xlabel=names[0], yticks=[], ylim=(-4, 4))
    else:
        axes.set(xlabel=names[0], ylabel=names[1])
        width, height = np.ptp(corners, axis=0)
        if "t" not in names and 1 / 15 <= width / height <= 15:
            axes.set_aspect("equal")
            room = 0.05 * max(width, height)
            axes.margins(room / width, room / height)
    axes.autoscale_view()
    _list_names(axes, patches)


def _joined(segments: Array) -> list[Array]:
    """As one line wherever a segment starts at the end of the last."""
    if not segments.size:
        return []
    breaks = np.flatnonzero((segments[1:, 0] != segments[:-1, 1]).any(axis=1)) + 1
    return [np.vstack([run[:, 0], run[-1, 1]]) for run in np.split(segments, breaks)]


def _name_side(axes: Axes, patch: Patch, middles: Array, colour: str) -> None:
    """In the middle of a straight side, and above any other, so that a small hole stays visible."""
    spread = np.ptp(middles, axis=0)
    is_straight = spread.min() <= 1e-9 * spread.max()
    target = middles.mean(axis=0) if is_straight else (middles[:, 0].mean(), middles[:, 1].max())
    axes.annotate(
        label(patch.name.split(": ")[0], 20),
        middles[np.linalg.norm(middles - target, axis=1).argmin()],
        (0, 0 if is_straight else 8),
        textcoords="offset points",
        color=colour,
        fontsize=8,
        ha="center",
        va="center",
        rotation=90 if is_straight and spread[1] > spread[0] else 0,
        bbox={"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": "none"},
    )


def _draw_space(flat: Axes, patches: Sequence[Patch]) -> None:
    """Sides that lie on the box are clear, so that what is within shows."""
    axes = flat.figure.add_subplot(flat.get_subplotspec(), projection="3d")
    flat.remove()
    corners = _corners(patches)
    low, high = corners.min(axis=0), corners.max(axis=0)
    triangles, colours = [], []
    for patch, colour in _coloured(patches):
        if patch.style == "outline":
            continue
        on_face = [np.isclose(patch.simplices, end, 0, 1e-9 * (high - low)) for end in (low, high)]
        is_clear = np.any([each.all(axis=1).any(axis=1) for each in on_face], axis=0)
        edges = patch.simplices[:, 1:] - patch.simplices[:, :1]
        normals = np.cross(edges[:, 0], edges[:, 1])
        light = np.abs(normals @ [0.3, -0.5, 0.8]) / np.linalg.norm(normals, axis=1)
        rgba = np.tile(to_rgba(colour), (len(light), 1))
        rgba[~is_clear, :3] *= 0.6 + 0.4 * light[~is_clear, None]
        rgba[:, 3] = np.where(is_clear, 0.16, 0.6)
        if patch.style == "bare":
            middles = patch.simplices.mean(axis=1)
            axes.plot(*middles[:: 1 + len(middles) // 1500].T, ".", color=colour, markersize=1.5)
            continue
        triangles.append(patch.simplices)
        colours.append(rgba)
    faces = Poly3DCollection(np.concatenate(triangles), facecolors=np.concatenate(colours))
    faces.set(linewidth=0, antialiased=False, rasterized=True)
    axes.add_collection3d(faces)
    for name, axis, start, end in zip("xyz", patches[0].axes, low, high, strict=True):
        axes.set(**{f"{name}label": axis, f"{name}lim": (start, end)})
    axes.set_box_aspect(np.maximum(high - low, 0.1 * (high - low).max()), zoom=0.9)
    axes.locator_params(nbins=4)
    axes.grid(False)
    _list_names(axes, patches)
