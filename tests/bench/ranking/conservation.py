"""Finite volumes for batches of cases: MUSCL-Hancock steps, with MC slopes and the HLL flux.

States are primitive, and have the shape [field, case, x] or [field, case, x, y].
"""

from types import ModuleType

import numpy as np
from grids import Grid
from spectral import Frames, Inputs

COURANT = 0.9
HEAT_RATIO = 5 / 3


class Gas:
    """(rho, p, V...), periodic, with kinematic viscosities."""

    def __init__(self, eta: float, zeta: float) -> None:
        self.shear, self.normal = eta, 4 * eta / 3 + zeta

    def padded(self, w: np.ndarray) -> np.ndarray:
        return np.pad(w, [(0, 0), (0, 0)] + [(2, 2)] * (w.ndim - 2), "wrap")

    def conserved(self, w: np.ndarray) -> np.ndarray:
        momentum = w[0] * w[2:]
        return np.stack([w[0], w[1] / (HEAT_RATIO - 1) + (momentum * w[2:]).sum(0) / 2, *momentum])

    def primitive(self, c: np.ndarray) -> np.ndarray:
        velocity = c[2:] / c[0]
        return np.stack(
            [c[0], (HEAT_RATIO - 1) * (c[1] - (velocity * c[2:]).sum(0) / 2), *velocity]
        )

    def speeds(self, w: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
        return w[2 + axis], np.sqrt(HEAT_RATIO * w[1] / w[0])

    def flux(self, w: np.ndarray, c: np.ndarray, axis: int) -> np.ndarray:
        flux = w[2 + axis] * c
        flux[1] += w[2 + axis] * w[1]
        flux[2 + axis] += w[1]
        return flux

    def transport(self, w: np.ndarray, slope: np.ndarray, axis: int) -> np.ndarray:
        """A(w) slope, where w_t + A(w) w_x = 0."""
        change = w[2 + axis] * slope
        change[0] += w[0] * slope[2 + axis]
        change[1] += HEAT_RATIO * w[1] * slope[2 + axis]
        change[2 + axis] += slope[1] / w[0]
        return change

    def add_stress(
        self, flux: np.ndarray, before: np.ndarray, after: np.ndarray, axis: int, width: float
    ) -> None:
        stress = (before[0] + after[0]) * (after[2:] - before[2:]) * (self.shear / (2 * width))
        stress[axis] *= self.normal / self.shear
        flux[2:] -= stress
        flux[1] -= (stress * (before[2:] + after[2:])).sum(0) / 2


class Water:
    """(h, q) on a line of nodes between two walls, with unit gravity."""

    normal = 0.0

    def padded(self, w: np.ndarray) -> np.ndarray:
        mirrored = np.pad(w, [(0, 0), (0, 0), (2, 2)], "reflect")
        mirrored[1][:, [0, 1, -2, -1]] *= -1
        return mirrored

    def conserved(self, w: np.ndarray) -> np.ndarray:
        return w

    primitive = conserved

    def speeds(self, w: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
        return w[1] / w[0], np.sqrt(w[0])

    def flux(self, w: np.ndarray, c: np.ndarray, axis: int) -> np.ndarray:
        return np.stack([w[1], w[1] ** 2 / w[0] + w[0] ** 2 / 2])

    def transport(self, w: np.ndarray, slope: np.ndarray, axis: int) -> np.ndarray:
        u = w[1] / w[0]
        return np.stack([slope[1], (w[0] - u * u) * slope[0] + 2 * u * slope[1]])


def window(w: np.ndarray, axis: int, first: int, last: int) -> np.ndarray:
    """Drops so many entries at the ends of one axis of space, and one at each end of the other."""
    drops = [(first, last) if a == axis else (1, 1) for a in range(w.ndim - 2)]
    return w[(..., *(slice(start, -end or None) for start, end in drops))]


def limited(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    high = np.maximum(2 * np.minimum(before, after), 0)
    low = np.minimum(2 * np.maximum(before, after), 0)
    return np.minimum(np.maximum((before + after) / 2, low), high)


def hll(law: Gas | Water, left: np.ndarray, right: np.ndarray, axis: int) -> np.ndarray:
    (u, c), (v, d) = law.speeds(left, axis), law.speeds(right, axis)
    slow, fast = np.minimum(np.minimum(u - c, v - d), 0), np.maximum(np.maximum(u + c, v + d), 0)
    a, b = law.conserved(left), law.conserved(right)
    mixed = fast * law.flux(left, a, axis) - slow * law.flux(right, b, axis)
    return (mixed + slow * fast * (b - a)) / (fast - slow)


def step(law: Gas | Water, w: np.ndarray, h: float, width: float) -> np.ndarray:
    axes = range(w.ndim - 2)
    padded = law.padded(w)
    centre = window(padded, 0, 1, 1)
    slopes = [
        limited(centre - window(padded, a, 0, 2), window(padded, a, 2, 0) - centre) for a in axes
    ]
    midway = centre - h / (2 * width) * sum(law.transport(centre, slopes[a], a) for a in axes)
    conserved = law.conserved(w)
    for a in axes:
        reach = slopes[a] / 2
        flux = hll(law, window(midway + reach, a, 0, 1), window(midway - reach, a, 1, 0), a)
        if law.normal > 0:
            law.add_stress(flux, window(midway, a, 0, 1), window(midway, a, 1, 0), a, width)
        conserved = conserved - h / width * np.diff(flux, axis=2 + a)
    return law.primitive(conserved)


def march(
    law: Gas | Water, grid: Grid, initial: np.ndarray, duration: float, intervals: int
) -> Frames:
    w, width, frames = np.moveaxis(initial, -1, 0).copy(), grid.length / grid.cells, []
    for _ in range(intervals):
        left = duration / intervals
        while left > 0:
            speed = sum(np.abs(u) + c for u, c in (law.speeds(w, a) for a in range(grid.axes)))
            rate = float(np.nanmax(speed)) / width + 2 * grid.axes * law.normal / width**2
            h = left / max(float(np.ceil(left * rate / COURANT)), 1)
            w, left = step(law, w, h, width), left - h
        frames.append(np.moveaxis(w, 0, -1))
    return frames


def compressible(
    fft: ModuleType, grid: Grid, inputs: Inputs, duration: float, _: int, intervals: int
) -> Frames:
    gas = Gas(float(inputs["eta"]), float(inputs["zeta"]))
    return march(gas, grid, inputs["initial"], duration, intervals)


def shallow_water(
    fft: ModuleType, grid: Grid, inputs: Inputs, duration: float, _: int, intervals: int
) -> Frames:
    return march(Water(), grid, inputs["initial"], duration, intervals)
