"""Ranking by a direct solve, on the coarsest grid and with the fewest steps that will do.

The search reads the truth, which no user could. It is not timed.
"""

import select
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import h5py
import numpy as np
import scipy.fft
from grids import Grid, by_averages, by_cubics, by_series
from orders import final_frames, in_order, squared_distances
from rows import Row
from spectral import Inputs
from synthetic import solve_in_batches

LADDER = sorted({2**k for k in range(12)} | {3 * 2**k for k in range(10)})
SEARCH_SECONDS = 5  # Of CPU time, after which a search tries no finer grid.
PATIENCE_SECONDS = 120  # For one answer of our solver.

# The final frames on a grid after so many steps, and the CPU seconds that a case took.
Solver = Callable[[Row, Grid, Inputs, int], tuple[np.ndarray, float]]


class Refusal(Exception):
    """The program cannot solve or rank this."""


def scipy_solver(row: Row, grid: Grid, inputs: Inputs, steps: int) -> tuple[np.ndarray, float]:
    start = time.process_time()
    final = solve_in_batches(scipy.fft, row, grid, inputs, steps, 1)[:, 0]
    return final, (time.process_time() - start) / len(final)


class OwnSolver:
    """`bench_ranking`, kept running, since it takes longer to start than to solve."""

    def __init__(self, program: str, folder: Path) -> None:
        self.program, self.folder, self.process = program, folder, None

    def close(self) -> None:
        if self.process:
            self.process.kill()
            self.process.communicate()
        self.process = None

    def ask(self, verb: str, library: Path) -> list[float]:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = self.process or subprocess.Popen([self.program], **pipes)
        print(verb, library, file=self.process.stdin, flush=True)
        is_ready = select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0]
        answer = self.process.stdout.readline() if is_ready else ""
        if not answer:
            self.close()
        if not answer or answer.startswith("error"):
            raise Refusal(answer.strip() or "no answer")
        return [float(word) for word in answer.split()]

    def __call__(
        self, row: Row, grid: Grid, inputs: Inputs, steps: int
    ) -> tuple[np.ndarray, float]:
        path = self.folder / "direct.h5"
        shape = max(inputs.values(), key=np.size).shape
        with h5py.File(path, "w") as file:
            file.attrs.update(row.attributes, format_version=1)
            if steps:
                file.attrs["substeps"] = steps
            file.update({f"inputs/{name}": values for name, values in inputs.items()})
            stored = (shape[0], 1, *shape[1:]) if row.duration else shape
            file.create_dataset("candidates/unused", stored, "f4")
        (seconds,) = self.ask("solve", path)
        with h5py.File(path.with_suffix(".solved.h5")) as file:
            return file["final"][()].astype("f4"), seconds / shape[0]


@cache
def transfer_matrix(kind: str, source: Grid, target: Grid, is_input: bool) -> np.ndarray:
    if kind == "averages" and is_input and target.cells < source.cells:
        return by_averages(source, target).astype("f4")
    if kind in ("averages", "cubics"):
        return by_cubics(source, target).astype("f4")
    return by_series(kind, source, target, truncates=is_input).astype("f4")


def transfer(
    row: Row, fields: np.ndarray, source: Grid, target: Grid, is_input: bool
) -> np.ndarray:
    if fields.ndim < 2 or source == target:
        return fields
    return source.apply(transfer_matrix(row.transfer, source, target, is_input), fields)


def read_inputs(row: Row, library: h5py.File, grid: Grid, cases: int) -> Inputs:
    stored = {k: v[:cases] if v.ndim else np.array(v) for k, v in library["inputs"].items()}
    return {k: transfer(row, v, row.grid, grid, is_input=True) for k, v in stored.items()}


@dataclass(frozen=True)
class Attempt:
    grid: Grid
    steps: int
    right: int  # Pairs.
    error: float  # Relative to the truth's variation.
    seconds: float  # Of one case's solve.


