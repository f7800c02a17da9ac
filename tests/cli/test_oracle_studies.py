"""The shipped studies q1 to q5."""

import csv
import json
import shutil
from collections import Counter

import h5py
import numpy as np
import pytest
from conftest import Program

STUDIES = ["q1", "q2", "q3", "q4", "q5"]
OPTIMIZERS = ["sgd", "adam", "soap", "kron"]
MODELS = ["Pure MLP", "Simple PINN", "PirateNet"]
BASELINES = ["augmented-lagrangian", "primal-dual", "relobralo", "pcgrad", "cagrad", "config"]
ABLATIONS = ["identity", "first-order", "unbounded", "no-audit"]


@pytest.fixture(scope="module")
def smoke(tmp_path_factory):
    """All five in one folder: the program there, each run's outcome, and each study's analysis."""
    residua = Program(tmp_path_factory.mktemp("smoke"))
    words = ("--scale", "smoke", "--threads", 1, "--out", "out")
    outcomes = {study: residua.json("run", study, *words, ranks=2) for study in STUDIES}
    analysed = {study["name"]: study for study in residua.studies("out")}
    return residua, outcomes, analysed


def column(study, table, name):
    return [row[name] for row in study["tables"][table]]


def test_every_cell_is_done_and_shared_tasks_run_once(smoke):
    _, outcomes, analysed = smoke
    for outcome in outcomes.values():
        assert outcome["failed"] == outcome["diverged"] == outcome["pending"] == 0
    # Q3 adds a comparison to each of Q2's pairs, and a calibration and a run to each of Q1's.
    assert outcomes["q3"]["computed"] == 24 + 2 * 32
    assert outcomes["q5"]["computed"] == 2 * len(ABLATIONS)
    done = {name: study["done"] for name, study in analysed.items()}
    assert done == {"q1": 64, "q2": 48, "q3-benefit": 72, "q3-equal-time": 96, "q4": 54, "q5": 12}


def test_each_seed_takes_the_trial_that_is_best_on_the_others(residua):
    cells = ("problem=wave", 'grid.train.method=["native","projection"]', "seeds=[0,1,2]")
    flags = [word for cell in cells for word in ("--set", cell)]
    residua("run", "q4", "--scale", "smoke", "--out", "out", *flags)
    (study,) = residua.studies("out")
    with (residua.folder / "out" / "report" / "runs.csv").open() as file:
        errors = [float(row["rel_l2"]) for row in csv.DictReader(file)]
    native, trials = np.log(errors).reshape(2, 3, 3)  # By trial and seed.
    taken = (trials.sum(1, keepdims=True) - trials).argmin(0)
    names = np.array(["usual", "second", "third"])[taken]
    assert column(study, "tuning", "taken by each seed") == [", ".join(names)]
    ratio = np.exp((trials[taken, range(3)] - native[0]).mean())
    assert column(study, "ratios", "rel-L2 ratio") == [pytest.approx(ratio)]

    # A seed that one trial lacks counts for none.
    label = f"wave, projection, {names[0]}, seed 2"
    (lost,) = [task for task in residua.json("status", "out")["tasks"] if task["label"] == label]
    (residua.folder / "out" / "tasks" / f"{lost['id']}.h5").unlink()
    taken = column(residua.studies("out")[0], "tuning", "taken by each seed")[0].split(", ")
    assert taken[0] == ["usual", "second", "third"][trials[:, 1].argmin()]


