"""The benchmark's libraries: each one's equation, grid, random inputs and independent solver."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from types import ModuleType

import conservation
import elliptic
import numpy as np
import spectral
from grids import Grid, random_fields
from spectral import Frames, Inputs

Random = np.random.Generator


@dataclass(frozen=True)
class Row:
    name: str
    attributes: dict[str, object]
    grid: Grid
    draw: Callable[[Random, Grid, int], Inputs]
    solver: Callable[[ModuleType, Grid, Inputs, float, int, int], Frames]
    # The truth has so many times the grid's cells, and these steps to an interval, or iterations.
    # No steps stand for a solver that chooses its own.
    fineness: int
    steps: int
    # Each of the solved inputs recurs among the cases, with other errors of the models.
    solved: int
    cases: int
    duration: float = 0.0
    intervals: int = 1
    # How a direct solve changes grids: by a series of this kind, by cubics, or by averages.
    transfer: str = "cubics"

    def is_named_by(self, word: str) -> bool:
        return word in (self.name, self.attributes["physics"])


def burgers_inputs(random: Random, grid: Grid, count: int, terms: int, decay: float) -> Inputs:
    return {
        "initial": 0.5 * random_fields(random, grid, count, "fourier", terms, decay),
        "viscosity": np.exp(random.uniform(np.log(0.003), np.log(0.03), count)),
    }


def sine_gordon_inputs(random: Random, grid: Grid, count: int) -> Inputs:
    u, v = (random_fields(random, grid, count, "fourier", 13, 1) for _ in range(2))
    return {
        "initial": np.stack([1.5 * u, 0.5 * v], -1),
        "wave_speed": random.uniform(0.8, 1.2, count),
        "mu": random.uniform(0.5, 2.5, count),
    }


def flow_inputs(random: Random, grid: Grid, count: int, terms: int, decay: float) -> Inputs:
    angle = 2 * np.pi * (grid.places[:, None] + grid.places)
    return {
        "initial": 1.5 * random_fields(random, grid, count, "fourier", terms, decay),
        "viscosity": np.array(1e-3),
        "forcing": np.stack([0.1 * (np.sin(angle) + np.cos(angle))] * count),
    }


def mask_inputs(random: Random, grid: Grid, count: int) -> Inputs:
    diffusion = np.where(random_fields(random, grid, count, "cosine", 48, 2) > 0, 12.0, 3.0)
    return {"diffusion": diffusion, "forcing": np.ones_like(diffusion)}


def reaction_inputs(random: Random, grid: Grid, count: int) -> Inputs:
    return {
        "diffusion": np.exp(0.5 * random_fields(random, grid, count, "cosine", 4, 1)),
        "forcing": 80 * random_fields(random, grid, count, "sine", 7, 1),
        "lambda": random.uniform(0.5, 2, count),
        "gamma": random.uniform(5, 10, count),
    }


def charge_inputs(random: Random, grid: Grid, count: int) -> Inputs:
    given = reaction_inputs(random, grid, count)
    return {"a": given["diffusion"], "f": given["forcing"], "screening": np.array(20.0)}


def two_field_inputs(random: Random, grid: Grid, count: int) -> Inputs:
    both = [0.5 * random_fields(random, grid, count, "cosine", 24, 1) for _ in range(2)]
    rates = {"diffusion_u": 1e-3, "diffusion_v": 5e-3, "k": 5e-3}
    return {"initial": np.stack(both, -1)} | {name: np.array(rate) for name, rate in rates.items()}


def gas_inputs(random: Random, grid: Grid, count: int, size: float, viscosity: float) -> Inputs:
    waves = [size * random_fields(random, grid, count, "fourier", 7, 1.5) for _ in range(4)]
    fields = [np.exp(waves[0]), np.exp(waves[1]), *waves[2 : 2 + grid.axes]]
    return {
        "initial": np.stack(fields, -1),
        "eta": np.array(viscosity),
        "zeta": np.array(viscosity),
    }


def flame_inputs(random: Random, grid: Grid, count: int) -> Inputs:
    return {"initial": random_fields(random, grid, count, "fourier", 13, 0.5)}


def phase_inputs(random: Random, grid: Grid, count: int) -> Inputs:
    initial = 0.5 * random_fields(random, grid, count, "sine", 8, 1)
    return {"initial": initial, "diffusion": np.array(0.02), "rate": np.array(8.0)}


def dam_inputs(random: Random, grid: Grid, count: int, width: float) -> Inputs:
    dam, height = random.uniform(0.3, 0.7, (count, 1)), random.uniform(0.5, 1.5, (count, 1))
    depth = 1 + height * (1 + np.tanh((dam - grid.places) / width)) / 2
    depth += 0.05 * random_fields(random, grid, count, "cosine", 5, 1)
    return {"initial": np.stack([depth, 0 * depth], -1)}


WALLS = 'boundary = [{ sides = ["x_min", "x_max", "y_min", "y_max"], residual = "u" }]\n'

KURAMOTO_SIVASHINSKY = """fields = ["u"]
domain = { t = [0, 10], x = [0, 32], periodic = ["x"] }
equations = { pde = "u_t + u*u_x + u_xx + u_xxxx" }
"""

ALLEN_CAHN = f"""fields = ["u"]
domain = {{ t = [0, 0.5], x = [0, 1], y = [0, 1] }}
parameters = {{ diffusion = 1, rate = 1 }}
equations = {{ pde = "u_t - diffusion*(u_xx + u_yy) - rate*(u - u^3)" }}
{WALLS}"""

POISSON_BOLTZMANN = f"""fields = ["u"]
domain = {{ x = [0, 1], y = [0, 1] }}
parameters = {{ a = 1, f = 0, screening = 1 }}
equations = {{ pde = "-diff(a*u_x, x) - diff(a*u_y, y) + screening*sinh(u) - f" }}
{WALLS}"""

SHALLOW_WATER = """fields = ["h", "q"]
domain = { t = [0, 0.6], x = [0, 1] }
equations = { mass = "h_t + diff(q, x)", momentum = "q_t + diff(q^2/h + h^2/2, x)" }
boundary = [{ sides = ["x_min", "x_max"], residual = "q" }]
"""

BURGERS = Row(
    "burgers",
    {"physics": "burgers", "length": 1.0, "duration": 0.5},
    Grid("periodic", 128),
    partial(burgers_inputs, terms=13, decay=1),
    spectral.burgers,
    fineness=8,
    steps=32,
    solved=64,
    cases=1024,
    duration=0.5,
    intervals=16,
    transfer="fourier",
)

NAVIER_STOKES = Row(
    "navier_stokes",
    {"physics": "navier_stokes", "length_x": 1.0, "length_y": 1.0, "duration": 3.0},
    Grid("periodic", 64, axes=2),
    partial(flow_inputs, terms=41, decay=2),
    spectral.navier_stokes,
    fineness=2,
    steps=64,
    solved=16,
    cases=128,
    duration=3,
    intervals=5,
    transfer="fourier",
)

DARCY = Row(
    "darcy_32",
    {"physics": "darcy", "face_average": "harmonic"},
    Grid("nodes", 31, axes=2),
    mask_inputs,
    elliptic.darcy,
    fineness=8,
    steps=14,
    solved=64,
    cases=1024,
    transfer="averages",
)

REACTION_DIFFUSION = Row(
    "reaction_diffusion_128",
    {"physics": "reaction_diffusion"},
    Grid("nodes", 128, axes=2),
    reaction_inputs,
    elliptic.reaction_diffusion,
    fineness=3,
    steps=18,
    solved=16,
    cases=128,
)

COMPRESSIBLE = Row(
    "compressible_1d",
    {"physics": "compressible", "length_x": 1.0, "duration": 0.5, "boundary": "periodic"},
    Grid("centres", 128, wraps=True),
    partial(gas_inputs, size=0.25, viscosity=0.0),
    conservation.compressible,
    fineness=7,
    steps=0,
    solved=24,
    cases=192,
    duration=0.5,
    intervals=10,
    transfer="averages",
)

DAM = Row(
    "shallow_water",
    {"physics": "equation", "problem": SHALLOW_WATER},
    Grid("nodes", 128),
    partial(dam_inputs, width=0.03),
    conservation.shallow_water,
    fineness=8,
    steps=0,
    solved=24,
    cases=96,
    duration=0.6,
    intervals=10,
    transfer="averages",
)

ROWS = [
    BURGERS,
    # In the rough rows, and for masks, the library's grid under-resolves the inputs.
    replace(
        BURGERS,
        name="burgers_rough",
        grid=Grid("periodic", 32),
        draw=partial(burgers_inputs, terms=201, decay=1.5),
        fineness=32,
    ),
    Row(
        "sine_gordon",
        {"physics": "sine_gordon", "length": 2 * np.pi, "duration": 2.0},
        Grid("periodic", 64, length=2 * np.pi),
        sine_gordon_inputs,
        spectral.sine_gordon,
        fineness=4,
        steps=8,
        solved=64,
        cases=1024,
        duration=2,
        intervals=20,
        transfer="fourier",
    ),
    NAVIER_STOKES,
    replace(
        NAVIER_STOKES,
        name="navier_stokes_rough",
        grid=Grid("periodic", 32, axes=2),
        draw=partial(flow_inputs, terms=101, decay=1.75),
        fineness=4,
        cases=256,
    ),
    DARCY,
    replace(
        DARCY,
        name="darcy_421",
        grid=Grid("nodes", 420, axes=2),
        fineness=2,
        solved=6,
        cases=24,
    ),
    REACTION_DIFFUSION,
    replace(
        REACTION_DIFFUSION,
        name="reaction_diffusion_512",
        grid=Grid("nodes", 512, axes=2),
        fineness=2,
        solved=4,
        cases=16,
    ),
    Row(
        "two_field",
        {"physics": "two_field", "length_x": 2.0, "length_y": 2.0, "duration": 2.5},
        Grid("centres", 64, axes=2, length=2),
        two_field_inputs,
        spectral.two_field,
        fineness=3,
        steps=3,
        solved=16,
        cases=64,
        duration=2.5,
        intervals=10,
        transfer="cosine",
    ),
    COMPRESSIBLE,
    replace(
        COMPRESSIBLE,
        name="compressible_2d",
        attributes=COMPRESSIBLE.attributes | {"length_y": 1.0, "duration": 0.25},
        grid=Grid("centres", 32, axes=2, wraps=True),
        draw=partial(gas_inputs, size=0.1, viscosity=1e-3),
        fineness=5,
        solved=6,
        cases=48,
        duration=0.25,
        intervals=5,
        transfer="cubics",
    ),
    Row(
        "kuramoto_sivashinsky",
        {"physics": "equation", "problem": KURAMOTO_SIVASHINSKY},
        Grid("periodic", 64, length=32),
        flame_inputs,
        spectral.kuramoto_sivashinsky,
        fineness=4,
        steps=40,
        solved=64,
        cases=512,
        duration=10,
        intervals=10,
        transfer="fourier",
    ),
    Row(
        "allen_cahn",
        {"physics": "equation", "problem": ALLEN_CAHN},
        Grid("nodes", 64, axes=2),
        phase_inputs,
        spectral.allen_cahn,
        fineness=2,
        steps=16,
        solved=4,
        cases=16,
        duration=0.5,
        intervals=5,
        transfer="sine",
    ),
    Row(
        "poisson_boltzmann",
        {"physics": "equation", "problem": POISSON_BOLTZMANN},
        Grid("nodes", 128, axes=2),
        charge_inputs,
        elliptic.poisson_boltzmann,
        fineness=4,
        steps=16,
        solved=4,
        cases=24,
    ),
    DAM,
    replace(DAM, name="shallow_water_rough", draw=partial(dam_inputs, width=1e-4)),
]
