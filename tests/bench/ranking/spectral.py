"""Spectral solvers for batches of cases, with Cox and Matthews' fourth-order exponential steps.

Each takes `steps` steps in each of `intervals` equal intervals, in the precision of its inputs, and
returns the frame after each interval. `fft` is scipy.fft, or numpy.fft, which is slower.
"""

from collections.abc import Callable
from types import ModuleType

import numpy as np
from grids import Grid, series

Inputs = dict[str, np.ndarray]
Frames = list[np.ndarray]
Map = Callable[[np.ndarray], np.ndarray]


def exponential_steps(
    v: np.ndarray, linear: np.ndarray, rest: Map, duration: float, steps: int, intervals: int
) -> Frames:
    """v' = linear v + rest(v), for a diagonal linear part."""
    h = duration / (steps * intervals)
    z = h * linear.astype(np.result_type(linear, float))
    is_small = np.abs(z) < 1e-3
    safe = np.where(is_small, 1, z)
    phi1 = np.where(is_small, 1 + z / 2 + z * z / 6, np.expm1(safe) / safe)
    phi2 = np.where(is_small, 1 / 2 + z / 6, (phi1 - 1) / safe)
    phi3 = np.where(is_small, 1 / 6 + z / 24, (phi2 - 1 / 2) / safe)
    # Factors below rounding become zero, since denormal numbers are slow.
    half = np.where(z.real > -30, np.exp(z / 2), 0)
    factors = [half, half * half, h * phi1 / (1 + half), h * (phi1 - 3 * phi2 + 4 * phi3)]
    factors += [h * (2 * phi2 - 4 * phi3), h * (4 * phi3 - phi2)]
    half, whole, q, first, middle, last = (factor.astype(v.dtype) for factor in factors)
    frames = []
    for _ in range(intervals):
        for _ in range(steps):
            at_v, decayed = rest(v), half * v
            a = decayed + q * at_v
            at_a = rest(a)
            at_b = rest(decayed + q * at_a)
            at_c = rest(half * a + q * (2 * at_b - at_v))
            v = whole * v + first * at_v + middle * (at_a + at_b) + last * at_c
        frames.append(v)
    return frames


def wavenumbers(grid: Grid) -> np.ndarray:
    return 2 * np.pi / grid.length * np.fft.fftfreq(grid.cells, 1 / grid.cells)


def advected(fft: ModuleType, grid: Grid, initial: np.ndarray, linear: Map, *time: float) -> Frames:
    """u_t + u u_x = linear(k) u."""
    k, v = np.abs(wavenumbers(grid)[: grid.cells // 2 + 1]), fft.rfft(initial)
    slope = (-0.5j * k * (k < k[-1])).astype(v.dtype)
    frames = exponential_steps(v, linear(k), lambda v: slope * fft.rfft(fft.irfft(v) ** 2), *time)
    return [fft.irfft(frame) for frame in frames]


def burgers(fft: ModuleType, grid: Grid, inputs: Inputs, *time: float) -> Frames:
    viscosity = inputs["viscosity"][:, None]
    return advected(fft, grid, inputs["initial"], lambda k: -viscosity * k**2, *time)


def kuramoto_sivashinsky(fft: ModuleType, grid: Grid, inputs: Inputs, *time: float) -> Frames:
    return advected(fft, grid, inputs["initial"], lambda k: k**2 - k**4, *time)


def sine_gordon(fft: ModuleType, grid: Grid, inputs: Inputs, *time: float) -> Frames:
    """With omega^2 = c^2 k^2 + 1, z = v + i omega u obeys z' = i omega z + u - mu sin(u)."""
    initial, mu = inputs["initial"], inputs["mu"][:, None]
    omega = np.hypot(inputs["wave_speed"][:, None] * wavenumbers(grid), 1).astype(initial.dtype)
    inverse = 1 / omega

    def rest(z: np.ndarray) -> np.ndarray:
        u = fft.ifft(z * inverse).imag
        return fft.fft(u - mu * np.sin(u))

    z = fft.fft(initial[..., 1]) + 1j * omega * fft.fft(initial[..., 0])
    frames = exponential_steps(z, 1j * omega, rest, *time)
    return [np.stack([fft.ifft(z * inverse).imag, fft.ifft(z).real], -1) for z in frames]


def navier_stokes(fft: ModuleType, grid: Grid, inputs: Inputs, *time: float) -> Frames:
    """The advection is (d_xx - d_yy)(u v) + d_xy (v^2 - u^2), which takes four transforms."""
    w, forcing = fft.rfft2(inputs["initial"]), fft.rfft2(inputs["forcing"])
    k = wavenumbers(grid)
    squares = k[:, None] ** 2 + k[: grid.cells // 2 + 1] ** 2
    k[grid.cells // 2] = 0
    kx, ky = k[:, None], k[: grid.cells // 2 + 1]
    stream = 1j / np.where(squares > 0, squares, np.inf)
    symbols = (ky * stream, -kx * stream, kx**2 - ky**2, kx * ky)
    to_u, to_v, of_product, of_squares = (symbol.astype(w.dtype) for symbol in symbols)

    def rest(w: np.ndarray) -> np.ndarray:
        u, v = fft.irfft2(to_u * w), fft.irfft2(to_v * w)
        return forcing + of_product * fft.rfft2(u * v) + of_squares * fft.rfft2(v * v - u * u)

    frames = exponential_steps(w, -inputs["viscosity"] * squares, rest, *time)
    return [fft.irfft2(frame) for frame in frames]


def wall_transforms(kind: str, grid: Grid, dtype: np.dtype) -> tuple[Map, Map, np.ndarray]:
    """To coefficients and back, and |k|^2. On these small grids products beat fast transforms."""
    basis, k = series(kind, grid.places, grid.points - 2 * (kind == "sine"))
    forward, backward = (basis / (basis**2).sum(0)).T.astype(dtype), basis.astype(dtype)
    squares = (k[:, None] ** 2 + k**2) / grid.length**2
    return (lambda u: forward @ u @ forward.T), (lambda v: backward @ v @ backward.T), squares


def two_field(fft: ModuleType, grid: Grid, inputs: Inputs, *time: float) -> Frames:
    initial = np.moveaxis(inputs["initial"], -1, 0).copy()
    analyse, synthesise, squares = wall_transforms("cosine", grid, initial.dtype)

    def rest(both: np.ndarray) -> np.ndarray:
        u = synthesise(both[0])
        return np.stack([-analyse(u * u * u + inputs["k"]) - both[1], both[0]])

    linear = np.stack([1 - inputs["diffusion_u"] * squares, -1 - inputs["diffusion_v"] * squares])
    frames = exponential_steps(analyse(initial), linear[:, None], rest, *time)
    return [np.moveaxis(synthesise(frame), 0, -1) for frame in frames]


def allen_cahn(fft: ModuleType, grid: Grid, inputs: Inputs, *time: float) -> Frames:
    """u_t = diffusion Lap u + rate (u - u^3), with u = 0 on the walls."""
    analyse, synthesise, squares = wall_transforms("sine", grid, inputs["initial"].dtype)

    def rest(v: np.ndarray) -> np.ndarray:
        u = synthesise(v)
        return -inputs["rate"] * analyse(u * u * u)

    linear = inputs["rate"] - inputs["diffusion"] * squares
    frames = exponential_steps(analyse(inputs["initial"]), linear, rest, *time)
    return [synthesise(frame) for frame in frames]
