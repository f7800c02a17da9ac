"""What a run was given to observe, beside what its fields make of it."""

from dataclasses import dataclass

import h5py
import numpy as np
from matplotlib.axes import Axes

from .layout import Panel, Row, side_by_side
from .style import Array, label, legend


@dataclass(frozen=True)
class Observations:
    name: str
    coordinates: dict[str, Array]
    observed: Array
    fitted: Array

    def panels(self) -> list[Panel]:
        return [self.along_axis] if len(self.coordinates) == 1 else [self.places, self.agreement]

    def along_axis(self, axes: Axes) -> None:
        ((axis, points),) = self.coordinates.items()
        order = np.argsort(points)
        dots = axes.plot(points, self.observed, "k.", markersize=4)
        line = axes.plot(points[order], self.fitted[order], marker="x" if len(order) < 10 else "")
        axes.set(xlabel=axis, title=self.name)
        legend(axes, dots + line, ["observed", "fitted"])

    def places(self, axes: Axes) -> None:
        """Seen along any axis after the second."""
        (across, x), (up, y), *_ = self.coordinates.items()
        dots = axes.scatter(x, y, 12, self.observed, linewidths=0, rasterized=True)
        axes.set(xlabel=across, ylabel=up, title=f"{self.name}, observed")
        axes.figure.colorbar(dots, ax=axes)

    def agreement(self, axes: Axes) -> None:
        axes.plot(self.fitted, self.observed - self.fitted, ".", markersize=4, rasterized=True)
        axes.axhline(0, color="k", linewidth=0.9)
        axes.set(xlabel="fitted", title=f"{self.name}, observed - fitted")


def observation_rows(run: h5py.File, axes: list[str]) -> list[Row]:
    names = run["family_names"].asstr()
    families = [
        Observations(
            label(names[int(index)]),
            dict(zip(axes, group["points"][()].T, strict=True)),
            group["observed"][()],
            group["fitted"][()],
        )
        for index, group in run.get("observations", {}).items()
    ]
    return side_by_side([panel for family in families for panel in family.panels()])
