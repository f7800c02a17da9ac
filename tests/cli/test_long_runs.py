"""`residua train` over windows and curricula, by the clock, resumed and extended."""

import json
import subprocess
import time

import h5py
import numpy as np
import pytest
from conftest import BIN
from solutions import rel_l2

SMOKE = ["--scale", "smoke"]
FIXED_SCHEDULE = ["--fork", 20, "--set", "train.warmup=10", "--set", "train.decay_steps=100"]

# A forced oscillator, whose second window needs the first one's velocity and the true time.
OSCILLATOR = """
fields = ["u"]
domain = { t = [1, 7] }
parameters = { k = 4 }
equations = { ode = "u_tt + k*u - 3*cos(t - 1)" }
initial = { u = 1, u_t = 2 }
exact = { u = "cos(t - 1) + sin(2*(t - 1))" }
reference = { grid = [61] }
model = { width = 12, depth = 2 }
train = { windows = 3, steps = 1500, batch = 48, lr = 3e-2, optimizer = "soap" }
soap = { b1 = 0.95, b2 = 0.99, refresh = 10 }
"""


@pytest.fixture
def oscillator(tmp_path):
    (tmp_path / "p.toml").write_text(OSCILLATOR)
    return "p.toml"


def predicted(residua, tmp_path, t):
    with h5py.File(tmp_path / "grid.h5", "w") as file:
        file["t"] = t
    done = residua("predict", "run.h5", "--on", "grid.h5", "--out", "u.h5")
    with h5py.File(tmp_path / "u.h5") as file:
        return file["u"][:], done.stderr


def test_windows_march_to_the_exact_solution(residua, tmp_path, oscillator):
    run = residua.json("train", oscillator, "--out", "run.h5")
    t = np.linspace(1, 7, 61)
    exact = np.cos(t - 1) + np.sin(2 * (t - 1))
    u, _ = predicted(residua, tmp_path, t)
    assert run["rel_l2"] == pytest.approx(rel_l2(u, exact), rel=0.02) and run["rel_l2"] < 1e-2
    parts = [slice(0, 20), slice(20, 40), slice(40, 61)]
    assert run["rel_l2_by_window"] == pytest.approx(
        [rel_l2(u[part], exact[part]) for part in parts], abs=2e-6
    )
    assert residua.json("train", oscillator, "--out", "run.h5") == run
    with h5py.File(tmp_path / "run.h5") as file:
        # Windows that are still to come count as zero.
        assert file["history/rel_l2"][0] > 0.7


@pytest.mark.parametrize(("score_end", "rows"), [("true", 21), ("false", 20)])
def test_only_trained_windows_are_scored(residua, tmp_path, oscillator, score_end, rows):
    flags = ["--set", "windows.trained=1", "--set", f"windows.score_end={score_end}"]
    run = residua.json("train", oscillator, "--steps", 5, *flags, "--out", "run.h5")
    t = np.linspace(1, 7, 61)
    u, warning = predicted(residua, tmp_path, t)
    exact = np.cos(t - 1) + np.sin(2 * (t - 1))
    assert run["rel_l2"] == pytest.approx(rel_l2(u[:rows], exact[:rows]), rel=1e-5)
    assert "40 of 61 points lie outside" in warning


@pytest.mark.parametrize(
    ("optimizer", "rate"), [("sgd", 0.01), ("adam", 0.03), ("soap", 0.03), ("kron", 0.03)]
)
def test_200_steps_equal_73_and_127_in_a_new_process(residua, optimizer, rate):
    command = ["train", "burgers", *SMOKE, "--optimizer", optimizer, "--method", "oracle"]
    command += [*FIXED_SCHEDULE, "--set", f"train.lr={rate}", "--set", "balance.every=30"]
    whole = residua.json(*command, "--steps", 200)
    residua(*command, "--steps", 73, "--out", "run.h5")
    done = residua(*command, "--steps", 200, "--out", "run.h5", "--json")
    assert "carrying on from step 73" in done.stderr
    for key in ("parameter_hash", "gates", "rel_l2", "rel_l2_averaged", "steps"):
        assert json.loads(done.stdout)[key] == whole[key]
    assert whole["gates"]["accepted"] > 0


def test_a_schedule_that_follows_the_steps_is_extended_only_as_it_stands(residua, tmp_path):
    command = ["train", "wave", *SMOKE, "--method", "polish", "--out", "run.h5"]
    residua(*command)
    stored = (tmp_path / "run.h5").read_bytes()
    assert "train.steps was 40 and is now 30" in residua.refusal(*command, "--steps", 30)
    assert "train.seed was 0" in residua.refusal(*command, "--steps", 80, "--seed", 1)
    message = residua.refusal(*command, "--steps", 80)
    assert "train.hold was 8 and is now 16" in message
    assert (tmp_path / "run.h5").read_bytes() == stored
    advice = message.split(", add ")[1].split()
    extended = residua.json("train", "wave", *SMOKE, "--out", "run.h5", "--steps", 80, *advice)
    fresh = residua.json("train", "wave", *SMOKE, "--steps", 80, *advice)
    assert extended["parameter_hash"] == fresh["parameter_hash"]


