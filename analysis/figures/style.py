"""How every figure looks, and how users' text gets into one.

Names are drawn as written, never as TeX, and long ones are shortened. SVG keeps them as text.
"""

import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, LogLocator, MaxNLocator
from numpy.typing import NDArray

Array = NDArray[np.float64]

PANEL_WIDTH = 3.9  # Inches.
PANEL_HEIGHT = 2.9
NARROW = 4  # A logarithmic axis that spans less than this factor gets a few evenly spaced ticks.
# No text is parsed as mathematics.
STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.formatter.limits": (-3, 5),
    "legend.fontsize": 8,
    "legend.framealpha": 0.7,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 130,
}


def use_style() -> None:
    """Replaces the user's own matplotlib settings."""
    matplotlib.rcdefaults()
    matplotlib.rcParams.update(STYLE)


def label(name: str, longest: int = 36) -> str:
    """A user's name on one line, without its middle if it is long."""
    text = "".join(c if c.isprintable() else " " for c in name)
    if len(text) <= longest:
        return text
    return text[: longest // 2] + "…" + text[-(longest // 2 - 1) :]


def legend(axes: Axes, artists: Sequence[Artist], names: Sequence[str], **layout: Any) -> None:
    """Left to itself, matplotlib would omit a name that starts with an underscore."""
    layout = layout or {"ncols": 1 + len(names) // 7}
    axes.legend(artists, [label(name) for name in names], **layout)


class _PlainLogFormatter(LogFormatter):
    """Labels ticks as 1e-3 or 2e-3, and no more of them than fit side by side."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        low, high = sorted(self.axis.get_view_interval()) if self.axis else (x, x)
        if high >= NARROW * low and not super().__call__(x, pos):
            return ""
        digits, exponent = f"{x:.2e}".split("e")
        if high > 10 * low and float(digits) not in (1, 3):
            return ""
        return f"{x:.5g}" if 0.01 <= x <= 1000 else f"{float(digits):g}e{int(exponent)}"


class _SparseLogLocator(LogLocator):
    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        if max(vmin, vmax) < NARROW * min(vmin, vmax):
            return MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(vmin, vmax)
        return super().tick_values(vmin, vmax)


def log_scale(axes: Axes, name: str, values: Array) -> None:
    """Makes the axis "x" or "y" logarithmic, if any of its values can be shown so."""
    if not (np.isfinite(values) & (values > 0)).any():
        return
    axes.set(**{f"{name}scale": "log"})
    log_axis(axes.xaxis if name == "x" else axes.yaxis)


def log_axis(axis: Axis) -> None:
    """Labels a logarithmic axis without mathematics."""
    axis.set_minor_locator(_SparseLogLocator(subs="auto"))
    axis.set_major_formatter(_PlainLogFormatter())
    axis.set_minor_formatter(_PlainLogFormatter(labelOnlyBase=False))


def save(figure: Figure, path: Path, image_format: str) -> None:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure.savefig(path, format=image_format)
    if image_format != "svg" and any("Glyph" in str(warning.message) for warning in caught):
        print("note: the font lacks some letters of the names; .svg keeps them", file=sys.stderr)
