"""The exact solution of the Burgers benchmark, independent of the program."""

import numpy as np


def cole_hopf(t, x, nu):
    """u[t, x] with u_t + u u_x = nu u_xx and u(0, x) = -sin(pi x).

    By the Cole-Hopf transform, u is the mean of -sin(pi y) under the weight
    exp(-(x - y)^2 / (4 nu t) - cos(pi y) / (2 pi nu)). The weight is smooth and decays fast, so the
    trapezoidal rule in z = (x - y) / sqrt(4 nu t) converges geometrically.
    """
    x = np.asarray(x, dtype=np.float64)
    reach = np.sqrt(1 / (np.pi * nu) + 40)  # Beyond it, the weight is below exp(-40) of its peak.
    rows = []
    for time in np.asarray(t, dtype=np.float64):
        spacing = 0.4 / np.sqrt(1 + np.pi * time)
        z = np.arange(-reach, reach + spacing, spacing)
        y = x[:, None] - np.sqrt(4 * nu * time) * z
        exponent = -(z**2) - np.cos(np.pi * y) / (2 * np.pi * nu)
        weight = np.exp(exponent - exponent.max(axis=1, keepdims=True))
        rows.append(-(weight * np.sin(np.pi * y)).sum(axis=1) / weight.sum(axis=1))
    return np.array(rows)
