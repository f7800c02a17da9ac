"""What release 0.1 stored, in tests/data/format-1, opens whole. Never write those files again."""

import hashlib
import json
import os
import shutil

import numpy as np
import pytest
from hdf5_files import read
from libraries import DATA, assert_agrees
from test_submit import FakeSlurm


@pytest.fixture(autouse=True)
def stored_files(tmp_path):
    shutil.copytree(DATA / "format-1", tmp_path, dirs_exist_ok=True)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_library_ranks_as_it_did_and_its_ranking_is_drawn(residua, tmp_path):
    residua("rank", "library.h5", "--out", "again.h5", "--anchor", "mean", "--refine")
    then, now = read(tmp_path / "library-ranking.h5"), read(tmp_path / "again.h5")
    assert set(then) <= set(now)
    for name in ("scores", "proxy", "refined/scores", "baselines/raw_residual"):
        assert_agrees(now[name], then[name], 1e-6)
    residua("plot", "library-ranking.h5", "--out", "ranking.svg")
    assert "middle" in (tmp_path / "ranking.svg").read_text()


@pytest.mark.parametrize("longer", [[], ["--steps", 600, "--set", "windows.trained=3"]])
def test_a_checkpoint_resumes_and_extends(residua, tmp_path, longer):
    then = read(tmp_path / "heat.h5.checkpoint")
    command = ["train", "heat.toml", *longer]
    assert "train.seed was 0" in residua.refusal(*command, "--out", "heat.h5", "--seed", 1)
    done = residua(*command, "--out", "heat.h5", "--json")
    assert f"carrying on from step {then['state/steps']}" in done.stderr
    now = read(tmp_path / "heat.h5")
    for name in ("history/loss", "history/rel_l2", "state/windows/0/parameters"):
        np.testing.assert_array_equal(now[name][: len(then[name])], then[name])
    resumed, whole = json.loads(done.stdout), residua.json(*command)
    assert resumed["steps"] == whole["steps"]
    # Another processor than the one that began the run rounds differently.
    assert resumed["rel_l2"] == pytest.approx(whole["rel_l2"], rel=0.02)


def test_a_run_extends(residua, tmp_path):
    then = read(tmp_path / "training.h5")["history/rel_l2"]
    command = ["train", "problem.toml", "--out", "training.h5", "--steps", 60]
    advice = residua.refusal(*command).split(", add ")[1].split()
    assert "carrying on from step 50" in residua(*command, *advice).stderr
    now = read(tmp_path / "training.h5")
    assert now["steps"] == 60
    np.testing.assert_array_equal(now["history/rel_l2"][: len(then)], then)


def test_a_study_folder_analyses_and_is_computed_anew_beside_its_results(residua, tmp_path):
    stored = contents(tmp_path / "study")
    tasks = len(list((tmp_path / "study" / "tasks").iterdir()))
    status = residua.json("status", "study")
    assert status["done"] == len(status["tasks"]) == tasks

    assert residua.json("run", "study.toml", "--out", "study")["computed"] == tasks
    assert stored.items() <= contents(tmp_path / "study").items()
    studies = {study["variant"]: study for study in residua.studies("study")}
    assert [study["missing"] + study["failed"] for study in studies.values()] == [0] * 4
    for then in json.loads((tmp_path / "study-report.json").read_text())["studies"]:
        for name, rows in then["tables"].items():
            found = studies[then["variant"]]["tables"][name]
            for row, wanted in zip(found[: len(rows)], rows, strict=True):  # Metrics may be added.
                assert {column: row[column] for column in wanted} == pytest.approx(wanted)


def test_a_submission_record_tells_which_jobs_are_queued(residua, tmp_path, monkeypatch):
    # A job's name holds a digest of its record's path, so the copy's jobs are named anew.
    (record,) = (tmp_path / "study").resolve().glob("submissions/*/record.json")
    jobs = json.loads(record.read_text())["jobs"]
    folder = str(record.parent)
    mark = hashlib.sha256(f"{len(folder)}:{folder}".encode()).hexdigest()[:12]
    record.write_text(record.read_text().replace(jobs[0]["name"][-12:], mark))
    slurm = FakeSlurm(tmp_path / "slurm")
    monkeypatch.setenv("PATH", f"{slurm.folder}:{os.environ['PATH']}")

    command = ["submit", "study.toml", "--out", "study", "--dry-run"]
    fresh = residua.json(*command)
    assert fresh["missing"] == fresh["tasks"]
    # The first shard is running, and its list gains a task of today's plan.
    task = residua("run", *command[1:]).stdout.split("reference-")[1][:20]
    with (record.parent / "stage-1-0.tasks").open("a") as listed:
        listed.write(f"reference-{task}\n")
    name = f"study.stage-1.{mark}"
    slurm.store([{"job-name": name, "id": "100", "array": "0-1", "states": ["RUNNING"]}])
    outcome = residua.json(*command)
    assert outcome["queued"] == 1 and outcome["queued_jobs"] == ["100"]
