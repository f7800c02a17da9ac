"""-div(a grad u) + g(u) = f on the unit square, with u = 0 on the walls, for batches of cases.

Five-point differences, solved by `steps` iterations of nonlinear conjugate gradients that are
preconditioned by a fast Poisson solve. That is several times faster than SciPy's sparse LU.
"""

from collections.abc import Callable
from types import ModuleType

import numpy as np
from grids import Grid, series
from spectral import Frames, Inputs, Map

Reaction = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # g(u) and g'(u)
INNER = np.s_[:, 1:-1, 1:-1]


def poisson_solver(fft: ModuleType, cells: int, dtype: np.dtype) -> Map:
    sines, k = series("sine", np.arange(1, cells) / cells, cells - 1)
    line = (2 * cells * np.sin(k / (2 * cells))) ** 2
    inverse = (1 / (line[:, None] + line)).astype(dtype)
    if cells > 128:
        return lambda r: fft.idstn(inverse * fft.dstn(r, 1, axes=(1, 2)), 1, axes=(1, 2))
    sines = (sines * np.sqrt(2 / cells)).astype(dtype)
    return lambda r: sines @ (inverse * (sines @ r @ sines)) @ sines


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("cxy,cxy->c", a, b)[:, None, None]


def solve(
    fft: ModuleType, a: np.ndarray, f: np.ndarray, reaction: Reaction | None, steps: int
) -> Frames:
    """Without a reaction, a may jump, and has harmonic face averages."""
    cells = a.shape[1] - 1
    sides = [(a[:, :-1, 1:-1], a[:, 1:, 1:-1]), (a[:, 1:-1, :-1], a[:, 1:-1, 1:])]
    along_x, along_y = (
        cells**2 * ((p + q) / 2 if reaction else 2 * p * q / (p + q)) for p, q in sides
    )
    poisson = poisson_solver(fft, cells, a.dtype)
    scale = a[INNER] ** -0.5 if reaction else None
    u, framed = np.zeros_like(a), np.zeros_like(a)
    r = linear_part = f[INNER]
    direction, slope, earlier, last = 0, 0, 0 * r, 1
    tiny = np.finfo(a.dtype).tiny  # A residual may reach exactly zero.
    for _ in range(steps):
        if reaction:
            value, slope = reaction(u[INNER])
            r = linear_part - value
        z = scale * poisson(scale * r) if reaction else poisson(r)
        size = dot(r, z)
        direction = z + np.maximum(size - dot(earlier, z), 0) / last * direction
        earlier, last = r, size + tiny
        framed[INNER] = direction
        product = -np.diff(along_x * np.diff(framed[:, :, 1:-1], axis=1), axis=1)
        product -= np.diff(along_y * np.diff(framed[:, 1:-1], axis=2), axis=2)
        curved = product + slope * direction if reaction else product
        length = dot(r, direction) / (dot(direction, curved) + tiny)
        u += length * framed
        r = linear_part = linear_part - length * product
    return [u]


def darcy(fft: ModuleType, grid: Grid, inputs: Inputs, _: float, steps: int, __: int) -> Frames:
    return solve(fft, inputs["diffusion"], inputs["forcing"], None, steps)


def reaction_diffusion(
    fft: ModuleType, grid: Grid, inputs: Inputs, _: float, steps: int, __: int
) -> Frames:
    linear, gamma = (inputs[name][:, None, None] for name in ("lambda", "gamma"))

    def cubic(u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        square = gamma * u * u
        return (linear + square) * u, linear + 3 * square

    return solve(fft, inputs["diffusion"], inputs["forcing"], cubic, steps)


def poisson_boltzmann(
    fft: ModuleType, grid: Grid, inputs: Inputs, _: float, steps: int, __: int
) -> Frames:
    def screening(u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return inputs["screening"] * np.sinh(u), inputs["screening"] * np.cosh(u)

    return solve(fft, inputs["a"], inputs["f"], screening, steps)
