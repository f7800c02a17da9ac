"""Values over a plane, in colour, within the outline of their domain."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import Collection, LineCollection
from matplotlib.colors import LogNorm, Normalize

from .layout import Panel, Row, side_by_side
from .scene import Field
from .style import PANEL_WIDTH, Array, log_axis

WIDE = 2.2  # A map that is more times as wide as high gets half a row.
RESIDUAL_DECADES = 4


def finite_values(fields: Iterable[Field]) -> Array:
    arrays = [a.ravel() for f in fields for a in (f.values, f.reference) if a is not None]
    values = np.concatenate(arrays)
    values = values[np.isfinite(values)]
    return values if values.size else np.zeros(1)


@dataclass(frozen=True)
class Colours:
    """One scale of colours, which several maps share."""

    norm: Normalize
    name: str
    extend: str = "neither"  # The ends beyond which there are values.

    @staticmethod
    def spanning(*fields: Field) -> "Colours":
        """On a shape, without the few values that a corner can make as large as it likes."""
        values = finite_values(fields)
        low, inner_low, inner_high, high = np.quantile(values, [0, 0.001, 0.999, 1])
        spread = inner_high - inner_low
        has_corners = spread > 0 and any(p.style == "outline" for p in fields[0].patches)
        below = bool(has_corners and inner_low - low > spread)
        above = bool(has_corners and high - inner_high > spread)
        norm = Normalize(inner_low if below else low, inner_high if above else high)
        return Colours(norm, "viridis", ["neither", "min", "max", "both"][below + 2 * above])

    @staticmethod
    def around_zero(*fields: Field) -> "Colours":
        largest = np.abs(finite_values(fields)).max() or 1
        return Colours(Normalize(-largest, largest), "RdBu_r")

    @staticmethod
    def by_decades(*fields: Field) -> "Colours":
        values = finite_values(fields)
        largest = values.max() or 1
        least = np.clip(np.quantile(values, 0.1), largest / 10**RESIDUAL_DECADES, largest / 100)
        return Colours(LogNorm(least, largest, clip=True), "magma", "min")

    def draw(self, axes: Axes, field: Field) -> None:
        (across, x), (up, y) = field.coordinates.items()
        shown: Collection
        style: dict[str, Any] = {"norm": self.norm, "cmap": self.name, "rasterized": True}
        if field.is_scattered:
            shown = axes.scatter(x, y, dot_size(field), field.values, linewidths=0, **style)
        else:
            shown = axes.pcolormesh(x, y, field.values.T, shading="nearest", **style)
            axes.set(xlim=(x[0], x[-1]), ylim=(y[0], y[-1]))
        if field.flow is not None:
            _draw_streamlines(axes, x, y, field.flow)
        _draw_patches(axes, field)
        axes.set(xlabel=across, ylabel=up, title=field.title())
        aspect = true_aspect(field)
        if aspect:
            axes.set_aspect("equal")
        # As high as the map, whatever its shape.
        width = 0.04 / np.clip(aspect or 1, 0.3, 2)
        beside = axes.inset_axes((1 + width, 0, width, 1))
        bar = axes.figure.colorbar(shown, cax=beside, extend=self.extend)
        if isinstance(self.norm, LogNorm):
            log_axis(bar.ax.yaxis)

    def panels(self, fields: Iterable[Field]) -> list[Panel]:
        return [partial(self.draw, field=field) for field in fields]


def true_aspect(field: Field) -> float | None:
    """Width over height, if both axes are drawn to one scale, which keeps circles round."""
    (across, x), (_, y) = field.coordinates.items()
    if outline := _patches(field, "outline"):
        x, y = outline[0].reshape(-1, 2).T
    if across == "t" or not (np.ptp(x) > 0 and np.ptp(y) > 0):
        return None
    aspect = float(np.ptp(x) / np.ptp(y))
    return aspect if (1 / 4 <= aspect <= 15 if outline else 1 / 3 <= aspect <= 6) else None


def is_wide(field: Field) -> bool:
    return len(field.coordinates) == 2 and (true_aspect(field) or 1) > WIDE


def map_rows(panels: Sequence[Panel], field: Field) -> list[Row]:
    """Panels in rows that suit the shape of this field's map."""
    if not is_wide(field):
        return side_by_side(panels)
    stretch = 1.6 if len(panels) > 1 else 2.2
    height = 0.8 * stretch * PANEL_WIDTH / (true_aspect(field) or 1) + 0.85
    padded = [*panels, *[Axes.set_axis_off] * (len(panels) > 1 and len(panels) % 2)]
    return [Row(padded[i : i + 2], height, stretch) for i in range(0, len(padded), 2)]


def dot_size(field: Field) -> float:
    return float(np.clip(24000 / max(len(field.values), 1), 2, 25))


def _patches(field: Field, style: str) -> list[Array]:
    """Those that lie in its plane."""
    own = [patch for patch in field.patches if patch.axes == list(field.coordinates)]
    return [patch.simplices for patch in own if patch.style == style and patch.simplices.size]


def _draw_patches(axes: Axes, field: Field) -> None:
    for segments in _patches(field, "outline"):
        lines = LineCollection(list(segments), colors="k", linewidths=0.9, capstyle="round")
        lines.set(clip_on=False, zorder=3)
        axes.add_collection(lines)
        axes.spines[:].set_visible(False)
    for (ends,) in _patches(field, "cut"):
        axes.plot(*ends.T, color="white", linewidth=1.4)
        axes.plot(*ends.T, "k--", linewidth=0.7)


def _draw_streamlines(axes: Axes, x: Array, y: Array, flow: Array) -> None:
    stretch = np.sqrt(np.clip(np.ptp(x) / np.ptp(y), 1 / 4, 4))
    u, v = np.ma.masked_invalid(flow).T
    density = (1.2 * stretch, 1.2 / stretch)
    axes.streamplot(x, y, u, v, density, linewidth=0.6, color="white", arrowsize=0.7)
