"""How often a learned parameter lies within 1.96 standard errors of its true value.

Each trial draws new noise for the same observations, and trains with no settings.
"""

import json
import subprocess

import numpy as np

COOLING = """
fields = ["T"]
domain.t = [0, 4]
parameters = { k = { guess = 2, min = 0 }, air = { guess = 0 } }
equations.rate = "T_t + k*(T - air)"
initial.T = 1
"""
TRANSPORT = """
fields = ["u"]
domain = { t = [0, 1], x = [-1, 1], periodic = ["x"] }
parameters = { c = { guess = 0.2 }, D = { guess = 0.1, min = 0 } }
equations.pde = "u_t + c*u_x - D*u_xx"
initial.u = "sin(pi*x)"
"""


def cooling(random):
    """With two kinds of observation, whose noise differs."""
    t = np.linspace(0.1, 4, 25)
    excess = 0.7 * np.exp(-0.8 * t)
    noise = random.normal(size=(2, t.size))
    return {"t": t, "T": 0.3 + excess + 0.01 * noise[0], "T_t": -0.8 * excess + 0.03 * noise[1]}


def transport(random):
    t, x = random.uniform(0, 1, 60), random.uniform(-1, 1, 60)
    u = np.exp(-0.05 * np.pi**2 * t) * np.sin(np.pi * (x - 0.7 * t))
    return {"t": t, "x": x, "u": u + 0.02 * random.normal(size=t.size)}


PROBLEMS = {
    "cooling": (COOLING, cooling, {"k": 0.8, "air": 0.3}),
    "transport": (TRANSPORT, transport, {"c": 0.7, "D": 0.05}),
}


def deviations(program, name, seed, scratch):
    """Of each parameter from its true value, in standard errors."""
    text, observe, truth = PROBLEMS[name]
    columns = observe(np.random.default_rng(seed))
    rows, header = np.column_stack(list(columns.values())), ",".join(columns)
    np.savetxt(scratch / "readings.csv", rows, delimiter=",", header=header, comments="")
    problem = scratch / "inverse.toml"
    problem.write_text(text + 'data = [{ file = "readings.csv" }]\nreference.solver = "none"\n')
    words = [program, "train", problem, "--seed", str(seed), "--threads", "1", "--json"]
    run = json.loads(subprocess.run(words, capture_output=True, text=True, check=True).stdout)
    return [(run["parameters"][p] - truth[p]) / run["parameter_errors"][p] for p in truth]


def report(program, trials, scratch):
    for name in PROBLEMS:
        z = np.array([deviations(program, name, seed, scratch) for seed in range(trials)])
        print(
            f"- {name}: {np.sum(np.abs(z) <= 1.96)} of {z.size} intervals hold the true value; "
            f"the deviations' RMS is {np.sqrt(np.mean(z**2)):.2f} standard errors",
            flush=True,
        )
