"""Times `residua rank` beside the cheapest direct solves that order the pairs as well."""

import argparse
import hashlib
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import scipy.fft
from direct import OwnSolver, Refusal, Search, Solver, scipy_solver
from orders import CLEAR, Verdict, judge
from rows import BURGERS, REACTION_DIFFUSION, ROWS, Row
from synthetic import write_library

HERE = Path(__file__).resolve().parent
CACHE = HERE.parents[2] / "build" / "bench-ranking"
SOURCES = ["conservation", "elliptic", "grids", "rows", "spectral", "synthetic"]
SLACK = 1e-3  # The share of pairs by which a direct solve may fall short of `rank`.

ORDER = ["start-up", "rank", "pairs", "right", "decided", "of clear", "wrong", "estimate/error"]
DIRECT = ["solve", "cells, steps", "/rank"]
TIME = ["rank", "cheapest", *DIRECT, "own grid", *DIRECT]
LEGEND = f"""
Times are CPU ms per case, on one thread.
start-up, rank  the whole command on one case, and what each further case adds
right           pairs in the true order; `of clear` are those decided of the pairs whose losses are
                over {CLEAR} apart, and `wrong` counts decided pairs in the wrong order
estimate/error  proxy_error over the proxy's true error: the median, and the least of any case
cheapest        reading the last frames, a direct solve and the scores; `solve` is the solve alone.
                The truth picks the cells, and the steps or iterations, that order as many pairs as
                `rank`, less one in {1 / SLACK:.0f}. If none do, a * marks the best
own grid        the same on the library's grid"""


def cached_library(row: Row, count: int = 8) -> Path:
    digest = hashlib.sha256(b"".join((HERE / f"{name}.py").read_bytes() for name in SOURCES))
    path = CACHE / f"{row.name}.h5"
    stamp = path.with_suffix(".sources")
    if not (path.exists() and stamp.exists() and stamp.read_text() == digest.hexdigest()):
        print(f"making {path}", file=sys.stderr)
        CACHE.mkdir(parents=True, exist_ok=True)
        write_library(scipy.fft, row, draft := path.with_suffix(f".{os.getpid()}"), count)
        draft.replace(path)
        stamp.write_text(digest.hexdigest())
    return path


def copy_cases(library: Path, count: int, path: Path) -> Path:
    """The first cases, or all of them over again."""
    with h5py.File(library) as whole, h5py.File(path, "w") as file:
        file.attrs.update(whole.attrs)
        for group in ("inputs", "candidates"):
            for name, values in whole[group].items():
                file[f"{group}/{name}"] = (
                    np.resize(values[:count], (count, *values.shape[1:]))
                    if values.ndim
                    else values[()]
                )
    return path


class Program:
    def __init__(self, program: str, folder: Path) -> None:
        self.program, self.folder, self.out = program, folder, folder / "out.h5"

    def seconds(self, *words: object) -> float:
        """CPU time: the least of up to three runs. Cases that fail count as misordered."""
        command = [self.program, *map(str, words), "--out", self.out, "--threads", "1"]
        times: list[float] = []
        while len(times) < 3 and sum(times) < 2:
            self.out.unlink(missing_ok=True)
            with tempfile.TemporaryFile("w+") as log:
                process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log)
                _, status, usage = os.wait4(process.pid, 0)
                if not self.out.exists():
                    log.seek(0)
                    errors = [line.strip() for line in log if line.startswith("error")]
                    raise Refusal(errors[0] if errors else f"wait status {status}")
            times.append(usage.ru_utime + usage.ru_stime)
        return min(times)

    def seconds_for(self, count: int, library: Path, *flags: object) -> float:
        return self.seconds("rank", copy_cases(library, count, self.folder / "part.h5"), *flags)

    def time_and_judge(self, row: Row, library: Path, *flags: str) -> tuple[float, float, Verdict]:
        """The seconds of start-up and of a further case."""
        start_up = self.seconds_for(1, library, *flags)
        cases, work = row.cases, self.seconds("rank", library, *flags) - start_up
        verdict = judge(row, library, self.out)
        # Work that is short beside start-up is lost in its noise.
        copies = min(round(start_up / max(work, start_up / 16)), 2**29 // library.stat().st_size)
        if copies > 1:
            cases *= copies
            work = self.seconds_for(cases, library, *flags) - start_up
        return start_up, work / (cases - 1), verdict


def figure(number: float, digits: int = 3) -> str:
    return f"{float(f'{number:.{digits}g}'):g}"


def print_table(title: str, header: Sequence[str], lines: list[list[str]]) -> None:
    """A line of two cells is a name and a remark."""
    if not lines:
        return
    full = [["", *header]] + [line for line in lines if len(line) > 2]
    widths = [max(len(line[i]) for line in full if i < len(line)) for i in range(len(header) + 1)]
    names = max(len(line[0]) for line in lines)
    print(f"\n{title}")
    for name, *cells in [full[0], *lines]:
        aligned = [cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=False)]
        print("  ".join([name.ljust(names), *aligned]), flush=True)


