"""Studies that are interrupted, diverge, or compare their arms at equal time or point by point."""

import json
import os
import subprocess
import time

import h5py
import numpy as np
import pytest
from conftest import BIN, ONE_MACHINE
from test_study import DECAY, STUDY, counts, hashes, read_runs

RUN = ("run", "pairs.toml", "--out", "out", "--threads", "1")


@pytest.fixture
def study(tmp_path):
    (tmp_path / "decay problem.toml").write_text(DECAY + "[oracle]\nrows = 16\ncg_steps = 2\n")
    (tmp_path / "pairs.toml").write_text(STUDY.replace("seeds = [0, 1]\n", ""))
    return tmp_path / "pairs.toml"


def task_file(residua, label):
    (task,) = [t for t in residua.json("status", "out")["tasks"] if t["label"].endswith(label)]
    return residua.folder / "out" / "tasks" / f"{task['id']}.h5"


def test_a_killed_study_carries_on_to_the_same_numbers(residua, study, tmp_path):
    command = (*RUN, "--set", "train.steps=500")
    residua(*command[:3], "whole", *command[4:])

    def corrected_steps():
        """How many steps ORACLE has taken, in any checkpoint."""
        for path in tmp_path.glob("out/checkpoints/*.h5"):
            try:
                with h5py.File(path, locking=False) as file:
                    if "state/method/ended_at" in file:
                        return path, len(file["state/method/ended_at"])
            except FileNotFoundError:
                pass
        return None, 0

    words = [BIN / "residua", *command, "--set", "train.checkpoint_seconds=0"]
    with subprocess.Popen(words, cwd=tmp_path, env=os.environ | ONE_MACHINE) as process:
        while corrected_steps()[1] < 40 and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    checkpoint, steps = corrected_steps()
    assert 40 <= steps < 470
    # Time is no part of a result's hash, so it can show that the run did not start over.
    with h5py.File(checkpoint, "r+") as file:
        file["timing/seconds"][()] = 1e6

    assert residua.json(*command)["skipped"] >= 2
    assert hashes(residua, "out") == hashes(residua, "whole")
    with h5py.File(tmp_path / "out" / "tasks" / checkpoint.name) as file:
        assert file["timing/seconds"][()] > 1e6
    assert not list(tmp_path.glob("out/checkpoints/*.h5"))


@pytest.mark.parametrize(("fork", "diverged"), [(30, 3), (1, 2)], ids=["prefix", "arms"])
def test_a_run_that_diverges_says_where_and_the_study_goes_on(residua, study, fork, diverged):
    # The first step has a rate of zero, so a prefix of one step survives.
    flags = ["grid.train.lr=[1e30, 0.1]", "train.warmup=1", f"train.fork={fork}"]
    flags += ["equal_time=true", "pointwise=true"]
    outcome = residua.json(*RUN, *(word for flag in flags for word in ("--set", flag)))
    assert counts(outcome) == [13, 13, 0, 0, diverged + 2]

    tables = residua.studies("out")[0]["tables"]
    assert [row["rel-L2 ratio remark"] for row in tables["ratios"]] == ["2 diverged", None]
    assert [row["stretched baseline remark"] for row in tables["equal_time_each"]][1] is None
    assert tables["wins"][0]["grid points won remark"] == "1 diverged"
    for run in read_runs(residua.folder / "out"):
        if float(run["train.lr"]) < 1:
            assert run["status"] == "done" and float(run["rel_l2"]) < 1
        else:
            assert run["status"] == "diverged" and run["rel_l2"] == ""
            cause, step = run["cause"].split(" in step ")
            assert "stopped being finite" in cause and 1 < int(step) <= int(run["steps"])


def test_a_stretched_run_follows_its_calibration_and_no_other(residua, study, tmp_path):
    command = (*RUN, "--set", "equal_time=true")
    residua(*RUN)
    assert counts(residua.json(*command)) == [6, 2, 4, 0, 0]
    arm, native = (task_file(residua, f"{method}, seed 0") for method in ("oracle", "native"))
    calibration = task_file(residua, "in baseline steps")
    stretched = task_file(residua, "stretched to its time")

    def calibrate_again(factor):
        with h5py.File(arm, "r+") as file, h5py.File(native) as baseline:
            file["timing/seconds"][()] = factor * baseline["timing/seconds"][()]
        calibration.unlink()
        assert residua.json("status", "out")["pending"] == 2
        residua(*command)
        with h5py.File(stretched) as file:
            return json.loads(file.attrs["settings"])["train"], file.attrs["result_hash"]

    settings, first = calibrate_again(2.5)
    assert (settings["steps"], settings["method"]) == (150, "native")
    before = hashes(residua, "out")
    # The same run, with its schedule scaled by hand.
    with h5py.File(native) as file:
        plain = json.loads(file.attrs["settings"])["train"]
    assert settings["decay_steps"] == pytest.approx(2.5 * plain["decay_steps"])
    flags = [f"train.{key}={settings[key]}" for key in plain if settings[key] != plain[key]]
    flags = [word for flag in ["train.lr=0.1", *flags] for word in ("--set", flag)]
    residua("train", "decay problem.toml", "--method", "native", *flags, "--out", "alone.h5")
    with h5py.File(tmp_path / "alone.h5") as file:
        assert file.attrs["result_hash"] == first

    written = stretched.stat().st_mtime_ns
    assert calibrate_again(2.5)[1] == first and stretched.stat().st_mtime_ns == written

    kept = stretched.read_bytes()
    settings, second = calibrate_again(2)
    assert settings["steps"] == 120 and second != first
    assert {task for task, _ in before.items() ^ hashes(residua, "out").items()} == {stretched.stem}
    assert kept in [path.read_bytes() for path in stretched.parent.glob("*.invalid")]

    stretched.write_bytes(kept)  # As when two folders are copied into one.
    (row,) = residua.studies("out")[0]["tables"]["equal_time"]
    assert row["stretched baseline"] is None and row["stretched baseline remark"] == "1 missing"
    assert "calibration that the folder no longer holds" in residua("status", "out").stdout


def test_wins_are_those_of_the_predictions(residua, tmp_path):
    (tmp_path / "pairs.toml").write_text(
        """kind = "training"
        problem = "wave"
        pointwise = true
        grid.model.width = [8, 12]
        report.baseline = { "model.width" = 8 }"""
    )
    residua(*RUN, "--scale", "smoke")
    (row,) = residua.studies("out")[0]["tables"]["wins"]
    reference = task_file(residua, "reference")
    errors = []
    for run in read_runs(tmp_path / "out"):
        residua("predict", f"out/tasks/{run['task']}.h5", "--on", reference, "--out", "u.h5")
        with h5py.File(tmp_path / "u.h5") as found, h5py.File(reference) as true:
            errors.append(np.abs(found["u"][:] - true["u"][:]))
    narrow, wide = errors
    assert 0 < row["grid points won"] == pytest.approx(np.mean(wide < narrow))
    slices = np.linalg.norm(wide, axis=1) < np.linalg.norm(narrow, axis=1)
    assert row["time slices won"] == pytest.approx(np.mean(slices))
