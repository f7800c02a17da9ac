"""Trains each problem of Q1 with each optimizer, on the paper's network at its peak rate.

The batch is small, which makes the steps noisier than the paper's. The weights are balanced a
hundred times as often as there, so that they reach the sizes of a long run. It fails if a run
diverges.
"""

import argparse
import tempfile
from pathlib import Path

import h5py
from program import print_row, residua, settings

PROBLEMS = [
    "wave",
    "burgers",
    "allen-cahn",
    "kdv",
    "kuramoto-sivashinsky",
    "gray-scott",
    "cavity",
    "kolmogorov",
]


def main():
    parser = argparse.ArgumentParser(prog="./run bench paper", description=__doc__)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--optimizers", nargs="+", default=["sgd", "adam", "soap", "kron"])
    flags = parser.parse_args()
    short = settings(
        f"train.stop={flags.steps}",
        f"train.batch={flags.batch}",
        f"train.condition_batch={flags.batch}",
        f"train.score_every={max(1, flags.steps // 4)}",
        "train.warmup=0",
        "balance.every=10",
        "reference.solver=none",
    )
    diverged = 0
    print_row("problem", "optimizer", "status", "the families' summed losses, at each quarter")
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "run.h5"
        for problem in PROBLEMS:
            for optimizer in flags.optimizers:
                words = ("--scale", "paper", "--optimizer", optimizer, "--out", out, "--force")
                status = residua("train", problem, *words, *short).result["status"]
                with h5py.File(out) as run:
                    losses = run["history/family_losses"][:].sum(1)
                print_row(problem, optimizer, status, " ".join(f"{loss:.2g}" for loss in losses))
                diverged += status != "done"
    raise SystemExit(f"{diverged} runs diverged" if diverged else 0)


main()
