"""How every figure looks, and how users' text gets into one."""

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
from matplotlib.ticker import LogFormatter
from numpy.typing import NDArray

Array = NDArray[np.float64]

PANEL_WIDTH = 3.9  # Inches.
PANEL_HEIGHT = 2.9


def use_style() -> None:
    """Replaces the user's own matplotlib settings. No text is parsed as mathematics."""
    matplotlib.rcdefaults()
    matplotlib.rcParams.update(
        {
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
    )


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
    """Labels the ticks that LogFormatter would, as 1e-3 or 2e-3."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        if not super().__call__(x, pos):
            return ""
        if 0.01 <= x <= 1000:
            return f"{x:.5g}"
        digits, exponent = f"{x:.2e}".split("e")
        return f"{float(digits):g}e{int(exponent)}"


def log_scale(axes: Axes, name: str, values: Array) -> None:
    """Makes the axis "x" or "y" logarithmic, if any of its values can be shown so."""
    if not (np.isfinite(values) & (values > 0)).any():
        return
    axes.set(**{f"{name}scale": "log"})
    log_axis(axes.xaxis if name == "x" else axes.yaxis)


def log_axis(axis: Axis) -> None:
    """Labels a logarithmic axis without mathematics."""
    axis.set_major_formatter(_PlainLogFormatter())
    axis.set_minor_formatter(_PlainLogFormatter(labelOnlyBase=False))


def save(figure: Figure, path: Path, image_format: str) -> None:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure.savefig(path, format=image_format)
    if image_format != "svg" and any("Glyph" in str(warning.message) for warning in caught):
        print("note: the font lacks some letters of the names; .svg keeps them", file=sys.stderr)
