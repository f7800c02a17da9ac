"""Ranking studies, from `residua run` to the tables of `residua analyze`."""

import csv
import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

DATA = Path(__file__).resolve().parents[1] / "data"
SMOKE = ("run", "demo-ranking", "--scale", "smoke")


def results(folder, kind):
    """The finished tasks of one kind."""
    return sorted((folder / "tasks").glob(f"{kind}-{'?' * 20}.h5"))


def hashes(folder):
    found = {}
    for path in results(folder, "*"):
        with h5py.File(path) as file:
            found[path.name] = file.attrs["result_hash"]
    return found


def tables(residua, folder):
    return residua.studies(folder)[0]["tables"]


def test_trains_ranks_and_judges_a_library(residua, tmp_path):
    out = tmp_path / "out"
    assert residua.json(*SMOKE, "--out", out)["computed"] == 18

    # The library is an ordinary one, and the study's scores are those of `residua rank`.
    (library,) = results(out, "library")
    with h5py.File(library) as file:
        initial, strata = file["inputs/initial"][()], file["stratum"].asstr()[()]
        predictions = np.stack([model[()] for model in file["candidates"].values()], axis=1)
    assert predictions.shape[1] == 8 and (predictions[:, :, 0] == initial[:, None]).all()
    residua("rank", library, "--baselines", "--out", "ranking.h5")
    with h5py.File(tmp_path / "ranking.h5") as file:
        scores, raw = file["scores"][()], file["baselines/raw_residual"][()]

    # The report's figures follow from those scores and the true losses.
    losses = {}
    for path in results(out, "true-losses"):
        with h5py.File(path) as file:
            first = json.loads(file.attrs["settings"])["first_case"]
            losses |= dict(enumerate(file["fine"][()], first))
    fine = np.stack([losses[case] for case in range(len(strata))])
    report = tables(residua, out)
    for name, chosen in [
        ("shifted", strata != "in_distribution"),
        ("in_distribution", strata == "in_distribution"),
    ]:
        (row,) = [row for row in report[name] if row["metric"] == "normalised regret"]
        for method, values in [("shared response", scores), ("raw residual", raw)]:
            selected = fine[np.arange(len(fine)), values.argmin(1)]
            regret = (selected - fine.min(1)) / np.ptp(fine, axis=1)
            assert row[method] == pytest.approx(regret[chosen].mean(), abs=1e-12)
            assert row[f"{method} low"] <= row[method] <= row[f"{method} high"]
        assert row["difference"] == pytest.approx(row["shared response"] - row["raw residual"])

    # Lost tasks are counted, and come back bit for bit, on another number of ranks too.
    before = hashes(out)
    results(out, "true-losses")[0].unlink()
    assert sorted(row["missing"] for row in tables(residua, out)["cases"]) == [0, 0, 0, 3]
    results(out, "operator-run")[0].unlink()
    library.unlink()
    assert residua.json(*SMOKE, "--out", out, ranks=2)["computed"] == 3
    assert hashes(out) == before


def test_a_second_seed_shares_the_examples_and_references(residua, tmp_path):
    residua(*SMOKE, "--out", "out", "--set", "seeds=[0, 1]", "--set", "train.runs=1")
    counts = {
        kind: len(results(tmp_path / "out", kind))
        for kind in ("operator-examples", "ranking-reference", "library", "ranking")
    }
    assert counts == {"operator-examples": 1, "ranking-reference": 4, "library": 2, "ranking": 8}
    assert [row["cases"] for row in tables(residua, "out")["cases"]] == [6] * 4


def test_ranks_a_users_libraries(residua, tmp_path):
    (tmp_path / "mine").mkdir()
    for name in ("a.h5", "b.h5"):
        shutil.copy(DATA / "burgers.h5", tmp_path / "mine" / name)
    with h5py.File(tmp_path / "mine/b.h5", "r+") as file:
        file["candidates/model_a"][0, 0, 0] = np.nan
        file["inputs/viscosity"][5] = np.nan
        file.move("candidates/model_h", "candidates/=1+1")
    (tmp_path / "mine/study.toml").write_text(
        'kind = "ranking"\nlibraries = ["a.h5", "b.h5"]\nanchor = "medoid"\ncases_per_task = 4\n'
    )
    summary = residua.json("run", "mine/study.toml", "--out", "out")
    assert (summary["tasks"], summary["diverged"]) == (4, 1)

    report = tables(residua, "out")
    with h5py.File(DATA / "burgers.expected.h5") as file:
        names, scores = file["candidate_names"].asstr()[()], file["medoid/scores"][()]
    rows = {row["model"]: row for row in report["models"] if row["library"] == "a.h5"}
    assert [rows[name]["mean score"] for name in names] == pytest.approx(scores.mean(0), rel=1e-8)
    assert [rows[name]["wins"] for name in names] == list(np.bincount(scores.argmin(1), None, 8))
    assert [row["unscored"] for row in report["cases"]] == [0, 1]
    spoilt = [row for row in report["models"] if row["library"] == "b.h5"]
    assert [row["set aside"] for row in spoilt] == [0] * 7 + [1]
    assert spoilt[-1]["model"] == "model_a" and sum(row["wins"] for row in spoilt) == 5
    with open(tmp_path / "out/report/study.models.csv") as file:
        assert not any(row["model"].startswith("=") for row in csv.DictReader(file))


def test_a_batch_is_known_by_its_own_numbers_wherever_they_are_stored(residua, tmp_path):
    for name in ("a.h5", "linked.h5"):
        shutil.copy(DATA / "burgers.h5", tmp_path / name)
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file["candidates/mine"] = h5py.ExternalLink("linked.h5", "candidates/model_a")
    (tmp_path / "s.toml").write_text('kind = "ranking"\nlibraries = ["a.h5"]\ncases_per_task = 2\n')
    run = ("run", "s.toml", "--out", "out")
    assert residua.json(*run)["computed"] == 3

    with h5py.File(tmp_path / "linked.h5", "r+") as file:
        file["candidates/model_a"][5] *= 1.1
    assert residua.json(*run)["computed"] == 1
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file.attrs["duration"] = 0.4
    assert residua.json(*run)["computed"] == 3


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("", ["neither `libraries` nor `physics`"]),
        ('library = "a.h5"', ["unknown key", "libraries"]),
        ('libraries = ["absent.h5"]', ["absent.h5"]),
        ('physics = "burgers"\nburgers.substeps = 2', ["`substeps`", "unstable"]),
        ('physics = "burgers"\ntrain.epochs = [4, 2]', ["train.epochs", "rising"]),
        ('physics = "burgers"\noperator.modes = 100', ["operator.modes", "at most 64"]),
    ],
)
def test_refuses_a_bad_study_before_any_work(residua, tmp_path, text, phrases):
    (tmp_path / "study.toml").write_text(f'kind = "ranking"\n{text}\n')
    message = residua.refusal("run", "study.toml", "--out", "out")
    assert all(phrase in message for phrase in phrases), message
    assert not results(tmp_path / "out", "*")
