"""The tables of one study in report.json, and how their figures are drawn."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from .layout import Row
from .style import Array, label, legend

Record = dict[str, Any]

MOST_PANELS = 32


@dataclass(frozen=True)
class Table:
    rows: Sequence[Record]
    labels: Sequence[str]  # The columns that name a row.

    def numbers(self, column: str) -> Array:
        return np.array([row.get(column) for row in self.rows], dtype=float)

    def names(self, columns: Sequence[str] | None = None) -> list[str]:
        return [name_of(row, self.labels if columns is None else columns) for row in self.rows]

    def remarks(self, column: str) -> list[str]:
        return [row.get(f"{column} remark") or "" for row in self.rows]

    def figure_columns(self) -> list[str]:
        """Without those that qualify another."""
        columns = [column for column in self.rows[0] if column not in self.labels]
        extras = {f"{c} {part}" for c in columns for part in ("low", "high", "remark", "seeds")}
        return [column for column in columns if column not in extras]

    def where(self, wanted: Callable[[Record], bool]) -> "Table":
        return Table([row for row in self.rows if wanted(row)], self.labels)

    def split(self, columns: Sequence[str]) -> dict[str, "Table"]:
        """By the values of some label columns, which the parts lack."""
        groups: dict[str, list[Record]] = {}
        for row in self.rows:
            others = {column: value for column, value in row.items() if column not in columns}
            groups.setdefault(name_of(row, columns), []).append(others)
        rest = [column for column in self.labels if column not in columns]
        return {name: Table(rows, rest) for name, rows in groups.items()}

    def spread(self, column: str) -> Array:
        """The distances from each figure down and up to the ends of its interval."""
        value = self.numbers(column)
        ends = [value - self.numbers(f"{column} low"), self.numbers(f"{column} high") - value]
        return np.clip(np.nan_to_num(np.array(ends), posinf=0), 0, None)


@dataclass(frozen=True)
class Drawing:
    title: str
    caption: str
    rows: Sequence[Row]


Drawings = dict[str, Callable[[], Drawing]]  # By the name in each one's file.


class Study:
    def __init__(self, record: Record) -> None:
        self.record = record
        self.tables = {
            name: Table(rows, record["labels"][name])
            for name, rows in record["tables"].items()
            if rows
        }

    def arm_axes(self) -> list[str]:
        """Those whose values are compared with the baseline."""
        return list(self.record["report"].get("baseline", {}))

    def heading(self) -> str:
        """Its name and scale, and whatever results it lacks."""
        counts = [(self.record[state], state) for state in ("diverged", "failed", "missing")]
        lacking = ", ".join(f"{count} {state}" for count, state in counts if count)
        heading = f"{label(self.record['name'])} at {self.record['scale']} scale"
        return f"{heading} ({lacking})" if lacking else heading


def name_of(row: Record, columns: Iterable[str]) -> str:
    """A number or a switch means nothing without its axis."""
    values = [(column, str(row[column])) for column in columns]
    return ", ".join(
        text if text[:1].isalpha() and text not in ("true", "false") else f"{column} {text}"
        for column, text in values
    )


def colour(index: int) -> Any:
    return colormaps["tab10"](index % 10)


def marker(index: int) -> str:
    return "os^vDP<>X*h"[index % 11]


def first_panels(panels: dict[str, Table]) -> tuple[dict[str, Table], str]:
    """As many as a figure holds, and a sentence for the caption if that is not all."""
    if len(panels) <= MOST_PANELS:
        return panels, ""
    omitted = f" Only the first {MOST_PANELS} of {len(panels)} panels are drawn."
    return dict(list(panels.items())[:MOST_PANELS]), omitted


def dots(axes: Axes, table: Table, columns: Sequence[str], times: float = 1) -> Array:
    """A line for each row, with a dot and its interval for each column. Returns the figures."""
    artists: list[Artist] = []
    for k, column in enumerate(columns):
        places = np.arange(len(table.rows)) + 0.6 * (k - (len(columns) - 1) / 2) / len(columns)
        style: dict[str, Any] = {"color": colour(k), "marker": marker(k), "markersize": 4}
        values, spread = times * table.numbers(column), times * table.spread(column)
        artists += axes.plot(values, places, linestyle="", **style)
        axes.errorbar(values, places, xerr=spread, fmt="none", color=colour(k), linewidth=1)
        for place, remark in zip(places, table.remarks(column), strict=True):
            transform = axes.get_yaxis_transform()
            axes.text(0.01, place, remark, transform=transform, color=colour(k), fontsize=6)
    axes.set_yticks(range(len(table.rows)), [label(name) for name in table.names()])
    headroom = 0.7 * ((len(columns) + 1) // 2) if len(columns) > 1 else 0
    axes.set_ylim(len(table.rows) - 0.5, -0.5 - headroom)
    axes.grid(axis="x", alpha=0.3)
    if len(columns) > 1:
        legend(axes, artists, columns, loc="upper center", ncols=2)
    return times * np.concatenate([table.numbers(column) for column in columns])


def dots_height(lines: int, columns: int = 1) -> float:
    """In inches."""
    return float(np.clip(1.1 + lines * (0.2 + 0.07 * columns), 2.2, 30))


def curve(
    axes: Axes, x: Array, table: Table, column: str, index: int, times: float = 1, **style: Any
) -> Artist:
    """A column against `x`, with its interval as a band."""
    style = {"color": colour(index), "linewidth": 1.3} | style
    low, high = (times * table.numbers(f"{column} {end}") for end in ("low", "high"))
    axes.fill_between(x, low, high, color=style["color"], alpha=0.15, linewidth=0)
    axes.grid(visible=True, alpha=0.3)
    return axes.plot(x, times * table.numbers(column), **style)[0]
