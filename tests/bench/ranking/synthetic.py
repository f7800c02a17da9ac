"""Libraries of subsampled fine solutions, with made-up models whose errors are like real ones'."""

from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import h5py
import numpy as np
from grids import Grid, blur, random_fields
from rows import Random, Row
from spectral import Inputs


def solve_in_batches(
    fft: ModuleType, row: Row, grid: Grid, inputs: Inputs, steps: int, intervals: int
) -> np.ndarray:
    """As many cases at once as stay in the cache. Shape: [case, interval, ...]."""
    largest = max(inputs.values(), key=np.size)
    size = max(2**18 // largest[0].nbytes, 1)
    batches = []
    for first in range(0, len(largest), size):
        batch = {k: v[first : first + size] if v.ndim else v for k, v in inputs.items()}
        batches.append(np.stack(row.solver(fft, grid, batch, row.duration, steps, intervals), 1))
    return np.concatenate(batches)


def solved_cases(fft: ModuleType, row: Row, random: Random) -> tuple[Inputs, np.ndarray]:
    """The inputs, and the solutions as [frame, case, ...], at the library's points."""
    fine = row.grid.with_cells(row.fineness * row.grid.cells)
    inputs = row.draw(random, fine, row.solved)
    frames = list(solve_in_batches(fft, row, fine, inputs, row.steps, row.intervals).swapaxes(0, 1))
    frames = [inputs["initial"], *frames] if row.duration else frames
    sampled = {k: row.grid.sample(v, fine) if v.ndim > 1 else v for k, v in inputs.items()}
    return sampled, np.stack([row.grid.sample(frame, fine) for frame in frames])


def models(random: Random, row: Row, truth: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """Errors grow in time to a few per cent of each field's variation.

    All models share a part. Each adds smooth fields of its own, a wrong gain, a blur and a shift.
    Every fourth is close to the one before, as a later checkpoint is, and the last is broken.
    """
    grid, last = row.grid, truth[-1]
    space = tuple(range(1, 1 + grid.axes))
    variation = last.std(space, keepdims=True)
    centred = truth - truth.mean(tuple(axis + 1 for axis in space), keepdims=True)
    growth = np.linspace(1, 0, len(truth), dtype=np.float32)[::-1]
    growth = growth.reshape(-1, *[1] * last.ndim)
    filtered = blur(grid, max(0.015, 0.7 / grid.cells))
    blurred = np.stack([grid.apply(filtered, frame) - frame for frame in truth])
    gain, blurring, shift = (
        part * variation / np.sqrt(np.mean(part[-1] ** 2, space, keepdims=True))
        for part in (centred, blurred, np.gradient(truth, axis=2))
    )
    envelope = (variation + np.abs(centred[-1])) / 2

    def per_case() -> np.ndarray:
        return random.normal(size=(len(last), *[1] * (last.ndim - 1))).astype(np.float32)

    def smooth(terms: int) -> np.ndarray:
        kind = "fourier" if grid.is_periodic else "cosine"
        components = last[0].size // grid.weights().size
        fields = [random_fields(random, grid, len(last), kind, terms, 1) for _ in range(components)]
        return envelope * np.stack(fields, -1).reshape(last.shape).astype(np.float32)

    def own() -> np.ndarray:
        systematic = 0.4 * per_case() * gain + 0.5 * np.abs(per_case()) * blurring
        return 0.7 * smooth(17) + systematic + 0.3 * per_case() * shift

    shared = 0.012 * smooth(7) + 0.008 * blurring
    error = 0
    for i in range(count):
        if i == count - 1:
            error = 0.6 * own() + 0.5 * gain
        elif i % 4 == 1:
            error = 0.97 * error + 0.003 * own()
        else:
            error = random.uniform(0.01, 0.04) * np.exp(0.25 * per_case()) * own()
        yield truth + growth * (shared + error)


def write_library(fft: ModuleType, row: Row, path: Path, count: int = 8) -> None:
    """With the final frames of the truth, as /truth."""
    random = np.random.default_rng(0)
    inputs, solutions = solved_cases(fft, row, random)
    recurring = np.arange(row.cases) % row.solved
    truth = solutions[:, recurring].astype(np.float32)
    with h5py.File(path, "w") as file:
        file.attrs.update(row.attributes, format_version=1)
        for name, values in inputs.items():
            file[f"inputs/{name}"] = (values[recurring] if values.ndim else values).astype("f4")
        for i, frames in enumerate(models(random, row, truth, count)):
            file[f"candidates/m{i:03}"] = frames.swapaxes(0, 1) if row.duration else frames[0]
        file["truth"] = truth[-1]
