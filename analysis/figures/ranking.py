"""The standings of a ranking, and what they rest on."""

from typing import Any

import h5py
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .layout import Panel, Row
from .style import PANEL_HEIGHT, label, log_scale

MOST_MODELS = 60
# Inside the panel, a legend would hide some model.
BELOW: dict[str, Any] = {
    "loc": "upper center",
    "bbox_to_anchor": (0.5, 0),
    "borderaxespad": 4.2,
    "ncols": 3,
    "frameon": False,
}


class Ranking:
    def __init__(self, file: h5py.File) -> None:
        self.file = file
        self.names = [label(name) for name in file["candidate_names"].asstr(errors="replace")]
        self.scores = file["scores"][()]
        # As in `residua rank`, a model that was set aside more often comes later.
        unscored = np.isnan(self.scores)
        self.means = np.ma.masked_array(self.scores, unscored).mean(0).filled(np.nan)
        self.order = np.lexsort((self.means, unscored.sum(0)))[:MOST_MODELS]
        self.places = np.arange(len(self.order))

    def summary(self) -> str:
        cases, models = self.scores.shape
        text = f"{models} model{'s' * (models > 1)}, {cases} case{'s' * (cases > 1)}"
        if models > MOST_MODELS:
            text += f", the best {MOST_MODELS} shown"
        if np.isnan(self.means).all():
            return text + ", none ranked"
        return f"{text}, best: {self.names[self.order[0]]}"

    def rows(self) -> list[Row]:
        panels: list[Panel] = [self.standings]
        if len(self.scores) > 1:
            panels.append(self.wins)
        if "truth/loss" in self.file:
            panels.append(self.against_truth)
        return [Row(panels, height=max(PANEL_HEIGHT, 1.4 + 0.22 * len(self.order)), stretch=1.3)]

    def name_models(self, axes: Axes) -> None:
        axes.set_yticks(self.places, [self.names[i] for i in self.order])
        axes.set_ylim(len(self.order) - 0.5, -0.5)

    def standings(self, axes: Axes) -> None:
        scores = self.scores[:, self.order]
        mean = axes.plot(self.means[self.order], self.places, "D", color="C0", zorder=3)[0]
        if len(scores) > 1:
            places = np.broadcast_to(self.places, scores.shape)
            cases = axes.scatter(scores, places, marker="|", c="0.6", linewidths=1, rasterized=True)
            artists, names = [cases, mean], ["case", "mean"]
            if "panel/intervals" in self.file:
                low, high = self.file["panel/intervals"][()][self.order].T
                artists.append(axes.hlines(self.places, low, high, color="C0", linewidth=2.5))
                names.append("95% interval")
            axes.legend(artists, names, **BELOW)
        axes.set(title="Score: the smallest wins", xlabel="estimated squared error")
        axes.grid(axis="y", linewidth=0.4)
        log_scale(axes, "x", scores)
        self.name_models(axes)

    def wins(self, axes: Axes) -> None:
        kinds = {
            "won": "winner",
            "trusted": "refined/trusted_winner",
            "certified": "certificate/winner",
        }
        winners = {name: self.file[path][()] for name, path in kinds.items() if path in self.file}
        height = 0.8 / len(winners)
        for k, (name, winner) in enumerate(winners.items()):
            counts = [(winner == model).sum() for model in self.order]
            axes.barh(self.places - 0.4 + (k + 0.5) * height, counts, height, label=name)
        if len(winners) > 1:
            axes.legend(**BELOW)
        axes.set(title="Cases won", xlabel="cases")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        self.name_models(axes)

    def against_truth(self, axes: Axes) -> None:
        losses = self.file["truth/loss"][()]
        axes.scatter(losses, self.scores, s=10, linewidths=0, rasterized=True)
        known = losses[np.isfinite(losses) & (losses > 0)]
        if known.size:
            axes.plot([known.min(), known.max()], [known.min(), known.max()], "k--", linewidth=0.8)
        axes.set(title="Against the truth", xlabel="true squared error", ylabel="score")
        log_scale(axes, "x", losses)
        log_scale(axes, "y", self.scores)
