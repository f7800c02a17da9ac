"""`run`, `train` and `status` under signals, crashes, failing writes and a second run.

RESIDUA_KILLS=20 makes the test of random kills the full one, and adds a ranking study to it.
"""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import h5py
import pytest
from conftest import BIN, MPIRUN, ONE_MACHINE
from test_study import DECAY, counts, hashes

RUN = ("run", "study.toml", "--out", "out")
KILLS = int(os.environ.get("RESIDUA_KILLS", "0"))
FOREVER = 100_000_000


@pytest.fixture(autouse=True)
def problem(tmp_path):
    (tmp_path / "decay.toml").write_text(DECAY + "[oracle]\nrows = 16\ncg_steps = 2\n")


def write_study(residua, text):
    (residua.folder / "study.toml").write_text(f'kind = "training"\nproblem = "decay.toml"\n{text}')


@contextmanager
def started(residua, *words, ranks=None, variables=None, file_size=resource.RLIM_INFINITY):
    def limit():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, file_size))

    with subprocess.Popen(
        [*([*MPIRUN, "-n", str(ranks)] if ranks else []), BIN / "residua", *map(str, words)],
        cwd=residua.folder,
        env=os.environ | ONE_MACHINE | {"RESIDUA_CACHE": str(residua.cache)} | (variables or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=limit,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def ending(process, code):
    out, errors = process.communicate(timeout=300)
    assert process.returncode == code, out + errors
    return out, errors


def wait_for(condition, process):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


def workers(residua, process, kind=""):
    """The process at work on each task, among `process` and its children."""
    found = {}
    for path in residua.folder.glob(f"out/running/{kind}*"):
        with suppress(OSError, ValueError):
            pid = json.loads(path.read_text().partition("\n")[0])["process"]["pid"]
            if pid in (process.pid, *children(process)):
                found[path.name] = pid
    return found


def children(process):
    with open(f"/proc/{process.pid}/task/{process.pid}/children") as file:
        return sorted(map(int, file.read().split()))


def checkpoint_steps(path):
    with h5py.File(path) as file:
        return int(file["state/steps"][()])


def test_a_signal_to_one_rank_checkpoints_every_task(residua):
    write_study(residua, f"seeds = [0, 1, 2]\ntrain.steps = {FOREVER}")
    with started(residua, *RUN, "--checkpoint-seconds", 9999, "--json", ranks=2) as process:
        wait_for(lambda: len(workers(residua, process, "training")) == 2, process)
        status = residua.json("status", "out")
        assert [status[key] for key in ("done", "running", "pending", "ranks")] == [1, 2, 1, 2]
        running = {task["id"]: task["pid"] for task in status["tasks"] if "pid" in task}
        assert running == workers(residua, process)
        os.kill(children(process)[-1], signal.SIGUSR1)
        outcome = json.loads(ending(process, 75)[0])
    assert counts(outcome) == [4, 1, 0, 0, 0] and outcome["pending"] == 3
    out = residua.folder / "out"
    assert {path.stem for path in out.glob("checkpoints/*")} == set(running)
    assert not [*out.glob("running/*"), *out.glob("runs/*"), *out.glob("failures/*")]


def test_each_signal_stops_train_at_a_checkpoint_from_which_it_carries_on(residua):
    fixed = ("warmup=5", "hold=0", "decay_steps=1000", "score_every=100000", "checkpoint_seconds=0")
    train = ("train", "decay.toml", "--fork", 5, *(f"--set=train.{text}" for text in fixed))
    checkpoint = residua.folder / "run.h5.checkpoint"
    steps = 0
    for number in (signal.SIGUSR2, signal.SIGTERM, signal.SIGINT):
        with started(residua, *train, "--out", "run.h5", "--steps", FOREVER) as process:
            wait_for(
                lambda n=steps: checkpoint.exists() and checkpoint_steps(checkpoint) > n, process
            )
            process.send_signal(number)
            assert "run the same command" in ending(process, 75)[1]
        steps = checkpoint_steps(checkpoint)
    resumed = residua(*train, "--out", "run.h5", "--steps", steps + 15, "--json")
    assert f"carrying on from step {steps} " in resumed.stderr
    whole = residua.json(*train, "--steps", steps + 15)
    assert json.loads(resumed.stdout)["parameter_hash"] == whole["parameter_hash"]


def test_a_task_that_keeps_crashing_is_set_aside_until_it_is_retried(residua):
    write_study(residua, f"grid.train.steps = [{FOREVER}, 20]")

    def interrupt(number, code, results, *flags):
        """Signals the endless task, once that many others have a result."""
        with started(residua, *RUN, "--checkpoint-seconds", 9999, *flags) as process:

            def is_under_way():
                done = {path.stem for path in residua.folder.glob("out/tasks/*.h5")}
                return len(done) == results and workers(residua, process).keys() - done

            wait_for(is_under_way, process)
            time.sleep(0.3)
            process.send_signal(number)
            return ending(process, code)[1]

    interrupt(signal.SIGSEGV, -signal.SIGSEGV, 1)
    assert "tried last, and alone" in interrupt(signal.SIGSEGV, -signal.SIGSEGV, 2)
    (failed,) = [t for t in residua.json("status", "out")["tasks"] if t["state"] == "failed"]
    assert str(FOREVER) in failed["label"] and "SIGSEGV" in failed["cause"]
    assert "--retry" in residua(*RUN, code=1).stderr
    assert "set aside" not in interrupt(signal.SIGTERM, 75, 2, "--retry")
    assert not list(residua.folder.glob("out/failures/*"))


PINN_STUDY = """kind = "training"
problem = "decay.toml"
seeds = [0, 1]
train = {{ steps = {steps}, fork = {fork} }}
grid.train.method = ["native", "oracle"]
"""
RANKING_STUDY = """kind = "ranking"
extends = "demo-ranking"
train.epochs = [50, 100]
inputs.per_stratum = 24
"""
KILLED = {"training": PINN_STUDY.format(steps=300, fork=200)}
if KILLS:
    KILLED = {"training": PINN_STUDY.format(steps=2500, fork=1500), "ranking": RANKING_STUDY}


@pytest.mark.parametrize("study", KILLED)
def test_random_kills_change_no_result(residua, study):
    (residua.folder / "study.toml").write_text(KILLED[study])
    flags = ("--scale", "smoke", "--checkpoint-seconds", 0)
    with started(residua, *RUN[:3], "whole", *flags) as process:
        wait_for((residua.folder / "whole" / "runs").exists, process)
        start = time.monotonic()
        ending(process, 0)
    kills = KILLS or 3
    longest_life = (time.monotonic() - start) * min(0.4, 2.5 / kills)
    out, whole = residua.folder / "out", hashes(residua, "whole")

    def check_outcome():
        assert hashes(residua, "out") == whole
        assert not [*out.glob("*/.*.part"), *out.glob("running/*"), *out.glob("runs/*")]

    chance = random.Random(0)
    while kills > 0:
        with started(residua, *RUN, *flags, ranks=2) as process:
            while process.poll() is None and not workers(residua, process):
                time.sleep(0.002)
            time.sleep(chance.uniform(0, longest_life))
            with suppress(OSError, IndexError):
                os.kill(chance.choice(children(process)), signal.SIGKILL)
            process.communicate(timeout=300)
        print(f"exit {process.returncode} with {len(list(out.glob('tasks/*.h5')))} results")
        if process.returncode == 0:  # The study ended first, so the other kills go to a new one.
            check_outcome()
            shutil.rmtree(out)
        else:
            kills -= 1
    residua(*RUN, *flags)
    check_outcome()


def test_two_runs_on_one_folder_compute_each_task_once(residua):
    (residua.folder / "study.toml").write_text(PINN_STUDY.format(steps=300, fork=200))
    with started(residua, *RUN, "--json") as one, started(residua, *RUN, "--json") as other:
        outcomes = [json.loads(ending(process, 0)[0]) for process in (one, other)]
    assert sum(outcome["computed"] for outcome in outcomes) == 7
    assert [outcome["computed"] + outcome["skipped"] for outcome in outcomes] == [7, 7]


def test_a_result_that_does_not_fit_fails_alone_and_leaves_nothing(residua):
    write_study(residua, "train.steps = 1\ngrid.model.width = [8, 700]")
    with started(residua, *RUN, "--json", file_size=5_000_000) as process:
        out, errors = ending(process, 1)
    assert counts(json.loads(out)) == [3, 2, 0, 1, 0] and "File too large" in errors
    assert len(list(residua.folder.glob("out/tasks/*"))) == 2


def test_a_folder_in_a_results_place_is_moved_aside(residua):
    write_study(residua, "train.steps = 1")
    reference = next(w for w in residua(*RUN, "--dry-run").stdout.split() if "reference-" in w)
    tasks = residua.folder / "out" / "tasks"
    (tasks / f"{reference}.h5" / "mine").mkdir(parents=True)
    assert counts(residua.json(*RUN)) == [2, 2, 0, 0, 0]
    assert (tasks / f"{reference}.folder.invalid" / "mine").exists()


def test_a_shard_runs_only_its_tasks_and_waits_for_no_other(residua):
    write_study(residua, "seeds = [0, 1]")
    lines = residua(*RUN, "--dry-run").stdout.splitlines()
    reference, first, _ = [line.split()[0] for line in lines if "decay.toml, " in line]
    shard = residua.folder / "shard.txt"
    shard.write_text(first)
    assert "1 of its tasks need others" in residua(*RUN, "--only", shard, code=1).stderr
    shard.write_text(f"{first}\r\n\r\n{reference}\r\n", encoding="utf-8-sig")
    assert counts(residua.json(*RUN, "--only", shard)) == [2, 2, 0, 0, 0]
    assert {path.stem for path in residua.folder.glob("out/tasks/*")} == {reference, first}
    shard.write_text(f"{first}\ntraining-0")
    assert "line 2: `training-0` is no task" in residua.refusal(*RUN, "--only", shard)


def test_copies_that_mpi_does_not_connect_are_refused_once(residua):
    write_study(residua, "")

    def launch(size, rank, code):
        step = {"SLURM_NTASKS": "2", "SLURM_STEP_NUM_TASKS": size, "SLURM_PROCID": rank}
        with started(residua, *RUN, "--dry-run", variables=step) as process:
            return ending(process, code)

    assert "srun --mpi=pmix" in launch("2", "0", 2)[1]
    assert launch("2", "1", 0) == ("", "")
    assert "2 to compute" in launch("1", "0", 0)[0]


def test_refine_is_the_setting_of_that_name(residua):
    plan = ("run", "demo-ranking", "--scale", "smoke", "--out", "out", "--dry-run")
    refined = residua(*plan, "--refine").stdout
    assert refined == residua(*plan, "--set", "refine=true").stdout != residua(*plan).stdout
