"""No command replaces a file of the user's, unless it is told to."""

import os
import shutil

import h5py
import numpy as np
import pytest
from libraries import DATA, GIVEN, MODELS

RUN = DATA / "format-1" / "training.h5"
PROBLEM = DATA / "format-1" / "problem.toml"
TRAIN = ["train", PROBLEM, "--steps", 4]
PREDICT = ["predict", RUN, "--on", "points.csv"]
LIBRARY = ["library", "burgers", "--inputs", "inputs.npz", "--model", "a=a.npy"]
LIBRARY += ["--set", "length=1", "--set", "duration=0.5"]
ANALYZE = ["analyze", "results", "--no-figures", "--out", "paper"]
WRITERS = {
    "run.h5": TRAIN,
    "values.csv": PREDICT,
    "values.h5": PREDICT,
    "reference.h5": ["reference", PROBLEM],
    "truth.h5": ["reference", DATA / "burgers.h5"],
    "ranking.h5": ["rank", DATA / "burgers.h5"],
    "library.h5": LIBRARY,
    "figure.svg": ["plot", DATA / "format-1" / "prediction.h5"],
}


@pytest.fixture(autouse=True)
def inputs(tmp_path):
    (tmp_path / "points.csv").write_text("t,x\n0,0.5\n1,0.25\n")
    given = {name.removeprefix("inputs/"): GIVEN[name] for name in GIVEN if "inputs/" in name}
    np.savez(tmp_path / "inputs.npz", **given)
    np.save(tmp_path / "a.npy", GIVEN[MODELS[0]])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def assert_kept(residua, command, path):
    before = contents(path.parent)
    message = residua.refusal(*command)
    assert path.name in message and "--force" in message
    assert contents(path.parent) == before


def run_study(residua, seeds):
    study = f'kind = "training"\nproblem = "{PROBLEM}"\nseeds = {seeds}\ntrain.steps = 4\n'
    (residua.folder / "study.toml").write_text(study)
    residua("run", "study.toml", "--out", "results")


@pytest.mark.parametrize("name", WRITERS)
def test_an_output_replaces_only_its_own_unedited_kind(residua, tmp_path, name):
    command, path = [*WRITERS[name], "--out", name], tmp_path / name
    path.write_text("t,x,u\n0,0.5,1\n")
    assert_kept(residua, command, path)
    residua(*command, "--force")
    residua(*command)

    if path.suffix == ".h5":
        with h5py.File(path, "r+") as file:
            file["my notes"] = [1, 2]
    else:
        with path.open("a") as file:
            file.write("\n")
    if name == "run.h5":
        assert "already holds this run" in residua(*command).stderr
        command += ["--seed", 1]
    assert_kept(residua, command, path)


def test_a_table_is_plain_and_follows_its_inputs(residua, tmp_path):
    residua(*PREDICT, "--out", "values.csv")
    (tmp_path / "points.csv").write_text("t,x\n0.5,1\n")
    residua(*PREDICT, "--out", "values.csv")
    header, row = (tmp_path / "values.csv").read_text().splitlines()
    assert header == "t,x,u" and row.startswith("0.5,1,")

    # A copy is nobody's, but the same bytes lose nothing.
    (tmp_path / "copy.csv").write_bytes((tmp_path / "values.csv").read_bytes())
    assert_kept(residua, [*PREDICT, "--averaged", "--out", "copy.csv"], tmp_path / "copy.csv")
    residua(*PREDICT, "--out", "copy.csv")


def test_not_even_force_replaces_an_input(residua, tmp_path):
    shutil.copy(PROBLEM, tmp_path / "problem.toml")
    for command, name in (PREDICT, "points.csv"), (["train", "problem.toml"], "problem.toml"):
        assert_kept(residua, [*command, "--out", name, "--force"], tmp_path / name)


def test_not_even_force_replaces_a_problems_observations(residua, tmp_path):
    (tmp_path / "seen.csv").write_text("t,x,u\n0,0.5,1\n")
    flags = ["--set", 'data=[{file="seen.csv"}]', "--out", "seen.csv", "--force"]
    for command in ("train", "reference"):
        assert_kept(residua, [command, PROBLEM, *flags], tmp_path / "seen.csv")


def test_force_replaces_another_run_and_a_file_in_the_checkpoints_place(residua, tmp_path):
    command = [*TRAIN, "--out", "run.h5"]
    first = residua.json(*command)
    assert_kept(residua, [*command, "--seed", 1], tmp_path / "run.h5")
    second = residua.json(*command, "--seed", 1, "--force")
    assert second["parameter_hash"] != first["parameter_hash"]

    (tmp_path / "run.h5").unlink()
    (tmp_path / "run.h5.checkpoint").write_text("mine")
    assert_kept(residua, command, tmp_path / "run.h5.checkpoint")
    assert residua.json(*command, "--force")["parameter_hash"] == first["parameter_hash"]


def test_a_report_replaces_all_of_its_files_or_none(residua, tmp_path):
    run_study(residua, [0])
    paper = tmp_path / "paper"
    paper.mkdir()
    (paper / "report.md").write_text("# My paper\n")
    (paper / "notes.txt").write_text("mine")
    assert_kept(residua, ANALYZE, paper / "report.md")
    residua(*ANALYZE, "--force")
    assert (paper / "notes.txt").read_text() == "mine"

    # A copy that keeps no extended attributes is still known.
    files = contents(paper)
    shutil.rmtree(paper)
    paper.mkdir()
    for name, text in files.items():
        (paper / name).write_bytes(text)
    run_study(residua, [0, 1])
    residua(*ANALYZE)
    assert len((paper / "runs.csv").read_text().splitlines()) == 3

    with (paper / "runs.csv").open("a") as file:
        file.write("my own row\n")
    assert_kept(residua, ANALYZE, paper / "runs.csv")


def test_a_report_of_the_first_release_is_known_unless_edited(residua, tmp_path):
    run_study(residua, [0])
    paper = tmp_path / "paper"
    residua(*ANALYZE)  # Which leaves a list that the first release does not keep up to date.
    names = ["runs.csv", "report.json", "report.md", "gone.csv", "edited.csv"]
    for name in names:
        (paper / name).unlink(missing_ok=True)
        (paper / name).write_text("earlier")
    (paper / ".written").write_text("\n".join(names) + "\n")
    listed = (paper / ".written").stat().st_mtime
    for name in ("report.md", "edited.csv"):
        os.utime(paper / name, (listed + 5, listed + 5))
    assert_kept(residua, ANALYZE, paper / "report.md")

    (paper / "report.md").unlink()
    residua(*ANALYZE)
    assert (paper / "runs.csv").read_text().startswith("study,")
    assert not (paper / "gone.csv").exists() and (paper / "edited.csv").exists()
    assert not (paper / ".written").exists()
