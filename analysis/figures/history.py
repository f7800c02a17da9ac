"""How a training run went."""

from functools import partial

import h5py
import numpy as np
from matplotlib.axes import Axes

from .layout import Panel, Row, side_by_side
from .style import Array, label, legend, log_scale


def summary(run: h5py.File) -> str:
    parts = [f"{run['steps'][()]} steps"]
    if run.attrs["status"] != "done":
        parts.append(run.attrs["status"])
    if "rel_l2" in run:
        parts.append(f"rel-L2 {run['rel_l2'][()]:.2e}")
    if "verdict" not in run.attrs or "estimated_error" not in run:
        return ", ".join(parts)
    verdict = f"{run.attrs['verdict']}, with an estimated error of {run['estimated_error'][()]:.0e}"
    return ", ".join(parts) + "\n" + verdict


def history_rows(run: h5py.File) -> list[Row]:
    history = run.get("history", {})
    if "step" not in history:
        return []

    def draw(axes: Axes, title: str, series: dict[str, Array], logarithmic: bool = True) -> None:
        lines = [axes.plot(history["step"][()], each, marker=".")[0] for each in series.values()]
        axes.set(xlabel="step", title=title)
        if logarithmic:
            log_scale(axes, "y", np.array(list(series.values())))
            legend(axes, lines, list(series))

    def by_name(names: str, table: str) -> dict[str, Array]:
        return dict(zip(run[names].asstr(), history[table][()].T, strict=True))

    losses = by_name("family_names", "family_losses")
    panels: list[Panel] = [partial(draw, title="Loss of each family", series=losses)]
    if "rel_l2" in history:
        errors = by_name("score_names", "rel_l2_by_score")
        panels.append(partial(draw, title="Relative L2 error", series=errors))
    for name, values in history.get("parameters", {}).items():
        title = f"{label(name)} = {values[-1]:.5g}"
        if name in run.get("parameter_errors", {}):
            error = run["parameter_errors"][name][()]
            title += f" ± {error:.2g}" if np.isfinite(error) else ", not determined"
        panels.append(partial(draw, title=title, series={name: values[()]}, logarithmic=False))
    return side_by_side(panels)
