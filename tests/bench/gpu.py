"""Checks every path on the GPU against the CPU, and times it. It is sized for under ten minutes.

First come the unit tests that need a GPU. Then each command runs on the CPU, twice on the GPU,
where it must repeat bit for bit, and once more there without graphs.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
from program import PROGRAM, ROOT, print_row, residua, settings

UNIT_TESTS = ["core", "nets", "operators", "pinn", "tangent"]
PAPER = ["allen-cahn", "--scale", "paper", "--fork", 3]
PAPER += settings("train.batch=1024", "train.stop=8", "train.warmup=100", "reference.grid=[21,64]")


def optimizer(name, method="native"):
    return [*PAPER, "--optimizer", name, "--method", method]


# With the relative difference of their errors that rounding explains. In SOAP it picks the bases.
TRAINING = {
    "SGD": (optimizer("sgd"), 1e-2),
    "Adam": (optimizer("adam"), 1e-2),
    "SOAP": (optimizer("soap"), 0.5),
    "Kron": (optimizer("kron"), 1e-2),
    "ORACLE": (optimizer("adam", "oracle"), 5e-2),
    "The polish": (["burgers", "--method", "polish", "--steps", 12, "--fork", 8], 5e-2),
    "Gauss-Newton": (["burgers", "--steps", 8], 1e-3),
}
# FNOs and CNOs in one and two dimensions; U-Nets; and the default ranking of periodic physics.
STUDIES = ["rank-eight", "rank-flow-1d", "rank-flow-2d", "demo-ranking"]


def trained(words, out, device, variables):
    done = residua("train", *words, "--device", device, "--out", out, variables=variables)
    return np.array([done.result["rel_l2"]]), done.result["ms_per_step"]


def predicted(run, out, device, variables):
    words = ("--grid", 300, "--expr", "slope=u_x", "--device", device, "--out", out)
    done = residua("predict", run, *words, variables=variables)
    with h5py.File(out) as file:
        return file["slope"][:].ravel(), 1e3 * done.seconds


def ranked(study, out, device, variables):
    words = ("--scale", "smoke", "--device", device, "--out", out)
    done = residua("run", study, *words, variables=variables)
    if done.result["failed"] or done.result["pending"]:
        raise SystemExit(done.errors)
    scores = []
    for path in sorted(out.glob("tasks/ranking-*.h5")):
        with h5py.File(path) as file:
            scores += [np.nan_to_num(file["scores"][:]).ravel()] if "scores" in file else []
    return np.concatenate(scores), 1e3 * done.seconds


def compare(name, work, subject, tolerance, device, folder):
    """Prints a row, and returns whether the path is sound."""
    runs = [("cpu", {}), (device, {}), (device, {}), (device, {"RESIDUA_CUDA_GRAPHS": "0"})]
    found = [work(subject, folder / f"{name}-{k}.h5", *run) for k, run in enumerate(runs)]
    (expected, on_cpu), (first, _), (again, on_gpu), (launched, without_graphs) = found
    gap = max(np.linalg.norm(x - expected) / np.linalg.norm(expected) for x in (first, launched))
    repeats = np.array_equal(first, again)
    is_sound = bool(gap <= tolerance) and repeats
    print_row(
        name, float(gap), repeats, on_cpu, on_gpu, without_graphs, "ok" if is_sound else "FAIL"
    )
    return is_sound


def main():
    parser = argparse.ArgumentParser(prog="./run test-gpu", description=__doc__)
    parser.add_argument("--device", default="cuda", help="cpu tries this script without a GPU")
    device = parser.parse_args().device
    start = time.perf_counter()
    residua("train", "predator-prey", "--steps", 1, "--device", device)  # The start-up check.
    sound = [
        subprocess.run(
            [PROGRAM.with_name(f"test_{name}"), "--gtest_filter=*OnGpu*", "--gtest_brief=1"],
            cwd=ROOT,
        ).returncode
        == 0
        for name in UNIT_TESTS
    ]
    print("Times are for a step of training, and otherwise for the whole command.")
    print_row("path", "gap", "repeats", "CPU ms", f"{device} ms", "without graphs", "")
    with tempfile.TemporaryDirectory() as name:
        place = (device, Path(name))
        for path, (words, tolerance) in TRAINING.items():
            sound.append(compare(path, trained, words, tolerance, *place))
        sound.append(compare("Predicting", predicted, Path(name) / "Adam-0.h5", 1e-4, *place))
        sound += [compare(study, ranked, study, 5e-2, *place) for study in STUDIES]
    print(f"{sum(sound)} of {len(sound)} checks passed, in {time.perf_counter() - start:.0f} s")
    raise SystemExit(0 if all(sound) else 1)


main()
