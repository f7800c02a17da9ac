"""`residua rank` on libraries written with plain h5py."""

import shutil

import h5py
import numpy as np
import pytest
from hdf5_files import read
from libraries import (
    ATTRIBUTES,
    DATA,
    EXPECTED,
    GIVEN,
    MODELS,
    ONE_STEP,
    RANK,
    assert_agrees,
    result_hash,
    with_entry,
    write,
)


@pytest.mark.parametrize("anchor", ["mean", "medoid"])
def test_reproduces_the_expected_file(residua, tmp_path, anchor):
    shutil.copy(DATA / "burgers.h5", tmp_path / "library.h5")
    printed = residua.json(*RANK, "--anchor", anchor)
    found = read(tmp_path / "ranking.h5")
    scores = EXPECTED[f"{anchor}/scores"]
    assert list(found["candidate_names"]) == list(EXPECTED["candidate_names"])
    assert_agrees(found["scores"], scores)
    assert_agrees(found["baselines/raw_residual"], EXPECTED["raw_residual_energy"])
    assert list(found["winner"]) == printed["winner"] == list(scores.argmin(1))
    assert printed["wins"] == list(np.bincount(scores.argmin(1), minlength=8))
    assert printed["mean_scores"] == pytest.approx(scores.mean(0), rel=1e-8)
    if anchor == "mean":
        assert_agrees(found["proxy"], EXPECTED["mean/proxy"])
        assert list(found["winner"]) == list(EXPECTED["mean/winner"])


def test_threads_and_ranks_change_no_bit(residua, tmp_path):
    # Sums and transforms this long round by the number of threads that LibTorch is free to use.
    x = np.arange(40_000) / 40_000
    initial = 1e-3 * np.sin(2 * np.pi * (x + np.arange(5)[:, None] / 7))
    noise = np.random.default_rng(0).normal(size=(2, 5, 2, len(x)))
    models = {f"candidates/{i}": initial[:, None] + 1e-6 * (i + 1) * noise[i] for i in (0, 1)}
    models["candidates/0"][3, 0, 0] = np.nan
    inputs = {"inputs/initial": initial, "inputs/viscosity": [0.02, 0.02, np.nan, 0.02, 0.02]}
    write(tmp_path, inputs | models, duration=1e-3, substeps=1, task_points=None)
    outcomes = set()
    for threads, ranks in [(1, None), (2, None), (2, 2)]:
        done = residua(*RANK, "--refine", "--objectives", "--threads", threads, ranks=ranks, code=1)
        assert done.stderr.count("case 2: NaN or infinity in /inputs/viscosity") == 1
        outcomes.add((result_hash(tmp_path / "ranking.h5"), done.stdout))
    assert len(outcomes) == 1


def test_a_fault_that_another_rank_finds_is_told_once(residua, tmp_path):
    write(tmp_path, GIVEN | with_entry("inputs/viscosity", 5, -1))
    assert residua(*RANK, ranks=2, code=2).stderr.count("viscosity, case 5") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["library.h5"]


def test_the_text_leads_with_the_best_model_and_doubts_a_small_panel(residua, tmp_path):
    write(tmp_path)
    done = residua(*ONE_STEP)
    best = EXPECTED["candidate_names"][EXPECTED["mean/scores"].mean(0).argmin()].decode()
    assert done.stdout.splitlines()[1].endswith(best)
    text = " ".join(done.stdout.split())
    assert f"for the panel: {best}" in text and "6 cases are too few" in text
    assert "warning" not in done.stderr


def test_warns_when_the_library_misses_its_equation(residua, tmp_path):
    write(tmp_path, duration=1.0, substeps=24)
    (warning,) = residua.json(*RANK)["warnings"]
    assert "misses the declared equation" in warning and "duration" in warning
    # One weak model does not hide it.
    write(tmp_path, GIVEN | {"candidates/zero": 0 * GIVEN[MODELS[0]]}, duration=1.0, substeps=24)
    assert residua.json(*RANK)["warnings"] == [warning]


