"""`run`, `status` and `analyze` on studies as users write them."""

import csv
import math
import shutil

import h5py
import pytest

DECAY = """
fields = ["u"]
[domain]
t = [0, 1]
[parameters]
k = 1
[equations]
ode = "u_t + k*u"
[initial]
u = "1"
[exact]
u = "exp(-k*t)"
[model]
kind = "mlp"
width = 8
depth = 2
[train]
optimizer = "adam"
batch = 16
steps = 50
"""

STUDY = """
kind = "training"
problem = "decay problem.toml"
seeds = [0, 1]
[train]
steps = 60
fork = 30
lr = 0.1
[grid]
"train.method" = ["native", "oracle"]
"""

RUN = ("run", "my study/pairs.toml", "--out", "my results")


@pytest.fixture
def study(tmp_path):
    folder = tmp_path / "my study"
    folder.mkdir()
    (folder / "decay problem.toml").write_text(DECAY)
    (folder / "pairs.toml").write_text(STUDY)
    return folder / "pairs.toml"


def hashes(residua, folder="my results"):
    return {task["id"]: task["result_hash"] for task in residua.json("status", folder)["tasks"]}


def counts(outcome):
    return [outcome[key] for key in ("tasks", "computed", "skipped", "failed", "diverged")]


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("tasks/*")}


def read_runs(folder):
    with open(folder / "report" / "runs.csv", newline="") as file:
        return list(csv.DictReader(file))


def test_only_what_is_new_is_computed_and_nothing_is_pooled(residua, study, tmp_path):
    out = tmp_path / "my results"
    assert counts(residua.json(*RUN, "--dry-run")) == [7, 0, 0, 0, 0]
    assert not out.exists()
    # One reference, and for each seed a prefix and two arms.
    assert counts(residua.json(*RUN)) == [7, 7, 0, 0, 0]
    first = snapshot(out)

    shutil.copytree(study.parent, tmp_path / "moved")
    assert counts(residua.json("run", "moved/pairs.toml", "--out", out)) == [7, 0, 7, 0, 0]
    assert counts(residua.json(*RUN, "--set", "seeds=[0,1,2]")) == [10, 3, 7, 0, 0]
    assert counts(residua.json(*RUN, "--set", "train.lr=0.02")) == [7, 6, 1, 0, 0]
    assert first.items() < snapshot(out).items()

    plans = residua.studies(out)
    assert [plan["done"] for plan in plans] == [6, 4]
    runs = [run for run in read_runs(out) if run["variant"] == plans[0]["variant"]]
    errors = {"native": 1.0, "oracle": 1.0}
    for run in runs:
        with h5py.File(out / "tasks" / f"{run['task']}.h5") as file:
            assert float(run["rel_l2"]) == file["rel_l2"][()]
        errors[run["train.method"]] *= float(run["rel_l2"])
    (row,) = plans[0]["tables"]["ratios"]
    assert math.isclose(row["rel-L2 ratio"], (errors["oracle"] / errors["native"]) ** (1 / 3))
    assert row["rel-L2 ratio low"] < row["rel-L2 ratio"] < row["rel-L2 ratio high"]


def test_a_shared_prefix_changes_no_result(residua, study):
    residua(*RUN)
    alone = residua.json(*RUN[:3], "alone", "--set", "train.method=native")
    assert alone["tasks"] == 3
    assert hashes(residua, "alone").items() < hashes(residua).items()


def test_petsc_options_count_unless_they_only_print(residua, study):
    residua(*RUN, "--set", "seeds=0")
    assert residua.json(*RUN, "--set", "seeds=0", "--dry-run", "-ts_monitor")["skipped"] == 4
    assert residua.json(*RUN, "--set", "seeds=0", "--dry-run", "-ts_rtol", "1e-3")["skipped"] == 0


def test_damage_is_counted_and_mended(residua, study, tmp_path):
    out = tmp_path / "my results"
    residua(*RUN)
    before = hashes(residua)
    residua.report(out)
    torn = out / "tasks" / f"{read_runs(out)[-1]['task']}.h5"
    torn.write_bytes(torn.read_bytes()[:5000])

    text = residua.report(out)
    assert "(1 missing)" in text and "only weakly" in text
    assert [run["status"] for run in read_runs(out)] == ["done"] * 3 + ["missing"]
    assert counts(residua.json(*RUN)) == [7, 1, 6, 0, 0]
    assert hashes(residua) == before


def test_divergence_is_a_result_and_failure_blocks_only_dependants(residua, study, tmp_path):
    study.write_text(
        """kind = "training"
        problem = ["decay problem.toml", "burgers"]
        reference.max_steps = 1
        train = { steps = 12, fork = 6, optimizer = "adam", lr = 1e30 }
        grid.train.method = ["native", "oracle"]"""
    )
    outcome = residua.json(*RUN, "--scale", "smoke", code=1, ranks=2)
    assert counts(outcome) == [8, 4, 0, 1, 3] and outcome["pending"] == 3
    tasks = residua.json("status", "my results")["tasks"]
    (failed,) = [task for task in tasks if task["state"] == "failed"]
    assert failed["label"] == "burgers, reference" and "max_steps" in failed["cause"]
    text = residua.report("my results")
    assert "(1 diverged)" in text and "(1 missing)" in text


def test_a_bad_study_is_refused_once_under_mpi(residua, study, tmp_path):
    study.write_text(STUDY + '"train.lrr" = [1e-3]\n')
    message = residua(*RUN, code=2, ranks=3).stderr
    assert message.count("error: ") == 1
    assert "pairs.toml: line 11" in message and "did you mean `lr`" in message
    assert not (tmp_path / "my results").exists()
    assert residua(*RUN, "--set", "steps", code=2, ranks=3).stderr.count("error: ") == 1


def test_folders_that_hold_no_study_are_refused(residua, study):
    assert "holds no study" in residua.refusal("analyze", "my study")
    assert "is no folder" in residua.refusal("status", "nowhere")
    assert "is a file" in residua.refusal(*RUN[:3], study)
    assert "is a file" in residua.refusal(*RUN[:3], f"{study}/results", "--dry-run")
    assert "has no name" in residua.refusal(*RUN[:3], "")
