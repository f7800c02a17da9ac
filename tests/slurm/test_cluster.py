"""Studies on a real SLURM: the private one that `./run test-slurm` starts.

Nothing here waits for a fixed time. A job is interrupted once its checkpoint shows that it is in
mid-run, and is kept there by SIGSTOP until the interruption has been sent.
"""

import itertools
import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PLAIN = ROOT / "jobs" / "slurm"
OUT = "my 100%a 'results' \"$HOME\" `id` #1"
# The default would be 30 s, longer than the runs.
OFTEN = ("--set", "train.checkpoint_seconds=0.1")

HURRIED = set()

PROBLEM = """
fields = ["u"]
domain.t = [0, 1]
equations.ode = "u_t + u"
initial.u = "1"
exact.u = "exp(-t)"
model = { kind = "mlp", width = 8, depth = 2 }
train = { optimizer = "adam", batch = 16, steps = 5000 }
"""
STUDY = """
kind = "training"
problem = "decay.toml"
seeds = [0, 1, 2]
train.fork = 4900
grid.train.method = ["native", "oracle"]
"""
# Burgers' reference cannot be had in one step. Its runs would be long, so each asks for a job.
FAILING = """
kind = "training"
problem = ["decay.toml", "burgers"]
seeds = [0, 1, 2, 3, 4]
reference.max_steps = 1
train.steps = 10
when.problem.burgers.train.steps = 100000
"""

if not os.environ.get("RESIDUA_PRIVATE_SLURM"):
    pytest.exit("these tests cancel every job of their SLURM: use ./run test-slurm", returncode=2)


def call(*words, code=0):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=600)
    assert code is None or done.returncode == code, done.stdout + done.stderr
    return done


def residua(*words):
    return json.loads(call("residua", *words, "--json").stdout)


def sbatch(*words):
    return call("sbatch", "--parsable", *words).stdout.strip()


def queue(*words):
    """The state of each job and array element."""
    lines = call("squeue", "--noheader", "--array", "--format=%i %T", *words).stdout
    return dict(line.split() for line in lines.splitlines())


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline, call("squeue").stdout
        time.sleep(0.2)
    return found


def hurry():
    """Cuts short the two minutes that SLURM makes a requeued job wait.

    Not to nothing: a node refuses a job in the second in which it last ended it.
    """
    fields = "--Format=JobArrayID,RestartCnt,State,Reason"
    for line in call("squeue", "--noheader", "--array", fields).stdout.splitlines():
        job, restart, *state = line.split()
        if state == ["PENDING", "BeginTime"] and (job, restart) not in HURRIED:
            call("scontrol", "update", f"JobId={job}", "StartTime=now+2")
            HURRIED.add((job, restart))


def drain():
    """Lets every job end, and gives the states in which they did."""
    wait_for(lambda: hurry() or not queue())
    return queue("--states=all")


def restarts(job):
    return int(call("squeue", "-h", "--states=all", "-j", job, "--Format=RestartCnt").stdout)


def ranks():
    """The processes of residua. This process namespace holds none but those of our jobs."""
    found = []
    for name in Path("/proc").glob("[0-9]*/comm"):
        with suppress(OSError):
            if name.read_text() == "residua\n":
                found.append(int(name.parent.name))
    return found


@contextmanager
def in_mid_run(folder, pattern="checkpoints/*.h5"):
    """Holds the ranks still once they have written a new checkpoint. Gives the running job."""

    def checkpoints():
        with suppress(OSError):
            return {(path, path.stat().st_mtime_ns) for path in Path(folder).glob(pattern)}
        return set()

    earlier = checkpoints()
    for poll in itertools.count():
        if checkpoints() - earlier:
            break
        assert poll % 100 or queue(), "every job ended without a checkpoint"
        time.sleep(0.02)
    held = ranks()
    for rank in held:
        os.kill(rank, signal.SIGSTOP)
    (job,) = queue("--states=RUNNING")
    yield job
    for rank in held:
        with suppress(ProcessLookupError):
            os.kill(rank, signal.SIGCONT)


