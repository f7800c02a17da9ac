"""The figures of a ranking study."""

from functools import partial

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from .layout import Panel, Row, side_by_side
from .style import label, legend, log_scale
from .tables import Drawing, Drawings, Study, Table, colour, curve, marker

BANDS = "Bands are 95% intervals."
ALPHA = "alpha "


def drawings(study: Study) -> Drawings:
    return {
        name: partial(draw, study.tables[table])
        for name, table, column, draw in [
            ("margins", "margins", "shared response", _margins),
            ("regret", "regret", "shared response", _regret),
            ("path", "path", "strict pairs", _path),
            ("certificate", "bound_margins", "centred", _certificate),
        ]
        if table in study.tables and np.isfinite(study.tables[table].numbers(column)).any()
    }


def _curves(axes: Axes, table: Table, across: str, columns: list[str], times: float = 1) -> None:
    x = table.numbers(across)
    lines = [
        curve(axes, x, table, column, k, marker=marker(k), markersize=4, times=times)
        for k, column in enumerate(columns)
    ]
    legend(axes, lines, columns)


def _margins(table: Table) -> Drawing:
    def panel(axes: Axes) -> None:
        _curves(axes, table, "decile", table.figure_columns()[2:], times=100)
        axes.set(xlabel="decile of the true margin", ylabel="pairs in the right order, %")
        axes.set_xticks(table.numbers("decile"))

    caption = f"Non-tie pairs, by how far apart their true losses are. {BANDS}"
    return Drawing("accuracy by margin", caption, [Row([panel], 3.4)])


def _regret(regret: Table) -> Drawing:
    def panel(axes: Axes, table: Table, title: str) -> None:
        _curves(axes, table, "B", [c for c in table.figure_columns() if c != "gain over raw"])
        sizes = table.numbers("B")
        axes.set(xscale="log", title=label(title), ylabel="normalised regret")
        axes.set_xlabel("unlabelled inputs B")
        axes.set_xticks(sizes, [f"{size:g}" for size in sizes], rotation=60)
        axes.set_xticks([], minor=True)

    facets = regret.split(["physics"])
    panels = [partial(panel, table=table, title=name) for name, table in facets.items()]
    caption = f"Regret of the one model that a panel of B inputs chooses. {BANDS}"
    return Drawing("regret by panel size", caption, side_by_side(panels, 3.2))


def _path(path: Table) -> Drawing:
    def along(table: Table) -> Table:
        rows = [
            row | {"alpha": float(row["correction"].removeprefix(ALPHA))}
            for row in table.rows
            if row["correction"].startswith(ALPHA)
        ]
        return Table(rows, table.labels)

    def accuracy(axes: Axes, table: Table, title: str) -> None:
        steps = along(table)
        x = steps.numbers("alpha")
        lines: list[Artist] = [curve(axes, x, steps, "strict pairs", 0, marker="o", times=100)]
        controls = table.where(lambda row: not row["correction"].startswith(ALPHA))
        for k, share in enumerate(controls.numbers("strict pairs")):
            lines += axes.plot(x, np.full_like(x, 100 * share), "--", color=colour(k + 1))
        legend(axes, lines, ["w + alpha delta", *controls.names()])
        axes.set(title=label(title), xlabel="alpha", ylabel="pairs in the right order, %")

    def errors(axes: Axes, table: Table, title: str) -> None:
        _curves(axes, along(table), "alpha", ["error", "D-error"])
        log_scale(axes, "y", table.numbers("error"))
        axes.set(title=label(title), xlabel="alpha", ylabel="the proxy's median error")

    panels: list[Panel] = [
        partial(draw, table=table, title=name)
        for name, table in path.split(["physics"]).items()
        for draw in (accuracy, errors)
    ]
    caption = f"Ranking from a part of the correction, and from two wrong ones. {BANDS}"
    return Drawing("the alpha path", caption, side_by_side(panels))


def _certificate(table: Table) -> Drawing:
    def panel(axes: Axes) -> None:
        _curves(axes, table, "ratio", table.figure_columns(), times=100)
        axes.axvline(1, color="black", linewidth=0.8)
        log_scale(axes, "x", table.numbers("ratio"))
        axes.set(xlabel="bound over margin", ylabel="pairs up to that ratio, %")

    caption = (
        "An interval's half width over its centre's distance from zero. Below 1 it is a proof."
    )
    return Drawing("certificate margins", caption, [Row([panel], 3.4)])
