"""Large jobs take memory in proportion, or are refused with the size that they would need."""

import os
import resource
import subprocess

import h5py
import numpy as np
import pytest
from conftest import BIN, ONE_MACHINE
from libraries import DATA

PROBLEM = DATA / "format-1" / "problem.toml"
RUN = DATA / "format-1" / "training.h5"
HUGE_NETWORK = ["--set", "model.width=8192", "--set", "model.depth=64"]
HUGE_OPERATOR = ["--set", "operator.width=1024", "--set", "operator.depth=64"]


def capped(folder, *words):
    """The exit code, the messages and the peak memory in MB, under a cap of 6 GB."""
    with subprocess.Popen(
        [BIN / "residua", *map(str, words)],
        cwd=folder,
        env=os.environ | ONE_MACHINE | {"CUDA_VISIBLE_DEVICES": "", "RESIDUA_CACHE": str(folder)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (6 * 10**9, 6 * 10**9)),
    ) as process:
        messages = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    return os.waitstatus_to_exitcode(status), messages, usage.ru_maxrss / 1000


def write_grid(path, times, places):
    with h5py.File(path, "w") as file:
        file.update(t=np.linspace(0, 1, times), x=np.linspace(0, 2, places))


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["train", PROBLEM, *HUGE_NETWORK], "model.width"),
        (["check", PROBLEM, *HUGE_NETWORK], "model.width"),
        (["train", PROBLEM, "--set", "model.width=512", "--set", "oracle.rows=1000000"], "rows"),
        (["train", "poisson-3d", "--optimizer=adam", "--set=reference.grid=[2,7000,7000]"], "grid"),
        (["reference", "burgers", "--out=r.h5", "--set=reference.grid=[10000,10000]"], "grid"),
        (
            ["library", PROBLEM, f"--model=a={RUN}", "--out=l.h5", "--set=grid=[16000,16000]"],
            "grid",
        ),
        (["run", "rank-flow-2d", "--out=out", "--set=compressible.cells=4096"], "samples"),
        (["run", "rank-two-field", "--out=out", "--set=operator.width=256"], "Unet"),
        (["check", "demo-training", *HUGE_NETWORK], "the task"),
        (["run", "demo-training", "--out", "out", *HUGE_NETWORK], "the task"),
        (["run", "demo-ranking", "--out=out", *HUGE_OPERATOR], "the task"),
    ],
)
def test_what_cannot_fit_is_refused_before_it_is_tried(tmp_path, words, named):
    code, message, peak = capped(tmp_path, *words)
    assert code == 2 and "needs about" in message and "GB is available" in message, message
    assert named in message and peak < 500


def test_a_dry_run_may_plan_for_a_larger_machine(tmp_path):
    code, message, _ = capped(
        tmp_path, "run", "demo-training", "--out=o", "--dry-run", *HUGE_NETWORK
    )
    assert code == 0 and "warning: the task" in message


def test_an_array_that_nothing_foresaw_is_refused_with_its_size(tmp_path):
    with h5py.File(tmp_path / "grid.h5", "w") as file:
        file["t"] = [0.0]
        file.create_dataset("x", (10**10,), float, chunks=(1000,))
    code, message, _ = capped(tmp_path, "predict", RUN, "--on", "grid.h5", "--out", "u.h5")
    assert code == 2 and "80 GB" in message


@pytest.mark.parametrize("shape", [(3000, 3001), (2, 600_000)])
def test_predict_works_in_blocks(residua, tmp_path, shape):
    write_grid(tmp_path / "grid.h5", *shape)
    code, _, peak = capped(tmp_path, "predict", RUN, "--on", "grid.h5", "--out", "u.h5")
    assert code == 0 and peak < 450

    i, j = (np.random.default_rng(0).integers(n, size=50) for n in shape)
    with h5py.File(tmp_path / "u.h5") as file:
        t, x, u = file["t"][()][i], file["x"][()][j], file["u"][()][i, j]
    np.savetxt(tmp_path / "points.csv", np.c_[t, x], delimiter=",", header="t,x", comments="")
    residua("predict", RUN, "--on", "points.csv", "--out", "u.csv")
    listed = np.loadtxt(tmp_path / "u.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(u, listed[:, 2], atol=1e-12)


def test_a_table_of_several_blocks_has_every_row_in_order(residua, tmp_path):
    write_grid(tmp_path / "grid.h5", 3, 200_000)
    for name in ("u.csv", "u.h5"):
        residua("predict", RUN, "--on", "grid.h5", "--out", name)
    table = np.loadtxt(tmp_path / "u.csv", delimiter=",", skiprows=1)
    with h5py.File(tmp_path / "u.h5") as file:
        assert np.array_equal(table[:, 2], file["u"][()].ravel())


def test_a_prediction_that_no_disk_holds_is_refused(residua, tmp_path):
    write_grid(tmp_path / "grid.h5", 4_000_000, 4_000_000)
    assert "128 TB" in residua.refusal("predict", RUN, "--on", "grid.h5", "--out", "u.h5")


def test_a_long_series_takes_little_memory(residua, tmp_path):
    k = np.arange(1, 1001)
    terms = "+".join(f"sin({n}*pi*x)*exp(-{n * n}*pi^2*t)/{n**3}" for n in k)
    (tmp_path / "series.toml").write_text(
        'fields = ["u"]\ndomain = { t = [0, 1], x = [0, 1] }\nequations.heat = "u_t - u_xx"\n'
        f'exact.u = "{terms}"\n'
    )
    code, message, peak = capped(tmp_path, "check", "series.toml")
    assert code == 0 and peak < 500, message
    residua("reference", "series.toml", "--out", "series.h5")
    with h5py.File(tmp_path / "series.h5") as file:
        decay = np.exp(-np.outer(file["t"], (k * np.pi) ** 2)) / k**3
        expected = decay @ np.sin(np.pi * np.outer(k, file["x"]))
        np.testing.assert_allclose(file["u"], expected, atol=1e-12)


def test_a_run_has_one_identity_alone_and_in_a_sweep(residua, tmp_path):
    def identities(seeds, rates):
        (tmp_path / "study.toml").write_text(
            f'kind = "training"\nproblem = "{PROBLEM}"\nseeds = {seeds}\n'
            f'[grid]\n"train.lr" = {rates}\n"train.method" = ["native", "oracle"]\n'
        )
        listing = residua("run", "study.toml", "--out", "out", "--dry-run").stdout
        return {word for word in listing.split() if word.startswith("training-")}

    sweep, alone = identities([0, 1, 2], [0.1, 0.2]), identities([2], [0.2])
    assert len(sweep) == 18 and len(alone) == 3 and alone < sweep