def await_warning():
    """Until a rank that is held still has SIGUSR1 pending."""

    def is_pending(rank):
        status = Path(f"/proc/{rank}/status").read_text()
        return int(status.split("ShdPnd:")[1].split()[0], 16) >> (signal.SIGUSR1 - 1) & 1

    wait_for(lambda: any(map(is_pending, ranks())))


def warn(job, name="USR1"):
    call("scancel", "--batch", f"--signal={name}", job)
    await_warning()


def approach_time_limit(job):
    """Makes SLURM itself send the warning, at the next of its looks every 30 s."""
    call("scontrol", "update", f"JobId={job}", "TimeLimit=20")
    await_warning()
    call("scontrol", "update", f"JobId={job}", "TimeLimit=60")


def hashes(folder):
    tasks = residua("status", folder)["tasks"]
    assert {task["state"] for task in tasks} == {"done"}
    return {task["id"]: task["result_hash"] for task in tasks}


def logs(folder):
    return "".join(path.read_text() for path in Path(folder).glob("submissions/*/*.log"))


@pytest.fixture(scope="module", autouse=True)
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    for name, text in (("decay", PROBLEM), ("pairs", STUDY), ("failing", FAILING)):
        (folder / f"{name}.toml").write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("RESIDUA_CACHE", str(folder / "cache"))
        patch.setenv("OMP_NUM_THREADS", "1")
        patch.setenv("OMPI_ALLOW_RUN_AS_ROOT", "1")
        patch.setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")
        patch.setenv("OMPI_MCA_pml", "ob1")
        # SLURM's node has eight CPUs, whatever the machine has.
        patch.setenv("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe")
        yield folder


@pytest.fixture(autouse=True)
def empty_queue(home):
    yield
    call("scancel", "--me")
    drain()
    for log in [*home.glob("*.out"), *home.glob("*/submissions/*/*.log")]:
        print(f"==> {log} <==\n{log.read_text()}")  # Shown if the test failed.
        log.unlink()


@pytest.fixture(scope="module")
def undisturbed(home):
    residua("run", "pairs.toml", "--out", "undisturbed")
    return hashes("undisturbed")


def test_a_study_survives_the_time_limit_preemption_and_a_crash(undisturbed):
    submit = ("submit", "pairs.toml", "--out", OUT, *OFTEN, "--array-cap", 2, "--throttle", 1)
    submit += ("--time", "60:00", "--signal-lead", 1200, "--account", 'a "b" #c')
    call("scontrol", "update", "PartitionName=normal", "State=DOWN")
    first, again = residua(*submit), residua(*submit)
    call("scontrol", "update", "PartitionName=normal", "State=UP")
    assert [job["shards"] for job in first["jobs"]] == [1, 2, 0] and first["tasks"] == 10
    assert again["queued"] == 10 and not again["jobs"]

    with in_mid_run(OUT) as warned:
        approach_time_limit(warned)
    wait_for(lambda: restarts(warned) == 1 and queue()[warned] != "COMPLETING")

    with in_mid_run(OUT) as preempted:
        before = restarts(preempted)
        urgent = sbatch("--partition=urgent", "--ntasks=8", "--wrap=true")
        wait_for(lambda: queue().get(preempted) != "RUNNING")
    wait_for(lambda: urgent not in queue())
    assert restarts(preempted) == before + 1

    wait_for(lambda: hurry() or queue("--states=RUNNING"))
    with in_mid_run(OUT):
        os.kill(ranks()[0], signal.SIGKILL)

    assert set(drain().values()) == {"COMPLETED"}
    text = logs(OUT)
    assert text.count("requeueing job") == 1 and text.count("crashed with exit code 137") == 1
    assert "PREEMPTION" in text
    assert hashes(OUT) == undisturbed
    assert len((Path(OUT) / "report" / "runs.csv").read_text().splitlines()) == 1 + 6
    finished = residua(*submit)
    assert finished["finished"] == 10 and not finished["jobs"] and not queue()


