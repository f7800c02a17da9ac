"""Writes the data of the cases whose own PINNacle keeps in files. Run it to make them again."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

HERE = Path(__file__).resolve().parent
Array = NDArray[np.float64]


def periodic_flow(random: np.random.Generator, points: int = 32, modes: int = 4) -> Array:
    """Random waves that reach 2, around a random mean, over one period without its far end."""
    angle = 2 * np.pi * np.arange(points) / points
    waves = np.exp(1j * np.outer(angle, np.arange(-modes, modes + 1)))
    real, imaginary = random.normal(size=(2, 2 * modes + 1, 2 * modes + 1))
    flow: Array = (waves @ (real + 1j * imaginary) @ waves.T).real
    return 2 * flow / float(np.abs(flow).max()) + random.uniform(-1, 1)


def medium(random: np.random.Generator, points: int = 65, modes: int = 16) -> Array:
    """The exponential of a Gaussian field of deviation 1/2, with the spectrum (pi^2 k^2 + 9)^-4."""
    k = np.arange(modes)
    waves = np.cos(np.pi * np.outer(np.linspace(0, 1, points), k))
    sizes = (np.pi**2 * (k[:, None] ** 2 + k**2) + 9) ** -2
    field = waves @ (sizes * random.normal(size=sizes.shape)) @ waves.T
    return np.array(np.exp((field - field.mean()) / field.std() / 2))


def write_columns(name: str, **columns: Array) -> None:
    rows = np.column_stack([column.ravel() for column in columns.values()])
    np.savetxt(HERE / name, rows, fmt="%.4g", delimiter=",", header=",".join(columns), comments="")


def main() -> None:
    random = np.random.default_rng(0)
    for name in ("burgers-2d-u", "burgers-2d-v"):
        np.save(HERE / name, periodic_flow(random).astype(np.float32))
    for name in ("heat-varying", "wave-varying"):
        np.save(HERE / name, medium(random).astype(np.float32))

    x, y = np.meshgrid(*2 * [np.linspace(-8, 8, 5)], indexing="ij")
    level, bump = random.normal(size=(2, 5, 5))
    a = 10 ** random.uniform(0, 1, size=(5, 5))
    write_columns("poisson-tiles.csv", x=x, y=y, a=a, level=level, bump=bump)

    x, y = np.meshgrid(*2 * [np.linspace(0, 1, 50).round(4)], indexing="ij")
    u = np.sin(np.pi * x) * np.sin(np.pi * y)
    write_columns("inverse-poisson.csv", x=x, y=y, u=u + random.normal(0, 0.1, u.shape))

    t, x, y = random.uniform([0, -1, -1], 1, size=(2500, 3)).round(3).T
    u = np.exp(-t) * np.sin(np.pi * x) * np.sin(np.pi * y)
    write_columns("inverse-heat.csv", t=t, x=x, y=y, u=u + random.normal(0, 0.1, u.shape))


if __name__ == "__main__":
    main()
