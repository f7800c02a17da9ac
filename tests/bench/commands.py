"""Times every command on a usual input and on one ten times as large, in CPU seconds."""

import os
import tempfile
from pathlib import Path

import numpy as np
from program import print_row, residua, settings

PROBLEM = """
fields = ["u"]
domain = { t = [0, 1], x = [0, 2], periodic = ["x"] }
parameters.nu = 0.05
equations.pde = "u_t + 0.7*u_x - nu*u_xx - u*(1 - u)"
initial.u = "0.4 + 0.3*sin(pi*x)"
"""
INVERSE = """
fields = ["u"]
domain = { t = [0, 1], x = [0, 2], periodic = ["x"] }
parameters.nu = { guess = 0.2 }
equations.pde = "u_t - nu*u_xx"
initial.u = "sin(pi*x)"
data = [{ file = "seen.csv" }]
"""
STUDY = """
kind = "training"
problem = "fisher.toml"
model = { width = 8, depth = 2 }
train = { optimizer = "adam", steps = 20, batch = 64 }
grid.train.lr = [0.01, 0.03]
report.baseline.train.lr = 0.01
"""


def write_inputs(factor):
    random = np.random.default_rng(0)
    for name, text in (("fisher", PROBLEM), ("inverse", INVERSE), ("study", STUDY)):
        Path(f"{name}.toml").write_text(text)
    t, x = random.random((2, 20_000 * factor)) * [[1], [2]]
    seen = np.c_[t, x, np.exp(-0.05 * np.pi**2 * t) * np.sin(np.pi * x)]
    np.savetxt("seen.csv", seen, delimiter=",", header="t,x,u", comments="")

    # Heat on a circle is Burgers' equation at a small amplitude.
    x, t = np.arange(64) / 64, np.linspace(0, 0.5, 9)[:, None]
    amplitudes, phases = random.random((2, 200 * factor, 1, 1))
    wave = 1e-3 * (1 + amplitudes) * np.sin(2 * np.pi * (x + phases))
    np.savez("inputs.npz", initial=wave[:, 0])
    frames = {f"m{k}": wave * np.exp(-0.79 * (1 + 0.03 * k) * t) for k in range(8)}
    np.savez("models.npz", **frames)


def commands(factor):
    grid = f"reference.grid=[201,{512 * factor}]"
    seeds = settings(f"seeds={list(range(3 * factor))}")
    physics = ["burgers", "--inputs", "inputs.npz", *settings("length=1", "duration=0.5")]
    models = [f"--model=m{k}=models.npz:m{k}" for k in range(8)]
    return {
        "`check`, 20,000 observations": ["check", "inverse.toml"],
        "`train` on them, 30 steps": ["train", "inverse.toml", "--steps", 30, "--out", "fit.h5"],
        "`reference`, 100,000 points": ["reference", "fisher.toml", "--set", grid, "--out", "r.h5"],
        "`train`, scored on them": [
            "train",
            "fisher.toml",
            "--set",
            grid,
            "--steps",
            30,
            "--out",
            "run.h5",
        ],
        "`predict` on them, as CSV": ["predict", "run.h5", "--on", "r.h5", "--out", "p.csv"],
        "`plot` of that run": ["plot", "run.h5"],
        "`library`, 200 cases": [
            "library",
            *physics,
            "--set",
            "inputs.viscosity=0.02",
            *models,
            "--out",
            "l.h5",
        ],
        "`rank`": ["rank", "l.h5", "--out", "ranking.h5"],
        "`reference` of that library": ["reference", "l.h5", "--out", "truth.h5"],
        "`calibrate` on ten of them": [
            "calibrate",
            *physics,
            "--truth",
            "models.npz:m0",
            "--out",
            "c.toml",
        ],
        "`submit --dry-run`, 6 runs": ["submit", "study.toml", *seeds, "--out", "out", "--dry-run"],
        "`run`": ["run", "study.toml", *seeds, "--out", "out"],
        "`status`": ["status", "out"],
        "`analyze`": ["analyze", "out"],
    }


def main():
    seconds = {}
    for factor in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            os.environ |= {"RESIDUA_CACHE": f"{folder}/cache", "OMP_NUM_THREADS": "1"}
            write_inputs(factor)
            for name, words in commands(factor).items():
                seconds.setdefault(name, []).append(residua(*words).cpu_seconds)
    print_row("command", "usual", "ten times")
    for name, times in seconds.items():
        print_row(name, *times)


main()
