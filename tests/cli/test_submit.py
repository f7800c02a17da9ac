"""`submit` and its job scripts, with stand-ins for SLURM. tests/slurm has the real one."""

import json
import os
import re
import signal
import subprocess
import sys

import pytest
from conftest import ROOT
from test_study import DECAY, STUDY

# sbatch, squeue and scontrol in one. `queue.json` holds the jobs, and `broken` names the calls
# that fail.
FAKE = """
import json, os, sys
from pathlib import Path

here, command, words = Path(sys.argv[0]).parent, Path(sys.argv[0]).name, sys.argv[1:]
options = dict(word[2:].partition("=")[::2] for word in words if word.startswith("--"))
jobs = json.loads((here / "queue.json").read_text())
if command == "sbatch":
    count = int(options.get("array", "0-0")[2:].split("%")[0]) + 1
    job = {"id": str(100 + len(jobs)), "script": words[-1], "states": ["PENDING"] * count}
    jobs.append(options | job | {"environment": dict(os.environ)})
if f"{command} {len(jobs)}" in (here / "broken").read_text():
    sys.exit(f"{command}: error: Unable to contact slurm controller")
if command == "sbatch":
    (here / "queue.json").write_text(json.dumps(jobs))
    print(job["id"] + ";cluster")
elif command == "squeue":
    for job in jobs:
        for k, state in enumerate(job["states"]):
            if job["job-name"] in options["name"].split(","):
                print(job["job-name"], job["id"], k if "array" in job else "N/A", state, sep="|")
else:
    print("MaxArraySize            = 2")
"""

AWKWARD = "a b'c\"d $(touch x) `touch y` %a #e;&*\n#SBATCH f\r\né"
HAS_CUDA = os.environ.get("RESIDUA_CUDA") == "1"
SUBMIT = ("submit", "pairs.toml", "--out", "out")


def write_program(path, text):
    path.write_text(text)
    path.chmod(0o755)


class FakeSlurm:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        for name in ("sbatch", "squeue", "scontrol"):
            write_program(folder / name, f"#!{sys.executable} -SE\n{FAKE}")
        self.store([])
        self.fail("")

    def jobs(self):
        return json.loads((self.folder / "queue.json").read_text())

    def store(self, jobs):
        (self.folder / "queue.json").write_text(json.dumps(jobs))

    def fail(self, call):
        (self.folder / "broken").write_text(call)

    def run(self, job, element=0):
        environment = job["environment"] | {"SLURM_ARRAY_TASK_ID": str(element)}
        command = ["bash", job["script"]]
        return subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True
        )


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    (tmp_path / "decay problem.toml").write_text(DECAY)
    (tmp_path / "pairs.toml").write_text(STUDY)
    monkeypatch.setenv("PATH", f"{tmp_path / 'slurm'}:{os.environ['PATH']}")
    return FakeSlurm(tmp_path / "slurm")


def counts(outcome):
    return [outcome[key] for key in ("tasks", "finished", "queued", "missing")]


def test_a_dry_run_shows_scripts_and_flags_win_over_the_site(residua, slurm, tmp_path):
    (tmp_path / "site.toml").write_text(
        'account = "my lab"\npartition = "cpu"\ntasks_per_node = 2\nthrottle = 5\n'
        'launcher = "srun"\nmodules = ["gcc/13"]\n'
    )
    flags = ("--site", "site.toml", "--partition", "007", "--directive=--qos=long", "--dry-run")
    text = residua(*SUBMIT, *flags, "--device", "cpu", "--cpus-per-task", 3).stdout
    stage, analysis = text.split("==> analysis.sh <==")
    for line in ('--account="my lab"', "--partition=007", "--qos=long"):
        assert f"#SBATCH {line}\n" in stage and f"#SBATCH {line}\n" in analysis
    for part in ("%5\n", "module load gcc/13", "srun --mpi=pmix", "--threads=3", "--device=cpu"):
        assert part in stage
    assert "7 tasks: 0 finished, 0 queued, 7 to compute, roughly" in text
    assert not (tmp_path / "out").exists() and not slurm.jobs()


def test_only_training_holds_gpus_and_a_build_without_cuda_is_refused(residua, slurm, monkeypatch):
    site = ("--site", ROOT / "jobs" / "slurm" / "site.toml", "--directive=--gpu-bind=closest")
    done = residua(*SUBMIT, *site, "--dry-run", "--json", code=0 if HAS_CUDA else 2)
    reference, training, analysis = (job["script"] for job in json.loads(done.stdout)["jobs"])
    for part in ("--gres=gpu:2", "--partition=gpu", "--gpu-bind=closest", "--device=cuda"):
        assert part in training and part not in reference and part not in analysis
    assert "--partition=cpu" in reference and "--partition=cpu" in analysis
    assert "leave them idle" in residua.refusal(*SUBMIT, *site, "--device", "cpu")
    if HAS_CUDA:
        return
    for request in (site, ("--device", "cuda"), ("--directive=-G 1",)):
        assert "RESIDUA_CUDA" in residua.refusal(*SUBMIT, *request)
    monkeypatch.setenv("SBATCH_GRES", "gpu:1")
    assert "RESIDUA_CUDA" in residua.refusal(*SUBMIT)
    assert not slurm.jobs() and not (residua.folder / "out").exists()
    residua(*SUBMIT, *site, "--gpus", 0, "--partition", "normal")
    assert {job["partition"] for job in slurm.jobs()} == {"normal"}
    assert "SBATCH_GRES" not in slurm.jobs()[0]["environment"]