def test_each_study_shows_what_it_is_for(smoke):
    residua, _, analysed = smoke
    q1, q2, benefit, equal_time, q4, q5 = analysed.values()
    assert len(q1["tables"]["ratios"]) == len(q1["tables"]["gates"]) == 32
    assert all(ratio > 0 for ratio in column(q1, "ratios", "rel-L2 ratio"))
    assert column(q2, "groups", "model") == column(benefit, "wins", "model") == MODELS
    assert all(0 < share < 1 for share in column(benefit, "wins", "grid points won"))
    assert column(equal_time, "equal_time", "train.optimizer") == OPTIMIZERS
    for reading in ("common time", "stretched baseline"):
        assert all(ratio > 0 for ratio in column(equal_time, "equal_time", reading))
    # Kuramoto-Sivashinsky, Gray-Scott and the cavity are in one reading, and not in the other.
    for row in equal_time["tables"]["equal_time"]:
        assert 0 < row["common time, without stages"] != row["common time"]
    assert all(row["common time"] > 0 for row in equal_time["tables"]["equal_time_each"])

    methods = column(q4, "milestones", "train.method")[::2]
    assert methods == ["native", *BASELINES, "projection", "oracle"]
    # All arms of a problem are one run up to the fork, and part after it.
    assert len(set(column(q4, "milestones", "step 10"))) == 2
    assert len(set(column(q4, "milestones", "step 20"))) > 12
    assert column(q4, "tuning", "train.method")[::2] == [*BASELINES, "projection"]
    assert column(q5, "mechanisms", "train.method")[::2] == [*ABLATIONS, "oracle"]
    for row in q5["tables"]["mechanisms"]:
        assert row["train.method"] != "unbounded" or not row["accepted at the bound"]
        assert row["train.method"] != "no-audit" or row["audit rejections per run"] == 0
        assert (row["train.method"] == "no-audit") == (row["audit's resolution"] is None)
    assert all(
        row["max/min at end"] > row["p95/p05 at end"] > 1 for row in q5["tables"]["anisotropy"]
    )

    text = residua.report("out")
    assert max(map(len, text.splitlines())) <= 100
    assert "left out of the paper scale: seeds [1, 2]" in text


def test_each_of_the_papers_figures_has_ours_beside_it(smoke):
    _, _, analysed = smoke
    for study in analysed.values():
        assert "not run" not in column(study, "paper", "ours"), study["name"]
    beside = {row["figure"]: row for row in analysed["q3-benefit"]["tables"]["paper"]}
    ours = column(analysed["q3-benefit"], "groups", "rel-L2 ratio")[2]
    assert beside["error ratio, PirateNet"]["ours"] == ours
    assert beside["error ratio, PirateNet"]["the paper"] == "0.379"
    rows = [row for row in analysed["q4"]["tables"]["ratios"] if row["problem"] == "wave"]
    for row in rows:
        rivals = [1, *(rival["rel-L2 ratio"] for rival in rows)]
        assert row["place"] == 1 + sum(ratio < row["rel-L2 ratio"] for ratio in rivals)


def test_q4_and_q5_have_figures_of_their_own(smoke):
    residua = smoke[0]
    shutil.copytree(residua.folder / "out", residua.folder / "late")
    for record in (residua.folder / "late" / "studies").glob("q[123]*"):
        record.unlink()
    assert "note:" not in residua("analyze", "late").stderr
    drawn = {path.name for path in (residua.folder / "late" / "report").glob("*.png")}
    assert {"q4.trajectories.png", "q5.mechanisms.png", "q4.fields-2.png"} <= drawn


def test_the_three_models_are_the_papers(smoke):
    residua = smoke[0]
    found = {}
    for task in residua.json("status", "out")["tasks"]:
        for model in MODELS:
            if task["label"] == f"burgers, {model}, adam, native, seed 0":
                with h5py.File(residua.folder / "out" / "tasks" / f"{task['id']}.h5") as file:
                    run = json.loads(file.attrs["settings"])
                found[model] = (
                    run["model"]["kind"],
                    run["model"]["fourier_features"] > 0,
                    run["train"]["physics"],
                )
    expected = [("mlp", False, False), ("mlp", False, True), ("piratenet", True, True)]
    assert found == dict(zip(MODELS, expected, strict=True))


@pytest.mark.parametrize(
    ("study", "steps", "expected"),
    [
        ("q1", 100000, {"reference": 8, "training": 3 * 32 * 3}),
        ("q2", 10000, {"reference": 4, "training": 3 * 24 * 2}),
        ("q3", 100000, {"reference": 8, "training": 528, "calibration": 96, "pointwise": 72}),
        ("q4", 10000, {"reference": 2, "training": 3 * 2 * (1 + 2 + 7 * 3)}),
        ("q5", 10000, {"reference": 2, "training": 3 * 2 * (1 + 6)}),
    ],
)
def test_paper_scale_lists_every_task(residua, study, steps, expected):
    done = residua("run", study, "--scale", "paper", "--dry-run", "--out", "out")
    listed = done.stdout.splitlines()[2:-1]
    assert Counter(line.split("-")[0] for line in listed) == expected
    heading = " ".join(done.stderr.split())
    assert f" {steps} steps of 8192 points" in heading and "x256" in heading
    assert "left out" not in heading
