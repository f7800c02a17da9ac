"""Error against time of `residua train`: its default, beside SOAP and the polish.

A run's error is the worst relative L2 error of the problem's scores, or relative error of its
learned parameters. It is at most 1, which is also that of a run that fails. Tune on the tuned half
alone, and open held_out/ only to report.

With --steps it judges each run's estimate of its own error instead, and with --coverage the
standard errors of learned parameters.
"""

import argparse
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import estimates
import h5py
import intervals
from held_out.cases import CASES as HELD_OUT
from pinnacle.cases import CASES as PINNACLE
from tuned.cases import CASES as TUNED

HALVES = {"tuned": TUNED, "held-out": HELD_OUT}
ARMS = {"default": [], "soap": ["--optimizer", "soap"], "polish": ["--method", "polish"]}
KEY = ("problem", "arm", "budget", "seed")


def write_truth(case, path):
    """The settings that score `case` against its own truth, if it has one."""
    if case.truth is None:
        return []
    datasets = case.truth()
    with h5py.File(path, "w") as file:
        file.update(datasets)
    return [f"reference.file={json.dumps(str(path))}"]


def train(program, case, settings, arm, budget, seed):
    """One run's errors by name, or else the cause of its failure. A budget is in seconds, or is a
    text such as "100 steps"."""
    is_timed = not isinstance(budget, str)
    limit = ["--time", f"{budget:g}"] if is_timed else ["--steps", budget.split()[0]]
    settings = [*settings, *case.settings, *(case.baseline_settings if arm != "default" else [])]
    words = [program, "train", case.problem, *limit, "--seed", str(seed)]
    words += ["--threads", "1", "--json", *ARMS[arm]]
    words += [word for setting in settings for word in ("--set", setting)]
    timeout = 300 + 3 * budget if is_timed else 3600
    try:
        process = subprocess.run(words, capture_output=True, text=True, timeout=timeout)
    except subprocess.TimeoutExpired as expired:
        return {"failure": f"still running after {expired.timeout:g} s"}
    if process.returncode != 0:
        return {"failure": f"exit code {process.returncode}: {process.stderr[-400:].strip()}"}
    summary = json.loads(process.stdout)
    errors = dict(summary["rel_l2_by_score"])
    if not errors or None in errors.values():
        estimate = f"{summary.get('verdict')}, with an estimate of {summary.get('estimated_error')}"
        return {"failure": f"not scored, and {estimate}: {process.stderr[-400:].strip()}"}
    for name, truth in case.parameters.items():
        errors[name] = abs(summary["parameters"][name] / truth - 1)
    run = {"errors": errors, "steps": summary["steps"], "seconds": summary["seconds"]}
    if arm != "default":
        return run
    run |= {"scores": summary["rel_l2_by_score"], "estimate": min(1.0, summary["estimated_error"])}
    return run | {name: summary[name] for name in ("verdict", "estimate_seconds")}


def cpu_share_since(start):
    """Well under 1 where a run had to share its core, and so took too few steps."""
    now = os.times()
    used = now.children_user + now.children_system - start.children_user - start.children_system
    return round(used / max(now.elapsed - start.elapsed, 0.01), 2)


def error_of(run):
    return 1.0 if "failure" in run else min(1.0, max(run["errors"].values()))


def load(path):
    return json.loads(path.read_text()) if path.exists() else []


def append(path, run):
    temporary = path.with_name(path.name + ".part")
    temporary.write_text("[\n" + ",\n".join(map(json.dumps, [*load(path), run])) + "\n]\n")
    temporary.replace(path)


def measure(case, options, scratch):
    """Appends the runs of `case` that `options.out` lacks."""
    done = {tuple(run[name] for name in KEY) for run in load(options.out)}
    wanted = itertools.product([case.name], options.arms, options.budgets, options.seeds)
    missing = [key for key in dict.fromkeys(wanted) if key not in done]
    if not missing:
        return
    try:
        settings = write_truth(case, scratch / f"{case.name}.h5")
    except FileNotFoundError as absent:
        print(f"{case.name}: skipped: {absent}", file=sys.stderr)
        return
    for key in missing:
        start = os.times()
        run = dict(zip(KEY, key, strict=True)) | train(options.program, case, settings, *key[1:])
        run |= {"cpu_share": cpu_share_since(start), "program": options.program}
        append(options.out, run)
        outcome = run.get("failure") or f"{error_of(run):.1e} after {run['seconds']:.1f} s"
        label = "{}, {}, budget {}, seed {}".format(*key)
        print(f"{label}, {run['cpu_share']:.0%} of a core: {outcome}", file=sys.stderr)


def median_errors(runs, problem, budget, seeds):
    """The median over the seeds, for each arm that has run them all."""
    found = {
        (run["arm"], run["seed"]): error_of(run)
        for run in runs
        if (run["problem"], run["budget"]) == (problem, budget)
    }
    return {
        arm: statistics.median(found[arm, seed] for seed in seeds)
        for arm in ARMS
        if all((arm, seed) in found for seed in seeds)
    }