def test_a_submission_goes_to_one_cluster(residua, slurm, monkeypatch):
    monkeypatch.setenv("SLURM_CLUSTERS", "north,south")
    assert "SLURM_CLUSTERS" in residua.refusal(*SUBMIT) and not slurm.jobs()
    assert "name one cluster" in residua.refusal(*SUBMIT, "--cluster", "ALL")
    monkeypatch.setenv("SBATCH_CLUSTERS", "south")  # Which squeue would not follow.
    assert "scancel -M south 100" in residua(*SUBMIT).stdout
    for job in slurm.jobs():
        assert job["clusters"] == job["environment"]["SLURM_CLUSTERS"] == "south"


def test_a_bad_study_submits_nothing(residua, slurm, tmp_path):
    assert "did you mean `lr`" in residua.refusal(*SUBMIT, "--set", "train.lrr=1")
    assert not (tmp_path / "out").exists() and not slurm.jobs()


@pytest.mark.parametrize("out", ["notes", "notes/results"])
def test_a_dry_run_refuses_a_file_as_the_folder(residua, slurm, tmp_path, out):
    (tmp_path / "notes").write_text("mine")
    assert "notes: is a file" in residua.refusal("submit", "pairs.toml", "--out", out, "--dry-run")


def test_submitting_again_adds_only_what_no_job_holds(residua, slurm, tmp_path):
    # With these costs, the reference is one stage, and each seed is a shard of the next.
    (tmp_path / "pairs.toml").write_text(STUDY.replace("60", "60000").replace("30", "59000"))
    slurm.fail("sbatch 2")
    done = residua(*SUBMIT, code=1)
    assert "Unable to contact" in done.stderr and "1 of 3 jobs were submitted" in done.stderr
    assert "scancel 100" in done.stdout

    slurm.fail("squeue 1")
    assert "nothing was submitted" in residua(*SUBMIT, code=1).stderr

    slurm.fail("")
    assert counts(residua.json(*SUBMIT)) == [7, 0, 1, 6]
    assert [job.get("array") for job in slurm.jobs()] == ["0-0", "0-1", None]
    waits = [sorted(job["dependency"].split(":")) for job in slurm.jobs()[1:]]
    assert waits == [["100", "afterany"], ["100", "101", "afterany"]]

    # One shard has just been cancelled, and its id passes to someone else's job. The study is
    # then submitted under another name.
    jobs = slurm.jobs()
    jobs.append(jobs[1] | {"job-name": "other"})
    jobs[1]["states"] = ["RUNNING", "COMPLETING"]
    slurm.store(jobs)
    (tmp_path / "pairs.toml").rename(tmp_path / "same.toml")
    assert counts(residua.json("submit", "same.toml", "--out", "out")) == [7, 0, 4, 3]


def test_a_job_does_not_hand_its_own_variables_on(residua, slurm, monkeypatch):
    for name in ("SLURM_JOB_ID", "SLURM_MEM_PER_CPU", "SLURM_CONF"):
        monkeypatch.setenv(name, "1")
    residua(*SUBMIT)
    assert [name for name in slurm.jobs()[0]["environment"] if "SLURM" in name] == ["SLURM_CONF"]


def test_retry_forgets_the_crashes_of_this_study_once(residua, slurm, tmp_path):
    listed = residua("run", *SUBMIT[1:], "--dry-run").stdout.split()
    own = tmp_path / "out" / "deaths" / f"{next(w for w in listed if 'training-' in w)}.json"
    own.parent.mkdir(parents=True)
    for path in (own, own.with_stem("other")):
        path.write_text("[]")
    script = residua(*SUBMIT, "--retry", "--checkpoint-seconds", 5, "--dry-run").stdout
    assert own.exists() and "--checkpoint-seconds=5" in script and "--retry" not in script
    residua(*SUBMIT, "--retry")
    assert list(own.parent.iterdir()) == [own.with_stem("other")]