def order_cells(verdict: Verdict) -> list[str]:
    ratios = verdict.error_ratios
    return [
        str(verdict.pairs),
        f"{verdict.right / verdict.pairs:.2%}",
        f"{verdict.decided / verdict.pairs:.1%}",
        f"{verdict.clear_decided / verdict.clear:.1%}",
        str(verdict.decided_wrong),
        f"{np.nanmedian(ratios):.2f}, {np.nanmin(ratios):.2f}",
    ]


def direct_cells(search: Search, solver: Solver, cases: int, rank: float) -> list[str]:
    """The cheapest solve, and the one on the library's grid. `cases` of them are timed."""
    cells = [figure(1e3 * rank)]
    own = search.on_grid(solver, search.row.grid)
    for best in (search.cheapest(solver, own), own):
        if best.right == 0:
            cells += ["fails", "-", "-", "-"]
            continue
        solve = search.solve_seconds(solver, best.grid, best.steps, cases)
        whole = solve + search.other_seconds(best.grid)
        settings = f"{best.grid.cells}, {best.steps or '-'}" + "*" * int(best.right < search.wanted)
        cells += [figure(1e3 * whole), figure(1e3 * solve), settings, figure(whole / rank, 2)]
    return cells


def sharing_cells(own: OwnSolver, library: Path) -> list[str]:
    try:
        one, each = own.ask("share", library)
    except Refusal as refusal:
        return [str(refusal)]
    return [figure(1e3 * one), figure(1e3 * each), f"{each / one:.1f}"]


def compare(rows: list[Row], program: Program, own: OwnSolver | None, flags: list[str]) -> None:
    orders, theirs, ours, shared = [], [], [], []
    for row in rows:
        library = cached_library(row)
        print(f"ranking {row.name}", file=sys.stderr)
        try:
            start_up, rank, verdict = program.time_and_judge(row, library, *flags)
        except Refusal as refusal:
            orders.append([row.name, f"refused: {refusal}"])
            continue
        orders.append([row.name, figure(1e3 * start_up), figure(1e3 * rank), *order_cells(verdict)])
        if not own:
            continue
        with h5py.File(library) as file:
            search = Search(row, file, verdict.right - int(SLACK * verdict.pairs))
            theirs.append([row.name, *direct_cells(search, scipy_solver, row.cases, rank)])
            ours.append([row.name, *direct_cells(search, own, row.solved, rank)])
        if row.attributes["physics"] != "equation" and row.grid.cells < 512:
            shared.append([row.name, *sharing_cells(own, library)])
    print_table("`residua rank` on eight models", ORDER, orders)
    print_table("Ranking by a direct solve in NumPy and SciPy, batched, in float32", TIME, theirs)
    print_table("Ranking by our own direct solve", TIME, ours)
    print_table("The paper's step for 16 models", ["shared", "a solve each", "ratio"], shared)
    print(LEGEND)


def compare_counts(program: Program) -> None:
    """80 models against 800."""
    steady = replace(REACTION_DIFFUSION, grid=REACTION_DIFFUSION.grid.with_cells(64))
    paper = ["--anchor", "mean"]
    extras = ["--anchor", "medoid", "--refine", "--baselines", "--objectives", "--truth"]
    lines = []
    for row, choices in (
        (replace(BURGERS, solved=8, cases=8), [[], paper]),
        (
            replace(steady, name="reaction_diffusion_64", solved=4, cases=4),
            [[], paper, ["--certify"], [*paper, "--certify"], extras],
        ),
    ):
        few, many = (cached_library(replace(row, name=f"{row.name}-{n}"), n) for n in (80, 800))
        start_up = program.seconds_for(1, cached_library(replace(row, name=f"{row.name}-2"), 2))
        for flags in choices:
            times = [
                program.seconds("rank", library, *flags, *[library] * ("--truth" in flags))
                for library in (few, many)
            ]
            small, large = (1e3 * (seconds - start_up) / row.cases for seconds in times)
            name = " ".join([row.name, *flags])
            lines.append([name, figure(small), figure(large), f"{large / small:.1f}"])
    print_table("CPU ms per case, without start-up", ["80 models", "800 models", "ratio"], lines)


def main() -> None:
    known = sorted({row.name for row in ROWS} | {str(row.attributes["physics"]) for row in ROWS})
    parser = argparse.ArgumentParser("./run bench ranking", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="PHYSICS",
        choices=[*known, "models"],
        help=f"{', '.join(known)}; or `models`, for 80 models against 800 (default: all)",
    )
    parser.add_argument("--rank-only", action="store_true", help="time no direct solve")
    parser.add_argument("--flags", default="", help="for `rank`, as --flags='--anchor mean'")
    parser.add_argument("--program", default="residua", help="another build of residua")
    options = parser.parse_args()
    rows = [row for row in ROWS if not options.names or any(map(row.is_named_by, options.names))]
    with tempfile.TemporaryDirectory() as name:
        program, own = Program(options.program, Path(name)), OwnSolver("bench_ranking", Path(name))
        try:
            if rows:
                compare(
                    rows, program, None if options.rank_only else own, shlex.split(options.flags)
                )
        finally:
            own.close()
        if not options.names or "models" in options.names:
            compare_counts(program)


if __name__ == "__main__":
    main()