def print_ratios(title, errors):
    """`errors` holds the error by problem and arm."""
    gains = [e["polish"] / e["default"] for e in errors.values() if {"polish", "default"} <= set(e)]
    losses = [
        (e["default"] / min(e["soap"], e["polish"]), problem)
        for problem, e in errors.items()
        if set(e) == set(ARMS)
    ]
    if gains:
        mean = statistics.geometric_mean(gains)
        print(f"- {title}: polish / default is {mean:.3g} in geometric mean over {len(gains)}")
    if losses:
        ratio, problem = max(losses)
        print(f"- {title}: default / min(soap, polish) is at worst {ratio:.3g}, on {problem}")


def report(half, cases, options):
    runs = load(options.out)
    errors = {
        budget: {case.name: median_errors(runs, case.name, budget, options.seeds) for case in cases}
        for budget in options.seconds
    }
    columns = [
        (budget, arm)
        for budget, arm in itertools.product(errors, ARMS)
        if any(arm in by_arm for by_arm in errors[budget].values())
    ]
    print("|", " | ".join([half, *(f"{arm}, {budget:g} s" for budget, arm in columns)]), "|")
    print("|---" * (1 + len(columns)) + "|")
    for case in cases:
        cells = [errors[budget][case.name].get(arm) for budget, arm in columns]
        print("|", " | ".join([case.name, *("" if e is None else f"{e:.1e}" for e in cells)]), "|")
    print()
    for budget in errors:
        print_ratios(f"{half}, {budget:g} s", errors[budget])
    print(flush=True)


def wanted_runs(cases, options):
    keys = set(
        itertools.product([c.name for c in cases], options.arms, options.budgets, options.seeds)
    )
    return [run for run in load(options.out) if tuple(run[name] for name in KEY) in keys]


def main():
    parser = argparse.ArgumentParser(prog="./run bench accuracy", description=__doc__)
    add = parser.add_argument
    add("problems", nargs="*", metavar="PROBLEM", help="only these; name them before the flags")
    add("--half", choices=HALVES, help="only this half")
    add("--pinnacle", action="store_true", help="PINNacle's 22 cases instead")
    add("--seconds", nargs="+", type=float, default=[3.0, 10.0], help="budgets (default: 3 10)")
    add("--seeds", nargs="+", type=int, default=[0], help="the table has their median (default: 0)")
    add(
        "--arms", nargs="*", choices=ARMS, help="those to run (default: all; with --steps, default)"
    )
    add("--steps", nargs="+", type=int, metavar="N", help="judge the estimates at these budgets")
    add("--plot", type=Path, metavar="IMAGE", help="with --steps: draw estimate against error")
    add("--coverage", type=int, metavar="TRIALS", help="judge standard errors, in so many trials")
    add("--program", default="residua", metavar="PATH", help="instead of the one built here")
    add(
        "--out", type=Path, metavar="FILE.json", help="keeps the runs; those in it are not repeated"
    )
    options = parser.parse_args()
    options.budgets = [f"{n} steps" for n in options.steps] if options.steps else options.seconds
    if options.arms is None:
        options.arms = ["default"] if options.steps else list(ARMS)

    halves = {half: cases for half, cases in HALVES.items() if options.half in (None, half)}
    if options.pinnacle:
        halves = {"PINNacle": PINNACLE}
    if unknown := set(options.problems) - {c.name for cases in halves.values() for c in cases}:
        parser.error(f"no problem {', '.join(sorted(unknown))} in {' or '.join(halves)}")
    if min(options.steps or options.seconds) <= 0 or (options.coverage or 1) < 0:
        parser.error("budgets and trials must be positive")
    if options.plot and not (options.steps and options.plot.suffix in (".png", ".svg", ".pdf")):
        parser.error("--plot needs --steps, and a name that ends in .png, .svg or .pdf")
    if options.arms and not shutil.which(options.program):
        parser.error(f"--program: cannot run {options.program}")
    if options.out and not options.out.parent.is_dir():
        parser.error(f"--out: there is no folder {options.out.parent}")

    with tempfile.TemporaryDirectory() as scratch:
        options.out = options.out or Path(scratch, "runs.json")
        if options.coverage:
            intervals.report(options.program, options.coverage, Path(scratch))
            return
        judged = {}
        for half, cases in halves.items():
            chosen = [c for c in cases if not options.problems or c.name in options.problems]
            for case in chosen:
                measure(case, options, Path(scratch))
            if chosen and options.steps:
                judged[half] = wanted_runs(chosen, options)
                estimates.report(half, judged[half])
            elif chosen:
                report(half, chosen, options)
        if options.plot:
            estimates.plot(judged, options.plot)


if __name__ == "__main__":
    main()
