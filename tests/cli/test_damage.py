"""A damaged result is never used as if it were whole."""

import json
import shutil

import h5py
import numpy as np
import pytest
from hdf5_files import read
from libraries import DATA, GIVEN, MODELS

FORMAT_1 = DATA / "format-1"
PROBLEM = FORMAT_1 / "problem.toml"
TRAIN = ["train", PROBLEM, "--steps", 4, "--out", "run.h5"]
PREDICT = ["predict", "run.h5", "--on", FORMAT_1 / "prediction.h5", "--out", "values.h5"]


def damage(path, name):
    """Zeroes up to 512 bytes of a dataset, behind HDF5's back."""
    with h5py.File(path) as file:
        dataset = file[name]
        start = dataset.id.get_chunk_info(0).byte_offset if dataset.chunks else None
        start, count = start or dataset.id.get_offset(), min(512, dataset.nbytes)
    with path.open("r+b") as file:
        file.seek(start)
        file.write(bytes(count))


def assert_seen(residua, name, *commands):
    for command in commands:
        message = residua.refusal(*command)
        assert name in message and "damaged" in message, message


def test_every_use_of_a_damaged_run_is_refused(residua, tmp_path):
    residua(*TRAIN)
    damage(tmp_path / "run.h5", "state/parameters")
    library = ["library", PROBLEM, "--model", "a=run.h5", "--out", "library.h5"]
    assert_seen(residua, "run.h5", PREDICT, TRAIN, ["plot", "run.h5"], library)
    residua(*TRAIN, "--force")
    residua(*PREDICT)

    with h5py.File(tmp_path / "run.h5", "r+") as file:
        settings = json.loads(file.attrs["settings"])
        settings["domain"]["x"] = [0, 3]
        file.attrs["settings"] = json.dumps(settings)
    assert "attribute `settings`" in residua.refusal(*PREDICT)


@pytest.mark.parametrize(
    ("name", "dataset"),
    [("training", "state/parameters"), ("prediction", "u"), ("ranking", "scores")],
)
def test_damage_is_seen_in_the_files_of_the_first_release(residua, tmp_path, name, dataset):
    shutil.copy(FORMAT_1 / f"{name}.h5", tmp_path / "old.h5")
    residua("plot", "old.h5")
    damage(tmp_path / "old.h5", dataset)
    assert_seen(residua, "old.h5", ["plot", "old.h5"])


def test_a_damaged_reference_scores_nothing_unless_it_is_made_the_users(residua, tmp_path):
    residua("reference", PROBLEM, "--out", "reference.h5")
    damage(tmp_path / "reference.h5", "u")
    scored = [*TRAIN, "--set", "reference.file=reference.h5"]
    on = ["predict", FORMAT_1 / "training.h5", "--on", "reference.h5", "--out", "values.h5"]
    assert_seen(residua, "reference.h5", scored, on)
    with h5py.File(tmp_path / "reference.h5", "r+") as file:
        del file.attrs["result_hash"]
    assert residua.json(*scored)["rel_l2"] > 0


def test_a_library_may_be_edited_but_not_damaged(residua, tmp_path):
    given = {name.removeprefix("inputs/"): GIVEN[name] for name in GIVEN if "inputs/" in name}
    np.savez(tmp_path / "inputs.npz", **given)
    np.save(tmp_path / "a.npy", GIVEN[MODELS[0]])
    words = ["--set", "length=1", "--set", "duration=0.5", "--out", "library.h5"]
    residua("library", "burgers", "--inputs", "inputs.npz", "--model", "a=a.npy", *words)
    with h5py.File(tmp_path / "library.h5", "r+") as file:
        file["candidates/a"][0] *= 2
        file["candidates/b"] = GIVEN[MODELS[1]]
    rank = ["rank", "library.h5", "--out", "ranking.h5"]
    residua(*rank)
    assert read(tmp_path / "ranking.h5")["winner"][0] == 1

    residua("reference", "library.h5", "--out", "truth.h5")
    damage(tmp_path / "truth.h5", "truth")
    assert_seen(residua, "truth.h5", [*rank, "--truth", "truth.h5"])
    damage(tmp_path / "library.h5", "candidates/a")
    assert_seen(residua, "library.h5", rank)


def test_a_study_computes_a_damaged_result_again_and_keeps_the_file(residua, tmp_path):
    study = f'kind = "training"\nproblem = "{PROBLEM}"\ngrid."train.method" = ["native"]\n'
    (tmp_path / "study.toml").write_text(study)
    run = ["run", "study.toml", "--out", "out"]
    residua(*run)
    (result,) = tmp_path.glob("out/tasks/training-*.h5")
    whole = read(result)["state/parameters"]
    damage(result, "state/parameters")
    tasks = {task["id"]: task for task in residua.json("status", "out")["tasks"]}
    assert tasks[result.stem]["state"] == "pending" and "damaged" in tasks[result.stem]["cause"]
    assert residua.studies("out")[0]["missing"] == 1

    (tmp_path / "out/checkpoints").mkdir(exist_ok=True)
    (tmp_path / "out/checkpoints" / result.name).write_text("mine")
    assert residua.json(*run)["computed"] == 1
    assert np.array_equal(read(result)["state/parameters"], whole)
    kept = sorted(path.parent.name for path in tmp_path.glob("out/*/*.invalid"))
    assert kept == ["checkpoints", "tasks"]


@pytest.mark.parametrize("study", ["demo-ranking", "rank-two-field"])
def test_a_ranking_studys_results_without_checksums_are_checked_too(residua, tmp_path, study):
    def pending():
        tasks = residua.json("status", "out")["tasks"]
        return {task["id"] for task in tasks if task["state"] == "pending"}

    residua("run", study, "--scale", "smoke", "--set", "anchor=mean", "--out", "out")
    targets = {}
    for path in tmp_path.glob("out/tasks/*.h5"):
        with h5py.File(path, "r+") as file:
            del file.attrs["checksums"]  # As the first release wrote them.
            names = ["loss", "fine", "training/targets", "proxy/inside"]
            targets.update((path, name) for name in names if name in file)
    assert len(targets) > 4 and not pending()
    for path, name in targets.items():
        damage(path, name)
    assert pending() == {path.stem for path in targets}