def test_more_windows_extend_a_run_but_longer_ones_do_not(residua, oscillator):
    command = ["train", oscillator, "--out", "run.h5"]
    residua(*command, "--steps", 20, "--set", "windows.trained=1")
    assert "moves its windows" in residua.refusal(*command, "--steps", 30)
    extended = residua.json(*command, "--steps", 60)
    fresh = residua.json("train", oscillator, "--steps", 60)
    for key in ("parameter_hash", "rel_l2", "rel_l2_by_window"):
        assert extended[key] == fresh[key]


def test_a_killed_run_resumes_to_the_same_result(residua, tmp_path, oscillator):
    command = ["train", oscillator, "--steps", "450", "--method", "oracle", "--fork", "5"]
    command += ["--set", "oracle.rows=32", "--threads", "1"]
    residua(*command, "--out", "whole.h5")
    command += ["--out", "run.h5", "--set", "train.checkpoint_seconds=0"]
    checkpoint = tmp_path / "run.h5.checkpoint"

    def saved_steps():
        if not checkpoint.exists():
            return 0
        with h5py.File(checkpoint, locking=False) as file:
            return file["state/steps"][()]

    with subprocess.Popen([BIN / "residua", *command], cwd=tmp_path) as process:
        while saved_steps() < 175 and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert not (tmp_path / "run.h5").exists()
    assert "train.seed was 0 and is now 1" in residua.refusal(*command, "--seed", 1)
    assert f"carrying on from step {saved_steps()}" in residua(*command).stderr
    assert not checkpoint.exists()
    with h5py.File(tmp_path / "run.h5") as resumed, h5py.File(tmp_path / "whole.h5") as whole:
        assert resumed.attrs["result_hash"] == whole.attrs["result_hash"]

    checkpoint.write_text("mine")
    (tmp_path / "run.h5").unlink()
    assert "run.h5.checkpoint: would be replaced" in residua.refusal(*command)


def test_a_budget_of_time_is_spent_on_every_window(residua, tmp_path, oscillator):
    command = ["train", oscillator, "--method", "oracle", "--set", "oracle.rows=16"]
    command += ["--out", "run.h5"]
    run = residua.json(*command, "--time", 1.5)
    assert len(run["rel_l2_by_window"]) == 3
    with h5py.File(tmp_path / "run.h5") as file:
        steps, seconds = file["history/step"][:], file["timing/history_seconds"][:]
    assert seconds[-2] < 1.5 <= run["seconds"]
    assert run["gates"]["attempted"] == run["steps"] - steps[seconds >= 0.75][0]
    assert residua.json(*command, "--time", 1.5) == run
    assert "train.time was 1.5 and is now 3" in residua.refusal(*command, "--time", 3)
    assert residua.json("train", oscillator, "--time", 1e-9)["steps"] == 3


def test_a_curriculum_sets_the_budget_and_ends_at_the_problem(residua, tmp_path):
    stages = "train.curriculum={parameter='k', values=[1, 'k/2', 'k'], steps=[10, 20, 30]}"
    (tmp_path / "p.toml").write_text(OSCILLATOR.replace("windows = 3, steps = 1500,", ""))
    run = residua.json(
        "train",
        "p.toml",
        "--set",
        stages,
        "--set",
        "train.score_every=99",
        "--out",
        "run.h5",
        "--optimizer",
        "soap",
    )
    with h5py.File(tmp_path / "run.h5") as file:
        assert file["history/step"][:].tolist() == [10, 30, 60]
        assert file["history/stage"][:].tolist() == [0, 1, 2]
    assert run["steps"] == 60


def test_the_headline_stacks_the_scores_that_it_names(residua, oscillator):
    flags = ["--set", "score={u='u', speed='u_t'}", "--set", "train.headline=speed"]
    run = residua.json("train", oscillator, "--steps", 6, *flags)
    assert run["rel_l2"] == pytest.approx(run["rel_l2_by_score"]["speed"])
    assert run["rel_l2"] != pytest.approx(run["rel_l2_by_score"]["u"])


def test_training_warns_when_it_nears_the_references_error(residua):
    command = ["train", "allen-cahn", *SMOKE]
    assert "warning" not in residua(*command).stderr
    coarse = ["--set", "reference.modes=8", "--set", "reference.tolerance=1"]
    done = residua(*command, *coarse, "--json")
    assert "partly measures the reference" in done.stderr
    assert json.loads(done.stdout)["reference_error"] > 0.05


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("train.steps=2", "too few for 3 windows"),
        ("windows.trained=4", "`train.windows` is only 3"),
        ("boundary=[{sides='t_max', residual='u'}]", "cannot be handed on"),
        ("train.headline=v", "not a score"),
        ("train.time=0", "above 0"),
        ("train.curriculum={parameter='K', values=[4], steps=[1]}", "did you mean `k`"),
        ("train.curriculum={parameter='k', values=[1, 2], steps=[1, 1]}", "has k = 4"),
        ("train.curriculum={parameter='k', values=[1, 4], steps=[1]}", "1 entries for 2"),
        ("train.curriculum={parameter='k', value=[4], steps=[1]}", "did you mean `values`"),
        ("train.curriculum={parameter='k', values=['t', 4], steps=[1, 1]}", "varies"),
    ],
)
def test_a_bad_schedule_is_refused(residua, oscillator, setting, message):
    assert message in residua.refusal("train", oscillator, "--set", setting)
