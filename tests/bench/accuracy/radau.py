"""Solves y' = f(y), stiff or not, to near rounding error and independently of the program."""

import numpy as np
from numpy.polynomial import legendre

# Radau IIA with five stages, of order 9: collocation at the roots of P_5 - P_4 on [-1, 1].
STAGES = 5
NODES = legendre.legroots([0] * (STAGES - 1) + [-1, 1]).real
INTEGRALS = legendre.legval(NODES, legendre.legint(np.eye(STAGES), lbnd=-1)).T
BUTCHER = INTEGRALS @ np.linalg.inv(legendre.legvander(NODES, STAGES - 1)) / 2


def step(rate, y, h):
    """Solves Z = h A f(y + Z) by simplified Newton steps; the Jacobian is by a complex step."""
    jacobian = np.array(rate(*(y[:, None] + 1e-30j * np.eye(len(y))))).imag / 1e-30
    inverse = np.linalg.inv(np.eye(len(y) * STAGES) - h * np.kron(jacobian, BUTCHER))
    z = np.zeros((len(y), STAGES))
    for _ in range(8):
        defect = z - h * np.array(rate(*(y[:, None] + z))) @ BUTCHER.T
        z -= (inverse @ defect.ravel()).reshape(z.shape)
    return y + z[:, -1]


def advance(rate, y, h):
    """Halves h until one step and two half steps agree."""
    with np.errstate(all="ignore"):  # Newton's method may diverge on a step that is too long.
        whole, halves = step(rate, y, h), step(rate, step(rate, y, h / 2), h / 2)
        if np.abs(whole - halves).max() <= 1e-14 * np.abs(y).max():
            return halves
    return advance(rate, advance(rate, y, h / 2), h / 2)


def integrate(rate, start, times):
    """y[component, time], where `rate` takes the components and returns their derivatives."""
    states = [np.array(start, dtype=np.float64)]
    for h in np.diff(times):
        states.append(advance(rate, states[-1], h))
    return np.array(states).T
