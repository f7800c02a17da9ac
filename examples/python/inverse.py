"""Learns a rod's diffusivity from noisy thermometer readings in a NumPy array."""

import numpy as np
import residua

t, x = np.linspace(0.1, 1, 10)[:, None], np.array([0.25, 0.5, 0.75])
noise = 0.002 * np.random.default_rng(0).normal(size=(10, 3))
readings = np.exp(-0.2 * np.pi**2 * t) * np.sin(np.pi * x) + noise

rod = {
    "fields": ["u"],
    "domain": {"t": [0, 1], "x": [0, 1]},
    "parameters": {"kappa": {"guess": 1, "min": 0}},
    "equations": {"heat": "u_t - kappa*u_xx"},
    "initial": {"u": "sin(pi*x)"},
    "boundary": [{"sides": ["x_min", "x_max"], "residual": "u"}],
}
run = residua.train(rod, data={"t": t, "x": x, "u": readings}, steps=150)

print(f"kappa = {run.parameters['kappa']:.4f} +- {run.parameter_errors['kappa']:.4f}")
flux = run.predict(t=0.5, x=0, expressions={"flux": "-kappa*u_x"})["flux"]
print(f"flux at the left end = {flux:.4f}")
run.plot().savefig("inverse.png")
