"""The paper's grids of FNO and CNO libraries, and a user's own."""

import itertools
import json

import h5py
import numpy as np
import pytest
from conftest import Program

SMOKE = ("--scale", "smoke", "--out", "out")


@pytest.fixture(scope="module")
def eight(tmp_path_factory):
    """The program, in a folder where rank-eight has run with every option."""
    program = Program(tmp_path_factory.mktemp("eight"))
    options = ("--set", "baselines=true", "--set", "proxy_errors=true", "--set", "refine=true")
    assert program.json("run", "rank-eight", *SMOKE, *options)["failed"] == 0
    return program


def study_of(program, name):
    (found,) = [s for s in program.studies("out") if s["name"] == name]
    return found["tables"]


def batches(program, name):
    """Each batch of a study: its coordinates, and its files by role."""
    (record,) = (program.folder / "out" / "studies").glob(f"{name}*.json")
    for cell in json.loads(record.read_text())["observations"]:
        files = {
            role: h5py.File(program.folder / "out" / "tasks" / f"{task}.h5")
            for role, task in cell["results"].items()
        }
        yield cell["cell"], files


def count_pairs(scores, fine, coarse):
    """The non-tie pairs that are surely in the right order, and all non-tie pairs."""
    right = total = 0
    for i, j in itertools.combinations(range(scores.shape[1]), 2):
        gap = fine[:, i] - fine[:, j]
        doubt = np.abs(gap - (coarse[:, i] - coarse[:, j]))
        agrees = np.sign(scores[:, i] - scores[:, j]) == np.sign(gap)
        right += (agrees & (np.abs(gap) - doubt > 1e-6)).sum()
        total += (np.abs(gap) + doubt > 1e-6).sum()
    return np.array([right, total])


def test_the_report_counts_the_pairs_of_every_library(eight):
    datasets = {
        "shared response": "scores",
        "raw residual": "baselines/raw_residual",
        "refined": "refined/scores",
    }
    counts = {}
    for at, files in batches(eight, "rank-eight"):
        if at["stratum"] == "in_distribution":
            continue
        losses = files["truth"]["fine"][()], files["truth"]["coarse"][()]
        for method, dataset in datasets.items():
            pairs = count_pairs(files["ranking"][dataset][()], *losses)
            for key in (at["library"], "all"):
                counts[key, method] = counts.get((key, method), 0) + pairs

    tables = study_of(eight, "rank-eight")
    rows = {row["library"]: row for row in tables["libraries"]} | {"all": tables["shifted"][0]}
    assert len(rows) == 5
    for (key, method), (right, total) in counts.items():
        assert rows[key][method] == pytest.approx(right / total), (key, method)
    baselines = {row["score"]: row["non-tie pairs"] for row in tables["baselines"]}
    assert baselines["raw residual"] == pytest.approx(rows["all"]["raw residual"])
    assert {"validation loss", "candidate correction", "centrality medoid"} <= baselines.keys()


def test_margin_deciles_are_those_of_the_sorted_pairs(eight):
    margins, right = [], []
    for at, files in batches(eight, "rank-eight"):
        if at["stratum"] == "in_distribution":
            continue
        fine, coarse, scores = (
            np.array([x[:, i] - x[:, j] for i, j in itertools.combinations(range(8), 2)]).ravel()
            for x in (files["truth"]["fine"], files["truth"]["coarse"], files["ranking"]["scores"])
        )
        doubt = np.abs(fine - coarse)
        counted = np.abs(fine) + doubt > 1e-6
        margins += list(np.abs(fine)[counted])
        right += list(((np.sign(scores) == np.sign(fine)) & (np.abs(fine) - doubt > 1e-6))[counted])
    right = np.array(right)[np.argsort(margins)]
    rows = study_of(eight, "rank-eight")["margins"]
    ends = np.cumsum([row["pairs"] for row in rows])
    assert ends[-1] == len(right)
    assert ends == pytest.approx(np.arange(1, 11) * len(right) / 10, abs=4)
    shares = [part.mean() for part in np.split(right, ends[:-1])]
    assert [row["shared response"] for row in rows] == pytest.approx(shares)


def test_the_proxy_is_judged_by_the_finer_reference(eight):
    solutions, losses = {}, {}
    for path in (eight.folder / "out" / "tasks").glob("ranking-reference-*.h5"):
        with h5py.File(path) as file:
            settings = json.loads(file.attrs["settings"])
            solutions[settings["physics"], settings["stratum"]] = file["fine"][()]
    for at, files in batches(eight, "rank-eight"):
        if at["physics"] != "burgers":
            continue
        errors = solutions["burgers", at["stratum"]] - files["ranking"]["proxy"][()]
        losses.setdefault(at["library"], []).extend((errors**2).mean(1))
    rows = {row["library"]: row for row in study_of(eight, "rank-eight")["proxy"]}
    assert len(losses) == 2
    for library, values in losses.items():
        assert rows[library]["proxy loss"] == pytest.approx(np.mean(values), rel=1e-8)


def test_libraries_share_their_inputs_but_rank_sixteen_has_others(eight):
    def count(kind):
        return len(list((eight.folder / "out" / "tasks").glob(f"{kind}-*.h5")))

    kinds = ("operator-examples", "ranking-reference", "operator-run")
    assert [count(kind) for kind in kinds] == [2, 8, 16]
    assert eight.json("run", "rank-sixteen", *SMOKE)["failed"] == 0
    assert [count(kind) for kind in kinds] == [4, 16, 32]
    viscosities = set()
    for path in (eight.folder / "out" / "tasks").glob("library-*.h5"):
        with h5py.File(path) as file:
            viscosities.add(frozenset(file["inputs"].get("viscosity", [])))
    first, second = viscosities - {frozenset()}
    assert not first & second
    assert len(study_of(eight, "rank-sixteen")["libraries"]) == 4


def test_sine_gordon_libraries_keep_their_initial_state(residua, tmp_path):
    assert residua.json("run", "rank-sine-gordon", *SMOKE)["failed"] == 0
    libraries = list((tmp_path / "out" / "tasks").glob("library-*.h5"))
    assert len(libraries) == 2
    for path in libraries:
        with h5py.File(path) as file:
            for model in file["candidates"].values():
                assert (model[:, 0] == file["inputs/initial"][()]).all()
    assert sum(row["cases"] for row in study_of(residua, "rank-sine-gordon")["cases"]) == 16


@pytest.mark.parametrize(
    ("study", "libraries"), [("rank-eight", 8), ("rank-sixteen", 16), ("rank-sine-gordon", 8)]
)
def test_paper_scale_has_240_shifted_inputs_for_each_library(residua, study, libraries):
    listed = residua("run", study, "--scale", "paper", "--out", "out", "--dry-run")
    assert "80 inputs in each of 4 strata" in listed.stdout + listed.stderr
    assert listed.stdout.count(", library") == libraries


def test_a_users_grid_names_its_libraries_and_needs_one_report(residua, tmp_path):
    (tmp_path / "mine.toml").write_text(
        'kind = "ranking"\nextends = "demo-ranking"\ntrain.runs = 1\ngrid."train.lr" = [0.01, 0.02]'
    )
    residua("run", "mine.toml", *SMOKE)
    names = [row["library"] for row in study_of(residua, "mine")["libraries"]]
    assert names == [f"burgers, fno, seed 0, train.lr {lr}" for lr in (0.01, 0.02)]
    message = residua.refusal("run", "mine.toml", *SMOKE, "--set", "grid.refine=[true, false]")
    assert "share one report" in message
