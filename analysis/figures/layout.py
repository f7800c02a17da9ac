"""A figure as rows of panels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .style import PANEL_HEIGHT, PANEL_WIDTH

Panel = Callable[[Axes], None]

PANELS_PER_ROW = 4


@dataclass(frozen=True)
class Row:
    panels: Sequence[Panel]
    height: float = PANEL_HEIGHT
    stretch: float = 1  # Of its panels in width.


def side_by_side(panels: Sequence[Panel], height: float = PANEL_HEIGHT) -> list[Row]:
    """In as few rows as hold them, with all panels equally wide."""
    rows = math.ceil(len(panels) / PANELS_PER_ROW)
    columns = math.ceil(len(panels) / max(rows, 1))
    padded = [*panels, *[Axes.set_axis_off] * (rows * columns - len(panels))]
    return [Row(padded[i * columns : (i + 1) * columns], height) for i in range(rows)]


def compose(title: str, rows: Sequence[Row]) -> Figure:
    """Each row fills the figure's width."""
    heights = [row.height for row in rows]
    width = PANEL_WIDTH * max(1.6, *(row.stretch * len(row.panels) for row in rows))
    figure = Figure(figsize=(width, sum(heights) + 0.4))
    figure.suptitle(title)
    strips = figure.subfigures(len(rows), 1, squeeze=False, height_ratios=heights)[:, 0]
    for row, strip in zip(rows, strips, strict=True):
        places = strip.subplots(1, len(row.panels), squeeze=False)[0]
        for panel, axes in zip(row.panels, places, strict=True):
            panel(axes)
    return figure