def test_a_cancelled_job_stays_cancelled_and_srun_carries_on(undisturbed):
    submit = ("submit", "pairs.toml", "--out", "ranks", *OFTEN, "--set", "seeds=[0]")
    submit += ("--tasks-per-node", 2)
    residua(*submit)
    with in_mid_run("ranks") as cancelled:
        call("scancel", cancelled)
    assert drain()[cancelled] == "CANCELLED" and restarts(cancelled) == 0

    from_a_job = call("srun", "-n", 1, "residua", *submit, "--launcher", "srun", "--json")
    assert 0 < json.loads(from_a_job.stdout)["missing"] < 4
    with in_mid_run("ranks") as job:
        warn(job)
    assert drain()[job] == "COMPLETED" and restarts(job) == 1
    assert logs("ranks").count("ranks: 2") == 3
    assert hashes("ranks").items() < undisturbed.items()


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_a_study_spans_two_nodes_and_stops_on_both(undisturbed, launcher):
    out = f"nodes by {launcher}"
    submit = ("submit", "pairs.toml", "--out", out, *OFTEN, "--set", "seeds=[0,1]")
    residua(*submit, "--partition", "pair", "--nodes", 2, "--launcher", launcher, "--array-cap", 1)
    with in_mid_run(out) as job:
        environments = [Path(f"/proc/{rank}/environ").read_text() for rank in ranks()]
        nodes = [text.split("SLURMD_NODENAME=")[1].split("\0")[0] for text in environments]
        assert sorted(nodes) == ["left", "right"]
        warn(job)
    assert drain()[job] == "COMPLETED" and restarts(job) == 1
    assert hashes(out).items() < undisturbed.items() and len(hashes(out)) == 7


def test_one_run_spans_two_nodes():
    train = ("train", "decay.toml", "--steps", 20, "--precision", "float64")
    done = call("srun", "--mpi=pmix", "--partition=pair", "--nodes=2", "residua", *train, "--json")
    assert "2 ranks shared the points" in done.stderr
    assert json.loads(done.stdout)["rel_l2"] == pytest.approx(residua(*train)["rel_l2"], rel=1e-9)


def test_a_failure_blocks_only_its_dependants_and_strands_no_job():
    submit = ("submit", "failing.toml", "--out", "failing", "--scale", "smoke")
    jobs = residua(*submit)["jobs"]
    assert max(job["shards"] for job in jobs) == 4  # This SLURM's MaxArraySize.
    assert drain()[jobs[-1]["id"]] == "COMPLETED"
    status = residua("status", "failing")
    assert [status[state] for state in ("done", "failed", "pending")] == [6, 1, 5]


def test_the_plain_study_script_requeues_itself(undisturbed):
    job = sbatch(PLAIN / "study.sbatch", "pairs.toml", "plain study", "--set", "seeds=[1]", *OFTEN)
    with in_mid_run("plain study"):
        warn(job)
    assert drain()[job] == "COMPLETED" and restarts(job) == 1
    assert hashes("plain study").items() < undisturbed.items()
    assert Path("plain study/report/runs.csv").exists()


def test_the_plain_array_script_requeues_one_element():
    array = sbatch("--array=0-1%1", PLAIN / "seeds.sbatch", "decay.toml", "plain seeds", *OFTEN)
    with in_mid_run("plain seeds", "seed-*") as job:
        warn(job, "TERM")
    states = drain()
    assert states[f"{array}_0"] == states[f"{array}_1"] == "COMPLETED"
    assert restarts(job) == 1
    assert sorted(path.name for path in Path("plain seeds").iterdir()) == ["seed-0.h5", "seed-1.h5"]


def test_plain_srun_is_explained():
    done = call("srun", "-n", 2, "residua", "run", "pairs.toml", "--out", "copies", code=None)
    assert done.returncode != 0 and "--mpi=pmix" in done.stderr
    assert not Path("copies").exists()


def test_an_interactive_shell_is_one_run_and_plain_srun_in_it_is_explained():
    run = "residua run pairs.toml --out copies --dry-run"
    shell = f"{run} >alone 2>&1 </dev/null; srun --overlap -n 2 {run} >nested 2>&1; true"
    keyboard, terminal = os.openpty()
    with open(keyboard), open(terminal):
        words = ["srun", "-n", "2", "--pty", "bash", "-c", shell]
        subprocess.run(words, stdin=terminal, stdout=terminal, check=True, timeout=600)
    assert "10 to compute" in Path("alone").read_text()
    assert "--mpi=pmix" in Path("nested").read_text()
