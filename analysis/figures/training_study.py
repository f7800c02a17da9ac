"""The figures of a training study."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from .layout import Panel, Row, side_by_side
from .style import label, legend, log_scale
from .tables import (
    Drawing,
    Drawings,
    Study,
    Table,
    colour,
    curve,
    dots,
    dots_height,
    first_panels,
    marker,
)

BARS = (
    "Bars span the seeds where those are too few for an interval, and are otherwise 95% intervals."
)
STRETCHED = "stretched to "


def drawings(study: Study) -> Drawings:
    tables = study.tables
    found: Drawings = {}
    if np.isfinite(tables["curves"].numbers("rel-L2")).any():
        found["errors"] = partial(_errors, tables["errors"])
        found["steps"] = partial(_curves, tables["curves"], "steps", "step")
        found["time"] = partial(_curves, tables["curves"], "time", "seconds")
    if "ratios" in tables and np.isfinite(tables["ratios"].numbers("rel-L2 ratio")).any():
        found["cost"] = partial(_cost_and_benefit, study)
        if "mechanisms" in tables:
            found["mechanisms"] = partial(_mechanisms, study)
    if "milestones" in tables:
        found["trajectories"] = partial(_trajectories, study)
    return found


def _log_dots(
    axes: Axes, table: Table, columns: Sequence[str], title: str, quantity: str, line: float = 0
) -> None:
    log_scale(axes, "x", dots(axes, table, columns))
    if line:
        axes.axvline(line, color="black", linewidth=0.8)
    axes.set(title=label(title), xlabel=quantity)


def _plain_dots(axes: Axes, table: Table, columns: Sequence[str], title: str, times: float) -> None:
    dots(axes, table, columns, times)
    axes.set_title(title)


def _errors(errors: Table) -> Drawing:
    columns = errors.figure_columns()
    last = errors.where(lambda row: row["parameters"] == "last")
    last = Table(last.rows, last.labels[:-1])
    facets, omitted = first_panels(last.split(last.labels[:1] if len(last.labels) > 1 else []))
    panels: list[Panel] = [
        partial(_log_dots, table=table, columns=columns, title=name, quantity="rel-L2")
        for name, table in facets.items()
    ]
    height = dots_height(len(last.rows) // len(facets), len(columns))
    caption = f"Final error, as the geometric mean over seeds. {BARS}{omitted}"
    return Drawing("final error", caption, side_by_side(panels, height))


def _curve_panel(axes: Axes, table: Table, title: str, across: str, has_legend: bool) -> None:
    curves = table.split(["curve"])
    own = [name for name in curves if not name.startswith(STRETCHED)]
    lines: list[Artist] = []
    names = []
    for name, points in curves.items():
        base = name.removeprefix(STRETCHED)
        if base != name and across == "step":
            continue
        dashes = "-" if base == name else "--"
        index = own.index(base) if base in own else 0
        lines.append(curve(axes, points.numbers(across), points, "rel-L2", index, linestyle=dashes))
        names.append(name)
        if remark := points.remarks("rel-L2")[0]:
            names[-1] += f" ({remark})"
            has_legend = True
    log_scale(axes, "y", table.numbers("rel-L2"))
    axes.set(title=label(title, 44), xlabel=across, ylabel="rel-L2")
    if has_legend:
        legend(axes, lines, names)


def _curves(curves: Table, name: str, across: str) -> Drawing:
    facets, omitted = first_panels(curves.split(curves.labels[:-1]))
    panels: list[Panel] = [
        partial(_curve_panel, table=table, title=title, across=across, has_legend=k == 0)
        for k, (title, table) in enumerate(facets.items())
    ]
    caption = f"Error against {name}: the geometric mean over seeds, in the band of their range."
    if across == "seconds" and any(name.startswith(STRETCHED) for name in curves.names(["curve"])):
        caption += " A dashed curve is the baseline, with its schedule stretched to an arm's time."
    return Drawing(f"error against {name}", caption + omitted, side_by_side(panels))


def _cost_and_benefit(study: Study) -> Drawing:
    ratios, controls = study.tables["ratios"], study.tables["controls"]
    both = Table([a | b for a, b in zip(ratios.rows, controls.rows, strict=True)], ratios.labels)
    arms = [axis for axis in study.arm_axes() if axis in both.labels]
    by = [axis for axis in study.record["report"].get("by") or [] if axis in both.labels]
    series = both.split(by if by and len(both.split(arms)) == 1 else arms)

    def scatter(axes: Axes) -> None:
        artists: list[Artist] = []
        for k, table in enumerate(series.values()):
            x, y = table.numbers("time per step ratio"), table.numbers("rel-L2 ratio")
            spread = table.spread("rel-L2 ratio")
            axes.errorbar(x, y, yerr=spread, fmt="none", color=colour(k), linewidth=0.8)
            artists += axes.plot(x, y, marker(k), color=colour(k), markersize=5)
        axes.axhline(1, color="black", linewidth=0.8)
        log_scale(axes, "x", both.numbers("time per step ratio"))
        log_scale(axes, "y", both.numbers("rel-L2 ratio"))
        axes.set(title="At equal steps", xlabel="time per step ratio", ylabel="rel-L2 ratio")
        legend(axes, artists, list(series))

    panels: list[Panel] = [scatter]
    height = 3.6
    if table := study.tables.get("equal_time"):
        readings = ["equal steps", "common time", "stretched baseline"]
        panels.append(
            partial(
                _log_dots,
                table=table,
                columns=readings,
                title="At equal time",
                quantity="rel-L2 ratio",
                line=1,
            )
        )
        height = max(height, dots_height(len(table.rows), len(readings)))
    if table := study.tables.get("wins"):
        shares = ["grid points won", "time slices won"]
        panels.append(partial(_plain_dots, table=table, columns=shares, title="Won, %", times=100))
    caption = f"Ratios over the baseline; below 1 is better. Each configuration is a point. {BARS}"
    return Drawing("cost and benefit", caption, [Row(panels, height, stretch=1.3)])


def _trajectories(study: Study) -> Drawing:
    milestones = study.tables["milestones"]
    arms = [axis for axis in study.arm_axes() if axis in milestones.labels] or milestones.labels
    columns = milestones.figure_columns()
    steps = [float(column.split()[1]) for column in columns]

    def panel(axes: Axes, table: Table, title: str) -> None:
        errors = np.array([table.numbers(column) for column in columns])
        lines = [
            axes.plot(steps, line, marker=marker(k), color=colour(k), markersize=4)[0]
            for k, line in enumerate(errors.T)
        ]
        remarks = [f" ({remark})" if remark else "" for remark in table.remarks(columns[-1])]
        log_scale(axes, "y", errors)
        axes.set(title=label(title), xlabel="step", ylabel="rel-L2")
        axes.grid(alpha=0.3)
        names = [name + remark for name, remark in zip(table.names(), remarks, strict=True)]
        legend(axes, lines, names, loc="upper left", bbox_to_anchor=(1, 1))

    facets, omitted = first_panels(
        milestones.split([a for a in milestones.labels if a not in arms])
    )
    panels = [partial(panel, table=table, title=name) for name, table in facets.items()]
    rows = [Row(panels[i : i + 2], 3.6, stretch=1.6) for i in range(0, len(panels), 2)]
    caption = f"Error from the fork on, as the geometric mean over seeds.{omitted}"
    return Drawing("after the fork", caption, rows)


def _mechanisms(study: Study) -> Drawing:
    ratios, counts = study.tables["ratios"], study.tables["mechanisms"]
    plain = partial(_plain_dots, table=counts)
    panels: list[Panel] = [
        partial(
            _log_dots,
            table=ratios,
            columns=["rel-L2 ratio"],
            title="Error over the baseline's",
            quantity="",
            line=1,
        ),
        partial(plain, columns=["accepted at the bound"], title="At the bound, %", times=100),
        partial(plain, columns=["audit rejections per run"], title="Audit rejections", times=1),
    ]
    caption = (
        "The error at the end, the share of accepted corrections that the authority bound cut, "
        f"and the corrections per run that the audit rejected. {BARS}"
    )
    return Drawing("mechanisms", caption, [Row(panels, dots_height(len(ratios.rows)))])
