"""Even grids on a line or a square, and matrices that act along each of their axes.

Fields have the shape [case, x] or [case, x, y], and may have a last axis of components.
"""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Grid:
    layout: str  # periodic, centres or nodes
    cells: int
    axes: int = 1
    length: float = 1.0
    wraps: bool = False  # For centres. A periodic layout always does.

    @property
    def points(self) -> int:
        return self.cells + (self.layout == "nodes")

    @property
    def is_periodic(self) -> bool:
        return self.wraps or self.layout == "periodic"

    @property
    def places(self) -> np.ndarray:
        """Along one axis, as shares of its length."""
        return (np.arange(self.points) + 0.5 * (self.layout == "centres")) / self.cells

    def with_cells(self, cells: int) -> "Grid":
        return replace(self, cells=cells)

    def weights(self) -> np.ndarray:
        line = np.full(self.points, self.length / self.cells)
        if self.layout == "nodes":
            line[[0, -1]] /= 2
        return line if self.axes == 1 else np.outer(line, line)

    def apply(self, matrix: np.ndarray, fields: np.ndarray) -> np.ndarray:
        """The matrix along every axis of space."""
        matrix = matrix.astype(fields.dtype, copy=False)
        if fields.ndim > 1 + self.axes:
            parts = [self.apply(matrix, part.copy()) for part in np.moveaxis(fields, -1, 0)]
            return np.stack(parts, -1)
        last = (fields.reshape(-1, fields.shape[-1]) @ matrix.T).reshape(*fields.shape[:-1], -1)
        return last if self.axes == 1 else matrix @ last

    def sample(self, fields: np.ndarray, finer: "Grid") -> np.ndarray:
        """This grid's points among those of a finer one."""
        stride = finer.cells // self.cells
        kept = slice(stride // 2 if self.layout == "centres" else 0, None, stride)
        return fields[(slice(None), *[kept] * self.axes)]


def series(kind: str, places: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The first terms of a series, [place, term], and their wavenumbers on a unit length."""
    terms = np.arange(count)
    if kind == "fourier":
        k, phase = 2 * np.pi * ((terms + 1) // 2), np.pi / 2 * (terms % 2 == 0) * (terms > 0)
    else:
        k, phase = np.pi * (terms + (kind == "sine")), np.pi / 2 * (kind == "sine")
    return np.cos(np.outer(places, k) - phase), k


def random_fields(
    random: np.random.Generator, grid: Grid, count: int, kind: str, terms: int, decay: float
) -> np.ndarray:
    """Of unit root mean square, with coefficients that fall as |k|^-decay, and no constant."""
    basis, k = series(kind, grid.places, terms)
    size = k if grid.axes == 1 else np.hypot(k[:, None], k)
    damping = np.where(size > 0, size, np.inf) ** -decay
    fields = grid.apply(basis, damping * random.normal(size=(count, *size.shape)))
    return fields / np.sqrt(np.mean(fields**2, tuple(range(1, fields.ndim)), keepdims=True))


def by_series(kind: str, source: Grid, target: Grid, truncates: bool) -> np.ndarray:
    """Evaluates the interpolating series, or only the terms that the target can hold."""
    count, held = (grid.points - 2 * (kind == "sine") for grid in (source, target))
    kept = min(count, held) if truncates else count
    analysis = np.linalg.pinv(series(kind, source.places, count)[0])
    return series(kind, target.places, kept)[0] @ analysis[:kept]


def by_cubics(source: Grid, target: Grid) -> np.ndarray:
    place = (target.places - source.places[0]) * source.cells
    first = np.floor(place).astype(int) - 1
    if not source.is_periodic:
        first = np.clip(first, 0, source.points - 4)
    matrix = np.zeros((target.points, source.points))
    for i in range(4):
        weight = np.prod([(place - first - j) / (i - j) for j in range(4) if j != i], 0)
        matrix[np.arange(target.points), (first + i) % source.points] = weight
    return matrix


def separations(source: Grid, target: Grid) -> np.ndarray:
    apart = np.abs(target.places[:, None] - source.places)
    return np.minimum(apart, 1 - apart) if source.is_periodic else apart


def by_averages(source: Grid, coarser: Grid) -> np.ndarray:
    """Means over the cells around the coarser grid's points."""
    reach = (1 / source.cells + 1 / coarser.cells) / 2
    overlap = np.clip(reach - separations(source, coarser), 0, 1 / source.cells)
    return overlap / overlap.sum(1, keepdims=True)


def blur(grid: Grid, width: float) -> np.ndarray:
    """A Gaussian filter, whose width is a share of the length."""
    kernel = np.exp(-0.5 * np.minimum(separations(grid, grid) / width, 8) ** 2)
    return kernel / kernel.sum(1, keepdims=True)