def test_names_a_model_that_drags_the_mean(residua, tmp_path):
    write(tmp_path, GIVEN | {"candidates/unscaled": 10 * GIVEN[MODELS[0]]}, substeps=48)
    (warning,) = residua.json(*ONE_STEP)["warnings"]
    assert "/candidates/unscaled is so far" in warning and "leave out --anchor" in warning
    assert residua.json(*RANK)["winner"] == list(EXPECTED["true_winner"])
    robust = residua.json(*RANK, "--anchor", "medoid")
    assert robust["warnings"] == [] and robust["winner"] == list(EXPECTED["true_winner"])


@pytest.mark.parametrize(
    "extra", [{"t": np.arange(9)}, {"steps": 12 * np.arange(9)}, {"time": [b"noon"] * 9}]
)
def test_counters_and_text_are_no_coordinates(residua, tmp_path, extra):
    write(tmp_path, GIVEN | extra)
    assert "is not taken for coordinates" in residua(*RANK).stderr


def test_reads_float32_fixed_strings_and_any_order_of_creation(residua, tmp_path):
    with h5py.File(tmp_path / "library.h5", "w", track_order=True) as file:
        file.attrs.update(ATTRIBUTES, physics=np.bytes_("Burgers"), substeps=12.0, notes=[1, 2])
        file.create_group("candidates", track_order=True)
        for name in reversed(GIVEN):
            file.create_dataset(name, data=GIVEN[name].astype(">f4"), compression="gzip")
    residua(*ONE_STEP)
    assert_agrees(read(tmp_path / "ranking.h5")["scores"], EXPECTED["mean/scores"], 1e-4)


def test_one_model_and_one_case_with_defaults(residua, tmp_path):
    # This decaying wave is too weak to steepen, so it solves the heat equation almost exactly.
    x, t = np.arange(33) / 33, np.linspace(0, 0.5, 5)[:, None]
    exact = 1e-7 * np.exp(-0.02 * (2 * np.pi) ** 2 * t) * np.sin(2 * np.pi * x)
    inputs = {"inputs/initial": exact[:1], "inputs/viscosity": [0.02]}
    write(tmp_path, inputs | {"candidates/modèle": 1.1 * exact[None]}, task_points=None)
    printed = residua.json(*RANK)
    assert (printed["candidate_names"], printed["winner"]) == (["modèle"], [0])
    found = read(tmp_path / "ranking.h5")
    assert_agrees(found["proxy"], exact[-1:], 1e-5)
    assert_agrees(found["scores"], np.array([[np.mean((0.1 * exact[-1]) ** 2)]]), 1e-5)


def test_bad_cases_fail_by_name_and_the_others_are_ranked(residua, tmp_path):
    spoilt = with_entry("inputs/viscosity", 2, np.inf) | with_entry(
        "candidates/model_e", 4, 1e3 * GIVEN["candidates/model_e"][4]
    )
    write(tmp_path, GIVEN | spoilt)
    message = residua(*ONE_STEP, code=1).stderr
    assert "case 2: NaN or infinity in /inputs/viscosity" in message
    assert "case 4: the tangent solve" in message and "medoid" in message
    found = read(tmp_path / "ranking.h5")
    good, bad = [0, 1, 3, 5], [2, 4]
    assert_agrees(found["scores"][good], EXPECTED["mean/scores"][good])
    assert np.isnan(found["scores"][bad]).all() and (found["winner"][bad] == -1).all()
    assert [i for i, why in enumerate(found["failure"]) if why] == bad

    printed = residua.json(*RANK, "--anchor", "medoid", code=1)
    assert (printed["status"], printed["failed"]) == ("failed", 1)
    assert printed["winner"][4] == EXPECTED["true_winner"][4]


