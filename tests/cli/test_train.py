"""`residua train` and `residua predict`."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from cole_hopf import cole_hopf

FORMAT_1 = Path(__file__).parents[1] / "data" / "format-1"
SMOKE = ["--scale", "smoke"]

# Two coupled fields, a mixed derivative and no time.
STEADY = """
fields = ["u", "v"]
domain = { x = [0, 1], y = [0, 2] }
exact = { u = "sin(x)*y", v = "cos(x)" }
equations = { a = "u_xy - v", b = "v_x + u_y" }
boundary = [
  { sides = ["x_min", "x_max", "y_min", "y_max"], residual = "u - sin(x)*y" },
  { sides = ["x_min", "x_max", "y_min", "y_max"], residual = "v - cos(x)" },
]
reference = { grid = [21, 11] }
model = { width = 16, depth = 2 }
train = { steps = 600, batch = 128, lr = 1e-2 }
soap = { refresh = 10 }
"""


def rel_l2(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def write_grid(path, **axes):
    with h5py.File(path, "w") as file:
        file.update(axes)


def test_burgers_learns_and_reports_its_error_against_cole_hopf(residua, tmp_path):
    easy = ["--set", "parameters.nu=0.05", "--set", "model.width=32", "--set", "train.batch=256"]
    run = residua.json("train", "burgers", "--steps", 1000, *easy, "--out", "run.h5")
    t, x = np.linspace(0, 1, 201), np.linspace(-1, 1, 512)
    write_grid(tmp_path / "grid.h5", t=t, x=x)
    exact = cole_hopf(t, x, 0.05)
    for flags, key in [([], "rel_l2"), (["--averaged"], "rel_l2_averaged")]:
        residua("predict", "run.h5", "--on", "grid.h5", "--out", "u.h5", *flags)
        with h5py.File(tmp_path / "u.h5") as file:
            assert rel_l2(file["u"][:], exact) == pytest.approx(run[key], rel=1e-2)
    assert run["rel_l2"] < 1e-2


def test_a_users_steady_system_trains_and_predicts_at_points(residua, tmp_path):
    (tmp_path / "my problem.toml").write_text(STEADY)
    run = residua.json("train", "my problem.toml", "--precision", "float64", "--out", "run.h5")
    assert run["rel_l2"] < 1e-2
    (tmp_path / "my problem.toml").unlink()
    (tmp_path / "points.csv").write_text("Y;X\r\n1,5;0,5\r\n2;1\r\n3;0\r\n")
    done = residua("predict", "run.h5", "--on", "points.csv", "--out", "values.csv")
    assert "1 of 3 points lie outside" in done.stderr
    table = np.genfromtxt(tmp_path / "values.csv", delimiter=",", names=True)[:2]
    assert table["x"].tolist() == [0.5, 1]
    np.testing.assert_allclose(table["u"], np.sin(table["x"]) * table["y"], atol=0.02)
    np.testing.assert_allclose(table["v"], np.cos(table["x"]), atol=0.05)
    assert "is an input" in residua.refusal(
        "predict", "run.h5", "--on", "points.csv", "--out", "run.h5"
    )


@pytest.mark.parametrize(
    ("problem", "model", "optimizer"),
    [
        ("burgers", "mlp", "soap"),
        ("allen-cahn", "piratenet", "soap"),
        ("wave", "piratenet", "adam"),
    ],
)
def test_oracle_run_is_recorded_whole(residua, tmp_path, problem, model, optimizer):
    flags = ["--model", model, "--optimizer", optimizer, "--method", "oracle", "--seed", 3]
    run = residua.json(
        "train", problem, *SMOKE, *flags, "--steps", 30, "--fork", 10, "--out", "r.h5"
    )
    assert run["status"] == "done" and run["steps"] == 30
    counts = [run["gates"][gate] for gate in ("certified", "triggered", "proposed", "accepted")]
    assert counts == sorted(counts, reverse=True) and counts[0] == 20
    with h5py.File(tmp_path / "r.h5") as file:
        settings = json.loads(file.attrs["settings"])
        assert (settings["model"]["kind"], settings["train"]["seed"]) == (model, 3)
        assert file.attrs["format_version"] == 1
        assert (file["gates/ended_at"][:] == 9).sum() == run["gates"]["accepted"]
        assert file["history/rel_l2"][-1] == file["rel_l2"][()] == run["rel_l2"]


def test_the_seed_alone_decides_the_bits(residua):
    hashes = [
        residua.json("train", "wave", *SMOKE, "--seed", s)["parameter_hash"] for s in (0, 0, 1)
    ]
    assert hashes[0] == hashes[1] != hashes[2]


def test_a_result_is_never_replaced(residua, tmp_path):
    command = ["train", "wave", *SMOKE, "--out", "run.h5"]
    first = residua.json(*command)
    stored = (tmp_path / "run.h5").read_bytes()
    assert residua.json(*command) == first
    assert "train.seed was 0 and is now 1" in residua.refusal(*command, "--seed", 1)
    assert (tmp_path / "run.h5").read_bytes() == stored
    (tmp_path / "notes.txt").write_text("mine")
    assert "would be replaced" in residua.refusal("train", "wave", "--out", "notes.txt")


def test_predict_replaces_only_a_prediction(residua, tmp_path):
    shutil.copy(FORMAT_1 / "training.h5", tmp_path / "other.h5")
    (tmp_path / "points.csv").write_text("t,x\n0,0.5\n1,0.25\n")
    command = ["predict", FORMAT_1 / "training.h5", "--on", "points.csv", "--out"]
    assert "would be replaced" in residua.refusal(*command, "other.h5")
    assert ".h5 or .csv" in residua.refusal(*command, "problem.toml")
    for _ in range(2):
        residua(*command, "u.h5")
    with h5py.File(tmp_path / "u.h5") as file:
        assert file["points"][:].tolist() == [[0, 0.5], [1, 0.25]]
        assert file["fields/u"].shape == (2,)


def test_files_of_format_1_still_mean_what_they_did(residua, tmp_path):
    stored = FORMAT_1 / "prediction.h5"
    residua("predict", FORMAT_1 / "training.h5", "--on", stored, "--out", "u.h5")
    with h5py.File(tmp_path / "u.h5") as now, h5py.File(stored) as then:
        np.testing.assert_allclose(now["u"][:], then["u"][:], atol=1e-12)
    shutil.copy(FORMAT_1 / "training.h5", tmp_path)
    done = residua("train", FORMAT_1 / "problem.toml", "--out", "training.h5")
    assert "already holds this run" in done.stderr


def test_only_a_reference_that_was_asked_for_can_stop_training(residua):
    command = ["train", "burgers", *SMOKE, "--set", "reference.max_steps=2"]
    done = residua(*command, "--json")
    assert json.loads(done.stdout)["rel_l2"] is None and "no reference" in done.stderr
    residua(*command, "--set", "reference.solver=fourier", code=1)


@pytest.mark.parametrize(
    ("method", "cause"), [("native", "in step 1"), ("gauss-newton", "`initial_u` is not finite")]
)
def test_divergence_is_reported_with_its_cause(residua, tmp_path, method, cause):
    flags = ["--method", method, "--set", "initial.u=log(x - 0.5)", "--out", "r.h5"]
    run = residua.json("train", "wave", *SMOKE, *flags, code=1)
    assert run["status"] == "diverged" and run["rel_l2"] is None
    assert cause in run["cause"]
    write_grid(tmp_path / "grid.h5", t=[0.0], x=[0.0])
    assert "diverged" in residua.refusal("predict", "r.h5", "--on", "grid.h5", "--out", "u.h5")


def test_a_problem_without_a_reference_trains_and_says_so(residua, tmp_path):
    text = "\n".join(line for line in STEADY.splitlines() if not line.startswith("exact"))
    (tmp_path / "p.toml").write_text(
        text.replace("[0, 2]", "[0, 2], z = [0, 1]").replace("11]", "11, 3]")
    )
    done = residua("train", "p.toml", "--steps", 5, "--json")
    assert json.loads(done.stdout)["rel_l2"] is None
    assert "no reference" in done.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["burgres"], "did you mean `burgers`?"),
        (["wave", "--optimiser", "soap"], "did you mean `--optimizer`?"),
        (["wave", "--optimizer", "sopa"], "did you mean `soap`?"),
        (["wave", "--set", "model.widht=8"], "did you mean `width`?"),
        (["wave", "--steps", "many"], "whole number"),
        (["wave", "--steps", "10", "--fork", "11"], "after the last"),
        (["wave", "--set", "oracle.beta=0.5"], "beta_max"),
    ],
)
def test_bad_input_is_refused(residua, words, message):
    assert message in residua.refusal("train", *words)


def test_every_optimizer_and_method_runs_in_a_study(residua, tmp_path):
    (tmp_path / "all.toml").write_text("""
        kind = "training"
        problem = "wave"
        train = { steps = 12, lr = 1e-6 }
        [grid]
        "train.optimizer" = ["sgd", "kron"]
        "train.method" = [
          "native", "oracle", "identity", "first-order", "unbounded", "no-audit", "projection",
          "augmented-lagrangian", "primal-dual", "relobralo", "pcgrad", "cagrad", "config",
        ]
    """)
    counts = residua.json("run", "all.toml", *SMOKE, "--out", "out")
    # One reference, and for each optimizer one prefix and thirteen arms.
    assert (counts["computed"], counts["diverged"]) == (1 + 2 * 14, 0)
    gates = residua.studies("out")[0]["tables"]["gates"]
    assert [row["certified"] for row in gates] == [1] * 10
