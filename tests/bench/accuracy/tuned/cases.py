"""The problems on which the default solver may be tuned."""

from pathlib import Path

import numpy as np
from case import Case
from radau import integrate

HERE = Path(__file__).parent


def robertson():
    def rate(a, b, c):
        first, third = -0.04 * a + 1e4 * b * c, 3e7 * b**2
        return first, -first - third, third

    t = np.linspace(0, 40, 1001)
    a, b, c = integrate(rate, [1, 0, 0], t)
    return {"t": t, "a": a, "b": b, "c": c}


CASES = [
    Case("burgers"),
    Case("wave"),
    Case("allen-cahn"),
    Case("kdv"),
    Case("cavity"),
    Case(
        "gray-scott",
        settings=["domain.t=[0,0.2]", "reference.grid=[11,64,64]"],
        # The shipped settings train the first of ten windows, which is now the whole span.
        baseline_settings=["train.windows=1", "windows.score_end=true"],
    ),
    Case("heated-rod", settings=['score.rise="T - air"']),
    Case("poisson-3d"),
    Case("inverse-transport", parameters={"c": 0.7, "D": 0.02}),
    Case(HERE / "kovasznay.toml"),
    Case(HERE / "robertson.toml", truth=robertson),
    Case(HERE / "helmholtz.toml"),
    Case(HERE / "poisson-5d.toml"),
    Case("boundary-layers"),
    Case("plate"),
    Case("annulus"),
    Case("four-holes"),
    Case("cylinder"),
]
