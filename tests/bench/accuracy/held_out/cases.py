"""The problems that judge the default solver. Do not tune on them."""

from pathlib import Path

import numpy as np
from case import Case
from radau import integrate

HERE = Path(__file__).resolve().parent
PINNACLE = HERE.parents[4] / "shared" / "data" / "pinnacle"


def pendulum():
    t = np.linspace(0, 25, 1001)
    angle, _ = integrate(lambda angle, speed: (speed, -9.81 * np.sin(angle)), [2, 0], t)
    return {"t": t, "theta": angle}


def van_der_pol():
    t = np.linspace(0, 30, 1501)
    u, _ = integrate(lambda u, v: (v, 20 * (1 - u**2) * v - u), [2, 0], t)
    return {"t": t, "u": u}


def lorenz():
    def rate(x, y, z):
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    t = np.linspace(0, 3, 601)
    x, y, z = integrate(rate, [-8, 7, 27], t)
    return {"t": t, "X": x, "Y": y, "Z": z}


def lid_driven():
    """PINNacle's COMSOL solution, good to 2e-4. Its nodes are a tensor grid but for rounding."""
    rows = np.loadtxt(PINNACLE / "lid_driven_a4.dat", comments="%", encoding="utf-8")
    (x, i), (y, j) = (np.unique(axis.round(9), return_inverse=True) for axis in rows.T[:2])
    u, v, p = rows[np.lexsort((j, i)), 2:].T.reshape(3, len(x), len(y))
    return {"x": x, "y": y, "u": u, "v": v, "p": p}


CASES = [
    Case(HERE / "pendulum.toml", truth=pendulum),
    Case(HERE / "van-der-pol.toml", truth=van_der_pol),
    Case(HERE / "boundary-layer.toml"),
    Case(HERE / "poisson-multiscale.toml"),
    Case(HERE / "beam.toml"),
    Case(HERE / "schroedinger.toml"),
    Case(HERE / "heated-block.toml"),
    Case(HERE / "advection.toml"),
    Case(HERE / "sine-gordon.toml"),
    Case(HERE / "taylor-green.toml"),
    Case(
        HERE / "inverse-lorenz.toml",
        truth=lorenz,
        parameters={"sigma": 10, "rho": 28, "beta": 8 / 3},
    ),
    Case(HERE / "pinnacle-heat-multiscale.toml"),
    Case(HERE / "pinnacle-inverse-poisson.toml"),
    Case(HERE / "pinnacle-lid-driven.toml", truth=lid_driven),
]
