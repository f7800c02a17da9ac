"""Times `residua analyze` on made-up rankings of the paper's size, and of ten times that."""

import itertools
import json
import os
import subprocess
import tempfile
from pathlib import Path

import h5py
import numpy as np

MODELS = 8
CASES_PER_TASK = 40
STRATA = ["frequency", "parameter", "combined"]


def store(folder, task, kind, datasets):
    with h5py.File(folder / "tasks" / f"{task}.h5", "w") as file:
        file.attrs.update(format_version=1, kind=kind, task_id=task, result_hash=task)
        file.attrs["checksums"] = "{}"  # Or it would count as damaged.
        for name, values in datasets.items():
            file[name] = values


def make_study(folder, libraries):
    """Each library ranks 80 inputs in each of three strata, for one of two physics."""
    random = np.random.default_rng(0)
    (folder / "tasks").mkdir()
    observations = []
    batches = itertools.product(range(libraries), STRATA, range(0, 80, CASES_PER_TASK))
    for k, (library, stratum, first) in enumerate(batches):
        losses, near, far = 1e-3 * np.exp(random.normal(size=(3, CASES_PER_TASK, MODELS)))
        scores = {"scores": losses + near / 100, "baselines/raw_residual": losses + far}
        store(folder, f"ranking-{k}", "ranking", scores)
        store(folder, f"truth-{k}", "true-losses", {"fine": losses, "coarse": losses * 1.0001})
        cell = {
            "library": f"library {library}",
            "physics": f"physics {library % 2}",
            "stratum": stratum,
            "shifted": True,
            "first_case": first,
            "cases": CASES_PER_TASK,
        }
        results = {"ranking": f"ranking-{k}", "truth": f"truth-{k}"}
        observations.append({"cell": cell, "results": results})
    record = {"format_version": 1, "planned_at": 0, "name": "made-up", "kind": "ranking"}
    record |= {"scale": "paper", "summary": "", "report": {}, "tasks": []}
    (folder / "studies").mkdir()
    (folder / "studies" / "made-up.json").write_text(
        json.dumps(record | {"observations": observations})
    )


def main():
    print("libraries  non-tie pairs  CPU s    peak MB")
    for libraries in (16, 160):
        with tempfile.TemporaryDirectory() as folder:
            make_study(Path(folder), libraries)
            words = ["residua", "analyze", folder, "--no-figures"]
            process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = usage.ru_utime + usage.ru_stime
            if status != 0:
                raise SystemExit(process.stderr.read().decode())
            (study,) = json.loads(Path(folder, "report", "report.json").read_text())["studies"]
        pairs = sum(row["non-tie pairs"] for row in study["tables"]["cases"])
        if pairs == 0:
            raise SystemExit("no made-up result was read, so nothing was timed")
        print(f"{libraries:<10} {pairs:<14} {seconds:<8.1f} {usage.ru_maxrss / 1024:.0f}")


if __name__ == "__main__":
    main()