def test_a_model_with_nan_is_set_aside_for_that_case_alone(residua, tmp_path):
    flags = ("--refine", "--baselines", "--truth", DATA / "burgers.expected.h5")
    best = EXPECTED["mean/scores"].mean(0).argmin()
    write(tmp_path, GIVEN | {MODELS[best]: None})
    residua(*ONE_STEP, *flags)
    without = read(tmp_path / "ranking.h5")

    write(tmp_path, GIVEN | with_entry(MODELS[best], (1, 3, 5), np.nan))
    printed = residua.json(*ONE_STEP, *flags)
    (warning,) = printed["warnings"]
    assert f"/{MODELS[best]} holds NaN or infinity in case 1," in warning
    assert printed["status"] == "done" and printed["panel"]["winner"] != best
    assert printed["accuracy"]["shared_response"]["strict_pairs"]["total"] == 5 * 28 + 21

    found, others = read(tmp_path / "ranking.h5"), np.delete(np.arange(8), best)
    assert np.argwhere(found["set_aside"]).tolist() == [[1, best]]
    assert_agrees(np.delete(found["scores"], 1, 0), np.delete(EXPECTED["mean/scores"], 1, 0))
    for name in ("scores", "refined/scores", "baselines/centrality_mean", "truth/loss"):
        assert np.isnan(found[name][1, best]) and (found[name][1, others] == without[name][1]).all()
    for name in ("winner", "refined/winner", "medoid", "truth/winner"):
        assert found[name][1] == others[without[name][1]]
    assert (
        found["refined/trusted"][1][np.ix_(others, others)] == without["refined/trusted"][1]
    ).all()


REFUSALS = {
    "transposed": (
        {name: GIVEN[name].swapaxes(1, 2) for name in MODELS},
        {},
        ["/inputs/initial", "[6, 64]", "[6, 64, 9]", "[case, time, x]"],
    ),
    "another grid": (
        {MODELS[2]: GIVEN[MODELS[2]][..., ::2]},
        {},
        ["model_c", "[6, 9, 32]", "[6, 9, 64]"],
    ),
    "no time axis": ({MODELS[0]: GIVEN[MODELS[0]][:, -1]}, {}, ["[6, 64]", "[case, time, x]"]),
    "one viscosity": ({"inputs/viscosity": [0.02]}, {}, ["viscosity", "[1]", "[6]"]),
    "no viscosity": ({"inputs/viscosity": None}, {}, ["/inputs/viscosity", "is missing"]),
    "misspelt": ({"inputs/forcng": GIVEN["inputs/forcing"]}, {}, ["forcng", "`forcing`"]),
    "no models": (dict.fromkeys(MODELS), {}, ["/candidates", "is missing"]),
    "inviscid": (with_entry("inputs/viscosity", 5, 0), {}, ["viscosity, case 5", "positive"]),
    "unstable": ({}, {"substeps": 1}, ["`substeps`", "unstable", "at least"]),
    "no duration": ({}, {"duration": None}, ["`duration`", "is missing"]),
    "coarse task": ({}, {"task_points": 32}, ["`task_points`", "at least 64"]),
    "unknown physics": ({}, {"physics": "maxwell"}, ["maxwell", "burgers"]),
    "newer": ({}, {"format_version": 2}, ["format_version", "upgrade"]),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_refuses_a_bad_library_and_writes_nothing(residua, tmp_path, name):
    datasets, attributes, phrases = REFUSALS[name]
    write(tmp_path, GIVEN | datasets, **attributes)
    message = residua.refusal(*RANK)
    assert all(phrase in message for phrase in ["library.h5", *phrases]), message
    assert not (tmp_path / "ranking.h5").exists()


@pytest.mark.parametrize("out", ["./library.h5", "another.h5"])
def test_never_overwrites_a_library(residua, tmp_path, out):
    write(tmp_path)
    shutil.copy(tmp_path / "library.h5", tmp_path / "another.h5")
    assert "replaced" in residua.refusal("rank", "library.h5", "--out", out)
    assert read(tmp_path / out).keys() == GIVEN.keys()