def test_a_plan_that_cannot_fit_the_site_is_refused(residua, slurm):
    words = ("submit", "rank-two-field", "--scale", "paper", "--out", "out")
    assert "keeps no checkpoints" in residua.refusal(*words, "--time", 1)
    words += ("--time", "12:00:00")
    least = int(re.search(r"`max_requeues` to at least (\d+)", residua.refusal(*words))[1])
    residua.refusal(*words, "--max-requeues", least - 1)
    residua(*words, "--max-requeues", least, "--dry-run")
    words += ("--cpus-per-task", 32)
    message = residua.refusal(*words, "--tasks-per-node", 2, "--memory", "32G")
    assert "lower `tasks_per_node`" in message and "Unet" in message and not slurm.jobs()
    jobs = residua.json(*words, "--memory", "32G")["jobs"]
    assert 18e9 < max(job["node_bytes"] for job in jobs) < 26e9 and slurm.jobs()


def test_awkward_names_stay_text_and_a_changed_study_is_noticed(residua, slurm, tmp_path):
    residua.folder = tmp_path / AWKWARD
    residua.folder.mkdir()
    study = residua.folder / f"{AWKWARD}.toml"
    study.write_text(STUDY.replace("decay", "../decay"))
    words = (study.name, "--out", AWKWARD, "--set", "seeds=[ 3 ]", "--set", "train.method=native")
    words += ("--precision", "float64", "-ts_rtol", "1e-7")
    residua("submit", *words, "--array-cap", 1, "--launcher", "env")
    stage, analysis = slurm.jobs()
    assert "OMPI_MCA_osc" not in stage["environment"]  # As MPI set it for `submit` alone.

    original = study.read_text()
    study.write_text(original.replace("lr = 0.1", "lr = 0.2"))
    refused = slurm.run(stage)
    assert refused.returncode == 2 and "changed" in refused.stderr
    study.write_text(original)

    for job in (stage, analysis):
        done = slurm.run(job)
        assert done.returncode == 0, done.stderr
    assert (residua.folder / AWKWARD / "report" / "runs.csv").exists()
    assert not [*tmp_path.rglob("x"), *tmp_path.rglob("y")]

    slurm.fail("squeue 2")
    outcome = residua.json("submit", *words)
    assert outcome["finished"] == outcome["tasks"] and not outcome["jobs"]


@pytest.fixture
def supervise(tmp_path):
    """Supervises a shell command in a job in that state. Gives the exit code and the calls."""

    def call(command, state="RUNNING", sent=None, **variables):
        log = tmp_path / "log"
        write_program(tmp_path / "squeue", f"#!/bin/sh\necho {state}\n")
        write_program(tmp_path / "scontrol", '#!/bin/sh\necho "$@" >>log\n')
        script = 'source "$0"; supervise sh -c "echo start >>log; $1"'
        environment = {"PATH": f"{tmp_path}:/usr/bin:/bin", "SLURM_JOB_ID": "9"} | variables
        words = ["bash", "-c", script, ROOT / "jobs" / "slurm" / "supervise.sh", command]
        with subprocess.Popen(words, cwd=tmp_path, env=environment, stdout=subprocess.PIPE) as job:
            if sent:
                job.stdout.readline()
                job.send_signal(sent)
            return job.wait(timeout=60), log.read_text().splitlines()

    return call


WORK = "echo ready; while true; do sleep 0.02; done"
CHECKPOINTS = "trap 'sleep 0.05; exit 75' USR1; " + WORK
ELEMENT = {"SLURM_ARRAY_JOB_ID": "5", "SLURM_ARRAY_TASK_ID": "2"}


@pytest.mark.parametrize(
    ("command", "options", "code", "calls"),
    [
        ("exit 0", {}, 0, []),
        ("exit 1", {}, 1, []),
        ("exit 75", {}, 75, ["requeue 9"]),
        ("exit 75", {"state": "COMPLETING"}, 75, []),
        ("exit 75", {"SLURM_RESTART_COUNT": "3", "max_requeues": "3"}, 75, []),
        (CHECKPOINTS, {"sent": signal.SIGUSR1} | ELEMENT, 75, ["requeue 5_2"]),
        (CHECKPOINTS, {"sent": signal.SIGTERM, "state": "COMPLETING"}, 75, []),
        (CHECKPOINTS.replace("75", "1"), {"sent": signal.SIGTERM}, 75, ["requeue 9"]),
        (CHECKPOINTS.replace("75", "1"), {"sent": signal.SIGUSR1}, 1, []),
        (WORK, {"sent": signal.SIGUSR2}, 75, ["requeue 9"]),
        ("kill -KILL $$", {"max_restarts": "2"}, 137, ["start", "start"]),
        ("[ -e died ] || { touch died; kill -KILL $$; }", {}, 0, ["start"]),
    ],
)
def test_a_job_requeues_after_a_checkpoint_and_restarts_after_a_crash(
    supervise, command, options, code, calls
):
    assert supervise(command, **options) == (code, ["start", *calls])
