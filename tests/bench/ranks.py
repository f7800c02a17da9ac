"""Times the same steps on one rank and on several, and says what the ranks send."""

import argparse
import re

from program import print_row, residua, settings

PAPER = ["allen-cahn", "--scale", "paper", *settings("train.warmup=0", "reference.grid=[21,64]")]
GAUSS_NEWTON = ["burgers", "--method", "gauss-newton", "--model", "mlp"]
RUNS = {
    "Adam, paper scale": [*PAPER, "--optimizer", "adam", *settings("train.stop=6")],
    "SOAP, paper scale": [*PAPER, "--optimizer", "soap", *settings("train.stop=6")],
    "ORACLE on Adam, paper scale": [
        *PAPER,
        *("--optimizer", "adam", "--method", "oracle", "--fork", 0),
        *settings("train.stop=6"),
    ],
    "SOAP, desk scale": ["allen-cahn", "--optimizer", "soap", "--steps", 500],
    "Gauss-Newton, its own networks": ["burgers", "--steps", 300],
    "Gauss-Newton, 3x32": [
        *GAUSS_NEWTON,
        "--steps",
        20,
        *settings("model.width=32", "model.depth=3", "model.fourier_features=0"),
    ],
}


def main():
    parser = argparse.ArgumentParser(prog="./run bench ranks", description=__doc__)
    parser.add_argument("--ranks", type=int, default=2)
    ranks = parser.parse_args().ranks
    print_row("run", "ms a step", f"on {ranks} ranks", "gain", "sums a step", "size", "ms in them")
    for name, words in RUNS.items():
        alone, shared = (residua("train", *words, "--threads", 1, ranks=n) for n in (1, ranks))
        times = [done.result["ms_per_step"] for done in (alone, shared)]
        traffic = re.search(r"made (\S+) sums of (.+) in all, which took (\S+) ms", shared.errors)
        print_row(name, *times, times[0] / times[1], *traffic.groups())


main()
