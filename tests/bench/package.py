"""Times each call of the Python package beside the command that does the same."""

import os
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import h5py
import numpy as np
import residua
import torch

DATA = Path(__file__).resolve().parents[1] / "data"


def seconds(work):
    """The least of up to three runs."""
    times = []
    while len(times) < 3 and sum(times) < 3:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def compare(name, call, *commands):
    def run():
        for words in commands:
            Path("out.h5").unlink(missing_ok=True)
            flags = [] if "--out" in words else ["--out", "out.h5"]
            line = ["residua", *map(str, words), *flags, "--threads", "1", "--force"]
            subprocess.run(line, check=True, capture_output=True)

    ours, theirs = seconds(call), seconds(run)
    print(f"{name:<40} {1e3 * ours:>10.1f} {1e3 * theirs:>10.0f} {theirs / ours:>6.1f}", flush=True)


def compare_rankings(physics, copies):
    with h5py.File(DATA / f"{physics}.h5") as file:
        inputs, models = (
            {name: np.concatenate([values] * copies) for name, values in file[group].items()}
            for group in ("inputs", "candidates")
        )
        attributes = {
            key: file.attrs[key] for key in file.attrs.keys() - {"format_version", "description"}
        }
    np.savez("inputs.npz", **inputs)
    np.savez("models.npz", **models)
    del attributes["physics"]
    flags = [f"--set={key}={np.asarray(value).tolist()}" for key, value in attributes.items()]
    flags += [f"--model={name}=models.npz:{name}" for name in models]
    library = ["library", physics, "--inputs", "inputs.npz", *flags, "--out", "library.h5"]
    first = next(iter(models.values()))

    def rank():
        return residua.rank(physics, inputs=inputs, models=models, progress=False, **attributes)

    compare(f"rank {physics}, {len(first)} cases", rank, library, ["rank", "library.h5"])
    ranking = rank()
    print(f"{'  score one more model':<40} {1e3 * seconds(lambda: ranking.score(first)):>10.1f}")
    if copies == 1 and physics == "burgers":
        truth = residua.rank(physics, inputs=inputs, models=models, **attributes).proxy
        np.save("truth.npy", truth)
        given = flags[: len(attributes)]
        compare(
            "calibrate burgers",
            lambda: residua.calibrate(physics, inputs=inputs, truth=truth, **attributes),
            ["calibrate", physics, "--inputs", "inputs.npz", "--truth", "truth.npy", *given],
        )


def main():
    print(f"{'Milliseconds, on one thread':<40} {'Python':>10} {'command':>10} {'ratio':>6}")
    for problem, optimizer, steps in [
        ("predator-prey", None, 50),
        ("burgers", None, 150),
        ("burgers", "soap", 1000),
    ]:
        compare(
            f"train {problem}, {steps} {optimizer or 'default'} steps",
            lambda p=problem, o=optimizer, n=steps: residua.train(
                p, optimizer=o, steps=n, progress=False
            ),
            [
                "train",
                problem,
                "--steps",
                steps,
                *(["--optimizer", optimizer] if optimizer else []),
            ],
        )
    run = residua.load(Path("out.h5").rename("run.h5"))
    for n in (10, 1500):
        t, x = np.linspace(0, 1, n)[:, None], np.linspace(-1, 1, n)
        compare(
            f"predict on {n} x {n}",
            lambda t=t, x=x: run.predict(t=t, x=x),
            ["predict", "run.h5", "--grid", n],
        )
    for problem in ("heated-rod", "kdv"):
        compare(
            f"solve {problem}",
            lambda p=problem: residua.solve(p, cache=False, progress=False),
            ["reference", problem, "--no-cache"],
        )
    for physics in ("burgers", "reaction_diffusion"):
        for copies in (1, 200):
            compare_rankings(physics, copies)


if __name__ == "__main__":
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", residua.ResiduaWarning)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["RESIDUA_CACHE"] = folder
        os.chdir(folder)
        main()