class Search:
    """For a solve that orders `wanted` pairs."""

    def __init__(self, row: Row, library: h5py.File, wanted: int) -> None:
        self.row, self.library, self.wanted = row, library, wanted
        self.spent = 0.0
        self.models = final_frames(row, library)
        self.truth = library["truth"][()]
        self.losses = squared_distances(row, self.truth.astype(float), self.models)

    def attempt(self, solver: Solver, grid: Grid, steps: int) -> Attempt:
        row = self.row
        try:
            with np.errstate(all="ignore"):
                inputs = read_inputs(row, self.library, grid, row.solved)
                final, seconds = solver(row, grid, inputs, steps)
                self.spent += seconds * row.solved
                final = transfer(row, final, grid, row.grid, is_input=False)
                final = final[np.arange(row.cases) % row.solved]
                right = in_order(squared_distances(row, final, self.models), self.losses).sum()
                error = np.sqrt(np.mean((final - self.truth) ** 2)) / self.truth.std()
        except Refusal:
            return Attempt(grid, steps, 0, np.inf, 0)
        return Attempt(grid, steps, right, error if error < 3 else np.inf, seconds)

    def on_grid(self, solver: Solver, grid: Grid, limit: float = np.inf) -> Attempt:
        """Ever more steps, until they do, twice fail to cut the error, or pass `limit` seconds."""
        row, attempts, least, stalls = self.row, [], np.inf, 0
        # Our steady solves choose their own iterations.
        has_steps = row.steps and (row.duration or solver is scipy_solver)
        for steps in LADDER if has_steps else [0]:
            attempts.append(found := self.attempt(solver, grid, steps))
            stalls += np.isfinite(least) and found.error > 0.95 * least
            least = min(least, found.error)
            is_hopeless = np.isinf(least) and steps > 4 * row.steps * row.intervals
            if found.right >= self.wanted or stalls == 2 or is_hopeless or found.seconds > limit:
                break
        return self.best_of(attempts)

    def best_of(self, attempts: list[Attempt]) -> Attempt:
        """The cheapest that will do, or else the one that comes nearest."""
        return max(attempts, key=lambda found: (min(found.right, self.wanted), -found.seconds))

    def cheapest(self, solver: Solver, own: Attempt) -> Attempt:
        """From the library's grid down until two will not do, and up while none does."""
        row, best, misses = self.row, own, 0

        def best_with(cells: int) -> tuple[Attempt, bool]:
            limit = best.seconds if best.right >= self.wanted else np.inf
            found = self.on_grid(solver, row.grid.with_cells(cells), limit)
            return self.best_of([best, found]), found.right >= self.wanted

        for cells in (n for n in reversed(LADDER) if 8 <= n < row.grid.cells):
            best, will_do = best_with(cells)
            misses = 0 if will_do else misses + 1
            if misses == 2:
                break
        budget = self.spent + SEARCH_SECONDS
        for cells in (n for n in LADDER if 1 < n / row.grid.cells <= max(row.fineness / 2, 2)):
            if best.right >= self.wanted or self.spent > budget:
                break
            best, _ = best_with(cells)
        return best

    def solve_seconds(self, solver: Solver, grid: Grid, steps: int, cases: int) -> float:
        """Per case: the least of up to three runs."""
        inputs = read_inputs(self.row, self.library, grid, cases)
        with np.errstate(all="ignore"):
            times = [solver(self.row, grid, inputs, steps)[1]]
            while len(times) < 3 and sum(times) * cases < 1:
                times.append(solver(self.row, grid, inputs, steps)[1])
        return min(times)

    def other_seconds(self, grid: Grid) -> float:
        """Per case, of all but the solve: reading, changing grids and scoring."""
        row, times = self.row, []
        final = transfer(row, self.truth, row.grid, grid, is_input=True)
        for _ in range(3):
            start = time.process_time()
            read_inputs(row, self.library, grid, row.cases)
            proxy = transfer(row, final, grid, row.grid, is_input=False)
            squared_distances(row, proxy, final_frames(row, self.library))
            times.append(time.process_time() - start)
        return min(times) / row.cases
