"""How near each run's estimate of its own error comes to that error."""

import sys
from pathlib import Path

FACTOR = 10
UNACCEPTABLE = 1e-2


def error_of(run):
    """That of the worst score, which is what is estimated. Both count as at most 1."""
    return min(1.0, max(run["scores"].values()))


def is_near(run):
    return 1 / FACTOR <= run["estimate"] / error_of(run) <= FACTOR


def describe(run):
    return (
        f"{run['problem']}, {run['arm']}, {run['budget']}, seed {run['seed']}: "
        f"error {error_of(run):.1e}, estimate {run['estimate']:.1e}, {run['verdict']}"
    )


def report(half, runs):
    scored = [run for run in runs if "failure" not in run]
    if not scored:
        return
    near = sum(map(is_near, scored))
    passed_off = [r for r in scored if error_of(r) > UNACCEPTABLE and r["verdict"] == "converged"]
    shares = [run["estimate_seconds"] / run["seconds"] for run in scored]
    whole = sum(run["estimate_seconds"] for run in scored) / sum(run["seconds"] for run in scored)
    print(f"- {half}: {near} of {len(scored)} estimates are within a factor of {FACTOR}")
    print(f"- {half}: {len(passed_off)} runs with an error above {UNACCEPTABLE:g} are `converged`")
    print(
        f"- {half}: estimates take {whole:.0%} of all time, and at most {max(shares):.0%} of a run"
    )
    if len(scored) < len(runs):
        print(f"- {half}: {len(runs) - len(scored)} more runs have no score")
    for run in scored:
        if not is_near(run) or run in passed_off:
            print("  -", describe(run))
    print(flush=True)


def plot(runs_by_half, path):
    sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "analysis" / "figures"))
    import numpy as np
    from matplotlib.figure import Figure
    from style import log_scale, save, use_style

    use_style()
    figure = Figure(figsize=(4.6, 4.4))
    axes = figure.subplots()
    scored = {half: [r for r in runs if "failure" not in r] for half, runs in runs_by_half.items()}
    errors = [error_of(run) for runs in scored.values() for run in runs]
    ends = np.array([min(errors) / FACTOR, 3])
    axes.fill_between(ends, ends / FACTOR, ends * FACTOR, color="0.9", label="a factor of 10")
    axes.plot(ends, ends, color="0.5", linewidth=0.8)
    for (half, runs), marker in zip(scored.items(), "o^", strict=False):
        points = [error_of(run) for run in runs], [run["estimate"] for run in runs]
        axes.plot(*points, marker, markersize=4, alpha=0.8, label=half)
    for name in "xy":
        log_scale(axes, name, ends)
    axes.set(xlabel="rel-L2 error of the worst score", ylabel="estimated error")
    axes.set(xlim=ends, ylim=ends)
    axes.legend()
    save(figure, path, path.suffix[1:])
