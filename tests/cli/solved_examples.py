"""Small data sets, solved with NumPy alone."""

import numpy as np


def waves(rng, cases, points, modes=3):
    """Random periodic functions of size about 1. Shape: [cases, points]."""
    k = np.arange(1, modes + 1)[:, None]
    phase = 2 * np.pi * (k * np.arange(points) / points + rng.random((cases, modes, 1)))
    return (rng.uniform(0.3, 1, (cases, modes, 1)) / k * np.cos(phase)).sum(1)


def media(rng, cases, x):
    """Random smooth functions of size about 1 on a square. Shape: [cases, x, x]."""
    basis = np.cos(np.pi * np.arange(1, 4)[:, None] * x + rng.uniform(0, 6, (cases, 3, 1)))
    return basis.swapaxes(1, 2) @ rng.normal(0, 0.5, (cases, 3, 3)) @ basis


def march(rate, state, duration, frames, substeps):
    """Classical RK4. Shape: [cases, frames, ...]."""
    h = duration / (frames - 1) / substeps
    states = [state]
    for _ in range(frames - 1):
        for _ in range(substeps):
            a = rate(state)
            b = rate(state + h / 2 * a)
            c = rate(state + h / 2 * b)
            state = state + h / 6 * (a + 2 * b + 2 * c + rate(state + h * c))
        states.append(state)
    return np.stack(states, 1)


def derivative(u, order, length=1.0):
    """Along the last axis, which is periodic."""
    k = 2j * np.pi * np.fft.rfftfreq(u.shape[-1], length / u.shape[-1])
    return np.fft.irfft(k**order * np.fft.rfft(u), u.shape[-1])


def burgers(initial, viscosity, duration, length=1.0, frames=5):
    def rate(u):
        return viscosity * derivative(u, 2, length) - derivative(u * u / 2, 1, length)

    return march(rate, initial, duration, frames, 60)


def sine_gordon(initial, speed, mu, duration, frames):
    def rate(w):
        u, v = w[..., 0], w[..., 1]
        return np.stack([v, speed**2 * derivative(u, 2) - mu * np.sin(u)], -1)

    return march(rate, initial, duration, frames, 20)


def two_field(initial, diffusions, k, duration):
    """By five-point differences on the cells of a unit square."""

    def rate(w):
        p = np.pad(w, [(0, 0), (1, 1), (1, 1), (0, 0)], "edge")
        around = p[:, 2:, 1:-1] + p[:, :-2, 1:-1] + p[:, 1:-1, 2:] + p[:, 1:-1, :-2]
        u, v = w[..., 0], w[..., 1]
        reaction = np.stack([u - u**3 - k - v, u - v], -1)
        return np.array(diffusions) * (around - 4 * w) * w.shape[1] ** 2 + reaction

    return march(rate, initial, duration, 3, 40)


def darcy(a, grid, harmonic=False, wall_offset=0.0):
    """-div(a grad u) = 1 on the unit square, for one medium, by a dense solve."""
    h = 1 / (len(a) - (grid == "nodes"))
    added = {"nodes": 0, "omit_far_boundary": (0, 1), "cell_centred": 1}[grid]
    a = np.pad(a, added, "edge")

    def conductances(a):
        p, q = a[1:, 1:-1], a[:-1, 1:-1]
        faces = 2 * p * q / (p + q) if harmonic else (p + q) / 2
        if grid == "cell_centred":
            faces[[0, -1]] *= h / (h / 2 + wall_offset)
        return faces / h**2

    cx, cy = conductances(a), conductances(a.T).T
    n = len(a) - 2
    index = np.arange(n * n).reshape(n, n)
    matrix = np.diag((cx[1:] + cx[:-1] + cy[:, 1:] + cy[:, :-1]).ravel())
    matrix[index[1:], index[:-1]] = matrix[index[:-1], index[1:]] = -cx[1:-1]
    matrix[index[:, 1:], index[:, :-1]] = matrix[index[:, :-1], index[:, 1:]] = -cy[:, 1:-1]
    u = np.linalg.solve(matrix, np.ones(n * n)).reshape(n, n)
    return np.pad(u, {"nodes": 1, "omit_far_boundary": (1, 0), "cell_centred": 0}[grid])
